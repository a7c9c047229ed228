"""Where the lines of a file stand after an edit."""

from __future__ import annotations

from bisect import bisect_right
from itertools import accumulate

from cudaidxlint.source.places import Location

_MOST_LINES = 3000
"""Between the first and the last change. Matching more could take longer than it saves."""


class Overwritten(Exception):
    """A range that was asked for has not survived the edit in one piece."""


class Shift:
    def __init__(self, old: bytes, new: bytes) -> None:
        before, after = old.splitlines(keepends=True), new.splitlines(keepends=True)
        old_starts, new_starts = (list(accumulate(map(len, lines), initial=0)) for lines in (before, after))
        runs = [run for run in _common_runs(before, after) if run[2]]
        self._starts = [old_starts[a] for a, _, _ in runs]
        self._runs = [(old_starts[a + count], new_starts[b] - old_starts[a], b - a) for a, b, count in runs]

    def distance(self, start: int, end: int) -> tuple[int, int]:
        """By how many bytes and lines a range has moved."""
        at = bisect_right(self._starts, start) - 1
        if at < 0 or max(end, start + 1) > self._runs[at][0]:
            raise Overwritten
        return self._runs[at][1:]

    def offset(self, offset: int) -> int:
        return offset + self.distance(offset, offset)[0]

    def location(self, place: Location) -> Location:
        size, lines = self.distance(place.start_byte, place.end_byte)
        return place._replace(
            line=place.line + lines,
            end_line=place.end_line + lines,
            start_byte=place.start_byte + size,
            end_byte=place.end_byte + size,
        )


def _common_runs(a: list[bytes], b: list[bytes]) -> list[tuple[int, int, int]]:
    """Each by its first line in both, and its length."""
    shortest = min(len(a), len(b))
    head = next((at for at in range(shortest) if a[at] != b[at]), shortest)
    tail = next((at for at in range(shortest - head) if a[-1 - at] != b[-1 - at]), shortest - head)
    old, new = a[head : len(a) - tail], b[head : len(b) - tail]
    middle = []
    if min(len(old), len(new)) > 1 and max(len(old), len(new)) <= _MOST_LINES:
        from difflib import SequenceMatcher

        middle = [(head + i, head + j, count) for i, j, count in SequenceMatcher(None, old, new).get_matching_blocks()]
    return [(0, 0, head), *middle, (len(a) - tail, len(b) - tail, tail)]
