"""A GitLab Code Quality report."""

from __future__ import annotations

from collections import Counter

from cudaidxlint.findings.baseline import code_at
from cudaidxlint.findings.report import Report
from cudaidxlint.report.words import one_line, sentence, shown, to_json
from cudaidxlint.source.text import SourceCache
from cudaidxlint.workspace.store import key_of

_SEVERITIES = {"error": "critical", "warning": "major", "note": "info"}


def render(report: Report, sources: SourceCache) -> str:
    issues = [
        _issue("not-analysed", one_line(problem.reason), "blocker", problem.path, 1, key_of(shown(problem.path)))
        for problem in report.problems
        if problem.kind == "file"
    ]
    # GitLab merges equal fingerprints and compares them across branches, so they hold a count and no line.
    seen: Counter[tuple[str, ...]] = Counter()
    for finding in report.findings:
        place = finding.location
        identity = (shown(place.path), finding.function, finding.rule, code_at(place, sources))
        seen[identity] += 1
        fingerprint = key_of(identity, seen[identity])
        issues.append(
            _issue(finding.rule, sentence(finding), _SEVERITIES[finding.level], place.path, place.line, fingerprint)
        )
    return to_json(issues)


def _issue(rule: str, description: str, severity: str, path: str, line: int, fingerprint: str) -> dict[str, object]:
    return {
        "check_name": rule,
        "description": description,
        "severity": severity,
        "fingerprint": fingerprint,
        "location": {"path": shown(path), "lines": {"begin": line}},
    }
