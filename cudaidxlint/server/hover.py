"""What the linter knows about the line under the pointer."""

from __future__ import annotations

from cudaidxlint.findings.report import Report
from cudaidxlint.report import text
from cudaidxlint.server.checker import Checked
from cudaidxlint.server.diagnostics import anchored


def explanation(checked: Checked, line: int) -> str:
    here = (each for each, at in anchored(checked.report.findings, checked.path) if at.line <= line <= at.end_line)
    return text.render(Report(tuple(here)), checked.sources)
