"""Lowers both sides of a choice, and joins the values that they leave."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from typing import Any, NamedTuple

from cudaidxlint import limits
from cudaidxlint.frontends.triton import conditions, numbers
from cudaidxlint.frontends.triton.conditions import Truth
from cudaidxlint.frontends.triton.context import DEAD, Context, Exit, Returned, Split
from cudaidxlint.frontends.triton.values import (
    DATA,
    Data,
    Either,
    Element,
    Foreign,
    Grid,
    Number,
    Pointer,
    Spread,
    Value,
    is_integer,
    is_static,
)
from cudaidxlint.ir import nodes as ir


class _Side(NamedTuple):
    result: Any
    code: list[ir.Stmt]
    names: dict[str, Value]
    known: dict[object, object]
    fields: dict[tuple[Foreign, str], Value]


def _decided(cx: Context, test: Truth) -> Truth:
    """Settles a choice that this copy of the kernel was made for."""
    if isinstance(test, bool) or (side := cx.forced.get(cx.span)) is None:
        return test
    conditions.assume(cx, test if side else conditions.negate(cx, test))
    return side


def _sides(cx: Context, test: Number, *arms: Callable[[], Any]) -> tuple[Number, _Side, _Side]:
    test = numbers.hold(cx, test)
    scope, sides = cx.scope, []
    names, changed = scope.names, dict(cx.changed)
    for arm, learnt in zip(arms, (test.if_true, test.if_false), strict=True):
        scope.names = dict(names)
        with cx.using(
            out=[], known=cx.known | dict(learnt), fields=dict(cx.fields), span=cx.span, changed=dict(cx.changed)
        ):
            sides.append(_Side(arm(), cx.out, scope.names, cx.known, cx.fields))
            changed |= cx.changed
    scope.names, cx.changed = names, changed
    if sides[0].code or sides[1].code:
        cx.out.append(ir.If(test.expr, tuple(sides[0].code), tuple(sides[1].code), cx.span))
    for side, other in zip(sides, (ir.Unary("!", test.expr, cx.span), test.expr), strict=True):
        # The engine joins a side's guards into one condition, and gives that up when it grows tangled.
        guards = list(_guards(side.code)) if not cx.in_kernel and side.result is not DEAD else []
        for guard in guards if len(guards) > 1 else ():
            cx.do(ir.Guard(ir.Binary("||", other, guard.condition, guard.span), guard.span))
    return test, sides[0], sides[1]


def _guards(code: list[ir.Stmt]) -> Iterator[ir.Guard]:
    for statement in code:
        match statement:
            case ir.Eval(expr=ir.Guard() as guard):
                yield guard
            case ir.If(condition=condition, then=[*_, ir.Eval(expr=ir.Abort())], span=span):
                yield ir.Guard(ir.Unary("!", condition, span), span)


def pick(cx: Context, test: Truth, first: Callable[[], Value], second: Callable[[], Value]) -> Value:
    """A choice between two expressions."""
    test = _decided(cx, test)
    if isinstance(test, bool):
        return first() if test else second()
    test, a, b = _sides(cx, test, lambda: numbers.hold(cx, first()), lambda: numbers.hold(cx, second()))
    return merge(cx, test, a.result, b.result)


def each(cx: Context, value: Value, use: Callable[[Value], Value]) -> Value:
    """Applies an operation to whichever value a choice has left. It would raise on None, so that side is left out."""
    if not isinstance(value, Either):
        return use(value)
    if value.first is None or value.second is None:
        return each(cx, numbers.present(value), use)
    test = conditions.truth(cx, value.condition)
    return pick(cx, test, lambda: each(cx, value.first, use), lambda: each(cx, value.second, use))


def branch(cx: Context, test: Truth, first: Callable[[], Exit], second: Callable[[], Exit]) -> Exit:
    """A choice between two blocks."""
    test = _decided(cx, test)
    if isinstance(test, bool):
        return first() if test else second()
    test, a, b = _sides(cx, test, first, second)
    going = [side for side in (a, b) if not _has_ended(side.result)]
    if len(going) == 2:
        cx.scope.names = _merge_all(cx, test, a.names, b.names, lambda name: a.names.get(name, b.names.get(name)))
        cx.fields = _merge_all(cx, test, a.fields, b.fields, lambda key: cx.unknown(key[1]))
        cx.known = shared(a.known, b.known)
    elif going:
        cx.scope.names, cx.known, cx.fields = going[0][2:]
    return _join_exits(cx, test, a.result, b.result)


def _has_ended(way: Exit) -> bool:
    return way is DEAD or (isinstance(way, Returned) and way.when is True)


def shared(a: dict[object, object], b: dict[object, object]) -> dict[object, object]:
    return {key: value for key, value in a.items() if key in b and b[key] == value}


def _join_exits(cx: Context, test: Number, a: Exit, b: Exit) -> Exit:
    if a is DEAD or b is DEAD:
        return b if a is DEAD else a
    with cx.using(known={}):
        if isinstance(a, Returned) and isinstance(b, Returned):
            when = conditions.select(cx, test, a.when, b.when)
            return Returned(when, merge(cx, test, a.value, b.value), shared(a.known, b.known))
        if isinstance(a, Returned):
            return a._replace(when=conditions.select(cx, test, a.when, False))
        return b._replace(when=conditions.select(cx, test, False, b.when)) if isinstance(b, Returned) else None


def _merge_all(
    cx: Context, test: Number, a: Mapping[Any, Value], b: Mapping[Any, Value], missing: Callable[[Any], Value]
) -> dict[Any, Value]:
    merged = {}
    for key in {**a, **b}:
        first, second = (side[key] if key in side else missing(key) for side in (a, b))
        merged[key] = first if first is second else merge(cx, test, first, second, key if isinstance(key, str) else "")
    return merged


def merge(cx: Context, test: Number, a: Value, b: Value, name: str = "") -> Value:
    if a is b or (is_static(a) and type(a) is type(b) and a == b):
        return a
    if isinstance(a, Element) and isinstance(b, Element) and a.type == b.type:
        return a
    if isinstance(a, Foreign) and isinstance(b, Foreign) and a.shape and a.shape is b.shape and a.element == b.element:
        return b if a.is_contiguous else a
    if isinstance(a, Data | float) or isinstance(b, Data | float):
        return DATA
    if numbers.is_truth(a) and numbers.is_truth(b):
        with cx.using(known={}):
            return numbers.hold(cx, conditions.select(cx, test, a, b), name)
    if _is_numeric(a, b) and _is_numeric(b, a):
        return numbers.hold(cx, _merge_numbers(cx, test, numbers.number(cx, a), numbers.number(cx, b)), name)
    if cx.in_kernel and (optional := next((side for side in (a, b) if numbers.present(side) is not side), None)):
        merged = merge(cx, test, numbers.present(a), numbers.present(b), name)
        return replace(optional, **{"second" if optional.first is None else "first": merged})
    if isinstance(a, Pointer) or isinstance(b, Pointer):
        x, y = (side.address if isinstance(side, Number) else side for side in (a, b))
        if isinstance(x, Pointer) and isinstance(y, Pointer):
            either = ir.Choice(test.expr, x.expr, y.expr, cx.span)
            return numbers.hold(
                cx, replace(x, expr=either, element=x.element if x.element == y.element else None), name
            )
    if isinstance(a, dict) and isinstance(b, dict):
        return _merge_all(cx, test, a, b, lambda key: cx.unknown(str(key)))
    if isinstance(a, tuple) and isinstance(b, tuple):
        if cx.takes_all:
            return a + b
        is_plain = not any(isinstance(item, Spread) for item in a + b)
        if len(a) == len(b) and is_plain and not (isinstance(a, Grid) and any(map(is_integer, a)) and name):
            return tuple(merge(cx, test, x, y) for x, y in zip(a, b, strict=True))
    depth = 1 + sum(side.depth for side in (a, b) if isinstance(side, Either))
    return Either(test, a, b, depth) if depth <= limits.PYTHON_CHOICES else cx.unknown(name)


def _is_numeric(value: Value, other: Value) -> bool:
    return is_integer(value) or (isinstance(value, Foreign) and not value.is_tensor and is_integer(other))


def _merge_numbers(cx: Context, test: Number, x: Number, y: Number) -> Number:
    """Triton compiles one side of a compile-time choice, so the two may differ in width."""
    short = y if numbers.is_long(x) else x
    if numbers.is_long(x) == numbers.is_long(y) or short.is_exact or not test.is_exact:
        return numbers.choose(cx, test, x, y)
    if len(cx.forced) < cx.most_choices:
        raise Split(cx.span, short is x if test.is_unsure else None)
    long = numbers.hold(cx, numbers.choose(cx, test, x, y))
    return numbers.by_value(cx, long.expr, is_guess=True)
