"""Collects what an execution does. `freeze` turns these drafts into the records of `trace`, which describes them."""

from __future__ import annotations

from typing import NamedTuple

from cudaidxlint.engine.values import Cell, Frame, Num, Obj, Ptr, Scope
from cudaidxlint.ir.nodes import Function, Span
from cudaidxlint.limits import MOST_USES
from cudaidxlint.solver.terms import Term, bits
from cudaidxlint.trace.hardware import MOST_BLOCKS
from cudaidxlint.trace.imprecision import Imprecision, Reason
from cudaidxlint.trace.records import LoopRun, Operation, Path, Reading, StepKind, UseKind


class Statement:
    """One execution of a statement."""

    __slots__ = ("span",)

    def __init__(self, span: Span) -> None:
        self.span = span


class UseDraft(NamedTuple):
    kind: UseKind
    value: Term
    path: Path
    span: Span
    frame: Frame
    launch: LaunchDraft | None


class StepDraft:
    __slots__ = (
        "bit",
        "counts",
        "divides",
        "divisor",
        "frame",
        "kind",
        "launch",
        "more_uses",
        "name",
        "node",
        "operand",
        "operations",
        "path",
        "statement",
        "uses",
        "wide",
        "widened",
    )

    def __init__(
        self,
        kind: StepKind,
        node: Term,
        operand: Num,
        operations: tuple[Operation, ...],
        where: tuple[Path, Frame, Statement, LaunchDraft | None],
    ) -> None:
        self.kind = kind
        self.node = node
        self.operand = operand
        self.operations = operations
        self.path, self.frame, self.statement, self.launch = where
        self.bit = 0
        self.name = ""
        self.uses: list[UseDraft] = []
        self.more_uses = self.widened = self.wide = self.counts = self.divides = False
        self.divisor: Term | None = None


class LaunchDraft:
    def __init__(self, span: Span | None, grid: list[Num], block: list[Num], path: Path, frame: Frame | None) -> None:
        self.span = span
        self.grid = grid
        self.block = block
        self.path = path
        self.frame = frame
        self.kernel: Function | None = None
        self.name = ""
        self.scope: Scope | None = None
        self.arguments: list[Cell] = []
        self.most_blocks = MOST_BLOCKS
        self.in_loop = self.limits_all_axes = self.draws_work = False
        self.skips_from: int | None = None
        self.builtins: dict[tuple[str, int], Num] = {}
        self.extents: dict[str, list[Term]] = {}
        """`gridDim` and `blockDim`, within the hardware's limits."""
        self.loops: list[LoopRun] = []
        self.scaled = self.escaped = 0
        self.accesses: list[tuple[Ptr, Path]] = []
        self.casts: list[tuple[Obj, Ptr]] = []
        self.shared: Term | None = None


class Recorder:
    def __init__(self) -> None:
        self.steps: list[StepDraft] = []
        self.open = self.used = self.totals = self.widened = 0
        self.calls_the_runtime = False
        self.usual: dict[Term, None] = {}
        self.launches: list[LaunchDraft] = []
        self.reached: set[tuple[str, int]] = set()
        self.passed_over: dict[tuple[str, int], Reason | None] = {}
        self.imprecisions: list[Imprecision] = []
        self.readings: list[Reading] = []

    def add_step(self, step: StepDraft, *, is_open: bool) -> int:
        step.bit = 1 << len(self.steps)
        self.steps.append(step)
        if is_open:
            self.open |= step.bit
        return step.bit

    def blur(self, symbol: Term, reason: Reason, place: Span) -> None:
        """The symbol stands for a value that was not followed."""
        self.imprecisions.append(Imprecision(reason, place, symbol.symbols))

    def omit(self, reason: Reason, function: Function, place: Span, message: str = "") -> None:
        """Something that the function can do from this place on was left out."""
        self.imprecisions.append(Imprecision(reason, place, 0, function.span, True, message))

    def add_use(self, steps: int, new: UseDraft) -> None:
        """A use tells nothing new where the step already has some of its kind on a path that this one continues."""
        for position in bits(steps & self.open):
            step = self.steps[position]
            if step.kind == "untyped" and (new.kind == "escape" or (step.launch is None and new.launch)):
                # Its type may be no integer at all. On the host, its width matters for a count.
                continue
            alike = [use for use in step.uses if use.kind == new.kind and use.path == new.path[: len(use.path)]]
            if len(alike) >= 2 or any(use.value is new.value for use in alike):
                continue
            if len(step.uses) < MOST_USES:
                step.uses.append(new)
            elif not alike:
                step.more_uses = True
