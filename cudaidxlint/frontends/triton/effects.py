"""Forgets what the host's code changes in place, where the lowering does not follow the change."""

from __future__ import annotations

import ast
from collections.abc import Callable, Iterable
from dataclasses import replace

from cudaidxlint.frontends.triton import syntax
from cudaidxlint.frontends.triton.context import Context
from cudaidxlint.frontends.triton.modules import MUTATORS
from cudaidxlint.frontends.triton.values import Arguments, Either, Foreign, Function, Value

_DEEPEST = 3


def forget(cx: Context, whole: Value) -> None:
    """A list or a dictionary has other items from now on."""
    if isinstance(whole, Either):
        forget(cx, whole.first)
        forget(cx, whole.second)
    elif isinstance(whole, dict | tuple):
        cx.changed[id(whole)] = whole, None


def become(cx: Context, name: str, old: Value, new: Value) -> None:
    """A list or a dictionary changes under one name. Its other names in this scope follow, and the rest forget it."""
    own = cx.scope.names
    own |= {name: new} | {other: new for other, value in own.items() if value is old}
    cx.changed.setdefault(id(old), (old, cx.scope))


def set_field(cx: Context, owner: Foreign, name: str, value: Value) -> None:
    cx.fields[owner, name] = value
    cx.written.append((owner, name))


def forget_fields(cx: Context, since: int) -> None:
    """Those that were written on some of the ways through a loop or a call."""
    cx.fields.update({key: cx.unknown(key[1]) for key in cx.written[since:]})


def resize(cx: Context, tensor: Foreign) -> Foreign:
    """Its old sizes stay related to each other, through a copy."""
    cx.tensors[replace(tensor, parts=dict(tensor.parts))] = None
    tensor.shape, tensor.strides, tensor.free, tensor.is_contiguous = None, {}, {}, False
    tensor.parts.pop(("is", "contiguous"), None)
    cx.known.pop((tensor, "contiguous"), None)
    return tensor


def skip_call(cx: Context, function: Function, args: Arguments, depth: int = 0) -> None:
    """Forgets what a function that is not run, or one that it calls, changes in its arguments."""
    traits, own = syntax.traits(function.node), (each.arg for each, _ in syntax.parameters(function.node))
    given = dict(zip(own, [*function.args, *args.positional], strict=False)) | args.keywords
    given = {name: value for name, value in given.items() if isinstance(value, dict | tuple | Either | Foreign)}
    for name, value in given.items():
        if name in traits.changed:
            forget(cx, value)
        if isinstance(value, Foreign):
            for field in (field for owner, field in traits.fields if owner == name):
                set_field(cx, value, field, cx.unknown(field))
            if any(owner == name and _resizes(cx, method) for owner, method in traits.methods):
                resize(cx, value)
    with cx.using(scope=function.scope):
        for call in traits.hands_on if depth < _DEEPEST else ():
            _hand_on(cx, call, given.get, depth + 1)


def _hand_on(cx: Context, call: ast.Call, value_of: Callable[[str], Value], depth: int) -> None:
    def given(node: ast.expr) -> Value:
        return value_of(node.id) if isinstance(node, ast.Name) else None

    args = Arguments(
        call, [*map(given, call.args)], {each.arg: given(each.value) for each in call.keywords if each.arg}
    )
    is_given = any(value is not None for value in (*args.positional, *args.keywords.values()))
    if is_given and isinstance(callee := cx.eval(call.func), Function):
        skip_call(cx, callee, args, depth)


def enter_loop(cx: Context, body: Iterable[ast.stmt]) -> None:
    """Each turn sees what the earlier ones have changed."""
    for node in (node for statement in body for node in ast.walk(statement)):
        match node:
            case ast.Attribute(ast.Name(name), field) if isinstance(owner := cx.scope.names.get(name), Foreign):
                if isinstance(node.ctx, ast.Store):
                    set_field(cx, owner, field, cx.unknown(field))
                elif _resizes(cx, field):
                    resize(cx, owner)
            case ast.Attribute(ast.Name(name), method) if method in MUTATORS:
                forget(cx, cx.scope.names.get(name))
            case ast.Call(ast.Name()):
                _hand_on(cx, node, cx.scope.names.get, 0)


def _resizes(cx: Context, method: str) -> bool:
    entry = cx.meanings.get("." + method)
    return entry is not None and entry.means == "resize"
