"""Chooses where executions start, so that each function is seen in the context of its callers.

First come the host functions that nothing calls, found by climbing from the targets' functions through their callers.
Whatever those executions did not reach is then run alone, top down: host code, kernels with any legal launch, helpers.
A `main` does not count as a caller, since the sizes of a demonstration say nothing about the code's real use.
"""

from __future__ import annotations

import os
import re
from collections.abc import Iterable, Sequence
from functools import cache

from cudaidxlint.driver.tasks import Backend, Outline, Task
from cudaidxlint.judge.merge import merge
from cudaidxlint.judge.outcomes import Outcome, Result
from cudaidxlint.limits import MOST_CALLER_FILES, MOST_HOPS

_DEMONSTRATION = re.compile(r"(^|[/_.-])(tests?|bench|benchmarks?|examples?|samples?)([/_.-]|$)")

_COMMON_WORD = re.compile("[A-Z]?[a-z]{1,8}")
"""Such a name in a file that does not include the definition is more likely something else's."""

Located = tuple[str, Outline]


def analyse(targets: Sequence[str], backend: Backend, users: Sequence[str] = (), *, explains: str = "") -> Result:
    """`users` are further files to run, because they use the targets' macros. `explains` is as in a task."""

    def run(tasks: Iterable[Task]) -> Sequence[Outcome]:
        return backend.run([task._replace(explains=explains) for task in tasks])

    paths = list(dict.fromkeys([*targets, *users]))
    known = dict(backend.outlines(paths))
    own = [(path, function) for path in paths for function in known.get(path, ())]
    callers = _callers(own, known, backend)
    waiting = {located for located in callers if located[1].kind == "host" and located[1].name != "main"}
    waiting -= _redundant(waiting)
    waiting = {located for located in waiting if _may_act(located[1], backend)}
    outcomes: list[Outcome] = []
    while waiting:
        # In a cycle nothing is ready, and all run.
        ready = {located for located in waiting if waiting.isdisjoint(callers[located])} or waiting
        outcomes += run(_tasks(ready, leftovers=bool(outcomes)))
        reached = _reached(outcomes)
        waiting = {(path, function) for path, function in waiting - ready if (path, function.key) not in reached}
    for kinds in (("host",), ("kernel",), ("device", "both")):
        reached = _reached(outcomes)
        left = [
            (path, function)
            for path, function in (own if kinds == ("host",) else callers)
            if function.kind in kinds
            and (path, function.key) not in reached
            and (function.name == "main" and function.acts if function.kind == "host" else function.needs_caller)
        ]
        named = {(path, f.key) for path, f in left if f.kind == "kernel" and any(c.name for _, c in callers[path, f])}
        tasks = _tasks(left, leftovers=True)
        outcomes += run([t._replace(mentioned=tuple(k for k in t.keys if (t.path, k) in named)) for t in tasks])
    return merge(outcomes, frozenset(targets))


def _may_act(function: Outline, backend: Backend) -> bool:
    """A table of bindings mentions every launcher and calls none. To run it would tie its task to all their files."""
    called = (name for name in function.calls if not name.startswith("&"))
    return function.acts or function.is_open or any(map(backend.definers, called))


def _redundant(functions: Iterable[Located]) -> set[Located]:
    """Projects instantiate one template in dozens of files. Of those that are alike, we run the first and the last."""
    alike: dict[str, list[Located]] = {}
    for located in functions:
        if located[1].instance:
            alike.setdefault(located[1].instance, []).append(located)
    return {located for group in alike.values() for located in sorted(group, key=lambda f: (f[0], f[1].key))[1:-1]}


def _reached(outcomes: Iterable[Outcome]) -> set[tuple[str, int]]:
    return set().union(*(outcome.reached for outcome in outcomes))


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
                for caller in (*callers_in[other].get(function.name, ()), *pointing):
                    if _informs(caller, function) and (other, caller) != (path, function):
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


def _informs(caller: Outline, callee: Outline) -> bool:
    if callee.kind != "host":
        return True
    return caller.kind == "host" and (callee.needs_caller or caller.guards)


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
    for other in backend.mentions(function.name):
        if other != path and (nearness := _nearness(path, other)):
            others.append((-nearness, other))
    found = [path]
    for _, other in sorted(others):
        if not (function.local or _COMMON_WORD.fullmatch(function.name)) or backend.includes(other, path):
            found.append(other)
            if len(found) > MOST_CALLER_FILES[function.kind]:
                break
    return found
