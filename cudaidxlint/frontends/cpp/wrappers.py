"""Turns the calls that the library's tables describe into guards, aborts and launches."""

from __future__ import annotations

from collections.abc import Mapping

from cudaidxlint.ir import nodes as ir
from cudaidxlint.ir.integers import I64, U64, limits
from cudaidxlint.workspace.library import GuardEntry, LaunchEntry, Library


def names(library: Library) -> frozenset[str]:
    return frozenset({*library.guard, *library.abort, *library.launch})


def wrapped(
    name: str, args: tuple[ir.Expr, ...], span: ir.Span, library: Library, lists: Mapping[int, tuple[ir.Expr, ...]]
) -> ir.Expr | None:
    if name in library.guard:
        return _guard(library.guard[name], args, span)
    if name in library.launch:
        return _launch(library.launch[name], args, span, lists)
    return ir.Abort(span) if name in library.abort else None


def _guard(entry: GuardEntry, args: tuple[ir.Expr, ...], span: ir.Span) -> ir.Expr | None:
    operands = args[entry.argument :]
    if entry.limit is not None:
        operands = (*operands[:1], ir.Const(entry.limit, I64 if entry.limit <= limits(I64)[1] else U64, span))
    if len(operands) < 1 + bool(entry.compare):
        return None
    condition = ir.Binary(entry.compare, operands[0], operands[1], span) if entry.compare else operands[0]
    return ir.Guard(ir.Unary("!", condition, span) if entry.negate else condition, span)


def bare(value: ir.Expr) -> ir.Expr:
    """Without the casts and the `&` round it."""
    while isinstance(value, ir.Cast) or (isinstance(value, ir.Unary) and value.op == "&"):
        value = value.operand
    return value


def _launch(
    entry: LaunchEntry, args: tuple[ir.Expr, ...], span: ir.Span, lists: Mapping[int, tuple[ir.Expr, ...]]
) -> ir.Expr | None:
    if len(args) <= max(entry.kernel, max(entry.grid, entry.block) + 2 * entry.scalars):
        return None

    def extent(position: int, field: str) -> ir.Expr:
        value = args[position]
        if entry.scalars:
            return ir.Construct(ir.Named("dim3"), args[position : position + 3], span)
        return ir.Member(bare(value), field, value.span) if field else value

    passed: tuple[ir.Expr, ...] | None = args[entry.arguments :]
    if entry.packed:
        array = bare(args[entry.arguments]) if passed else None
        pointers = lists.get(array.slot) if isinstance(array, ir.Local) else None
        passed = None if pointers is None else tuple(map(bare, pointers))
    grid, block = extent(entry.grid, entry.grid_field), extent(entry.block, entry.block_field)
    return ir.Launch(bare(args[entry.kernel]), grid, block, passed, span, entry.limits_all_axes)
