"""Turns the calls that the library's tables describe into guards, aborts and launches."""

from __future__ import annotations

import re
from collections.abc import Mapping

from cudaidxlint.frontends.cpp.context import Context
from cudaidxlint.ir import nodes as ir
from cudaidxlint.ir.integers import BOOL, I64, U64, limits
from cudaidxlint.workspace.library import AbortEntry, GuardEntry, LaunchEntry, Library

_CHECK = re.compile(r"(?:[A-Z\d]+_)*I?(?:CHECK|ASSERT|ENFORCE|EXPECTS?|REQUIRES?|VERIFY)(?:_([A-Z_]+))?")
_THROW = re.compile(r"(?:[A-Z\d]+_)*(?:THROW|FAIL|FATAL|ABORT|PANIC)(?:_(?!IF|ON|UNLESS)[A-Z]+)?")
_RELATIONS = {"EQ": "==", "NE": "!=", "LT": "<", "LE": "<=", "GT": ">", "GE": ">="}
_INVERTED = re.compile("DEBUG|FALSE|NOT|FAIL|_IF")


def names(library: Library) -> frozenset[str]:
    return frozenset({*library.guard, *library.abort, *library.launch})


def wrapped(context: Context, callee: ir.Global, args: tuple[ir.Expr, ...], span: ir.Span) -> ir.Expr | None:
    library, use = context.library, (callee.name.rpartition(":")[2], context.scope.owners(callee), len(args))
    if use[0].isupper() and context.scope.is_defined(callee):
        # The tables mean a macro by this name.
        return None
    if guard := library.find(GuardEntry, *use):
        is_removed = guard.debug_only and context.is_release
        return ir.Guard(ir.Const(1, BOOL, span), span) if is_removed else _guard(guard, args, span)
    if launch := library.find(LaunchEntry, *use):
        return _launch(launch, args, span, context.lists)
    abort = library.find(AbortEntry, *use)
    first = args[0].name if args and isinstance(args[0], ir.Global) else ""
    return ir.Abort(span) if abort and abort.given in ("", first) else None


def guessed(name: str, args: tuple[ir.Expr, ...], span: ir.Span) -> ir.Expr | None:
    """A macro that nothing defines, and that is named like a check or like a `throw`."""
    first = args[0] if args else None
    is_test = isinstance(first, ir.Binary) and first.op in (*_RELATIONS.values(), "&&", "||")
    if (check := _CHECK.fullmatch(name)) and first and not _INVERTED.search(name):
        relation = _RELATIONS.get((check[1] or "").partition("_")[0])
        if relation and len(args) > 1:
            return ir.Guard(ir.Binary(relation, first, args[1], span), span, is_guess=True)
        return ir.Guard(first, span, is_guess=True) if is_test else None
    is_message = all(isinstance(arg, ir.Opaque | ir.Global) for arg in args[:1])
    return ir.Abort(span) if _THROW.fullmatch(name) and is_message else None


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
    if len(args) <= max(entry.kernel, max(entry.grid, entry.block) + 2 * (entry.scalars and not entry.grid_field)):
        return None

    def given(position: int, field: str) -> ir.Expr:
        value = args[position]
        return ir.Member(bare(value), field, value.span) if field else value

    def extent(position: int, field: str) -> ir.Expr:
        if not entry.scalars:
            return given(position, field)
        axes = tuple(given(position, field + axis) for axis in "XYZ") if field else args[position : position + 3]
        return ir.Construct(ir.Named("dim3"), axes, span)

    passed: tuple[ir.Expr, ...] | None = args[entry.arguments :]
    array = None
    if entry.packed:
        array = bare(given(entry.arguments, entry.arguments_field)) if passed else None
        pointers = lists.get(array.slot) if isinstance(array, ir.Local) else None
        passed = None if pointers is None else tuple(map(bare, pointers))
    grid, block = extent(entry.grid, entry.grid_field), extent(entry.block, entry.block_field)
    return ir.Launch(
        *(bare(given(entry.kernel, entry.kernel_field)), grid, block, passed, span, entry.limits_all_axes),
        packed=array if passed is None else None,
        hip_grid_max=entry.hip_grid_max,
    )
