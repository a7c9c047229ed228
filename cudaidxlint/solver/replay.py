"""Evaluates terms at concrete values, exactly or as the hardware would."""

import struct
from collections.abc import Mapping

from cudaidxlint.ir.integers import wrap
from cudaidxlint.solver.operators import VALUE, Number, add_and_shift
from cudaidxlint.solver.terms import Symbol, Term


class Replay:
    """A symbol without a value takes the least positive one that it may have."""

    def __init__(self, values: Mapping[Symbol, int], *, hardware: bool = False) -> None:
        self._values = values
        self._known: dict[Term, Number] = {}
        self._hardware = hardware
        self.broken: list[Term] = []
        """The assumptions that turned out false, and the divisions by zero."""
        self.read = 0
        """The symbols that the results so far depend on."""

    def __call__(self, term: Term) -> Number:
        return self._value(term)

    def _value(self, term: Term) -> Number:
        if term.op == "const":
            return term.lo
        value = self._known.get(term)
        if value is None:
            value = self._known[term] = self._compute(term)
        return value

    def _compute(self, term: Term) -> Number:
        op, args = term.op, term.args
        if isinstance(term, Symbol):
            self.read |= term.symbols
            return self._values[term] if term in self._values else min(max(term.lo, 1), term.hi)
        first = self._value(args[0])
        if op == "ite":
            return self._value(args[1] if first else args[2])
        if op in ("and", "or"):
            return self._value(args[1]) if first == (op == "and") else first
        if op == "fit":
            if not term.range[0] <= first <= term.range[1]:
                self.broken.append(term)
            return wrap(first, term.wraps) if self._hardware and term.wraps else first
        if len(args) == 1:
            if op == "single" and self._hardware and abs(first) < 1e38:
                return struct.unpack("f", struct.pack("f", first))[0]
            return VALUE[op](first)
        second = self._value(args[1])
        if second == 0 and op in ("div", "mod", "magic", "fdiv"):
            self.broken.append(term)
        if op == "magic" and self._hardware:
            return add_and_shift(first, second)
        return VALUE[op](first, second)
