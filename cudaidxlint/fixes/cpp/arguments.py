"""A widened value as an argument, where its type can choose an overload, deduce a template or bind a reference."""

from __future__ import annotations

from cudaidxlint.fixes.code import Definition, last_name
from cudaidxlint.fixes.cpp import callees, conversions, declarations, guards, library, signatures, templates
from cudaidxlint.fixes.cpp.widening import Reach, Value, Widening
from cudaidxlint.fixes.goals import Place
from cudaidxlint.fixes.inference import is_narrow, is_wide
from cudaidxlint.fixes.splices import Unsure
from cudaidxlint.ir import nodes as ir

_TAKE_ADDRESSES = frozenset({"ref", "cref", "addressof", "tie", "as_const", "forward_as_tuple"})


def passed(w: Widening, value: Value, user: callees.User) -> None:
    node, body, reach = value
    position = callees.position_in(user, node)
    is_braced = isinstance(user, ir.Construct) and w.draft.code.quote(user.span).endswith("}")
    if isinstance(user, ir.Launch) and node is user.shared:
        return None
    if (isinstance(user, ir.Construct) and callees.is_dim3(user.type)) or (
        isinstance(user, ir.Launch) and position is None
    ):
        if reach is Reach.PASSES:
            guards.refuse(w.draft, Place(*node.span[:3]), "65535" if position else "INT32_MAX")
        return w.cast_back(node, body, "braces refuse to narrow it") if is_braced and w.is_changed(node) else None
    if position is None:
        return None
    if definitions := callees.candidates(w.types, user, body):
        return _called(w, value, user, definitions, position, is_braced)
    if isinstance(user, ir.Construct):
        return _element(w, value, user, position, is_braced)
    if isinstance(user, ir.Call) and library.takes(w, value, user, position):
        return None
    return _unseen(w, value, user, position)


def _name(user: callees.User) -> str:
    callee = callees.named(user)
    return last_name(getattr(callee, "name", "")) or "the callee"


def _unseen(w: Widening, value: Value, user: callees.User, position: int) -> None:
    node, body, reach = value
    name = _name(user)
    kinds = declarations.parameter_types(w.draft, user, name, position)
    if len(kinds) == 1 and (kind := kinds.pop()) != ir.UNKNOWN and (reach is not Reach.PASSES or not is_narrow(kind)):
        return conversions.converted(w, value, kind)
    if reach is Reach.PASSES and not w.is_changed(node):
        raise Unsure(f"the parameters of `{name}` are not visible")
    if w.is_changed(node):
        is_const = isinstance(node, ir.Local) and w.types.is_const(body.variables[node.slot])
        if _is_lvalue(node) and (not is_const or name in _TAKE_ADDRESSES):
            raise Unsure(f"`{name}` is not visible, and may take {w.quote(node)} by reference")
        conversions.hand_over(w, value, f"`{name}` is not visible, and may be overloaded")
    return None


def _is_lvalue(node: ir.Expr) -> bool:
    if isinstance(node, ir.Choice):
        return _is_lvalue(node.then) and _is_lvalue(node.otherwise)
    return isinstance(node, ir.Local | ir.Member | ir.Index) or (isinstance(node, ir.Assign) and not node.postfix)


def _called(
    w: Widening, value: Value, user: callees.User, definitions: list[Definition], position: int, is_braced: bool
) -> None:
    node, body, reach = value
    name, function = _name(user), definitions[0].function
    inner = w.draft.code.body(definitions[0]) if function.name else body
    params = [callees.parameter(each.function, position) for each in definitions]
    is_bound = any(isinstance(param.type, ir.Reference) and not param.type.const for param in params)
    if w.is_changed(node) and (is_bound or position in getattr(user, "writes", ())):
        if _is_lvalue(node):
            raise Unsure(f"`{name}` takes {w.quote(node)} by reference")
        return conversions.hand_over(w, value, f"`{name}` takes {w.quote(node)} by reference")
    kinds = {w.types.resolve(p.type.to if isinstance(p.type, ir.Reference) else p.type, inner) for p in params}
    declared = declarations.parameter_types(w.draft, user, function.name, position)
    is_overloaded = len(kinds) > 1 or len(declared) > 1
    kind = kinds.pop()
    if id(params[0]) in w.draft.wide:
        signatures.parameter(w, function, inner, params[0], reach)
    elif any(templates.deduces(each.function, user, position) for each in definitions):
        if w.is_changed(node) and (len(definitions) > 1 or not templates.takes_wider(w, value, user, inner, function)):
            w.keep(value, f"`{name}` deduces a type from {w.quote(node)}")
        return None
    elif reach is Reach.PASSES and (is_narrow(kind) or not (w.is_changed(node) or is_wide(kind))):
        if len(definitions) > 1 or is_overloaded:
            raise Unsure(f"`{name}` is overloaded")
        signatures.parameter(w, function, inner, params[0], reach)
    elif w.is_changed(node) and (is_overloaded or (len(definitions) > 1 and _is_ranked(definitions))):
        conversions.require_not_cut(w, value)
        return w.keep(value, f"`{name}` is overloaded")
    elif is_narrow(kind):
        conversions.require_not_cut(w, value)
    if id(params[0]) in w.draft.wide:
        kind = ir.Int(64, w.draft.wide[id(params[0])])
        if not is_braced:
            return None
    if w.is_changed(node) and not callees.is_dim3(kind) and w.types.is_class(kind, inner):
        return conversions.hand_over(w, value, f"`{name}` converts {w.quote(node)} to a class")
    return conversions.converted(w, value, templates.given(function, user, kind), is_braced=is_braced)


def _is_ranked(definitions: list[Definition]) -> bool:
    """Whether the overloads differ in how many parameters are templates, so that a conversion could tip the choice."""
    return len({bool(each.function.template) for each in definitions}) > 1


def _element(w: Widening, value: Value, user: ir.Construct, position: int, is_braced: bool) -> None:
    node, body, _ = value
    kind, owner = w.types.resolve(user.type, body), body.parent(user)
    if kind == ir.AUTO and isinstance(owner, ir.Variable):
        kind = w.types.resolve(owner.type, body)
    records = w.types.classes(kind, body)
    element: ir.Type = ir.UNKNOWN
    if isinstance(kind, ir.Array):
        element = kind.of
    elif len(records) == 1 and not (records[0].bases or records[0].prototypes or user.fields):
        members = [field.type for field in records[0].fields if field.storage == "auto"]
        if all(isinstance(each, ir.Int | ir.Float | ir.Pointer) for each in members[: position + 1]):
            element = members[position] if position < len(members) else ir.UNKNOWN
    if is_braced and isinstance(element, ir.Int | ir.Float):
        return conversions.converted(w, value, element, is_braced=True)
    if not is_braced:
        return _unseen(w, value, user, position)
    if w.is_changed(node):
        if records and any(isinstance(field.type, ir.Reference) for record in records for field in record.fields):
            raise Unsure(f"a reference may be bound to {w.quote(node)}")
        conversions.hand_over(w, value, f"braces refuse to narrow {w.quote(node)}")
    return None
