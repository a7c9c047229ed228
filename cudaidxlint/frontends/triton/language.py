"""Gives the tables' entries for kernel code their meaning."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace

from cudaidxlint import limits
from cudaidxlint.frontends.triton import branches, conditions, memory, numbers, tensors
from cudaidxlint.frontends.triton.context import Context
from cudaidxlint.frontends.triton.values import (
    DATA,
    Arguments,
    Data,
    Either,
    Element,
    Foreign,
    Number,
    Pointer,
    Range,
    Value,
)
from cudaidxlint.ir import nodes as ir
from cudaidxlint.ir.integers import BOOL, I32


def _builtin(name: str) -> Callable[[Context, Arguments], Value]:
    def read(cx: Context, args: Arguments) -> Value:
        axis = args.get(0, "axis")
        if axis not in (0, 1, 2):
            cx.lose()
            return numbers.vague(cx, I32)
        builtin = ir.Builtin("blockIdx" if name == "blockIdx" else "gridDim", int(axis), cx.span)
        value = ir.Fits(builtin, I32, cx.span, cx.guesses_the_grid)
        return Number(value, I32, is_within_an_item=name == "blockIdx" and axis in cx.inner_axes)

    return read


def _lanes(cx: Context, args: Arguments) -> Value:
    """All ranges of one length share a lane, since those of one block are the same place in it."""
    start, end = args.get(0, "start"), args.get(1, "end")
    length = end if start == 0 else numbers.binary(cx, "-", end, start)
    length = length if isinstance(length, int) else numbers.hold(cx, numbers.number(cx, length))
    key = ("lane", getattr(length, "origin", length))
    if key not in cx.known:
        if isinstance(length, Number) and len(length.symbols) == 1 and length.symbols[0].kind in ("input", "constant"):
            length.symbols[0].usual_least = length.symbols[0].usual_least or limits.GUESSED_TILE
        size, longest = numbers.widest(numbers.number(cx, length)), numbers.constant(cx, limits.MOST_LANES)
        least = ir.Call(ir.Global("min", cx.span), (size, longest), cx.span)
        last = ir.Binary("-", least, numbers.constant(cx, 1), cx.span)
        cx.known[key] = new = cx.declare(ir.Input("lane", "thread", I32, None, last, cx.span))
        if isinstance(length, Number):
            cx.do(ir.Fact(new, ir.Binary("<=", size, longest, cx.span), cx.span))
            cx.do(ir.Fact(new, numbers.is_power_of_two(cx, size), cx.span))
            cx.do(ir.Usual(size, numbers.constant(cx, limits.USUAL_LAST_AXIS), cx.span))
    local = cx.known[key]
    assert isinstance(local, ir.Local)
    lane = Number(local._replace(span=cx.span), I32, lanes=frozenset({(local.slot, 0)}), is_within_an_item=True)
    return lane if start == 0 else numbers.binary(cx, "+", start, lane)


def convert(cx: Context, value: Value, kind: Value) -> Value:
    if isinstance(kind, Either):
        return branches.each(cx, kind, lambda side: numbers.hold(cx, convert(cx, value, side)))
    value, known = numbers.present(value), tensors.resolved(cx, kind)
    if getattr(kind, "is_pointer", False):
        return _as_pointer(cx, value, known.type if known else None)
    if known is None:
        if isinstance(value, Pointer | Data | float):
            return replace(value, element=None) if isinstance(value, Pointer) else DATA
        source = numbers.number(cx, value)
        converted = numbers.by_value(cx, numbers.widest(source), is_guess=True)
        return replace(converted, lanes=source.lanes, address=source.address)
    if isinstance(known.type, ir.Float):
        return DATA
    if isinstance(value, Pointer):
        # The address leaves as a number.
        cx.do(ir.Unary("*", value.expr, cx.span))
    return conditions.truth(cx, value) if known.type == BOOL else numbers.cast(cx, value, known.type)


def _as_pointer(cx: Context, value: Value, element: ir.Int | ir.Float | None) -> Pointer:
    address, kind = value.address or value if isinstance(value, Number) else value, ir.Pointer(element or ir.UNKNOWN)
    if isinstance(address, Pointer):
        return replace(address, expr=ir.Cast(kind, address.expr, cx.span), element=element, count=None)
    return Pointer(ir.Cast(kind, numbers.widest(numbers.number(cx, value)), cx.span), cx.text(), element)


def _cast(cx: Context, args: Arguments) -> Value:
    value, kind = args.get(0, "input"), args.get(1, "dtype")
    is_bits = args.keywords.get("bitcast") and not (isinstance(kind, Element) and kind.is_pointer)
    return convert(cx, DATA if is_bits and getattr(value, "is_guess", False) else value, kind)


def _pointer_type(cx: Context, args: Arguments) -> Value:
    known = tensors.resolved(cx, args.get(0, "element_ty"))
    return Element(known.type if known else ir.Float(16), is_pointer=True)


def _filled(cx: Context, value: Value, kind: Value) -> Value:
    return convert(cx, value, kind) if isinstance(kind, Either) or tensors.resolved(cx, kind) else numbers.vague(cx)


def _zeros_like(cx: Context, args: Arguments) -> Value:
    model = args.get(0, "input")
    if not isinstance(model, Number):
        return DATA
    zero = numbers.constant(cx, 0)
    return numbers.by_value(cx, zero, is_guess=True) if model.is_guess else numbers.cast(cx, 0, model.type or I32)


def _where(cx: Context, args: Arguments) -> Value:
    first, second = numbers.present(args.get(1, "x")), numbers.present(args.get(2, "y"))
    if isinstance(first, Data | float) or isinstance(second, Data | float):
        return DATA
    test = conditions.truth(cx, args.get(0, "condition"))
    if isinstance(test, bool):
        return first if test else second
    if isinstance(first, Pointer) or isinstance(second, Pointer):
        return branches.merge(cx, test, first, second)
    return numbers.choose(cx, replace(test, is_exact=False), numbers.number(cx, first), numbers.number(cx, second))


def _operator(op: str) -> Callable[[Context, Arguments], Value]:
    return lambda cx, args: numbers.binary(cx, op, args.get(0, "x"), args.get(1, "y"))


def _clamp(cx: Context, args: Arguments) -> Value:
    return numbers.binary(
        cx, "min", numbers.binary(cx, "max", args.get(0, "x"), args.get(1, "min")), args.get(2, "max")
    )


def absolute(cx: Context, args: Arguments) -> Value:
    value = numbers.hold(cx, args.get(0, "x"))
    return numbers.binary(cx, "max", value, numbers.binary(cx, "-", 0, value))


def _load(cx: Context, args: Arguments) -> Value:
    source, second = args.get(0, "pointer"), args.get(1, "mask", args.keywords.get("offsets"))
    if isinstance(second, tuple):
        return memory.load(cx, memory.displaced(cx, source, second), None)
    return memory.load(cx, source, second, args.get(2, "other"))


def _store(cx: Context, args: Arguments) -> Value:
    target, second = args.get(0, "pointer"), args.get(1, "offsets")
    if isinstance(second, tuple):
        memory.store(cx, memory.displaced(cx, target, second), None)
    else:
        memory.store(cx, target, args.get(2, "mask"), args.get(1, "value"))
    return None


def _atomic(cx: Context, args: Arguments, mask_at: int = 2) -> Value:
    if isinstance(args.get(1), tuple):
        return _store(cx, args)
    return memory.load(cx, args.get(0, "pointer"), args.get(mask_at, "mask"))


def counting(args: Arguments, *, is_constant: bool = False) -> Range:
    first, second = args.get(0, "arg1"), args.get(1, "arg2")
    start, stop = (0, first) if second is None else (first, second)
    return Range(start, stop, args.get(2, "step") or 1, is_constant)


def _assume(cx: Context, args: Arguments) -> Value:
    if "mask" not in args.keywords:
        conditions.assume(cx, conditions.truth(cx, args.get(0, "cond")))
    return None


def _one_of_the_lanes(cx: Context, args: Arguments) -> Value:
    value = args.get(0, "input")
    if args.keywords.get("return_indices"):
        return unfollowed(cx, args), numbers.vague(cx, I32, limits.MOST_LANES)
    is_loaded = isinstance(value, Number) and not any(slot for slot, _ in value.lanes)
    return value if is_loaded else unfollowed(cx, args)


def unfollowed(cx: Context, args: Arguments) -> Value:
    """The result of an operation that we do not model has the type of its operands. It may use their addresses."""
    values = [*args.positional, *args.keywords.values()]
    values = [item for value in values for item in (value if isinstance(value, tuple) else (value,))]
    for pointer in (value for value in values if isinstance(value, Pointer)):
        memory.store(cx, pointer, conditions.unsure(cx))
    if values and all(isinstance(value, Pointer) for value in values):
        return values[0]
    if any(isinstance(value, Data) for value in values):
        return DATA
    first = next((value for value in values if isinstance(value, Number | Foreign)), None)
    is_typed = isinstance(first, Number) and not (first.wide or first.is_guess or first.is_exact)
    kind = (I32 if first.type == BOOL else first.type) if isinstance(first, Number) and is_typed else None
    return replace(numbers.vague(cx, kind), lanes=frozenset((0, at) for _, at in getattr(first, "lanes", ())))


HANDLERS: dict[str, Callable[[Context, Arguments], Value]] = {
    "program id": _builtin("blockIdx"),
    "programs": _builtin("gridDim"),
    "lanes": _lanes,
    "cast": _cast,
    "pointer type": _pointer_type,
    "zeros": lambda cx, args: _filled(cx, 0, args.get(1, "dtype")),
    "full": lambda cx, args: _filled(cx, args.get(1, "value"), args.get(2, "dtype")),
    "zeros like": _zeros_like,
    "where": _where,
    "minimum": _operator("min"),
    "maximum": _operator("max"),
    "add": _operator("+"),
    "subtract": _operator("-"),
    "multiply": _operator("*"),
    "clamp": _clamp,
    "absolute": absolute,
    "load": _load,
    "store": _store,
    "atomic": _atomic,
    "compare and swap": lambda cx, args: _atomic(cx, args, 9),
    "tiles": memory.tiled,
    "range": lambda cx, args: counting(args),
    "static range": lambda cx, args: counting(args, is_constant=True),
    "assume": _assume,
    "one lane": _one_of_the_lanes,
    "position": lambda cx, args: numbers.vague(cx, I32, limits.MOST_LANES),
}
