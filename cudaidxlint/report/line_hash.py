"""The fingerprint by which GitHub follows an alert, computed as its upload action does."""

from __future__ import annotations

import re
from bisect import bisect_right

_WINDOW = 100


class LineHashes:
    def __init__(self, content: bytes) -> None:
        text = content.decode(errors="replace").replace("\r\n", "\n").replace("\r", "\n")
        wide = (text.replace(" ", "").replace("\t", "") + "\uffff" + "\0" * _WINDOW).encode("utf-16-le")
        # One character for each UTF-16 unit.
        self._units = "".join(map(chr, memoryview(wide).cast("H"))) if not text.isascii() else wide.decode("utf-16-le")
        self._starts = [0, *(found.end() for found in re.finditer("\n", self._units))]
        self._lines: dict[str, list[int]] = {}
        for number, start in enumerate(self._starts, 1):
            self._lines.setdefault(self._units[start : start + _WINDOW], []).append(number)

    def of(self, line: int) -> str:
        """A hash of what follows the line's start, and how many lines up to this one share it."""
        start = self._starts[min(line, len(self._starts)) - 1]
        window = self._units[start : start + _WINDOW]
        value = 0
        for unit in window:
            value = (value * 37 + ord(unit)) % 2**64
        return f"{value:x}:{bisect_right(self._lines[window], line)}"
