"""The sizes, strides and element types of the host's tensors. Each is an input, made when the code first asks."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import replace

from cudaidxlint import limits
from cudaidxlint.frontends.triton import numbers
from cudaidxlint.frontends.triton.context import Context
from cudaidxlint.frontends.triton.values import Element, ElementOf, Foreign, Number, Shape, Sizes, Value


def shape_of(cx: Context, tensor: Foreign) -> Shape:
    tensor.is_tensor = True
    tensor.shape = tensor.shape or Shape(tensor.name)
    cx.tensors[tensor] = None
    return tensor.shape


def rank_of(cx: Context, tensor: Foreign) -> int | None:
    shape = shape_of(cx, tensor)
    if shape.whole and shape not in cx.known:
        return rank_of(cx, shape.whole)
    learnt = cx.known.get(shape)
    return learnt if shape.rank is None and isinstance(learnt, int) and learnt <= limits.HIGHEST_RANK else shape.rank


def dimensions(cx: Context, tensor: Foreign) -> Value:
    shape = shape_of(cx, tensor)
    if (rank := rank_of(cx, tensor)) is not None:
        return rank
    if shape.dimensions is None:
        shape.dimensions = cx.symbol(f"{tensor.name}.ndim", "derived", 0, limits.HIGHEST_RANK)
        shape.dimensions.rank_of = shape
    return shape.dimensions


def axis(cx: Context, tensor: Foreign, at: int) -> Value:
    shape, rank = shape_of(cx, tensor), rank_of(cx, tensor)
    if rank and -rank <= at < rank:
        at = at % rank - rank if at % rank - rank in shape.axes else at % rank
    if at not in shape.axes and shape.whole:
        return axis(cx, shape.whole, at)
    if at not in shape.axes:
        shape.axes[at] = shape.free[at] = cx.symbol(f"{shape.name}.shape[{at}]", "axis", 1)
        shape.free[at].symbols[0].is_first_axis_of = shape if at == 0 or -at == rank else None
        shape.free[at].symbols[0].is_later_axis = at > 0 or (at == -1 and rank != 1)
    return shape.axes[at]


def is_dense(cx: Context, tensor: Foreign) -> bool:
    return tensor.is_contiguous or bool(cx.known.get((tensor, "contiguous")))


def stride(cx: Context, tensor: Foreign, at: int) -> Value:
    value, rank = _stride(cx, tensor, at), rank_of(cx, tensor)
    is_inner = not tensor.strides and (at % rank > 0 if rank else at > 0 or at == -1)
    return replace(value, is_inner=True) if is_inner and isinstance(value, Number) else value


def _stride(cx: Context, tensor: Foreign, at: int) -> Value:
    rank, dense = rank_of(cx, tensor), is_dense(cx, tensor)
    if rank and -rank <= at < rank:
        at = at % rank - rank if (at % rank - rank, False) in tensor.free else at % rank
    if at in tensor.strides:
        return tensor.strides[at]
    if (whole := shape_of(cx, tensor).whole) and not dense:
        return _stride(cx, whole, at)
    if dense and (at < 0 or rank):
        return product(cx, (axis(cx, tensor, later) for later in range(at + 1, 0 if at < 0 else rank or 0)))
    if (at, dense) not in tensor.free:
        tensor.free[at, dense] = cx.symbol(f"{tensor.name}.stride({at})", "stride", int(dense))
        tensor.free[at, dense].symbols[0].rank = rank
    return tensor.free[at, dense]


def count(cx: Context, tensor: Foreign) -> Value:
    shape, rank = shape_of(cx, tensor), rank_of(cx, tensor)
    if shape.count is None and rank is not None and (rank != 1 or shape.axes):
        return product(cx, (axis(cx, tensor, at) for at in range(rank)))
    shape.count = shape.count or cx.symbol(f"{shape.name}.numel()", "count", 0)
    return shape.count


def product(cx: Context, factors: Iterable[Value]) -> Value:
    result: Value = 1
    for factor in factors:
        result = factor if result == 1 else numbers.binary(cx, "*", result, factor)
    return result


def element_of(cx: Context, tensor: Foreign) -> Value:
    tensor.is_tensor = True
    return tensor.element or cx.known.get((tensor, "element")) or ElementOf(tensor)


def resolved(cx: Context, kind: Value) -> Element | None:
    """An element type, as far as the path tells it."""
    kind = element_of(cx, kind.tensor) if isinstance(kind, ElementOf) else kind
    return kind if isinstance(kind, Element) else None


def listed(cx: Context, sizes: Sizes) -> tuple[Value, ...] | None:
    """The items, if we know how many they are."""
    rank, start, stop = rank_of(cx, sizes.tensor), sizes.start, sizes.stop
    if rank is not None:
        places = range(rank)[start:stop]
    elif start < 0 and (stop is None or stop < 0):
        places = range(start, stop or 0)
    elif start >= 0 and stop is not None and stop >= 0:
        places = range(start, min(stop, limits.HIGHEST_RANK))
    else:
        return None
    return tuple((axis if sizes.what == "axis" else stride)(cx, sizes.tensor, at) for at in places)


def learn_length(cx: Context, sizes: Sizes, length: int) -> None:
    if sizes.start >= 0 and (sizes.stop or 0) <= 0:
        cx.known[shape_of(cx, sizes.tensor)] = length + sizes.start - (sizes.stop or 0)


def size_at(cx: Context, sizes: Sizes, key: Value) -> Value:
    is_whole = sizes.start == 0 and sizes.stop is None
    if isinstance(key, slice):
        ends = (key.start, key.stop)
        if not is_whole or key.step or not all(end is None or isinstance(end, int) for end in ends):
            return cx.unknown()
        return Sizes(sizes.tensor, sizes.what, key.start or 0, key.stop)
    if not isinstance(key, int) or abs(key) > limits.HIGHEST_RANK:
        usual = limits.USUAL_INTEGER if sizes.what == "axis" else limits.USUAL_STRIDE
        return cx.symbol(cx.text(), sizes.what, 1, usual=usual)
    at = sizes.start + key if key >= 0 else (sizes.stop or 0) + key
    return (axis if sizes.what == "axis" else stride)(cx, sizes.tensor, at)


def made(cx: Context, axes: tuple[Value, ...] | None, element: Value, *, is_contiguous: bool = True) -> Foreign:
    """A tensor that the code makes. An axis that is None becomes an input."""
    tensor = Foreign(cx.text(), cx.span, is_tensor=True, element=element, is_contiguous=is_contiguous)
    tensor.parts["is made"] = True
    if axes is not None:
        shape = shape_of(cx, tensor)
        shape.rank = len(axes)
        for at, size in enumerate(axes):
            if size is not None:
                shape.axes[at] = size if isinstance(size, int) else numbers.hold(cx, numbers.number(cx, size))
    return tensor


def sliced(cx: Context, tensor: Foreign, lengths: dict[int, Value]) -> Foreign:
    """A view in which some axes are at most so long."""
    view = made(cx, None, element_of(cx, tensor), is_contiguous=is_dense(cx, tensor) and lengths.keys() <= {0})
    shape = shape_of(cx, view)
    shape.whole = tensor
    for at, length in lengths.items():
        shape.axes[at] = numbers.hold(cx, numbers.binary(cx, "min", axis(cx, tensor, at), length))
    return view


def counts_elements(extent: Number) -> None:
    """An integer that is cut into the blocks of a flat grid has no usual size."""
    own = [symbol for symbol in extent.symbols if symbol.kind == "input" and symbol.usual == limits.USUAL_SIZE]
    if len(own) == 1 and extent.is_quotient:
        own[0].usual = None


def is_inner(extent: Number, *, may_be_given: bool) -> bool:
    """Whether it is made of axes other than a tensor's first, or with `may_be_given` also of the caller's integers."""
    kinds = {symbol.kind for symbol in extent.symbols if not symbol.is_later_axis} - {"bounded", "constant"}
    return any(symbol.kind in ("axis", "input") for symbol in extent.symbols) and kinds <= (
        {"input"} if may_be_given else set()
    )


def grows(cx: Context, extent: Number) -> bool:
    """Whether it counts elements or a matrix's rows, or is a batch times something. Heads, layers and tiles do not."""
    for symbol in extent.symbols:
        shape = symbol.is_first_axis_of
        if symbol.kind == "count":
            return True
        if shape and not extent.is_quotient:
            own = [tensor for tensor in cx.tensors if tensor.shape is shape]
            asked = {*shape.axes, *(at for tensor in own for at, _ in tensor.free)}
            rank = rank_of(cx, own[0]) or (2 if asked <= {0, 1, -1} and asked != {0} else 3 * (len(asked) > 1))
            if rank == 2 or (rank > 2 and len(extent.symbols) > 1):
                return True
    return False


def note_ranks(cx: Context) -> None:
    """At a launch."""
    for tensor in list(cx.tensors):
        shape_of(cx, tensor).ranks.add(rank_of(cx, tensor))
