"""Tells which of the tables' guards and aborts a project defines for itself, as macros that we can see through.

Those are expanded like any other macro. One that ends in code which we cannot see, or in a class named like a
failure, keeps the table's meaning.
"""

from __future__ import annotations

import re
from collections.abc import Callable

from cudaidxlint.frontends.cpp.editor import Names
from cudaidxlint.frontends.cpp.headers import Headers
from cudaidxlint.frontends.cpp.macros import Macro
from cudaidxlint.frontends.cpp.shapes import CASTS, is_name
from cudaidxlint.workspace.library import Library

_FAILS = re.compile("fatal|enforce|fail|abort|throw|assert|panic|trap|raise|terminate", re.IGNORECASE)
_RETURNS = re.compile("log|print|warn|puts|write|flush|likely|expect|atomic|^(cuda|hip)", re.IGNORECASE)
_STATUS = re.compile(r"(?:cuda|hip|nccl)Success|[A-Z_]+_SUCCESS")


def expanded(headers: Headers, library: Library, own_names: Callable[[], Names]) -> frozenset[str]:
    """`own_names` gives what the main file declares."""
    listed = {*library.guard, *library.abort}

    def is_defined(name: str) -> bool:
        entries = [entry for _, entry in headers.declared(name)] + own_names().declared.get(name, [])
        return any(entry.defined and entry.kind == "function" for entry in entries)

    def may_leave_unseen(macro: Macro) -> bool:
        texts = macro.tokens.texts
        return any(
            (_FAILS.search(text) or (texts[at + 1] == "(" and not _RETURNS.search(text))) and not is_defined(text)
            for at, text in enumerate(texts)
            if text in macro.words and is_name(text) and text not in CASTS
            if text not in headers.macro_names and text not in listed
            if texts[at + 1] == "(" or text[0].isupper() or text.startswith("k")
        )

    def is_plain(name: str) -> bool:
        macros = [macro for path, macro in headers.reached([name]) if path[0] != "<"]
        tests_a_status = any(_STATUS.fullmatch(word) for macro in macros for word in macro.words)
        return bool(macros) and (tests_a_status or not any(map(may_leave_unseen, macros)))

    return frozenset(filter(is_plain, listed & headers.macro_names))
