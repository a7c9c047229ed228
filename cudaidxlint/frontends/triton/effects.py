"""Forgets what the host's code changes in place, where the lowering does not follow the change."""

from __future__ import annotations

import ast
from collections.abc import Iterable
from dataclasses import replace

from cudaidxlint.frontends.triton import names, syntax
from cudaidxlint.frontends.triton.context import Context
from cudaidxlint.frontends.triton.modules import MUTATORS
from cudaidxlint.frontends.triton.values import Arguments, Either, Foreign, Function, Value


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


def skip_call(cx: Context, function: Function | None, args: Arguments) -> None:
    """A call that is not run may fill any dictionary, and do to its other arguments what its own code does to any."""
    values = [*(function.args if function else ()), *args.positional, *args.keywords.values()]
    traits = syntax.traits(function.node) if function else None
    for value in values:
        if isinstance(value, dict) or (traits and traits.changes_items):
            forget(cx, value)
        if traits and isinstance(value, Foreign):
            for name in traits.fields:
                set_field(cx, value, name, cx.unknown(name))
            if _resizes(cx, traits.calls):
                resize(cx, value)


def enter_loop(cx: Context, body: Iterable[ast.stmt]) -> None:
    """Each turn sees what the earlier ones have changed."""
    for node in (node for statement in body for node in ast.walk(statement)):
        match node:
            case ast.Attribute(ast.Name(name), field, ast.Store()) if isinstance(
                owner := names.lookup(cx, name), Foreign
            ):
                set_field(cx, owner, field, cx.unknown(field))
            case ast.Attribute(ast.Name(name), method) if method in MUTATORS or _resizes(cx, [method]):
                value = names.lookup(cx, name)
                resize(cx, value) if isinstance(value, Foreign) and method not in MUTATORS else forget(cx, value)
            case ast.Call(ast.Name(name), given) if isinstance(callee := names.lookup(cx, name), Function):
                values = [names.lookup(cx, each.id) for each in given if isinstance(each, ast.Name)]
                if changes_its_arguments(cx, callee):
                    skip_call(cx, callee, Arguments(node, values, {}))


def changes_its_arguments(cx: Context, function: Function) -> bool:
    traits = syntax.traits(function.node)
    return traits.changes_items or bool(traits.fields) or _resizes(cx, traits.calls)


def _resizes(cx: Context, methods: Iterable[str]) -> bool:
    return any((entry := cx.meanings.get("." + name)) and entry.means == "resize" for name in methods)
