"""Replacements of byte ranges, and the way back from the edited file to the original."""

from __future__ import annotations

from bisect import bisect_left, bisect_right
from collections.abc import Iterable
from itertools import pairwise
from typing import NamedTuple


class Unsure(Exception):
    """No edit is sure to compile and to be right. The message says what stands in the way."""


class Splice(NamedTuple):
    path: str
    start: int
    end: int
    rank: int
    """Orders the insertions at one place."""
    text: str
    """Decoded as Latin-1, like all source text in this package, so that a character is a byte."""


def collide(splices: Iterable[Splice]) -> bool:
    return any(a.path == b.path and a.end > b.start for a, b in pairwise(sorted(splices)))


class Edited:
    """One file after its splices, which must not collide."""

    def __init__(self, original: bytes, splices: Iterable[Splice]) -> None:
        self._splices = sorted(splices)
        self._starts: list[int] = []
        content, position = bytearray(), 0
        for splice in self._splices:
            content += original[position : splice.start]
            self._starts.append(len(content))
            content += splice.text.encode("latin-1")
            position = splice.end
        self.content = bytes(content + original[position:])

    def original(self, start: int, end: int) -> tuple[int, int]:
        """Where a range came from. An end that lies in new text moves out to the edge of what that replaced."""
        first, last = bisect_right(self._starts, start) - 1, bisect_left(self._starts, end) - 1
        if first >= 0:
            past = start - self._starts[first] - len(self._splices[first].text)
            start = self._splices[first].start if past < 0 else self._splices[first].end + past
        if last >= 0:
            end = self._splices[last].end + max(end - self._starts[last] - len(self._splices[last].text), 0)
        return start, max(start, end)
