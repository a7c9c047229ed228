"""Our places in the client's terms."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from pathlib import Path
from typing import NamedTuple

from lsprotocol import types as lsp

from cudaidxlint.source.places import Location
from cudaidxlint.source.text import SourceCache


class Places(NamedTuple):
    sources: SourceCache
    uris: Mapping[str, str]
    """Of the open files, as the client spells them. It may have opened one through a link."""
    units: Callable[[str], int]
    """The length of a text, in the encoding that was agreed on."""

    def uri(self, path: str) -> str:
        return self.uris.get(path) or Path(path).as_uri()

    def range(self, place: Location) -> lsp.Range:
        start = self._position(place.path, place.line, place.column)
        return lsp.Range(start, self._position(place.path, place.end_line, place.end_column))

    def _position(self, path: str, line: int, column: int) -> lsp.Position:
        return lsp.Position(line - 1, self.units(self.sources(path).line(line)[: column - 1]))
