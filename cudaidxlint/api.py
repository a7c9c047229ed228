"""The Python API."""

from __future__ import annotations

import atexit
import os
import threading
from collections.abc import Iterable
from contextlib import closing
from functools import cache
from typing import Any, Literal

from cudaidxlint.driver.mending import with_fixes
from cudaidxlint.driver.pool import Pool, available_cores
from cudaidxlint.driver.run import Linted, lint, lint_group, machine_for
from cudaidxlint.driver.session import Session
from cudaidxlint.errors import LintError
from cudaidxlint.findings.joining import merge
from cudaidxlint.findings.model import Finding
from cudaidxlint.findings.report import Report
from cudaidxlint.workspace.discovery import Group
from cudaidxlint.workspace.index import Index
from cudaidxlint.workspace.problems import Problem
from cudaidxlint.workspace.rules import unknown
from cudaidxlint.workspace.settings_file import SettingsFinder

__all__ = ["Finding", "LintError", "Problem", "Report", "lint_paths", "lint_source"]

_Path = str | os.PathLike[str]
_Targets = Iterable[Literal["cuda", "hip"]]


def lint_paths(
    paths: _Path | Iterable[_Path],
    *,
    targets: _Targets | None = None,
    strict: bool | None = None,
    config: _Path | None = None,
    jobs: int | None = None,
    cache: bool = True,
) -> Report:
    """Lints files and folders as the command does. What is None comes from the project's settings.

    Raises `LintError` for a missing path or bad settings. A file that cannot be analysed is in `Report.problems`.
    """
    if jobs is not None and jobs < 1:
        raise LintError("jobs must be at least 1")
    names = [os.fspath(path) for path in ([paths] if isinstance(paths, str | os.PathLike) else paths)]
    finder = _finder(config, targets, strict)
    with closing(Pool(jobs or available_cores())) as pool, machine_for(pool, cache) as machine:
        return merge([with_fixes(group) for group in lint(names, finder, machine, None)])


def lint_source(
    text: str | bytes,
    *,
    filename: _Path = "kernel.cu",
    targets: _Targets | None = None,
    strict: bool | None = None,
    config: _Path | None = None,
    cache: bool = True,
) -> Report:
    """Lints one file's text on its own. No settings are looked for. One worker process stays for later calls."""
    path = os.path.realpath(filename)
    index = Index({}, {path: text.encode(errors="surrogateescape") if isinstance(text, str) else text})
    group = Group(path, index, _finder(config, targets, strict).defaults, (path,))
    pool, lock = _standing_pool(os.getpid())
    with lock, machine_for(pool, cache) as machine:
        session = Session(group, machine)
        return with_fixes(Linted(session, lint_group(session)))


def _finder(config: _Path | None, targets: _Targets | None, strict: bool | None) -> SettingsFinder:
    overrides: dict[str, Any] = {} if strict is None else {"strict": strict}
    if targets is not None:
        overrides["targets"] = (targets,) if isinstance(targets, str) else tuple(targets)
        for target in overrides["targets"] or [""]:
            if target not in ("cuda", "hip"):
                raise LintError(unknown("target", target, ("cuda", "hip")))
    return SettingsFinder(None if config is None else os.fspath(config), overrides)


@cache
def _standing_pool(process: int) -> tuple[Pool, threading.Lock]:
    """One for each process, since a forked child must not talk to its parent's worker."""
    pool = Pool(1)
    atexit.register(lambda: pool.close() if os.getpid() == process else None)
    return pool, threading.Lock()
