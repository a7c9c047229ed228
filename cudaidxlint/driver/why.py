"""Gets the verdicts on the steps of one line."""

from __future__ import annotations

from collections.abc import Mapping

from cudaidxlint.driver.plan import analyse
from cudaidxlint.driver.session import Session
from cudaidxlint.errors import LintError
from cudaidxlint.findings.explanation import Explanation
from cudaidxlint.workspace.units import target_of


def explanations(session: Session, path: str, line: int, overlay: Mapping[str, bytes]) -> list[Explanation]:
    """Each step with its worst verdict in any context. The work is cached for the whole file."""
    backend = session.backend(target_of(path, session.group.settings.targets[0]), overlay)
    found = analyse([path], backend, explains=path).explanations
    if path in backend.failures:
        raise LintError(f"{path}: {backend.failures[path]}")
    return [each for each in found if each.location.line <= line <= each.location.end_line]
