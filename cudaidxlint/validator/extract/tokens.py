"""C++ tokens that remember their layout. Text is Latin-1, so that offsets count bytes."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from cudaidxlint.source.tokens import Pieces, cut, is_word

_CLOSERS = {"(": ")", "[": "]", "{": "}"}


class Token(NamedTuple):
    text: str
    """A whole directive is one token."""
    space: str = " "
    """What stands before it, without comments."""
    path: str = ""
    offset: int = -1


def tokenize(content: bytes, path: str = "") -> list[Token]:
    return [Token(text, _space(between), path, offset) for between, text, offset in _spaced(cut(content))]


def words(directive: str) -> list[Token]:
    """The tokens after a directive's `#`."""
    return [Token(text, between and " ") for between, text, _ in _spaced(Pieces(directive[1:]))]


def _spaced(pieces: Pieces) -> Iterator[tuple[str, str, int]]:
    """Each token with the text before it, and its offset. Words that are pasted together come apart."""
    previous = -1
    for number in sorted(pieces.code + pieces.directives):
        between, text = "".join(pieces.parts[previous + 1 : number]), pieces.parts[number]
        is_pasted = "##" in text and (is_word(text) or text[0].isdigit()) and '"' not in text
        for part in re.findall(r"##|[^\s\\#]+", text) if is_pasted else (text,):
            yield between, part, pieces.offsets[number]
            between = ""
        previous = number


def closer(tokens: Sequence[Token], start: int) -> int:
    """The position of the bracket that closes the one at `start`, or else the last position."""
    opening = tokens[start].text
    closing, depth = _CLOSERS[opening], 0
    for position in range(start, len(tokens)):
        text = tokens[position].text
        depth += (text == opening) - (text == closing)
        if not depth:
            return position
    return len(tokens) - 1


def _space(between: str) -> str:
    if "\n" not in between:
        return between and " "
    last = between.rpartition("\n")[2]
    return "\n" + last[: len(last) - len(last.lstrip(" \t"))]
