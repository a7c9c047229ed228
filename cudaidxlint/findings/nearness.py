"""Orders findings by how soon growing sizes meet them."""

from __future__ import annotations

from collections.abc import Iterable

from cudaidxlint.findings.model import Finding, Needs

_USUAL_ELEMENT_BYTES = 4


def memory_of(needs: Needs) -> int:
    """Where the bytes are not known, as if there were one buffer of floats."""
    return needs.elements * _USUAL_ELEMENT_BYTES if needs.bytes is None else needs.bytes


def nearest_first(findings: Iterable[Finding]) -> list[Finding]:
    """The least memory first. Unusual shapes come after the others, and notes last, however little memory they take."""

    def distance(finding: Finding) -> tuple[object, ...]:
        sizes = (memory_of(finding.needs), finding.needs.elements) if finding.needs else ()
        remoteness = (finding.needs is None, finding.level == "note", bool(finding.unusual))
        return (remoteness, sizes, finding.location, finding.rule)

    return sorted(findings, key=distance)
