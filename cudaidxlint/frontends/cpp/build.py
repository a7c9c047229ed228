"""Makes the IR's nodes for the forms that both clang's tree and quoted text can hold."""

from __future__ import annotations

from cudaidxlint.ir import nodes as ir
from cudaidxlint.ir.integers import I32, U64

_AXES = {"x": 0, "y": 1, "z": 2}
_COMPARISONS = frozenset({"==", "!=", "<=", ">="})


def member(base: ir.Expr, name: str, span: ir.Span, args: tuple[ir.Type | ir.Expr, ...] = ()) -> ir.Expr:
    if isinstance(base, ir.Builtin) and base.axis is None and name in _AXES:
        return ir.Builtin(base.name, _AXES[name], span)
    return ir.Member(base, name, span, args)


def unary(sign: str, operand: ir.Expr, span: ir.Span) -> ir.Expr:
    """A postfix operator is `x++` or `x--`."""
    if sign[-2:] in ("++", "--"):
        return ir.Assign(sign[-1], operand, ir.Const(1, I32, span._replace(macro=None)), span, sign[0] == "x")
    return ir.Unary(sign, operand, span) if sign else operand


def binary(sign: str, left: ir.Expr, right: ir.Expr, span: ir.Span) -> ir.Expr:
    if sign.endswith("=") and sign not in _COMPARISONS:
        return ir.Assign(sign[:-1], left, right, span)
    if sign in (".*", "->*", "<=>"):
        return ir.Opaque((left, right), span)
    return ir.Binary(sign, left, right, span)


def construct(kind: ir.Type, args: tuple[ir.Expr, ...], span: ir.Span, fields: tuple[str, ...] = ()) -> ir.Expr:
    """`T(x)` and `T{x}` are casts."""
    if len(args) == 1 and not fields and not isinstance(args[0], (ir.Expand, ir.Construct)):
        return ir.Cast(kind, args[0], span)
    return ir.Construct(kind, args, span, fields)


def size_of(kind: ir.Type, span: ir.Span) -> ir.Expr:
    if isinstance(kind, (ir.Int, ir.Float)):
        return ir.Const(max(kind.bits // 8, 1), U64, span)
    return ir.Const(8, U64, span) if isinstance(kind, ir.Pointer) else ir.SizeOf(kind, span)
