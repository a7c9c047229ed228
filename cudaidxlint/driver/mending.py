"""Connects the fixes to a run."""

from __future__ import annotations

import os
from collections.abc import Collection, Mapping, Sequence
from functools import lru_cache
from itertools import groupby
from typing import TYPE_CHECKING

from cudaidxlint.driver.failures import describe
from cudaidxlint.driver.run import Linted
from cudaidxlint.driver.session import Session
from cudaidxlint.errors import LintError
from cudaidxlint.findings.model import Finding, Fix
from cudaidxlint.findings.report import Report
from cudaidxlint.report.words import shown
from cudaidxlint.source.text import read_bytes
from cudaidxlint.workspace.index import Index
from cudaidxlint.workspace.problems import Problem
from cudaidxlint.workspace.store import key_of
from cudaidxlint.workspace.versions import analysis_version, version_of

if TYPE_CHECKING:
    from cudaidxlint.ir.nodes import Unit


class Changes(dict[str, tuple[bytes, bytes]]):
    """Each file's contents before and after."""

    def __init__(self) -> None:
        self.costs: list[str] = []
        """What the edits make slower, a line each."""


class _Workspace:
    """A session as the fixes see it. It notes what they asked, since their results stand as long as the answers do."""

    def __init__(self, session: Session) -> None:
        self._session = session
        self.asked: set[tuple[str, str]] = set()
        self.repeatable = True

    def read(self, path: str) -> bytes:
        self.asked.add(("file", path))
        return self._session.read(path)

    def unit(self, path: str, overlay: Mapping[str, bytes] | None = None) -> Unit | None:
        self.asked.add(("file", path))
        unit = self._session.unit(path, overlay)
        self.repeatable &= unit is not None and not overlay
        return unit

    def lint(self, paths: Sequence[str], overlay: Mapping[str, bytes]) -> tuple[list[Finding], list[Problem]]:
        self.repeatable = False
        return self._session.lint(paths, overlay)

    def mentions(self, name: str) -> Sequence[str]:
        self.asked.add(("mentions", name))
        return self._session.group.tree.mentions(name)

    def is_c(self, path: str) -> bool:
        self.asked.add(("is_c", path))
        if path.endswith((".cu", ".hip", ".cc", ".cpp", ".cxx")):
            return False
        sources = (each for each in self._session.group.tree.files if each.endswith(".c"))
        return any(path == each or path in self._session.reader.units.graph.closure(each).headers for each in sources)

    def includes(self, path: str, header: str) -> bool:
        self.asked.add(("file", path))
        return header in self._session.reader.units.graph.closure(path).headers

    def is_included(self, path: str) -> bool:
        self.asked.add(("is_included", path))
        return os.path.basename(path) in _included_names(self._session.group.tree)

    def answers(self, asked: Sequence[tuple[str, str]]) -> list[object]:
        ask = {
            "file": self._session.reader.units.key,
            "mentions": self.mentions,
            "is_c": self.is_c,
            "is_included": self.is_included,
        }
        return [ask[kind](subject) for kind, subject in asked]


@lru_cache(maxsize=1)
def _included_names(tree: Index) -> set[str]:
    return {os.path.basename(name[1:]) for path in tree.files for name in tree.scan(path).includes}


def with_fixes(group: Linted, tried: Collection[bool] = ()) -> Report:
    """`tried` holds the values of `Fix.safe` that `mend` has had its chance at. What is left of those is no fix."""
    session, report = group
    findings: list[Finding] = []
    problems: list[Problem] = []

    def propose() -> list[Fix | None] | None:
        for path, run in groupby(report.findings, key=lambda finding: finding.location.path):
            own = tuple(run)
            try:
                findings.extend(_proposed(own, session))
            except Exception as error:  # The findings stand without their fixes.
                findings.extend(own)
                problems.append(Problem(path, 0, f"no fixes were proposed: {describe(error)}", "fix"))
        return None if problems else [finding.fix for finding in findings]

    if fixes := session.kept(report.findings, version_of("fixes"), propose):
        findings = [finding._replace(fix=fix) for finding, fix in zip(report.findings, fixes, strict=True)]
    return report._replace(
        findings=tuple(_withdrawn(each, tried) for each in findings), problems=(*report.problems, *problems)
    )


def _withdrawn(finding: Finding, tried: Collection[bool]) -> Finding:
    if not (fix := finding.fix) or not fix.edits or fix.safe not in tried:
        return finding
    advice = "go on from this edit by hand (no edit: it leaves a finding, or reaches a file that is not being linted)"
    return finding._replace(fix=Fix(f"{advice}:\n{fix.description}", (), False))


def _proposed(findings: tuple[Finding, ...], session: Session) -> list[Finding]:
    """One file's findings with their fixes, which are cached for as long as the files behind them stand."""
    store, workspace = session.machine.store, _Workspace(session)
    key = key_of(version_of("fixes"), analysis_version(), session.key, findings)
    match store.load(key):
        case (asked, answers, fixes) if answers == workspace.answers(asked):
            return [finding._replace(fix=fix) for finding, fix in zip(findings, fixes, strict=True)]
    from cudaidxlint.fixes.proposals import propose

    proposed = list(propose(findings, workspace))
    if workspace.repeatable:
        asked = sorted(workspace.asked)
        store.save(key, (asked, workspace.answers(asked), [finding.fix for finding in proposed]))
    return proposed


def mend(groups: Sequence[Linted], unsafe: bool) -> Changes:
    """Writes nothing. A header that two groups would edit gets the edits of the first."""
    from cudaidxlint.fixes.repair import repair

    changes = Changes()
    for session, report in (group for group in groups if group.report.findings):
        workspace = _Workspace(session)
        try:
            contents, costs = repair(report.findings, workspace, session.group.files, unsafe)
            if changes.keys().isdisjoint(contents):
                changes.update({path: (session.read(path), new) for path, new in contents.items()})
                changes.costs += [f"{shown(path)}: {cost}." for path, cost in costs]
        finally:
            # An edit by the user explains whatever went wrong, and what was planned no longer fits the file.
            read = {subject for kind, subject in workspace.asked if kind == "file"}
            for path in sorted(read.union(finding.location.path for finding in report.findings)):
                _require_unchanged(path, session)
    return changes


def _require_unchanged(path: str, session: Session) -> None:
    try:
        session.read(path)
    except LintError as error:
        raise LintError(f"{shown(path)}: {error}, so nothing was fixed") from None


def write_all(changes: Changes) -> None:
    from cudaidxlint.fixes.files import write

    for path, (old, _) in changes.items():
        if read_bytes(path) != old:
            raise LintError(f"{shown(path)}: changed while it was being linted, so nothing was fixed")
        if not os.access(path, os.W_OK):
            raise LintError(f"{shown(path)}: the file is read-only, so nothing was fixed")
    for path, (_, new) in changes.items():
        write(path, new)


def as_patch(changes: Changes) -> bytes:
    from cudaidxlint.fixes.files import patch

    return b"".join(patch(shown(path), *changes[path]) for path in sorted(changes))
