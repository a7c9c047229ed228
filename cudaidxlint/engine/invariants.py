"""What a class's own code guarantees of a field that nothing else can write."""

from __future__ import annotations

from typing import TypeGuard

from cudaidxlint.engine import calls, memory, syntax, templates
from cudaidxlint.engine.machine import Machine
from cudaidxlint.engine.overloading import Callee
from cudaidxlint.engine.values import Class, Num, Obj, Ptr, Scope, Value
from cudaidxlint.ir import nodes as ir
from cudaidxlint.ir.updates import place_key
from cudaidxlint.ir.walk import walk
from cudaidxlint.limits import CHECKING_FUNCTION
from cudaidxlint.solver.network import Network


def limit_of_field(m: Machine, record: ir.Record, name: str) -> int | None:
    """The greatest value that any constructor or method leaves in it, whatever their arguments."""
    known: dict[str, int | None] = m.program.derived(record, _no_limits)
    if name not in known:
        known[name] = None
        writers = _writers(m, record, name)
        limits = [_left_by(m.sibling(writer), record, writer, name) for writer in writers]
        default = next(field.init for field in record.fields if field.name == name)
        if default is not None:
            limits.append(int(default.value) if isinstance(default, ir.Const) else None)
        known[name] = max(limit or 0 for limit in limits) if writers and None not in limits else None
    return known[name]


def _no_limits(record: ir.Record) -> dict[str, int | None]:
    return {}


def _writers(m: Machine, record: ir.Record, name: str) -> list[ir.Function]:
    """None at all if one of them cannot be followed."""
    elsewhere = [m.program.methods(record, declared) for declared in record.prototypes]
    if not all(elsewhere):
        return []
    found = []
    for method in {id(f): f for f in (*record.methods, *(f for functions in elsewhere for f in functions))}.values():
        nodes = list(walk(method.body))
        lent = [node.operand for node in nodes if isinstance(node, ir.Unary) and node.op == "&"]
        lent += [arg for node in nodes if isinstance(node, ir.Call) and _may_write(node) for arg in node.args]
        if isinstance(method.result, ir.Reference) and not method.result.const:
            lent += [node.value for node in nodes if isinstance(node, ir.Return) and node.value]
        targets = [node.target for node in nodes if isinstance(node, ir.Assign)]
        is_set = any(isinstance(target, ir.Member) and target.name == name for target in targets)
        if ("this", name) in map(place_key, lent) or (is_set and len(nodes) > CHECKING_FUNCTION) or method.lost:
            return []
        found += [method] if is_set else []
    return found


def _may_write(call: ir.Call) -> bool:
    return bool(call.writes) or (isinstance(call.callee, ir.Global) and call.callee.name.endswith("swap"))


def _left_by(m: Machine, record: ir.Record, writer: ir.Function, name: str) -> int | None:
    kind = Class(record.name, (), record)
    templates.complete(m, record.template, kind.scope)
    scope = Scope(writer.span.path, writer.scope, kind.scope)
    templates.complete(m, writer.template, scope)
    this = m.fresh(kind, "this", "opaque")
    calls.execute(m, Callee(writer, scope), calls.parameters(m, Callee(writer, scope), []), writer.span, this)
    value = memory.field(m, this, name).value
    if not isinstance(value, Num) or value.steps & m.record.open:
        return None
    net = Network([known.term for known in m.state.path], [value.term])
    return int(net.hi[net.place[value.term]]) if net.start() else 0


def construct(m: Machine, kind: Class, this: Obj, user: ir.Function) -> None:
    """An object from outside has passed the checks of its constructor."""
    constructors = [f for f in kind.record.methods if f.name == kind.name] if kind.record else []
    if len(constructors) == 1 and user is not constructors[0] and syntax.traits(constructors[0]).only_checks:
        scope = Scope(kind.scope.path, constructors[0].scope, kind.scope)
        templates.complete(m, constructors[0].template, scope)
        calls.invoke(m, Callee(constructors[0], scope), [], user.span, this)
        m.state.live = True


def assume_constructed(m: Machine, argument: Value, user: ir.Function) -> None:
    """Where only the constructor writes the integers, an argument keeps the relations between them that it checks."""
    obj = memory.element(m, argument.target, argument.offset, None).value if _is_object_pointer(argument) else argument
    if isinstance(obj, Obj) and isinstance(obj.type, Class) and (record := obj.type.record):
        integers = [field.name for field in record.fields if isinstance(field.type, ir.Int)]
        writers = ([f.name for f in _writers(m, record, name)] if name in record.sealed else [] for name in integers)
        if len(integers) > 1 and all(names == [record.name] for names in writers):
            construct(m, obj.type, obj, user)


def _is_object_pointer(value: Value) -> TypeGuard[Ptr]:
    return (
        isinstance(value, Ptr)
        and isinstance(kind := memory.element_type(value.target.type), Class)
        and bool(kind.record and kind.record.sealed)
    )
