"""The path of an execution, and the trail by which its writes are undone."""

from __future__ import annotations

from cudaidxlint.engine.values import Cell, Exit, Mark, Value
from cudaidxlint.ir.nodes import Span
from cudaidxlint.solver.terms import Term, Terms
from cudaidxlint.trace.records import Condition, Path, Role


class State:
    __slots__ = ("_trail", "_zero", "aborts", "clock", "live", "path")

    def __init__(self, terms: Terms) -> None:
        self._zero = terms.zero
        self._trail: list[tuple[Cell, Value]] = []
        self.path: Path = ()
        self.live = True
        self.aborts = 0
        """How often a path has ended in an error."""
        self.clock = 0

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

    def assume(self, truth: Term, span: Span | None, role: Role = "branch") -> None:
        if truth.op == "and":
            for part in truth.args:
                self.assume(part, span, role)
        elif truth is self._zero:
            self.live = False
        elif truth.lo == 0 and truth not in [known.term for known in self.path]:
            self.path += (Condition(truth, span, role),)

    def abort(self) -> None:
        self.aborts += 1
        self.live = False
