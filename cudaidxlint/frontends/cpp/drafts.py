"""The copies that clang reads in place of the files: the main file repaired, and each header cut down."""

from __future__ import annotations

import re
from bisect import bisect_right
from collections.abc import Callable, Container, Iterator, Sequence
from functools import lru_cache
from itertools import accumulate
from typing import NamedTuple

from cudaidxlint.frontends.cpp import constraints, repair
from cudaidxlint.frontends.cpp.editor import Editor, Names, Surroundings
from cudaidxlint.frontends.cpp.macros import DEFINITION, Macro
from cudaidxlint.source.tokens import Pieces, Tokens, cut, is_word

_KEYWORD = re.compile(r"#[\s\\]*(\w*)")
_INCLUDE = re.compile(r"""#\s*include\s*(["<][^">\r\n\0]+)[">]""")
_UNLESS_DEFINED = re.compile(r"(?:ifndef|!\s*defined)[\s(]*(\w+)")
_NAME = re.compile(r"[A-Za-z_]\w*")
_MACRO_NAME = re.compile(r"\A#\s*(?:define|undef)\s+(\w+)")
_PASSED_ON = frozenset({"if", "ifdef", "ifndef", "elif", "elifdef", "elifndef", "else", "endif", "undef"})


def keyword(directive: str) -> str:
    found = _KEYWORD.match(directive)
    return found[1] if found else ""


def includes(pieces: Pieces) -> list[str]:
    """Each name after its opening `"` or `<`."""
    return [found[1] for number in pieces.directives if (found := _INCLUDE.match(pieces.parts[number]))]


def include_line(number: int) -> str:
    """All of one length, so that the rest of a draft stands at the same offsets in every parse."""
    return f'\n#include "{file_name(number)}"\n'


def file_name(number: int) -> str:
    return f"/cudaidxlint/{number:07}.h"


class Draft(NamedTuple):
    texts: list[str]
    includes: dict[int, str]
    """The texts that are placeholders for an `#include`, by index."""
    macros: dict[str, list[Macro]]
    placed: list[tuple[int, Macro]]
    """The macros by their offset in the draft."""
    names: Names
    types: frozenset[str]
    """The names that must be types for the draft to parse."""
    defaults: frozenset[str]
    """The macros that it defines only if nothing else has."""
    tested: frozenset[str]
    """The names in its conditions."""

    def render(self, number_of: Callable[[str], int]) -> bytes:
        texts = list(self.texts)
        for index, name in self.includes.items():
            texts[index] = include_line(number_of(name))
        return "".join(texts).encode("latin-1")

    def macro_at(self, offset: int) -> tuple[Macro, int] | None:
        """The macro whose body holds an offset of the draft, and the token there."""
        index = bisect_right(self.placed, offset, key=lambda entry: entry[0]) - 1
        if index < 0:
            return None
        start, macro = self.placed[index]
        token = macro.token_at(offset - start)
        return (macro, token) if 0 <= token < macro.tokens.count else None


def _assemble(
    pieces: Pieces, code: dict[int, str], names: Names, wrappers: Container[str], known: Container[str] | None
) -> tuple[Draft, dict[int, int]]:
    """Joins the given parts with the directives. Also returns the offset of each part."""
    defined: dict[int, Macro] = {}
    included: dict[int, str] = {}
    defaults: set[str] = set()
    tested: set[str] = set()
    for number in pieces.directives:
        text = pieces.parts[number]
        if keyword(text) in _PASSED_ON:
            code[number] = f"\n{text}\n"
            defaults.update(_UNLESS_DEFINED.findall(text))
            tested.update(_NAME.findall(text.partition("/")[0]) if "undef" not in text else ())
        elif found := DEFINITION.match(text):
            defined[number] = Macro(found, pieces.offsets[number], wrappers, known)
            code[number] = defined[number].text
        elif found := _INCLUDE.match(text):
            included[number] = found[1]
            code[number] = include_line(0)
    order = sorted(code)
    texts = [code[number] for number in order]
    offsets = dict(zip(order, accumulate(map(len, texts), initial=0), strict=False))
    macros: dict[str, list[Macro]] = {}
    for macro in defined.values():
        macros.setdefault(macro.name, []).append(macro)
    slots = {bisect_right(order, number) - 1: name for number, name in included.items()}
    placed = [(offsets[number], macro) for number, macro in defined.items()]
    defaults &= macros.keys()
    return Draft(texts, slots, macros, placed, names, frozenset(), frozenset(defaults), frozenset(tested)), offsets


@lru_cache(maxsize=4)
def header(source: bytes, wrappers: frozenset[str], pinned: frozenset[str] = frozenset()) -> Draft:
    """Keeps the directives, and the aliases and constants outside of classes. The rest is only listed in `names`."""
    pieces = cut(source)
    tokens = constraints.unconstrained(pieces, outside(pieces.code, sorted(_rival_branches(pieces))))
    editor = Editor(tokens, Surroundings((), (), (), (), wrappers), "header")
    repair.block(editor, 0, tokens.count, repair.FILE)
    kept = [index for indices in editor.kept for index in indices if index < tokens.count]
    code = dict(zip((tokens.chosen[index] for index in kept), editor.spaced(kept), strict=True))
    pieces.directives = [n for n in pieces.directives if pinned.isdisjoint(_MACRO_NAME.findall(pieces.parts[n]))]
    code[-1] = "#pragma once\n"
    draft, _ = _assemble(pieces, code, editor.names, wrappers, None)
    return draft._replace(types=frozenset(editor.names.types.intersection(tokens.texts[index] for index in kept)))


def outside(numbers: Sequence[int], ranges: Sequence[tuple[int, int]]) -> list[int]:
    """The numbers in none of the ranges. Both are sorted."""
    kept: list[int] = []
    index = 0
    for start, end in ranges:
        kept += numbers[index : bisect_right(numbers, start)]
        index = max(index, bisect_right(numbers, end))
    return kept + list(numbers[index:])


def _rival_branches(pieces: Pieces) -> Iterator[tuple[int, int]]:
    """`#if 0`, and the alternatives to a branch that leaves a bracket open, which would upset the matching."""
    groups: list[tuple[int, bool]] = []
    for number in pieces.directives:
        word = keyword(pieces.parts[number])
        rival = False
        if groups and (word.startswith("el") or word == "endif"):
            start, rival = groups.pop()
            if rival or pieces.parts[start].split()[1:2] == ["0"]:
                yield start, number
            elif word != "endif":
                parts = pieces.parts[start:number]
                rival = parts.count("{") != parts.count("}") or parts.count("(") != parts.count(")")
        if word.startswith(("if", "el")):
            groups.append((number, rival))


def directives_only(pieces: Pieces, wrappers: Container[str]) -> tuple[Draft, dict[int, int]]:
    """Enough for clang to tell which branches are active. Also returns the offset of each directive."""
    return _assemble(pieces, {}, Names(), wrappers, None)


class MainFile:
    """The active tokens of the file that is lowered, and where each stands in its draft."""

    def __init__(self, pieces: Pieces, tokens: Tokens, around: Surroundings) -> None:
        self.tokens = tokens
        editor = Editor(tokens, around, "main")
        repair.block(editor, 0, tokens.count, repair.FILE)
        code = dict(zip(tokens.chosen, editor.spaced(range(tokens.count)), strict=True))
        draft, offsets = _assemble(pieces, code, editor.names, around.wrappers, around.macros)
        self.draft = draft._replace(types=frozenset(editor.names.types))
        self.starts = [offsets[number] for number in tokens.chosen]
        self.marks = editor.marks
        self.words = frozenset(filter(is_word, set(tokens.texts)))
