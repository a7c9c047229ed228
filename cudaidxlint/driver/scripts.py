"""Chooses where executions start in Python files, whose launchers already hold copies of all that they call.

The targets' launchers come first. A kernel that they do not reach is looked for in the files that name it, and is run
alone only if those do not reach it either.
"""

from __future__ import annotations

import os
from collections.abc import Callable, Sequence

from cudaidxlint.driver.tasks import Backend, Outline, Task
from cudaidxlint.judge.merge import merge
from cudaidxlint.judge.outcomes import Outcome, Result
from cudaidxlint.limits import MOST_CALLER_FILES

Nearness = Callable[[str, str], int]


def analyse(targets: Sequence[str], backend: Backend, nearness: Nearness, explains: str) -> Result:
    known = dict(backend.outlines(targets))
    outcomes: list[Outcome] = []
    reached: set[tuple[str, int]] = set()

    def left(paths: Sequence[str], *kinds: str) -> list[tuple[str, Outline]]:
        found = ((p, f) for p in paths for f in known[p] if f.kind in kinds and (p, f.key) not in reached)
        return [(p, f) for p, f in found if f.kind != "host" or not f.local or is_imported(p, f)]

    def is_imported(path: str, function: Outline) -> bool:
        """Whether another file takes a private launcher from its module."""
        module = os.path.basename(os.path.dirname(path) if path.endswith("__init__.py") else path[:-3])
        others = set(backend.mentions(f"&{function.name}")).intersection(backend.mentions(f"&{module}"))
        return any(other != path and nearness(path, other) for other in others)

    def users(path: str, function: Outline) -> list[str]:
        others = (other for other in backend.mentions(function.name) if other != path and nearness(path, other))
        return sorted(others, key=lambda other: -nearness(path, other))[: MOST_CALLER_FILES[function.kind]]

    def run(functions: list[tuple[str, Outline]]) -> None:
        tasks = []
        for path in dict.fromkeys(path for path, _ in functions):
            own = [function for other, function in functions if other == path]
            named = tuple(function.key for function in own if function.kind != "host" and users(path, function))
            keys = tuple(function.key for function in own)
            tasks.append(Task(path, keys, own[0].kind != "host", named, explains=explains))
        outcomes.extend(done := backend.run(tasks))
        reached.update(*(outcome.reached for outcome in done))

    run(left(targets, "host"))
    others = sorted({user for located in left(targets, "kernel", "device") for user in users(*located)} - known.keys())
    known |= backend.outlines(others)
    run(left(others, "host"))
    run(left(targets, "kernel"))
    run(left(targets, "device"))
    return merge(outcomes, frozenset(targets))
