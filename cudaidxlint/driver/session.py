"""Analyses one group of files, once for each target."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import cached_property
from itertools import islice
from typing import TYPE_CHECKING, TypeVar

from cudaidxlint.driver.backend import Machine, ProjectBackend
from cudaidxlint.driver.dependents import Dependents
from cudaidxlint.driver.messages import Summary
from cudaidxlint.findings.joining import distinct
from cudaidxlint.findings.model import Finding
from cudaidxlint.findings.parts import Part, gravest, split
from cudaidxlint.findings.report import Count, Operations, Report
from cudaidxlint.workspace.compile_commands import Command, Flags, with_database
from cudaidxlint.workspace.discovery import Group
from cudaidxlint.workspace.index import Index
from cudaidxlint.workspace.inputs import Options
from cudaidxlint.workspace.problems import Problem
from cudaidxlint.workspace.store import key_of
from cudaidxlint.workspace.units import Target, Units, target_of
from cudaidxlint.workspace.versions import analysis_version, ir_version

if TYPE_CHECKING:
    from cudaidxlint.ir.nodes import Unit
    from cudaidxlint.source.places import Location
    from cudaidxlint.trace.site import Site

T = TypeVar("T")

_MOST_MACRO_USERS = 12


class Session:
    """It is also the `Workspace` of the fixes."""

    def __init__(self, group: Group, machine: Machine, *, keeps_traces: bool = False) -> None:
        self.group = group
        self.partly_read: set[str] = set()
        """The files with code that was lost, or that is written for a target which was not linted for."""
        self.machine = machine
        self.sites: dict[tuple[Location, str], list[Site]] | None = {} if keeps_traces else None
        """For the validator: where in their traces the findings fail, by place and rule. No cache holds that."""
        settings = group.settings
        given = Command(settings.include_dirs, settings.macros)
        self.flags = with_database(given, settings.build_dir, group.root) if settings.build_dir else Flags(given)
        self._state = ""
        """Names the files and settings of the last analysis, if it was of the files as they are, and had no failure."""
        self.key = key_of(settings.for_analysis(), self.flags)

    @cached_property
    def reader(self) -> ProjectBackend:
        """The backend from which the fixes get their IR."""
        return self.backend(self.group.settings.targets[0], {})

    def read(self, path: str) -> bytes:
        return self.group.tree.read(path)

    def unit(self, path: str, overlay: Mapping[str, bytes] | None = None) -> Unit | None:
        return (self.backend(self.group.settings.targets[0], overlay) if overlay else self.reader).unit(path)

    def lint(self, paths: Sequence[str], overlay: Mapping[str, bytes]) -> tuple[list[Finding], list[Problem]]:
        report = self.analyse(paths, overlay)
        return list(report.findings), list(report.problems)

    def analyse(self, paths: Sequence[str], overlay: Mapping[str, bytes]) -> Report:
        """Every finding, before any is suppressed or deselected. Where nothing has changed, it is not even planned."""
        tree, store = self.group.tree.with_overlay(overlay), self.machine.store
        key = key_of(ir_version(), analysis_version(), self.key, paths, tree.state(tree.files), tree.headers)
        match store.load(key):
            case (unlisted, state, Report() as report, skipped) if state == tree.state(unlisted) and self.sites is None:
                pass
            case _:
                report, skipped = self._analyse(paths, tree)
                if _is_whole(report):
                    store.save(key, (tree.unlisted(), tree.state(tree.unlisted()), report, skipped))
        self._state = key_of(key, tree.state(tree.unlisted())) if _is_whole(report) and not overlay else ""
        self.partly_read.update(skipped, (problem.path for problem in report.problems))
        return report._replace(problems=(*self.group.problems, *report.problems))

    def kept(self, findings: Sequence[Finding], purpose: object, compute: Callable[[], T | None]) -> T | None:
        """Something that is made of the last analysis's findings and of the files. It stands until any file changes."""
        tree, store = self.group.tree, self.machine.store
        key = key_of(self._state, purpose, [(*each.location, each.rule, each.level) for each in findings])
        value: T | None
        unlisted, state, value = store.load(key) or ((), "", None)
        if state != tree.state(unlisted) and (value := compute()) is not None and self._state:
            store.save(key, (tree.unlisted(), tree.state(tree.unlisted()), value))
        return value

    def _analyse(self, paths: Sequence[str], tree: Index) -> tuple[Report, list[str]]:
        """Also gives the files with code for a target that was not linted for."""
        if paths:
            self.machine.pool.start_early()
            self.machine.pool.meanwhile.append(lambda: tree.expect(len(paths)))
        from cudaidxlint.driver.plan import analyse

        targets = self.group.settings.targets
        findings: list[Finding] = []
        problems: list[Problem] = []
        parts: set[Part] = set()
        summaries: dict[str, list[Summary]] = {path: [] for path in paths}
        steps: Counter[tuple[str, str]] = Counter()
        passes: tuple[Target, ...] = ("cuda", "hip")
        for target in passes:
            if not (files := [path for path in paths if any(target_of(path, each) == target for each in targets)]):
                continue
            backend = self._backend_on(tree, target)
            backend.outlines(files)
            dependents = Dependents(files, backend)
            result = analyse([*files, *dependents.files], backend, _macro_users(files, backend))
            findings += filter(dependents.concerns, result.findings)
            backend.remember_files()
            for candidate in backend.candidates:
                if candidate.site and self.sites is not None:
                    self.sites.setdefault((candidate.finding.location, candidate.finding.rule), []).append(
                        candidate.site
                    )
            linted = {*summaries, *dependents.files}
            touching = (each for each in backend.candidates if not linted.isdisjoint(each.files))
            parts.update(part for candidate in touching for part in split(candidate.finding))
            problems += [Problem(gap.location.path, gap.location.line, gap.text, "budget") for gap in result.gaps]
            for path, reason in backend.failures.items():
                problems.append(Problem(path, 0, reason, "file" if path in summaries else "context"))
            for path in backend.summaries.keys() & files:
                summaries[path].append(backend.summaries[path])
            # A file that is linted for both targets has mostly the same steps in each.
            steps |= Counter(result.operations)
        launches, lost_launches = _census({path: [s.launches for s in both] for path, both in summaries.items()})
        builtins, lost_builtins = _census({path: [s.builtins for s in both] for path, both in summaries.items()})
        problems += [Problem(*place, "a launch was not analysed", "launch") for place in lost_launches]
        problems += [Problem(*place, "a built-in was not analysed", "builtin") for place in lost_builtins]
        lost = ((path, line) for path, both in summaries.items() for summary in both for line in summary.lost)
        problems += [Problem(*place, "code on this line was not analysed", "code") for place in lost]
        unread = ((path, *each) for path, both in summaries.items() for summary in both for each in summary.unread)
        problems += [
            Problem(path, n, f"GPU code was skipped; -D {flag} lints it", "branch") for path, n, flag in unread
        ]
        skipped = {
            (path, target)
            for path, both in summaries.items()
            for summary in both
            for target in summary.skipped_targets
            if target not in targets
        }
        undecided = tuple(sorted((*key, n) for key, n in steps.items() if key[1] not in ("proved", "reported")))
        proved, reported = (sum(n for key, n in steps.items() if key[1] == each) for each in ("proved", "reported"))
        report = Report(
            findings=distinct(findings),
            problems=tuple(sorted(set(problems))),
            files=tuple(paths),
            launches=launches,
            builtins=builtins,
            operations=Operations(proved, reported, sum(row[2] for row in undecided)),
            undecided=undecided,
            skipped_targets=tuple(sorted({target for _, target in skipped})),
            parts=gravest(parts),
        )
        return report, [path for path, _ in skipped]

    def backend(self, target: Target, overlay: Mapping[str, bytes]) -> ProjectBackend:
        return self._backend_on(self.group.tree.with_overlay(overlay), target)

    def _backend_on(self, tree: Index, target: Target) -> ProjectBackend:
        settings = self.group.settings
        options = Options(
            settings.library,
            frozenset({target}),
            settings.strict,
            settings.max_elements,
            settings.assume,
            settings.device_memory,
            keeps_traces=self.sites is not None,
        )
        units = Units(tree, self.flags, settings.library, target, self.machine.store)
        return ProjectBackend(units, options, settings.timeout, self.machine)


def _is_whole(report: Report) -> bool:
    """A failure may pass, so what it has spoilt is not kept."""
    return all(problem.kind not in ("file", "context") for problem in report.problems)


def _macro_users(files: Sequence[str], backend: ProjectBackend) -> list[str]:
    """Some other files that use each file's GPU macros."""
    users: list[str] = []
    own = set(files)
    for path in files:
        mentioning = {user for name in backend.units.index.scan(path).gpu_macros for user in backend.mentions(name)}
        users += islice((user for user in sorted(mentioning - own) if backend.includes(user, path)), _MOST_MACRO_USERS)
    return users


def _census(files: Mapping[str, Iterable[tuple[int, tuple[int, ...]]]]) -> tuple[Count, list[tuple[str, int]]]:
    """Counts each file once, with what was lost for either target."""
    seen, places = 0, []
    for path, censuses in files.items():
        most = 0
        lost: Counter[int] = Counter()
        for count, lines in censuses:
            most, lost = max(most, count), lost | Counter(lines)
        seen += max(most, lost.total())
        places += [(path, line) for line in lost.elements()]
    return Count(seen, seen - len(places)), places
