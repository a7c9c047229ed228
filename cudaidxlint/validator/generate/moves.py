"""Where the parts of a file are after it has been edited."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from difflib import SequenceMatcher
from functools import lru_cache
from itertools import accumulate
from typing import NamedTuple

_WORD = re.compile(rb"\w+|\s+|.", re.DOTALL)


class _Change(NamedTuple):
    start: int
    end: int
    text: bytes
    is_line: bool
    """It adds a whole line."""


class Moves:
    def __init__(self, old: bytes, new: bytes) -> None:
        self.old, self._changes = old, _changes(old, new)

    def now(self, start: int, end: int) -> bytes:
        """What has become of a range. An edit at its edge counts if that leaves the brackets balanced."""
        inside = [c for c in self._changes if start <= c.start and c.end <= end and not c.is_line]
        for edges in ((), (start,), (end,), (start, end)):
            text, position = b"", start
            for change in (c for c in inside if c.start != c.end or c.start not in edges):
                text, position = text + self.old[position : change.start] + change.text, change.end
            text += self.old[position:end]
            if text.count(b"(") == text.count(b")"):
                break
        return text

    def new_lines(self, start: int, end: int) -> list[tuple[int, bytes]]:
        """Each with the place before which it stands."""
        return [(each.start, each.text) for each in self._changes if each.is_line and start <= each.start <= end]


@lru_cache(maxsize=16)
def _changes(old: bytes, new: bytes) -> list[_Change]:
    found = []
    for start, before, after in _differences(old.splitlines(True), new.splitlines(True), 0):
        # Lines that were added stand before or between those that were edited.
        added = []
        while len(after) > len(before):
            added.append(min(after, key=lambda line: max((_likeness(line, each) for each in before), default=0)))
            after.remove(added[-1])
        found += [_Change(start, start, line, True) for line in added]
        words = _differences(_WORD.findall(b"".join(before)), _WORD.findall(b"".join(after)), start)
        found += [_Change(at, at + sum(map(len, gone)), b"".join(come), False) for at, gone, come in words]
    return found


def _differences(
    old: Sequence[bytes], new: Sequence[bytes], base: int
) -> Iterator[tuple[int, list[bytes], list[bytes]]]:
    offsets = list(accumulate(map(len, old), initial=base))
    for tag, first, last, start, end in SequenceMatcher(None, old, new, autojunk=False).get_opcodes():
        if tag != "equal":
            yield offsets[first], list(old[first:last]), list(new[start:end])


def _likeness(line: bytes, other: bytes) -> float:
    return SequenceMatcher(None, _WORD.findall(line), _WORD.findall(other), autojunk=False).ratio()
