"""A place in a source file, as people count it."""

from __future__ import annotations

from typing import NamedTuple


class Location(NamedTuple):
    """A range of source. Lines and columns start at 1, columns count characters, and the end is exclusive."""

    path: str
    line: int
    column: int
    end_line: int
    end_column: int
    start_byte: int
    end_byte: int
