"""Remembers the files as the last run saw them, so that what an edit did not touch can be moved and used again."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from contextlib import suppress
from typing import TYPE_CHECKING, Any, TypeAlias

from cudaidxlint.errors import LintError
from cudaidxlint.source.places import Location
from cudaidxlint.source.shift import Overwritten, Shift
from cudaidxlint.workspace.index import Index
from cudaidxlint.workspace.store import Store, key_of

if TYPE_CHECKING:
    from cudaidxlint.ir.nodes import Unit

Edited: TypeAlias = Mapping[str, tuple[str, str]]
"""The headers that stand for an older version of themselves, each with the digests of that and of the present one."""


class History:
    """A header whose edit its includers cannot see keeps the digest by which their IR is known: its face."""

    def __init__(self, index: Index, store: Store, version: str) -> None:
        self._index = index
        self._store = store
        self._key = key_of("history", version, index.root)
        self._seen: dict[str, tuple[str, str]] = store.load(self._key) or {}
        """Each file's digest and face."""
        self._faces: dict[str, str] = {}
        listed = self._seen.keys() & index.files
        self.unsettled = {path: old for path in listed if (old := self._seen[path][0]) != index.digest(path)}
        """The edited files whose face is still open, with their last digests."""
        self.edited: dict[str, tuple[str, str]] = {}

    def settle(self, path: str, *, is_alike: bool) -> None:
        del self.unsettled[path]
        if is_alike:
            self._seen[path] = self._index.digest(path), self._seen[path][1]

    def face(self, path: str) -> str:
        if path not in self._faces:
            self.unsettled.pop(path, None)
            now = self._index.digest(path)
            last, face = self._seen.get(path, ("", ""))
            self._faces[path] = face if last == now else now
            if self._faces[path] != now:
                self.edited[path] = face, now
        return self._faces[path]

    def keep_content(self, path: str) -> None:
        with suppress(LintError):
            if not self._store.has(key := _content_key(self._index.digest(path))):
                self._store.save(key, self._index.read(path))

    def save(self, paths: Iterable[str]) -> None:
        """Notes some files as they are on disk."""
        seen = self._store.load(self._key) or {}
        now = {path: (self._index.digest(path), self.face(path)) for path in paths if path not in self._index.overlay}
        if new := {path: entry for path, entry in now.items() if seen.get(path) != entry}:
            for path in new:
                self.keep_content(path)
            self._store.save(self._key, seen | new)


def _content_key(digest: str) -> str:
    return key_of("content", digest)


def content_of(store: Store, digest: str) -> bytes:
    if not isinstance(content := store.load(_content_key(digest)), bytes):
        raise Overwritten
    return content


def shift_between(store: Store, old: str, new: str) -> Shift:
    return Shift(content_of(store, old), content_of(store, new))


def moved(value: Any, shifts: Mapping[str, Shift]) -> Any:
    """Tuples within tuples, with each span and location where it stands now. Raises `Overwritten`."""
    from cudaidxlint.ir.nodes import Span

    done: dict[int, object] = {}

    def move(node: Any) -> Any:
        kind = type(node)
        if kind is Location:
            return shifts[node.path].location(node) if node.path in shifts else node
        if kind is Span:
            if node.macro is None and node.path not in shifts:
                return node
            size = shifts[node.path].distance(node.start, node.end)[0] if node.path in shifts else 0
            return Span(node.path, node.start + size, node.end + size, node.macro and move(node.macro))
        if id(node) not in done:
            done[id(node)] = tuple.__new__(kind, [move(part) if isinstance(part, tuple) else part for part in node])
        return done[id(node)]

    return move(value)


def save_unit(store: Store, key: str, edited: Edited, unit: Unit) -> None:
    store.save(key, (dict(edited), unit))


def load_unit(store: Store, key: str, edited: Edited) -> Unit | None:
    """Its IR points into the macros of its headers, which may have moved since."""
    stored: tuple[Edited, Unit | None] = store.load(key) or ({}, None)
    then, unit = stored
    with suppress(Overwritten):
        shifts = {}
        for path in {*then, *edited} if unit else ():
            old = then[path][1] if path in then else edited[path][0]
            new = edited[path][1] if path in edited else then[path][0]
            if old != new:
                shifts[path] = shift_between(store, old, new)
        found: Unit | None = moved(unit, shifts) if shifts else unit
        return found
    return None
