"""Lowers one function that outside code may call, or one kernel without a launch, for any arguments."""

from __future__ import annotations

import ast
from collections.abc import Sequence

from cudaidxlint.frontends.triton import kernels, layouts, names, syntax, tuning
from cudaidxlint.frontends.triton.context import Context
from cudaidxlint.frontends.triton.modules import Def, bindings_of
from cudaidxlint.frontends.triton.pruning import prune
from cudaidxlint.frontends.triton.values import Class, Foreign, Function, Scope, Spread, Value, is_static
from cudaidxlint.ir import nodes as ir

Nesting = Sequence[Def | ast.ClassDef]


def function_in(cx: Context, node: Def, around: Nesting) -> Function:
    """The function, in the scopes that hold its definition."""
    scope = cx.scope
    for outer in around:
        if isinstance(outer, ast.ClassDef):
            scope = names.class_scope(cx, Class(outer, scope))
        else:
            scope = Scope(scope.module, scope, _inputs(cx, Function(outer, scope), None), bindings_of(outer.body))
            scope.shared = syntax.nonlocals(outer)
    with cx.using(scope=scope):
        function: Function = names.define(cx, node)
    return function


def host(cx: Context, node: Def | ast.Module, around: Nesting) -> ir.Function:
    if isinstance(node, ast.Module):
        name, span, scope = "<module>", ir.Span(cx.home.path, 0, len(cx.home.content)), Scope(cx.home, cx.scope)
    else:
        function = function_in(cx, node, around)
        is_method = around and isinstance(around[-1], ast.ClassDef) and function.scope.parent
        owner = Class(around[-1], function.scope.parent) if is_method else None  # type: ignore[arg-type]
        name, span = node.name, cx.home.span(node)
        scope = Scope(cx.home, function.scope, _inputs(cx, function, owner))
    scope.is_entry = True
    cx.scope, cx.stack, cx.span = scope, [node], span
    cx.run(node.body)
    return ir.Function(name, "", "host", (), ir.VOID, _whole(cx, cx.out), span)


def alone(cx: Context, kernel: Function, *, is_launched: bool) -> ir.Function:
    """`is_launched` says that some code names it, so that its real grid and arguments may be far smaller."""
    bound = _inputs(cx, kernel, None)
    tuning.supply(cx, kernel, bound, set())
    cx.guesses_the_grid = is_launched
    function, args = kernels.lower(cx, kernel, bound)
    pairs = zip(function.params, args, strict=True)
    passed = [each._replace(init=arg) for each, arg in pairs if not (type(arg) is ir.Local and arg.slot == each.slot)]
    cx.span = function.span
    body = _whole(cx, [*cx.out, *passed, *function.body])
    return function._replace(kind="device" if syntax.traits(kernel.node).has_result else "kernel", params=(), body=body)


def _whole(cx: Context, body: list[ir.Stmt]) -> tuple[ir.Stmt, ...]:
    live: set[int] = set()
    kept = prune([*cx.prologue, *body], live, cx.instead)
    return (*layouts.inputs(cx, live), *kept)


def _inputs(cx: Context, function: Function, owner: Class | None) -> dict[str, Value]:
    node, module = function.node, function.scope.module
    found: dict[str, Value] = {}
    for parameter, default in syntax.parameters(node):
        value = found[parameter.arg] = Foreign(parameter.arg, module.span(parameter), is_input=True)
        note = ast.unparse(parameter.annotation) if parameter.annotation else ""
        value.is_tensor = "Tensor" in note and not any(
            word in note.lower() for word in ("list", "tuple", "int |", "| int")
        )
        value.default = default.value if isinstance(default, ast.Constant) and is_static(default.value) else None
        if owner and len(found) == 1 and not syntax.has_decorator(node, "staticmethod"):
            value.owner = owner
    if node.args.vararg:
        found[node.args.vararg.arg] = (Spread(Foreign(node.args.vararg.arg, cx.span, is_input=True)),)
    if node.args.kwarg:
        found[node.args.kwarg.arg] = Foreign(node.args.kwarg.arg, cx.span, is_input=True)
    return found
