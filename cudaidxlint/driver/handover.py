"""What the validator needs from the linter. It runs no analysis itself."""

from __future__ import annotations

import os
from pathlib import Path

from cudaidxlint.driver.backend import Machine
from cudaidxlint.driver.mending import mend
from cudaidxlint.driver.run import Linted, lint_group
from cudaidxlint.driver.session import Session
from cudaidxlint.findings.model import Finding
from cudaidxlint.report.words import printable, shown
from cudaidxlint.validator.case import BAD, Case
from cudaidxlint.validator.generate.subjects import Project, Subject, files_of
from cudaidxlint.validator.opinion import Opinion, compare
from cudaidxlint.workspace.discovery import Group
from cudaidxlint.workspace.index import Index
from cudaidxlint.workspace.settings_file import SettingsFinder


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


def hand_over(group: Linted) -> tuple[list[Subject], Project]:
    """The group's session has kept its traces."""
    session = group.session
    assert session.sites is not None
    sites = {each: session.sites.get((each.location, each.rule), []) for each in group.report.findings if each.witness}
    roots = {path for own in sites.values() for site in own for path in files_of(site)}
    roots.update(finding.location.path for finding in sites)
    edited, left = _fixed(session, list(sites), roots)
    subjects = [
        Subject(
            printable(f"{shown(finding.location.path)}:{finding.location.line}"),
            finding,
            own,
            bool(edited) and not any(_same_fault(finding, other) for other in left),
        )
        for finding, own in sites.items()
    ]
    headers = {root: unit.includes if (unit := session.unit(root)) else () for root in roots}
    flags = {root: session.flags.of(root) for root in roots}
    paths = roots.union(*headers.values(), *(command.forced for command in flags.values()), edited)
    return subjects, Project({path: session.read(path) for path in paths}, edited, headers, flags)


def _fixed(traced: Session, findings: list[Finding], roots: set[str]) -> tuple[dict[str, bytes], list[Finding]]:
    """The files with every fix for the findings' kernels, as one size often breaks several lines, and what is left."""
    assert traced.sites is not None
    kernels = {name for finding in findings for name in finding.kernels}
    places = {finding.location for finding in findings}
    for (place, _), sites in traced.sites.items():
        if any(site.step and site.step.launch and site.step.launch.name in kernels for site in sites):
            places.add(place)
    # `--fix` edits only the files that it is given, and the headers of a kernel's helpers need not be among them.
    files = tuple(sorted(roots.union(place.path for place in places)))
    session = Session(traced.group._replace(files=files), traced.machine)
    report = session.analyse(files, {})
    own = tuple(each for each in report.findings if each.location in places and not kernels.isdisjoint(each.kernels))
    edited = {path: new for path, (_, new) in mend([Linted(session, report._replace(findings=own))], True).items()}
    return edited, session.lint(files, edited)[0] if edited else []


def _same_fault(finding: Finding, other: Finding) -> bool:
    """Edits move lines, but the message quotes the code."""
    same_place = (finding.location.path, finding.function) == (other.location.path, other.function)
    return same_place and finding.message == other.message
