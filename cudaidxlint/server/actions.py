"""Quick fixes: a finding's own fix, and a comment that suppresses it."""

from __future__ import annotations

from collections.abc import Iterable, Iterator

from lsprotocol import types as lsp

from cudaidxlint.findings.model import Edit, Finding
from cudaidxlint.report.changes import title_of
from cudaidxlint.report.words import one_line
from cudaidxlint.server.checker import Checked
from cudaidxlint.server.diagnostics import anchored, diagnostic
from cudaidxlint.server.places import Places
from cudaidxlint.source.dialects import dialect_of
from cudaidxlint.source.text import Source
from cudaidxlint.workspace.rules import COMMENT_RULES


def actions(checked: Checked, first: int, last: int, places: Places) -> Iterator[lsp.CodeAction]:
    """For the findings on some lines."""

    def within(findings: Iterable[Finding]) -> list[tuple[Finding, lsp.Diagnostic]]:
        return [
            (finding, diagnostic(finding, place, places))
            for finding, place in anchored(findings, checked.path)
            if place.line <= last and first <= place.end_line
        ]

    # Editors ask at every move of the cursor.
    chosen = within(checked.report.findings) and within(checked.findings_with_fixes)
    for finding, shown in chosen:
        if (fix := finding.fix) and fix.edits:
            title = f"{title_of(fix).capitalize()}: {one_line(fix.description)}"
            yield _action(title, fix.edits, shown, places, preferred=fix.safe)
    for finding, shown in chosen:
        if finding.rule not in COMMENT_RULES:
            comment = _suppression(finding, checked.sources(finding.location.path))
            yield _action(f"Suppress this {finding.rule} finding", [comment], shown, places, preferred=False)


def _action(
    title: str, edits: Iterable[Edit], shown: lsp.Diagnostic, places: Places, preferred: bool
) -> lsp.CodeAction:
    changes: dict[str, list[lsp.TextEdit]] = {}
    for place, text in edits:
        changes.setdefault(places.uri(place.path), []).append(lsp.TextEdit(places.range(place), text))
    return lsp.CodeAction(
        title, lsp.CodeActionKind.QuickFix, [shown], is_preferred=preferred, edit=lsp.WorkspaceEdit(changes)
    )


def _suppression(finding: Finding, source: Source) -> Edit:
    """A line above the finding. After a backslash, a comment that runs to the end of its line would break the code."""
    number, opener = finding.location.line, dialect_of(source.path).opener
    comment = f"{opener} cudaidxlint: ignore-next-line[{finding.rule}]"
    while number > 1 and source.line(number - 1).endswith("\\"):
        if opener == "//":
            comment = f"/* cudaidxlint: ignore-next-line[{finding.rule}] */ \\"
            break
        number -= 1
    line, (start, _) = source.line(number), source.line_range(number)
    ending = "\r\n" if b"\r\n" in source.content else "\n"
    return Edit(source.locate(start, start), line[: len(line) - len(line.lstrip(" \t"))] + comment + ending)
