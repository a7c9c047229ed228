"""Lines of source, cut into coloured pieces."""

from __future__ import annotations

from collections.abc import Iterator
from functools import cache, lru_cache
from typing import NamedTuple

from pygments.lexers import get_lexer_by_name
from pygments.token import Comment, Keyword, Name, Number, String

from cudaidxlint.report.changes import Change, shared_start
from cudaidxlint.report.words import printable
from cudaidxlint.source.dialects import dialect_of
from cudaidxlint.source.places import Location
from cudaidxlint.source.text import Source

_MOST_LINES = 6
_MOST_CHANGED = 40
_MARGIN = 150
"""The characters shown before a mark, and twice as many from there on."""
_lexer = cache(get_lexer_by_name)
_STYLES = ((Comment.Preproc, "k"), (Comment, "c"), (Keyword, "k"), (Name.Builtin, "k"), (String, "s"), (Number, "n"))

Pieces = list[tuple[str, str]]
"""Texts, each after its style."""


class Line(NamedTuple):
    gutter: str
    before: Pieces
    marked: Pieces
    after: Pieces


def excerpt(source: Source, place: Location, context: int = 0) -> Iterator[Line]:
    """The lines of a place, after so many lines before it."""
    for number in range(max(place.line - context, 1), min(place.end_line, place.line + _MOST_LINES - 1) + 1):
        text = source.line(number)
        start = place.column - 1 if number == place.line else len(text) - len(text.lstrip())
        end = place.end_column - 1 if number == place.end_line else len(text)
        yield _line(str(number), text, source.path, start, start if number < place.line else end)


def diff(change: Change) -> Iterator[Line]:
    """Where each line has a counterpart, what differs is marked."""
    for sign, lines, others in (("-", change.old, change.new), ("+", change.new, change.old)):
        for number, text in enumerate(lines[:_MOST_CHANGED]):
            other = others[number] if len(lines) == len(others) else text
            start = shared_start(text, other)
            end = len(text) - shared_start(text[start:][::-1], other[start:][::-1])
            yield _line(sign, text, change.path, *((start, end) if text != other else (0, 0)))
        if len(lines) > _MOST_CHANGED:
            yield Line(sign, [("c", f"and {len(lines) - _MOST_CHANGED} more lines")], [], [])


def _line(gutter: str, text: str, path: str, start: int, end: int) -> Line:
    left, right = max(start - _MARGIN, 0), start + 2 * _MARGIN
    lead = "…" * (left > 0)
    runs = _runs(lead + text[left:right] + "…" * (len(text) > right), dialect_of(path).name)
    start, end = (len(lead) + min(stop, right) - left for stop in (start, end))

    def between(first: int, last: int) -> Pieces:
        cut = ((style, words[max(first - at, 0) : max(last - at, 0)]) for at, style, words in runs)
        return [(style, printable(words.replace("\t", "    "))) for style, words in cut if words]

    return Line(gutter, between(0, start), between(start, end), between(end, 4 * _MARGIN))


@lru_cache(maxsize=8192)
def _runs(text: str, language: str) -> list[tuple[int, str, str]]:
    """The stretches of one style, each after its offset. They are cut from the text, so a lexer cannot alter it."""
    starts: list[tuple[int, str]] = [(0, "")]
    for at, token, _ in _lexer(language).get_tokens_unprocessed(text + "\n"):
        style = next((style for kind, style in _STYLES if token[: len(kind)] == kind), "")
        if style != starts[-1][1] and at >= starts[-1][0]:
            starts.append((at, style))
    ends = [at for at, _ in starts[1:]] + [len(text)]
    return [(at, style, text[at:end]) for (at, style), end in zip(starts, ends, strict=True)]
