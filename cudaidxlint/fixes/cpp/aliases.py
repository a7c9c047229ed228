"""Whether a variable can change other than by an assignment that names it."""

from __future__ import annotations

from cudaidxlint.fixes.body import Body
from cudaidxlint.fixes.cpp import callees
from cudaidxlint.fixes.inference import Types, callee_name
from cudaidxlint.ir import nodes as ir


def is_aliased(types: Types, variable: ir.Variable, body: Body) -> bool:
    if isinstance(variable.type, ir.Reference):
        return not variable.type.const
    return not types.is_const(variable) and any(may_change(types, use, body) for use in body.uses[variable.slot])


def may_change(types: Types, node: ir.Expr, body: Body) -> bool:
    """Whether the use of an lvalue binds a reference to it, takes its address, or changes a part of it."""
    match parent := body.parent(node):
        case ir.Unary("&") | ir.ForEach() | ir.Unpack():
            return True
        case ir.Variable(type=kind) | ir.Cast(kind):
            return _binds(kind)
        case ir.Return():
            return _binds(body.holder(node).result)
        case ir.Choice(condition):
            return node is not condition and _changes_part(types, parent, body)
        case ir.Member() | ir.Index() if node is parent.base:
            return _holds_parts(types, parent, body) and _changes_part(types, parent, body)
        case ir.Call(callee) if node is callee:
            return isinstance(node, ir.Member) and not _only_reads(types, parent, body)
        case ir.Call() | ir.Construct():
            position = callees.position_in(parent, node) or 0
            if definitions := callees.candidates(types, parent, body):
                return any(_binds(callees.parameter(each.function, position).type) for each in definitions)
            return isinstance(parent, ir.Call) and not callees.takes_values(callee_name(parent))
    return False


def _binds(kind: ir.Type) -> bool:
    return isinstance(kind, ir.Reference) and not kind.const


def _holds_parts(types: Types, part: ir.Member | ir.Index, body: Body) -> bool:
    """As opposed to pointing at them."""
    kind = types.of(part.base, body)
    return not isinstance(kind, ir.Pointer) and (isinstance(part, ir.Member) or kind != ir.UNKNOWN)


def _changes_part(types: Types, part: ir.Expr, body: Body) -> bool:
    parent = body.parent(part)
    return (isinstance(parent, ir.Assign) and parent.target is part) or may_change(types, part, body)


def _only_reads(types: Types, call: ir.Call, body: Body) -> bool:
    definitions = callees.candidates(types, call, body)
    return bool(definitions) and all(types.is_const_method(each.function) for each in definitions)
