"""The files of one project as they are during one analysis: their contents, digests and words."""

from __future__ import annotations

import os
import stat
import time
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence, Set
from contextlib import suppress
from typing import TypeAlias

from cudaidxlint.errors import LintError
from cudaidxlint.source.text import read_bytes
from cudaidxlint.workspace import scripts
from cudaidxlint.workspace.lexical import Scan, includes, scan
from cudaidxlint.workspace.store import Store, digest, key_of
from cudaidxlint.workspace.versions import version_of

# A file can change twice within one tick of the file system's clock, so a fresh timestamp proves nothing.
_CLOCK_TICK_NS = 2 * 10**9
_SEARCHES_BEFORE_INVERTING = 60

_Stamp: TypeAlias = tuple[int, ...]
"""A file's size, timestamps and inode."""
_Entry: TypeAlias = tuple[_Stamp, str, Scan]
"""The stamp is empty if it proves nothing, and the digest if the file cannot be read."""


class Stamps(dict[str, _Stamp]):
    """Of those files that exist. A link to one of the others is left out."""

    def __init__(self, files: Set[str]) -> None:
        self.settled = time.time_ns() - _CLOCK_TICK_NS
        for path in files:
            try:
                status = os.lstat(path)
                if stat.S_ISLNK(status.st_mode):
                    status = os.stat(path)
                    if os.path.realpath(path) in files:
                        continue
                self[path] = (status.st_size, status.st_ctime_ns, status.st_mtime_ns, status.st_ino)
            except FileNotFoundError:
                continue
            except OSError:
                self[path] = (0, self.settled)

    def size(self, paths: Iterable[str]) -> int:
        return sum(self[path][0] for path in paths)


class _Names:
    """Which files have a name. Inverting all the sets pays only when there are many questions."""

    def __init__(self, sets: Mapping[str, bytes]) -> None:
        self._sets = sets
        self._found: dict[bytes, list[str]] = {}
        self._complete = False

    def files(self, name: str) -> tuple[str, ...]:
        word = name.encode(errors="replace")
        if not self._complete and word not in self._found:
            if len(self._found) < _SEARCHES_BEFORE_INVERTING:
                spaced = b" %s " % word
                self._found[word] = [path for path, names in self._sets.items() if spaced in names]
            else:
                self._invert()
        return tuple(self._found.get(word, ()))

    def expect(self, questions: int) -> None:
        if questions >= _SEARCHES_BEFORE_INVERTING and not self._complete:
            self._invert()

    def _invert(self) -> None:
        found: dict[bytes, list[str]] = defaultdict(list)
        for path, names in self._sets.items():
            for word in names.split():
                found[word].append(path)
        self._found, self._complete = found, True


class Index:
    def __init__(
        self, entries: Mapping[str, _Entry], overlay: Mapping[str, bytes], others: Iterable[str] = (), root: str = ""
    ) -> None:
        self.root = root
        self.overlay = overlay
        self._listed = entries
        self._entries = {**entries, **{path: ((), digest(text), _scan(path, text)) for path, text in overlay.items()}}
        self.files = sorted(self._entries)
        """Those in which names are sought."""
        self.headers = sorted({*self.files, *others}) if others else self.files
        """Those in which includes are sought."""
        self._words = _Names({path: self.scan(path).words for path in self.files})
        self._defined = _Names({path: self.scan(path).defines for path in self.files})
        self.mentions, self.definers = self._words.files, self._defined.files

    @staticmethod
    def of(root: str, stamps: Stamps, store: Store, chosen: Set[str] | None = None, name: str = "index") -> Index:
        """Reads only those of the chosen files that have changed since the last run on this root."""
        return Index(_entries((name, root), stamps, chosen or stamps.keys(), store, _read_entry), {}, stamps, root)

    @staticmethod
    def of_includes(root: str, stamps: Stamps, store: Store) -> Index:
        """It knows nothing else of the files, and is some thirty times quicker to make."""
        return Index(_entries(("includes", root), stamps, stamps.keys(), store, _read_includes), {})

    def expect(self, questions: int) -> None:
        """Prepares for about so many questions about names."""
        self._words.expect(questions)
        self._defined.expect(questions)

    def with_overlay(self, overlay: Mapping[str, bytes]) -> Index:
        """The same project with some files' contents replaced."""
        return Index(self._listed, {**self.overlay, **overlay}, self.headers, self.root) if overlay else self

    def unlisted(self) -> list[str]:
        """The paths outside the project's list that were looked at, whether they exist or not."""
        return sorted(self._entries.keys() - self.files)

    def state(self, paths: Sequence[str]) -> str:
        return key_of(paths, [self.digest(path) for path in paths])

    def digest(self, path: str) -> str:
        """Empty if the file cannot be read."""
        return self._entry(path)[1]

    def scan(self, path: str) -> Scan:
        return self._entry(path)[2]

    def read(self, path: str) -> bytes:
        if path in self.overlay:
            return self.overlay[path]
        content = read_bytes(path)
        if digest(content) != self.digest(path):
            raise LintError("changed while it was being linted")
        return content

    def _entry(self, path: str) -> _Entry:
        if path not in self._entries:
            self._entries[path] = _read_entry(path, (), None)
        return self._entries[path]


def _entries(
    name: object, stamps: Stamps, chosen: Set[str], store: Store, read: Callable[[str, _Stamp, _Entry | None], _Entry]
) -> dict[str, _Entry]:
    key = key_of(name, version_of("workspace/lexical.py", "workspace/scripts.py", "source/tokens.py"))
    known: dict[str, _Entry] = store.load(key) or {}
    entries = {}
    for path in chosen:
        entry, stamp = known.get(path), stamps[path]
        if entry is None or entry[0] != stamp:
            entry = read(path, stamp if stamp[1] < stamps.settled else (), entry)
        entries[path] = entry
    if not entries.items() <= known.items():
        store.save(key, {path: entry for path, entry in known.items() if path in stamps} | entries)
    return entries


def _read_includes(path: str, stamp: _Stamp, _: _Entry | None) -> _Entry:
    with suppress(LintError):
        return stamp, "readable", Scan(includes(read_bytes(path)))
    return (), "", Scan()


def _scan(path: str, content: bytes) -> Scan:
    return scripts.scan(content) if scripts.is_python(path) else scan(content)


def _read_entry(path: str, stamp: _Stamp, old: _Entry | None) -> _Entry:
    with suppress(LintError):
        content = read_bytes(path)
        new = digest(content)
        return stamp, new, old[2] if old and old[1] == new else _scan(path, content)
    return (), "", Scan()
