"""Everything that a run found, for programs."""

from __future__ import annotations

from cudaidxlint.findings.model import Finding, Fix, Label, Witness
from cudaidxlint.findings.report import Report
from cudaidxlint.report.words import shown, to_json
from cudaidxlint.source.places import Location
from cudaidxlint.source.text import SourceCache
from cudaidxlint.version import __version__

VERSION = 1


def render(report: Report, sources: SourceCache) -> str:
    operations = {**report.operations._asdict(), "reasons": report.reasons}
    document = {
        "version": VERSION,
        "tool": {"name": "cudaidxlint", "version": __version__},
        "findings": [_finding(finding) for finding in report.findings],
        "coverage": {
            "launches": report.launches._asdict(),
            "builtins": report.builtins._asdict(),
            "operations": operations,
        },
        "operations": operations,
        "problems": [{**problem._asdict(), "path": shown(problem.path)} for problem in report.problems],
        "files": [shown(path) for path in report.files],
        "skipped_targets": report.skipped_targets,
        "suppressed": report.suppressed,
        "known": report.known,
        "hidden": report.hidden,
    }
    return to_json(document)


def _finding(finding: Finding) -> dict[str, object]:
    return {
        "rule": finding.rule,
        "level": finding.level,
        "message": finding.message,
        **_location(finding.location),
        "label": finding.label,
        "function": finding.function,
        "kernels": finding.kernels,
        "witness": finding.witness and _witness(finding.witness),
        "needs": finding.needs and {"elements": finding.needs.elements, "bytes": finding.needs.bytes},
        "assumed": dict(finding.needs.assumed if finding.needs else ()),
        "unusual": finding.unusual or None,
        "flow": [_label(label) for label in finding.flow],
        "related": [_label(label) for label in finding.related],
        "fix": finding.fix and _fix(finding.fix),
        **({"verdict": finding.verdict._asdict()} if finding.verdict else {}),
    }


def _location(location: Location) -> dict[str, object]:
    return {**location._asdict(), "path": shown(location.path)}


def _label(label: Label) -> dict[str, object]:
    return {**_location(label.location), "text": label.text}


def _witness(witness: Witness) -> dict[str, object]:
    return {**witness._asdict(), "sizes": dict(witness.sizes), "coordinates": dict(witness.coordinates)}


def _fix(fix: Fix) -> dict[str, object]:
    edits = [{**_location(edit.location), "text": edit.text} for edit in fix.edits]
    return {"description": fix.description, "safe": fix.safe, "edits": edits}
