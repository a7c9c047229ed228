"""What an execution has spent, and whether it may spend more."""

from __future__ import annotations

from collections import Counter

from cudaidxlint.limits import CONTEXTS, DEEPEST
from cudaidxlint.trace.records import Path


class OutOfBudget(Exception):
    pass


class Budget:
    __slots__ = ("depth", "spent", "visits")

    def __init__(self) -> None:
        self.spent = 0
        """Statements executed."""
        self.depth = 0
        self.visits: Counter[object] = Counter()

    @property
    def is_too_deep(self) -> bool:
        return self.depth > DEEPEST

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
