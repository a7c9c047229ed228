"""The findings that a project already knows of, in a form that survives moved lines and reformatting."""

from __future__ import annotations

import os
import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import cache
from typing import NamedTuple

from cudaidxlint.errors import LintError
from cudaidxlint.findings.model import Finding
from cudaidxlint.findings.parts import Part, gravest, parts_by_finding
from cudaidxlint.findings.report import Report
from cudaidxlint.source.atomic import write_output
from cudaidxlint.source.dialects import dialect_of
from cudaidxlint.source.places import Location
from cudaidxlint.source.text import Source, decode
from cudaidxlint.workspace.levels import LEVELS, Level

VERSION = 1
EDITION = 2
"""Rises when a release places or levels the same faults differently. Entries without one are of the first."""
_LONGEST_CODE = 200


class Entry(NamedTuple):
    """A part of a finding, without its line."""

    path: str
    function: str
    kernel: str
    rule: str
    code: str
    """Its tokens, without spaces or comments."""
    level: Level
    edition: int = EDITION


_STRINGS = Entry._fields[:-1]


def code_at(place: Location, sources: Callable[[str], Source]) -> str:
    return _tokens(place.path, sources(place.path).content[place.start_byte : place.end_byte])[:_LONGEST_CODE]


def _tokens(path: str, text: bytes) -> str:
    return decode(re.sub(rb"[\s\\]+", b"", dialect_of(path).without_prose(text)))


def _entries(owned: Mapping[Finding, list[Part]], sources: Callable[[str], Source]) -> dict[Part, Entry]:
    return {
        part: Entry(
            part.location.path, part.function, part.kernel, part.rule, code_at(part.location, sources), part.level
        )
        for part in gravest(part for parts in owned.values() for part in parts)
    }


class Baseline(NamedTuple):
    entries: Counter[Entry]

    @staticmethod
    def of(report: Report, sources: Callable[[str], Source]) -> Baseline:
        return Baseline(Counter(_entries(parts_by_finding(report.findings, report.parts), sources).values()))

    def new(self, report: Report, sources: Callable[[str], Source]) -> list[Finding]:
        """The findings with a new part. A new note alone does not bring back a graver finding."""
        owned = parts_by_finding(report.findings, report.parts)
        entries = _entries(owned, sources)
        unknown = self._unknown(entries, sources)
        if older := [entry for entry in self.entries if entry.edition < EDITION]:
            unknown -= set(_regrouped(older, owned.values(), entries, sources))
        return [
            finding
            for finding, parts in owned.items()
            if not unknown.isdisjoint([part for part in parts if part.level != "note"] or parts)
        ]

    def _unknown(self, entries: Mapping[Part, Entry], sources: Callable[[str], Source]) -> set[Part]:
        """An entry excuses one part at its level or below, and follows its function into another file."""
        left: Counter[Entry] = Counter()
        for entry, count in self.entries.items():
            left[entry._replace(level=LEVELS[-1], edition=EDITION) if entry.edition != EDITION else entry] += count
        by_level = sorted(entries.items(), key=lambda item: -LEVELS.index(item[1].level))
        unmatched = [(part, entry) for part, entry in by_level if not _take(left, [entry])]
        homes: dict[Entry, list[str]] = {}
        for entry in +left:
            homes.setdefault(entry._replace(path="", level="note"), []).append(entry.path)

        def former(entry: Entry) -> Iterator[Entry]:
            for path in homes.get(entry._replace(path="", level="note"), ()):
                if _has_left(entry.function, sources(path).content):
                    yield entry._replace(path=path)

        return {part for part, entry in unmatched if not _take(left, former(entry))}


def _regrouped(
    older: list[Entry], groups: Iterable[list[Part]], entries: Mapping[Part, Entry], sources: Callable[[str], Source]
) -> Iterator[Part]:
    """The parts that an earlier edition knew under another rule, or at another step of their chain.

    An entry whose code still stands, but is no longer a part, has moved within its kernel. One that is still a part
    covers its whole finding. Neither covers a further copy of an expression that the baseline counts.
    """
    text = cache(lambda path: _tokens(path, sources(path).content))
    counted = {entry[:5] for entry in older}
    current = {entry[:5] for entry in entries.values()}
    taken = Counter({part.location: (e.path, e.code) for part, e in entries.items() if e[:5] in counted}.values())
    gone = (entry for entry in older if entry[:5] not in current)
    moved = Counter((e.path, e.kernel) for e in gone if text(e.path).count(e.code) > taken[e.path, e.code])
    for parts in groups:
        own = {part: entries[part] for part in parts if part in entries}
        known = {entry.kernel for entry in own.values() if entry[:5] in counted}
        for part, entry in own.items():
            if entry.kernel not in known and moved[entry.path, entry.kernel]:
                moved[entry.path, entry.kernel] -= 1
                known.add(entry.kernel)
            if entry.kernel in known and entry[:5] not in counted:
                yield part


def _take(left: Counter[Entry], candidates: Iterable[Entry]) -> bool:
    for entry in candidates:
        for level in LEVELS[LEVELS.index(entry.level) :]:
            if left[known := entry._replace(level=level)] > 0:
                left[known] -= 1
                return True
    return False


def _has_left(function: str, content: bytes) -> bool:
    from cudaidxlint.workspace.lexical import scan

    name = function.rpartition("::")[2].encode(errors="replace")
    return not content or (
        name.isascii() and name.decode().isidentifier() and b" %s " % name not in scan(content).defines
    )


def read_baseline(path: str) -> Baseline:
    import json

    shown = os.path.relpath(path)
    try:
        with open(path, "rb") as file:
            document = json.load(file)
    except OSError as error:
        raise LintError(f"{shown}: cannot read the baseline: {error.strerror}; --write-baseline makes one") from None
    except (ValueError, RecursionError) as error:
        raise LintError(f"{shown}: the baseline is not valid JSON: {error}") from None
    match document:
        case {"version": int(version)} if version != VERSION:
            raise LintError(f"{shown}: a baseline of version {version} needs another release of cudaidxlint")
        case {"version": int(), "findings": list(rows)}:
            entries: Counter[Entry] = Counter()
        case _:
            raise LintError(f"{shown}: not a cudaidxlint baseline, which has `version` and `findings`")
    for number, row in enumerate(rows, 1):
        values = [row.get(field) for field in _STRINGS] if isinstance(row, dict) else [None]
        valid = all(isinstance(value, str) for value in values) and row["level"] in LEVELS and "\0" not in row["path"]
        if not valid or any(type(row.get(number, 1)) is not int for number in ("count", "edition")):
            raise LintError(f"{shown}: entry {number} of the baseline needs the strings {', '.join(_STRINGS)}")
        place = os.path.normpath(os.path.join(os.path.dirname(path), row["path"]))
        entries[Entry._make([*values, row.get("edition", 1)])._replace(path=place)] += row.get("count", 1)
    return Baseline(entries)


def write_baseline(path: str, baseline: Baseline) -> None:
    """One sorted entry a line, so that changes merge. Paths are relative to the baseline."""
    import json

    folder = os.path.dirname(path)
    entries = sorted(
        (entry._replace(path=os.path.relpath(entry.path, folder).replace(os.sep, "/")), count)
        for entry, count in baseline.entries.items()
    )
    rows = ",".join("\n" + json.dumps({**entry._asdict(), "count": count}) for entry, count in entries)
    write_output(path, f'{{"version": {VERSION}, "findings": [{rows}\n]}}\n'.encode())
