"""What Python's own functions and methods do to integers and sequences."""

from __future__ import annotations

import itertools
from collections.abc import Callable
from dataclasses import replace
from functools import reduce
from math import prod

from cudaidxlint import limits
from cudaidxlint.frontends.triton import branches, conditions, effects, language, members, numbers, sequences, tensors
from cudaidxlint.frontends.triton.context import Context
from cudaidxlint.frontends.triton.modules import MUTATORS
from cudaidxlint.frontends.triton.values import (
    DATA,
    Arguments,
    Foreign,
    Function,
    Ratio,
    Sizes,
    Spread,
    Value,
    is_integer,
    is_static,
)

Handler = Callable[[Context, Arguments], Value]


def _length(cx: Context, whole: Value) -> Value:
    if isinstance(whole, Sizes) and (whole.start, whole.stop) == (0, None):
        return tensors.dimensions(cx, whole.tensor)
    if isinstance(whole, Foreign) and whole.is_tensor:
        return tensors.axis(cx, whole, 0)
    if isinstance(whole, Foreign):
        # It may be a list, so it stays open what else it is.
        size = tensors.axis(cx, whole, 0)
        whole.is_tensor = False
        return size
    known = sequences.items(cx, whole)
    return len(known) if sequences.is_plain(known) else cx.unknown()


def _fold(op: str, *first: Value) -> Handler:
    def fold(cx: Context, args: Arguments) -> Value:
        whole = args.get(0)
        if op == "*" and isinstance(whole, Sizes) and tensors.listed(cx, whole) is None:
            is_whole = (whole.start, whole.stop) == (0, None)
            return (
                tensors.count(cx, whole.tensor)
                if is_whole
                else cx.symbol(cx.text(), "axis", 1, usual=limits.USUAL_ROWS)
            )
        values = sequences.items(cx, whole) if len(args.positional) == 1 or first else args.positional
        if not sequences.is_plain(values) or "key" in args.keywords or not (values or first):
            return Foreign(cx.text(), cx.span)
        return reduce(lambda a, b: numbers.binary(cx, op, a, b), (*first, *values))

    return fold


def _whole(cx: Context, args: Arguments, *, rounds_up: bool = False) -> Value:
    value = args.get(0)
    if isinstance(value, Ratio):
        a, b = value.dividend, value.divisor
        a, b = (int(side) if isinstance(side, float) and side.is_integer() else side for side in (a, b))
        return numbers.ceiling(cx, a, b) if rounds_up else numbers.binary(cx, "//", a, b)
    if isinstance(value, float) and abs(value) < 1e30:
        return -int(-value // 1) if rounds_up else int(value)
    if isinstance(value, Foreign) and value.is_tensor:
        return Foreign(cx.text(), cx.span, is_input=True)
    return value if is_integer(value) or isinstance(value, Foreign) else cx.unknown()


def _quantifier(combine: Callable[[Context, list[conditions.Truth]], conditions.Truth]) -> Handler:
    def quantify(cx: Context, args: Arguments) -> Value:
        values = sequences.items(cx, args.get(0))
        return combine(cx, [conditions.truth(cx, value) for value in values])

    return quantify


def _lists(make: Callable[..., Value]) -> Handler:
    """A function of sequences, which we apply only to those of known length."""

    def apply(cx: Context, args: Arguments) -> Value:
        lists = [sequences.items(cx, value) for value in args.positional]
        is_known = all(map(sequences.is_plain, lists)) and prod(map(len, lists)) <= limits.PYTHON_ITEMS
        return tuple(make(*lists)) if is_known and lists and "repeat" not in args.keywords else (Spread(cx.unknown()),)

    return apply


def _copy(cx: Context, args: Arguments) -> Value:
    whole = args.get(0, "", ())
    return whole if isinstance(whole, Sizes) else sequences.items(cx, whole)


def _dictionary(cx: Context, args: Arguments) -> Value:
    first = args.get(0, "", {})
    held = {name: numbers.hold(cx, value) for name, value in args.keywords.items()}
    return first | held if isinstance(first, dict) and not args.is_open else cx.unknown()


def _partial(cx: Context, args: Arguments) -> Value:
    function = args.get(0)
    if not isinstance(function, Function):
        return cx.unknown()
    bound = tuple(numbers.hold(cx, value) for value in args.positional[1:])
    return replace(function, args=function.args + bound, keywords=function.keywords | args.keywords)


def _getattr(cx: Context, args: Arguments) -> Value:
    name = args.get(1)
    return members.attribute(cx, args.get(0), name) if isinstance(name, str) and args.get(0) else cx.unknown()


FUNCTIONS: dict[str, Handler] = {
    "len": lambda cx, args: branches.each(cx, args.get(0), lambda whole: _length(cx, whole)),
    "min": _fold("min"),
    "max": _fold("max"),
    "sum": _fold("+", 0),
    "math.prod": _fold("*", 1),
    "abs": language.absolute,
    "int": _whole,
    "math.floor": _whole,
    "math.ceil": lambda cx, args: _whole(cx, args, rounds_up=True),
    "float": lambda cx, args: args.get(0) if is_integer(args.get(0)) and not cx.in_kernel else DATA,
    "bool": lambda cx, args: conditions.truth(cx, args.get(0)),
    "pow": lambda cx, args: numbers.binary(cx, "**", args.get(0), args.get(1)),
    "divmod": lambda cx, args: tuple(numbers.binary(cx, op, args.get(0), args.get(1)) for op in ("//", "%")),
    "range": lambda cx, args: language.counting(args),
    "all": _quantifier(conditions.both),
    "any": _quantifier(conditions.either),
    "tuple": _copy,
    "list": _copy,
    "zip": _lists(zip),
    "enumerate": _lists(lambda values, *_: enumerate(values)),
    "reversed": _lists(lambda values, *_: reversed(values)),
    "itertools.product": _lists(itertools.product),
    "dict": _dictionary,
    "functools.partial": _partial,
    "getattr": _getattr,
    "typing.cast": lambda cx, args: args.get(1),
}


def method(cx: Context, receiver: Value, name: str, args: Arguments) -> Value:
    if name in MUTATORS and not (name == "pop" and isinstance(receiver, dict)):
        effects.forget(cx, receiver)
    if isinstance(receiver, dict):
        key = args.get(0)
        if name in ("get", "pop") and is_static(key):
            return receiver[key] if key in receiver else args.get(1)
        if name in ("copy", "keys", "values", "items"):
            return dict(receiver) if name == "copy" else tuple(getattr(receiver, name)())
    if isinstance(receiver, Sizes | tuple) and name == "numel":
        return FUNCTIONS["math.prod"](cx, replace(args, positional=[receiver]))
    if isinstance(receiver, int) and name == "bit_length":
        return receiver.bit_length()
    return cx.unknown()
