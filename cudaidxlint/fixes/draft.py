"""The edits that are being planned, with what they do to the code. A failed attempt can be taken back."""

from __future__ import annotations

import re
from collections.abc import Iterator
from contextlib import contextmanager
from copy import copy
from functools import cache
from itertools import islice
from typing import NamedTuple

from cudaidxlint.fixes.body import Body
from cudaidxlint.fixes.code import Code
from cudaidxlint.fixes.cpp.aliases import is_aliased
from cudaidxlint.fixes.cpp.fates import Fates
from cudaidxlint.fixes.inference import Types
from cudaidxlint.fixes.splices import Splice
from cudaidxlint.fixes.style import Style
from cudaidxlint.ir.nodes import Expr, Span, Type, Variable

_EVIDENCE = {
    "cstdint": r"stdint\b|\bu?int64_t\b|INT32_MAX\b",
    "stdexcept": r"stdexcept\b|std::(?:length|runtime)_error\b",
}
"""What shows that a file already has a header."""


class Context:
    """What all drafts on the same contents share."""

    def __init__(self, code: Code, thorough: bool = False) -> None:
        self.code = code
        self.thorough = thorough
        """An edit that is unsafe anyway is also followed into other files, which costs their parsing."""
        self.types = Types(code)
        self.fates = Fates(code, self.types)
        self.style = cache(lambda path: Style(path, code.text(path), code.is_c(path)))
        self.has_header = cache(self._has_header)
        self.outgrown: set[int] = set()
        """The nodes that one edit took for 32 bits and another then widened, by identity."""
        self._aliased: dict[int, bool] = {}

    def instantiated(self, parameter: str, kind: Type) -> Context:
        """For the inside of a template that has this type for one parameter."""
        inner = copy(self)
        inner.types = Types(self.code, {parameter: kind})
        inner.fates = Fates(self.code, inner.types)
        return inner

    def is_aliased(self, variable: Variable, body: Body) -> bool:
        if id(variable) not in self._aliased:
            self._aliased[id(variable)] = is_aliased(self.types, variable, body)
        return self._aliased[id(variable)]

    def _has_header(self, path: str, header: str) -> bool:
        if self.style(path).mentions(_EVIDENCE[header]):
            return True
        included = re.compile(rf"include\s*<{'(?:cstdint|stdint.h)' if header == 'cstdint' else header}>")
        return any(included.search(self.code.text(other)) for other in self.code.unit(path).includes)


class Agreement(NamedTuple):
    arguments: tuple[Expr, ...]
    body: Body
    signed: bool


class Conversion(NamedTuple):
    """A cast that widens one operand."""

    operand: Expr
    body: Body
    splices: list[Splice]


class Mark(NamedTuple):
    splices: int
    wide: int
    visited: int
    cautions: int
    summary: int
    agreements: int
    conversions: int
    casts: int
    kept: int
    costs: int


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
        self.casts: dict[int, Type] = {}
        """The nodes that the edits put a cast round, and its type."""
        self.kept: dict[int, None] = {}
        """Those of them that are cast back to their old type."""
        self.costs: dict[Span, None] = {}
        """The divisions on the device that the edits give 64 bits."""
        self.reported: set[int] = set()
        """The nodes that the analysis reported."""
        self.assumed_narrow: set[int] = set()
        self.summary: list[str] = []
        self.agreements: list[Agreement] = []
        self.conversions: list[Conversion] = []

    def mark(self) -> Mark:
        return Mark(*(len(getattr(self, table)) for table in Mark._fields))

    def undo(self, mark: Mark) -> None:
        for name, size in zip(Mark._fields, mark, strict=True):
            table = getattr(self, name)
            while len(table) > size:
                table.popitem() if isinstance(table, dict) else table.pop()

    def is_outdated(self) -> bool:
        """Whether one edit widens what another took for 32 bits. A new draft on the same context will know better."""
        outgrown = (self.assumed_narrow & self.wide.keys()) - self.kept.keys() - self.context.outgrown
        self.context.outgrown |= outgrown
        return bool(outgrown)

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
            style = self.context.style(path)
            self.splices[style.include("stdint.h" if style.is_c else header)] = None

    def wide_name(self, path: str, signed: bool) -> str:
        name = self.context.style(path).wide(signed)
        if "int64_t" in name:
            self.require(path, "cstdint")
        return name
