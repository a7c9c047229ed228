"""Questions about Python code that need no evaluation."""

from __future__ import annotations

import ast
from collections import Counter
from collections.abc import Iterable, Iterator
from functools import lru_cache
from typing import NamedTuple

from cudaidxlint.frontends.triton.modules import MUTATORS, Def, bound_by, own_statements

_PLAIN_DECORATORS = frozenset({"staticmethod", "classmethod", "cache", "lru_cache", "no_grad", "inference_mode"})


class Traits(NamedTuple):
    size: int
    launches: tuple[ast.Call, ...]
    """The calls of the form `a[b](…)`, but for those of inner functions."""
    calls: frozenset[str]
    """The last names of what it calls."""
    checks: bool
    yields: bool
    has_result: bool
    changed: frozenset[str]
    """The names whose items it changes."""
    hands_on: tuple[ast.Call, ...]
    """Its calls of a plain name."""
    fields: tuple[tuple[str, str], ...]
    """The attributes that it assigns, each after its owner's name."""
    methods: tuple[tuple[str, str], ...]
    """Those that it calls."""


@lru_cache(maxsize=4096)
def traits(function: Def | ast.Lambda | ast.Module) -> Traits:
    nodes = list(_own_nodes(function))
    calls = [node for node in nodes if isinstance(node, ast.Call)]
    kinds = set(map(type, nodes))
    stores = [node for node in nodes if isinstance(getattr(node, "ctx", None), ast.Store | ast.Del)]
    changed = [node.value for node in stores if isinstance(node, ast.Subscript)]
    methods = [call.func for call in calls if isinstance(call.func, ast.Attribute)]
    changed += [method.value for method in methods if method.attr in MUTATORS]
    return Traits(
        len(nodes),
        tuple(call for call in calls if _is_launch(call)),
        frozenset(last_name(call.func) for call in calls),
        not kinds.isdisjoint({ast.Assert, ast.Raise}),
        not kinds.isdisjoint({ast.Yield, ast.YieldFrom, ast.Await}),
        any(isinstance(node, ast.Return) and node.value for node in nodes),
        frozenset(map(_whole, changed)),
        tuple(call for call in calls if isinstance(call.func, ast.Name)),
        tuple((_whole(node.value), node.attr) for node in stores if isinstance(node, ast.Attribute)),
        tuple((_whole(node.value), node.attr) for node in methods),
    )


def _whole(node: ast.expr) -> str:
    return _whole(node.value) if isinstance(node, ast.Subscript) else getattr(node, "id", "")


def _is_launch(call: ast.Call) -> bool:
    is_run = last_name(call.func) == "run" and any(keyword.arg == "grid" for keyword in call.keywords)
    return is_run or isinstance(call.func, ast.Subscript)


def _own_nodes(function: Def | ast.Lambda | ast.Module) -> Iterator[ast.AST]:
    stack: list[ast.AST] = [function.body] if isinstance(function, ast.Lambda) else list(function.body)
    while stack:
        node = stack.pop()
        yield node
        if not isinstance(node, Def | ast.ClassDef | ast.Name | ast.Constant):
            stack += ast.iter_child_nodes(node)


def last_name(node: ast.expr) -> str:
    match node:
        case ast.Name():
            return node.id
        case ast.Attribute():
            return node.attr
        case ast.Call():
            return last_name(node.func)
    return ""


def is_public(function: Def) -> bool:
    return not function.name.startswith("_") or function.name.endswith("__")


def may_be_registered(function: Def) -> bool:
    return any(last_name(decorator) not in _PLAIN_DECORATORS for decorator in function.decorator_list)


def escaping(module: ast.Module) -> set[str]:
    """The last names that it reads other than to call them, and its strings."""
    nodes = list(ast.walk(module))
    callees = {node.func for node in nodes if isinstance(node, ast.Call)}
    reads = (node for node in nodes if isinstance(node, ast.Name | ast.Attribute) and isinstance(node.ctx, ast.Load))
    strings = {node.value for node in nodes if isinstance(node, ast.Constant) and isinstance(node.value, str)}
    return strings | {last_name(node) for node in reads if node not in callees}


@lru_cache(maxsize=4096)
def nonlocals(function: Def) -> frozenset[str]:
    """The names of outer functions that it or an inner function may assign."""
    inner = (nonlocals(node) for node in own_statements(function.body) if isinstance(node, Def))
    own = (node.names for node in own_statements(function.body) if isinstance(node, ast.Nonlocal))
    return frozenset[str]().union(*own, *inner)


def has_decorator(function: Def | ast.Lambda, *names: str) -> bool:
    return any(last_name(decorator) in names for decorator in getattr(function, "decorator_list", ()))


def parameters(function: Def | ast.Lambda) -> list[tuple[ast.arg, ast.expr | None]]:
    """Each with its default, but for `*args` and `**kwargs`."""
    args = function.args
    positional = [*args.posonlyargs, *args.args]
    defaults = [*[None] * (len(positional) - len(args.defaults)), *args.defaults, *args.kw_defaults]
    return list(zip([*positional, *args.kwonlyargs], defaults, strict=True))


def assigned(body: Iterable[ast.stmt]) -> Counter[str]:
    return Counter(name for node in own_statements(body) for name, _ in bound_by(node))


def increment(node: ast.stmt) -> tuple[str, str, ast.expr] | None:
    """The name, the sign and the amount of `a += b` or `a = a + b`."""
    match node:
        case ast.AugAssign(ast.Name(name), ast.Add() | ast.Sub() as op, amount):
            pass
        case ast.Assign([ast.Name(name)], ast.BinOp(ast.Name(same), ast.Add() | ast.Sub() as op, amount)) if (
            name == same
        ):
            pass
        case _:
            return None
    return name, "+" if isinstance(op, ast.Add) else "-", amount


def names_in(node: ast.AST) -> set[str]:
    return {part.id for part in ast.walk(node) if isinstance(part, ast.Name)}


def jumps(body: Iterable[ast.stmt]) -> bool:
    return any(isinstance(node, ast.Break | ast.Continue) for node in own_statements(body))
