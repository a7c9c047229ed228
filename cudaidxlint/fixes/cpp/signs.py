"""Tells which values may lie below zero. In `unsigned`, those come out right only while all round them wraps too."""

from __future__ import annotations

from enum import IntEnum

from cudaidxlint.fixes.body import Body
from cudaidxlint.fixes.inference import Types, callee_name
from cudaidxlint.ir import nodes as ir
from cudaidxlint.ir.integers import I64, U32


class Negative(IntEnum):
    NEVER = 0
    SCALED = 1
    """If a signed factor from outside is, such as a stride."""
    MAYBE = 2
    """If a signed term from outside is."""
    LIKELY = 3
    """The code subtracts, or has a negative constant."""


def negative(types: Types, node: ir.Expr | None, body: Body, seen: set[int] | None = None) -> Negative:
    """An unsigned value from outside never is."""
    seen = set() if seen is None else seen

    def of(*nodes: ir.Expr | None) -> Negative:
        return max(negative(types, each, body, seen) for each in nodes)

    match node:
        case None | ir.Builtin() | ir.SizeOf() | ir.Binary("<" | "<=" | ">" | ">=" | "==" | "!=" | "&&" | "||"):
            return Negative.NEVER
        case ir.Const(value, kind):
            return Negative.LIKELY if value < 0 or (kind == U32 and value >= 2**31) else Negative.NEVER
        case ir.Binary("-", left) if _is_remainder(node, body) or _is_round_up(node):
            return of(left)
        case ir.Unary("-" | "~") | ir.Binary("-"):
            return Negative.LIKELY
        case ir.Binary("*", left, right):
            return Negative.SCALED if (either := of(left, right)) is Negative.MAYBE else either
        case ir.Binary("&", left, right):
            return min(of(left), of(right))
        case ir.Binary("+" | "|" | "^", left, right) | ir.Choice(_, left, right):
            return of(left, right)
        case ir.Binary("/" | "%" | ">>") if types.of(node, body) == U32:
            return Negative.NEVER
        case ir.Binary("/" | "%" | "<<" | ">>", operand) | ir.Cast(_, operand) | ir.Assign(target=operand):
            inner = of(operand)
            is_size = isinstance(node, ir.Cast) and node.type == U32 and _is_given(operand, body)
            return Negative.NEVER if is_size and inner < Negative.LIKELY else inner
        case ir.Call(_, args) if args and callee_name(node) in ("min", "max"):
            return (min if callee_name(node) == "max" else max)(map(of, args))
        case ir.Local(slot) if slot in body.variables:
            return _of_variable(types, node, body, seen)
        case ir.Global(name) if name in body.template_parameters() or name == "warpSize":
            return Negative.NEVER
        case ir.Global() if constant := types.constant(node):
            return of(constant)
    return _from_outside(types.of(node, body))


def _from_outside(kind: ir.Type) -> Negative:
    return Negative.NEVER if isinstance(kind, ir.Int) and not kind.signed else Negative.MAYBE


def _is_given(node: ir.Expr | None, body: Body) -> bool:
    """Whether it comes from outside as it is. What the code then keeps in `unsigned` is a size."""
    if isinstance(node, ir.Local):
        return not (init := body.value_of(node)) or _is_given(init, body)
    return _is_given(node.operand, body) if isinstance(node, ir.Cast) else not isinstance(node, ir.Binary | ir.Choice)


def _of_variable(types: Types, node: ir.Local, body: Body, seen: set[int]) -> Negative:
    if node.slot in seen:
        return Negative.NEVER
    variable, writes, kind = body.variables[node.slot], body.assignments(node.slot), types.of(node, body)
    if any(write.op == "-" for write in writes):
        return Negative.LIKELY
    is_outside = body.is_parameter(variable) or not (variable.init or writes)
    found = _from_outside(kind) if is_outside else Negative.NEVER
    if kind == U32 and body.is_parameter(variable) and any(map(_is_below_zero, types.arguments(variable, body))):
        return Negative.LIKELY
    seen.add(node.slot)
    for value in (variable.init, *(write.value for write in writes if write.op in ("", "+", "*", "|", "^"))):
        own = negative(types, value, body, seen)
        is_size = kind == U32 and (own is Negative.SCALED or _is_given(value, body))
        found = max(found, Negative.NEVER if is_size and own < Negative.LIKELY else own)
    return found


def _is_below_zero(node: ir.Expr) -> bool:
    match node:
        case ir.Cast(_, operand):
            return _is_below_zero(operand)
        case ir.Const(value):
            return not 0 <= value < 2**31
        case ir.Unary("-" | "~") | ir.Binary("-", ir.Const(0)):
            return True
    return False


def is_tested_for_sign(node: object, body: Body) -> bool:
    """Whether it is a variable that the code compares with zero, and so expects to be signed."""
    if not isinstance(node, ir.Local | ir.Variable):
        return False
    for use in body.uses[node.slot]:
        match body.parent(use):
            case ir.Binary("<" | ">=", _, ir.Const(0)) | ir.Binary(">" | "<=", ir.Const(0)):
                return True
            case ir.Binary(">" | "<=", _, ir.Unary("-", ir.Const(1))):
                return True
    return False


def _is_remainder(node: ir.Expr, body: Body) -> bool:
    """`i - row * width`, where `row` is a quotient."""
    return isinstance(node, ir.Binary) and _has_quotient(node.right, body) and not isinstance(node.left, ir.Const)


def _has_quotient(product: ir.Expr, body: Body) -> bool:
    if not isinstance(product, ir.Binary) or product.op != "*":
        return False
    for factor in (product.left, product.right):
        value = body.value_of(factor) if isinstance(factor, ir.Local) else factor
        if (isinstance(value, ir.Binary) and value.op == "/") or _has_quotient(factor, body):
            return True
    return False


def _is_round_up(node: ir.Expr) -> bool:
    """`n + d - 1`, where `n` is no index."""
    match node:
        case ir.Binary("-", ir.Binary("+", left, right), ir.Const(1)):
            return not any(isinstance(each, ir.Builtin) and each.name.endswith("Idx") for each in (left, right))
    return False


def meets_signed_64_bits(types: Types, variable: ir.Variable, body: Body) -> bool:
    """Whether the variable, or a sum or product with it, is an operand beside such a value."""
    for use in body.uses[variable.slot]:
        node: ir.Expr = use
        while isinstance(parent := body.parent(node), ir.Binary):
            if types.of(parent.right if node is parent.left else parent.left, body) == I64:
                return True
            if parent.op not in ("+", "*"):
                break
            node = parent
    return False
