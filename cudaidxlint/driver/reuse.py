"""Keeps the results of jobs, and gives them back for as long as what they were computed from stands."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from functools import cache, partial
from typing import Any, TypeAlias

from cudaidxlint.driver.messages import Comparison, Used, Work, path_of
from cudaidxlint.driver.tasks import Task
from cudaidxlint.errors import LintError
from cudaidxlint.findings.comments import facts_in
from cudaidxlint.judge.outcomes import Outcome
from cudaidxlint.source.shift import Overwritten, Shift
from cudaidxlint.workspace.history import moved, shift_between
from cudaidxlint.workspace.store import Store, key_of
from cudaidxlint.workspace.units import Units, file_of

Asked: TypeAlias = tuple[str, str]
"""The kind and the subject of a question."""
Compare: TypeAlias = Callable[[Sequence[Comparison]], Mapping[Any, Any]]

_PARTIAL = ("table", "source")
"""The kinds of question of whose answers a task may have used only a part."""


class Results:
    def __init__(self, units: Units, store: Store, version: str) -> None:
        self._units = units
        self._store = store
        self._version = version
        self._shift = cache(partial(shift_between, store))
        self.answer = cache(self._answer)

    def remember(self, item: Work, asked: Sequence[Asked], used: Used, result: object) -> None:
        self._store.save(self._key(item), ({each: self._state(*each) for each in asked}, used, result))

    def recall(self, items: Sequence[Work], compare: Compare) -> dict[Any, Any]:
        """A task's outcome also outlives the edits that leave alone all that it looked at."""
        found: dict[Any, Any] = {}
        doubtful: list[tuple[Task, list[Asked], dict[Asked, Any], Used, Any]] = []
        for item in items:
            states, used, result = self._store.load(self._key(item)) or ({}, Used(), None)
            stale = {each: then for each, then in states.items() if then != self._state(*each)}
            if result is not None and not stale:
                found[item] = result
            elif stale and isinstance(item, Task) and not item.explains and all(kind in _PARTIAL for kind, _ in stale):
                doubtful.append((item, list(states), stale, used, result))
        edits = {each for _, _, stale, _, _ in doubtful for each in _comparisons(stale)}
        changes = compare(sorted(edits)) if edits else {}
        for item, asked, stale, used, result in doubtful:
            if all(each in changes and changes[each].isdisjoint(used.of(each.path)) for each in _comparisons(stale)):
                with suppress(Overwritten):
                    found[item] = self._carry_over(item, asked, stale, used, result)
        return found

    def _carry_over(
        self, task: Task, asked: Sequence[Asked], stale: Mapping[Asked, Any], used: Used, outcome: Outcome
    ) -> Outcome:
        shifts = {}
        for (kind, subject), then in stale.items():
            path, old = file_of(subject), then[1] if kind == "table" else then
            if old != (new := self._units.digest(path)):
                self._units.history.keep_content(path)
                shifts[path] = self._shift(old, new)
        texts = tuple(_moved_range(each, shifts) for each in used.texts)
        outcome = _moved_outcome(outcome, shifts)
        self.remember(task, asked, used._replace(texts=texts), outcome)
        return outcome

    def _key(self, item: Work) -> str:
        return key_of(self._version, item, self._units.key(path_of(item)))

    def _state(self, kind: str, subject: str) -> object:
        if kind == "unit":
            return self._units.key(subject)
        if kind == "table":
            return self._units.key(subject), self._units.digest(file_of(subject))
        return self._units.digest(subject) if kind == "source" else self.answer(kind, subject)

    def _answer(self, kind: str, subject: str) -> object:
        """To the questions whose answers are small enough to be their own state."""
        index = self._units.index
        if kind == "definers":
            return index.definers(subject)
        if kind == "facts":
            with suppress(LintError):
                return tuple(facts_in(subject, self._units.read(subject))) if index.scan(subject).directives else ()
            return ()
        word, _, path = subject.partition(" ")
        scan = index.scan(path)
        return f" {word} ".encode() in scan.words or any(word in each[1:].split("/") for each in scan.includes)


def _comparisons(stale: Mapping[Asked, Any]) -> list[Comparison]:
    return [Comparison(subject, *then) for (kind, subject), then in stale.items() if kind == "table"]


def _moved_range(place: tuple[str, int, int], shifts: Mapping[str, Shift]) -> tuple[str, int, int]:
    path, start, end = place
    size = shifts[path].distance(start, end)[0] if path in shifts else 0
    return path, start + size, end + size


def _moved_outcome(outcome: Outcome, shifts: Mapping[str, Shift]) -> Outcome:
    def at(place: Any) -> Any:
        """A tuple that starts with a path and an offset, or -1."""
        path, offset, *rest = place
        return (path, shifts[path].offset(offset), *rest) if path in shifts and offset >= 0 else place

    operations = {
        path: {_moved_range((path, *place), shifts)[1:]: standing for place, standing in steps.items()}
        for path, steps in outcome.operations.items()
    }
    new: Outcome = moved(outcome, shifts)
    return new._replace(
        candidates=tuple(each._replace(cause=at(each.cause)) for each in new.candidates),
        operations=operations,
        reached=frozenset(map(at, new.reached)),
        passed_over=tuple((at(place), reason) for place, reason in new.passed_over),
    )
