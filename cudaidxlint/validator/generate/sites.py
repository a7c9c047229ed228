"""Find the launches at which a finding fails, by executing once more the functions that gave it."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from cudaidxlint.driver.backend import ProjectBackend
from cudaidxlint.driver.plan import analyse
from cudaidxlint.driver.session import Session
from cudaidxlint.driver.tasks import Outline, Task
from cudaidxlint.engine.entries import entries, link
from cudaidxlint.engine.execute import execute
from cudaidxlint.findings.comments import facts_in
from cudaidxlint.findings.model import Finding
from cudaidxlint.ir.nodes import Span, Unit
from cudaidxlint.judge import step_finding, verdicts
from cudaidxlint.judge.inquiry import Inquiry
from cudaidxlint.judge.outcomes import Outcome
from cudaidxlint.judge.rules import stale_loop_state
from cudaidxlint.solver.search import Values
from cudaidxlint.solver.terms import Term
from cudaidxlint.source.places import Location
from cudaidxlint.source.text import Source
from cudaidxlint.trace.records import Launch, Path, Step
from cudaidxlint.trace.values import Number
from cudaidxlint.workspace.facts import Fact
from cudaidxlint.workspace.units import MODELS


class Site(NamedTuple):
    """One launch of a kernel, with the values at which a finding fails in it."""

    inquiry: Inquiry
    launched: Launch
    path: Path
    values: Values
    step: Step | None
    harmed: Term | None = None
    """The offset or bound that the step spoils."""


class _Project:
    """The analysis's `Sources`, and a `Backend` that remembers which task gave which finding."""

    def __init__(self, backend: ProjectBackend) -> None:
        self._backend = backend
        self._sources: dict[str, Source] = {}
        self.tasks: dict[Task, set[Location]] = {}
        self.failed: set[tuple[str, int]] = set()
        """The functions that could not be followed to their end. The report names them."""

    def outlines(self, paths: Sequence[str]) -> dict[str, Sequence[Outline]]:
        return dict(self._backend.outlines(paths))

    def mentions(self, name: str) -> Sequence[str]:
        return self._backend.mentions(name)

    def includes(self, path: str, header: str) -> bool:
        return self._backend.includes(path, header)

    def run(self, tasks: Sequence[Task]) -> Sequence[Outcome]:
        outcomes = []
        for task in tasks:
            for outcome in self._backend.run([task]):
                self.tasks[task] = {candidate.finding.location for candidate in outcome.candidates}
                self.failed.update((gap.location.path, gap.location.start_byte) for gap in outcome.gaps)
                outcomes.append(outcome)
        return outcomes

    def unit(self, path: str) -> Unit | None:
        return self._backend.unit(path)

    def models(self) -> Unit:
        return self.unit(MODELS) or Unit(MODELS)

    def definers(self, name: str) -> Sequence[str]:
        return self._backend.units.index.definers(name)

    def facts(self, path: str) -> Sequence[Fact]:
        return facts_in(path, self._source(path).content)

    def locate(self, span: Span) -> Location:
        return self._source(span.path).locate(span.start, span.end)

    def text(self, span: Span) -> str:
        return self._source(span.path).text(span.start, span.end)

    def _source(self, path: str) -> Source:
        if path not in self._sources:
            self._sources[path] = Source(path, self._backend.units.read(path))
        return self._sources[path]


def find_sites(session: Session, findings: Sequence[Finding]) -> dict[Location, list[Site]]:
    """A finding in host code has no sites."""
    backend = session.backend("cuda", {})
    project = _Project(backend)
    analyse(session.group.files, project)
    sites: dict[Location, list[Site]] = {finding.location: [] for finding in findings}
    options = backend.options
    for task, places in project.tasks.items():
        if places.isdisjoint(sites):
            continue
        program = link(project, options)
        for entry in entries(program, task.path, task.keys):
            if entry.function.span[:2] in project.failed:
                continue
            for finding, site in _failures(Inquiry(execute(program, options, *entry), options, project)):
                if finding.location in sites:
                    sites[finding.location].append(site)
    return sites


def _failures(m: Inquiry) -> Iterator[tuple[Finding, Site]]:
    for verdict in verdicts.judge(m, {}):
        if (failure := verdict.failure) and (launched := failure.use.launch):
            step = failure.step
            passed = (argument.value for argument in launched.arguments if argument.type == step.type)
            if step.launch or any(isinstance(value, Number) and value.term is step.node for value in passed):
                site = Site(m, launched, failure.path, failure.found.values, failure.step, failure.use.value)
                yield step_finding.failed(m, failure).finding, site
    for launched in m.trace.launches:
        for finding in (candidate.finding for candidate in stale_loop_state.check(m, launched)):
            named = dict(finding.witness.sizes if finding.witness else ())
            values = {symbol: named[symbol.name] for symbol in m.terms.all_symbols if symbol.name in named}
            yield finding, Site(m, launched, launched.path, values, None)
