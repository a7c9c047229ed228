"""Joins the results of several targets or projects."""

from __future__ import annotations

from collections.abc import Iterable, Sequence

from cudaidxlint.findings.model import Finding
from cudaidxlint.findings.report import Count, Operations, Report
from cudaidxlint.workspace.levels import LEVELS


def distinct(findings: Iterable[Finding]) -> tuple[Finding, ...]:
    """Sorted by place, with the gravest finding of each rule at each place."""
    kept: dict[tuple[str, int, int, str], Finding] = {}
    for finding in findings:
        key = (finding.location.path, finding.location.start_byte, finding.location.end_byte, finding.rule)
        if key not in kept or LEVELS.index(finding.level) > LEVELS.index(kept[key].level):
            kept[key] = finding
    return tuple(kept[key] for key in sorted(kept))


def merge(reports: Sequence[Report]) -> Report:
    return Report(
        findings=distinct(finding for report in reports for finding in report.findings),
        problems=tuple(sorted({problem for report in reports for problem in report.problems})),
        files=tuple(sorted({path for report in reports for path in report.files})),
        launches=Count(*_sums(report.launches for report in reports)),
        builtins=Count(*_sums(report.builtins for report in reports)),
        operations=Operations(*_sums(report.operations for report in reports)),
        skipped_targets=tuple(sorted({target for report in reports for target in report.skipped_targets})),
        suppressed=sum(report.suppressed for report in reports),
        known=sum(report.known for report in reports),
        hidden=sum(report.hidden for report in reports),
        undecided=tuple(sorted(row for report in reports for row in report.undecided)),
        failing=any(report.failing for report in reports),
        parts=tuple(part for report in reports for part in report.parts),
    )


def _sums(rows: Iterable[tuple[int, ...]]) -> list[int]:
    return [sum(column) for column in zip(*rows, strict=True)]
