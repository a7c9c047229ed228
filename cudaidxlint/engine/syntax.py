"""Questions about a piece of IR that need no execution."""

from __future__ import annotations

from typing import NamedTuple

from cudaidxlint.ir import nodes as ir
from cudaidxlint.ir.walk import walk


class Traits(NamedTuple):
    is_small: bool
    is_float_math: bool
    """It reads no built-in and no memory, and does not return an integer."""
    needs_caller: bool
    only_checks: bool
    """It has a guard, and calls next to nothing."""
    has_loop: bool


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


def traits(function: ir.Function) -> Traits:
    nodes = list(walk(function.body))
    kinds = [type(node) for node in nodes]
    calls = (node.expr for node in nodes if isinstance(node, ir.Eval) and isinstance(node.expr, ir.Call))
    delegates = any(isinstance(call.callee, ir.Global) and call.callee.homes and len(call.args) > 1 for call in calls)
    present = set(kinds)
    is_float_math = not present & {ir.Builtin, ir.Index, ir.Launch, ir.This} and not isinstance(function.result, ir.Int)
    only_checks = (
        bool(present & {ir.Guard, ir.Abort}) and ir.Launch not in present and len(kinds) < 400 and not delegates
    )
    is_small = len(kinds) < 60 and ir.Launch not in present and not (delegates and function.kind == "host")
    return Traits(is_small, is_float_math, needs_caller(function), only_checks, ir.Loop in present)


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


class Update(NamedTuple):
    """The assignments of a loop to one variable or field that outlives a turn."""

    target: ir.Expr
    assignments: tuple[ir.Assign, ...]
    step: tuple[str, ir.Expr] | None
    """`+` or `-` and the amount, if each turn moves it by the same amount exactly once."""
    follows: bool
    """The loop's step sets it from other variables."""


def place_key(expr: ir.Expr) -> tuple[object, ...] | None:
    """Names a variable, or a field of one."""
    if isinstance(expr, ir.Local):
        return (expr.slot,)
    if isinstance(expr, ir.This):
        return ("this",)
    if isinstance(expr, ir.Member) and (base := place_key(expr.base)):
        return (*base, expr.name)
    return None


def slots(node: tuple[object, ...]) -> set[int]:
    return {part.slot for part in walk(node) if isinstance(part, ir.Local)}


def comma_parts(expr: ir.Expr | None) -> list[ir.Expr]:
    if isinstance(expr, ir.Binary) and expr.op == ",":
        return comma_parts(expr.left) + comma_parts(expr.right)
    return [] if expr is None else [expr]


def _certain(expr: ir.Expr) -> list[object]:
    """The parts of an expression that run whenever it does."""
    parts = list(walk(expr))
    is_lazy = any(
        isinstance(p, ir.Choice | ir.Lambda) or (isinstance(p, ir.Binary) and p.op in ("&&", "||")) for p in parts
    )
    return list(comma_parts(expr)) if is_lazy else parts


def updates(loop: ir.Loop) -> list[Update]:
    inner: set[object] = set()
    found: dict[tuple[object, ...], list[ir.Assign]] = {}
    continues = False
    for node in walk((loop.condition, loop.body, loop.step)):
        if isinstance(node, ir.Variable):
            inner.add(node.slot)
        elif isinstance(node, ir.Jump):
            continues |= node.kind == "continue"
        elif isinstance(node, ir.Assign) and (key := place_key(node.target)) and key[0] not in inner:
            found.setdefault(key, []).append(node)
    in_step = comma_parts(loop.step)
    in_body = [] if continues else [p for s in loop.body if isinstance(s, ir.Eval) for p in _certain(s.expr)]
    every_turn = {id(part) for part in (*in_step, *in_body)}

    def is_invariant(expr: ir.Expr) -> bool:
        keys = (place_key(part) for part in walk(expr) if isinstance(part, ir.Local | ir.Member))
        has_effects = any(isinstance(part, ir.Assign) for part in walk(expr))
        return not has_effects and not any(key and (key in found or key[0] in inner) for key in keys)

    result = []
    for key, assignments in found.items():
        only = assignments[0]
        step = _step(only, key) if len(assignments) == 1 and id(only) in every_turn else None
        follows = len(assignments) == 1 and not only.op and not step and any(only is part for part in in_step)
        result.append(
            Update(only.target, tuple(assignments), step if step and is_invariant(step[1]) else None, follows)
        )
    return result


def _step(assignment: ir.Assign, key: tuple[object, ...]) -> tuple[str, ir.Expr] | None:
    value = assignment.value
    if assignment.op in ("+", "-"):
        return assignment.op, value
    if not assignment.op and isinstance(value, ir.Binary) and value.op in ("+", "-"):
        if place_key(value.left) == key:
            return value.op, value.right
        if place_key(value.right) == key and value.op == "+":
            return "+", value.left
    return None


def assigns(expr: ir.Expr) -> bool:
    return any(isinstance(part, ir.Assign) for part in walk(expr))
