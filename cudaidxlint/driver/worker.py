"""A worker process. It lowers and analyses, and learns all it knows of the project by asking the main process."""

from __future__ import annotations

import faulthandler
import gc
import os
import pickle
import signal
import sys
import threading
from collections.abc import Sequence
from contextlib import suppress
from importlib import import_module
from typing import TYPE_CHECKING, Any, BinaryIO, Literal

from cudaidxlint.driver.failures import describe
from cudaidxlint.driver.messages import Comparison, Failure, Fetch, Job, Likeness, Question, Summary, Used
from cudaidxlint.driver.tasks import Task
from cudaidxlint.errors import LintError
from cudaidxlint.source.places import Location
from cudaidxlint.source.shift import Overwritten, Shift
from cudaidxlint.source.text import Source
from cudaidxlint.workspace.facts import Fact
from cudaidxlint.workspace.history import Edited, content_of, load_unit, save_unit
from cudaidxlint.workspace.inputs import Options, Table
from cudaidxlint.workspace.scripts import is_python
from cudaidxlint.workspace.store import Store, pickled

if TYPE_CHECKING:
    from cudaidxlint.ir.changes import Definition
    from cudaidxlint.ir.nodes import Span, Unit
    from cudaidxlint.workspace.units import Recipe

_RECURSION_LIMIT = 20_000
_STACK_BYTES = 256 * 2**20
_MEMORY_LIMIT = 4 * 2**30
_UNITS_KEPT = 400
_IDLE_FACTOR = 10
"""A job that waits, and so uses no CPU, is ended after this many times its limit."""


class _Link:
    """The pipes to the main process, and what is worth keeping from one job to the next."""

    def __init__(self, requests: BinaryIO, replies: BinaryIO) -> None:
        self._requests = requests
        self._replies = replies
        self.options: dict[str, Options] = {}
        self.units: dict[object, Unit] = {}

    def receive(self) -> Any:
        try:
            return pickle.load(self._requests)
        except EOFError:
            os._exit(0)

    def send(self, message: object) -> None:
        self._replies.write(pickled(message))
        self._replies.flush()

    def ask(self, question: Question) -> Any:
        self.send(question)
        return self.receive()


class _Sources:
    """The `Sources` of one job. It asks each question once, so the main process sees what the job depends on."""

    def __init__(self, link: _Link, job: Job) -> None:
        self._link = link
        self._job = job
        self.store = Store(job.cache)
        self._answers: dict[Question, Any] = {}
        self._units: dict[str, Unit | None] = {}
        self._names: dict[str, set[str]] = {}
        self._texts: set[tuple[str, int, int]] = set()
        self._sources: dict[str, Source] = {}
        if job.options not in link.options:
            link.options[job.options] = link.ask(Question("options"))
        self.options = link.options[job.options]

    def unit(self, path: str) -> Unit | None:
        return self._unit("unit", path)

    def table(self, path: str) -> Table:
        from cudaidxlint.ir.changes import by_name

        if (unit := self._unit("table", path)) is None and path == "<models>":
            raise LintError("the library's models could not be parsed")
        definitions, sought = by_name(unit) if unit else {}, self._names.setdefault(path, set())

        def find(name: str) -> Sequence[Definition]:
            sought.add(name)
            return definitions.get(name, ())

        return Table(find, frozenset(unit.includes if unit else ()))

    def spells(self, path: str, word: str) -> bool:
        return bool(self._ask_once(Question("spells", f"{word} {path}")))

    def tell_what_was_used(self) -> None:
        names = tuple((path, tuple(names)) for path, names in self._names.items())
        self._link.ask(Question("used", detail=Used(names, tuple(self._texts))))

    def changes_since(self, old: Comparison) -> frozenset[str] | None:
        from cudaidxlint.ir.changes import changed_names

        if (now := self.unit(old.path)) is None:
            return None
        then = load_unit(self.store, old.key, self._ask_once(Question("unit", old.path))[1])
        with suppress(Overwritten):
            if then and then.includes == now.includes:
                shift = Shift(content_of(self.store, old.digest), self._source(now.path).content)
                return changed_names(then, now, shift)
        return None

    def definers(self, name: str) -> Sequence[str]:
        paths: Sequence[str] = self._ask_once(Question("definers", name))
        return paths

    def facts(self, path: str) -> Sequence[Fact]:
        facts: Sequence[Fact] = self._ask_once(Question("facts", path))
        return facts

    def locate(self, span: Span) -> Location:
        self._texts.add(span[:3])
        return self._source(span.path).locate(span.start, span.end)

    def text(self, span: Span) -> str:
        self._texts.add(span[:3])
        return self._source(span.path).text(span.start, span.end)

    def _source(self, path: str) -> Source:
        if path not in self._sources:
            self._sources[path] = Source(path, self._link.ask(Question("source", path)))
        return self._sources[path]

    def _ask_once(self, question: Question) -> Any:
        if question not in self._answers:
            self._answers[question] = self._link.ask(question)
        return self._answers[question]

    def _unit(self, kind: Literal["unit", "table"], path: str) -> Unit | None:
        answer = self._ask_once(Question(kind, path))
        if path not in self._units:
            self._units[path] = answer and self._find_unit(path, *answer)
        return self._units[path]

    def _find_unit(self, path: str, key: str, edited: Edited) -> Unit | None:
        kept, versions = self._link.units, frozenset(edited.items())
        unit = kept.pop((key, versions), None) or load_unit(self.store, key, edited)
        if unit is None:
            if (unit := self._lower(path)) is None:
                return None
            key = self._link.ask(Question("lowered", path, unit.includes))
            save_unit(self.store, key, edited, unit)
        kept[key, versions] = unit
        if len(kept) > _UNITS_KEPT:
            del kept[next(iter(kept))]
        return unit

    def _lower(self, path: str) -> Unit | None:
        recipe: Recipe | None = self._link.ask(Question("lowering", path))
        if recipe is None:
            return None
        _set_deadline(self._job.timeout)
        try:
            if is_python(path):
                from cudaidxlint.frontends.triton import api

                return api.lower(path, recipe.source, recipe.overlay, recipe.include_dirs, self.options.library)
            from cudaidxlint.frontends.cpp.api import ParseOptions, lower

            options = ParseOptions(*recipe[1:], store=self.store)
            return lower(path, recipe.source, options, self.options.library)
        except Exception as error:
            self._link.ask(Question("failed", path, describe(error)))
            return None
        finally:
            _set_deadline(self._job.timeout)


def _do(job: Job, sources: _Sources) -> object:
    if isinstance(job.work, Fetch):
        return sources.unit(job.work.path)
    if isinstance(job.work, Task):
        from cudaidxlint.driver.analyse import run_task

        outcome = run_task(job.work, sources, sources.options)
        sources.tell_what_was_used()
        return outcome
    if isinstance(job.work, Comparison):
        return sources.changes_since(job.work)
    if isinstance(job.work, Likeness):
        from cudaidxlint.frontends.cpp.faces import are_alike

        old, new = (content_of(sources.store, digest) for digest in job.work[1:])
        return not is_python(job.work.path) and are_alike(old, new, sources.options.library, sources.store)
    if (unit := sources.unit(job.work)) is None:
        return None
    from cudaidxlint.driver.outline import outline

    return Summary(
        tuple(outline(unit, sources.options.library)),
        (unit.launches.seen, unit.launches.lost),
        (unit.builtins.seen, unit.builtins.lost),
        unit.skipped_targets,
        unit.includes,
        unit.lost,
        unit.unread,
    )


def _set_deadline(seconds: int) -> None:
    """Zero lifts it. It counts CPU time where it can, so that the machine's load does not matter.

    Both watchdogs work outside the interpreter, so they end a hang inside libclang, even with the main process gone.
    """
    if sys.platform != "win32":
        signal.setitimer(signal.ITIMER_PROF, seconds)
        seconds *= _IDLE_FACTOR
    if seconds:
        faulthandler.dump_traceback_later(seconds, exit=True)
    else:
        faulthandler.cancel_dump_traceback_later()


def _serve(link: _Link) -> None:
    with suppress(Exception):  # The job that needs the module reports why it cannot be loaded.
        import_module("cudaidxlint.frontends.cpp.api")
        import_module("cudaidxlint.driver.analyse")
    while True:
        job = link.receive()
        _set_deadline(job.timeout)
        try:
            link.send(_do(job, _Sources(link, job)))
        except Exception as error:
            link.send(Failure(describe(error)))
        _set_deadline(0)
        # What survives a job is IR and modules, which later collections need not visit again.
        gc.collect()
        gc.freeze()


def _limit_resources() -> None:
    if sys.platform != "win32":
        import resource

        for limit, value in ((resource.RLIMIT_DATA, _MEMORY_LIMIT), (resource.RLIMIT_CORE, 0)):
            with suppress(ValueError, OSError):
                resource.setrlimit(limit, (value, value))


def main() -> None:
    link = _Link(open(os.dup(0), "rb"), open(os.dup(1), "wb"))  # noqa: SIM115
    # Nothing that a source includes, and nothing that libclang prints, may touch those pipes.
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    _limit_resources()
    gc.set_threshold(500_000, 4, 1000)
    sys.setrecursionlimit(_RECURSION_LIMIT)
    threading.stack_size(_STACK_BYTES - 4096)  # Windows takes only less than 256 MiB.
    threading.Thread(target=_serve, args=(link,)).start()
