"""Lints the editor's buffers, on workers that stay from one keystroke to the next."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from functools import cached_property
from typing import Any, TypeVar

from cudaidxlint.driver.backend import Machine
from cudaidxlint.driver.failures import describe
from cudaidxlint.driver.mending import with_fixes
from cudaidxlint.driver.pool import Pool, Worker
from cudaidxlint.driver.run import Linted, lint_group
from cudaidxlint.driver.session import Session
from cudaidxlint.findings.model import Finding
from cudaidxlint.findings.report import Report
from cudaidxlint.source.text import SourceCache, read_bytes
from cudaidxlint.workspace.discovery import discover
from cudaidxlint.workspace.problems import Problem
from cudaidxlint.workspace.settings_file import SettingsFinder

T = TypeVar("T")


class Stale(BaseException):
    """The user has typed on. It is no `Exception`, since the driver reports those as failures of a file."""


class YieldingPool(Pool):
    """Starts no more jobs once their result is not wanted. Killing a worker would lose the IR that it holds."""

    is_stale: Callable[[], bool] = staticmethod(bool)

    def each(self, items: Sequence[T], action: Callable[[Worker, T], bool]) -> None:
        super().each(items, lambda worker, item: self.is_stale() or action(worker, item))
        if self.is_stale():
            raise Stale


class Checked:
    """One buffer's result, at one moment."""

    def __init__(self, path: str, buffers: Mapping[str, bytes], report: Report, session: Session | None) -> None:
        self.path = path
        self.report = report
        self.session = session
        self.sources = SourceCache(lambda name: buffers[name] if name in buffers else read_bytes(name))

    @cached_property
    def findings_with_fixes(self) -> tuple[Finding, ...]:
        """Most keystrokes are never asked for a fix, so the diagnostics do not wait for this."""
        return with_fixes(Linted(self.session, self.report)).findings if self.session else ()


def check(
    path: str, buffers: Mapping[str, bytes], config: str | None, overrides: Mapping[str, Any], machine: Machine
) -> Checked:
    """The settings and the baseline are read anew each time. A mistake in them is a problem of the file."""
    try:
        for group in discover([path], SettingsFinder(config, overrides), machine.store, buffers):
            if group.files:
                session = Session(group, machine)
                return Checked(path, buffers, lint_group(session), session)
    except Exception as error:
        return Checked(path, buffers, Report(problems=(Problem(path, 0, describe(error)),)), None)
    return Checked(path, buffers, Report(), None)
