"""`cudaidxlint validate`: lints, hands the findings and their traces to the validator, and prints its results."""

from __future__ import annotations

import os
import re
import sys
from argparse import Namespace
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, closing
from functools import partial
from pathlib import Path

from cudaidxlint.cli.arguments import overrides
from cudaidxlint.cli.terminal import ProgressBar, emit, say
from cudaidxlint.driver.backend import Machine
from cudaidxlint.driver.handover import consult, hand_over
from cudaidxlint.driver.mending import with_fixes
from cudaidxlint.driver.pool import Pool, available_cores
from cudaidxlint.driver.run import Linted, lint_group, machine_for
from cudaidxlint.driver.session import Session
from cudaidxlint.errors import LintError
from cudaidxlint.findings.joining import merge
from cudaidxlint.findings.model import Finding, Verdict
from cudaidxlint.report.formats import render
from cudaidxlint.report.words import inert, shown, to_json
from cudaidxlint.source.text import SourceCache
from cudaidxlint.validator import stored
from cudaidxlint.validator.bench import Bench, Choices, Pending, Result, open_bench
from cudaidxlint.validator.case import Case, Host
from cudaidxlint.validator.generate import findings as generated
from cudaidxlint.validator.judge import Judgement, exit_code
from cudaidxlint.validator.results import as_data, as_lines, as_verdict, summary
from cudaidxlint.validator.runner import Runner
from cudaidxlint.validator.toolkit import find_toolkit
from cudaidxlint.validator.triton import findings as triton
from cudaidxlint.workspace.discovery import discover
from cudaidxlint.workspace.library import data_folder
from cudaidxlint.workspace.roots import is_within
from cudaidxlint.workspace.scripts import is_python
from cudaidxlint.workspace.settings_file import SettingsFinder

_Places = list[tuple[str, int | None]]
"""Files or folders, each with the one line that is wanted, if any."""
_OWN_FORMATS = ("text", "json")


def run(arguments: Namespace) -> int:
    cases, places = _sorted_out(arguments.paths or [str(data_folder("fixtures"))])
    if arguments.keep is not None and not places:
        raise LintError("--keep needs a source file to make cases from")
    if cases and arguments.format not in _OWN_FORMATS:
        raise LintError(f"--format {arguments.format} shows findings, so it needs source files and no case")
    needs_gpu = not arguments.compile_only and not all(isinstance(case.entry, Host) for case in cases)
    toolkit = find_toolkit(need_gpu=needs_gpu)
    jobs = arguments.jobs or available_cores()
    keep = None if arguments.keep is None else Path(arguments.keep)
    choices = Choices(arguments.compile_only, keep, arguments.whole_files, jobs)
    with ExitStack() as stack:
        bar = stack.enter_context(ProgressBar())
        pool = stack.enter_context(closing(Pool(jobs)))
        machine = stack.enter_context(machine_for(pool, not arguments.no_cache, bar.update))
        bench = stack.enter_context(open_bench(toolkit, machine.store, choices))
        work = [stored.start(case, consult(case, machine), bench) for case in cases]
        groups = _lint(places, arguments, machine) if places else []
        scripts = stack.enter_context(closing(triton.new_runner()))
        tried = {finding: each for group in groups for finding, each in _start(group, bench, scripts)}
        bar.close()
        if run_files := sorted({shown(each.location.path) for each in tried if is_python(each.location.path)}):
            say(f"This will execute the Triton kernels of {', '.join(run_files)}, and none of their other code.")
        results = list(_results([*work, *tried.values()]))
        verdicts = dict(zip(tried, map(as_verdict, results[len(work) :]), strict=True))
        groups = [_with_verdicts(group, verdicts) for group in groups]
        results += _not_analysed(groups, places)
        toolkit = toolkit._replace(gpu=None) if arguments.compile_only else toolkit
        if arguments.format == "text":
            content = "".join(f"{inert(line)}\n" for line in as_lines(results, toolkit))
        elif arguments.format == "json":
            content = to_json(as_data(results, toolkit))
        else:
            content = render(arguments.format, merge([with_fixes(group) for group in groups]), SourceCache())
            say(summary(results, toolkit))
    emit(content.encode(), arguments.output)
    if keep is None and any(v.status == "cannot run" and not is_python(f.location.path) for f, v in verdicts.items()):
        say("With --keep DIR, a kernel that cannot run leaves a case.toml for you to finish.")
    return exit_code([result.judgement.verdict for result in results])


def _sorted_out(paths: Sequence[str]) -> tuple[list[Case], _Places]:
    """Each path is a case, a folder of cases, source code, or FILE:LINE."""
    cases: list[Case] = []
    places: _Places = []
    for word in paths:
        at_line = None if os.path.exists(word) else re.fullmatch(r"(.+):(\d{1,9})", word, re.DOTALL)
        path = Path(at_line[1] if at_line else word)
        if not path.exists():
            raise LintError(f"{path}: no such file or folder")
        if found := stored.cases_in(path.parent if path.name == "case.toml" else path):
            cases += found
        elif pairs := triton.cases_in(path):
            places += [(os.path.realpath(each), None) for each in pairs]
        else:
            places.append((os.path.realpath(path), int(at_line[2]) if at_line else None))
    return cases, places


def _lint(places: _Places, arguments: Namespace, machine: Machine) -> list[Linted]:
    """A finding can lie in a header of the file that is named, so FILE:LINE is the only filter."""
    finder = SettingsFinder(arguments.config, {**overrides(arguments), "targets": ("cuda",), "strict": False})
    lines = {(path, line) for path, line in places if line is not None}
    whole = [path for path, line in places if line is None]
    groups = []
    for group in discover(list(dict.fromkeys(path for path, _ in places)), finder, machine.store):
        report = lint_group(session := Session(group, machine, keeps_traces=True))
        wanted = [
            finding
            for finding in report.findings
            if not lines
            or finding.location[:2] in lines
            or any(is_within(own, path) for own in _files(finding) for path in whole)
        ]
        groups.append(Linted(session, report._replace(findings=tuple(wanted))))
    if not groups:
        raise LintError(f"{shown(places[0][0])}: no case.toml here or in a folder below, and no GPU source file")
    found = {finding.location[:2] for group in groups for finding in group.report.findings}
    for path, line in sorted(lines - found):
        raise LintError(f"{shown(path)}:{line}: no finding starts on this line")
    return groups


def _files(finding: Finding) -> set[str]:
    return {finding.location.path, *(label.location.path for label in finding.flow)}


def _with_verdicts(group: Linted, verdicts: Mapping[Finding, Verdict]) -> Linted:
    findings = tuple(finding._replace(verdict=verdicts.get(finding)) for finding in group.report.findings)
    return Linted(group.session, group.report._replace(findings=findings))


def _start(group: Linted, bench: Bench, scripts: Runner) -> Iterator[tuple[Finding, Pending]]:
    subjects, project = hand_over(group)
    start = partial(triton.start, runner=scripts) if any(map(is_python, group.report.files)) else generated.start
    return zip((subject.finding for subject in subjects), start(subjects, project, bench), strict=True)


def _results(work: Sequence[Pending]) -> Iterator[Result]:
    for number, pending in enumerate(work, 1):
        print(inert(f"[{number}/{len(work)}] {pending.name}"), end=" ", file=sys.stderr, flush=True)
        yield (result := pending.result())
        print(result.judgement.verdict, file=sys.stderr)


def _not_analysed(groups: Sequence[Linted], places: _Places) -> list[Result]:
    """Code that the linter could not read must not look as if it had nothing to validate."""
    problems = [problem for group in groups for problem in group.report.problems]
    if all(line is not None for _, line in places):
        return []
    return [Result(f"{shown(p.path)}:{p.line or 1}", "", Judgement("cannot run", p.reason)) for p in problems]
