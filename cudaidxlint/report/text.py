"""Findings with labelled excerpts of the source, for people."""

from __future__ import annotations

from collections.abc import Iterator
from unicodedata import combining, east_asian_width

from cudaidxlint.findings.model import Finding, Label
from cudaidxlint.findings.report import Report
from cudaidxlint.report.changes import title_of
from cudaidxlint.report.words import counted, evidence, in_files, inert, one_line, shown
from cudaidxlint.source.places import Location
from cudaidxlint.source.text import SourceCache

MOST_NOTES = 10
_MOST_RELATED = 3
_MOST_LINES = 3
_MARGIN = 100
"""The characters shown before a place, and twice as many from there on."""
_STYLES = {"error": "1;31", "warning": "1;33", "note": "1;36", "place": "1", "label": "34", "fix": "32"}

_Line = list[tuple[str, str]]
"""Pieces of text, each with its style."""


def render(report: Report, sources: SourceCache, colour: bool = False, all_notes: bool = False) -> str:
    notes = sum(finding.level == "note" for finding in report.findings)
    fold = notes > MOST_NOTES and not all_notes
    blocks = [
        "".join(_paint(line, colour) + "\n" for line in _block(finding, sources))
        for finding in report.findings
        if not (fold and finding.level == "note")
    ]
    if fold:
        blocks.append(f"{notes} notes are not shown; --format concise lists them.\n")
    return "\n".join(blocks)


def _paint(line: _Line, colour: bool) -> str:
    if not colour:
        return inert("".join(text for text, _ in line)).rstrip()
    return "".join(f"\x1b[{_STYLES[style]}m{inert(text)}\x1b[0m" if style else inert(text) for text, style in line)


def _block(finding: Finding, sources: SourceCache) -> Iterator[_Line]:
    place = finding.location
    yield [
        (f"{shown(place.path)}:{place.line}:{place.column}: ", "place"),
        (f"{finding.level}[{finding.rule}]", finding.level),
        (f" {one_line(finding.message)}", ""),
    ]
    labels: dict[Location, str] = {place: finding.label}
    for label in in_files((*finding.flow, *finding.related[:_MOST_RELATED])):
        labels[label.location] = labels.get(label.location) or label.text
    width = max(4, len(str(max(location.end_line for location in labels))) + 2)
    previous = None
    for location, text in labels.items():
        if previous and location.path != previous.path:
            yield [(f"{'-->':>{width + 1}} {shown(location.path)}", "label")]
        marks = ("-", "label") if previous else ("^", finding.level)
        lines = list(_excerpt(Label(location, text), sources, width, *marks))
        repeats = previous and (previous.path, previous.line, previous.end_line) == (
            location.path,
            *[location.line] * 2,
        )
        yield from lines[1:] if repeats and len(sources(location.path).line(location.line)) <= _MARGIN else lines
        previous = location
    if len(finding.related) > _MOST_RELATED:
        yield [(f"   and {counted(len(finding.related) - _MOST_RELATED, 'more place')}", "")]
    yield from ([(f"   {line}", "")] for line in evidence(finding))
    yield from ([(f"     {line}", "")] for line in (finding.verdict.runs if finding.verdict else ()))
    if fix := finding.fix:
        first, *rest = fix.description.expandtabs(4).split("\n")
        yield [(f"   {title_of(fix)}:", "fix"), (f" {first}", "")]
        yield from ([(f"     {line.rstrip()}", "")] for line in rest)


def _excerpt(label: Label, sources: SourceCache, width: int, mark: str, style: str) -> Iterator[_Line]:
    place = label.location
    last = min(place.end_line, place.line + _MOST_LINES - 1)
    for number in range(place.line, last + 1):
        line = sources(place.path).line(number)
        start = place.column - 1 if number == place.line else len(line) - len(line.lstrip())
        end = place.end_column - 1 if number == place.end_line else len(line.rstrip(" \t\\"))
        left, right = max(start - _MARGIN, 0), start + 2 * _MARGIN
        lead = "..." * (left > 0)
        before, through = (_cells(lead + line[left : min(stop, right)]) for stop in (start, end))
        yield [
            (f"{number:>{width}} | ", "label"),
            (_display(lead + line[left:right]) + "..." * (len(line) > right), ""),
        ]
        words = f" {one_line(label.text)}" if number == last and label.text else ""
        yield [(f"{'':>{width}} | ", "label"), (" " * before + mark * max(through - before, 1) + words, style)]


def _display(text: str) -> str:
    return inert(text.replace("\t", "    "))


def _cells(text: str) -> int:
    """How wide a terminal shows it."""
    text = _display(text)
    if text.isascii():
        return len(text)
    return sum(0 if combining(char) else 2 if east_asian_width(char) in "WF" else 1 for char in text)
