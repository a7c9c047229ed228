"""Sizes that pass through floating point."""

from __future__ import annotations

from cudaidxlint.engine.fitting import RING, new_step, retyped, settle
from cudaidxlint.engine.machine import Machine
from cudaidxlint.engine.values import Num, Value
from cudaidxlint.ir.nodes import Float, Int, Span
from cudaidxlint.trace.records import Operation

_REAL = {"+": "fadd", "-": "fsub", "*": "fmul", "/": "fdiv"}


EXACT_IN_FLOAT = 1 << 24


def to_float(m: Machine, number: Num, to: Float, span: Span) -> Value:
    if to.bits < 32:
        return m.data
    number = settle(m, number)
    term = number.term
    if number.type is None:
        return m.data
    if to.bits > 32 or (isinstance(number.type, Float) and number.type.bits == 32) or term.op == "const":
        return retyped(number, to)
    return _rounded(m, number, span, is_exact=isinstance(number.type, Int))


def _rounded(m: Machine, number: Num, span: Span, *, is_exact: bool) -> Num:
    term = number.term
    large = term.hi > EXACT_IN_FLOAT
    if is_exact and not large:
        return retyped(number, Float(32))
    node = m.terms.apply("single", term)
    steps = number.steps
    if large and node.op == "single":
        steps = new_step(m, "float", node, number, (Operation("=", span, term),), is_open=True)
    return Num(node, Float(32), steps, number.flags)


def real(m: Machine, op: str, a: Num, b: Num, spans: tuple[Span, Span]) -> Value:
    kind = Float(max(side.type.bits for side in (a, b) if isinstance(side.type, Float)))
    x, y = to_float(m, a, kind, spans[0]), to_float(m, b, kind, spans[1])
    if op not in _REAL or not isinstance(x, Num) or not isinstance(y, Num):
        return m.data
    is_whole = kind.bits > 32 and op in RING and all(type(end) is int for t in (x.term, y.term) for end in (t.lo, t.hi))
    term = m.terms.make(
        RING[op] if is_whole and "single" not in (x.term.op, y.term.op) else _REAL[op], x.term, y.term, fold=False
    )
    if kind.bits == 32 and term.symbols:
        term = m.terms.apply("single", term)
        if term.hi > EXACT_IN_FLOAT and not (x.steps | y.steps) & m.record.open and term.op == "single":
            both = Num(term.args[0], kind, x.steps | y.steps, x.flags | y.flags)
            return _rounded(m, both, spans[0], is_exact=False)
    return Num(term, kind, x.steps | y.steps, x.flags | y.flags)
