"""Where one symbolic execution stands. Its path, its records and its budget each have an object of their own."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

from cudaidxlint.engine.budget import Budget, OutOfBudget
from cudaidxlint.engine.program import Program
from cudaidxlint.engine.recorder import LaunchDraft, Recorder, Statement, UseDraft
from cudaidxlint.engine.state import State
from cudaidxlint.engine.values import Argument, Cell, CType, Frame, Num, Obj, Origin, Scope, Source, Value
from cudaidxlint.ir.integers import BOOL
from cudaidxlint.ir.nodes import UNKNOWN, Expr, Float, Function, Record, Span, Stmt
from cudaidxlint.limits import MOST_STATEMENTS
from cudaidxlint.solver.terms import Terms, bits
from cudaidxlint.trace.records import Path, UseKind
from cudaidxlint.workspace.inputs import Options

CUDA_FILES = (".cu", ".cuh", ".hip", ".cu.h", ".cu.cc")


class Machine:
    """The handlers come from `execute`, so that modules which recurse into each other need no import cycle."""

    def __init__(
        self,
        program: Program,
        options: Options,
        entry: Function,
        handlers: Mapping[type, Callable[[Machine, Any], Any]],
        places: Mapping[type, Callable[[Machine, Any], Cell]],
    ) -> None:
        self.program = program
        self.options = options
        self.library = options.library
        self._handlers = handlers
        self._places = places
        self.run_handed: Callable[[Machine, str, Sequence[Argument], Span], Sequence[Argument]] | None = None
        self.limit_of_field: Callable[[Machine, Record, str], int | None] | None = None

        self.terms = Terms()
        self.state = State(self.terms)
        self.record = Recorder()
        self.budget = Budget()
        self.memo: dict[object, Any] = {}
        """What must be the same each time that it is asked for."""

        self.frame = Frame(entry, Scope(entry.span.path, entry.scope), None, entry.span, self.state.mark())
        self.statement = Statement(entry.span)
        self.loop_depth = 0
        self.additions: dict[Cell, Span | None] = {}
        """Where a loop last wrote each cell, if that added to it."""
        self.scattered: list[Obj] = []
        """The arrays whose known elements were given up for a write at an unknown position."""
        self.launch: LaunchDraft | None = None
        self.postponed: dict[object, list[Any]] = {}
        """The contexts that wait to be joined, in the host's code or in the kernel that is running."""
        self.referents: list[Cell] = []
        """What the call that ended last may have returned by reference."""

        self._roots = 0
        self.data = self.fresh(Float(32), "data", "opaque")
        """Stands for every floating-point value that we do not follow."""
        self.accepted = Cell(Num(self.terms.one, BOOL), BOOL, 0)
        """Whether the hardware has accepted the last launch, if the code has not asked for its error yet."""

    def sibling(self, entry: Function) -> Machine:
        """Another execution, of which this one keeps nothing."""
        return Machine(self.program, self.options, entry, self._handlers, self._places)

    def eval(self, expr: Expr) -> Value:
        value: Value = self._handlers[type(expr)](self, expr)
        return value

    def place(self, expr: Expr) -> Cell:
        """The cell that an expression names, or a temporary that holds its value."""
        find = self._places.get(type(expr))
        return find(self, expr) if find else self.temporary(self.eval(expr))

    def run(self, statements: Iterable[Stmt]) -> None:
        outer, state, budget = self.statement, self.state, self.budget
        for statement in statements:
            if not state.live:
                break
            budget.spent += 1
            if budget.spent + budget.bindings // 4 > MOST_STATEMENTS:
                raise OutOfBudget
            self._handlers[type(statement)](self, statement)
        self.statement = outer

    def fresh(self, kind: CType, name: str, source: Source, span: Span | None = None) -> Obj:
        return Obj(kind, Origin(name, source, span, self.new_root() if source == "outside" else 0), self.state.clock)

    def new_root(self) -> int:
        self._roots += 1
        return 1 << self._roots

    def unknown(self, name: str = "?") -> Obj:
        return Obj(UNKNOWN, Origin(name, "opaque"), self.state.clock)

    def cell(self, value: Value, kind: CType, name: str = "") -> Cell:
        return Cell(value, kind, self.state.clock, name)

    def temporary(self, value: Value, kind: CType = UNKNOWN) -> Cell:
        """A cell whose writes nothing reads."""
        return Cell(value, kind, self.state.clock + 1)

    def mark_loud(self, since: Path) -> None:
        """The conditions added since then hold because the host would otherwise have raised an error."""
        if self.launch is None:
            self.state.path = since + tuple(known._replace(is_loud=True) for known in self.state.path[len(since) :])

    def site(self, span: Span) -> Span:
        """The span itself, or for code that we ship, the user's call that led to it."""
        frame: Frame | None = self.frame
        while frame and span.path[0] == "<":
            span, frame = frame.call, frame.caller
        return span

    def use(self, number: Num, kind: UseKind, span: Span) -> None:
        record = self.record
        if not self.launch and kind in ("offset", "counter", "escape") and not span.path.endswith(CUDA_FILES):
            # A loop for the CPU counts only if it works on the GPU's data, and shows that it expects 64-bit offsets.
            steps = (record.steps[at] for at in bits(number.steps & record.open))
            if not (kind == "offset" and record.calls_the_runtime and any(step.wide for step in steps)):
                return
        record.used |= number.steps
        if self.state.live and number.steps & record.open:
            use = UseDraft(kind, number.term, self.state.path, self.site(span), self.frame, self.launch)
            record.add_use(number.steps, use)

    def roots(self, symbols: int) -> int:
        """The inputs that some symbols are part of, or were computed from."""
        roots = 0
        for symbol in self.terms.members(symbols):
            roots |= symbol.root | symbol.depends
        return roots
