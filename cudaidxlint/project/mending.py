"""Connects the fixes to a run."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from importlib.util import find_spec

from cudaidxlint.errors import LintError
from cudaidxlint.project.run import Linted
from cudaidxlint.project.source import read_bytes
from cudaidxlint.report.model import Report
from cudaidxlint.report.words import shown

Changes = Mapping[str, tuple[bytes, bytes]]
"""Each file's contents before and after."""


def with_fixes(group: Linted) -> Report:
    if not group.report.findings or not (find_spec("cudaidxlint.fixes") and find_spec("cudaidxlint.fixes.api")):
        return group.report
    from cudaidxlint.fixes.api import propose

    return group.report._replace(findings=tuple(propose(group.report.findings, group.session)))


def mend(groups: Sequence[Linted], unsafe: bool) -> Changes:
    """Writes nothing. A header that two groups would edit gets the edits of the first."""
    from cudaidxlint.fixes.api import repair

    changes: dict[str, tuple[bytes, bytes]] = {}
    for group in groups:
        repaired = repair(with_fixes(group).findings, group.session, unsafe) if group.report.findings else {}
        if changes.keys().isdisjoint(repaired):
            changes |= {path: (group.session.read(path), content) for path, content in repaired.items()}
    return changes


def write_all(changes: Changes) -> None:
    from cudaidxlint.fixes.api import write

    for path, (old, _) in changes.items():
        if read_bytes(path) != old:
            raise LintError(f"{shown(path)}: changed while it was being linted, so nothing was fixed")
    for path, (_, new) in changes.items():
        write(path, new)


def as_patch(changes: Changes) -> bytes:
    from cudaidxlint.fixes.api import patch

    return b"".join(patch(shown(path), *changes[path]) for path in sorted(changes))
