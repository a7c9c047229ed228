"""Makes the places wide that a value comes from: an operator, by a cast of one operand, and a variable, by its type."""

from __future__ import annotations

from cudaidxlint.fixes.body import Body
from cudaidxlint.fixes.cpp import hidden, macros, spelling
from cudaidxlint.fixes.cpp.fates import Fate
from cudaidxlint.fixes.cpp.signs import Negative, meets_signed_64_bits
from cudaidxlint.fixes.cpp.widening import Reach, Widening
from cudaidxlint.fixes.cpp.wrapping import is_small, never_wrapped
from cudaidxlint.fixes.draft import Conversion
from cudaidxlint.fixes.inference import COMPARISONS, EXTREMES, callee_name, is_deduced, is_narrow, is_wide
from cudaidxlint.fixes.splices import Unsure
from cudaidxlint.ir import nodes as ir
from cudaidxlint.ir.integers import I32, U32, limits
from cudaidxlint.ir.walk import walk

GROWING = frozenset({"+", "-", "*", "<<"})


def operation(w: Widening, node: ir.Binary, body: Body, reach: Reach, signed: bool | None = None) -> None:
    """Makes an operator compute in 64 bits."""
    if not w.has_64_bits(node, body) and not w.is_changed(node):
        if not never_wrapped(w.draft, node, body):
            raise Unsure(f"{w.quote(node)} may be meant to wrap")
        operands = (node.left,) if node.op == "<<" else (node.left, node.right)
        if not any(w.has_64_bits(operand, body) for operand in operands):
            _widen_operand(w, node, operands, body, _sign_for(w, node, body) if signed is None else signed)
    w.flow(node, body, reach)


def _sign_for(w: Widening, node: ir.Expr, body: Body) -> bool:
    """That of the variable which takes the result, or else signed."""
    while isinstance(parent := body.parent(node), ir.Binary) and parent.op in GROWING:
        if is_wide(kind := w.types.of(parent, body)):
            return isinstance(kind, ir.Int) and kind.signed
        node = parent
    if isinstance(parent, ir.Assign) and isinstance(parent.target, ir.Local):
        parent = body.variables[parent.target.slot]
    if isinstance(parent, ir.Variable):
        return sign_of(w, parent, body)
    if isinstance(parent, ir.Binary) and parent.op in COMPARISONS:
        kinds = (w.types.of(each, body) for each in (parent.left, parent.right))
        return not isinstance(kind := max(kinds, key=_rank), ir.Int) or kind.signed
    kind = w.types.of(parent.target, body) if isinstance(parent, ir.Assign) else getattr(parent, "type", ir.UNKNOWN)
    return not isinstance(parent, ir.Assign | ir.Cast) or not isinstance(kind, ir.Int) or kind.signed


def _rank(kind: ir.Type) -> tuple[int, bool]:
    return (kind.bits, not kind.signed) if isinstance(kind, ir.Int) else (0, False)


def old_type(w: Widening, variable: ir.Variable, body: Body) -> ir.Type:
    return (
        w.types.of(variable.init, body)
        if is_deduced(variable) and variable.init
        else w.types.resolve(variable.type, body)
    )


def sign_of(w: Widening, variable: ir.Variable, body: Body) -> bool:
    """Its own, unless it is unsigned and a signed 64-bit operand has been making it signed."""
    kind = old_type(w, variable, body)
    if id(variable) in w.draft.wide:
        return w.draft.wide[id(variable)]
    if not isinstance(kind, ir.Int) or kind.signed or kind.bits < 32:
        return True
    return kind.bits == 32 and meets_signed_64_bits(w.types, variable, body)


def _widen_operand(w: Widening, node: ir.Binary, operands: tuple[ir.Expr, ...], body: Body, signed: bool) -> None:
    # One cast is needed anyway, and on the innermost product it also holds when the launch changes.
    for operand in operands:
        if (
            isinstance(operand, ir.Binary)
            and bool(operand.span.macro) == bool(node.span.macro)
            and _multiplies(operand)
        ):
            return operation(w, operand, body, Reach.FITS, signed)
    inside = (each for each in operands if each.span[:3] != node.span[:3] and id(each) not in w.draft.casts)
    if not (written := [each for each in inside if macros.castable(w.draft, each, body)]):
        return _widen_in_macro(w, node, body, signed)
    written = [each for each in written if isinstance(w.types.of(each, body), ir.Int)] or written
    operand = min(written, key=lambda each: (w.wrapped(each, body) is not Negative.LIKELY, _awkwardness(each)))
    if isinstance(operand, ir.Binary) and operand.op in GROWING:
        return operation(w, operand, body, Reach.FITS, signed)
    if w.wrapped(operand, body) is Negative.LIKELY and not isinstance(operand, ir.Const):
        return carry_sign(w, operand, body)
    return convert(w, operand, body, signed)


def _widen_in_macro(w: Widening, node: ir.Binary, body: Body, signed: bool) -> None:
    if not node.span.macro:
        raise Unsure("the arithmetic is written in a macro")
    is_bracketed = spelling.cast_in_macro(w.draft, node.span.macro, signed)
    w.draft.summary.append("widen the arithmetic in the macro")
    for user, each in macros.expansions(w.draft, node.span.macro, body):
        if not isinstance(each, ir.Binary) or not (is_bracketed or macros.is_one_operand(w.draft, each)):
            raise Unsure("the macro's operand is not in parentheses")
        kind = w.types.of(each.left, user)
        if not isinstance(kind, ir.Int) or (is_wide(kind) and kind.signed != signed):
            raise Unsure(f"the macro is also given {w.quote(each.left)}, which the cast could change")
        carry_sign(w, each.left, user)
        w.draft.casts[id(each.left)] = ir.Int(64, signed)
        w.flow(each.left, user, Reach.FITS, signed)


def convert(w: Widening, node: ir.Expr, body: Body, signed: bool) -> None:
    """Writes a cast, or edits the one that is there if it cuts nothing off."""
    draft, kind, name = w.draft, w.types.of(node, body), w.draft.wide_name(node.span.path, signed)
    if not (copies := macros.castable(draft, node, body)):
        raise Unsure(f"{w.quote(node)} is written in a macro")
    # Outside a template, the analysis has reported nothing but integers.
    is_shown = kind == ir.UNKNOWN and id(body.parent(node)) in draft.reported and not body.template_parameters()
    is_shown &= isinstance(node, ir.Call | ir.Member)
    if not (
        isinstance(kind, ir.Int)
        or is_shown
        or (not w.types.is_class(kind, body) and w.types.must_be_integer(node, body))
    ):
        raise Unsure(f"{w.quote(node)} may be no integer")
    is_edited = False
    if isinstance(node, ir.Cast) and isinstance(node.operand, ir.Builtin) and kind in (I32, U32):
        is_edited = w.optionally(node, lambda: spelling.retype_cast(draft, node, signed))
    if not is_edited:
        is_lossless = isinstance(kind, ir.Int) and is_narrow(kind) and (signed or not kind.signed)
        mark = draft.mark()
        spelling.cast(draft, node, name, is_lossless=is_lossless)
        if len(copies) == 1:
            draft.conversions.append(Conversion(node, body, draft.splices_since(mark)))
        draft.casts.update(dict.fromkeys(map(id, copies), ir.Int(64, signed)))
    draft.summary.append(f"cast {w.quote(node)} to {name}")
    for copy in copies:
        w.flow(copy, body, Reach.FITS, signed)


def carry_sign(w: Widening, node: ir.Expr, body: Body) -> None:
    """A negative value in `unsigned` comes out right only as long as everything round it wraps at 2^32 too."""
    level = Negative.NEVER if w.has_64_bits(node, body) else w.wrapped(node, body)
    match node:
        case _ if level >= Negative.MAYBE and id(node) in w.draft.kept:
            raise Unsure(f"{w.quote(node)} may rely on wrapping below zero")
        case ir.Binary(op) if level and op in GROWING:
            operation(w, node, body, Reach.FITS, signed=True)
        case ir.Choice(_, then, otherwise) if level:
            for branch in (then, otherwise):
                if w.types.of(branch, body) == w.types.of(node, body):
                    carry_sign(w, branch, body)
                elif w.negative(branch, body) is Negative.LIKELY and not w.has_64_bits(node, body):
                    convert(w, branch, body, True)
        case _ if level < Negative.LIKELY:
            return
        case ir.Local(slot) if not body.is_parameter(body.variables[slot]):
            variable(w, body.variables[slot], body, Reach.FITS)
        case _:
            raise Unsure(f"{w.quote(node)} may rely on wrapping below zero")


def variable(w: Widening, declared: ir.Variable, body: Body, reach: Reach) -> None:
    """Gives a local variable or a parameter 64 bits, with the others of its declaration."""
    others: list[tuple[Body, ir.Variable]] = []
    signed = sign_of(w, declared, body)
    if id(declared) not in w.draft.wide:
        if declared.storage != "auto" or isinstance(declared.type, ir.Reference):
            raise Unsure(f"`{declared.name}` is not an ordinary local variable")
        if not isinstance(old_type(w, declared, body), ir.Int) and not w.types.must_be_integer(declared, body):
            raise Unsure(f"`{declared.name}` may be no integer")
        siblings = declared_with(w, declared, body)
        place = spelling.declared_type(w.draft, siblings[0])
        hidden.require_one_meaning(w.draft, place)
        spelling.retype(w.draft, place, signed)
        w.draft.summary.append(f"declare `{declared.name}` as {w.draft.wide_name(place.path, signed)}")
        if declared.span.macro:
            found = macros.expansions(w.draft, declared.span.macro, body)
            macros.require_own_declaration(w.draft, place, declared.span.macro)
        else:
            found = [(body, copy) for each in siblings for copy in body.at(each.span.start, each.span.end)]
        others = [(user, each) for user, each in found if isinstance(each, ir.Variable) and each is not declared]
    retyped(w, declared, body, reach, signed)
    for user, other in others:
        if other.type != declared.type:
            raise Unsure(f"`{other.name}` would change with `{declared.name}`")
        retyped(w, other, user, Reach.FITS, signed)


def retyped(w: Widening, declared: ir.Variable, body: Body, reach: Reach, signed: bool) -> None:
    """Follows a variable whose type the edits change."""
    is_new = id(declared) not in w.draft.wide
    if is_new:
        w.draft.wide[id(declared)] = signed
        hidden.require_all_seen(w.draft, declared, body)
    uses = body.uses[declared.slot]
    is_tested = any(isinstance(each, ir.Binary) and each.op in COMPARISONS for each in map(body.parent, uses))
    for use in uses:
        is_handed_on = isinstance(body.parent(use), ir.Return | ir.Launch | ir.Construct) and not is_tested
        w.flow(use, body, reach if w.eager or is_handed_on else min(reach, Reach.WHOLE), signed)
    if is_new:
        writes, is_index = body.assignments(declared.slot), bool(w.fates.of_variable(declared, body) & Fate.INDEX)
        for value in (declared.init, *(write.value for write in writes if not write.op)):
            if value:
                receives(w, value, body, old_type(w, declared, body), is_index=is_index)
        for value in (declared.init, *(write.value for write in writes)):
            _for_any_launch(w, value, declared, body)


def receives(w: Widening, node: ir.Expr, body: Body, kind: ir.Type, *, is_index: bool = True) -> None:
    """A value goes to a place that had this type. Where the conversion may have mattered, it is written out."""
    source = w.types.of(node, body)
    if isinstance(kind, ir.Int) and not (w.is_changed(node) or id(node) in w.draft.casts):
        least, most = limits(kind)
        if isinstance(node, ir.Const):
            is_same = least <= node.value <= most or (kind.bits == 32 and -most <= node.value < 0)
        elif source == I32 and kind == U32 and w.negative(node, body) is Negative.LIKELY:
            is_same = True
        elif isinstance(source, ir.Int) and not (least <= limits(source)[0] and limits(source)[1] <= most):
            is_same = id(node) in w.draft.reported or is_small(node, body) or (is_index and not _is_bits(node))
        else:
            is_same = True
        if not is_same:
            if kind.bits != 32 or not macros.is_castable_alone(w.draft, node, body):
                raise Unsure(f"{w.quote(node)} may be meant to lose its upper bits")
            spelling.cast(w.draft, node, w.draft.context.style(node.span.path).narrow(kind.signed))
            w.draft.casts[id(node)], w.draft.kept[id(node)] = kind, None
            return
    if w.draft.casts.get(id(node)) != I32:
        carry_sign(w, node, body)


def receives_elsewhere(w: Widening, node: ir.Expr, body: Body, kind: ir.Type) -> None:
    """For a parameter, result or field, whose readers are taken to find no negative value in an unsigned type."""
    if isinstance(kind, ir.Int) and not kind.signed and w.negative(node, body) is Negative.LIKELY:
        raise Unsure(f"{w.quote(node)} may rely on wrapping below zero")
    receives(w, node, body, kind)


def _is_bits(node: ir.Expr) -> bool:
    """As opposed to a size. A word from memory may be all ones, or hold a second field."""
    if isinstance(node, ir.Call):
        return isinstance(node.callee, ir.Global) and callee_name(node) not in EXTREMES
    return isinstance(node, ir.Index | ir.Unary) or (isinstance(node, ir.Binary) and node.op in ("^", "|", "<<"))


def _for_any_launch(w: Widening, value: ir.Expr | None, declared: ir.Variable, body: Body) -> None:
    """Leaves no late widening: none of the grid's size, and none for a macro's uses that were not reported."""
    if not isinstance(value, ir.Binary) or not _multiplies(value) or w.trial:
        return
    if declared.span.macro if value.span.macro else _spans_grid(value):
        operation(w, value, body, Reach.MAY_PASS)


def declared_with(w: Widening, declared: ir.Variable, body: Body) -> list[ir.Variable]:
    """The variables of `int a, b;`."""
    if body.is_parameter(declared) or declared.span.macro:
        return [declared]
    style, parent = w.draft.context.style(declared.span.path), body.parent(declared)
    found: list[ir.Variable] = []
    for each in body.variables.values():
        if body.parent(each) is not parent:
            continue
        if style.before(each.span.start) not in ",*&":
            if any(other is declared for other in found):
                break
            found = []
        found.append(each)
    if any(each.type != declared.type for each in found):
        raise Unsure(f"`{declared.name}` is declared together with a pointer or an array")
    return found


def _multiplies(node: ir.Expr) -> bool:
    """Whether it is a product with a variable, or a sum of which one is a term."""
    match node:
        case ir.Binary("*", left, right):
            return not all(isinstance(each, ir.Const | ir.Global | ir.SizeOf) for each in (left, right))
        case ir.Binary("+" | "-", left, right):
            return _multiplies(left) or _multiplies(right)
    return False


def _spans_grid(node: ir.Expr) -> bool:
    """Whether it is made of built-ins and constants alone, and grows with the grid's long axis."""
    leaves = [each for each in walk(node) if not isinstance(each, ir.Binary | ir.Const | ir.Global)]
    names = [each[:2] for each in leaves if isinstance(each, ir.Builtin)]
    return len(names) == len(leaves) and not {("blockIdx", 0), ("gridDim", 0)}.isdisjoint(names)


def _awkwardness(operand: ir.Expr) -> int:
    """A cast reads best on a name."""
    if isinstance(operand, ir.Const | ir.SizeOf):
        return 2
    is_cast_to_stay = isinstance(operand, ir.Cast) and not (
        is_narrow(operand.type) and isinstance(operand.operand, ir.Builtin)
    )
    return int(is_cast_to_stay or isinstance(operand, ir.Binary | ir.Choice))
