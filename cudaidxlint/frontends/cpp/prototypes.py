"""What the declaration of a function without a body tells about it."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from functools import lru_cache

from cudaidxlint.frontends.cpp import shapes
from cudaidxlint.frontends.cpp.editor import Declared
from cudaidxlint.ir.integers import I32, U32
from cudaidxlint.ir.nodes import Int
from cudaidxlint.source.tokens import Tokens

_REFERENCE = "&"
_NARROW = {"int": I32, "int32_t": I32, "unsigned": U32, "unsigned int": U32, "uint32_t": U32}


def writes(entries: Iterable[Declared], count: int, is_class: Callable[[str], bool]) -> tuple[int, ...]:
    """The positions at which one that has room for so many arguments may change what it is handed."""
    found = set()
    for entry in entries:
        taken = _mutable(entry.parameters) if entry.parameters else ()
        if len(taken) >= count:
            found |= {at for at, name in enumerate(taken[:count]) if name == _REFERENCE or (name and is_class(name))}
    return tuple(sorted(found))


def narrows(entries: Sequence[Declared], count: int) -> tuple[tuple[int, Int], ...]:
    """The positions at which they all take the same 32-bit integer."""
    if not entries or not all(entry.parameters for entry in entries):
        return ()
    columns = zip(*(_integers(entry.parameters)[:count] for entry in entries), strict=False)
    return tuple((at, kinds[0]) for at, kinds in enumerate(columns) if kinds[0] and len(set(kinds)) == 1)


@lru_cache(maxsize=4096)
def _integers(parameters: str) -> tuple[Int | None, ...]:
    tokens, found = Tokens.of(parameters), []
    for start, end in shapes.split(tokens, 0, tokens.count, typed=True):
        texts = tokens.texts[start : shapes.find(tokens, start, end, ("=",))]
        words = [text for text in texts if text not in ("const", "std", "::")]
        is_named = bool(words) and shapes.is_name(words[-1])
        found.append(_NARROW.get(" ".join(words)) or (_NARROW.get(" ".join(words[:-1])) if is_named else None))
    return tuple(found)


@lru_cache(maxsize=4096)
def _mutable(parameters: str) -> tuple[str, ...]:
    """For each parameter: `&` for a mutable reference, the name of what a mutable pointer leads to, or nothing."""
    tokens, found = Tokens.of(parameters), []
    for start, end in shapes.split(tokens, 0, tokens.count, typed=True):
        head = shapes.head(tokens, start, end)
        signs = [text for text in tokens.texts[head.pointer : head.end] if text in ("*", "&", "const")]
        constant = "const" in tokens.texts[start : head.pointer] and "const" in head.keywords
        if not head.pointer or "&" not in signs:
            named = head.pointer and signs[:1] == ["*"] and not (constant or head.scalar) and head.names
            found.append(shapes.components(tokens, *head.names[0])[-1] if named else "")
        else:
            found.append("" if (constant if signs[0] == "&" else signs[-2] == "const") else _REFERENCE)
    return tuple(found)
