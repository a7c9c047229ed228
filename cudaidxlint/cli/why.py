"""`cudaidxlint why FILE:LINE`."""

from __future__ import annotations

import os
from argparse import Namespace
from contextlib import closing

from cudaidxlint.cli.arguments import overrides
from cudaidxlint.cli.terminal import emit
from cudaidxlint.driver.pool import Pool, available_cores
from cudaidxlint.driver.run import machine_for
from cudaidxlint.driver.session import Session
from cudaidxlint.driver.why import explanations
from cudaidxlint.errors import LintError
from cudaidxlint.report.words import counted, printable, shown
from cudaidxlint.workspace.discovery import discover
from cudaidxlint.workspace.settings_file import SettingsFinder


def run(arguments: Namespace) -> int:
    name, line = arguments.place
    if os.path.isdir(name):
        raise LintError(f"{name} is a folder, and `why` needs a file")
    finder = SettingsFinder(arguments.config, overrides(arguments))
    with (
        closing(Pool(arguments.jobs or available_cores())) as pool,
        machine_for(pool, not arguments.no_cache) as machine,
    ):
        group = next((group for group in discover([name], finder, machine.store) if group.files), None)
        if group is None:
            raise LintError(f"{name} is not linted: it is excluded, or holds no GPU code")
        session, path = Session(group, machine), group.files[0]
        if line > (length := len(session.read(path).splitlines())):
            raise LintError(f"{name} has only {counted(length, 'line')}")
        found = explanations(session, path, line, {})
        problems = [] if found else [each for each in session.analyse([path], {}).problems if each.line in (0, line)]
    blocks = [f"{shown(path)}:{each.location.line}:{each.location.column}: {each}" for each in found]
    blocks += [f"{shown(path)}:{line}: {problem.reason}" for problem in problems]
    text = "\n\n".join(blocks) or f"{shown(path)}:{line}: no 32-bit step on this line reaches an index or a size"
    emit("".join(printable(row) + "\n" for row in text.split("\n")).encode(), None)
    return 0
