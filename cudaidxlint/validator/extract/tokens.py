"""C++ tokens that remember their layout. Text is Latin-1, so that offsets count bytes."""

from __future__ import annotations

import re
from collections.abc import Sequence
from typing import NamedTuple

_COMMENT = r"//(?:\\\r?\n|[^\n])*|/\*(?s:.*?)(?:\*/|\Z)"
_STRING = r'''"(?:\\(?s:.)|[^"\\\n])*"'''
_BETWEEN = rf"(?P<between>(?:[ \t\r\n\f\v]|\\\r?\n|\A\xef\xbb\xbf|{_COMMENT})*)"
_WORD = (
    rf"""(?:u8|[uUL])?R"(?P<fence>[^(\s]*)\((?s:.*?)\)(?P=fence)"|{_STRING}|'(?:\\.|[^'\\\n])*'|[A-Za-z_]\w*"""
    r"|\.?\d(?:[eEpP][+-]|'\w|[\w.])*|::|->|\.\.\.|##|&&|\|\||[<>=!]=|<<|[^ \t\r\n\f\v]|\Z"
)
_DIRECTIVE = rf"\#(?:\\\r?\n|{_COMMENT}|{_STRING}|[^\n])*"
_IN_FILE = re.compile(rf"{_BETWEEN}(?P<text>{_DIRECTIVE}|{_WORD})", re.ASCII)
_IN_DIRECTIVE = re.compile(rf"{_BETWEEN}(?P<text>{_WORD})", re.ASCII)
_CLOSERS = {"(": ")", "[": "]", "{": "}"}


class Token(NamedTuple):
    text: str
    """A whole directive is one token."""
    space: str = " "
    """What stands before it, without comments."""
    path: str = ""
    offset: int = -1


def tokenize(text: str, path: str = "") -> list[Token]:
    return [Token(m["text"], _space(m["between"]), path, m.start("text")) for m in _IN_FILE.finditer(text) if m["text"]]


def words(directive: str) -> list[Token]:
    """The tokens after a directive's `#`."""
    return [Token(m["text"], m["between"] and " ") for m in _IN_DIRECTIVE.finditer(directive, 1) if m["text"]]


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
