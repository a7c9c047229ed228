"""Lowers `kernel[grid](…)`."""

from __future__ import annotations

from collections.abc import Iterator

from cudaidxlint import limits
from cudaidxlint.frontends.triton import branches, calls, kernels, numbers, sequences, tensors, tuning
from cudaidxlint.frontends.triton.context import Context
from cudaidxlint.frontends.triton.modules import Def
from cudaidxlint.frontends.triton.values import (
    Arguments,
    Either,
    Foreign,
    Function,
    Launcher,
    Limit,
    Number,
    Sizes,
    Symbol,
    Value,
)
from cudaidxlint.ir import nodes as ir
from cudaidxlint.ir.integers import BOOL, I32, U32

LANGUAGE = "triton.language"
_WARP, _USUAL_WARPS = 32, 4
_SKIPPED = 1 << 31
"""Triton's launcher tests for an empty grid by multiplying its extents in an `int`."""


def launch(cx: Context, launcher: Launcher, args: Arguments) -> Value:
    kernel = launcher.kernel
    is_seen = isinstance(kernel, Function) and kernel.is_kernel and isinstance(kernel.node, Def)
    if cx.in_kernel or (isinstance(kernel, Function) and not is_seen):
        return cx.unknown()
    cx.record.launches[args.node] = cx.record.launches.get(args.node, False) or is_seen
    if not is_seen:
        return cx.unknown()
    bound = {name: numbers.hold(cx, value) for name, value in calls.bind(cx, kernel, args).items()}
    given = {*args.keywords, *kernel.keywords, *list(bound)[: len(args.positional)]}
    tuning.supply(cx, kernel, bound, given)
    grid = launcher.grid

    def sizes(option: Value) -> Value:
        return cx.call(option, Arguments(args.node, [bound], {})) if isinstance(option, Function) else option

    warps = args.keywords.get("num_warps")
    block = ir.Const(_WARP * (warps if type(warps) is int and 0 < warps <= _WARP else _USUAL_WARPS), U32, cx.span)
    with cx.using(inner_axes={0, 1, 2}):
        extents = _extents(cx, branches.each(cx, grid, sizes), launcher.span)
        lowered = kernels.lower(cx, kernel, bound)
    tensors.note_ranks(cx)
    _guard_by_limits(cx)
    span = cx.scope.module.span(args.node.func)
    skips = _SKIPPED if _is_for_a_gpu(cx) else None
    vector = ir.Construct(ir.Named("dim3"), extents, launcher.span)
    cx.do(
        ir.Launch(
            ir.Lambda(lowered.function, span),
            vector,
            block,
            lowered.args,
            span,
            skips_from=skips,
        )
    )
    return cx.unknown()


def _guard_by_limits(cx: Context) -> None:
    """A limit on a value that we do not follow may be one on the sizes that it is computed from."""
    tested = [value for key in cx.known if isinstance(key, Limit) for value in key.values]
    symbols = dict.fromkeys(symbol for value in tested for source in _sources(value) for symbol in _sizes(source))
    if sizes := tuple(ir.Local(symbol.slot, symbol.name, cx.span) for symbol in symbols):
        cx.do(ir.Guard(ir.Opaque(sizes, cx.span, BOOL), cx.span))


def _sources(value: Value) -> tuple[Value, ...]:
    """A limit on what a kernel is compiled for is one on a tile."""
    value = value.tensor if isinstance(value, Sizes) else value
    if isinstance(value, Symbol):
        return value.sources if value.kind == "opaque" else ()
    return value.sources if isinstance(value, Foreign) and not value.parts.get("is constant") else ()


def _sizes(value: Value) -> Iterator[Symbol]:
    parts = [*_sources(value), *(value if isinstance(value, tuple) else ())]
    if isinstance(value, Symbol) and value.kind != "opaque":
        yield value
    elif isinstance(value, Number | Sizes):
        parts += value.symbols if isinstance(value, Number) else [value.tensor]
    elif isinstance(value, Foreign):
        parts += [value.parts.get("#"), *value.free.values()]
        parts += [value.shape.count, *value.shape.axes.values()] if value.shape else []
    for part in parts:
        yield from _sizes(part)


def _is_for_a_gpu(cx: Context) -> bool:
    entries = map(cx.meanings.get, cx.scope.module.imported_words)
    return not any(entry and entry.means == "other device" for entry in entries)


def _extents(cx: Context, grid: Value, span: ir.Span) -> tuple[ir.Expr, ...]:
    """An extent that does not fit raises an error, so none is narrowed."""
    if isinstance(grid, Either):
        sides = zip(_extents(cx, grid.first, span), _extents(cx, grid.second, span), strict=True)
        return tuple(ir.Choice(grid.condition.expr, a, b, b.span if type(a) is ir.Const else a.span) for a, b in sides)
    sizes = sequences.items(cx, grid)
    if not sequences.is_plain(sizes):
        sizes = tuple(cx.unknown(f"grid[{axis}]") for axis in range(3))
    spans = getattr(grid, "spans", ()) or (span,) * len(sizes)
    extents: list[ir.Expr] = [ir.Const(1, U32, span)] * 3
    for axis, (size, place) in enumerate(zip(sizes[:3], spans, strict=False)):
        number = numbers.number(cx, size)
        if axis == 0 and all(other == 1 for other in sizes[1:]):
            tensors.counts_elements(number)
        for symbol in number.symbols if axis and len(number.symbols) > 1 and not number.is_quotient else ():
            if symbol.kind == "axis" and not symbol.is_first_axis_of:
                symbol.usual = limits.USUAL_HEADS
        for symbol in number.symbols if axis == 0 else ():
            symbol.usual = limits.USUAL_INTEGER if symbol.usual == limits.USUAL_SIZE else symbol.usual
        if not tensors.is_inner(number, may_be_given=axis > 0):
            cx.inner_axes.discard(axis)
        value = number.expr
        if axis and not (tensors.grows(cx, number) and _is_for_a_gpu(cx)):
            value = ir.Usual(value, ir.Const(limits.USUAL_INTEGER, I32, place), place)
        extents[axis] = ir.Cast(U32, ir.Fits(value, I32, place), place)
    return tuple(extents)
