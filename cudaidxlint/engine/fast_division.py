"""The multiply-and-shift divider, which is right only up to some dividend."""

from __future__ import annotations

from cudaidxlint.engine import memory
from cudaidxlint.engine.fitting import divisor_behind, new_step
from cudaidxlint.engine.machine import Machine
from cudaidxlint.engine.values import Num
from cudaidxlint.ir.integers import I32, U32, limits
from cudaidxlint.ir.nodes import Int, Span
from cudaidxlint.solver.terms import Term, bits
from cudaidxlint.trace.flags import FOREIGN
from cudaidxlint.trace.records import Operation


def mark_dividend(m: Machine, dividend: Num) -> None:
    for position in bits(dividend.steps & m.record.open):
        step = m.record.steps[position]
        step.divides |= step.node is dividend.term or dividend.term.args[:1] == (step.node,)


def high_product(m: Machine, a: Num, b: Num, kind: Int) -> Num:
    """The high 32 bits of a product, which is how a fast divider begins."""
    if divisor_behind(a.term) is not None or (is_uniform(m, a.term) and not is_uniform(m, b.term)):
        a, b = b, a
    result = Num(memory.opaque(m, kind, "high product", 0, a.term.hi), kind, 0, FOREIGN)
    result.high_of = (a, b, False)
    return result


def is_uniform(m: Machine, term: Term) -> bool:
    return not any(symbol.kind in ("block", "thread", "counter") for symbol in m.terms.members(term.symbols))


def divide_fast(m: Machine, dividend: Num, divisor: Term | None, most: int, span: Span) -> Num:
    """The quotient of a multiply-and-shift divider, which is right only for dividends up to `most` or somewhat more."""
    terms = m.terms
    mark_dividend(m, dividend)
    seen = divisor is not None
    divisor = divisor or terms.symbol("divisor", "input", 1, limits(I32)[1])
    safe = terms.apply("limit", divisor).lo - 1 if most == limits(I32)[1] else most
    is_open = dividend.term.hi > safe
    node = terms.fit(dividend.term, min(dividend.term.lo, 0), safe) if is_open else dividend.term
    steps = new_step(m, "divider", node, dividend, (Operation("/", span, dividend.term),), is_open=is_open)
    m.record.steps[-1].divisor = divisor
    quotient = Num(terms.make("magic", node, divisor, fold=False), U32, steps, dividend.flags | FOREIGN)
    m.use(quotient, "divider", span)
    if not seen:
        symbol = memory.opaque(m, U32, "quotient", 0, node.hi)
        symbol.facts.append(terms.make("le", symbol, node))
        return Num(symbol, U32, 0, FOREIGN)
    return quotient
