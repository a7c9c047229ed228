"""Finds the code in other files whose integer types a linted header decides."""

from __future__ import annotations

import re
from collections.abc import Sequence
from contextlib import suppress
from itertools import islice

from cudaidxlint.driver.backend import ProjectBackend
from cudaidxlint.errors import LintError
from cudaidxlint.findings.model import Finding
from cudaidxlint.limits import MOST_DEPENDENTS
from cudaidxlint.source.places import Location
from cudaidxlint.source.tokens import without_prose
from cudaidxlint.workspace.listing import GPU_SUFFIXES

_NARROW = rb"(?:(?:std::)?u?int(?:16|32)_t|u?int|unsigned|u?short)\b"
_ALIAS = re.compile(
    rb"\btypedef\s+([\w:\s]+?)\s+(\w+)\s*;|(?:\busing\s+(\w+)\s*=|\#[ \t]*define[ \t]+(\w+)[ \t])([^;\n]*)"
)
_FIELDS = re.compile(rb"[{;:]\s*(?:const\s+)?%s([\w\s,]+)(?=[;=\[{])" % _NARROW)


class Dependents:
    def __init__(self, files: Sequence[str], backend: ProjectBackend) -> None:
        self._backend = backend
        self._own = set(files)
        self._names: dict[str, set[bytes]] = {}
        for header in files:
            scan = backend.units.index.scan(header)
            if scan.provides.strip() or not scan.device:
                self._add(header)
        self.files = list(self._names)

    def _add(self, header: str) -> None:
        index = self._backend.units.index
        others = [path for path in self._backend.units.contexts.includers(header) if path not in self._own]
        code = without_prose(self._read(header)) if others else b""
        names = _narrow_aliases(code, set())
        if not index.scan(header).device:
            names.update(re.findall(rb"\w+", b" ".join(_FIELDS.findall(code))))
            names.discard(b"int")
        users = []
        for path in others if names else ():
            scan = index.scan(path)
            if not names.isdisjoint(scan.words.split()):
                names = _narrow_aliases(without_prose(self._read(path)), names) if scan.provides.strip() else names
                users += [path] * (scan.device or scan.launches or path.endswith(GPU_SUFFIXES))
        for path in islice(users, MOST_DEPENDENTS):
            self._names.setdefault(path, set()).update(names)

    def concerns(self, finding: Finding) -> bool:
        """Whether a finding touches a linted file, or a function on its chain has used one of the types."""
        places = [finding.location, *(label.location for label in finding.related)]
        if any(place.path in self._own for place in places) or not any(place.path in self._names for place in places):
            return True
        return any(
            not self._names[place.path].isdisjoint(self._words(place)) for place in places if place.path in self._names
        )

    def _words(self, place: Location) -> list[bytes]:
        """From the start of its function to the end of its line."""
        content = self._read(place.path)
        starts = (each.key for each in self._backend.outlines([place.path])[place.path] if each.key <= place.start_byte)
        end = content.find(b"\n", place.end_byte) + 1 or len(content)
        return re.findall(rb"\w+", without_prose(content[max(starts, default=0) : end]))

    def _read(self, path: str) -> bytes:
        with suppress(LintError):
            return self._backend.units.read(path)
        return b""


def _narrow_aliases(code: bytes, known: set[bytes]) -> set[bytes]:
    """Those that are known, and the names that some code gives to them or to a narrow integer type."""
    found = set(known)
    for kind, name, alias, macro, meaning in _ALIAS.findall(code):
        text = (kind or meaning).strip()
        if (re.match(_NARROW, text) and b"long" not in text) or text.rpartition(b":")[2] in found:
            found.add(name or alias or macro)
    return found
