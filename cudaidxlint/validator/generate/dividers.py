"""The constants of multiply-and-shift dividers that the host hands to a kernel.

A multiplier is `2^32 * (2^shift - divisor) / divisor + 1`. The analysis does not follow the loop that finds the shift.
"""

from __future__ import annotations

from collections.abc import Iterable, Mapping

from cudaidxlint.solver.replay import Replay
from cudaidxlint.solver.search import Values
from cudaidxlint.solver.terms import Symbol, Term, subterms


def shifts_in(passed: Iterable[Term]) -> dict[Symbol, Term]:
    """Each with its divisor."""
    shifts = {}
    for quotient in (term for term in subterms(passed) if term.op == "div"):
        parts, divisor = subterms(quotient.args[:1]), quotient.args[1]
        free = [part for part in parts if isinstance(part, Symbol) and not part.symbols & divisor.symbols]
        if len(free) == 1 and any(part.op == "const" and part.lo == 1 << 32 for part in parts):
            shifts[free[0]] = divisor
    return shifts


def with_shifts(values: Values, shifts: Mapping[Symbol, Term]) -> Values:
    replay = Replay(values)
    return values | {shift: (int(replay(divisor)) - 1).bit_length() for shift, divisor in shifts.items()}
