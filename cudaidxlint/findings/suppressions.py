"""Leaves out the findings that comments suppress, and reports the comments that do nothing."""

from __future__ import annotations

import sys
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from cudaidxlint.findings.comments import Directive, Invalid, Suppression, directives_in
from cudaidxlint.findings.model import Finding
from cudaidxlint.findings.parts import Part, parts_by_finding
from cudaidxlint.source.dialects import dialect_of
from cudaidxlint.source.places import Location
from cudaidxlint.source.text import Source
from cudaidxlint.workspace.rules import COMMENT_RULES, INVALID_COMMENT, UNUSED_SUPPRESSION, Rule

_LONGEST_STATEMENT = 20


class _Cover(NamedTuple):
    """One rule of one comment, and the lines on which it holds."""

    rule: str
    first: int
    last: int
    comment: Location

    def holds_for(self, place: Finding | Part) -> bool:
        return place.rule == self.rule and place.location.line <= self.last and self.first <= place.location.end_line


def suppress(
    findings: Sequence[Finding],
    linted: Sequence[str],
    sources: Callable[[str], Source],
    was_sought: Callable[[str, str], bool],
    parts: Sequence[Part] = (),
) -> tuple[list[Finding], list[Finding]]:
    """The findings that remain, and those about the comments of the linted files.

    A comment on any part of a finding suppresses it, so that it holds whichever part leads.
    A suppression is unused only if its rule was sought in all of its file.
    """
    covers: dict[str, list[_Cover]] = {}
    remarks = []
    for path in {*linted, *(finding.location.path for finding in findings)}:
        source = sources(path)
        covers[path] = []
        for directive in directives_in(path, source.content):
            place = source.locate(directive.start, directive.end)
            if isinstance(directive.meaning, Suppression):
                lines = _lines(directive.meaning.verb, directive, source)
                covers[path] += [_Cover(rule, *lines, place) for rule in directive.meaning.rules]
            elif isinstance(directive.meaning, Invalid) and path in linted:
                remarks.append(_remark(INVALID_COMMENT, directive.meaning.message, place))
    used: set[_Cover] = set()
    owned = parts_by_finding(findings, parts) if any(covers.values()) else {}

    def remaining(candidates: Sequence[Finding]) -> Iterator[Finding]:
        for finding in candidates:
            places: list[Finding | Part] = [finding, *owned.get(finding, ())]
            holding = [
                cover for each in places for cover in covers.get(each.location.path, ()) if cover.holds_for(each)
            ]
            used.update(holding)
            if not holding:
                yield finding

    kept = list(remaining(findings))
    unused: dict[Location, list[str]] = {}
    for cover in (cover for path in linted for cover in covers[path]):
        if cover not in used and cover.rule not in COMMENT_RULES and was_sought(cover.rule, cover.comment.path):
            unused.setdefault(cover.comment, []).append(f"`{cover.rule}`")
    for place, rules in unused.items():
        remarks.append(_remark(UNUSED_SUPPRESSION, f"no finding of {' or '.join(rules)} to suppress here", place))
    return kept, list(remaining(remarks))


def _remark(rule: Rule, message: str, place: Location) -> Finding:
    return Finding(rule.name, rule.level, message, place)


def _lines(verb: str, directive: Directive, source: Source) -> tuple[int, int]:
    """A formatter may spread a line over several, so a comment holds for all the lines of the statement."""
    if verb == "ignore-file":
        return 1, sys.maxsize
    comment, dialect = source.locate(*directive.comment), dialect_of(source.path)
    before = source.content[source.line_range(comment.line)[0] : comment.start_byte]
    if verb == "ignore" and before.strip():
        first = comment.line
        while comment.line - first < _LONGEST_STATEMENT and first > 1 and dialect.continues(source, first - 1):
            first -= 1
        return first, comment.line
    after = comment.end_byte if verb == "ignore" else source.line_range(comment.end_line)[1]
    code = dialect.next_code(source.content, after)
    first = last = source.locate(code, code).line
    while last - first < _LONGEST_STATEMENT and dialect.continues(source, last):
        last += 1
    return first, last
