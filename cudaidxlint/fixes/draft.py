"""The edits that are being planned, with what they do to the code. A failed attempt can be taken back."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sized
from contextlib import contextmanager
from functools import cache
from itertools import islice
from typing import NamedTuple

from cudaidxlint.fixes.body import Body
from cudaidxlint.fixes.code import Code
from cudaidxlint.fixes.inference import Types
from cudaidxlint.fixes.splices import Splice
from cudaidxlint.fixes.style import Style
from cudaidxlint.ir.nodes import Expr, Span

_EVIDENCE = {
    "cstdint": r"stdint\b|u?int64_t\b|INT32_MAX\b",
    "stdexcept": r"stdexcept\b|std::(?:length|runtime)_error\b",
}
"""What shows that a file already has a header."""


class Context:
    """What all drafts on the same contents share."""

    def __init__(self, code: Code) -> None:
        self.code = code
        self.types = Types(code)
        self.style = cache(lambda path: Style(path, code.text(path)))
        self.has_header = cache(self._has_header)

    def _has_header(self, path: str, header: str) -> bool:
        if self.style(path).mentions(_EVIDENCE[header]):
            return True
        included = re.compile(rf"include\s*<{'(?:cstdint|stdint.h)' if header == 'cstdint' else header}>")
        return any(included.search(self.code.text(other)) for other in self.code.unit(path).includes)


class Agreement(NamedTuple):
    arguments: tuple[Expr, ...]
    body: Body
    signed: bool


class Mark(NamedTuple):
    splices: int
    wide: int
    visited: int
    cautions: int
    summary: int
    agreements: int


class Draft:
    """The dictionaries are ordered sets, which only grow."""

    def __init__(self, context: Context) -> None:
        self.context = context
        self.code = context.code
        self.types = context.types
        self.splices: dict[Splice, None] = {}
        self.wide: dict[int, bool] = {}
        """The nodes that the edits give 64 bits, by identity, and whether they are then signed."""
        self.visited: dict[tuple[int, int], Span] = {}
        """The nodes that a widened value reaches, by identity and reach."""
        self.cautions: list[str] = []
        """Why the edits are not safe."""
        self.costs: dict[Span, str] = {}
        """What the edits make slower."""
        self.summary: list[str] = []
        self.agreements: list[Agreement] = []

    def mark(self) -> Mark:
        tables: list[Sized] = [self.splices, self.wide, self.visited, self.cautions, self.summary, self.agreements]
        return Mark(*map(len, tables))

    def undo(self, mark: Mark) -> None:
        for table, size in ((self.splices, mark.splices), (self.wide, mark.wide), (self.visited, mark.visited)):
            while len(table) > size:
                table.popitem()
        del self.cautions[mark.cautions :], self.summary[mark.summary :], self.agreements[mark.agreements :]

    def splices_since(self, mark: Mark) -> list[Splice]:
        return list(islice(reversed(self.splices), len(self.splices) - mark.splices))

    def visited_since(self, mark: Mark) -> list[Span]:
        return list(islice(reversed(self.visited.values()), len(self.visited) - mark.visited))

    @contextmanager
    def atomically(self) -> Iterator[Mark]:
        mark = self.mark()
        try:
            yield mark
        except Exception:
            self.undo(mark)
            raise

    def replace(self, path: str, start: int, end: int, text: str, rank: int = 0) -> None:
        self.splices[Splice(path, start, end, rank, text)] = None

    def require(self, path: str, header: str) -> None:
        if not self.context.has_header(path, header):
            self.splices[self.context.style(path).include(header)] = None

    def wide_name(self, path: str, signed: bool) -> str:
        name = self.context.style(path).wide(signed)
        if "int64_t" in name:
            self.require(path, "cstdint")
        return name
