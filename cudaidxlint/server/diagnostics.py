"""Findings, and what was not analysed, as diagnostics."""

from __future__ import annotations

from collections.abc import Iterable, Iterator

from lsprotocol import types as lsp

from cudaidxlint.findings.model import Finding
from cudaidxlint.report.words import evidence, in_files, one_line, shown
from cudaidxlint.server.checker import Checked
from cudaidxlint.server.places import Places
from cudaidxlint.source.places import Location
from cudaidxlint.workspace.problems import Problem

_SEVERITIES = {
    "error": lsp.DiagnosticSeverity.Error,
    "warning": lsp.DiagnosticSeverity.Warning,
    "note": lsp.DiagnosticSeverity.Information,
}


def diagnostics(checked: Checked, places: Places) -> list[lsp.Diagnostic]:
    found = [diagnostic(finding, place, places) for finding, place in anchored(checked.report.findings, checked.path)]
    return found + [_gap(problem, places) for problem in checked.report.problems if problem.path == checked.path]


def anchored(findings: Iterable[Finding], path: str) -> Iterator[tuple[Finding, Location]]:
    """Each finding with its place in one file. One in a header shows where its chain last passes through this file."""
    for finding in findings:
        places = (finding.location, *(label.location for label in (*finding.flow[::-1], *finding.related)))
        if place := next((place for place in places if place.path == path), None):
            yield finding, place


def diagnostic(finding: Finding, place: Location, places: Places) -> lsp.Diagnostic:
    own = finding.location
    lead = "" if place == own else f"in {shown(own.path)}:{own.line}: "
    labels = {label.location: label.text for label in in_files((*finding.flow, *finding.related))}
    labels.setdefault(own, finding.label)
    del labels[place]
    return lsp.Diagnostic(
        places.range(place),
        "\n".join([one_line(lead + finding.message), *evidence(finding)]),
        _SEVERITIES[finding.level],
        code=finding.rule,
        source="cudaidxlint",
        related_information=[
            lsp.DiagnosticRelatedInformation(lsp.Location(places.uri(at.path), places.range(at)), one_line(text))
            for at, text in labels.items()
        ],
    )


def _gap(problem: Problem, places: Places) -> lsp.Diagnostic:
    source, failed = places.sources(problem.path), problem.kind == "file"
    return lsp.Diagnostic(
        places.range(source.locate(*source.line_range(problem.line or 1))),
        one_line("not analysed: " * failed + problem.reason),
        lsp.DiagnosticSeverity.Warning if failed else lsp.DiagnosticSeverity.Hint,
        code="not-analysed",
        source="cudaidxlint",
    )
