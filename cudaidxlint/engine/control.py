"""Runs both sides of a branch, and joins the ways out of it."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from typing import Literal

from cudaidxlint.engine import memory
from cudaidxlint.engine.arithmetic import settle
from cudaidxlint.engine.machine import Machine
from cudaidxlint.engine.values import ORDERED, Exit, Mark, Num, Value
from cudaidxlint.ir.nodes import Span
from cudaidxlint.solver.terms import Term, exact

Arm = Callable[[], "Value | None"]
Role = Literal["branch", "guard", "dispatch"]
_SMALL = 1 << 16
MOST_BRANCHES = 10
LARGE = 1 << 29
"""A comparison with a constant from here up is about what fits in 32 bits."""


def grows(m: Machine, term: Term, *, loads: bool = True, loops: bool = True) -> bool:
    """Whether a value has a factor from a block index, a loop over a size, a load or an element count."""
    for symbol in m.terms.members(term.symbols):
        kind = symbol.kind
        if kind in ("block", "grid", "count"):
            return True
        if symbol.hi > _SMALL and ((kind == "load" and loads) or (kind == "counter" and loops)):
            return True
    return False


def is_a_bound(m: Machine, truth: Term, *, in_kernel: bool, ends_a_loop: bool) -> bool:
    """A test of an index, a loop's end, or a guard. Any other test is of data, or picks a configuration."""
    if in_kernel:
        return grows(m, truth, loads=ends_a_loop)
    return tests_a_limit(truth) or any(symbol.kind == "counter" for symbol in m.terms.members(truth.symbols))


def decide(m: Machine, condition: Num, span: Span, *, ends_a_loop: bool = False) -> Term:
    """A condition is about to steer the execution. The result is a constant where the path settles it."""
    is_test = condition.steps and condition.flags & ORDERED
    if is_test and is_a_bound(m, condition.term, in_kernel=bool(m.launch), ends_a_loop=ends_a_loop):
        m.use(condition, "bound", span)
    if condition.term.lo == condition.term.hi:
        return m.terms.const(condition.term.lo)
    term = condition.term if condition.term.op == "and" else simplified(m, condition.term)
    opposite = m.terms.negate(term)
    for known in m.path:
        if known.term is term or known.term is opposite:
            return m.terms.const(int(known.term is term))
    return term


def fork(m: Machine, condition: Term, span: Span | None, arms: tuple[Arm, Arm], role: Role = "branch") -> Value | None:
    if condition.op == "const":
        return arms[0 if condition.lo else 1]()
    mark = m.mark()
    exits, selectors = [], []
    for truth, arm in zip((condition, m.terms.negate(condition)), arms, strict=True):
        m.assume(truth, span, role)
        assumed = m.path
        value = arm()
        if m.live:
            exits.append(m.leave(mark, settle(m, value) if isinstance(value, Num) else value))
            selectors.append((truth, m.path is assumed))
        m.rewind(mark)
    total = len(exits) == 2 and all(unchanged for _, unchanged in selectors)
    return join(m, mark, exits, total=total, selectors=[truth for truth, _ in selectors])


def join(m: Machine, mark: Mark, exits: Sequence[Exit], *, total: bool, selectors: Sequence[Term] = ()) -> Value | None:
    """Continue from the mark as any one of the exits would. `total` says that one of them is always taken."""
    m.rewind(mark)
    if not exits:
        m.live = False
        return None
    last = exits[-1]
    shared = 0
    while shared < len(last.path) and all(
        way.path[shared : shared + 1] == last.path[shared : shared + 1] for way in exits
    ):
        shared += 1
    m.path += last.path[:shared]
    value, changes = last.value, dict(last.changes)
    if len(exits) > 1:
        conditions = [m.terms.all(known.term for known in way.path[shared:]) for way in exits]
        for way, selector in reversed(list(zip(exits[:-1], selectors or conditions, strict=False))):
            selector = simplified(m, selector)
            for cell in {**changes, **way.changes}:
                mine, other = way.changes.get(cell, cell.value), changes.get(cell, cell.value)
                changes[cell] = memory.merge(m, selector, mine, other)
            if way.value is not None:
                value = way.value if value is None else memory.merge(m, selector, way.value, value)
        if not total:
            some = m.terms.zero
            for condition in conditions:
                some = m.terms.either(some, condition)
            m.assume(simplified(m, some), None)
    for cell, new in changes.items():
        m.write(cell, new)
    return value


def simplified(m: Machine, truth: Term) -> Term:
    """A condition that has grown too tangled to be worth solving gives way to one that we do not model."""
    if truth.branches <= MOST_BRANCHES:
        return truth
    key = ("simplified", truth)
    if key not in m.memo:
        m.memo[key] = symbol = m.terms.symbol("condition", "flag", 0, 1)
        for comparison in limit_comparisons(truth):
            symbol.depends |= m.roots(comparison.symbols)
    stand_in: Term = m.memo[key]
    return stand_in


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


def limit_comparisons(truth: Term) -> Iterator[Term]:
    """The comparisons in a condition that are with a large constant, in either direction."""
    stack, seen = [truth], {truth}
    while stack:
        term = stack.pop()
        if term.op == "le":
            if any(side.lo >= LARGE for side in term.args):
                yield term
        elif term.op in ("not", "and", "or", "ite", "eq"):
            stack += [arg for arg in term.args if arg not in seen]
            seen.update(term.args)


def tests_a_limit(truth: Term) -> bool:
    return any(limit_comparisons(truth))
