"""Workflow commands, which GitHub Actions shows as annotations."""

from __future__ import annotations

from cudaidxlint.findings.nearness import nearest_first
from cudaidxlint.findings.report import Report
from cudaidxlint.report.words import inert, sentence, shown
from cudaidxlint.source.text import SourceCache
from cudaidxlint.workspace.levels import LEVELS

_COMMANDS = {"error": "error", "warning": "warning", "note": "notice"}


def render(report: Report, sources: SourceCache) -> str:
    """GitHub shows only the first few, so the gravest come first, and of those the nearest."""
    lines = [
        _command("error", f"not analysed: {problem.reason}", file=shown(problem.path), title="cudaidxlint")
        for problem in report.problems
        if problem.kind == "file"
    ]
    for finding in sorted(nearest_first(report.findings), key=lambda finding: -LEVELS.index(finding.level)):
        place = finding.location
        columns = {"col": place.column, "endColumn": place.end_column} if place.line == place.end_line else {}
        keys = {"file": shown(place.path), "line": place.line, "endLine": place.end_line, **columns}
        lines.append(_command(_COMMANDS[finding.level], sentence(finding), **keys, title=f"cudaidxlint {finding.rule}"))
    return "".join(lines)


def _command(name: str, message: str, **keys: object) -> str:
    pairs = (f"{key}={_escaped(str(value)).replace(':', '%3A').replace(',', '%2C')}" for key, value in keys.items())
    return f"::{name} {','.join(pairs)}::{_escaped(message)}\n"


def _escaped(text: str) -> str:
    return inert(text.replace("%", "%25").replace("\r", "%0D").replace("\n", "%0A"))
