"""A fix as the lines that it changes."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from cudaidxlint.findings.model import Edit, Fix
from cudaidxlint.source.text import Source, SourceCache, decode


class Change(NamedTuple):
    path: str
    line: int
    old: list[str]
    new: list[str]


def title_of(fix: Fix) -> str:
    return "fix" if fix.edits and fix.safe else "unsafe fix" if fix.edits else "suggestion"


def edited_lines(source: Source, edits: Sequence[Edit], first: int, last: int) -> str:
    """Some whole lines after the edits in them, without the last line's ending."""
    position, end = source.line_range(first)[0], source.line_range(last)[1]
    text = ""
    for edit in sorted(edits, key=lambda edit: (edit.location.start_byte, edit.location.end_byte)):
        text += decode(source.content[position : edit.location.start_byte]) + edit.text
        position = edit.location.end_byte
    return text + decode(source.content[position:end])


def changes(fix: Fix, sources: SourceCache) -> Iterator[Change]:
    """One for each run of neighbouring lines."""
    runs: list[list[Edit]] = []
    for edit in sorted(fix.edits):
        before = runs[-1][-1].location if runs else None
        if not before or before.path != edit.location.path or before.end_line + 1 < edit.location.line:
            runs.append([])
        runs[-1].append(edit)
    for run in runs:
        source, first, last = sources(run[0].location.path), run[0].location.line, run[-1].location.end_line
        new = edited_lines(source, run, first, last).replace("\r\n", "\n").replace("\r", "\n").split("\n")
        old = [source.line(number) for number in range(first, last + 1)]
        head = shared_start(old, new)
        tail = shared_start(old[head:][::-1], new[head:][::-1])
        yield Change(source.path, first + head, old[head : len(old) - tail], new[head : len(new) - tail])


def shared_start(one: Sequence[str], other: Sequence[str]) -> int:
    return next((at for at, (a, b) in enumerate(zip(one, other, strict=False)) if a != b), min(len(one), len(other)))
