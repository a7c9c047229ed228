"""What an execution records for the checks."""

from __future__ import annotations

from typing import Literal, NamedTuple, TypeAlias

from cudaidxlint.engine.values import Argument, Frame, Num, Obj, Operation, Path, Ptr, Scope
from cudaidxlint.ir.nodes import Function, Int, Loop, Span
from cudaidxlint.solver.terms import Symbol, Term

UseKind: TypeAlias = Literal["offset", "counter", "divider", "launch", "allocation", "stored", "bound"]


class Statement:
    """One execution of a statement."""

    __slots__ = ("span",)

    def __init__(self, span: Span) -> None:
        self.span = span


class Use(NamedTuple):
    """A place where a wrong value does harm."""

    kind: UseKind
    value: Term
    path: Path
    span: Span
    frame: Frame
    launch: Launched | None


class Step:
    """A run of 32-bit arithmetic, a narrowing, a 32-bit divider, or a conversion to `float`."""

    __slots__ = (
        "bit",
        "counts",
        "divides",
        "divisor",
        "flags",
        "frame",
        "kind",
        "launch",
        "more_uses",
        "name",
        "node",
        "operations",
        "path",
        "place",
        "source",
        "statement",
        "type",
        "upstream",
        "uses",
        "wide",
        "widened",
    )

    def __init__(
        self,
        kind: Literal["arithmetic", "narrowing", "divider", "float"],
        node: Term,
        operand: Num,
        operations: tuple[Operation, ...],
        where: tuple[Path, Frame, Statement, Launched | None],
    ) -> None:
        self.kind = kind
        self.node = node
        """The term that assumes the step to be right. Its operand is the exact value."""
        self.type: Int | None = node.wraps
        self.source = operand.type
        self.operations = operations
        self.flags = operand.flags
        self.upstream = operand.steps
        self.path, self.frame, self.statement, self.launch = where
        self.bit = 0
        self.place: Span | None = None
        """The operation at fault, once a witness has shown which it is."""
        self.name = ""
        """The variable or field that receives it."""
        self.uses: list[Use] = []
        self.more_uses = False
        self.widened = False
        """Its own statement converts it to 64 bits."""
        self.wide = False
        """Some statement does."""
        self.counts = False
        """It moves a loop's counter on."""
        self.divides = False
        self.divisor: Term | None = None


class LoopRun(NamedTuple):
    node: Loop
    frame: Frame
    path: Path
    """At the start of its body."""
    condition: Term
    counter: Symbol | None
    second: Term | None
    """The counter's value in the second turn."""
    flags: int
    """Those of the counter's step."""


class Launched:
    """One launch of a kernel. Without a span it stands for any legal launch."""

    def __init__(self, span: Span | None, grid: list[Num], block: list[Num], path: Path, frame: Frame | None) -> None:
        self.span = span
        self.grid = grid
        self.block = block
        self.path = path
        """Without the assumption that the launch is legal."""
        self.frame = frame
        self.kernel: Function | None = None
        """None if the kernel was not executed for this launch."""
        self.name = ""
        self.scope: Scope | None = None
        self.arguments: list[Argument] = []
        self.in_loop = False
        self.limits_all_axes = False
        """Its wrapper applies HIP's limit to the product of all six extents."""
        self.builtins: dict[tuple[str, int], Num] = {}
        """The built-ins that the kernel read."""
        self.extents: dict[str, list[Term]] = {}
        self.loops: list[LoopRun] = []
        self.scaled = 0
        """The flags of everything that the kernel added, multiplied or divided."""
        self.escaped = 0
        """The symbols that the kernel handed to code that we do not see."""
        self.draws_work = False
        """The kernel takes an integer from an atomic operation, as from a queue."""
        self.accesses: list[tuple[Ptr, Path]] = []
        self.casts: list[tuple[Obj, Ptr]] = []
        """Each view of a buffer as another element type, with the pointer that was cast."""
