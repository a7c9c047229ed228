"""The parts from which a finding was merged. A run on fewer files may merge them otherwise."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from typing import NamedTuple

from cudaidxlint.findings.model import Finding
from cudaidxlint.source.places import Location
from cudaidxlint.workspace.levels import LEVELS, Level


class Part(NamedTuple):
    """One faulty place as it affects one kernel, so that a new use of an old macro or helper is a new part."""

    location: Location
    function: str
    kernel: str
    rule: str
    level: Level


def split(finding: Finding) -> Iterator[Part]:
    for kernel in finding.kernels or ("",):
        yield Part(finding.location, finding.function, kernel, finding.rule, finding.level)


def gravest(parts: Iterable[Part]) -> tuple[Part, ...]:
    """Each part once, at its highest level. Sorted."""
    by_level = sorted(parts, key=lambda part: LEVELS.index(part.level))
    return tuple(sorted({part[:-1]: part for part in by_level}.values()))


def parts_by_finding(findings: Iterable[Finding], parts: Iterable[Part]) -> dict[Finding, list[Part]]:
    """A finding owns the parts on its own and its related lines. One about a comment is its own part."""
    by_line: dict[tuple[str, int], list[Part]] = {}
    for part in parts:
        by_line.setdefault(part.location[:2], []).append(part)
    owned = {}
    for finding in findings:
        lines = dict.fromkeys(place[:2] for place in (finding.location, *(label.location for label in finding.related)))
        kernels = {*finding.kernels, ""}
        on_lines = (part for line in lines for part in by_line.get(line, ()))
        owned[finding] = [part for part in on_lines if part.kernel in kernels] or list(split(finding))
    return owned
