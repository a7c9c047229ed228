"""The analysis's `Backend`: runs its work on the pool, unless the cache holds a result whose inputs still stand."""

from __future__ import annotations

import threading
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from typing import TYPE_CHECKING, Any, NamedTuple, TypeAlias

from cudaidxlint.driver.messages import Failure, Fetch, Job, Question, Summary, Work
from cudaidxlint.driver.pool import Pool, Worker
from cudaidxlint.driver.tasks import Outline, Task
from cudaidxlint.errors import LintError
from cudaidxlint.findings.comments import facts_in
from cudaidxlint.judge.outcomes import Candidate, Outcome
from cudaidxlint.workspace.inputs import Options
from cudaidxlint.workspace.store import Store, key_of
from cudaidxlint.workspace.units import Units, file_of
from cudaidxlint.workspace.versions import analysis_version

if TYPE_CHECKING:
    from cudaidxlint.ir.nodes import Unit

Progress: TypeAlias = Callable[[str, int, int], None]
"""Is told the step's name, and how many of how many items are done."""


class Machine(NamedTuple):
    """What every analysis of one run shares."""

    pool: Pool
    store: Store
    progress: Progress | None = None


class _Inputs:
    """What one job has asked for, and the file that it is lowering."""

    def __init__(self, root: str) -> None:
        self.root = root
        self.asked: dict[tuple[str, str], None] = {}
        self.lowering = ""


class ProjectBackend:
    def __init__(self, units: Units, options: Options, timeout: int, machine: Machine) -> None:
        self.units = units
        self.failures: dict[str, str] = {}
        """The files that could not be lowered or analysed in full, each with the reason."""
        self.summaries: dict[str, Summary] = {}
        self.candidates: list[Candidate] = []
        self._unlowerable: set[str] = set()
        self.options = options
        self._machine = machine
        key = key_of(options._replace(targets=frozenset(), keeps_traces=False), sorted(options.targets))
        self._job = Job("", key_of(key, options.keeps_traces), "", timeout)
        self._version = key_of(analysis_version(), key)
        self._lock = threading.Lock()

    def outlines(self, paths: Sequence[str]) -> Mapping[str, Sequence[Outline]]:
        new = [path for path in dict.fromkeys(paths) if path not in self.summaries and path not in self.failures]
        new.sort(key=lambda path: -len(self.units.index.scan(path).words))
        self.summaries.update(self._results("parsing", new))
        return {path: self.summaries[path].outlines if path in self.summaries else () for path in paths}

    def mentions(self, name: str) -> Sequence[str]:
        return self.units.index.mentions(name)

    def definers(self, name: str) -> Sequence[str]:
        return self.units.index.definers(name)

    def includes(self, path: str, header: str) -> bool:
        return header in self.units.graph.closure(path).headers

    def run(self, tasks: Sequence[Task]) -> Sequence[Outcome]:
        # The longest go first, lest one of them be left to run alone.
        scan = self.units.index.scan
        outcomes = self._results("analysing", sorted(tasks, key=lambda task: -len(scan(task.path).words)))
        ordered = [outcomes[task] for task in tasks if task in outcomes]
        self.candidates += [candidate for outcome in ordered for candidate in outcome.candidates]
        return ordered

    def unit(self, path: str) -> Unit | None:
        """A file's IR, for use in this process."""
        unit: Unit | None = self._machine.store.load(self.units.key(path))
        return unit or self._compute("parsing", [Fetch(path)]).get(Fetch(path))

    def _results(self, step: str, items: Sequence[Work]) -> dict[Any, Any]:
        results = {item: result for item in items if (result := self._cached(item)) is not None}
        return results | self._compute(step, [item for item in dict.fromkeys(items) if item not in results])

    def _compute(self, step: str, items: Sequence[Work]) -> dict[Any, Any]:
        results = {}
        done = 0

        def compute(worker: Worker, item: Work) -> bool:
            nonlocal done
            inputs = _Inputs(_path_of(item))
            job = self._job._replace(work=item, cache=self._machine.store.folder)
            result = worker.do(job, lambda question: self._answer(question, inputs))
            with self._lock:
                if isinstance(result, Failure) and inputs.lowering:
                    self._cannot_lower(inputs.lowering, result.reason)
                    return False
                if isinstance(result, Failure):
                    self.failures.setdefault(_path_of(item), result.reason)
                elif result is not None:
                    results[item] = result
                    self._remember(item, inputs, result)
                done += 1
                if self._machine.progress:
                    self._machine.progress(step, done, len(items))
            return True

        self._machine.pool.each(items, compute)
        return results

    def _key(self, item: Work) -> str:
        return key_of(self._version, item, self.units.key(_path_of(item)))

    def _cached(self, item: Work) -> object:
        if isinstance(item, Task) and self.options.keeps_traces:
            return None
        match self._machine.store.load(self._key(item)):
            case (asked, state, result) if state == self._state(asked):
                return result
        return None

    def _remember(self, item: Work, inputs: _Inputs, result: object) -> None:
        if isinstance(item, Fetch):
            return
        if isinstance(result, Outcome) and self.options.keeps_traces:
            result = result.without_traces()
        asked = tuple(inputs.asked)
        # A failure may pass, and has to be reported again while it lasts.
        if not any(kind == "unit" and subject in self._unlowerable for kind, subject in asked):
            self._machine.store.save(self._key(item), (asked, self._state(asked), result))

    def _state(self, asked: Sequence[tuple[str, str]]) -> str:
        """A digest of today's answers to some questions."""
        units = self.units
        state: Mapping[str, Callable[[str], object]] = {"unit": units.key, "definers": units.index.definers}
        return key_of([state.get(kind, units.digest)(subject) for kind, subject in asked])

    def _answer(self, question: Question, inputs: _Inputs) -> object:
        kind, subject, detail = question
        with self._lock:
            if kind in ("unit", "lowering", "lowered", "failed"):
                subject = self.units.view(subject, inputs.root)
            if kind in ("unit", "source", "facts", "definers"):
                inputs.asked[kind, subject] = None
            match kind:
                case "options":
                    return self.options
                case "unit":
                    return None if subject in self._unlowerable else self.units.key(subject)
                case "source":
                    return self._content(subject)
                case "facts":
                    return facts_in(subject, self._content(subject))
                case "definers":
                    return self.units.index.definers(subject)
                case "lowering":
                    try:
                        recipe = self.units.recipe(subject)
                    except LintError as error:
                        self._cannot_lower(subject, str(error))
                        return None
                    inputs.lowering = subject
                    return recipe
                case "lowered":
                    inputs.lowering = ""
                    return self.units.record(subject, detail)
                case "failed":
                    inputs.lowering = ""
                    self._cannot_lower(subject, detail)
                    return None

    def _content(self, path: str) -> bytes:
        with suppress(LintError):
            return self.units.read(path)
        return b""

    def _cannot_lower(self, path: str, reason: str) -> None:
        self._unlowerable.add(path)
        self.failures[file_of(path)] = reason


def _path_of(item: Work) -> str:
    return item if isinstance(item, str) else item.path
