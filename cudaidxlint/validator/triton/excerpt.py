"""Cuts a kernel out of its project, with the helpers and constants that it names, so that nothing else runs."""

from __future__ import annotations

import ast
import copy
from collections.abc import Mapping

from cudaidxlint.frontends.triton import api, entries, names, syntax
from cudaidxlint.frontends.triton.modules import Def
from cudaidxlint.frontends.triton.values import Element, External, Function, Value, is_static
from cudaidxlint.ir.nodes import Int
from cudaidxlint.workspace.library import load_library

_HEAD = "from pkgutil import resolve_name as _find\n\nimport triton as _triton\nimport triton.language as _tl\n"
_LIBRARIES = ("triton", "math")


class Unfit(Exception):
    """The kernel cannot be run alone. The message says why."""


def cut(path: str, name: str, contents: Mapping[str, bytes]) -> str:
    """A module that defines the kernel, with no decorator but `jit`."""
    cx = api.context_of(path, contents, load_library())
    found = [pair for pair in api.definitions(cx.home.tree.body, ()) if pair[0].name == name]
    if not found:
        raise Unfit(f"{path} has no kernel `{name}`")
    waiting = [entries.function_in(cx, *found[-1])]
    constants: dict[str, str] = {}
    aliases: dict[str, str] = {}
    functions: dict[str, ast.AST] = {}
    while waiting:
        function = waiting.pop()
        node = function.node
        if functions.setdefault(function.name, node) is not node:
            raise Unfit(f"it uses two functions named `{function.name}`")
        for used in _globals(node):
            with cx.using(scope=function.scope):
                value = names.lookup(cx, used)
            if isinstance(value, Function) and value.is_kernel:
                waiting += [value] if functions.get(value.name) is not value.node else []
                aliases[used] = value.name
            elif (text := _spelled(used, value)) and constants.setdefault(used, text) != text:
                raise Unfit(f"`{used}` means two things in its modules")
    parts = [
        _HEAD,
        *(f"{used} = {text}" for used, text in constants.items()),
        *(f"\n\n@_triton.jit\n{_bare(node)}" for node in functions.values()),
        *(f"{used} = {real}" for used, real in aliases.items() if used != real),
    ]
    return "\n".join(parts) + "\n"


def _bare(node: ast.AST) -> str:
    if any(isinstance(part, ast.While) for part in ast.walk(node)):
        raise Unfit("it has a `while` loop, which might not end with made-up data")
    bare = copy.copy(node)
    assert isinstance(bare, Def)
    bare.decorator_list = []
    return ast.unparse(bare)


def _globals(node: Def | ast.Lambda) -> list[str]:
    assert isinstance(node, Def)
    used = [part for piece in (node.args, *node.body) for part in ast.walk(piece) if isinstance(part, ast.Name)]
    own = {part.id for part in used if isinstance(part.ctx, ast.Store)} | {p.arg for p, _ in syntax.parameters(node)}
    return sorted({part.id for part in used} - own)


def _spelled(name: str, value: Value) -> str:
    """Empty for one of Python's built-ins."""
    if isinstance(value, External) and value.name.partition(".")[0] in _LIBRARIES:
        return f"_find({value.name!r})"
    if value == External(name):
        return ""
    if isinstance(value, Element):
        kind = value.type
        family = "float" if not isinstance(kind, Int) else "int" if kind.signed or kind.bits == 1 else "uint"
        return f"_tl.constexpr(_tl.{family}{kind.bits})"
    if is_static(value):
        return f"_tl.constexpr({value!r})"
    raise Unfit(f"the value of `{name}` is known only when its module has run")
