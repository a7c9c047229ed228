"""The main command."""

from __future__ import annotations

import os
import sys
from argparse import Namespace
from collections import Counter
from functools import partial
from importlib import import_module

from cudaidxlint.cli.arguments import analysis_options, overrides
from cudaidxlint.cli.terminal import ProgressBar, emit, say, wants_colour
from cudaidxlint.driver.mending import Changes, as_patch, mend, with_fixes, write_all
from cudaidxlint.driver.pool import Pool
from cudaidxlint.driver.run import lint, machine_for
from cudaidxlint.driver.session import Session
from cudaidxlint.findings.baseline import Baseline, read_baseline, write_baseline
from cudaidxlint.findings.joining import merge
from cudaidxlint.findings.nearness import nearest_first
from cudaidxlint.findings.report import Report
from cudaidxlint.report.formats import render
from cudaidxlint.report.summary import summary
from cudaidxlint.report.words import counted, shown
from cudaidxlint.source.text import SourceCache
from cudaidxlint.workspace.roots import is_within
from cudaidxlint.workspace.settings_file import SettingsFinder
from cudaidxlint.workspace.versions import version_of


def run(arguments: Namespace, pool: Pool) -> int:
    paths = arguments.paths or ["."]
    finder = SettingsFinder(arguments.config, overrides(arguments))
    kept = _entries_elsewhere(arguments.write_baseline, paths) if arguments.write_baseline else None
    remarks = []
    pool.meanwhile.append(lambda: import_module("cudaidxlint.fixes.proposals"))
    with (
        ProgressBar() as bar,
        machine_for(pool, not arguments.no_cache, bar.update) as machine,
    ):
        groups = lint(paths, finder, machine, arguments.changed_since)
        changes = mend(groups, arguments.unsafe_fixes) if arguments.fix or arguments.diff else Changes()
        if changes and not arguments.diff:
            before = len(merge([group.report for group in groups]).findings)
            write_all(changes)
            groups = lint(paths, finder, machine, arguments.changed_since)
            after = len(merge([group.report for group in groups]).findings)
            remarks.append(f"Fixed {counted(before - after, 'finding')} in {counted(len(changes), 'file')}.")
        remarks += changes.costs
        tried = (True, not arguments.unsafe_fixes) if arguments.fix and not arguments.diff else ()
        report = merge([group.report if kept is not None else with_fixes(group, tried) for group in groups])
    ending = ""
    if kept is not None:
        write_baseline(arguments.write_baseline, Baseline(kept.entries | Baseline.of(report, SourceCache()).entries))
        remarks.append(f"Recorded {counted(len(report.findings), 'finding')} in {shown(arguments.write_baseline)}.")
        report = report._replace(failing=False)
    elif arguments.diff:
        emit(as_patch(changes), arguments.output)
    else:
        if any(group.session.group.settings.sort == "reach" for group in groups):
            report = report._replace(findings=tuple(nearest_first(report.findings)))
        is_plain = len(groups) == 1 and not arguments.fix and all(each.kind != "fix" for each in report.problems)
        content, ending = _render(report, arguments, groups[0].session if is_plain else None)
        emit((content + ending if arguments.output else content).encode(), arguments.output)
        if content and arguments.format == "text" and not arguments.output:
            print(file=sys.stderr)
    for line in (*summary(report, arguments.stats), *remarks):
        say(line)
    if not arguments.output:
        emit(ending.encode(), None)  # After the summary, so that it is the last thing on the screen.
    return int(report.failing) if report.complete else 2


def _entries_elsewhere(baseline: str, paths: list[str]) -> Baseline:
    """What a baseline that is being rewritten says of the files that this run leaves out."""
    old = read_baseline(baseline) if os.path.isfile(baseline) and os.path.getsize(baseline) else Baseline(Counter())
    linted = [os.path.realpath(path) for path in paths]
    for entry in list(old.entries):
        if not os.path.exists(entry.path) or any(is_within(entry.path, path) for path in linted):
            del old.entries[entry]
    return old


def _render(report: Report, arguments: Namespace, session: Session | None) -> tuple[str, str]:
    """The report, and its ending. Given the session that it is all from, the text is cached."""
    if arguments.format != "text":
        return render(arguments.format, report, SourceCache()), ""
    from cudaidxlint.report import text
    from cudaidxlint.report.ending import ending

    notes_fail = report.failing and all(finding.level == "note" for finding in report.findings)
    all_notes = bool(notes_fail or arguments.strict or "note" in (arguments.fail_on, arguments.min_level))
    colour = not arguments.output and wants_colour()
    draw = partial(text.render, report, SourceCache(), colour=colour, all_notes=all_notes)
    purpose = (version_of("report", "fixes"), os.getcwd(), colour, all_notes)
    body = (session.kept(report.findings, purpose, draw) if session else draw()) or ""
    return body, ending(report.findings, analysis_options(arguments))
