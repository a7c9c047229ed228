"""Kernels as a file that compiles by itself."""

from __future__ import annotations

import re
from collections.abc import Callable, Sequence
from typing import TypeVar

from cudaidxlint.validator.compile.products import BuildError
from cudaidxlint.validator.extract.slicing import Slicer

_MOST_ROUNDS = 12
_Built = TypeVar("_Built")


def standalone(
    slicer: Slicer, places: Sequence[tuple[str, int]], also: str, name: str, build: Callable[[str], _Built]
) -> _Built:
    """Names also bring in overloads that the kernels never use. Those that do not compile are left out.

    `name` is what the compiler calls the text in its errors.
    """
    causes: dict[str, str] = {}
    for _ in range(_MOST_ROUNDS):
        piece = slicer.cut(places, also)
        try:
            return build(piece.text)
        except BuildError as error:
            failure, code = error, piece.text.split("\n")
            own = [(line, text) for path, line, text in error.errors()[:1] if path == name and line in piece.lines]
            first = next((_quoted(text, code[line - 1]) for line, text in own), None)
            # What is "referenced but not defined" was given up earlier, and is needed after all.
            given_up = [
                (lost, _quoted(text, code[line - 1]))
                for path, line, text in error.errors(in_instances=False)
                if path == name and line in piece.lines and not text.endswith("not defined")
                for lost in slicer.give_up(piece.lines[line])
            ]
            causes = dict(reversed(given_up)) | causes
            if not given_up:
                break
    cause = next((text for lost, text in causes.items() if _mentions(str(failure), lost)), first)
    raise BuildError(failure.log, cause)


def _quoted(error: str, line: str) -> str:
    """The user has no file with these line numbers."""
    return f"{error.rstrip(':')}, in `{line.strip()[:80]}`"


def _mentions(message: str, name: str) -> bool:
    """In quotes, or as part of a mangled symbol."""
    return bool(name) and re.search(rf'(?:[":]|{len(name)}){re.escape(name)}["<(A-Z]', message) is not None
