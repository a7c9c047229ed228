"""Tuples, lists and dictionaries, and the shapes and strides that stand for tuples."""

from __future__ import annotations

from cudaidxlint import limits
from cudaidxlint.frontends.triton import branches, conditions, numbers, tensors
from cudaidxlint.frontends.triton.conditions import Truth
from cudaidxlint.frontends.triton.context import Context
from cudaidxlint.frontends.triton.values import (
    Data,
    Either,
    Foreign,
    Number,
    Range,
    Sizes,
    Spread,
    Value,
    is_static,
)


def items(cx: Context, value: Value) -> tuple[Value, ...]:
    """A `Spread` stands for those that we cannot count."""
    if isinstance(value, Either):
        value = branches.each(cx, value, lambda side: items(cx, side))
    if isinstance(value, tuple | dict):
        return tuple(value)
    if isinstance(value, Sizes) and (known := tensors.listed(cx, value)) is not None:
        return known
    if (
        isinstance(value, Range)
        and all(type(end) is int for end in (value.start, value.stop, value.step))
        and value.step
    ):
        every = range(value.start, value.stop, value.step)
        if not every[limits.PYTHON_ITEMS :]:
            return tuple(every)
    return (Spread(value),)


def is_plain(values: tuple[Value, ...] | list[Value]) -> bool:
    return not any(isinstance(value, Spread) for value in values)


def unpacked(cx: Context, value: Value, count: int) -> tuple[Value, ...]:
    """The items of something that has exactly so many."""
    if isinstance(value, Either):
        parts = branches.each(cx, value, lambda side: unpacked(cx, side, count))
        return parts if isinstance(parts, tuple) and len(parts) == count else unpacked(cx, cx.unknown(), count)
    if isinstance(value, Number | Data):
        return (value,) * count
    known = items(cx, value)
    spreads = [at for at, item in enumerate(known) if isinstance(item, Spread)]
    if len(spreads) != 1 or len(known) > count + 1:
        return known if len(known) == count and not spreads else tuple(cx.unknown() for _ in range(count))
    at, missing = spreads[0], count - len(known) + 1
    source = known[at].source
    if isinstance(source, Sizes):
        tensors.learn_length(cx, source, missing)
    return (*known[:at], *(item(cx, source, position) for position in range(missing)), *known[at + 1 :])


def item(cx: Context, whole: Value, key: Value) -> Value:
    if isinstance(whole, Sizes):
        return tensors.size_at(cx, whole, key)
    if isinstance(whole, Foreign) and is_static(key):
        return part(cx, whole, key, f"{whole.name}[{key!r}]")
    if isinstance(whole, dict):
        return whole[key] if is_static(key) and key in whole else _any_of(cx, whole, key)
    if isinstance(whole, tuple) and _can_take(whole, key):
        return whole[key]
    return Foreign(cx.text(), cx.span, isinstance(whole, Foreign) and whole.is_input)


def _can_take(whole: tuple[Value, ...], key: Value) -> bool:
    if isinstance(key, slice):
        is_fixed = all(end is None or isinstance(end, int) for end in (key.start, key.stop, key.step))
        return is_fixed and key.step != 0 and is_plain(whole)
    is_inside = isinstance(key, int) and -len(whole) <= key < len(whole)
    return is_inside and is_plain(whole[: key + 1] if key >= 0 else whole[key:])


def _any_of(cx: Context, table: dict[Value, Value], key: Value) -> Value:
    if is_static(key) or not 0 < len(table) <= limits.PYTHON_CHOICES:
        return cx.unknown()
    (_, value), *others = table.items()
    for name, other in others:
        test = conditions.compare(cx, "==", key, name)
        value = branches.merge(cx, test, other, value) if isinstance(test, Number) else other if test else value
    return value


def part(cx: Context, whole: Foreign, key: object, name: str) -> Value:
    """An attribute or an item, which is the same each time that it is read."""
    if ("part", key) not in whole.parts:
        whole.parts["part", key] = Foreign(name, cx.span, whole.is_input)
    return whole.parts["part", key]


def operate(cx: Context, op: str, a: Value, b: Value) -> Value:
    if isinstance(a, dict) or isinstance(b, dict):
        return a | b if op == "|" and isinstance(a, dict) and isinstance(b, dict) else cx.unknown()
    if op == "+":
        return items(cx, a) + items(cx, b)
    whole, times = (a, b) if isinstance(a, tuple) else (b, a)
    if op == "*" and isinstance(whole, tuple) and isinstance(times, int) and times <= limits.PYTHON_ITEMS:
        return whole * times
    return cx.unknown()


def contains(cx: Context, whole: Value, value: Value) -> Truth:
    known = items(cx, whole)
    if isinstance(whole, Range) and isinstance(whole.step, int) and whole.step > 0:
        tests = [conditions.compare(cx, "<=", whole.start, value), conditions.compare(cx, "<", value, whole.stop)]
        rest = numbers.binary(cx, "%", numbers.binary(cx, "-", value, whole.start), whole.step)
        return conditions.both(cx, [*tests, whole.step == 1 or conditions.compare(cx, "==", rest, 0)])
    if not is_plain(known):
        return conditions.unsure(cx)
    if len(known) > limits.PYTHON_CHOICES:
        is_sizes = isinstance(value, Number | Foreign) and all(type(each) is int for each in known)
        ends = [(min(known), value), (value, max(known))] if is_sizes else []
        return conditions.both(cx, [*(conditions.compare(cx, "<=", *pair) for pair in ends), conditions.unsure(cx)])
    return conditions.either(cx, [conditions.compare(cx, "==", value, each) for each in known])


def comparable(cx: Context, a: Value, b: Value) -> tuple[Value, Value]:
    """Gives a shape the length of the tuple that it is compared with."""
    x, y = (items(cx, side) if isinstance(side, Sizes) else side for side in (a, b))
    for own, other in ((a, y), (b, x)):
        if isinstance(own, Sizes) and isinstance(other, tuple) and is_plain(other):
            return tuple(item(cx, own, at) for at in range(len(other))), other
    return a, b
