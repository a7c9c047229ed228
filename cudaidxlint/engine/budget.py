"""What an execution has spent, and whether it may spend more."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable
from typing import TypeVar

from cudaidxlint.limits import CONTEXTS, COSTLY_FUNCTION, COSTLY_RUN, DEEPEST, WORK_FOR_CALLS_IN_A_TYPE
from cudaidxlint.trace.records import Path

T = TypeVar("T")


class OutOfBudget(Exception):
    pass


class Budget:
    __slots__ = ("bindings", "costs", "depth", "overruns", "spent", "type_start", "visits")

    def __init__(self) -> None:
        self.spent = 0
        """Statements executed."""
        self.bindings = 0
        """Types looked up, and overloads weighed."""
        self.type_start: int | None = None
        """While a type or a formula is being worked out: the work that was done before."""
        self.overruns = 0
        """How many of those have run out of work."""
        self.costs: dict[object, tuple[int, int]] = {}
        """How often each function has run, and the work of those runs with all that they called."""
        self.depth = 0
        self.visits: Counter[object] = Counter()

    @property
    def is_too_deep(self) -> bool:
        return self.depth > DEEPEST

    @property
    def work(self) -> int:
        return self.spent + self.bindings // 4

    @property
    def work_on_type(self) -> int:
        return 0 if self.type_start is None else self.work - self.type_start

    def work_out(self, compute: Callable[..., T], *args: object) -> T:
        """In a library of layouts or of expression templates, a type is a whole program. Each gets an allowance."""
        self.bindings += 1
        if self.type_start is not None:
            return compute(*args)
        self.type_start = self.work
        try:
            return compute(*args)
        finally:
            self.overruns += self.work_on_type > WORK_FOR_CALLS_IN_A_TYPE
            self.type_start = None

    @property
    def is_type_too_costly(self) -> bool:
        return self.work_on_type > WORK_FOR_CALLS_IN_A_TYPE

    def charge(self, function: object, work: int) -> None:
        runs, total = self.costs.get(function, (0, 0))
        self.costs[function] = runs + 1, total + work

    def is_used_up(self, function: object) -> bool:
        """A cheap function never is, however often it runs, since indices are computed in such helpers."""
        runs, total = self.costs.get(function, (0, 0))
        return total > COSTLY_FUNCTION and total > COSTLY_RUN * runs

    def is_first(self, key: object) -> bool:
        self.visits[key] += 1
        return self.visits[key] == 1

    def may_repeat(self, key: object, path: Path, scale: int = 1) -> bool:
        """Count a visit. The more the execution has cost so far, the fewer contexts each call site gets.

        The cases that a dispatch keeps small count apart, or they would leave no visit to the one for large sizes.
        """
        tests = (known.term.args for known in path if known.role == "dispatch" and known.term.op == "le")
        key = (key, frozenset(size for size, most in tests if most.op == "const" and size.degree))
        self.visits[key] += 1
        return self.visits[key] <= scale * next(count for below, count in CONTEXTS if self.spent < below)
