"""Functions that look constants up in a long list of `if (key == …) return …;`, as tuned configurations are kept."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import takewhile

from cudaidxlint.ir import nodes as ir
from cudaidxlint.ir.walk import walk
from cudaidxlint.limits import LONG_TABLE

_IN_A_KEY = (ir.Binary, ir.Unary, ir.Local, ir.Const, ir.Global)


def for_any_key(function: ir.Function) -> ir.Function:
    """With one row for them all, whose every column holds any of its values. Another function stays as it is."""
    results = list(filter(None, takewhile(bool, map(_row, function.body))))
    if len(results) < LONG_TABLE:
        return function
    first, built = results[0], [row for row in results if isinstance(row, ir.Construct)]
    if not built:
        result = _any_of(results)
    elif len(built) == len(results) and len({(row.type, len(row.args), row.fields) for row in built}) == 1:
        result = built[0]._replace(args=tuple(map(_any_of, zip(*(row.args for row in built), strict=True))))
    else:
        return function
    found = ir.If(ir.Opaque((), first.span), (ir.Return(result, first.span),), (), first.span)
    return function._replace(body=(found, *function.body[len(results) :]))


def _row(statement: ir.Stmt) -> ir.Expr | None:
    """What a row gives."""
    match statement:
        case ir.If(key, (ir.Return(result),), ()) if result and all(isinstance(part, _IN_A_KEY) for part in walk(key)):
            columns = result.args if isinstance(result, ir.Construct) else (result,)
            return result if all(isinstance(column, ir.Const | ir.Global) for column in columns) else None
    return None


def _any_of(column: Sequence[ir.Expr]) -> ir.Expr:
    result, *others = {tuple(part for part in value if part is not value.span): value for value in column}.values()
    for value in others:
        result = ir.Choice(ir.Opaque((), value.span), value, result, value.span)
    return result
