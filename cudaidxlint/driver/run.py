"""One run from start to end: discover, analyse, and leave out what the user has asked not to hear."""

from __future__ import annotations

import os
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from typing import NamedTuple

from cudaidxlint.driver.backend import Machine, Progress
from cudaidxlint.driver.pool import Pool
from cudaidxlint.driver.session import Session
from cudaidxlint.findings.baseline import Baseline, read_baseline
from cudaidxlint.findings.joining import distinct
from cudaidxlint.findings.model import Finding
from cudaidxlint.findings.report import Report
from cudaidxlint.findings.suppressions import suppress
from cudaidxlint.source.text import SourceCache
from cudaidxlint.workspace.discovery import discover
from cudaidxlint.workspace.levels import at_least
from cudaidxlint.workspace.settings_file import SettingsFinder
from cudaidxlint.workspace.store import Store, default_folder


class Linted(NamedTuple):
    session: Session
    report: Report


@contextmanager
def machine_for(pool: Pool, cache: bool, progress: Progress | None = None) -> Iterator[Machine]:
    """Workers share their IR through a folder, so a run without the cache gets a temporary one."""
    with ExitStack() as stack:
        store = Store(default_folder())
        if not (cache and store.prepare()):
            from tempfile import TemporaryDirectory

            store = Store(stack.enter_context(TemporaryDirectory(prefix="cudaidxlint-", ignore_cleanup_errors=True)))
            store.prepare()
        try:
            yield Machine(pool, store, progress)
        except BaseException:
            pool.close()
            raise
        store.prune()


def lint(paths: Sequence[str], finder: SettingsFinder, machine: Machine, changed_since: str | None) -> list[Linted]:
    sessions = [Session(group, machine) for group in discover(paths, finder, machine.store)]
    return [Linted(session, lint_group(session, changed_since)) for session in sessions]


def lint_group(session: Session, changed_since: str | None = None) -> Report:
    group, settings = session.group, session.group.settings
    sources = SourceCache(session.read)
    baselines = [read_baseline(settings.baseline)] if settings.baseline else []
    if changed_since is not None:
        baselines.append(_baseline_at(changed_since, session))
    report = _audible(session, session.analyse(group.files, {}), sources)
    # Each baseline is shown all findings: otherwise one would excuse the second copy that the other reports.
    findings = report.findings
    for baseline in baselines:
        new = set(baseline.new(report, sources))
        findings = tuple(finding for finding in findings if finding in new)
    shown = tuple(finding for finding in findings if at_least(finding.level, settings.min_level))
    return report._replace(
        findings=shown,
        known=len(report.findings) - len(findings),
        hidden=len(findings) - len(shown),
        failing=any(at_least(finding.level, settings.fail_on) for finding in shown),
    )


def _audible(session: Session, report: Report, sources: SourceCache) -> Report:
    """Applies the comments, and the settings' choice of rules and levels."""
    settings, index = session.group.settings, session.group.tree

    def was_sought(rule: str, path: str) -> bool:
        for_target = rule != "hip-thread-limit" or "hip" in settings.targets or path.endswith(".hip")
        return for_target and path not in session.partly_read and settings.enables(rule, path)

    def enabled(findings: Sequence[Finding]) -> list[Finding]:
        return [finding for finding in findings if settings.enables(finding.rule, finding.location.path)]

    commented = [path for path in report.files if index.scan(path).directives]
    chosen = enabled(report.findings)
    kept, remarks = suppress(chosen, commented, sources, was_sought, report.parts)
    levelled = [each._replace(level=settings.levels.get(each.rule, each.level)) for each in kept + enabled(remarks)]
    problems = tuple(problem for problem in report.problems if not settings.excludes(problem.path))
    return report._replace(findings=distinct(levelled), problems=problems, suppressed=len(chosen) - len(kept))


def _baseline_at(revision: str, session: Session) -> Baseline:
    """The findings of the same files at an older revision. The cache spares all work that the change did not touch."""
    from cudaidxlint.workspace.git import contents_at

    group = session.group
    old = contents_at(group.root, revision)
    gone = [path for path in old if not os.path.exists(path)]
    sources = SourceCache(group.tree.with_overlay(old).read)
    report = _audible(session, session.analyse([*group.files, *gone], old), sources)
    return Baseline.of(report, sources)
