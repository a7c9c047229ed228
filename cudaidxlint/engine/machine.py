"""The state of one symbolic execution: the path, the undo trail, and the facts recorded so far."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterable, Mapping
from typing import Any, Literal

from cudaidxlint.engine.facts import Launched, Statement, Step, Use, UseKind
from cudaidxlint.engine.program import Program
from cudaidxlint.engine.values import (
    Cell,
    Condition,
    CType,
    Either,
    Exit,
    Frame,
    Mark,
    Num,
    Obj,
    Origin,
    Path,
    Scope,
    Source,
    Target,
    Value,
)
from cudaidxlint.ir.integers import BOOL
from cudaidxlint.ir.nodes import UNKNOWN, Expr, Float, Function, Span, Stmt
from cudaidxlint.solver.terms import Term, Terms, bits
from cudaidxlint.workspace.inputs import Options

MOST_STATEMENTS = 100_000
CUDA_FILES = (".cu", ".cuh", ".hip", ".cu.h", ".cu.cc")
_MOST_USES = 8


class OutOfBudget(Exception):
    pass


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
        self.terms = Terms()
        self._handlers = handlers
        self._places = places

        self.path: Path = ()
        self.live = True
        self.aborts = 0
        self._trail: list[tuple[Cell, Value]] = []
        self.clock = 0
        self._roots = 0
        self.frame = Frame(entry, Scope(entry.span.path, entry.scope), None, entry.span, self.mark())
        self.statement = Statement(entry.span)
        self.breaks: Target | None = None
        self.continues: Target | None = None
        self.loop_depth = 0
        self.depth = 0
        self.launch: Launched | None = None
        self.memo: dict[object, Any] = {}
        self.resolved: dict[object, Any] = {}
        self.visits: Counter[object] = Counter()
        self.spent = 0
        """Statements executed."""
        self.solving = 0
        """Steps of propagation, each about a tenth of a statement's cost."""
        self.data = self.fresh(Float(32), "data", "opaque")
        """Stands for every floating-point value that we do not follow."""

        self.accepted = Cell(Num(self.terms.one, BOOL), BOOL, 0)
        """Whether the hardware has accepted the last launch, if the code has not asked for its error yet."""

        self.steps: list[Step] = []
        self.open = 0
        """The steps that their intervals alone do not prove safe."""
        self.used = 0
        self.totals = 0
        """The symbols that stand for what a loop on the host has multiplied or added up."""
        self.allocates = False
        self.is_launched_elsewhere = False
        """The entry is a kernel that some host code mentions."""
        self.launches: list[Launched] = []
        self.reached: set[tuple[str, int]] = set()
        self.gaps: dict[Span, str] = {}

    def eval(self, expr: Expr) -> Value:
        value: Value = self._handlers[type(expr)](self, expr)
        return value

    def place(self, expr: Expr) -> Cell:
        """The cell that an expression names, or a temporary that holds its value."""
        find = self._places.get(type(expr))
        return find(self, expr) if find else Cell(self.eval(expr), UNKNOWN, self.clock + 1)

    def run(self, statements: Iterable[Stmt]) -> None:
        outer = self.statement
        for statement in statements:
            if not self.live:
                break
            self.spent += 1
            if self.spent > MOST_STATEMENTS:
                raise OutOfBudget
            self._handlers[type(statement)](self, statement)
        self.statement = outer

    def fresh(self, kind: CType, name: str, source: Source, span: Span | None = None) -> Obj:
        return Obj(kind, Origin(name, source, span, self.new_root() if source == "outside" else 0), self.clock)

    def new_root(self) -> int:
        self._roots += 1
        return 1 << self._roots

    def unknown(self, name: str = "?") -> Obj:
        return Obj(UNKNOWN, Origin(name, "opaque"), self.clock)

    def cell(self, value: Value, kind: CType, name: str = "") -> Cell:
        return Cell(value, kind, self.clock, name)

    def write(self, cell: Cell, value: Value) -> None:
        self._trail.append((cell, cell.value))
        cell.value = value

    def mark(self) -> Mark:
        self.clock += 1
        return Mark(len(self._trail), self.clock, self.path, self.aborts)

    def leave(self, mark: Mark, value: Value | None = None) -> Exit:
        """The state now, as a difference from the mark."""
        changes = {cell: cell.value for cell, _ in self._trail[mark.trail :] if cell.born < mark.clock}
        return Exit(self.path[len(mark.path) :], changes, value)

    def rewind(self, mark: Mark) -> None:
        """Cells made since the mark keep their values, since a result may be built from them."""
        for cell, value in reversed(self._trail[mark.trail :]):
            if cell.born < mark.clock:
                cell.value = value
        del self._trail[mark.trail :]
        self.path = mark.path
        self.live = True

    def assume(self, truth: Term, span: Span | None, role: Literal["branch", "guard", "dispatch"] = "branch") -> None:
        if truth.op == "and":
            for part in truth.args:
                self.assume(part, span, role)
        elif truth is self.terms.zero:
            self.live = False
        elif truth.lo == 0 and all(known.term is not truth for known in self.path):
            self.path += (Condition(truth, span, role),)

    def mark_loud(self, since: Path) -> None:
        """The conditions added since then hold because the host would otherwise have raised an error."""
        if self.launch is None:
            self.path = since + tuple(known._replace(is_loud=True) for known in self.path[len(since) :])

    def abort(self) -> None:
        self.aborts += 1
        self.live = False

    def site(self, span: Span) -> Span:
        """The span itself, or for code that we ship, the user's call that led to it."""
        frame: Frame | None = self.frame
        while frame and span.path[0] == "<":
            span, frame = frame.call, frame.caller
        return span

    def record(self, step: Step, *, is_open: bool) -> int:
        step.bit = 1 << len(self.steps)
        self.steps.append(step)
        if is_open:
            self.open |= step.bit
        return step.bit

    def use(self, number: Num, kind: UseKind, span: Span) -> None:
        if not self.launch and kind in ("offset", "counter") and not span.path.endswith(CUDA_FILES):
            # A loop for the CPU, in a file that only happens to be near GPU code.
            return
        self.used |= number.steps
        if not self.live:
            return
        for position in bits(number.steps & self.open):
            step = self.steps[position]
            alike = [use for use in step.uses if use.kind == kind and use.path == self.path[: len(use.path)]]
            if len(alike) >= 2 or any(use.value is number.term for use in alike):
                continue
            if len(step.uses) < _MOST_USES:
                step.uses.append(Use(kind, number.term, self.path, self.site(span), self.frame, self.launch))
            elif not alike:
                step.more_uses = True

    def roots(self, symbols: int) -> int:
        """The inputs that some symbols are part of, or were computed from."""
        roots = 0
        for symbol in self.terms.members(symbols):
            roots |= symbol.root | symbol.depends
        return roots

    def may_choose(self, functions: Either, call: Span) -> bool:
        """Choices between functions share their parts, so following every way through them could take for ever."""
        key = (id(functions), call, self.statement)
        self.visits[key] += 1
        return self.visits[key] == 1

    def may_repeat(self, key: object, scale: int = 1) -> bool:
        """Count a visit. The more the execution has cost so far, the fewer contexts each call site gets.

        The cases that a dispatch keeps small count apart, or they would leave no visit to the one for large sizes.
        """
        tests = (known.term.args for known in self.path if known.role == "dispatch" and known.term.op == "le")
        key = (key, frozenset(size for size, most in tests if most.op == "const" and size.degree))
        self.visits[key] += 1
        return self.visits[key] <= scale * (8 if self.spent < 400 else 2 if self.spent < 2_000 else 1)
