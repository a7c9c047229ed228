"""Arithmetic and conversions, by Python's rules on the host and by Triton's in a kernel."""

from __future__ import annotations

import operator
from collections.abc import Callable
from dataclasses import replace

from cudaidxlint import limits
from cudaidxlint.frontends.triton.context import Context
from cudaidxlint.frontends.triton.values import (
    DATA,
    Data,
    Either,
    Foreign,
    Number,
    Pointer,
    Ratio,
    Symbol,
    Value,
    is_integer,
    is_static,
)
from cudaidxlint.ir import nodes as ir
from cudaidxlint.ir.integers import BOOL, I32, I64, U64, common
from cudaidxlint.ir.integers import limits as range_of

_FOLDS: dict[str, Callable[[Value, Value], Value]] = {
    "+": operator.add,
    "-": operator.sub,
    "*": operator.mul,
    "/": operator.truediv,
    "//": operator.floordiv,
    "%": operator.mod,
    "**": operator.pow,
    "<<": operator.lshift,
    ">>": operator.rshift,
    "&": operator.and_,
    "|": operator.or_,
    "^": operator.xor,
    "min": min,
    "max": max,
}
_KEEP_WIDTH = frozenset({"-", "//", "%", "min", "max", ">>", "&"})
"""These make no value larger, so their result is as right in 32 bits as in 64."""


def constant(cx: Context, value: int, kind: ir.Int = I64) -> ir.Const:
    return ir.Const(int(value), kind, cx.span)


def number(cx: Context, value: Value) -> Number:
    """Any value, now that the code treats it as an integer."""
    if isinstance(value, Number):
        return value
    if isinstance(value, int):
        return Number(constant(cx, value), I64, is_exact=True)
    if isinstance(value, Either):
        if value.first is None or value.second is None:
            return number(cx, value.second if value.first is None else value.first)
        return choose(cx, value.condition, number(cx, value.first), number(cx, value.second))
    if not isinstance(value, Foreign):
        return vague(cx) if cx.in_kernel else cx.symbol(cx.text(), "opaque", 0)
    if "#" not in value.parts:
        with cx.using(span=value.span):
            if value.is_input and not value.is_tensor:
                value.parts["#"] = given = cx.symbol(value.name, "input", usual=limits.USUAL_SIZE)
                if type(value.default) is int and value.default > 1:
                    given.symbols[0].usual_least = value.default
                    given.symbols[0].usual = max(value.default, limits.USUAL_SETTING)
            else:
                value.parts["#"] = cx.symbol(value.name, "opaque", 0)
                value.parts["#"].symbols[0].sources = value.sources
        if value.parts.get("is constant"):
            as_constant(value.parts["#"].symbols[0])
    found: Number = value.parts["#"]
    return found


def as_constant(symbol: Symbol) -> None:
    """A value that we did not follow, and that a kernel is compiled for, is a tile's size or the like."""
    if symbol.kind == "opaque":
        symbol.kind, symbol.least, symbol.most = "constant", 1, limits.MOST_LANES


def vague(cx: Context, kind: ir.Int | None = None, most: int | None = None) -> Number:
    """A value in a kernel that we do not follow."""
    least, top = (None, None) if most is None else (constant(cx, 0), constant(cx, most))
    local = cx.declare(ir.Input(cx.text(), "opaque", kind or I64, least, top, cx.span))
    return Number(local, kind) if kind else by_value(cx, local, is_guess=True)


def by_value(cx: Context, value: ir.Expr, *, is_guess: bool = False) -> Number:
    """An integer that has 32 bits if it fits them, as an argument does."""
    return Number(ir.Fits(value, I32, cx.span, is_guess), I32, wide=ir.Fits(value, None, cx.span), is_guess=is_guess)


def present(value: Value) -> Value:
    """An operation would raise on None, so that side of a choice is left out."""
    while isinstance(value, Either) and (value.first is None or value.second is None):
        value = value.second if value.first is None else value.first
    return value


def is_truth(value: Value) -> bool:
    return isinstance(value, bool) or (isinstance(value, Number) and value.type == BOOL)


def narrow(value: Number, kind: ir.Int = I32) -> ir.Expr:
    """As an operand of 32-bit arithmetic. A constant that does not fit would not compile."""
    expr = value.expr
    if not value.is_exact or value.type == BOOL:
        return expr
    if isinstance(expr, ir.Const):
        return expr._replace(type=kind) if range_of(kind)[0] <= expr.value <= range_of(kind)[1] else expr
    return ir.Fits(expr, kind, expr.span)


def widest(value: Number) -> ir.Expr:
    """Its true value, which asks no conversion of a partner."""
    if value.is_exact and value.type != BOOL:
        return ir.Fits(value.expr, None, value.expr.span)
    return value.wide or value.expr


def is_long(value: Number) -> bool:
    return not value.is_exact and value.type is not None and value.type.bits > 32


def _is_payload(value: Value) -> bool:
    return isinstance(value, Data | float | Ratio)


def binary(cx: Context, op: str, a: Value, b: Value) -> Value:
    a, b = present(a), present(b)
    if cx.in_kernel and (a is None or b is None):
        # A pointer that was not given. Code that would use it is not compiled.
        return None
    if is_static(a) and is_static(b):
        return _fold(cx, op, a, b)
    if op == "/" and not cx.in_kernel and is_integer(a) | is_integer(b):
        return Ratio(a, b)
    if op in ("+", "-") and (isinstance(a, Pointer) or isinstance(b, Pointer)):
        base, offset = (a, b) if isinstance(a, Pointer) else (b, a)
        return vague(cx, I64) if isinstance(offset, Pointer) else advance(cx, base, op, number(cx, offset))
    if _is_payload(a) or _is_payload(b) or op in ("/", "@"):
        return DATA
    if op == "**":
        return _power(cx, a, b)
    x, y = number(cx, a), number(cx, b)
    result = _combine(cx, x, y, op, lambda left, right: _operation(cx, op, left, right))
    is_narrow_product = op == "*" and not (result.is_exact or is_long(result))
    result.is_product = is_narrow_product or (op in ("+", "-", "*") and (x.is_product or y.is_product))
    result.is_mixed = any(n.is_mixed or n.is_loaded or (n.is_product and not result.is_product) for n in (x, y))
    if op in ("//", ">>") and b != 1:
        # Many lanes share each quotient, so it spans no dimension of a buffer.
        result.lanes = frozenset()
    if op == "*" and cx.in_kernel and (x.is_inner or y.is_inner) and not (result.is_exact or result.is_loaded):
        result.expr = ir.Usual(result.expr, constant(cx, limits.USUAL_STRIDE), cx.span)
    elif op == "*" and (x.is_within_an_item or y.is_within_an_item) and not result.is_exact:
        result.expr = ir.Usual(result.expr, constant(cx, limits.USUAL_VECTORS), cx.span)
    if op in ("+", "-") and x.address:
        result.address = advance(cx, x.address, op, y)
    elif op == "+" and y.address:
        result.address = advance(cx, y.address, op, x)
    return result


def _fold(cx: Context, op: str, a: Value, b: Value) -> Value:
    is_text = isinstance(a, str) or isinstance(b, str)
    if op not in _FOLDS or is_text or a is None or b is None or (op in ("**", "<<") and abs(b) > 128):
        return cx.unknown()
    try:
        value = _FOLDS[op](a, b)
    except (ArithmeticError, TypeError, ValueError):
        return cx.unknown()
    return value if isinstance(value, int | float) and abs(value) < 1 << 130 else DATA


def _power(cx: Context, base: Value, exponent: Value) -> Value:
    if base == 2:
        return binary(cx, "<<", 1, exponent)
    return binary(cx, "*", base, base) if exponent == 2 else cx.unknown()


def _operation(cx: Context, op: str, left: ir.Expr, right: ir.Expr) -> ir.Expr:
    if op in ("min", "max"):
        return ir.Call(ir.Global(op, cx.span), (left, right), cx.span)
    return ir.Binary("/" if op == "//" else op, left, right, cx.span)


def _combine(cx: Context, x: Number, y: Number, op: str, make: Callable[[ir.Expr, ir.Expr], ir.Expr]) -> Number:
    """Gives an operation on two numbers its type, and each of its views."""
    lanes = x.lanes | y.lanes
    if x.is_exact and y.is_exact:
        left, right = (ir.Cast(I64, n.expr, cx.span) if n.type == BOOL else n.expr for n in (x, y))
        symbols, is_quotient = tuple(dict.fromkeys(x.symbols + y.symbols)), op == "//" or x.is_quotient or y.is_quotient
        return Number(make(left, right), I64, is_exact=True, lanes=lanes, symbols=symbols, is_quotient=is_quotient)
    if is_long(x) or is_long(y):
        left, right = (ir.Cast(I64, n.wide, cx.span) if n.wide else n.expr for n in (x, y))
        return Number(make(left, right), U64 if U64 in (x.type, y.type) else I64, lanes=lanes)
    kind = common(*(I32 if n.is_exact else n.type or I32 for n in (x, y)))
    left, right = narrow(x, kind), narrow(y, kind)
    if any(isinstance(side, ir.Const) and side.type == I64 for side in (left, right)):
        return Number(make(ir.Cast(I64, widest(x), cx.span), ir.Cast(I64, widest(y), cx.span)), I64, lanes=lanes)
    result = Number(make(left, right), kind, lanes=lanes, is_guess=x.is_guess or y.is_guess)
    result.is_within_an_item = all(n.is_within_an_item or (n.is_exact and not n.lanes) for n in (x, y))
    result.is_loaded = x.is_loaded or y.is_loaded
    is_free = all(n.wide or n.is_exact for n in (x, y))
    if (x.wide or y.wide) and (op in _KEEP_WIDTH or (op == "+" and is_free)):
        result.wide = make(widest(x), widest(y))
    return result


def advance(cx: Context, base: Pointer, op: str, offset: Number) -> Pointer:
    return replace(
        base,
        expr=ir.Binary(op, base.expr, offset.wide or offset.expr, cx.span),
        lanes=base.lanes | offset.lanes,
    )


def ceiling(cx: Context, a: Value, b: Value) -> Value:
    if is_integer(b) and not isinstance(b, int):
        b = hold(cx, b)
    result = binary(cx, "//", binary(cx, "+", a, binary(cx, "-", b, 1)), b)
    is_count = isinstance(a, Number) and any(symbol.kind == "count" for symbol in a.symbols)
    if is_count and a.wide and isinstance(result, Number) and result.wide:
        # A count may well be just under 2^31, and its sum then wraps whatever the quotient is used for.
        fits = ir.Binary("<=", a.wide, constant(cx, range_of(I32)[1]), cx.span)
        result.wide = ir.Choice(fits, ir.Fits(result.expr, None, cx.span), result.wide, cx.span)
    return result


def power_of_two(cx: Context, value: Value) -> Value:
    """The least that is no smaller."""
    if isinstance(value, int):
        return 1 << max(value - 1, 0).bit_length()
    size = hold(cx, number(cx, value))
    twice = ir.Binary("*", widest(size), constant(cx, 2), cx.span)
    most = _operation(cx, "max", ir.Binary("-", twice, constant(cx, 2), cx.span), constant(cx, 1))
    least = _operation(cx, "max", widest(size), constant(cx, 1))
    local = cx.declare(ir.Input(cx.text(), "derived", I64, least, most, cx.span))
    cx.do(ir.Fact(local, is_power_of_two(cx, local), cx.span))
    return Number(local, I64, is_exact=True)


def is_power_of_two(cx: Context, value: ir.Expr) -> ir.Expr:
    low_bits = ir.Binary("&", value, ir.Binary("-", value, constant(cx, 1), cx.span), cx.span)
    return ir.Binary("==", low_bits, constant(cx, 0), cx.span)


def logical(cx: Context, op: str, x: Number, y: Number) -> Number:
    result = Number(ir.Binary(op, x.expr, y.expr, cx.span), BOOL, x.is_exact and y.is_exact, lanes=x.lanes | y.lanes)
    result.is_unsure = x.is_unsure or y.is_unsure
    if op == "&&":
        result.if_true, result.bounds = x.if_true + y.if_true, x.bounds + y.bounds
    else:
        result.if_false = x.if_false + y.if_false
    return result


def choose(cx: Context, condition: Number, x: Number, y: Number) -> Number:
    def pick(left: ir.Expr, right: ir.Expr) -> ir.Expr:
        return ir.Choice(condition.expr, left, right, cx.span)

    if x.type == y.type == BOOL:
        is_exact = x.is_exact and y.is_exact and condition.is_exact
        lanes, is_unsure = x.lanes | y.lanes | condition.lanes, any(n.is_unsure for n in (x, y, condition))
        return Number(pick(x.expr, y.expr), BOOL, is_exact, lanes=lanes, is_unsure=is_unsure)
    if x.is_exact and y.is_exact and not condition.is_exact:
        x = Number(narrow(x), I32)
    result = _combine(cx, x, y, "min", pick)
    if result.type is not None and not result.is_exact and x.type != y.type:
        result.expr = ir.Cast(result.type, result.expr, cx.span)
    result.lanes |= condition.lanes
    result.is_inner = x.is_inner or y.is_inner
    if x.address or y.address:
        first, second = x.address or y.address, y.address or x.address
        assert first and second
        result.address = replace(first, expr=pick(first.expr, second.expr))
    return result


def cast(cx: Context, value: Value, kind: ir.Int) -> Value:
    if isinstance(value, Data | float | Pointer):
        return vague(cx, kind if kind.bits >= 32 else I32)
    source = number(cx, value)
    if kind.bits < 32:
        return vague(cx, I32, range_of(kind)[1])
    operand = ir.Cast(I64, source.wide, source.wide.span) if source.wide else source.expr
    if kind.bits == 32 and (source.is_exact or (source.wide and source.is_guess)):
        return Number(ir.Fits(operand, kind, cx.span), kind, lanes=source.lanes, is_loaded=source.is_loaded)
    result = Number(ir.Cast(kind, operand, cx.span), kind, lanes=source.lanes, address=source.address)
    return replace(result, is_loaded=source.is_loaded, is_product=source.is_product, is_mixed=source.is_mixed)


def hold(cx: Context, value: Value, name: str = "") -> Value:
    """Computes a value here and now, into variables."""
    if isinstance(value, Pointer):
        return replace(value, expr=cx.declare(value.expr, name))
    if not isinstance(value, Number):
        return value
    if not name and isinstance(value.expr, ir.Local) and not value.address and value.type != BOOL:
        return value
    held = replace(value, expr=cx.declare(value.expr, name))
    if value.wide:
        held.wide = cx.declare(value.wide, name)
    if value.address:
        held.address = hold(cx, value.address, name)
    if value.type == BOOL:
        assert isinstance(held.expr, ir.Local)
        held.if_true += ((held.expr.slot, True),)
        held.if_false += ((held.expr.slot, False),)
    return held
