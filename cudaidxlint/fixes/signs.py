"""Tells which values may be negative, or rely on wrapping. Those change when the arithmetic round them is widened."""

from __future__ import annotations

from cudaidxlint.fixes.body import Body
from cudaidxlint.ir import nodes as ir

_HASH_FACTOR = 2**24


def may_be_negative(node: ir.Expr | None, body: Body, seen: set[int] | None = None) -> bool:
    """Whether a subtraction leads to the value. Parameters and loads count as sizes, as in the analysis."""
    seen = set() if seen is None else seen
    match node:
        case ir.Const(value):
            return value < 0
        case ir.Unary(op) | ir.Binary(op) if op in ("-", "~"):
            return not _is_remainder(node, body) and not _is_round_up(node)
        case ir.Binary("+" | "*" | "|" | "^", left, right) | ir.Choice(_, left, right):
            return may_be_negative(left, body, seen) or may_be_negative(right, body, seen)
        case ir.Binary("/" | "%" | "<<" | ">>", operand) | ir.Cast(_, operand):
            return may_be_negative(operand, body, seen)
        case ir.Local(slot) if slot in body.variables and slot not in seen:
            seen.add(slot)
            writes = body.assignments(slot)
            values = (body.variables[slot].init, *(write.value for write in writes))
            return any(write.op == "-" for write in writes) or any(may_be_negative(v, body, seen) for v in values)
    return False


def _is_remainder(node: ir.Expr, body: Body) -> bool:
    """`i - row * width`, where `row` is a quotient."""
    return isinstance(node, ir.Binary) and _has_quotient(node.right, body) and not isinstance(node.left, ir.Const)


def _has_quotient(product: ir.Expr, body: Body) -> bool:
    if not isinstance(product, ir.Binary) or product.op != "*":
        return False
    for factor in (product.left, product.right):
        value = (
            body.variables[factor.slot].init
            if isinstance(factor, ir.Local) and factor.slot in body.variables
            else factor
        )
        divides = isinstance(value, ir.Binary) and value.op == "/" and not isinstance(value.right, ir.Const)
        if divides or _has_quotient(factor, body):
            return True
    return False


def _is_round_up(node: ir.Expr) -> bool:
    """`n + d - 1`."""
    match node:
        case ir.Binary("-", ir.Binary("+"), ir.Const(1)):
            return True
    return False


def wraps_on_purpose(op: str, other: ir.Expr) -> bool:
    """Whether an operator with this other operand is a hash, or a mask that has only 32 bits."""
    match op, other:
        case ("*" | "&", ir.Const(value)):
            return value > _HASH_FACTOR and (op == "&" or bool(value % 2))
        case ("^", _):
            return not isinstance(other, ir.Const | ir.Binary)
    return False
