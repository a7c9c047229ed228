"""The headers that a file may include, whatever its `#if` lines say, and what they declare."""

from __future__ import annotations

import os
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cache, lru_cache

from cudaidxlint.errors import LintError
from cudaidxlint.frontends.cpp import drafts
from cudaidxlint.frontends.cpp.drafts import Draft
from cudaidxlint.frontends.cpp.editor import Declared
from cudaidxlint.frontends.cpp.macros import Macro

PINNED, FALLBACKS = "<pinned.h>", "<frameworks.h>"
STUBS = ("<runtime.h>", PINNED, FALLBACKS)

# A project's own `math.h` must not be taken for `<math.h>`.
_STANDARD = re.compile(r"<(?:[^./]+|(?:assert|float|limits|math|std\w+|string|cuda\w*|hip/hip_\w+)\.h)")


@cache
def stub(name: str) -> bytes:
    with open(os.path.join(os.path.dirname(__file__), "stubs", name.strip("<>")), "rb") as file:
        return file.read()


@cache
def _pinned(wrappers: frozenset[str]) -> frozenset[str]:
    return frozenset(drafts.header(stub(PINNED), wrappers).macros)


class Headers:
    """The stubs, then the project's headers, and last the main file once it is drafted."""

    def __init__(
        self,
        path: str,
        forced: Sequence[str],
        names: Sequence[str],
        folders: Sequence[str],
        overlay: Mapping[str, bytes],
        wrappers: frozenset[str],
    ) -> None:
        self.drafts: dict[str, Draft] = {name: drafts.header(stub(name), wrappers) for name in STUBS}
        self.main = path
        self.wrappers = wrappers
        """The names that stay calls, even where they are macros."""
        self._pinned = _pinned(wrappers)
        self._folders = folders
        self._overlay = overlay
        self._resolved: dict[tuple[str, str], str] = {}
        self._declared: dict[str, list[tuple[str, Declared]]] = {}
        self._macros: dict[str, list[tuple[str, Macro]]] = {}
        self.forced = [each for each in forced if each != path]
        queue = [*self.forced, *(self.resolve(path, name) for name in names)]
        for found in queue:
            if found and found != path and found not in self.drafts:
                self.drafts[found] = self._read(found, wrappers)
                queue += [self.resolve(found, name) for name in self.drafts[found].includes.values()]
        self.paths = tuple(self.drafts)[len(STUBS) :]
        self.macro_names: set[str] = set().union(*(draft.macros for draft in self.drafts.values()))

    def _read(self, path: str, wrappers: frozenset[str]) -> Draft:
        try:
            if path in self._overlay:
                return drafts.header(self._overlay[path], wrappers, self._pinned)
            with open(path, "rb") as file:
                return drafts.header(file.read(), wrappers, self._pinned)
        except OSError as error:
            raise LintError(f"cannot read its header {path}: {error.strerror}") from None
        except LintError as error:
            raise LintError(f"in its header {path}: {error}") from None

    def resolve(self, includer: str, include: str) -> str:
        """The path of an included file, or nothing if it is missing."""
        key = includer.rpartition(os.sep)[0] if include[0] == '"' else "", include
        if key not in self._resolved:
            folders = () if _STANDARD.fullmatch(include) else (key[0], *self._folders)
            paths = (_path(folder, include) for folder in folders if folder)
            self._resolved[key] = next((path for path in paths if path in self._overlay or os.path.isfile(path)), "")
        return self._resolved[key]

    def declared(self, name: str) -> list[tuple[str, Declared]]:
        if name not in self._declared:
            self._declared[name] = [
                (path, entry)
                for path, draft in self.drafts.items()
                if name in draft.names.declared
                for entry in draft.names.declared[name]
            ]
        return self._declared[name]

    def macros(self, name: str) -> list[tuple[str, Macro]]:
        """Every definition, the project's before ours."""
        if name not in self._macros:
            having = reversed(self.drafts.items()) if name in self.macro_names else ()
            self._macros[name] = [(path, macro) for path, draft in having for macro in draft.macros.get(name, ())]
        return self._macros[name]

    def reached(self, words: Iterable[str]) -> Iterator[tuple[str, Macro]]:
        """The macros that some words may expand, the outermost first."""
        queue = sorted(self.macro_names.intersection(words))
        seen = set(queue)
        for name in queue:
            for path, macro in self.macros(name):
                yield path, macro
                fresh = (self.macro_names & macro.words) - seen
                seen |= fresh
                queue += sorted(fresh)

    def bases(self, name: str) -> list[str]:
        return [base for draft in self.drafts.values() for base in draft.names.bases.get(name, ())]

    def add_main(self, path: str, draft: Draft) -> None:
        self.drafts[path] = draft
        self.macro_names.update(draft.macros)
        self._declared.clear()
        self._macros.clear()


@lru_cache(maxsize=1 << 16)
def _path(folder: str, include: str) -> str:
    return os.path.abspath(os.path.join(folder, os.fsdecode(include[1:].encode("latin-1")).replace("\\", "/")))
