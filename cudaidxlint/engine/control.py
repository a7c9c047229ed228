"""Runs both sides of a branch, and joins the ways out of it."""

from __future__ import annotations

from collections.abc import Callable, Sequence

from cudaidxlint.engine import memory
from cudaidxlint.engine.fitting import settle
from cudaidxlint.engine.machine import Machine
from cudaidxlint.engine.values import Either, Exit, Mark, Num, Value
from cudaidxlint.ir.nodes import Span
from cudaidxlint.limits import MOST_BRANCHES
from cudaidxlint.solver.terms import Term, bits
from cudaidxlint.trace.conditions import is_a_bound, limit_comparisons
from cudaidxlint.trace.flags import ORDERED
from cudaidxlint.trace.records import Role

Arm = Callable[[], "Value | None"]


def decide(m: Machine, condition: Num, span: Span, *, ends_a_loop: bool = False) -> Term:
    """A condition is about to steer the execution. The result is a constant where the path settles it."""
    is_test = condition.steps and condition.flags & ORDERED
    if is_test and is_a_bound(m.terms, condition.term, in_kernel=bool(m.launch), ends_a_loop=ends_a_loop):
        m.use(condition, "bound", span)
    if condition.term.lo == condition.term.hi:
        return m.terms.const(condition.term.lo)
    term = condition.term if condition.term.op == "and" else simplified(m, condition.term)
    opposite = m.terms.negate(term)
    for known in m.state.path:
        if known.term is term or known.term is opposite:
            return m.terms.const(int(known.term is term))
    return term


def rely_on(m: Machine, guard: Num, span: Span) -> None:
    """Later proofs rest on a guard of the host, so a product in it matters whatever it is compared with."""
    if not m.launch and guard.flags & ORDERED:
        steps = (m.record.steps[at] for at in bits(guard.steps & m.record.open))
        own = (step for step in steps if step.statement is m.statement and any(op.op == "*" for op in step.operations))
        m.use(Num(guard.term, guard.type, sum(step.bit for step in own)), "bound", span)


def fork(m: Machine, condition: Term, span: Span | None, arms: tuple[Arm, Arm], role: Role = "branch") -> Value | None:
    if condition.op == "const":
        return arms[0 if condition.lo else 1]()
    mark = m.state.mark()
    exits, selectors = [], []
    for truth, arm in zip((condition, m.terms.negate(condition)), arms, strict=True):
        m.state.assume(truth, span, role)
        assumed = m.state.path
        value = arm()
        if m.state.live:
            exits.append(m.state.leave(mark, settle(m, value) if isinstance(value, Num) else value))
            selectors.append((truth, m.state.path is assumed))
        m.state.rewind(mark)
    total = len(exits) == 2 and all(unchanged for _, unchanged in selectors)
    return join(m, mark, exits, total=total, selectors=[truth for truth, _ in selectors])


def join(m: Machine, mark: Mark, exits: Sequence[Exit], *, total: bool, selectors: Sequence[Term] = ()) -> Value | None:
    """Continue from the mark as any one of the exits would. `total` says that one of them is always taken."""
    m.state.rewind(mark)
    if not exits:
        m.state.live = False
        return None
    last = exits[-1]
    shared = 0
    while shared < len(last.path) and all(
        way.path[shared : shared + 1] == last.path[shared : shared + 1] for way in exits
    ):
        shared += 1
    m.state.path += last.path[:shared]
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
            m.state.assume(simplified(m, some), None)
    for cell, new in changes.items():
        m.state.write(cell, new)
    return value


def may_choose(m: Machine, functions: Either, call: Span) -> bool:
    """Choices between functions share their parts, so following every way through them could take for ever."""
    return m.budget.is_first((id(functions), call, m.statement))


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
