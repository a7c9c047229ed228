"""What each kind of use asks for once its operand has 64 bits. A use that is not listed keeps the old type."""

from __future__ import annotations

import re

from cudaidxlint.fixes.body import Body
from cudaidxlint.fixes.cpp import arguments, conversions, fields, operators, overloads, signatures, sources, spelling
from cudaidxlint.fixes.cpp.fates import Fate
from cudaidxlint.fixes.cpp.hidden import require_all_seen
from cudaidxlint.fixes.cpp.signs import Negative
from cudaidxlint.fixes.cpp.widening import Reach, Value, Widening
from cudaidxlint.fixes.inference import is_narrow, is_wide
from cudaidxlint.fixes.splices import Unsure
from cudaidxlint.ir import nodes as ir

_ASM_OPERAND = re.compile(r'"\s*\(+\s*$')


def follow(w: Widening, value: Value) -> None:
    node, body, reach = value
    if id(node) in w.draft.kept:
        if reach is Reach.PASSES and not w.fits(node, body):
            raise Unsure(f"{w.quote(node)} has to keep its 32 bits")
        return
    mark = w.draft.mark()
    try:
        _use(w, value)
    except Unsure:
        w.draft.undo(mark)
        if not _may_stop(w, value):
            raise
    else:
        if len(w.draft.cautions) == mark.cautions or not _may_stop(w, value):
            return
        w.draft.undo(mark)
    w.cast_back(node, body, f"{w.quote(node)} has to keep its 32 bits")


def _may_stop(w: Widening, value: Value) -> bool:
    """Whether the edit can end here with a cast, since the value fits."""
    node, body, reach = value
    is_operand = isinstance(body.parent(node), ir.Binary) and id(node) not in w.draft.casts
    return is_operand and w.is_changed(node) and reach is not Reach.PASSES and w.fits(node, body)


def _use(w: Widening, value: Value) -> None:
    node, body, _ = value
    text = w.draft.code.text(node.span.path)
    if w.is_changed(node) and _ASM_OPERAND.search(text, max(node.span.start - 8, 0), node.span.start):
        raise Unsure("an `asm` operand would need another constraint")
    match parent := body.parent(node):
        case ir.Binary():
            operators.binary(w, value, parent)
        case ir.Unary():
            operators.unary(w, value, parent)
        case ir.Choice(condition) if node is not condition:
            operators.choice(w, value, parent)
        case ir.Cast():
            _cast(w, value, parent)
        case ir.Variable():
            _initialises(w, value, parent)
        case ir.Assign(target=target) if node is target:
            _updated(w, value, parent)
        case ir.Assign():
            _stored(w, value, parent)
        case ir.Return():
            _returned(w, value)
        case ir.Call() | ir.Launch() | ir.Construct():
            arguments.passed(w, value, parent)
        case _ if not w.is_changed(node):
            pass
        case ir.Index(base):
            if overloads.may_choose(w.draft, w.types.of(base, body), "operator[]", body):
                conversions.hand_over(w, value, f"`[]` is overloaded in {w.quote(parent)}")
        case ir.Switch() if w.wrapped(node, body) >= Negative.MAYBE:
            w.keep(value, f"the cases for {w.quote(node)} may rely on 32 bits")
        case ir.Choice() | ir.If() | ir.Loop() | ir.Switch() | ir.Guard() | ir.Eval():
            pass
        case ir.Opaque() if re.fullmatch(r"new\b[^(){}]*\]", w.draft.code.quote(parent.span)):
            pass
        case _:
            raise Unsure(f"{w.quote(node)} is used in a way that we cannot follow")


def _needs_more(w: Widening, value: Value, kind: ir.Type, place: ir.Cast | ir.Variable) -> bool:
    """Whether a destination of this type may be too narrow."""
    node, body, reach = value
    if reach is Reach.FITS or (reach is not Reach.PASSES and not w.is_changed(node)):
        return False
    if isinstance(kind, ir.Named) and not w.types.is_class(kind, body):
        return id(node) in w.steps and w.types.must_be_integer(place, body)
    if not isinstance(kind, ir.Int) or not is_narrow(kind):
        return False
    if kind.bits < 32 and reach is Reach.PASSES:
        raise Unsure(f"{w.quote(node)} may be meant to wrap at {kind.bits} bits")
    return reach is Reach.PASSES or (kind.bits == 32 and not w.fits(node, body))


def _cast(w: Widening, value: Value, parent: ir.Cast) -> None:
    node, body, reach = value
    kind = w.types.resolve(parent.type, body)
    signed = kind.signed if isinstance(kind, ir.Int) else True

    def widen() -> None:
        spelling.retype_cast(w.draft, parent, signed)
        w.draft.summary.append(f"widen the cast of {w.quote(node)}")
        w.flow(parent, body, reach, signed)

    if isinstance(kind, ir.Reference) and w.is_changed(node):
        raise Unsure(f"{w.quote(node)} is cast to a reference")
    if w.is_changed(parent) or is_wide(kind):
        w.flow(parent, body, reach)
    elif _needs_more(w, value, kind, parent):
        if reach is Reach.PASSES:
            widen()
        elif not (w.fates.of(parent, body) & Fate.INDEX and w.optionally(parent, widen)):
            conversions.require_not_cut(w, value)
    is_braced = w.draft.code.quote(parent.span).endswith("}")
    if is_braced or not w.is_changed(parent) or id(parent) in w.draft.casts:
        is_retyped = w.is_changed(parent) and id(parent) not in w.draft.casts
        if kind != ir.VOID:
            conversions.converted(w, value, ir.Int(64, signed) if is_retyped else kind, is_braced=is_braced)


def _initialises(w: Widening, value: Value, variable: ir.Variable) -> None:
    node, body, _ = value
    kind = variable.type if variable.type == ir.AUTO else w.types.resolve(variable.type, body)
    if isinstance(kind, ir.Reference):
        if not w.is_changed(node):
            return None
        if not kind.const or not _is_steady(node, body):
            raise Unsure(f"the reference `{variable.name}` is bound to {w.quote(node)}")
        if kind.to != ir.AUTO:
            return conversions.converted(w, value, w.types.resolve(kind.to, body))
        kind = ir.AUTO
    if kind == ir.AUTO:
        return _deduced(w, value, variable) if w.is_changed(node) else None
    _kept_in(w, value, variable, kind)
    is_braced = w.draft.code.quote(variable.span).endswith("}") and variable.span.end > node.span.end
    if id(variable) not in w.draft.wide:
        conversions.converted(w, value, kind, is_braced=is_braced)
    elif is_braced and w.is_changed(node):
        w.give_sign(node, body, w.draft.wide[id(variable)], "braces refuse a change of sign")
    return None


def _is_steady(node: ir.Expr, body: Body) -> bool:
    """Whether a reference to it and a copy of it stay equal."""
    if isinstance(node, ir.Local):
        return not body.assignments(node.slot)
    return isinstance(node, ir.Binary | ir.Cast)


def _deduced(w: Widening, value: Value, variable: ir.Variable) -> None:
    node, body, reach = value
    signed = w.is_signed(node, body)
    if id(variable) in w.draft.wide:
        return sources.retyped(w, variable, body, reach, signed)
    fate = w.fates.of_variable(variable, body)
    if Fate.SCRAMBLED in fate and not fate & Fate.INDEX and reach is not Reach.PASSES:
        if w.optionally(variable, lambda: _deduce(w, value, variable), may_cast_back=False):
            return None
    elif reach is Reach.PASSES or not w.fits(node, body):
        return _deduce(w, value, variable)
    elif w.optionally(variable, lambda: _deduce(w, value, variable), may_cast_back=False):
        return None
    return w.keep(value, f"`{variable.name}` takes its type from {w.quote(node)}")


def _deduce(w: Widening, value: Value, variable: ir.Variable) -> None:
    node, body, reach = value
    if len(sources.declared_with(w, variable, body)) > 1:
        raise Unsure(f"`{variable.name}` shares its `auto` with another variable")
    if variable.storage != "auto":
        raise Unsure(f"`{variable.name}` is not an ordinary local variable")
    sources.retyped(w, variable, body, reach, w.is_signed(node, body))


def _kept_in(w: Widening, value: Value, variable: ir.Variable, kind: ir.Type) -> None:
    node, body, reach = value

    def widen() -> None:
        if body.is_parameter(variable):
            signatures.parameter(w, body.holder(variable), body, variable, reach)
        else:
            sources.variable(w, variable, body, reach)

    if id(variable) in w.draft.wide:
        sources.retyped(w, variable, body, reach, w.draft.wide[id(variable)])
    elif not _needs_more(w, value, kind, variable):
        return
    elif reach is Reach.PASSES:
        widen()
    else:
        is_index = bool(w.fates.of_variable(variable, body) & Fate.INDEX)
        is_copy = w.types.of(node, body) == kind or w.negative(node, body) < Negative.MAYBE
        if not ((is_index or is_copy) and w.optionally(variable, widen, may_cast_back=is_index)):
            conversions.require_not_cut(w, value)


def _updated(w: Widening, value: Value, assign: ir.Assign) -> None:
    """The widened variable is the one that is assigned to."""
    node, body, reach = value
    if assign.op and w.is_changed(node) and operators.computes(w, value, assign) and assign.op in ("+", "-", "*"):
        sources.carry_sign(w, assign.value, body)
    w.flow(assign, body, min(reach, Reach.MAY_PASS), w.is_signed(node, body))


def _stored(w: Widening, value: Value, assign: ir.Assign) -> None:
    _, body, reach = value
    target, kind = assign.target, w.types.of(assign.target, body)
    variable = body.variables.get(target.slot) if isinstance(target, ir.Local) else None
    if assign.op not in ("", "+", "-", "*", "|"):
        pass
    elif variable and not isinstance(variable.type, ir.Reference):
        _kept_in(w, value, variable, kind)
    elif is_narrow(kind) and not w.is_changed(target):
        if reach is not Reach.PASSES:
            conversions.require_not_cut(w, value)
        elif isinstance(target, ir.Index) and isinstance(target.base, ir.Local):
            _local_array(w, body.variables[target.base.slot], body, w.is_signed(target, body))
        else:
            fields.widen(w, target, body)
    is_modular = is_narrow(kind) and assign.op not in ("/", "%")
    if assign.op and not is_modular:
        operators.computes(w, value, assign)
    elif not is_modular:
        conversions.converted(w, value, kind, by="operator=")


def _local_array(w: Widening, array: ir.Variable, body: Body, signed: bool) -> None:
    is_local = isinstance(array.type, ir.Array) and array.storage == "auto" and not body.is_parameter(array)
    if not is_local or array.span.macro or array.init or len(sources.declared_with(w, array, body)) > 1:
        raise Unsure(f"the elements of `{array.name}` have 32 bits")
    require_all_seen(w.draft, array, body)
    spelling.retype(w.draft, spelling.declared_type(w.draft, array), signed)
    w.draft.summary.append(f"declare `{array.name}` as {w.draft.wide_name(array.span.path, signed)}")
    for element in map(body.parent, body.uses[array.slot]):
        if not isinstance(element, ir.Index):
            raise Unsure(f"the array `{array.name}` is used as a pointer")
        fields.follow_place(w, element, body, signed)


def _returned(w: Widening, value: Value) -> None:
    node, body, reach = value
    function = body.holder(node)
    kind = w.types.resolve(function.result, body)
    if isinstance(kind, ir.Reference) and w.is_changed(node):
        raise Unsure(f"a reference to {w.quote(node)} is returned")
    if function is w.trial and signatures.returns_tried_type(w, function):
        conversions.extended(w, value)
    elif signatures.deduces_result(w, function):
        if w.is_changed(node):
            signatures.deduced_result(w, value, function)
    elif id(function) not in w.draft.wide:
        if reach is Reach.PASSES and is_narrow(kind):
            signatures.result(w, function, body)
        else:
            conversions.require_not_cut(w, value)
            conversions.converted(w, value, kind)
