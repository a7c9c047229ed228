"""What the linter says about a case: whether its witness agrees with the threshold, and what `--fix` makes of it."""

from __future__ import annotations

import os
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from cudaidxlint.driver.backend import Machine
from cudaidxlint.driver.mending import mend
from cudaidxlint.driver.run import Linted, lint_group
from cudaidxlint.driver.session import Session
from cudaidxlint.findings.model import Finding, Witness
from cudaidxlint.validator.arithmetic import evaluate
from cudaidxlint.validator.case import BAD, Case, Threshold
from cudaidxlint.workspace.discovery import Group
from cudaidxlint.workspace.index import Index
from cudaidxlint.workspace.settings_file import SettingsFinder


class Opinion(NamedTuple):
    witness: str = ""
    disagreement: str = ""
    fix: tuple[str, str] | None = None
    """The flags with which the linter mends the bad version, and the result."""


def consult(case: Case, machine: Machine) -> Opinion:
    """The bad version is linted apart from the others, which define the same names, and with no project's settings."""
    if not case.threshold:
        return Opinion()
    path = str((case.folder / BAD).resolve())
    headers = [header.resolve() for pattern in ("*.h", "*.cuh") for header in case.folder.glob(pattern)]
    index = Index({}, {str(file): file.read_bytes() for file in (Path(path), *headers)})
    settings = SettingsFinder(None, {"targets": (case.target,)}).defaults
    session = Session(Group(os.path.dirname(path), index, settings, (path,)), machine)
    linted = Linted(session, lint_group(session))
    opinion = compare(case, case.threshold, linted.report.findings)
    for unsafe, flags in ((False, "--fix"), (True, "--fix --unsafe-fixes")):
        changes = mend([linted], unsafe)
        # An edit that the linter itself calls incomplete makes no claim to be tested.
        if changes.keys() == {path} and not session.lint([path], {path: changes[path][1]})[0]:
            return opinion._replace(fix=(flags, changes[path][1].decode("utf-8-sig", errors="replace")))
    return opinion


def compare(case: Case, threshold: Threshold, findings: Sequence[Finding]) -> Opinion:
    witnesses = [finding.witness for finding in findings if finding.rule == case.rule and finding.witness]
    opinions = [Opinion(str(witness), _disagreement(threshold, witness)) for witness in witnesses]
    none = Opinion(disagreement=f"the linter does not report {case.rule} in {BAD}")
    return min(opinions, key=lambda opinion: bool(opinion.disagreement), default=none)


def _disagreement(threshold: Threshold, witness: Witness) -> str:
    values = dict(witness.sizes)
    try:
        quantity, least = evaluate(threshold.quantity, values), evaluate(threshold.value, values)
    except ValueError as error:
        return f"the threshold cannot be computed from the linter's witness: {error}"
    if least <= quantity <= least * threshold.witness_factor:
        return ""
    where = "below" if quantity < least else f"over {threshold.witness_factor:g} times"
    return f"the linter's witness has {threshold.quantity} = {quantity:,}, which is {where} the threshold of {least:,}"
