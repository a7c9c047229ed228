"""One line a finding, as compilers print and editors read."""

from __future__ import annotations

from cudaidxlint.findings.report import Report
from cudaidxlint.report.words import inert, sentence, shown
from cudaidxlint.source.text import SourceCache


def render(report: Report, sources: SourceCache) -> str:
    lines = (
        f"{shown(each.location.path)}:{each.location.line}:{each.location.column}: "
        f"{each.level}[{each.rule}] {sentence(each)}"
        for each in report.findings
    )
    return "".join(inert(line) + "\n" for line in lines)
