"""The binary operators on symbolic integers."""

from __future__ import annotations

from typing import Literal

from cudaidxlint.engine import memory
from cudaidxlint.engine.comparing import COMPARISONS, compare
from cudaidxlint.engine.fast_division import divide_fast, high_product, is_uniform, mark_dividend
from cudaidxlint.engine.fitting import (
    RING,
    balance,
    divisor_behind,
    is_a_size,
    literal,
    settle,
    to_int,
    untyped_product,
    whole,
)
from cudaidxlint.engine.floating import real
from cudaidxlint.engine.machine import Machine
from cudaidxlint.engine.values import Num, Value
from cudaidxlint.ir.integers import I32, I64, U32, limits, promote, wrap
from cudaidxlint.ir.nodes import Float, Int, Span
from cudaidxlint.limits import SCRAMBLER
from cudaidxlint.solver.terms import Term, exact
from cudaidxlint.trace.flags import FOREIGN
from cudaidxlint.trace.records import Operation


def binary(m: Machine, op: str, a: Num, b: Num, span: Span, spans: tuple[Span, Span]) -> Value:
    if op in COMPARISONS:
        return compare(m, op, a, b, spans)
    if m.launch and op != "-":
        m.launch.scaled |= a.flags | b.flags
    if isinstance(a.type, Float) or isinstance(b.type, Float):
        return real(m, op, a, b, spans)
    if op in ("<<", ">>"):
        return _shift(m, op, a, settle(m, b), span)
    if op == "&" and b.type == U32 and _clears_the_top(m, a, b.term):
        a = to_int(m, to_int(m, a, U32, span), a.type if isinstance(a.type, Int) else U32, span)
        b = literal(m, int(b.term.lo) - (1 << 32), I64)
    left, right, kind = balance(m, a, b, spans)
    if op in RING:
        return _ring(m, op, left, right, kind, span)
    a, b = whole(m, left, a.type), whole(m, right, b.type)
    if op in ("/", "%"):
        if kind and kind.bits == 32:
            mark_dividend(m, a)
        return _result(m, "div" if op == "/" else "mod", a, _as_divisor(m, b), kind)
    return _bitwise(m, op, a, b, kind)


def _clears_the_top(m: Machine, size: Num, mask: Term) -> bool:
    """`size & ~255u` rounds a 64-bit size down, and also cuts it to 32 bits."""
    low = limits(U32)[1] - int(mask.lo) if mask.op == "const" else 0
    is_wide = isinstance(size.type, Int) and size.type.bits > 32 and size.term.hi > limits(U32)[1]
    kinds = {symbol.kind for symbol in m.terms.members(size.term.symbols)}
    return is_wide and 0 < low < SCRAMBLER and low & low + 1 == 0 and not kinds & {"load", "opaque"}


def _as_divisor(m: Machine, number: Num) -> Num:
    """A size by which a kernel divides is positive."""
    term = number.term
    if not m.launch or term.lo > 0 or term.hi < 2 or not is_uniform(m, term):
        return number
    if any(symbol.kind == "load" for symbol in m.terms.members(term.symbols)):
        return number
    return Num(m.terms.within(term, 1, int(term.hi)), number.type, number.steps, number.flags)


def _result(m: Machine, op: str, a: Num, b: Num, kind: Int | None) -> Num:
    steps = a.steps | b.steps
    term = m.terms.make(op, a.term, b.term, fold=not steps & m.record.open)
    if kind and term.op == "const" and not a.term.symbols | b.term.symbols:
        term = m.terms.const(wrap(term.lo, kind))
    return Num(term, kind, steps, a.flags | b.flags)


def _ring(m: Machine, op: str, a: Num, b: Num, kind: Int | None, span: Span) -> Num:
    result = _result(m, RING[op], a, b, kind)
    if op == "*" and kind == I32 and result.term.op == "const" and _wraps_as_a_size(a.term, b.term):
        # As a constant, the product would fold into what follows, and no witness could show its harm.
        size = m.terms.symbol(str(a.term.lo), "derived", 0, int(a.term.lo), span)
        size.facts.append(m.terms.make("eq", size, a.term))
        result.term = m.terms.make("mul", size, b.term)
    if op == "-" and not a.chain and (remainder := _remainder(m, a.term, b.term)):
        result.term = remainder
    scrambles = op == "*" and any(x.op == "const" and x.lo & 1 and abs(x.lo) >= SCRAMBLER for x in (a.term, b.term))
    if scrambles and kind and result.term.hi > limits(kind)[1]:
        return Num(memory.opaque(m, kind, "hash"), kind, 0, FOREIGN)
    if kind and kind.bits == 32 and result.term.op != "const":
        result.chain = (*a.chain, *b.chain, Operation(op, span, result.term, kind))
    elif kind is None and op == "*" and result.term.hi > limits(I32)[1] and not result.steps & m.record.open:
        result.steps = untyped_product(m, result, span) if is_a_size(m, result.term) else result.steps
    if op == "+":
        for high, other in ((a, b), (b, a)):
            if high.high_of and not high.high_of[2] and exact(high.high_of[0].term) is exact(other.term):
                # The sum belongs to the divider, which has a limit of its own.
                result = Num(memory.opaque(m, kind, "sum", 0), kind, 0, FOREIGN)
                result.high_of = (*high.high_of[:2], kind == U32) if kind == U32 else None
    return result


def _wraps_as_a_size(a: Term, b: Term) -> bool:
    return a.op == b.op == "const" and min(a.lo, b.lo) > 1 and a.lo * b.lo > limits(I32)[1]


def _remainder(m: Machine, whole: Term, part: Term) -> Term | None:
    """`n - n / d * d` is `n % d`, whose bounds are plain."""
    for quotient, factor in (part.args, part.args[::-1]) if part.op == "mul" else ():
        if quotient.op in ("div", "magic") and exact(quotient.args[0]) is exact(whole):
            # A fast divider's own divisor is known only through its multiplier.
            divisor = exact(quotient.args[1])
            if divisor is exact(factor) or (quotient.op == "magic" and divisor in map(exact, factor.args[1:])):
                return m.terms.make("mod", quotient.args[0], factor if quotient.op == "magic" else quotient.args[1])
    return None


def _shift(m: Machine, op: str, a: Num, b: Num, span: Span) -> Num:
    kind = promote(a.type) if isinstance(a.type, Int) else None
    terms = m.terms
    if op == ">>" and a.high_of and a.high_of[2]:
        return divide_fast(m, a.high_of[0], divisor_behind(a.high_of[1].term), limits(I32)[1], m.frame.call)
    if op == ">>" and b.term.lo == 32 == b.term.hi and kind and kind.bits == 64 and a.term.op == "mul":
        x, y = sorted(a.term.args, key=lambda factor: divisor_behind(factor) is not None)
        if max(x.hi, y.hi) >> 32 == 0:
            return high_product(m, Num(x, U32, a.steps, a.flags), Num(y, U32), kind)
    power = Num(terms.apply("pow2", b.term), kind, b.steps, b.flags)
    if op == "<<":
        if a.term.op == "const" and b.term.op != "const":
            top = limits(kind)[1] if kind else power.term.hi
            mask = Num(terms.within(terms.make("mul", a.term, power.term), -top, top), kind, 0, b.flags)
            mask.site = span
            return mask
        result = _result(m, "mul", a, power, kind)
        if kind and kind.bits == 32 and result.term.op != "const":
            result.chain = (*a.chain, Operation("<<", span, result.term, kind))
        return result
    a = settle(m, a)
    if a.term.lo >= 0 and not (a.steps & m.record.open and kind and kind.signed):
        return _result(m, "div", a, power, kind)
    return _result(m, "shr", a, b, kind)


def _bitwise(m: Machine, op: str, a: Num, b: Num, kind: Int | None) -> Num:
    terms = m.terms
    if op == "&":
        if a.term.op == "const":
            a, b = b, a
        if a.term.lo >= 0 and b.term.op == "const" and a.term.op != "const":
            mask = b.term.lo
            low = wrap(~mask, kind or I32)
            if mask > 0 and mask & mask + 1 == 0 and not a.steps & m.record.open:
                return _result(m, "mod", a, literal(m, mask + 1), kind)
            if 0 < low < SCRAMBLER and low & low + 1 == 0:
                unit = terms.const(low + 1)
                return Num(terms.make("mul", terms.make("div", a.term, unit), unit), kind, a.steps, a.flags)
        return _result(m, "band", a, b, kind)
    if op == "^" and not (kind and kind.bits > 32) and (a.steps | b.steps) & m.record.open:
        return Num(memory.opaque(m, kind, "hash", 0, 2 * max(a.term.hi, b.term.hi)), kind, 0, FOREIGN)
    return _result(m, "bor" if op == "|" else "xor", a, b, kind)


def extreme(m: Machine, op: Literal["min", "max"], a: Num, b: Num, spans: tuple[Span, Span]) -> Value:
    if isinstance(a.type, Float) or isinstance(b.type, Float):
        return m.data
    left, right, kind = balance(m, a, b, spans)
    return _result(m, op, whole(m, left, a.type), whole(m, right, b.type), kind)
