"""Chooses where executions start, so that each function is seen in the context of its callers.

First come the host functions that nothing calls, found by climbing from the targets' functions through their callers.
Whatever those executions did not reach is then run alone, top down: host code, kernels with any legal launch, helpers.
A `main` does not count as a caller, since the sizes of a demonstration say nothing about the code's real use.
"""

from __future__ import annotations

import os
import re
from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from functools import cache
from math import prod

from cudaidxlint.driver.tasks import Backend, Outline, Task
from cudaidxlint.judge.merge import merge
from cudaidxlint.judge.outcomes import Outcome, Result
from cudaidxlint.limits import MOST_CALLER_FILES, MOST_HOPS, MOST_WRAPPERS, WORK_FOR_A_KERNEL
from cudaidxlint.trace.imprecision import Reason
from cudaidxlint.workspace.scripts import is_python

_DEMONSTRATION = re.compile(r"(^|[/_.-])(tests?|bench|benchmarks?|examples?|samples?)([/_.-]|$)")

_COMMON_WORD = re.compile("[A-Z]?[a-z]{1,8}")
"""Such a name in a file that does not include the definition is more likely something else's."""

Located = tuple[str, Outline]


def analyse(targets: Sequence[str], backend: Backend, users: Sequence[str] = (), *, explains: str = "") -> Result:
    """`users` are further files to run, because they use the targets' macros. `explains` is as in a task."""
    if any(map(is_python, targets)):
        from cudaidxlint.driver import scripts

        return scripts.analyse(targets, backend, _nearness, explains)

    paths = list(dict.fromkeys([*targets, *users]))
    known = dict(backend.outlines(paths))
    own = [(path, function) for path in paths for function in known.get(path, ())]
    callers = _callers(own, known, backend)
    escaping = {name for functions in known.values() for function in functions for name in function.escaping}
    rounds = _Rounds(callers, escaping, backend, explains)
    rounds.run_host_code()
    rounds.run_alone([located for located in own if located[1].name == "main" and located[1].acts])
    for kinds in (("kernel",), ("device", "both")):
        rounds.run_alone([each for each in rounds.callers if each[1].kind in kinds and each[1].needs_caller])
    rounds.cover_what_was_left_out()
    return merge(rounds.outcomes, frozenset(targets))


class _Rounds:
    """Each round depends on what the earlier ones reached."""

    def __init__(
        self, callers: dict[Located, set[Located]], escaping: set[str], backend: Backend, explains: str
    ) -> None:
        self._escaping = escaping
        self.callers = callers
        self.outcomes: list[Outcome] = []
        self._backend = backend
        self._explains = explains
        self._reached: set[tuple[str, int]] = set()
        self._costs: Counter[tuple[str, str]] = Counter()
        self._started: set[Located] = set()
        self._passed_over: dict[tuple[str, int], str] = {}

    def run_host_code(self) -> None:
        hosts = {located for located in self.callers if located[1].kind == "host" and located[1].name != "main"}
        redundant = _redundant(hosts)
        hosts = {located for located in hosts - redundant if _may_act(located[1], self._backend)}
        # These come after the code that uses them, which may reach them, or use up the budget of their kernels.
        late = {
            each for each in hosts if (each[1].instance and each[1].name) or set() < self.callers[each] <= redundant
        }
        while waiting := {each for each in hosts - self._started if self._is_exposed(each) or self._is_new(each)}:
            # In a cycle nothing is ready, and all run.
            ready = {located for located in waiting if waiting.isdisjoint(self.callers[located])} or waiting
            self._run(ready - late or ready, leftovers=bool(self.outcomes))
        for (path, function), callers in self.callers.items():
            covered = {caller.constants for _, caller in callers - redundant}
            files = {path for path, caller in callers - redundant if caller.instance and not caller.name}
            if any(where not in files and caller.constants not in covered for where, caller in callers & redundant):
                self._passed_over[path, function.key] = Reason.CONTEXTS.name

    def run_alone(self, functions: Iterable[Located]) -> None:
        self._run([located for located in functions if (located[0], located[1].key) not in self._reached])

    def cover_what_was_left_out(self) -> None:
        """A call that was not followed may have any arguments. A witness would be a guess, so only proofs count."""
        left: dict[str, list[Located]] = {}
        for located in self.callers.keys() - self._started:
            if reason := self._passed_over.get((located[0], located[1].key)):
                left.setdefault(reason, []).append(located)
        for reason, functions in sorted(left.items()):
            self._run(functions, leftovers=False, stands_in=reason)

    def _is_new(self, located: Located) -> bool:
        """Not reached yet, or called by code that knew nothing of use about the arguments."""
        key = (located[0], located[1].key)
        return key not in self._reached or self._passed_over.get(key) == ""

    def _is_exposed(self, located: Located) -> bool:
        """Outside code can call it: it is exported, bound or registered."""
        return located[1].exported or (not located[1].local and located[1].name in self._escaping)

    def _run(self, functions: Collection[Located], *, leftovers: bool = True, stands_in: str = "") -> None:
        named = {
            (path, f.key)
            for path, f in functions
            if f.kind == "kernel" and any(c.name for _, c in self.callers[path, f])
        }
        wanted = {(path, f.key) for path, f in functions if f.kind == "host" and self._is_exposed((path, f))}
        spent = sorted(kernel for kernel, work in self._costs.items() if work >= WORK_FOR_A_KERNEL)
        tasks = [
            task._replace(
                mentioned=tuple(key for key in task.keys if (task.path, key) in named),
                exposed=tuple(key for key in task.keys if (task.path, key) in wanted),
                stands_in=stands_in,
                explains=self._explains,
                spent=tuple(k for k in spent if k[0] == task.path or self._backend.includes(task.path, k[0])),
            )
            for task in _tasks(functions, leftovers=leftovers)
        ]
        self._started.update(functions)
        for outcome in self._backend.run(tasks):
            self.outcomes.append(outcome)
            self._reached |= outcome.reached
            self._costs.update(dict(outcome.costs))
            for key, reason in outcome.passed_over:
                self._passed_over[key] = min(reason, self._passed_over.get(key, reason))


def _may_act(function: Outline, backend: Backend) -> bool:
    """A table of bindings mentions every launcher and calls none. To run it would tie its task to all their files."""
    called = (name for name in function.calls if not name.startswith("&"))
    return function.acts or function.is_open or any(map(backend.definers, called))


def _redundant(functions: Iterable[Located]) -> set[Located]:
    """Projects instantiate one template in dozens of files. Of those that are alike, we run the first, the last,
    and the one with the largest constants.
    """
    alike: dict[str, list[Located]] = {}
    for located in functions:
        if located[1].instance:
            alike.setdefault(located[1].instance, []).append(located)
    groups = [sorted(group, key=lambda located: (located[0], located[1].key)) for group in alike.values()]
    groups = [group for group in groups if len(group) > MOST_WRAPPERS or not group[0][1].name]
    largest = {max(group, key=lambda located: prod(filter(None, located[1].constants))) for group in groups}
    return {located for group in groups for located in group[1:-1]} - largest


def _tasks(functions: Iterable[Located], *, leftovers: bool = False) -> list[Task]:
    by_file: dict[str, list[Outline]] = {}
    for path, function in functions:
        by_file.setdefault(path, []).append(function)
    tasks = []
    for path, own in sorted(by_file.items()):
        called = {name for function in own for name in function.calls if name != function.name}
        # Callers stand below what they call, so this order is top down.
        ordered = sorted(own, key=lambda function: (function.name in called, -function.key))
        tasks.append(Task(path, tuple(dict.fromkeys(function.key for function in ordered)), leftovers))
    return tasks


def _callers(own: list[Located], known: dict[str, Sequence[Outline]], backend: Backend) -> dict[Located, set[Located]]:
    """The targets' functions and all that lead to them, each with those that call it."""
    callers: dict[Located, set[Located]] = {located: set() for located in own}
    callers_in: dict[str, dict[str, list[Outline]]] = {}
    level = [(path, function, 0) for path, function in own]
    while level:
        wanted = [_files_to_search(path, function, hops, backend) for path, function, hops in level]
        missing = sorted({path for paths in wanted for path in paths} - known.keys())
        known.update(dict.fromkeys(missing, ()) | dict(backend.outlines(missing) if missing else {}))
        following = []
        for (path, function, hops), paths in zip(level, wanted, strict=True):
            for other in paths:
                if other != path and _has_its_own(known[other], function) and not backend.includes(other, path):
                    continue
                if other not in callers_in:
                    callers_in[other] = _by_callee(known[other])
                mentioning = callers_in[other].get("&" + function.name, ())
                pointing = (caller for caller in mentioning if function.kind != "host" or caller.is_open)
                making = (caller for caller in callers_in[other].get(function.owner, ()) if caller.instance)
                for caller in (*callers_in[other].get(function.name, ()), *pointing, *making):
                    if _informs(caller, function, is_near=other == path) and (other, caller) != (path, function):
                        callers[path, function].add((other, caller))
                        if (other, caller) not in callers:
                            callers[other, caller] = set()
                            following.append((other, caller, hops + (other != path)))
        level = following
    return callers


def _has_its_own(functions: Sequence[Outline], namesake: Outline) -> bool:
    """Another backend's file, which defines the same name for itself."""
    return any(function.name == namesake.name and not function.instance for function in functions)


def _by_callee(functions: Sequence[Outline]) -> dict[str, list[Outline]]:
    callers: dict[str, list[Outline]] = {}
    for function in functions:
        for name in function.calls:
            callers.setdefault(name, []).append(function)
    return callers


def _informs(caller: Outline, callee: Outline, *, is_near: bool) -> bool:
    if callee.kind != "host":
        return True
    return caller.kind == "host" and (callee.needs_caller or caller.guards or (is_near and callee.local))


@cache
def _shared_folder(folder: str, other: str) -> int:
    return len(os.path.commonpath([folder, other]))


@cache
def _nearness(path: str, other: str) -> int:
    """Zero for a test or a benchmark, whose sizes say nothing about the code's real use."""
    shared = _shared_folder(os.path.dirname(path), os.path.dirname(other))
    return 0 if _DEMONSTRATION.search(other[shared:]) else 1 + shared


def _files_to_search(path: str, function: Outline, hops: int, backend: Backend) -> list[str]:
    if not (function.needs_caller or (function.acts and not hops)) or hops >= MOST_HOPS or not function.name:
        return [path]
    others = []
    for other in {*backend.mentions(function.name), *(backend.mentions(function.owner) if function.owner else ())}:
        if other != path and (nearness := _nearness(path, other)):
            others.append((-nearness, other))
    stem = os.path.splitext(os.path.basename(path))[0] + "."
    own_headers = (other for _, other in others if not function.local and os.path.basename(other).startswith(stem))
    found, headers = [path], [header for header in own_headers if backend.includes(path, header)]
    for _, other in sorted(others):
        is_free = not (function.local or _COMMON_WORD.fullmatch(function.name))
        if is_free or backend.includes(other, path) or any(backend.includes(other, header) for header in headers):
            found.append(other)
            if len(found) > MOST_CALLER_FILES[function.kind]:
                break
    return found
