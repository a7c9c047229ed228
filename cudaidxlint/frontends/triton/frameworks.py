"""Gives the tables' entries for host code their meaning: making, viewing and measuring tensors."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import replace

from cudaidxlint.frontends.triton import branches, conditions, effects, numbers, sequences, tensors
from cudaidxlint.frontends.triton.context import Context
from cudaidxlint.frontends.triton.values import (
    Arguments,
    Either,
    Element,
    ElementOf,
    Foreign,
    Number,
    Sizes,
    Spread,
    Value,
)
from cudaidxlint.ir import nodes as ir
from cudaidxlint.workspace.library import PythonEntry

Handler = Callable[[Context, Foreign, Arguments, PythonEntry], Value]


def _given_type(args: Arguments, entry: PythonEntry, otherwise: Value) -> Value:
    types = (value for value in args.positional if isinstance(value, Element | ElementOf))
    given = args.keywords.get("dtype", next(types, None))
    if given is not None:
        return given if isinstance(given, Element | ElementOf) else None
    if entry.bits:
        return Element(ir.Float(entry.bits) if entry.of == "real" else ir.Int(entry.bits, entry.signed))
    return otherwise


def _extents(cx: Context, values: Sequence[Value]) -> tuple[Value, ...]:
    """Sizes that are given one by one, or as one sequence."""
    if len(values) == 1 and (
        isinstance(values[0], tuple | Sizes) or (isinstance(values[0], Either) and isinstance(values[0].first, tuple))
    ):
        return sequences.items(cx, values[0])
    is_vague = len(values) == 1 and isinstance(values[0], Foreign) and "#" not in values[0].parts
    return (Spread(values[0]),) if is_vague else tuple(values)


def _shaped(cx: Context, extents: tuple[Value, ...], element: Value) -> Foreign:
    if sequences.is_plain(extents):
        return tensors.made(cx, tuple(None if size == -1 else size for size in extents), element)
    tensor = tensors.made(cx, None, element)
    source = extents[0].source if len(extents) == 1 else None
    if isinstance(source, Sizes) and (source.start, source.stop) == (0, None):
        tensor.shape = tensors.shape_of(cx, source.tensor)
    for at in range(-1, -len(extents), -1):
        if isinstance(extents[at], Spread):
            break
        if extents[at] != -1:
            tensors.shape_of(cx, tensor).axes[at] = numbers.hold(cx, numbers.number(cx, extents[at]))
    return tensor


def allocate(cx: Context, args: Arguments, entry: PythonEntry, element: Value = None) -> Value:
    given = args.positional[:1] if entry.of == "first" else args.positional
    named = [args.keywords[name] for name in ("size", "shape") if name in args.keywords]
    extents = _extents(cx, [value for value in named or given if not isinstance(value, Element | ElementOf)])
    return _shaped(cx, extents, _given_type(args, entry, element))


def fresh(cx: Context, args: Arguments, entry: PythonEntry) -> Value:
    """A tensor of which only the type is known."""
    return tensors.made(cx, None, _given_type(args, entry, None))


def _allocate_from(cx: Context, tensor: Foreign, args: Arguments, entry: PythonEntry) -> Value:
    return allocate(cx, args, entry, tensors.element_of(cx, tensor))


def _alike(cx: Context, tensor: Foreign, args: Arguments, entry: PythonEntry) -> Foreign:
    element = _given_type(args, entry, tensors.element_of(cx, tensor))
    twin = tensors.made(cx, None, element, is_contiguous=tensors.is_dense(cx, tensor))
    twin.name, twin.shape = tensor.name, tensors.shape_of(cx, tensor)
    return twin


def _contiguous(cx: Context, tensor: Foreign, args: Arguments, entry: PythonEntry) -> Value:
    twin = _alike(cx, tensor, args, entry)
    twin.is_contiguous = True
    return twin


def _reshape(cx: Context, tensor: Foreign, args: Arguments, entry: PythonEntry) -> Value:
    """The result is taken to be contiguous."""
    if any(isinstance(value, Element | ElementOf) for value in args.positional):
        # As another type, it keeps all its axes but the last.
        *leading, _ = tensors.listed(cx, Sizes(tensor, "axis")) or (None,)
        kind = _given_type(args, entry, None)
        return tensors.made(cx, (*leading, None) if leading else None, kind, is_contiguous=tensors.is_dense(cx, tensor))
    extents = _extents(cx, args.positional)
    if extents == (-1,):
        extents = (tensors.count(cx, tensor),)
    elif sequences.is_plain(extents) and extents.count(-1) == 1 and (rest := _cancelled(cx, tensor, extents)):
        extents = tuple(tensors.product(cx, rest) if size == -1 else size for size in extents)
    view = _shaped(cx, extents, tensors.element_of(cx, tensor))
    if sequences.is_plain(extents) and extents.count(-1) == 1:
        rows = tensors.axis(cx, view, extents.index(-1))
        same = conditions.compare(cx, "==", tensors.count(cx, view), tensors.count(cx, tensor))
        if isinstance(same, Number):
            cx.do(ir.Fact(rows.expr, same.expr, cx.span))
    return view


def _cancelled(cx: Context, tensor: Foreign, extents: tuple[Value, ...]) -> list[Value] | None:
    """The axes that are left for the -1, if the other extents are axes of the tensor."""
    known = tensors.listed(cx, Sizes(tensor, "axis"))
    if known is None:
        return None
    rest = list(known)
    for size in (size for size in extents if size != -1):
        matches = [at for at, axis in enumerate(rest) if getattr(axis, "origin", axis) == getattr(size, "origin", size)]
        if not matches:
            return None
        del rest[matches[-1]]
    return rest


def _flatten(cx: Context, tensor: Foreign, args: Arguments, entry: PythonEntry) -> Value:
    if args.positional or args.keywords:
        return _view(cx, tensor, args, entry)
    return _reshape(cx, tensor, replace(args, positional=[-1]), entry)


def _view(cx: Context, tensor: Foreign, args: Arguments, entry: PythonEntry) -> Value:
    """Some tensor with the same elements' type."""
    return tensors.made(cx, None, _given_type(args, entry, tensors.element_of(cx, tensor)), is_contiguous=False)


def _permute(cx: Context, tensor: Foreign, args: Arguments, entry: PythonEntry) -> Value:
    rank, given = tensors.rank_of(cx, tensor), _extents(cx, args.positional)
    if not rank or not all(isinstance(at, int) and -rank <= at < rank for at in given):
        return _view(cx, tensor, args, entry)
    order = list(given or reversed(range(rank)))
    if entry.of == "pair" and len(given) == 2:
        order = list(range(rank))
        order[given[0]], order[given[1]] = order[given[1]], order[given[0]]
    axes = tuple(tensors.axis(cx, tensor, at) for at in order)
    view = tensors.made(cx, axes, tensors.element_of(cx, tensor), is_contiguous=False)
    view.strides = {new: numbers.hold(cx, tensors.stride(cx, tensor, old)) for new, old in enumerate(order)}
    return view


def _split(cx: Context, tensor: Foreign, args: Arguments, entry: PythonEntry) -> Value:
    sizes, at = args.get(0, "split_size", args.keywords.get("split_size_or_sections")), args.get(1, "dim", 0)
    if not isinstance(at, int):
        return cx.unknown()
    if isinstance(sizes, tuple) and sequences.is_plain(sizes):
        return tuple(tensors.sliced(cx, tensor, {at: size}) for size in sizes)
    return (Spread(cx.unknown(), tensors.sliced(cx, tensor, {at: sizes})),)


def _measure(what: str) -> Handler:
    def measure(cx: Context, tensor: Foreign, args: Arguments, entry: PythonEntry) -> Value:
        sizes, at = Sizes(tensor, "axis" if what == "axis" else "stride"), args.get(0, "dim")
        tensors.shape_of(cx, tensor)
        return sizes if at is None else tensors.size_at(cx, sizes, at)

    return measure


def _count(cx: Context, tensor: Foreign, args: Arguments, entry: PythonEntry) -> Value:
    tensors.shape_of(cx, tensor).is_counted = True
    return tensors.count(cx, tensor)


def _bytes(cx: Context, tensor: Foreign, args: Arguments, entry: PythonEntry) -> Value:
    return numbers.binary(cx, "*", _count(cx, tensor, args, entry), _bounded(cx, tensor, args, entry))


def _is_contiguous(cx: Context, tensor: Foreign, args: Arguments, entry: PythonEntry) -> Value:
    tensors.shape_of(cx, tensor)
    if args.positional or args.keywords:
        return conditions.unsure(cx)
    return tensors.is_dense(cx, tensor) or conditions.trait(cx, tensor, "contiguous", ((tensor, "contiguous"), True))


def _bounded(cx: Context, tensor: Foreign, args: Arguments, entry: PythonEntry) -> Value:
    if entry not in tensor.parts:
        tensor.parts[entry] = cx.symbol(cx.text(), "bounded", 1, entry.max)
    return tensor.parts[entry]


_HANDLERS: dict[str, Handler] = {
    "allocate from": _allocate_from,
    "alike": _alike,
    "contiguous": _contiguous,
    "reshape": _reshape,
    "flatten": _flatten,
    "view": _view,
    "permute": _permute,
    "split": _split,
    "axis": _measure("axis"),
    "stride": _measure("stride"),
    "count": _count,
    "bytes": _bytes,
    "rank": lambda cx, tensor, args, entry: tensors.dimensions(cx, tensor),
    "element": lambda cx, tensor, args, entry: tensors.element_of(cx, tensor),
    "is contiguous": _is_contiguous,
    "bounded": _bounded,
    "scalar": lambda cx, tensor, args, entry: Foreign(cx.text(), cx.span, is_input=True),
    "resize": lambda cx, tensor, args, entry: effects.resize(cx, tensor),
    "itself": lambda cx, tensor, args, entry: tensor,
}


def apply(cx: Context, entry: PythonEntry, args: Arguments) -> Value:
    """The tensor is the first argument."""
    handler, rest = _HANDLERS.get(entry.means), replace(args, positional=args.positional[1:])

    def to_one(tensor: Value) -> Value:
        return handler(cx, tensor, rest, entry) if handler and isinstance(tensor, Foreign) else cx.unknown()

    return branches.each(cx, args.get(0, "input"), to_one)
