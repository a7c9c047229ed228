"""What the linter knows about the line under the pointer."""

from __future__ import annotations

from contextlib import suppress

from cudaidxlint.driver.why import explanations
from cudaidxlint.errors import LintError
from cudaidxlint.findings.report import Report
from cudaidxlint.report import text
from cudaidxlint.server.checker import Checked
from cudaidxlint.server.diagnostics import anchored


def explanation(checked: Checked, line: int) -> str:
    """Its findings, and then what `cudaidxlint why` says of its steps."""
    here = (each for each, at in anchored(checked.report.findings, checked.path) if at.line <= line <= at.end_line)
    blocks = [text.render(Report(tuple(here)), checked.sources).rstrip()]
    if checked.session:
        # The session's files are the buffers, and a file that fails has a diagnostic that says so.
        with suppress(LintError):
            blocks += map(str, explanations(checked.session, checked.path, line, {}))
    return "\n\n".join(filter(None, blocks))
