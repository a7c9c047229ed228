"""A kernel as a file that compiles by itself."""

from __future__ import annotations

import re
from collections.abc import Callable

from cudaidxlint.validator.build import BuildError
from cudaidxlint.validator.extract.macros import ExtractionError
from cudaidxlint.validator.extract.slicing import Slicer

NAME = "kernel.cu"
"""What the compiler must call the text in its errors."""
_MOST_ROUNDS = 12


def standalone(slicer: Slicer, also: str, compile_text: Callable[[str], object]) -> str:
    """Names also bring in overloads that the kernel never uses. Those that do not compile are left out."""
    causes: dict[str, str] = {}
    for _ in range(_MOST_ROUNDS):
        piece = slicer.cut(also)
        try:
            compile_text(piece.text)
        except BuildError as error:
            errors = re.findall(rf"^{re.escape(NAME)}\((\d+)\): (?:catastrophic )?error[^:]*: (.*)", error.log, re.M)
            message = errors[0][1] if errors else str(error)
            code = piece.text.split("\n")
            # What is "referenced but not defined" was given up earlier, and is needed after all.
            given_up = [
                (name, f"{text}, in `{code[int(line) - 1].strip()[:80]}`")
                for line, text in errors
                if int(line) in piece.lines and not text.endswith("not defined")
                for name in slicer.give_up(piece.lines[int(line)])
            ]
            causes = dict(reversed(given_up)) | causes
            if not given_up:
                break
        else:
            return piece.text
    cause = next((text for name, text in causes.items() if _mentions(message, name)), message)
    raise ExtractionError(f"it does not compile apart from its project: {cause}")


def _mentions(message: str, name: str) -> bool:
    """In quotes, or as part of a mangled symbol."""
    return bool(name) and re.search(rf'(?:[":]|{len(name)}){re.escape(name)}["<(A-Z]', message) is not None
