"""Questions about a piece of IR that need no execution."""

from __future__ import annotations

from typing import NamedTuple

from cudaidxlint.ir import nodes as ir
from cudaidxlint.ir.updates import place_key
from cudaidxlint.ir.walk import walk
from cudaidxlint.limits import CHECKING_FUNCTION, SMALL_FUNCTION

_PRIVATE = frozenset({"detail", "details", "internal", "impl"})
"""Namespaces that by convention are no part of an interface."""


class Traits(NamedTuple):
    is_small: bool
    is_float_math: bool
    """It reads no built-in and no memory, and does not return an integer."""
    needs_caller: bool
    only_checks: bool
    """It has a guard, and calls next to nothing."""
    has_loop: bool
    is_formula: bool
    """A template that only passes values on, and whose result's type depends on all that it calls."""
    has_calls: bool
    """Of the project's functions, or of methods."""


def needs_caller(function: ir.Function) -> bool:
    """Whether a caller can tell anything about the function's integers, beyond the sizes of its tensors."""
    if function.template or function.specializes or function.kind != "host":
        return True
    structs = set()
    for param in function.params:
        kind = param.type.to if isinstance(param.type, ir.Reference) else param.type
        if (isinstance(kind, ir.Int) and kind.bits >= 32) or (isinstance(kind, ir.Named) and kind.name == "dim3"):
            return True
        if isinstance(kind, ir.Named) and kind.home:
            structs.add(param.slot)
    methods, fields = set(), set()
    for node in walk(function.body) if structs else ():
        if isinstance(node, ir.Call):
            methods.add(id(node.callee))
        elif isinstance(node, ir.Launch) and any(
            isinstance(a, ir.Local) and a.slot in structs for a in node.args or ()
        ):
            return True
        elif (
            isinstance(node, ir.Member) and id(node) not in methods and place_key(node.base) in {(s,) for s in structs}
        ):
            fields.add(node.name)
    return len(fields) > 1


def is_offered(function: ir.Function) -> bool:
    """Whether code that we do not see may call it. In a header, that goes for a launcher and not for its helpers."""
    if function.kind != "host" or function.template or not function.exported:
        return False
    is_meant = not function.inline or any(isinstance(node, ir.Launch) for node in walk(function.body))
    return is_meant and _PRIVATE.isdisjoint(function.scope.split("::"))


def traits(function: ir.Function) -> Traits:
    nodes = list(walk(function.body))
    kinds = [type(node) for node in nodes]
    calls = (node.expr for node in nodes if isinstance(node, ir.Eval) and isinstance(node.expr, ir.Call))
    delegates = any(isinstance(call.callee, ir.Global) and call.callee.homes and len(call.args) > 1 for call in calls)
    present = set(kinds)
    is_float_math = not present & {ir.Builtin, ir.Index, ir.Launch, ir.This} and not isinstance(function.result, ir.Int)
    only_checks = (
        bool(present & {ir.Guard, ir.Abort})
        and ir.Launch not in present
        and len(kinds) < CHECKING_FUNCTION
        and not delegates
    )
    is_small = len(kinds) < SMALL_FUNCTION and ir.Launch not in present and not (delegates and function.kind == "host")
    result = function.result.to if isinstance(function.result, ir.Reference) else function.result
    is_deduced = result == ir.AUTO or isinstance(result, ir.DeclType)
    is_plain = not present & {ir.Builtin, ir.Index, ir.Launch, ir.Loop} and function.kind != "host"
    is_formula = is_deduced and is_plain and bool(function.name) and bool(function.template or ir.This in present)
    callees = (node.callee for node in nodes if isinstance(node, ir.Call))
    has_calls = any(not isinstance(callee, ir.Global) or callee.homes for callee in callees)
    has_loop = ir.Loop in present
    return Traits(is_small, is_float_math, needs_caller(function), only_checks, has_loop, is_formula, has_calls)


def dispatches(node: ir.If) -> bool:
    """Whether a branch picks between two ways of doing the same work."""

    def selects(arm: tuple[object, ...]) -> bool:
        return any(
            isinstance(p, ir.Launch | ir.Alias) or (isinstance(p, ir.Global) and bool(p.args)) for p in walk(arm)
        )

    def callees(arm: tuple[object, ...]) -> set[str]:
        calls = (part.expr for part in arm if isinstance(part, ir.Eval) and isinstance(part.expr, ir.Call))
        return {call.callee.name for call in calls if isinstance(call.callee, ir.Global | ir.Local | ir.Member)}

    if node.otherwise:
        return (selects(node.then) and selects(node.otherwise)) or bool(callees(node.then) & callees(node.otherwise))
    return bool(node.then) and isinstance(node.then[-1], ir.Return) and selects(node.then)


def with_condition(loop: ir.Loop) -> ir.Loop:
    """An endless loop that begins with `if (done) break;` or `return;` is a loop while not done."""
    is_endless = loop.condition is None or (isinstance(loop.condition, ir.Const) and loop.condition.value)
    first = loop.body[0] if loop.body else None
    if is_endless and isinstance(first, ir.If) and len(first.then) == 1 and not first.otherwise:
        leave = first.then[0]
        if (isinstance(leave, ir.Jump) and leave.kind == "break") or (isinstance(leave, ir.Return) and not leave.value):
            return loop._replace(
                condition=ir.Unary("!", first.condition, first.condition.span), body=loop.body[1:], test_first=True
            )
    return loop


def refuses(node: ir.If) -> bool:
    """Whether one side of a branch gives up."""
    for arm in (node.then, node.otherwise):
        last = arm[-1] if arm else None
        if isinstance(last, ir.Return) or (isinstance(last, ir.Eval) and isinstance(last.expr, ir.Abort)):
            return True
    return False


def takes_a_list(record: ir.Record) -> bool:
    params = (param for method in record.methods if method.name == record.name for param in method.params)
    return any(
        isinstance(part, ir.Named) and part.name.endswith("initializer_list")
        for p in params
        for part in walk((p.type,))
    )


def raises(node: ir.If) -> bool:
    last = node.then[-1] if node.then and not node.otherwise else None
    return isinstance(last, ir.Eval) and isinstance(last.expr, ir.Abort)


def effects(function: ir.Function) -> tuple[tuple[int, ...], tuple[str, ...]]:
    """The positions of the parameters through which it may change its caller's values, and the fields that it sets."""
    keys = [key for node in walk(function.body) if isinstance(node, ir.Assign) and (key := place_key(node.target))]
    assigned = {key[0] for key in keys}
    positions = []
    for at, param in enumerate(function.params):
        is_mutable = isinstance(param.type, ir.Reference) and not param.type.const
        is_number = isinstance(param.type, ir.Reference) and isinstance(param.type.to, ir.Int)
        if (is_mutable and is_number) or (
            param.slot in assigned and (is_mutable or isinstance(param.type, ir.Pointer))
        ):
            positions.append(at)
    return tuple(positions), tuple(dict.fromkeys(str(key[1]) for key in keys if key[0] == "this" and key[1:]))


def has_tests(loop: ir.Loop) -> bool:
    return any(isinstance(node, ir.Guard | ir.If) for node in walk(loop.body))
