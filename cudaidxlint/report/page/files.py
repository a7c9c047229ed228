"""What the run did and did not cover, file by file."""

from __future__ import annotations

from collections import Counter, defaultdict
from typing import NamedTuple

from cudaidxlint.findings.report import Report
from cudaidxlint.workspace.problems import Problem


class FileRow(NamedTuple):
    path: str
    findings: int
    problems: list[Problem]
    undecided: Counter[str]
    """Its steps, by reason."""

    @property
    def lines(self) -> dict[str, list[int]]:
        """Those of its problems, by reason. A problem of the whole file has none."""
        lines: dict[str, list[int]] = {}
        for problem in self.problems:
            lines.setdefault(problem.reason, []).extend([problem.line] if problem.line else [])
        return lines


def file_rows(report: Report) -> list[FileRow]:
    """The files of which we know least come first."""
    findings = Counter(finding.location.path for finding in report.findings)
    problems: dict[str, list[Problem]] = {}
    for problem in report.problems:
        problems.setdefault(problem.path, []).append(problem)
    undecided: defaultdict[str, Counter[str]] = defaultdict(Counter)
    for path, reason, count in report.undecided:
        undecided[path][reason] += count
    paths = {*report.files, *findings, *problems, *undecided}
    rows = [FileRow(path, findings[path], problems.get(path, []), undecided[path]) for path in paths]
    return sorted(rows, key=lambda row: (-len(row.problems), -row.undecided.total(), row.path))
