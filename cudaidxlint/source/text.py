"""Reads source files, and turns their byte offsets into lines and columns."""

from __future__ import annotations

import os
import stat
from bisect import bisect_right
from codecs import BOM_UTF8, BOM_UTF16_BE, BOM_UTF16_LE
from collections.abc import Callable
from functools import cached_property
from itertools import accumulate

from cudaidxlint.errors import LintError
from cudaidxlint.source.places import Location

MAX_BYTES = 16 * 2**20


def read_bytes(path: str) -> bytes:
    """Errors do not repeat the path."""
    try:
        status = os.stat(path)
        if not stat.S_ISREG(status.st_mode):
            raise LintError("not a regular file")
        if status.st_size > MAX_BYTES:
            raise LintError(f"larger than the limit of {MAX_BYTES >> 20} MiB")
        with open(path, "rb") as file:
            return file.read()
    except OSError as error:
        raise LintError(f"cannot read the file: {error.strerror}") from None


def require_text(content: bytes) -> bytes:
    if content.startswith((BOM_UTF16_LE, BOM_UTF16_BE)):
        raise LintError("saved as UTF-16 or UTF-32; save it as UTF-8")
    if b"\0" in content:
        raise LintError("holds zero bytes, so it is binary or UTF-16; save it as UTF-8")
    return content


def decode(content: bytes) -> str:
    """A byte that is not UTF-8 becomes one character."""
    return content.decode("utf-8-sig", errors="surrogateescape")


class Source:
    def __init__(self, path: str, content: bytes) -> None:
        self.path = path
        self.content = content

    @cached_property
    def _starts(self) -> list[int]:
        starts = [0, *accumulate(map(len, self.content.splitlines(keepends=True)))]
        if self.content and not self.content.endswith((b"\n", b"\r")):
            starts.pop()
        starts[0] = len(BOM_UTF8) if self.content.startswith(BOM_UTF8) else 0
        return starts

    def locate(self, start: int, end: int) -> Location:
        return Location(self.path, *self._position(start), *self._position(end), start, end)

    def text(self, start: int, end: int) -> str:
        return decode(self.content[start:end])

    def line_range(self, number: int) -> tuple[int, int]:
        """The bytes of a line, without its ending."""
        start, end = (self._starts[n] if n < len(self._starts) else len(self.content) for n in (number - 1, number))
        return start, start + len(self.content[start:end].rstrip(b"\r\n"))

    def line(self, number: int) -> str:
        return self.text(*self.line_range(number))

    def _position(self, offset: int) -> tuple[int, int]:
        line = max(bisect_right(self._starts, offset), 1)
        return line, len(self.text(self._starts[line - 1], offset)) + 1


class SourceCache:
    """Reads each file once. One that cannot be read is empty."""

    def __init__(self, read: Callable[[str], bytes] = read_bytes) -> None:
        self._read = read
        self._sources: dict[str, Source] = {}

    def __call__(self, path: str) -> Source:
        if path not in self._sources:
            try:
                self._sources[path] = Source(path, self._read(path))
            except LintError:
                self._sources[path] = Source(path, b"")
        return self._sources[path]
