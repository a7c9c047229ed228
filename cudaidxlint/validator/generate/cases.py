"""Write a case folder for each finding in the kernels of some files."""

from __future__ import annotations

import re
import sys
from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import Future
from itertools import count
from pathlib import Path
from typing import NamedTuple

from cudaidxlint.driver.backend import Machine
from cudaidxlint.driver.mending import mend
from cudaidxlint.driver.run import Linted, lint
from cudaidxlint.driver.session import Session
from cudaidxlint.errors import LintError
from cudaidxlint.findings.model import Finding
from cudaidxlint.ir.nodes import Function
from cudaidxlint.report.words import printable, shown
from cudaidxlint.validator.build import compile_kernel
from cudaidxlint.validator.case import BAD, FIXED
from cudaidxlint.validator.extract.macros import ExtractionError
from cudaidxlint.validator.extract.preprocess import Files
from cudaidxlint.validator.extract.slicing import Slicer
from cudaidxlint.validator.extract.standalone import NAME, standalone
from cudaidxlint.validator.generate.scenario import REFERENCE, Scenario, case_text, make_scenario
from cudaidxlint.validator.generate.sites import Site, find_sites
from cudaidxlint.validator.generate.spelling import Unmakeable
from cudaidxlint.validator.toolkit import Toolkit
from cudaidxlint.validator.trial import Bench
from cudaidxlint.workspace.settings_file import SettingsFinder

_RECURSION_LIMIT = 10_000
"""The analysis runs in this process here, and recurses as deeply as the code nests."""
_MOST_SITES = 12
"""How many of a finding's launches are compared, to find the one that needs the least memory."""


class Attempt(NamedTuple):
    name: str
    rule: str
    witness: str = ""
    folder: Path | None = None
    obstacle: str = ""
    """Why there is no folder."""


class Generated(NamedTuple):
    attempts: list[Attempt]
    in_host_code: int


class _Origin(NamedTuple):
    """Where a kernel comes from."""

    kernel: Function
    root: str
    contents: Mapping[str, bytes]
    """The root and its headers."""
    defines: Mapping[str, str]


class _Kernel(NamedTuple):
    versions: Future[tuple[str, str]]
    """Its text before and after the fixes."""
    unfixed: Sequence[Finding]


class _Draft(NamedTuple):
    attempt: Attempt
    finding: Finding
    scenario: Scenario
    kernel: _Kernel


def generate(paths: Sequence[str], destination: Path, machine: Machine, bench: Bench) -> Generated:
    sys.setrecursionlimit(max(sys.getrecursionlimit(), _RECURSION_LIMIT))
    drafts: list[Attempt | _Draft] = []
    in_host_code = 0
    for linted in lint(paths, SettingsFinder(None, {"targets": ("cuda",)}), machine, None):
        for problem in linted.report.problems:
            drafts.append(Attempt(f"{shown(problem.path)}:{problem.line or 1}", "", obstacle=problem.reason))
        findings = [finding for finding in linted.report.findings if finding.witness]
        sites = find_sites(linted.session, findings)
        kernels: dict[object, _Kernel] = {}
        for finding in findings:
            if sites[finding.location]:
                drafts.append(_draft(finding, sites[finding.location], linted, kernels, bench))
            else:
                in_host_code += 1
    return Generated([d if isinstance(d, Attempt) else _finish(d, destination) for d in drafts], in_host_code)


def _draft(
    finding: Finding,
    sites: Sequence[Site],
    linted: Linted,
    kernels: dict[object, _Kernel],
    bench: Bench,
) -> Attempt | _Draft:
    attempt = Attempt(f"{shown(finding.location.path)}:{finding.location.line}", finding.rule, str(finding.witness))
    try:
        scenario = _cheapest(sites)
    except Unmakeable as error:
        return attempt._replace(obstacle=f"cannot make {error}")
    origin = _origin(scenario.site, linted, bench.toolkit)
    key = (origin.kernel.span, scenario.kernel)
    if key not in kernels:
        edited, unfixed = _repair(origin, linted)
        kernels[key] = _Kernel(
            bench.compilers.submit(_versions, origin, edited, scenario.kernel, bench.toolkit), unfixed
        )
    return _Draft(attempt, finding, scenario, kernels[key])


def _finish(draft: _Draft, destination: Path) -> Attempt:
    attempt, finding, scenario, (versions, unfixed) = draft
    try:
        bad, fixed = versions.result()
    except ExtractionError as error:
        return attempt._replace(obstacle=str(error))
    has_fix = fixed != bad and not any(_same_fault(finding, other) for other in unfixed)
    kernel = scenario.site.launched.name
    title = printable(f"{kernel}, from {attempt.name}")
    files = {BAD: bad, "case.toml": case_text(scenario, title, finding.rule, bad, has_fix=has_fix)}
    if has_fix:
        files |= {FIXED: fixed, REFERENCE: fixed}
    return attempt._replace(folder=_write(destination, f"{kernel}-{finding.location.line}-{finding.rule}", files))


def _cheapest(sites: Sequence[Site]) -> Scenario:
    scenarios, errors = [], []
    for site in sites[:_MOST_SITES]:
        try:
            scenarios.append(make_scenario(site))
        except Unmakeable as error:
            errors.append(error)
    if not scenarios:
        raise errors[0]
    return min(scenarios, key=lambda scenario: scenario.bytes)


def _origin(site: Site, linted: Linted, toolkit: Toolkit) -> _Origin:
    """A header often compiles only inside the file that launches its kernels."""
    session, kernel = linted.session, site.launched.kernel
    assert kernel
    roots = [span.path for span in (site.launched.span, kernel.span) if span and span.path[0] != "<"]
    paths = [path for root in roots if (unit := session.unit(root)) for path in (root, *unit.includes)]
    major, minor = map(int, toolkit.nvrtc.split("."))
    defines = dict.fromkeys(["__CUDACC__", "__NVCC__", "__GNUC__", "__linux__"], "1")
    defines |= dict.fromkeys(["CUDA_VERSION", "CUDART_VERSION"], str(major * 1000 + minor * 10))
    defines |= {"__CUDACC_VER_MAJOR__": str(major), "__CUDACC_VER_MINOR__": str(minor), "__cplusplus": "202002L"}
    defines["__CUDA_ARCH__"] = str(toolkit.architecture * 10)
    contents = {path: session.read(path) for path in paths}
    own = "".join(
        f"#define {text.replace('=', ' ', 1)}{'' if '=' in text else ' 1'}\n" for text in session.group.settings.defines
    )
    return _Origin(kernel, roots[0], {**contents, "": own.encode()}, defines)


def _repair(origin: _Origin, linted: Linted) -> tuple[Mapping[str, bytes], list[Finding]]:
    """The files with every fix for the kernel, since one witness often breaks several lines, and what is left."""
    own = tuple(finding for finding in linted.report.findings if origin.kernel.name in finding.kernels)
    # `--fix` edits only the files that it is given, and a kernel's header need not be among them.
    files = {origin.root, origin.kernel.span.path, *(finding.location.path for finding in own)}
    session = Session(linted.session.group._replace(files=tuple(sorted(files))), linted.session.machine)
    changes = mend([Linted(session, linted.report._replace(findings=own))], True)
    edited = {path: new for path, (_, new) in changes.items()}
    left = session.lint(session.group.files, edited)[0] if edited else []
    return edited, [finding for finding in left if origin.kernel.name in finding.kernels]


def _same_fault(finding: Finding, other: Finding) -> bool:
    """Edits move lines, but the message quotes the code."""
    return (finding.location.path, finding.message) == (other.location.path, other.message)


def _versions(origin: _Origin, edited: Mapping[str, bytes], name: str, toolkit: Toolkit) -> tuple[str, str]:
    bad = _extract(origin, {}, name, toolkit)
    return bad, _extract(origin, edited, name, toolkit) if edited else bad


def _extract(origin: _Origin, edited: Mapping[str, bytes], name: str, toolkit: Toolkit) -> str:
    contents, span = {**origin.contents, **edited}, origin.kernel.span
    # Edits move the kernel, but it is still the same occurrence of its name, or of the macro that makes it.
    old = origin.contents[span.path]
    words = re.findall(rb"\w+", old[span.start : span.end])
    word = origin.kernel.name.encode() if origin.kernel.name.encode() in words else words[0]
    earlier = sum(offset < span.start for offset in _occurrences(word, old))
    offset = list(_occurrences(word, contents[span.path]))[earlier]
    slicer = Slicer(Files(contents.__getitem__, list(contents)), origin.defines, ["", origin.root], span.path, offset)
    return standalone(slicer, name, lambda text: compile_kernel(text, NAME, toolkit, [], name))


def _occurrences(word: bytes, content: bytes) -> Iterator[int]:
    return (match.start() for match in re.finditer(rb"\b%s\b" % word, content))


def _write(destination: Path, stem: str, files: Mapping[str, str]) -> Path:
    """Never into a folder that exists, which the user may have completed by hand."""
    folders = (destination / (f"{stem}-{number}" if number > 1 else stem) for number in count(1))
    try:
        folder = next(folder for folder in folders if not folder.exists())
        folder.mkdir(parents=True)
        for name, text in files.items():
            (folder / name).write_text(text, encoding="utf-8")
    except OSError as error:
        raise LintError(f"{destination}: cannot write a case: {error.strerror}") from None
    return folder
