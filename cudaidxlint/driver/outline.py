"""Reduces a unit to what the planner needs."""

from __future__ import annotations

from cudaidxlint.driver.tasks import Outline
from cudaidxlint.engine.entries import modelled
from cudaidxlint.engine.machine import CUDA_FILES
from cudaidxlint.engine.program import holder_of, last_name
from cudaidxlint.engine.syntax import is_offered, needs_caller
from cudaidxlint.ir import nodes as ir
from cudaidxlint.ir.walk import walk
from cudaidxlint.limits import LARGE, MODEST_SIZE
from cudaidxlint.workspace.library import Library

_TELLING = frozenset(
    {ir.Lambda, ir.Global, ir.Named, ir.Call, ir.Launch, ir.Builtin, ir.Index, ir.Binary, ir.Assign, ir.Const}
)


def outline(unit: ir.Unit, library: Library) -> list[Outline]:
    found = [_function(function, unit, library, in_class=False) for function in unit.functions]
    for record in unit.records:
        methods = (_function(method, unit, library, in_class=True) for method in record.methods)
        found += [
            each._replace(owner=record.name, needs_caller=True) if record.template and each.acts else each
            for each in methods
        ]
    guarding = {function.name for function in found if function.guards}
    found = [function._replace(guards=function.guards or not guarding.isdisjoint(function.calls)) for function in found]
    for instance in unit.instantiations:
        if not any(isinstance(arg, ir.Int) and arg.bits >= 32 for arg in instance.of.args):
            # It tells nothing about index types, and must not stand in for the function's real callers.
            continue
        name = last_name(instance.of.name)
        alike = _signature(name, instance.of.args)
        own = Outline(instance.span.start, "", "host", frozenset({name}), is_open=True, instance=alike)
        found.append(own._replace(constants=_constants(instance.of.args)))
    return [*found, Outline(-1, "", "both", frozenset(), escaping=unit.escaping)] if unit.escaping else found


def _function(function: ir.Function, unit: ir.Unit, library: Library, *, in_class: bool) -> Outline:
    names = set()
    acts = computes = guards = is_open = multiplies = False
    for node in filter(lambda node: type(node) in _TELLING, walk(function.body)):
        is_open |= _hands_on_device_code(node)
        match node:
            case ir.Global():
                names.add(("" if node.args else "&") + last_name(node.name))
            case ir.Named():
                names.add(last_name(node.name))
            case ir.Call(callee=ir.Member() | ir.Global() as callee):
                names.add(last_name(callee.name))
                acts |= isinstance(callee, ir.Global) and holder_of(callee) in library.allocation
            case ir.Call():
                is_open = True
            case ir.Launch():
                acts = True
            case ir.Builtin() | ir.Index() | ir.Binary(op="*" | "+" | "<<") | ir.Assign(op="*" | "+"):
                computes = True
                guards |= isinstance(node, ir.Binary) and node.op == "<<" and isinstance(node.left, ir.Const)
                multiplies |= isinstance(node, ir.Binary) and node.op == "*"
            case ir.Binary(op="<" | "<=" | ">" | ">=" | "==", left=ir.Call() | ir.Member(), right=ir.Const(value=most)):
                guards |= most >= MODEST_SIZE
            case ir.Const():
                guards |= isinstance(node.value, int) and node.value >= LARGE
    # A functor is known by its class.
    name = last_name(function.scope) if function.name.startswith("operator") else function.name
    acts |= not names.isdisjoint(library.allocation)
    # In a file for the GPU, a product of sizes is likely on its way there.
    is_open |= multiplies and function.span.path.endswith(CUDA_FILES)
    guards |= "numeric_limits" in names or not names.isdisjoint(library.predicate)
    # A host template in a source file is instantiated there, for callers elsewhere.
    is_compiled = function.kind == "host" and function.span.path.endswith((".cu", ".hip", ".cc", ".cpp"))
    is_local = function.internal or (bool(function.template) and not is_compiled) or function.kind in ("device", "both")
    is_local |= in_class and not acts
    is_idle = function.kind != "kernel" and not (acts or computes or names)
    needs = needs_caller(function) and not is_idle
    forwards = function.specializes and function.kind == "host" and not (acts or computes or guards)
    alike, given = _signature(name, function.specializes) if forwards else "", function.specializes
    if not alike and (template := _wrapped_template(function)):
        alike, given = _signature(f"{template.name}()", template.args), template.args
    is_open |= not names.isdisjoint(modelled(library.models))
    is_exported = is_offered(function) or (
        function.name in unit.escaping and function.kind == "host" and not function.template
    )
    traits = (acts, is_open, needs, guards, is_local)
    return Outline(
        function.span.start,
        name,
        function.kind,
        frozenset(names),
        *traits,
        alike,
        is_exported,
        _constants(given),
    )


def _wrapped_template(function: ir.Function) -> ir.Global | None:
    """If it is there only to instantiate one, as for a table of launchers. It has no number of its own to convert."""
    if function.kind != "host" or function.template:
        return None
    match function.body:
        case (
            ir.Eval(ir.Call(ir.Global(args=(_, *_)) as callee, args))
            | ir.Return(ir.Call(ir.Global(args=(_, *_)) as callee, args)),
        ):
            kinds = (each.type.to if isinstance(each.type, ir.Reference) else each.type for each in function.params)
            has_numbers = any(isinstance(kind, ir.Int) and kind.bits > 1 for kind in kinds)
            return callee if not has_numbers and all(isinstance(arg, ir.Local) for arg in args) else None
    return None


def _hands_on_device_code(node: object) -> bool:
    """A lambda for the device, or a function of the project that is followed by what may be its arguments."""
    if isinstance(node, ir.Call) and len(node.args) > 2:
        given = (arg.operand if isinstance(arg, ir.Cast | ir.Unary) else arg for arg in node.args)
        named = (at for at, arg in enumerate(given) if isinstance(arg, ir.Global) and arg.homes)
        return any(isinstance(arg, ir.Local) for at in named for arg in node.args[at:])
    return isinstance(node, ir.Lambda) and node.function.kind == "device"


def _signature(name: str, args: tuple[object, ...]) -> str:
    return f"{name}{[tuple(arg) for arg in args if isinstance(arg, ir.Int) and arg.bits >= 32]}"


def _constants(args: tuple[object, ...]) -> tuple[int, ...]:
    return tuple(int(arg.value) for arg in args if isinstance(arg, ir.Const))
