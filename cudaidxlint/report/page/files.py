"""What the run did and did not cover, file by file."""

from __future__ import annotations

from collections import Counter
from typing import NamedTuple

from cudaidxlint.findings.report import Report
from cudaidxlint.workspace.problems import Problem


class FileRow(NamedTuple):
    path: str
    findings: int
    problems: list[Problem]


def file_rows(report: Report) -> list[FileRow]:
    """The files of which we know least come first."""
    findings = Counter(finding.location.path for finding in report.findings)
    problems: dict[str, list[Problem]] = {}
    for problem in report.problems:
        problems.setdefault(problem.path, []).append(problem)
    rows = [FileRow(path, findings[path], problems.get(path, [])) for path in {*report.files, *findings, *problems}]
    return sorted(rows, key=lambda row: (-len(row.problems), row.path))
