"""A widened value as an operand: whether the operator gives what it gave in 32 bits."""

from __future__ import annotations

from cudaidxlint.fixes.body import Body
from cudaidxlint.fixes.cpp import bounds, conversions, counters, divisions, overloads
from cudaidxlint.fixes.cpp.fates import Fate
from cudaidxlint.fixes.cpp.signs import Negative, is_tested_for_sign
from cudaidxlint.fixes.cpp.sources import GROWING, carry_sign
from cudaidxlint.fixes.cpp.widening import Reach, Value, Widening
from cudaidxlint.fixes.cpp.wrapping import never_wrapped
from cudaidxlint.fixes.inference import COMPARISONS, SHIFTS, is_wide
from cudaidxlint.fixes.splices import Unsure
from cudaidxlint.ir import nodes as ir
from cudaidxlint.ir.integers import I64, U32, common

Operator = ir.Binary | ir.Assign


def operands(parent: Operator) -> tuple[ir.Expr, ir.Expr]:
    return (parent.left, parent.right) if isinstance(parent, ir.Binary) else (parent.target, parent.value)


def binary(w: Widening, value: Value, parent: ir.Binary) -> None:
    node, body, reach = value
    op, is_left = parent.op, node is parent.left
    other = parent.right if is_left else parent.left
    if op in ("&&", "||") or (op == "," and is_left):
        return None
    if op == ",":
        return w.flow(parent, body, reach, w.is_signed(node, body))
    if op in COMPARISONS:
        counters.widen_for_bound(w, value, other)
    if not computes(w, value, parent) or op in COMPARISONS:
        return None
    signed = w.is_signed(node, body)
    if op not in SHIFTS and w.has_64_bits(other, body):
        signed = signed and w.is_signed(other, body)
    w.flow(parent, body, _reach_of(w, parent, is_left, other, reach), signed)
    if w.is_changed(node) and w.is_changed(parent) and op in ("+", "-", "*"):
        carry_sign(w, other, body)
    return None


def _reach_of(w: Widening, parent: ir.Binary, is_left: bool, other: ir.Expr, reach: Reach) -> Reach:
    op = parent.op
    if op == "%":
        return Reach.FITS if is_left else min(reach, Reach.MAY_PASS)
    if (op == "&" and not isinstance(other, ir.Unary)) or (op == "/" and not is_left):
        return Reach.FITS
    is_term = (op == "+" or (op == "-" and is_left)) and not isinstance(other, ir.Index)
    if is_term or (reach is Reach.PASSES and (w.eager or op not in ("/", ">>", "-"))):
        return reach
    return min(reach, Reach.MAY_PASS)


def computes(w: Widening, value: Value, parent: Operator) -> bool:
    """Makes sure that the operator gives the same result. False if that is then no 64-bit integer."""
    node, body, _ = value
    left, right = operands(parent)
    op, other = parent.op, right if node is left else left
    kind = w.types.of(other, body)
    is_number = not isinstance(kind, ir.Float | ir.Pointer | ir.Array) and not w.types.is_class(kind, body)
    is_number &= op not in SHIFTS or node is left
    if not w.is_changed(node):
        return is_number
    if overloads.may_choose(w.draft, kind, f"operator{op}{'=' * isinstance(parent, ir.Assign)}", body):
        conversions.hand_over(w, value, f"`{op}` may be overloaded in {w.quote(parent)}")
    elif op == "<<" and node is right and not isinstance(kind, ir.Int) and _may_print_bits(w, value):
        w.cast_back(node, body, f"{w.quote(node)} may be printed in hexadecimal")
    elif isinstance(kind, ir.Float) or (not is_number and op == "<<"):
        conversions.extended(w, value)
    elif not is_number:
        if isinstance(kind, ir.Int) and w.wrapped(node, body) is Negative.LIKELY:
            w.cast_back(node, body, _relies(w, parent))
        return False
    elif op in COMPARISONS:
        _compares(w, value, parent, other)
    elif is_wide(kind) and op not in SHIFTS:
        _meets_64_bits(w, value, parent, other)
    elif op in GROWING:
        _grows(w, value, parent)
    elif op in ("/", "%", ">>"):
        _divides(w, value, parent, other)
    else:
        _mixes(w, value, parent, other)
    if w.has_64_bits(node, body) and w.draft.wide.get(id(parent)) and not _ignores_sign(w, parent, body):
        w.give_sign(node, body, True, _relies(w, parent))  # The other operand has settled the result's type.
    return is_number and w.has_64_bits(node, body)


def _may_print_bits(w: Widening, value: Value) -> bool:
    node, body, _ = value
    return w.negative(node, body) >= Negative.MAYBE and w.draft.context.style(node.span.path).mentions(
        r"\b(?:hex|oct)\b"
    )


def _relies(w: Widening, parent: ir.Expr) -> str:
    return f"{w.quote(parent)} may rely on being unsigned"


def _old_type(w: Widening, one: ir.Expr, other: ir.Expr, body: Body) -> ir.Int | None:
    first, second = w.types.of(one, body), w.types.of(other, body)
    return common(first, second) if isinstance(first, ir.Int) and isinstance(second, ir.Int) else None


def _compares(w: Widening, value: Value, parent: Operator, other: ir.Expr) -> None:
    node, body, _ = value
    old, why = _old_type(w, node, other, body), _relies(w, parent)
    own, others = w.negative(node, body), w.negative(other, body)
    if old is None:
        # For all we know it is unsigned, or signed with 64 bits.
        is_unsigned = U32 in (w.types.of(node, body), w.types.of(other, body))
        is_same = not is_unsigned or not w.is_signed(node, body)
        if (own is Negative.LIKELY and not is_tested_for_sign(node, body) and not (is_unsigned and is_same)) or (
            others is Negative.LIKELY and is_unsigned
        ):
            w.keep(value, why)
        return
    has_wrapped = own >= Negative.MAYBE and (old == U32 or bool(w.wrapped(node, body)))
    is_all_ones = others is Negative.LIKELY and isinstance(other, ir.Const | ir.Unary)
    if parent.op in ("==", "!="):
        is_small = isinstance(other, ir.Const) and 0 <= other.value < 2**31
        if (has_wrapped and not is_small) or (old == U32 and is_all_ones):
            w.keep(value, why)
    elif has_wrapped and (is_all_ones or _is_large(other) or own is others is Negative.LIKELY):
        w.keep(value, why)
    elif has_wrapped and others and old == I64 and Fate.OFFSET not in _fate_of_name(w, node, body):
        w.keep(value, why)  # Unless it guards an offset, the other side is no size.
    elif has_wrapped and others is not Negative.LIKELY:
        if w.is_signed(other, body) or not w.has_64_bits(other, body):
            w.give_sign(node, body, False, why)
    elif (has_wrapped or (others and w.is_signed(other, body))) and (
        old.bits == 32 or is_wide(w.types.of(other, body))
    ):
        w.give_sign(node, body, old.signed, why)


def _fate_of_name(w: Widening, node: ir.Expr, body: Body) -> Fate:
    """Of all the uses of a variable, or else of this one."""
    return (
        w.fates.of_variable(body.variables[node.slot], body) if isinstance(node, ir.Local) else w.fates.of(node, body)
    )


def _is_large(node: ir.Expr) -> bool:
    return isinstance(node, ir.Const) and node.value >= 2**31


def _meets_64_bits(w: Widening, value: Value, parent: Operator, other: ir.Expr) -> None:
    """The operator has 64 bits already, and must keep its very type."""
    node, body, _ = value
    conversions.extended(w, value)
    if not w.has_64_bits(node, body) or (parent.op in ("+", "-", "*") and _ignores_sign(w, parent, body)):
        return
    if w.is_signed(other, body):
        w.give_sign(node, body, True, _relies(w, parent))
    style = w.draft.context.style(node.span.path)
    if "long long" in style.wide(w.is_signed(node, body)) and style.mentions(r"int64_t|size|ptrdiff_t"):
        user = next(each for each in body.ancestors(parent) if not isinstance(each, ir.Binary | ir.Choice))
        if isinstance(user, ir.Call) or (isinstance(user, ir.Variable) and user.type == ir.AUTO):
            w.keep(value, f"{w.quote(parent)} could turn from `long` into `long long`")


def _ignores_sign(w: Widening, node: ir.Expr, body: Body) -> bool:
    """Whether only the bits of a result count."""
    if isinstance(node, ir.Assign):
        return node.op in ("+", "-", "*")
    if isinstance(node, ir.Binary) and node.op not in GROWING:
        return False
    match parent := body.parent(node):
        case ir.Binary("+" | "-" | "*"):
            return isinstance(w.types.of(parent, body), ir.Pointer) or _ignores_sign(w, parent, body)
        case ir.Variable(type=kind) | ir.Cast(kind):
            return isinstance(kind, ir.Int) and not w.draft.code.quote(parent.span).endswith("}")
        case ir.Assign("" | "+" | "-", target):
            return isinstance(w.types.of(target, body), ir.Int | ir.Pointer)
    return isinstance(parent, ir.Index)


def _grows(w: Widening, value: Value, parent: Operator) -> None:
    node, body, _ = value
    if never_wrapped(w.draft, parent, body):
        return
    if (
        isinstance(parent, ir.Binary)
        and w.negative(parent, body) is Negative.NEVER
        and bounds.cannot_wrap(w.draft, parent, body)
    ):
        return
    why = f"{w.quote(parent)} may be meant to wrap"
    if isinstance(w.types.of(parent, body), ir.Int) or Fate.SCRAMBLED in w.fates.of_result(parent, body):
        w.cast_back(node, body, why)
    else:
        conversions.hand_over(w, value, f"{why}, depending on the type of its other operand")


def _divides(w: Widening, value: Value, parent: Operator, other: ir.Expr) -> None:
    node, body, _ = value
    old = w.types.of(node, body) if parent.op == ">>" else _old_type(w, node, other, body)
    level = w.negative(node, body) if U32 in (old, w.types.of(node, body)) else Negative.NEVER
    if level is Negative.MAYBE:
        level = Negative.NEVER if Fate.OFFSET in _fate_of_name(w, node, body) else Negative.LIKELY
    if level is Negative.LIKELY:
        return w.keep(value, _relies(w, parent))
    if parent.op == ">>" or divisions.stays_narrow(w, value, parent, other):
        return None
    if old == U32 and w.is_signed(other, body) and w.negative(other, body):
        w.give_sign(node, body, False, _relies(w, parent))
    return None


def _mixes(w: Widening, value: Value, parent: Operator, other: ir.Expr) -> None:
    """`&`, `|` and `^`."""
    node, body, _ = value
    why = f"{w.quote(parent)} may rely on 32 bits"
    is_unsigned = U32 in (w.types.of(node, body), w.types.of(other, body))
    own, others = w.negative(node, body), w.negative(other, body)
    if parent.op == "&":
        if others is Negative.LIKELY and w.types.of(other, body) == U32 and not isinstance(other, ir.Binary):
            w.keep(value, f"the 32-bit mask in {w.quote(parent)} would clear the upper half")
        elif is_unsigned and min(own, others) >= Negative.MAYBE and w.is_signed(other, body):
            w.keep(value, why)
    elif not w.fates.of_result(parent, body) & Fate.INDEX or (is_unsigned and max(own, others) is Negative.LIKELY):
        w.keep(value, why)


def unary(w: Widening, value: Value, parent: ir.Unary) -> None:
    node, body, reach = value
    if parent.op == "!" or (parent.op == "&" and not w.is_changed(node)):
        return None
    if parent.op == "&":
        raise Unsure(f"the address of {w.quote(node)} is taken")
    if w.is_changed(node) and parent.op != "+" and w.types.of(node, body) == U32:
        return w.keep(value, _relies(w, parent))
    return w.flow(parent, body, reach, w.is_signed(node, body))


def choice(w: Widening, value: Value, parent: ir.Choice) -> None:
    node, body, reach = value
    other = parent.otherwise if node is parent.then else parent.then
    kind, user = w.types.of(other, body), body.parent(parent)
    if not w.is_changed(node):
        return None if isinstance(kind, ir.Float) else w.flow(parent, body, reach)
    if isinstance(user, ir.Assign) and user.target is parent:
        raise Unsure(f"{w.quote(parent)} is assigned to")
    if w.types.is_class(kind, body):
        return conversions.hand_over(w, value, f"{w.quote(parent)} converts it to a class")
    if isinstance(kind, ir.Float) or is_wide(kind):
        conversions.extended(w, value)
    if isinstance(kind, ir.Float) or not w.has_64_bits(node, body):
        return None
    if w.draft.wide.get(id(parent), is_wide(kind) and w.is_signed(other, body)):
        w.give_sign(node, body, True, _relies(w, parent))
    w.flow(
        parent, body, reach, w.is_signed(node, body) and (w.is_signed(other, body) or not w.has_64_bits(other, body))
    )
    return carry_sign(w, other, body) if w.is_changed(parent) else None
