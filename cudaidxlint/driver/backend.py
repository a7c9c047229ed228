"""The analysis's `Backend`: runs its work on the pool, unless the cache holds a result whose inputs still stand."""

from __future__ import annotations

import threading
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from typing import TYPE_CHECKING, Any, NamedTuple, TypeAlias

from cudaidxlint.driver.messages import Failure, Fetch, Job, Likeness, Question, Summary, Used, Work, path_of
from cudaidxlint.driver.pool import Pool, Worker
from cudaidxlint.driver.reuse import Asked, Results
from cudaidxlint.driver.tasks import Outline, Task
from cudaidxlint.errors import LintError
from cudaidxlint.judge.outcomes import Candidate, Outcome
from cudaidxlint.limits import LARGEST_LIBRARY_HEADER
from cudaidxlint.workspace.history import load_unit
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
        self.asked: dict[Asked, None] = {}
        self.used = Used()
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
        self._kept = Results(units, machine.store, self._version)
        self._read: set[str] = set()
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
        self._settle([path])
        unit = load_unit(self._machine.store, self.units.key(path), self.units.edited(path))
        return unit or self._compute("parsing", [Fetch(path)]).get(Fetch(path))

    def remember_files(self) -> None:
        """A later run can then tell what an edit to one of them has changed."""
        included = (path for summary in self.summaries.values() for path in summary.includes)
        self.units.history.save(path for path in {*self.summaries, *included, *self._read} if path[0] != "<")

    def _settle(self, paths: Sequence[str]) -> None:
        """Finds out which of the edits to their headers some files can see."""
        units, store = self.units, self._machine.store
        edits = [Likeness(path, old, units.digest(path)) for path, old in sorted(units.unsettled(paths).items())]
        known = {edit: store.load(key_of(self._version, edit)) for edit in edits}
        unknown = [edit for edit in edits if known[edit] is None]
        for edit in unknown:
            units.history.keep_content(edit.path)
        for edit, answer in self._compute("parsing", unknown).items() if unknown else ():
            known[edit] = answer
            store.save(key_of(self._version, edit), answer)
        for edit in edits:
            units.history.settle(edit.path, is_alike=bool(known[edit]))

    def _results(self, step: str, items: Sequence[Work]) -> dict[Any, Any]:
        self._settle(list(map(path_of, items)))
        wanted = [item for item in items if not (isinstance(item, Task) and self.options.keeps_traces)]
        results = self._kept.recall(wanted, lambda edits: self._results("parsing", edits))
        return results | self._compute(step, [item for item in dict.fromkeys(items) if item not in results])

    def _compute(self, step: str, items: Sequence[Work]) -> dict[Any, Any]:
        results = {}
        done = 0

        def compute(worker: Worker, item: Work) -> bool:
            nonlocal done
            inputs = _Inputs(path_of(item))
            job = self._job._replace(work=item, cache=self._machine.store.folder)
            result = worker.do(job, lambda question: self._answer(question, inputs))
            with self._lock:
                if isinstance(result, Failure) and inputs.lowering:
                    self._cannot_lower(inputs.lowering, result.reason)
                    return False
                if isinstance(result, Failure):
                    # What an edit has changed is asked only to save time.
                    if isinstance(item, str | Fetch | Task):
                        self.failures.setdefault(path_of(item), result.reason)
                elif result is not None:
                    results[item] = result
                    self._remember(item, inputs, result)
                done += 1
                if self._machine.progress:
                    self._machine.progress(step, done, len(items))
            return True

        self._machine.pool.each(items, compute)
        return results

    def _remember(self, item: Work, inputs: _Inputs, result: object) -> None:
        if isinstance(item, Fetch | Likeness):
            return
        if isinstance(result, Outcome) and self.options.keeps_traces:
            result = result.without_traces()
        # A failure may pass, and has to be reported again while it lasts.
        if not any(kind in ("unit", "table") and subject in self._unlowerable for kind, subject in inputs.asked):
            self._kept.remember(item, list(inputs.asked), inputs.used, result)

    def _answer(self, question: Question, inputs: _Inputs) -> object:
        units = self.units
        kind, subject, detail = question
        with self._lock:
            if kind in ("unit", "table", "lowering", "lowered", "failed"):
                subject = self.units.view(subject, inputs.root)
            if kind in ("unit", "table", "source", "facts", "definers", "spells"):
                inputs.asked[kind, subject] = None
            match kind:
                case "options":
                    return self.options
                case "unit" | "table":
                    if subject in self._unlowerable or (subject != inputs.root and self._is_library(file_of(subject))):
                        return None
                    self._read.add(file_of(subject))
                    return units.key(subject), units.edited(subject)
                case "source":
                    return self._content(subject)
                case "facts" | "definers" | "spells":
                    return self._kept.answer(kind, subject)
                case "used":
                    inputs.used = detail
                    return None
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

    def _is_library(self, path: str) -> bool:
        scan = self.units.index.scan(path) if path.endswith((".h", ".hpp")) else None
        return scan is not None and scan.size > LARGEST_LIBRARY_HEADER and not (scan.device or scan.launches)

    def _content(self, path: str) -> bytes:
        with suppress(LintError):
            return self.units.read(path)
        return b""

    def _cannot_lower(self, path: str, reason: str) -> None:
        self._unlowerable.add(path)
        self.failures[file_of(path)] = reason
