"""What a reader of comments must know about a file's language."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple

from cudaidxlint.source import tokens
from cudaidxlint.source.text import Source

_PYTHON_PROSE = rb"""\#[^\r\n]*|("{3}|'{3})(?s:\\.|.)*?(?:\1|\Z)|(["'])(?:\\\r?(?s:.)|[^\r\n])*?(?:\2|(?=[\r\n])|\Z)"""
_CPP_STATEMENT_ENDS = rb"[;{}]|(?:\A|[\r\n])[ \t]*#|//|/\*"


class Dialect(NamedTuple):
    name: str
    opener: str
    """Starts a comment that runs to the end of its line."""
    comments: Callable[[bytes], Iterable[tuple[int, int]]]
    without_prose: Callable[[bytes], bytes]
    next_code: Callable[[bytes, int], int]
    continues: Callable[[Source, int], bool]
    """Whether a line stops in the middle of a statement."""


def dialect_of(path: str) -> Dialect:
    return _PYTHON if path.lower().endswith(".py") else _CPP


def _cpp_continues(source: Source, number: int) -> bool:
    start, end = source.line_range(number)
    line = source.content[start:end].rstrip(b" \t\\")
    return bool(line) and not line.endswith(b")") and not re.search(_CPP_STATEMENT_ENDS, line)


def _python_comments(content: bytes) -> Iterator[tuple[int, int]]:
    return (found.span() for found in re.finditer(_PYTHON_PROSE, content) if found[0][:1] == b"#")


def _python_without_prose(content: bytes) -> bytes:
    return re.sub(_PYTHON_PROSE, b" ", content)


def _python_next_code(content: bytes, offset: int) -> int:
    gap = re.compile(rb"(?:\s+|#[^\r\n]*)*").match(content, offset)
    return gap.end() if gap else offset


def _python_continues(source: Source, number: int) -> bool:
    code = _python_without_prose(source.content[: source.line_range(number)[1]])
    return code.endswith(b"\\") or sum(map(code.count, b"([{")) > sum(map(code.count, b")]}"))


_CPP = Dialect("cuda", "//", tokens.comments, tokens.without_prose, tokens.next_code, _cpp_continues)
_PYTHON = Dialect("python", "#", _python_comments, _python_without_prose, _python_next_code, _python_continues)
