"""What one execution did: its steps and their uses, its launches, and where it was imprecise."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal, NamedTuple, TypeAlias

from cudaidxlint.ir.node import Node
from cudaidxlint.ir.nodes import Float, Function, Int, Loop, Span
from cudaidxlint.solver.terms import Symbol, Term, Terms
from cudaidxlint.trace.imprecision import Imprecision, Reason
from cudaidxlint.trace.values import Address, Argument, Binding, Buffer, Number

StepKind: TypeAlias = Literal["arithmetic", "narrowing", "divider", "float", "untyped"]
UseKind: TypeAlias = Literal[
    "offset", "counter", "divider", "launch", "allocation", "stored", "escape", "dispatch", "bound"
]
Role: TypeAlias = Literal["branch", "guard", "dispatch", "example"]


class Condition(NamedTuple):
    term: Term
    span: Span | None
    role: Role = "branch"
    """A guard refuses what fails it. A dispatch hands that to other code.

    An example holds in only one of several contexts that were joined. A witness must meet it, and no proof may use it.
    """
    is_loud: bool = False
    """What fails it ends in an error on the host."""


Path: TypeAlias = tuple[Condition, ...]


class Operation(NamedTuple):
    """One 32-bit operation. `op` is `=` for a conversion."""

    op: str
    span: Span
    term: Term
    type: Int | None = None
    """Given where it may differ from that of the whole run."""


class Reading(NamedTuple):
    """What an expression of host code gave."""

    span: Span
    term: Term
    type: Int | Float | None
    is_operand: bool
    """It is a name, a constant or a call, and not an operator."""


@dataclass(frozen=True, eq=False)
class Call:
    """One call of a function. The outermost has no caller, and stands for whatever called the entry."""

    function: Function
    caller: Call | None
    site: Span
    is_covered: bool = False
    """It lies within a call of a function that is also judged on its own, for any arguments."""


class LoopRun(Node):
    node: Loop
    function: Function
    path: Path
    """At the start of its body."""
    condition: Term
    counter: Symbol | None
    second: Term | None
    """The counter's value in the second turn."""
    flags: int
    """Those of the counter's step."""


@dataclass(frozen=True, eq=False)
class Launch:
    """One launch of a kernel. Without a span it stands for any legal launch."""

    span: Span | None
    grid: tuple[Number, ...]
    block: tuple[Number, ...]
    path: Path
    """Without the assumption that the launch is legal."""
    call: Call | None
    name: str
    kernel: Function | None
    """None if the kernel was not executed for this launch."""
    template: Mapping[str, Binding]
    arguments: tuple[Argument, ...]
    in_loop: bool
    most_blocks: tuple[int, int, int]
    """That its runtime accepts along each axis."""
    limits_all_axes: bool
    """Its wrapper applies HIP's limit to the product of all six extents."""
    builtins: Mapping[tuple[str, int], Term]
    """The built-ins that the kernel read, by name and axis."""
    loops: tuple[LoopRun, ...]
    scaled: int
    """The flags of everything that the kernel added, multiplied or divided."""
    escaped: int
    """The symbols that the kernel handed to code that we do not see."""
    draws_work: bool
    """The kernel takes an integer from an atomic operation, as from a queue."""
    accesses: tuple[tuple[Address, Path], ...]
    """Of global memory."""
    casts: tuple[tuple[Buffer, Address], ...]
    """Each view of a buffer as another element type, with the address that was cast."""
    shared: Term | None = None
    """The bytes of dynamic shared memory. Recorded only under `Options.keeps_traces`."""
    skips_from: int | None = None
    """As in the IR."""


class Use(Node):
    """A place where a wrong value does harm."""

    kind: UseKind
    value: Term
    path: Path
    span: Span
    call: Call
    launch: Launch | None


class Step(Node):
    """A run of 32-bit arithmetic, a narrowing, a 32-bit divider, a conversion to `float`, or one of unknown width."""

    bit: int
    """Stands for it in sets of steps."""
    kind: StepKind
    node: Term
    """The term that assumes the step to be right. Its operand is the exact value."""
    type: Int | None
    source: Int | Float | None
    """The type of its operand."""
    operations: tuple[Operation, ...]
    flags: int
    upstream: int
    """The steps that it was computed from."""
    path: Path
    call: Call
    statement: Span
    launch: Launch | None
    name: str
    """The variable or field that receives it."""
    is_local: bool
    """That is a local variable."""
    uses: tuple[Use, ...]
    more_uses: bool
    widened: bool
    """Its own statement converts it to 64 bits."""
    wide: bool
    """Some statement does."""
    counts: bool
    """It moves a loop's counter on."""
    divides: bool
    divisor: Term | None


@dataclass(frozen=True, eq=False)
class Trace:
    entry: Function
    terms: Terms
    """Makes further terms from those of the trace. It never changes one."""
    steps: tuple[Step, ...]
    open: int
    """The steps that their intervals alone do not prove safe."""
    used: int
    """The steps that reach a use."""
    launches: tuple[Launch, ...]
    imprecisions: tuple[Imprecision, ...]
    totals: int
    """The symbols that stand for what a loop on the host has multiplied or added up."""
    widened: int
    """The 32-bit inputs that the code casts to 64 bits somewhere, and so expects to make something large."""
    is_gpu_code: bool
    """It launches a kernel, is one, allocates or copies for the GPU, or stands in a file for the GPU."""
    reached: frozenset[tuple[str, int]]
    """The functions that it executed, by file and first byte."""
    passed_over: Mapping[tuple[str, int], Reason | None]
    """Those of which it left a call out. Without a reason, the caller knew nothing of use about the arguments."""
    statements: int
    """How many it executed."""
    readings: tuple[Reading, ...] = ()
    """In their order. Recorded only under `Options.keeps_traces`."""
    usual: tuple[Term, ...] = ()
    """What is true of ordinary workloads. No proof may use it, and a witness that cannot meet it is remote."""
