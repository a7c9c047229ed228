"""Executes statements."""

from __future__ import annotations

import ast
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

from cudaidxlint.frontends.triton import (
    branches,
    conditions,
    effects,
    expressions,
    loops,
    names,
    numbers,
    sequences,
    syntax,
)
from cudaidxlint.frontends.triton.context import DEAD, Context, Exit, Returned
from cudaidxlint.frontends.triton.modules import MUTATORS, Import, bound_by
from cudaidxlint.frontends.triton.values import Either, Foreign, Grid, Number, Sizes, Spread, Value, is_static
from cudaidxlint.ir import nodes as ir


def run(cx: Context, body: Sequence[ast.stmt]) -> Exit:
    return in_turn(cx, [partial(_statement, cx, node) for node in body])


def in_turn(cx: Context, actions: Sequence[Callable[[], Exit]]) -> Exit:
    for at, action in enumerate(actions):
        way = action()
        if isinstance(way, Returned) and way.when is not True:
            done = way._replace(when=True)
            rest = partial(in_turn, cx, actions[at + 1 :])
            return branches.branch(cx, way.when, partial(_constant, done), rest)
        if way is not None:
            return way
    return None


def _constant(way: Exit) -> Exit:
    return way


def _statement(cx: Context, node: ast.stmt) -> Exit:
    handler = _HANDLERS.get(type(node))
    outer, cx.span = cx.span, cx.scope.module.span(node)
    way = handler(cx, node) if handler else None
    cx.span = outer
    return way


def assign(cx: Context, target: ast.expr, value: Value) -> None:
    match target:
        case ast.Name(name):
            cx.scope.names[name] = _held(cx, value, name)
        case ast.Tuple(parts) | ast.List(parts):
            _unpack(cx, parts, value)
        case ast.Attribute(base, name) if isinstance(owner := cx.eval(base), Foreign):
            effects.set_field(cx, owner, name, _held(cx, value, ""))
        case ast.Subscript(base, key):
            _set_item(cx, base, key, value)


def _set_item(cx: Context, base: ast.expr, key: ast.expr, value: Value) -> None:
    old, at = cx.eval(base), key.value if isinstance(key, ast.Constant) else cx.eval(key)
    if isinstance(base, ast.Name) and isinstance(old, dict) and is_static(at):
        effects.become(cx, base.id, old, {**old, at: _held(cx, value, "")})
    elif isinstance(old, Foreign) and is_static(at):
        old.parts.pop(("part", at), None)
    else:
        effects.forget(cx, old)


def _held(cx: Context, value: Value, name: str) -> Value:
    """An input takes the name of the first variable that holds it."""
    if isinstance(value, Grid):
        held = Grid(_held(cx, item, "") for item in value)
        held.spans = value.spans
        return value if all(a is b for a, b in zip(held, value, strict=True)) else held
    if name:
        _call_it(value, name)
    is_launcher = cx.scope.is_entry or bool(cx.stack and cx.stack[-1] in cx.record.launchers)
    if name.strip("_") and is_launcher and not cx.in_kernel and isinstance(value, Number) and len(value.symbols) == 1:
        symbol = value.symbols[0]
        if isinstance(value.expr, ir.Local) and value.expr.slot == symbol.slot and not symbol.is_named:
            symbol.name, symbol.is_named = name, True
    return numbers.hold(cx, value, name)


def _call_it(value: Value, name: str) -> None:
    """A value that was known only by the code that made it."""
    if isinstance(value, Either):
        _call_it(value.first, name)
        _call_it(value.second, name)
    elif isinstance(value, Foreign) and not value.name.isidentifier() and not value.is_input:
        if value.shape and value.shape.name == value.name:
            value.shape.name = name
        value.name = name


def _unpack(cx: Context, targets: list[ast.expr], value: Value) -> None:
    star = next((at for at, target in enumerate(targets) if isinstance(target, ast.Starred)), None)
    if star is None:
        values = sequences.unpacked(cx, value, len(targets))
    else:
        after = len(targets) - star - 1
        whole = value if isinstance(value, Sizes) else sequences.items(cx, value)
        places = (*range(star), slice(star, -after or None), *range(-after, 0))
        values = tuple(sequences.item(cx, whole, place) for place in places)
    for target, part in zip(targets, values, strict=True):
        assign(cx, target.value if isinstance(target, ast.Starred) else target, part)


def _assign(cx: Context, node: ast.Assign) -> Exit:
    value = cx.eval(node.value)
    for target in node.targets:
        assign(cx, target, value)
    return None


def _annotated(cx: Context, node: ast.AnnAssign) -> Exit:
    if node.value:
        assign(cx, node.target, cx.eval(node.value))
    return None


def _update(cx: Context, node: ast.AugAssign) -> Exit:
    op = expressions.OPERATORS[type(node.op)]
    old = cx.eval(node.target)
    assign(cx, node.target, expressions.operate(cx, op, old, cx.eval(node.value)))
    if isinstance(old, dict) and isinstance(node.target, ast.Name):
        effects.become(cx, node.target.id, old, cx.scope.names[node.target.id])
    return None


def _evaluate(cx: Context, node: ast.Expr) -> Exit:
    match node.value:
        case ast.Call(ast.Attribute(ast.Name(name) as base, method)) as call if method in MUTATORS and isinstance(
            cx.scope.names.get(name), tuple | dict
        ):
            effects.become(cx, name, cx.scope.names[name], _mutated(cx, cx.eval(base), method, call))
        case ast.Constant():
            pass
        case _:
            cx.eval(node.value)
    return None


def _mutated(cx: Context, old: Value, method: str, call: ast.Call) -> Value:
    given = [cx.eval(argument) for argument in call.args]
    if isinstance(old, tuple) and method in ("append", "extend") and len(given) == 1:
        return old + (sequences.items(cx, given[0]) if method == "extend" else (numbers.hold(cx, given[0]),))
    if isinstance(old, dict) and method == "update" and all(isinstance(value, dict) for value in given):
        named = {keyword.arg: numbers.hold(cx, cx.eval(keyword.value)) for keyword in call.keywords}
        return old | (given[0] if given else {}) | named
    return (Spread(cx.unknown()),) if isinstance(old, tuple) else cx.unknown()


def _if(cx: Context, node: ast.If) -> Exit:
    cx.span = cx.scope.module.span(node.test)
    test = expressions.test(cx, node.test)
    return branches.branch(cx, test, lambda: run(cx, node.body), lambda: run(cx, node.orelse))


def _assert(cx: Context, node: ast.Assert) -> Exit:
    test = expressions.test(cx, node.test)
    if cx.in_kernel:
        conditions.expect(cx, test)
        return None
    conditions.assume(cx, test)
    return DEAD if test is False else None


def _raise(cx: Context, node: ast.Raise) -> Exit:
    cx.do(ir.Abort(cx.span))
    return DEAD


def _return(cx: Context, node: ast.Return) -> Exit:
    value = node.value and _held(cx, cx.eval(node.value), "")
    if not cx.scope.is_entry:
        return Returned(True, value, dict(cx.known))
    cx.out.append(ir.Return(None, cx.span))
    return DEAD


def _jump(cx: Context, node: ast.Break | ast.Continue) -> Exit:
    cx.out.append(ir.Jump("break" if isinstance(node, ast.Break) else "continue", cx.span))
    return DEAD


def _with(cx: Context, node: ast.With) -> Exit:
    for item in node.items:
        if item.optional_vars:
            assign(cx, item.optional_vars, cx.unknown())
    return run(cx, node.body)


def _try(cx: Context, node: ast.Try) -> Exit:
    """A handler that goes on is another way through the statement. One that raises again is none."""
    ways = [[*node.body, *node.orelse], *(h.body for h in node.handlers if not isinstance(h.body[-1], ast.Raise))]
    imports = all(isinstance(statement, ast.Import | ast.ImportFrom) for statement in node.body)
    return in_turn(cx, [lambda: _any_of(cx, ways[:1] if imports else ways), lambda: run(cx, node.finalbody)])


def _match(cx: Context, node: ast.Match) -> Exit:
    return _any_of(cx, [*(case.body for case in node.cases), []])


def _any_of(cx: Context, ways: Sequence[Sequence[ast.stmt]]) -> Exit:
    if len(ways) == 1:
        return run(cx, ways[0])
    return branches.branch(cx, conditions.unsure(cx), lambda: run(cx, ways[0]), lambda: _any_of(cx, ways[1:]))


def _define(cx: Context, node: ast.FunctionDef | ast.ClassDef) -> Exit:
    cx.scope.names[node.name] = names.define(cx, node)
    if isinstance(node, ast.FunctionDef):
        cx.scope.shared |= syntax.nonlocals(node)
    return None


def _import(cx: Context, node: ast.Import | ast.ImportFrom) -> Exit:
    for name, binding in bound_by(node):
        if isinstance(binding, Import):
            cx.scope.names[name] = names.imported(cx, binding)
    return None


_HANDLERS: dict[type, Callable[[Context, Any], Exit]] = {
    ast.Assign: _assign,
    ast.AnnAssign: _annotated,
    ast.AugAssign: _update,
    ast.Expr: _evaluate,
    ast.If: _if,
    ast.For: lambda cx, node: loops.for_each(cx, node),
    ast.While: lambda cx, node: loops.repeat(cx, node),
    ast.Assert: _assert,
    ast.Raise: _raise,
    ast.Return: _return,
    ast.Break: _jump,
    ast.Continue: _jump,
    ast.With: _with,
    ast.Try: _try,
    ast.Match: _match,
    ast.FunctionDef: _define,
    ast.ClassDef: _define,
    ast.Import: _import,
    ast.ImportFrom: _import,
}
