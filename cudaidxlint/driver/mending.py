"""Connects the fixes to a run."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from itertools import groupby
from typing import TYPE_CHECKING

from cudaidxlint.driver.failures import describe
from cudaidxlint.driver.run import Linted
from cudaidxlint.driver.session import Session
from cudaidxlint.errors import LintError
from cudaidxlint.findings.model import Finding
from cudaidxlint.findings.report import Report
from cudaidxlint.report.words import shown
from cudaidxlint.source.text import read_bytes
from cudaidxlint.workspace.problems import Problem
from cudaidxlint.workspace.store import key_of
from cudaidxlint.workspace.versions import analysis_version, version_of

if TYPE_CHECKING:
    from cudaidxlint.ir.nodes import Unit

Changes = Mapping[str, tuple[bytes, bytes]]
"""Each file's contents before and after."""


class _Watched:
    """A workspace that notes which files were looked at."""

    def __init__(self, session: Session) -> None:
        self._session = session
        self.paths: set[str] = set()
        self.repeatable = True

    def read(self, path: str) -> bytes:
        self.paths.add(path)
        return self._session.read(path)

    def unit(self, path: str, overlay: Mapping[str, bytes] | None = None) -> Unit | None:
        self.paths.add(path)
        unit = self._session.unit(path, overlay)
        self.repeatable &= unit is not None and not overlay
        return unit

    def lint(self, paths: Sequence[str], overlay: Mapping[str, bytes]) -> tuple[list[Finding], list[Problem]]:
        self.repeatable = False
        return self._session.lint(paths, overlay)


def with_fixes(group: Linted) -> Report:
    findings: list[Finding] = []
    problems = list(group.report.problems)
    for path, run in groupby(group.report.findings, key=lambda finding: finding.location.path):
        own = tuple(run)
        try:
            findings += _proposed(own, group.session)
        except Exception as error:  # The findings stand without their fixes.
            findings += own
            problems.append(Problem(path, 0, f"no fixes were proposed: {describe(error)}", "fix"))
    return group.report._replace(findings=tuple(findings), problems=tuple(problems))


def _proposed(findings: tuple[Finding, ...], session: Session) -> list[Finding]:
    """One file's findings with their fixes, which are cached for as long as the files behind them stand."""
    store, units = session.machine.store, session.reader.units
    key = key_of(version_of("fixes"), analysis_version(), session.key, findings)
    match store.load(key):
        case (paths, state, fixes) if state == [units.key(path) for path in paths]:
            return [finding._replace(fix=fix) for finding, fix in zip(findings, fixes, strict=True)]
    from cudaidxlint.fixes.proposals import propose

    watched = _Watched(session)
    proposed = list(propose(findings, watched))
    if watched.repeatable:
        paths = sorted(watched.paths)
        store.save(key, (paths, [units.key(path) for path in paths], [finding.fix for finding in proposed]))
    return proposed


def mend(groups: Sequence[Linted], unsafe: bool) -> Changes:
    """Writes nothing. A header that two groups would edit gets the edits of the first."""
    from cudaidxlint.fixes.repair import repair

    changes: dict[str, tuple[bytes, bytes]] = {}
    for group in groups:
        findings, session = group.report.findings, group.session
        repaired = repair(findings, session, session.group.files, unsafe) if findings else {}
        if changes.keys().isdisjoint(repaired):
            changes |= {path: (session.read(path), content) for path, content in repaired.items()}
    return changes


def write_all(changes: Changes) -> None:
    from cudaidxlint.fixes.files import write

    for path, (old, _) in changes.items():
        if read_bytes(path) != old:
            raise LintError(f"{shown(path)}: changed while it was being linted, so nothing was fixed")
    for path, (_, new) in changes.items():
        write(path, new)


def as_patch(changes: Changes) -> bytes:
    from cudaidxlint.fixes.files import patch

    return b"".join(patch(shown(path), *changes[path]) for path in sorted(changes))
