"""Loads, stores, block pointers and descriptors."""

from __future__ import annotations

from dataclasses import replace

from cudaidxlint import limits
from cudaidxlint.frontends.triton import branches, conditions, numbers, sequences
from cudaidxlint.frontends.triton.context import Context
from cudaidxlint.frontends.triton.values import DATA, TILE, Arguments, Either, Number, Pointer, Value, is_integer
from cudaidxlint.ir import nodes as ir
from cudaidxlint.ir.integers import BOOL, I32, I64, U64


def pointer_of(cx: Context, value: Value) -> Pointer | None:
    """None, and the line counts as lost, where we have not followed the address."""
    value = numbers.present(value)
    if isinstance(value, Either):
        value = branches.each(cx, value, lambda side: pointer_of(cx, side))
    pointer = value.address if isinstance(value, Number) else value
    if not isinstance(pointer, Pointer) and value is not None:
        cx.lose()
    return pointer if isinstance(pointer, Pointer) else None


def _element(cx: Context, pointer: Pointer) -> ir.Expr:
    """An index from memory is taken to stay inside a buffer that the host has counted."""
    address = pointer.expr
    if pointer.buffer:
        address = ir.Usual(address, pointer.buffer.most, cx.span)
        pointer.buffer.dimensions = max(pointer.buffer.dimensions, min(len({at for _, at in pointer.lanes}), 2))
    element = ir.Unary("*", address, cx.span)
    if not (cx.has_loaded and pointer.count):
        return element
    inside = ir.Binary("<", ir.OffsetOf(pointer.expr, cx.span), pointer.count.expr, cx.span)
    return ir.Assume(inside, element, cx.span)


def _access(cx: Context, pointer: Pointer, mask: Number | bool) -> ir.Stmt:
    touch = ir.Eval(_element(cx, pointer))
    return ir.If(mask.expr, (touch,), (), cx.span) if isinstance(mask, Number) else touch


def _note_bounds(cx: Context, pointer: Pointer, mask: Number | bool) -> None:
    """A product that bounds the index into a table is no larger than the table."""
    for bound in mask.bounds if isinstance(mask, Number) and pointer.buffer else ():
        assert pointer.buffer
        cx.do(ir.Usual(bound, pointer.buffer.most, cx.span))


def _mask(cx: Context, value: Value) -> Number | bool:
    if isinstance(value, Either):
        return conditions.select(cx, value.condition, _mask(cx, value.first), _mask(cx, value.second))
    return True if value is None else conditions.truth(cx, value)


def store(cx: Context, target: Value, mask: Value, value: Value = None) -> None:
    pointer, test = pointer_of(cx, target), _mask(cx, mask)
    if pointer and pointer.buffer:
        pointer.buffer.is_filled |= isinstance(value, int) and value > 0
        pointer.buffer.holds_indices |= isinstance(value, int) and value < 0
        pointer.buffer.holds_indices |= isinstance(value, Number) and bool(value.lanes) and not value.is_guess
    if pointer and test is not False:
        if kept := _kept(cx, pointer, value):
            cx.out.append(
                ir.If(test.expr, (ir.Eval(kept),), (), cx.span) if isinstance(test, Number) else ir.Eval(kept)
            )
        cx.out.append(_access(cx, pointer, test))


def _kept(cx: Context, pointer: Pointer, value: Value) -> ir.Expr | None:
    """An address that is stored is as good as used. So is a product that is stored in 64 bits."""
    if isinstance(value, Pointer):
        return ir.Unary("*", value.expr, cx.span)
    if not (isinstance(value, Number) and value.is_product) or value.is_mixed:
        return None
    is_wide = pointer.element in (I64, U64) or (pointer.element is None and numbers.is_long(value))
    cell = ir.Unary("*", pointer.expr, cx.span)
    return ir.Assign("", cell, ir.Cast(I64, value.expr, value.expr.span), cx.span) if is_wide else None


def load(cx: Context, source: Value, mask: Value, other: Value = None) -> Value:
    pointer, test = pointer_of(cx, source), _mask(cx, mask)
    if pointer is None or test is False:
        return numbers.vague(cx)
    _note_bounds(cx, pointer, test)
    kind = pointer.element
    if isinstance(kind, ir.Float) or isinstance(other, float):
        cx.out.append(_access(cx, pointer, test))
        return DATA
    pointer = numbers.hold(cx, pointer)
    value: ir.Expr = ir.Fits(_element(cx, pointer), None, cx.span)
    value = ir.Usual(value, numbers.constant(cx, limits.EVERYDAY.loaded), cx.span)
    if isinstance(test, Number):
        rest = numbers.widest(numbers.number(cx, other if is_integer(other) else 0))
        value = ir.Choice(test.expr, value, ir.Fits(rest, None, cx.span), cx.span)
    local = cx.declare(value)
    cx.instead[local.slot] = _access(cx, pointer, test)
    cx.has_loaded = True
    if pointer.buffer:
        pointer.buffer.loads.append(local.slot)
    lanes = frozenset((0, at) for _, at in pointer.lanes)
    if kind is None:
        return replace(numbers.by_value(cx, local, is_guess=True), lanes=lanes, is_loaded=True)
    if kind == BOOL:
        return conditions.unsure(cx)
    kind = I32 if kind.bits < 32 else kind
    return Number(
        ir.Fits(local, kind, cx.span, cx.guesses_the_grid and kind.bits == 32), kind, lanes=lanes, is_loaded=True
    )


def tiled(cx: Context, args: Arguments) -> Value:
    """A block pointer or a descriptor, whose own arithmetic has 64 bits. Its last element stands for it."""
    pointer = pointer_of(cx, args.get(0, "base"))
    shape, strides = (sequences.items(cx, args.get(at, name)) for at, name in ((1, "shape"), (2, "strides")))
    if len(shape) == 1 and len(args.positional) + len(args.keywords) > 4:
        return pointer and displaced(cx, pointer, args.get(3, "offsets"))
    for size, stride in zip(shape, strides, strict=False):
        if pointer and is_integer(size) and is_integer(stride):
            last = ir.Binary("-", numbers.widest(numbers.number(cx, size)), numbers.constant(cx, 1), cx.span)
            amount = ir.Binary("*", last, numbers.widest(numbers.number(cx, stride)), cx.span)
            pointer = replace(pointer, expr=ir.Binary("+", pointer.expr, amount, cx.span))
    return pointer and replace(pointer, count=None, lanes=TILE)


def displaced(cx: Context, base: Value, offsets: Value) -> Pointer | None:
    """Only a flat tensor has an axis so long that an offset along it can wrap."""
    pointer, known = pointer_of(cx, base), sequences.items(cx, offsets)
    if pointer and len(known) == 1 and isinstance(known[0], Number):
        pointer = numbers.advance(cx, pointer, "+", known[0])
    return pointer and replace(pointer, count=None, lanes=TILE)
