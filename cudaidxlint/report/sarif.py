"""SARIF 2.1.0, in the part of it that GitHub code scanning and reviewdog read."""

from __future__ import annotations

import os
import re
from typing import Any
from urllib.parse import quote

from cudaidxlint.findings.model import Finding, Label
from cudaidxlint.findings.report import Report
from cudaidxlint.report.changes import edited_lines
from cudaidxlint.report.line_hash import LineHashes
from cudaidxlint.report.words import in_files, one_line, printable, sentence, shown, to_json
from cudaidxlint.source.places import Location
from cudaidxlint.source.text import Source, SourceCache
from cudaidxlint.version import __version__
from cudaidxlint.workspace.problems import Problem
from cudaidxlint.workspace.rules import Rule, load_rule, rule_names

_SCHEMA = "https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/sarif-schema-2.1.0.json"
_SEVERITIES = {"error": "error", "warning": "warning", "note": "recommendation"}
_MOST_RELATED = 10


def render(report: Report, sources: SourceCache) -> str:
    hashes = {path: LineHashes(sources(path).content) for path in {each.location.path for each in report.findings}}
    driver = {
        "name": "cudaidxlint",
        "version": __version__,
        "semanticVersion": __version__,
        "rules": [_rule(load_rule(name)) for name in rule_names()],
    }
    invocation = {
        "executionSuccessful": report.complete,
        "toolExecutionNotifications": [_notification(problem) for problem in report.problems],
    }
    run = {
        "tool": {"driver": driver},
        "columnKind": "unicodeCodePoints",
        "invocations": [invocation],
        "results": [_result(each, sources(each.location.path), hashes[each.location.path]) for each in report.findings],
    }
    return to_json({"$schema": _SCHEMA, "version": "2.1.0", "runs": [run]})


def _rule(rule: Rule) -> dict[str, object]:
    explanation, wrong, right = rule.explanation.strip(), rule.wrong.strip("\n"), rule.right.strip("\n")
    return {
        "id": rule.name,
        "name": rule.name.title().replace("-", ""),
        "shortDescription": {"text": _braced(rule.summary)},
        "fullDescription": {"text": _braced(one_line(explanation.partition("\n\n")[0]))[:1024]},
        "help": {
            "text": _braced(explanation),
            "markdown": f"{explanation}\n\nWrong:\n\n```cpp\n{wrong}\n```\n\nRight:\n\n```cpp\n{right}\n```\n",
        },
        "defaultConfiguration": {"level": rule.level},
        "properties": {"tags": ["correctness"], "precision": "high", "problem.severity": _SEVERITIES[rule.level]},
    }


def _result(finding: Finding, source: Source, hashes: LineHashes) -> dict[str, object]:
    related = list(dict.fromkeys(in_files(finding.related)))
    # GitHub shows a related location only where the message links to it.
    links = ", ".join(f"[line {label.location.line}]({n})" for n, label in enumerate(related[:_MOST_RELATED], 1))
    result: dict[str, Any] = {
        "ruleId": finding.rule,
        "ruleIndex": rule_names().index(finding.rule),
        "level": finding.level,
        "message": {"text": f"{_literal(sentence(finding))}." + (f" See also {links}." if links else "")},
        "locations": [{"physicalLocation": _physical(finding.location)}],
        "partialFingerprints": {"primaryLocationLineHash": hashes.of(finding.location.line)},
    }
    if finding.function:
        result["locations"][0]["logicalLocations"] = [{"name": finding.function, "kind": "function"}]
    if related:
        result["relatedLocations"] = [{"id": n, **_labelled(label)} for n, label in enumerate(related[:100], 1)]
    if flow := in_files(finding.flow):
        result["codeFlows"] = [{"threadFlows": [{"locations": [{"location": _labelled(label)} for label in flow]}]}]
    if fix := _fix(finding, source):
        result["fixes"] = [fix]
    properties = {"needs": finding.needs, "verdict": finding.verdict}
    if any(properties.values()):
        result["properties"] = {name: value._asdict() for name, value in properties.items() if value}
    return result


def _fix(finding: Finding, source: Source) -> dict[str, object] | None:
    """One replacement of whole lines, the only form that both a SARIF viewer and reviewdog apply alike."""
    fix = finding.fix
    if not fix or not fix.edits or any(edit.location.path != source.path for edit in fix.edits):
        return None
    first = min(finding.location.line, *(edit.location.line for edit in fix.edits))
    last = max(finding.location.line, *(edit.location.end_line for edit in fix.edits))
    text = edited_lines(source, fix.edits, first, last)
    if re.search("[\ud800-\udfff]", text):
        return None  # SARIF cannot carry the bytes of another encoding.
    replacement = {"deletedRegion": {"startLine": first, "endLine": last}, "insertedContent": {"text": text}}
    return {
        "description": {"text": _literal(one_line(fix.description))},
        "artifactChanges": [{"artifactLocation": _artifact(source.path), "replacements": [replacement]}],
        "properties": {"safe": fix.safe},
    }


def _notification(problem: Problem) -> dict[str, object]:
    region = {"region": {"startLine": problem.line}} if problem.line else {}
    return {
        "level": "error" if problem.kind == "file" else "warning",
        "message": {"text": _literal(printable(problem.reason))},
        "locations": [{"physicalLocation": {"artifactLocation": _artifact(problem.path), **region}}],
    }


def _labelled(label: Label) -> dict[str, object]:
    message = {"message": {"text": _literal(one_line(label.text))}} if label.text else {}
    return {"physicalLocation": _physical(label.location), **message}


def _physical(place: Location) -> dict[str, object]:
    region = {
        "startLine": place.line,
        "startColumn": place.column,
        "endLine": place.end_line,
        "endColumn": place.end_column,
    }
    return {"artifactLocation": _artifact(place.path), "region": region}


def _artifact(path: str) -> dict[str, str]:
    return {"uri": quote(os.fsencode(shown(path)))}


def _braced(text: str) -> str:
    return text.replace("{", "{{").replace("}", "}}")


def _literal(text: str) -> str:
    """Code such as `f[i](1)` must not read as a link. Clients disagree on backslashes, but a space is safe in all."""
    return _braced(text).replace("](", "] (")
