"""Truth values and comparisons, and what each tells about the values in it."""

from __future__ import annotations

import operator
from collections.abc import Callable, Iterable
from dataclasses import replace

from cudaidxlint import limits
from cudaidxlint.frontends.triton import numbers
from cudaidxlint.frontends.triton.context import Context
from cudaidxlint.frontends.triton.values import (
    Data,
    Either,
    Element,
    ElementOf,
    External,
    Foreign,
    Function,
    Limit,
    Number,
    Pointer,
    Ratio,
    Sizes,
    Spread,
    Value,
    is_integer,
    is_static,
)
from cudaidxlint.ir import nodes as ir
from cudaidxlint.ir.integers import BOOL

Truth = bool | Number
_FOLDS: dict[str, Callable[[Value, Value], bool]] = {
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
    "==": operator.eq,
}


def truth(cx: Context, value: Value) -> Truth:
    if isinstance(value, Number):
        if value.type != BOOL:
            return compare(cx, "!=", value, 0)
        return _settled(cx, value)
    if isinstance(value, Either):
        return select(cx, value.condition, truth(cx, value.first), truth(cx, value.second))
    if isinstance(value, Foreign):
        return compare(cx, "!=", value, 0) if "#" in value.parts else trait(cx, value, "true")
    if is_static(value) or (isinstance(value, tuple) and not any(isinstance(item, Spread) for item in value)):
        return bool(value)
    if isinstance(value, Pointer):
        return negate(cx, is_none(cx, value))
    return True if isinstance(value, Function) else unsure(cx)


def unsure(cx: Context) -> Number:
    """A condition that we do not model."""
    if cx.in_kernel:
        return Number(cx.declare(ir.Input("condition", "flag", BOOL, None, None, cx.span)), BOOL)
    return cx.flag()


def _settled(cx: Context, test: Number) -> Truth:
    if any(cx.known.get(key) is (not value) for key, value in test.if_true if isinstance(key, int)):
        return False
    if any(cx.known.get(key) is (not value) for key, value in test.if_false if isinstance(key, int)):
        return True
    return test


def trait(cx: Context, owner: Foreign, what: object, *learnt: tuple[object, object]) -> Truth:
    """A yes-or-no question about a value, which has the same answer each time."""
    if ("is", what) not in owner.parts:
        flag = owner.parts["is", what] = cx.flag(f"{owner.name} is {what}")
        flag.if_true += learnt
        flag.is_unsure = what == "true"
    return _settled(cx, owner.parts["is", what])


def negate(cx: Context, test: Truth) -> Truth:
    if isinstance(test, bool):
        return not test
    expr = ir.Unary("!", test.expr, cx.span)
    return replace(test, expr=expr, if_true=test.if_false, if_false=test.if_true, bounds=(), origin=object())


def both(cx: Context, tests: Iterable[Truth]) -> Truth:
    result: Truth = True
    for test in tests:
        if test is False:
            return False
        if not isinstance(test, bool):
            result = test if isinstance(result, bool) else numbers.logical(cx, "&&", result, test)
    return result


def either(cx: Context, tests: Iterable[Truth]) -> Truth:
    return negate(cx, both(cx, (negate(cx, test) for test in tests)))


def select(cx: Context, condition: Number, first: Truth, second: Truth) -> Truth:
    settled = _settled(cx, condition)
    if isinstance(settled, bool):
        return first if settled else second
    if first is second:
        return first
    if isinstance(first, bool):
        return either(cx, [condition, second]) if first else both(cx, [negate(cx, condition), second])
    if isinstance(second, bool):
        return either(cx, [negate(cx, condition), first]) if second else both(cx, [condition, first])
    return numbers.choose(cx, condition, first, second)


def is_none(cx: Context, value: Value) -> Truth:
    if isinstance(value, Either):
        return select(cx, value.condition, is_none(cx, value.first), is_none(cx, value.second))
    if isinstance(value, Number | Pointer):
        pointer = value.address if isinstance(value, Number) else value
        value = pointer.source if pointer and pointer.source else value
    if isinstance(value, Foreign):
        return False if value.parts.get("is made") else trait(cx, value, None)
    return value is None or (isinstance(value, Data | External) and unsure(cx))


def compare(cx: Context, op: str, a: Value, b: Value) -> Truth:
    if op == "!=":
        return negate(cx, compare(cx, "==", a, b))
    if op == "==" and (a is None or b is None):
        return is_none(cx, b if a is None else a)
    if is_static(a) and is_static(b):
        return _FOLDS[op](a, b) if op == "==" or not {type(a), type(b)} & {str, type(None)} else unsure(cx)
    if isinstance(a, Either) and not is_integer(numbers.present(a)):
        return select(cx, a.condition, compare(cx, op, a.first, b), compare(cx, op, a.second, b))
    if op == "==" and (found := _equality(cx, a, b) if not is_static(a) else _equality(cx, b, a)) is not None:
        return found
    a, b = (
        int(side) if isinstance(side, float) and side.is_integer() and not cx.in_kernel else side for side in (a, b)
    )
    if not all(isinstance(side, int | Number | Foreign | Either) for side in (a, b)):
        return _limiting(cx, unsure(cx), op, a, b)
    x, y = numbers.number(cx, a), numbers.number(cx, b)
    if {slot for slot, _ in x.lanes - y.lanes if slot} & {slot for slot, _ in y.lanes - x.lanes}:
        # One range along two dimensions, as in a causal mask: its lane stands for two.
        return unsure(cx)
    is_long = numbers.is_long(x) or numbers.is_long(y)
    left, right = (n.expr if is_long and not n.wide else numbers.widest(n) for n in (x, y))
    result = Number(ir.Binary(op, left, right, cx.span), BOOL, x.is_exact and y.is_exact, lanes=x.lanes | y.lanes)
    result.is_unsure = any(symbol.kind in ("opaque", "constant") for symbol in x.symbols + y.symbols)
    if result.is_unsure and not cx.in_kernel and any(isinstance(n, int) and n >= limits.LARGE for n in (a, b)):
        cx.guesses_the_grid = True
    if op == "<" and isinstance(right, ir.Binary) and right.op == "*":
        result.bounds = (right,)
    if op == "==" and x.rank_of and isinstance(b, int):
        result.if_true = ((x.rank_of, b),)
    return _limiting(cx, result, op, a, b) if result.is_unsure else result


def _limiting(cx: Context, test: Number, op: str, a: Value, b: Value) -> Number:
    """Notes the outcome at which a constant bounds a value that we do not follow."""
    value, limit, is_upper = (b, a, op[0] == ">") if is_static(a) else (a, b, op[0] == "<")
    if op != "==" and not cx.in_kernel and isinstance(limit, int | float) and limit > 1:
        symbols = value.symbols if isinstance(value, Number) else ()
        learnt = ((Limit(symbols or (value,)), True),)
        test.if_true += learnt if is_upper else ()
        test.if_false += () if is_upper else learnt
    return test


def _equality(cx: Context, a: Value, b: Value) -> Truth | None:
    """Of anything but two integers."""
    if isinstance(a, Element) and isinstance(b, ElementOf):
        a, b = b, a
    if isinstance(a, ElementOf) and isinstance(b, Element):
        learnt = [((a.tensor, "element"), b)]
        return trait(cx, a.tensor, b.type, *learnt) if isinstance(b.type, ir.Int) else unsure(cx)
    if isinstance(a, Element) and isinstance(b, Element):
        return a.type == b.type and (isinstance(a.type, ir.Int) or unsure(cx))
    if isinstance(a, Foreign) and isinstance(b, str):
        return trait(cx, a, repr(b))
    if isinstance(a, Foreign) and isinstance(b, bool) and "#" not in a.parts:
        return truth(cx, a) if b else negate(cx, truth(cx, a))
    if isinstance(a, Foreign) and isinstance(b, Foreign) and not ("#" in a.parts or "#" in b.parts):
        return a is b or unsure(cx)
    if isinstance(a, tuple) and isinstance(b, tuple) and not any(isinstance(item, Spread) for item in a + b):
        return len(a) == len(b) and both(cx, [compare(cx, "==", x, y) for x, y in zip(a, b, strict=True)])
    return unsure(cx) if isinstance(a, Sizes | Ratio) else None


def expect(cx: Context, test: Truth) -> None:
    """A kernel's assertion is compiled only in debug mode. A witness must pass it, and no proof may rest on it."""
    if isinstance(test, Number):
        cx.do(ir.Guard(test.expr, cx.span, is_guess=True))


def assume(cx: Context, test: Truth) -> None:
    """Execution goes on only where it holds."""
    if isinstance(test, Number):
        cx.do(ir.Guard(test.expr, cx.span))
        cx.known.update(test.if_true)
    elif not test:
        cx.do(ir.Abort(cx.span))
