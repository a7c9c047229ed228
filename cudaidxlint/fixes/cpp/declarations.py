"""Reads a function's mentions from the text, since the IR has neither prototypes nor the code under another `#if`."""

from __future__ import annotations

import re
from collections.abc import Iterator
from functools import lru_cache
from typing import Literal, NamedTuple

from cudaidxlint.fixes.cpp import callees
from cudaidxlint.fixes.draft import Draft
from cudaidxlint.ir import nodes as ir
from cudaidxlint.ir.integers import I32, I64, U32, U64

_STATEMENT_WORDS = frozenset({"return", "else", "do", "define", "throw", "new", "case", "endif", "unroll"})
_AFTER = re.compile(r"[\s\\]*(?:<(?!<)[^;{}]*?>[\s\\]*)??(<<\s?<|\()")
_BEFORE = re.compile(r"(?:\s*::\s*(?:>[^;{}()]*?<)?\w+)*(?:[\s\\]*([*&>]+)[\s\\]*|[\s\\]+)(\w+)")
"""Read backwards: qualifiers, and the end of a result type."""
_BY_VALUE = re.compile(r"(?:hipLaunchKernelGGL|HIP_KERNEL_NAME|FuncSet\w+|Occupancy\w+\s*\([^;]*,)[\s(&]*(?:\w+::)*$")
_TYPES: dict[str, ir.Type] = {
    **dict.fromkeys(("int", "int32_t"), I32),
    **dict.fromkeys(("unsigned", "unsigned int", "uint32_t"), U32),
    **dict.fromkeys(("int64_t", "long long", "ptrdiff_t"), I64),
    **dict.fromkeys(("uint64_t", "unsigned long long", "size_t"), U64),
    "float": ir.Float(32),
    "double": ir.Float(64),
}


class Mention(NamedTuple):
    start: int
    role: Literal["declaration", "call", "other"]
    parameters: tuple[str, ...] = ()


@lru_cache(maxsize=1024)
def mentions(code: str, name: str) -> tuple[Mention, ...]:
    words = re.finditer(rf"{re.escape(name)}(?!\w)", code)
    return tuple(
        _mention(code, *word.span()) for word in words if not re.match(r"\w", code[word.start() - 1 : word.start()])
    )


def _mention(code: str, start: int, end: int) -> Mention:
    head = code[max(start - 400, 0) : start]
    if not (after := _AFTER.match(code, end)):
        return Mention(start, "call" if _BY_VALUE.search(head) else "other")
    before = _BEFORE.match(head[::-1])
    if after[1] != "(" or head.rstrip().endswith(("->", ".")):
        return Mention(start, "call")
    parameters = tuple(_split(code, after.end()))
    is_typed = all(re.search(r"[\w>]\s*[\s*&]\s*\w+\s*(?:=|\[|$)", each) for each in parameters)
    is_statement = bool(re.search(r"[=(,]|\breturn\b", re.split(r"[;{}]|\)\s*\n|\btemplate\s*<[^;{}]*>", head)[-1]))
    if before and before[2][::-1] not in _STATEMENT_WORDS and not (before[1] and is_statement):
        return Mention(start, "declaration", parameters)
    is_plain = is_typed and bool(parameters) and not any(re.search(r"\w\s+[*&]\s+\w", each) for each in parameters)
    return Mention(start, "declaration", parameters) if is_plain and not is_statement else Mention(start, "call")


def _split(code: str, start: int) -> Iterator[str]:
    depth = 0
    for mark in re.compile(r"[(\[{<>}\]),;]").finditer(code, start):
        if mark[0] == ";" or (depth == 0 and mark[0] in ",)"):
            if text := code[start : mark.start()].strip():
                yield text
            if mark[0] != ",":
                return
            start = mark.end()
        else:
            depth += (mark[0] in "([{<") - (mark[0] in ")]}>")


def _visible(draft: Draft, user: callees.User, name: str) -> Iterator[Mention]:
    callee = callees.named(user)
    if not name or isinstance(callee, ir.Local):
        return
    paths = {user.span.path, *getattr(callee, "homes", ()), getattr(callee, "home", "")}
    if isinstance(callee, ir.Member):
        body = draft.code.body(draft.code.around(user.span.path, user.span.start)[0])
        paths = {record.span.path for record in draft.types.records(callee.base, body)}
    for path in sorted(paths - {""}):
        yield from (each for each in mentions(draft.context.style(path).code, name) if each.role == "declaration")


def count(draft: Draft, user: callees.User, function: ir.Function) -> int:
    """How often the callee's name is declared, defined, specialised or instantiated."""
    return sum(1 for _ in _visible(draft, user, function.name))


def parameter_types(draft: Draft, user: callees.User, name: str, position: int) -> set[ir.Type]:
    """At one position, in the declarations that take so many arguments. All but plain numbers are unknown."""
    found: set[ir.Type] = set()
    for each in _visible(draft, user, name):
        if sum("=" not in text for text in each.parameters) <= len(user.args or ()) <= len(each.parameters):
            found.add(_type_of(each.parameters[position]))
    return found


def _type_of(parameter: str) -> ir.Type:
    words = re.sub(r"\bconst\b|\bstd::|=.*", " ", parameter, flags=re.DOTALL).split()
    is_named = bool(words) and words[-1].isidentifier() and words[-1] not in ("char", "short", "long")
    return _TYPES.get(" ".join(words)) or (is_named and _TYPES.get(" ".join(words[:-1]))) or ir.UNKNOWN
