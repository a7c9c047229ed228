"""Tells whether two versions of a header look the same to the files that include it."""

from __future__ import annotations

from collections.abc import Callable

from cudaidxlint.frontends.cpp import wrappers
from cudaidxlint.frontends.cpp.drafts import Draft
from cudaidxlint.frontends.cpp.headers import drafted
from cudaidxlint.source.shift import Overwritten, Shift
from cudaidxlint.workspace.library import Library
from cudaidxlint.workspace.store import Store


def are_alike(old: bytes, new: bytes, library: Library, store: Store) -> bool:
    """All that an includer's lowering reads is the draft, which has no bodies of functions."""
    before, after = (drafted(source, wrappers.names(library), store) for source in (old, new))
    try:
        return _face(before, Shift(old, new).offset) == _face(after, int)
    except Overwritten:
        return False


def _face(draft: Draft, place: Callable[[int], int]) -> object:
    macros = [(at, macro.body, place(macro.offset - 1)) for at, macro in draft.placed]
    return draft._replace(macros={}, placed=[])[:4], vars(draft.names), draft[5:], macros
