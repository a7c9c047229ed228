"""What a condition or a value says about sizes."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from cudaidxlint.limits import LARGE, LARGEST_ALLOCATION, SMALL
from cudaidxlint.solver.terms import SIZES, Term, Terms, exact


def relevant(terms: Terms, conditions: Sequence[Term], symbols: int) -> list[Term]:
    """The conditions and facts that share symbols with a question, directly or through each other."""
    chosen: dict[Term, None] = {}
    waiting = list(conditions)
    done = 0
    while done != symbols:
        new, done = symbols & ~done, symbols
        for symbol in terms.members(new):
            waiting += symbol.facts
        rest = []
        for truth in waiting:
            if truth.symbols & symbols:
                chosen[truth] = None
                symbols |= truth.symbols
            else:
                rest.append(truth)
        waiting = rest
    return list(chosen)


def grows(terms: Terms, term: Term, *, loads: bool = True, loops: bool = True) -> bool:
    """Whether a value has a factor from a block index, a loop over a size, a load or an element count."""
    for symbol in terms.members(term.symbols):
        kind = symbol.kind
        if kind in ("block", "grid", "count"):
            return True
        if symbol.hi > SMALL and ((kind == "load" and loads) or (kind in ("counter", "derived") and loops)):
            return True
    return False


def is_position(terms: Terms, term: Term) -> bool:
    """Whether a value is computed from where a thread or a loop stands, and from no data."""
    kinds = {symbol.kind for symbol in terms.members(term.symbols)}
    return not kinds & {"load", "opaque"} and grows(terms, term)


def is_a_bound(terms: Terms, truth: Term, *, in_kernel: bool, ends_a_loop: bool) -> bool:
    """A test of an index, a loop's end, or a guard. Any other test is of data, or picks a configuration."""
    if in_kernel:
        return grows(terms, truth, loads=ends_a_loop)
    return tests_a_limit(truth) or any(symbol.kind == "counter" for symbol in terms.members(truth.symbols))


def limit_test(truth: Term) -> tuple[Term, int] | None:
    """The quantity and its greatest value, if a condition says that something is at most a large constant."""
    negated = truth.op == "not"
    comparison = truth.args[0] if negated else truth
    if comparison.op != "le":
        return None
    quantity, limit = map(exact, comparison.args[:: -1 if negated else 1])
    if limit.op == "const" and limit.lo >= LARGE:
        return quantity, limit.lo - negated
    return None


def capped(terms: Terms, truth: Term) -> int:
    """The sizes that a condition keeps below a constant, or equal to one."""
    if truth.op in ("and", "or"):
        return capped(terms, truth.args[0]) | capped(terms, truth.args[1])
    negated = truth.op == "not"
    test = truth.args[0] if negated else truth
    if test.op not in (("le",) if negated else ("le", "eq")):
        return 0
    size, most = test.args[:: -1 if negated else 1]
    is_limit = most.op == "const" and most.lo > 1 and size.hi > SMALL
    return sum(symbol.symbols for symbol in terms.members(size.symbols) if symbol.kind in SIZES) if is_limit else 0


def limit_comparisons(truth: Term) -> Iterator[Term]:
    """The comparisons in a condition with a large constant, in either direction. One beyond any memory is no limit."""
    stack, seen = [truth], {truth}
    while stack:
        term = stack.pop()
        if term.op == "le":
            if any(LARGE <= side.lo < LARGEST_ALLOCATION for side in term.args):
                yield term
        elif term.op in ("not", "and", "or", "ite", "eq"):
            stack += [arg for arg in term.args if arg not in seen]
            seen.update(term.args)


def tests_a_limit(truth: Term) -> bool:
    return any(limit_comparisons(truth))
