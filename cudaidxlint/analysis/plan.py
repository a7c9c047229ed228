"""Chooses where executions start, so that each function is seen in the context of its callers.

First come the host functions that nothing calls, found by climbing from the targets' functions through their callers.
Whatever those executions did not reach is then run alone: launchers, then kernels with any legal launch, then helpers.
"""

from __future__ import annotations

import os
import re
from collections.abc import Iterable, Sequence

from cudaidxlint.analysis.interface import Backend, Outcome, Outline, Result, Task
from cudaidxlint.analysis.merge import merge

_MOST_HOPS = 4
"""How many files away from a target we look for callers."""
_MOST_FILES = {"kernel": 12, "host": 6, "device": 3, "both": 3}
"""How many files that mention a function we read, the nearest first."""
_DEMONSTRATION = re.compile(r"(^|[/_.-])(tests?|bench|benchmarks?|examples?|samples?)([/_.-]|$)")

Located = tuple[str, Outline]


def analyse(targets: Sequence[str], backend: Backend) -> Result:
    known = dict(backend.outlines(targets))
    own = [(path, function) for path in targets for function in known.get(path, ())]
    outcomes = list(backend.run(_tasks(_entries(own, known, backend))))
    for kinds in (("host",), ("kernel",), ("device", "both")):
        reached = _reached(outcomes)
        left = [
            (path, function)
            for path, function in own
            if function.kind in kinds
            and (path, function.key) not in reached
            and function.name
            and (function.acts if function.kind == "host" else function.needs_caller)
        ]
        outcomes += backend.run(_tasks(left, leftovers=True))
    return merge(outcomes, frozenset(targets))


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


def _entries(own: list[Located], known: dict[str, Sequence[Outline]], backend: Backend) -> set[Located]:
    entries: set[Located] = set()
    seen = set(own)
    callers_in: dict[str, dict[str, list[Outline]]] = {}
    level = [(path, function, 0) for path, function in own]
    while level:
        wanted = [_files_to_search(path, function, hops, backend) for path, function, hops in level]
        missing = sorted({path for paths in wanted for path in paths} - known.keys())
        known.update(dict.fromkeys(missing, ()) | dict(backend.outlines(missing) if missing else {}))
        following = []
        for (path, function, hops), paths in zip(level, wanted, strict=True):
            is_called = False
            for other in paths:
                if other not in callers_in:
                    callers_in[other] = _by_callee(known[other])
                for caller in callers_in[other].get(function.name, ()):
                    if _may_call(caller, function) and (other, caller.name) != (path, function.name):
                        is_called |= caller.name != "main"
                        if (other, caller) not in seen:
                            seen.add((other, caller))
                            following.append((other, caller, hops + (other != path)))
            if function.kind == "host" and not is_called:
                entries.add((path, function))
        level = following
    return entries


def _by_callee(functions: Sequence[Outline]) -> dict[str, list[Outline]]:
    callers: dict[str, list[Outline]] = {}
    for function in functions:
        for name in function.calls:
            callers.setdefault(name, []).append(function)
    return callers


def _may_call(caller: Outline, callee: Outline) -> bool:
    return caller.kind == "host" or callee.kind != "host"


def _files_to_search(path: str, function: Outline, hops: int, backend: Backend) -> list[str]:
    if not function.needs_caller or hops >= _MOST_HOPS or not function.name:
        return [path]
    others = []
    for other in backend.mentions(function.name):
        shared = os.path.commonpath([path, other])
        if other != path and not _DEMONSTRATION.search(other[len(shared) :]):
            others.append((-len(shared), other))
    found = [path]
    for _, other in sorted(others):
        if not function.local or backend.includes(other, path):
            found.append(other)
            if len(found) > _MOST_FILES[function.kind]:
                break
    return found
