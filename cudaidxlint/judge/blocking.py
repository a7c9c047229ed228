"""Refuses a witness that a test which we cannot model may rule out."""

from __future__ import annotations

from math import prod

from cudaidxlint.judge.inquiry import Inquiry
from cudaidxlint.limits import MODEST_SIZE
from cudaidxlint.solver.search import Values
from cudaidxlint.solver.terms import SIZES, Symbol, Term
from cudaidxlint.trace.conditions import limit_test, tests_a_limit
from cudaidxlint.trace.records import Path


def _bounds_an_index(inquiry: Inquiry, truth: Term, symbol: Symbol, values: Values) -> bool:
    """Whether a witness has guessed at a value which decides how far a kernel's index goes."""
    is_guess = values.get(symbol, 0) > 1 and truth.op in ("le", "not")
    return is_guess and any(
        s.kind in ("counter", "block") and s in values for s in inquiry.terms.members(truth.symbols)
    )


def _outgrows(inquiry: Inquiry, test: tuple[Term, int], values: Values) -> bool:
    """Whether the axes that a witness picks may multiply to more than a tested count.

    No fact ties them all to it where the code counts from both ends, computes their positions, or multiplies in a loop.
    """
    count, most = test
    if not (isinstance(count, Symbol) and count.kind == "count" and count.facts):
        return False
    axes = [s for s in values if s.kind == "axis" and s.facts is count.facts]
    totals = [s for s in values if s.symbols & inquiry.trace.totals]
    return bool(axes) and prod(values[s] for s in (*axes, *totals)) > most


def is_blocked(inquiry: Inquiry, path: Path, values: Values) -> bool:
    """Whether the path tests, in a way that we cannot model, the very sizes that a witness makes large."""
    sizes = [symbol for symbol, value in values.items() if symbol.kind in SIZES and value > MODEST_SIZE]
    large = 0
    for size in sizes:
        large |= size.root
    for known in path:
        if (test := limit_test(known.term)) and _outgrows(inquiry, test, values):
            return True
        is_choice = known.role == "dispatch"
        for symbol in inquiry.terms.members(known.term.symbols if large else 0):
            if not symbol.depends | symbol.hints or (symbol.kind in SIZES and symbol in values):
                continue
            if symbol.spares is not None:
                is_tested = any(size.root & symbol.depends and size.facts is not symbol.spares for size in sizes)
                if is_tested and values.get(symbol, 1) and known.term.op != "not":
                    return True
            elif (
                symbol.kind == "opaque"
                and symbol.depends & large
                and _bounds_an_index(inquiry, known.term, symbol, values)
            ):
                return True
            elif tests_a_limit(known.term) or symbol.kind == "flag":
                doubtful = symbol.depends | (symbol.hints if is_choice or symbol.kind != "flag" else 0)
                if doubtful & large:
                    return True
    return False
