"""The end of a long text report: where to start."""

from __future__ import annotations

import shlex
from collections.abc import Sequence

from cudaidxlint.findings.model import Finding
from cudaidxlint.findings.nearness import nearest_first
from cudaidxlint.report.words import inert, shown

NEAREST = 10


def ending(findings: Sequence[Finding], options: Sequence[str] = ()) -> str:
    """Empty for a short report. `options` are those of this run that the next one needs too."""
    ranked = [finding for finding in nearest_first(findings) if finding.needs]
    if len(findings) <= NEAREST or not ranked:
        return ""
    rows = [
        (f"{shown(each.location.path)}:{each.location.line}", each.level, each.rule, f"{each.needs}{_mark(each)}")
        for each in ranked[:NEAREST]
    ]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    lines = [
        f"The {len(rows)} nearest of {len(findings)} findings, and what it takes to meet them:",
        *("  " + "  ".join(map(str.ljust, row, widths)).rstrip() for row in rows),
        f"Next: {next_command(ranked[0], options)}",
    ]
    return "\n" + "".join(inert(line) + "\n" for line in lines)


def next_command(finding: Finding, options: Sequence[str] = ()) -> str:
    """The command that mends a finding, or else shows its fix for review, or else explains it."""
    path = shown(finding.location.path)
    path = f"./{path}" if path.startswith("-") else path
    if finding.fix and finding.fix.edits:
        words = ["--fix", path] if finding.fix.safe else ["--diff", "--unsafe-fixes", path]
    else:
        words = ["why", f"{path}:{finding.location.line}"]
    return shlex.join(["cudaidxlint", *words, *options])


def _mark(finding: Finding) -> str:
    return " (unusual)" if finding.unusual else ""
