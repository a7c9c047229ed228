"""Conversions between integer types, and the end of a run of 32-bit arithmetic. This is where steps are born."""

from __future__ import annotations

from typing import Literal

from cudaidxlint.engine import memory
from cudaidxlint.engine.machine import Machine
from cudaidxlint.engine.recorder import StepDraft
from cudaidxlint.engine.values import Num, Obj, Value
from cudaidxlint.ir.integers import BOOL, I32, U32, common, limits, wrap
from cudaidxlint.ir.nodes import Float, Int, Span
from cudaidxlint.solver.terms import SIZES, Term, bits, exact, subterms
from cudaidxlint.trace.flags import BLOCK, FOREIGN
from cudaidxlint.trace.records import Operation, StepKind

RING = {"+": "add", "-": "sub", "*": "mul"}
"""The operators that are modular."""


def literal(m: Machine, value: int, kind: Int | None = I32) -> Num:
    return Num(m.terms.const(value), kind)


def new_step(
    m: Machine,
    kind: StepKind,
    node: Term,
    operand: Num,
    operations: tuple[Operation, ...],
    *,
    is_open: bool,
) -> int:
    if m.frame.function.span.path[0] == "<":
        operations = tuple(operation._replace(span=m.site(operation.span)) for operation in operations)
    step = StepDraft(kind, node, operand, operations, (m.state.path, m.frame, m.statement, m.launch))
    return operand.steps | m.record.add_step(step, is_open=is_open)


def _fitted(
    m: Machine, kind: Literal["arithmetic", "narrowing"], number: Num, to: Int, ops: tuple[Operation, ...]
) -> Num:
    term = number.term
    lo, hi = limits(to)
    is_open = term.hi > hi or (term.lo < lo and to.signed)
    if is_open or term.lo < lo or number.steps & m.record.open:
        term = m.terms.fit(term, lo, hi, to)
    return Num(term, to, new_step(m, kind, term, number, ops, is_open=is_open), number.flags)


def settle(m: Machine, number: Num) -> Num:
    """End a run of 32-bit arithmetic, because something is about to depend on its true value."""
    if not number.chain:
        return number
    assert isinstance(number.type, Int)
    settled = _fitted(m, "arithmetic", number, number.type, number.chain)
    settled.high_of = number.high_of
    return settled


def cut_to(m: Machine, number: Num, kind: Int, span: Span) -> Num:
    """The low bits that an instruction reads of its operand."""
    return _fitted(m, "narrowing", number, kind, (Operation("=", span, number.term),))


def folded(m: Machine, total: Num, kind: Int, span: Span, op: str = "*") -> Num:
    """A product or a sum of many values, accumulated in a type."""
    if kind.bits != 32:
        return retyped(total, kind)
    return _fitted(m, "arithmetic", retyped(total, kind), kind, (Operation(op, span, total.term),))


def number_of(m: Machine, value: Value, kind: Int | None = None) -> Num:
    """Any value as a number, still unsettled. `kind` is the type that it is about to get, if known."""
    if isinstance(value, Num):
        return value
    if isinstance(value, Obj):
        return memory.as_number(m, value, kind)
    return Num(memory.opaque(m, kind, "address"), None, 0, FOREIGN)


def settled(m: Machine, value: Value) -> Num:
    return settle(m, number_of(m, value))


def to_int(m: Machine, number: Num, to: Int, span: Span) -> Num:
    """A conversion between 32-bit types continues a run. The result is settled otherwise."""
    source, term, terms = number.type, number.term, m.terms
    if source == to and type(source) is Int:
        return number
    if to == BOOL:
        return Num(terms.negate(terms.make("eq", term, terms.zero)), BOOL, number.steps, number.flags)
    if isinstance(source, Float):
        term = terms.apply("trunc", term)
        number, source = Num(term, Int(64, True), number.steps, number.flags), Int(64, True)
    if term.op == "const" and not number.chain:
        return Num(terms.const(wrap(term.lo, to)), to, number.steps, number.flags)
    lo, hi = limits(to)
    if to.bits == 32 and source is not None and source.bits == 32:
        if not number.chain and lo <= term.lo and term.hi <= hi and not number.steps & m.record.open:
            return retyped(number, to)
        result = retyped(number, to)
        result.chain = (*number.chain, Operation("=", span, term))
        return result
    if to.bits > 32 and source is not None and source.bits == 32 and number.site == span:
        number = _as_large_power(m, number, span)
    number = settle(m, number)
    term = number.term
    if source is None and to.bits == 32 and number.flags & BLOCK and term.op in ("mul", "add") and term.hi > hi:
        # In whatever type it was computed, an index that the grid multiplies must fit what it is kept in.
        result = retyped(number, to)
        result.chain = (Operation("*" if term.degree > 1 or term.op == "mul" else "+", span, term, to),)
        return result
    if source is None:
        if to.bits == 32 and term.hi > hi and _is_product_of_sizes(m, term):
            # It wraps in the product if the unknown type is narrow, and here if it is wide.
            return _fitted(m, "narrowing", Num(term, None, 0, number.flags), to, (Operation("=", span, term),))
        if to.bits == 32 and term.hi > limits(U32)[1] and is_a_size(m, term):
            node = terms.fit(term, lo, hi, to)
            return Num(
                node,
                to,
                new_step(m, "untyped", node, number, (Operation("=", span, term),), is_open=True),
                number.flags,
            )
        return Num(terms.within(term, lo, hi) if to.bits <= 32 else term, to, number.steps, number.flags)
    if to.bits == 32 and source.bits > 32:
        if not m.launch and term.op == "add" and divisor_behind(term) is not None:
            return Num(terms.within(term, lo, hi), to, 0, number.flags)
        narrowed = _fitted(m, "narrowing", number, to, (Operation("=", span, term),))
        narrowed.high_of = number.high_of
        return narrowed
    if to.bits == 16 and term.hi > hi and _is_an_index(m, term):
        return _fitted(m, "narrowing", number, to, (Operation("=", span, term),))
    if to.bits < 32 and (term.lo < lo or term.hi > hi):
        return Num(memory.opaque(m, to, "low bits"), to, 0, FOREIGN)
    if to.bits > 32 and source.bits == 32 and (pending := number.steps & m.record.open):
        for position in bits(pending):
            step = m.record.steps[position]
            step.wide = True
            step.widened |= step.statement is m.statement and step.node is term
        if source.signed and not to.signed:
            return Num(terms.fit(term, -(1 << 63), hi, to), to, number.steps, number.flags)
    return retyped(number, to)


def _is_an_index(m: Machine, term: Term) -> bool:
    """A position or a count, unlike data or a small setting, of which the low bits may be meant."""
    kinds = {symbol.kind for symbol in m.terms.members(term.symbols)}
    return bool(kinds & {"counter", "block", "count"}) and not kinds & {"load", "opaque"}


def _is_product_of_sizes(m: Machine, term: Term) -> bool:
    kinds = {symbol.kind for symbol in m.terms.members(term.symbols)}
    return term.op in ("mul", "add") and term.degree > 1 and not kinds & {"load", "opaque"} and _has_a_caller(m)


def _has_a_caller(m: Machine) -> bool:
    """Without one, a helper's values of unknown type are mostly the kernel's payload."""
    return m.launch is None or m.launch.kernel is not None


def is_a_size(m: Machine, term: Term) -> bool:
    kinds = {symbol.kind for symbol in m.terms.members(term.symbols)}
    return bool(kinds & {*SIZES, "block", "counter"}) and m.frame.function.span.path[0] != "<"


def untyped_product(m: Machine, number: Num, span: Span) -> int:
    """A step that wraps if a type which we do not know has 32 bits. What follows it assumes nothing."""
    node = m.terms.fit(number.term, int(min(number.term.lo, 0)), limits(I32)[1], I32)
    return new_step(m, "untyped", node, number, (Operation("*", span, number.term),), is_open=True)


def _as_large_power(m: Machine, number: Num, span: Span) -> Num:
    """`1 << n` is taken to fit, like a mask or a tile size, unless it is widened at once and n is an input."""
    power = exact(number.term)
    if power.op != "pow2" or any(symbol.kind != "input" for symbol in m.terms.members(power.symbols)):
        return number
    result = Num(power, number.type, 0, number.flags)
    result.chain = (Operation("<<", span, power),)
    return result


def retyped(number: Num, to: Int | Float | None) -> Num:
    result = Num(number.term, to, number.steps, number.flags)
    result.site, result.high_of = number.site, number.high_of
    return result


def balance(m: Machine, a: Num, b: Num, spans: tuple[Span, Span]) -> tuple[Num, Num, Int | None]:
    """The usual arithmetic conversions. With an operand of unknown type, only a 64-bit partner tells the width."""
    if isinstance(a.type, Int) and isinstance(b.type, Int):
        kind = common(a.type, b.type)
        if kind.bits == 32:
            return _as_word(m, a, kind), _as_word(m, b, kind), kind
        return to_int(m, a, kind, spans[0]), to_int(m, b, kind, spans[1]), kind
    wide = next((kind for kind in (a.type, b.type) if isinstance(kind, Int) and kind.bits > 32), None)
    return settle(m, a), settle(m, b), wide


def _as_word(m: Machine, number: Num, kind: Int) -> Num:
    """An `int` operand of an unsigned operation keeps its value, since the arithmetic is modular."""
    if number.type == kind:
        return number
    result = retyped(number, kind)
    result.chain = number.chain
    return result


def whole(m: Machine, number: Num, source: Int | Float | None) -> Num:
    """An operand of an operation that is not modular: settled in its own type, then converted as the replay needs."""
    kind = number.type
    if number.chain and isinstance(source, Int) and source != kind:
        unsettled = retyped(number, source)
        unsettled.chain = number.chain
        number = unsettled
    number = settle(m, number)
    if kind == U32 and source != U32:
        if number.term.op == "const":
            return literal(m, wrap(number.term.lo, U32), U32)
        if number.term.lo < 0 or number.steps & m.record.open:
            return Num(m.terms.fit(number.term, *limits(U32), U32), U32, number.steps, number.flags)
    return number


def divisor_behind(multiplier: Term) -> Term | None:
    """A divider's multiplier is `2^32 * something / divisor + 1`."""
    for term in reversed(subterms([multiplier])):
        if term.op == "div" and any(part.op == "const" and part.lo == 1 << 32 for part in subterms(term.args[:1])):
            return term.args[1]
    return None
