"""The headers that a file may include, whatever its `#if` lines say, and what they declare."""

from __future__ import annotations

import os
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from functools import cache, lru_cache
from heapq import heappop, heappush

from cudaidxlint.errors import LintError
from cudaidxlint.frontends.cpp import drafts
from cudaidxlint.frontends.cpp.drafts import Draft
from cudaidxlint.frontends.cpp.editor import Declared
from cudaidxlint.frontends.cpp.macros import Macro
from cudaidxlint.workspace.store import Store, digest, key_of
from cudaidxlint.workspace.versions import ir_version

PINNED, FALLBACKS = "<pinned.h>", "<frameworks.h>"
STUBS = ("<runtime.h>", PINNED, FALLBACKS)
_DRAFTS_KEPT = 4096

# A project's own `math.h` must not be taken for `<math.h>`.
_STANDARD = re.compile(r"<(?:[^./]+|(?:assert|float|limits|math|std\w+|string|cuda\w*|hip/hip_\w+)\.h)")


@cache
def stub(name: str) -> bytes:
    with open(os.path.join(os.path.dirname(__file__), "stubs", name.strip("<>")), "rb") as file:
        return file.read()


@cache
def _version(wrappers: frozenset[str]) -> str:
    return key_of(ir_version(), sorted(wrappers))


_drafts: dict[tuple[bytes, frozenset[str], bool], Draft] = {}


def drafted(source: bytes, wrappers: frozenset[str], store: Store | None, *, is_stub: bool = False) -> Draft:
    """A header's draft, made once for all workers and runs."""
    if (draft := _drafts.get((source, wrappers, is_stub))) is None:
        key = key_of(_version(wrappers), is_stub, digest(source))
        if not (draft := store.load(key) if store else None):
            pinned = () if is_stub else drafted(stub(PINNED), wrappers, store, is_stub=True).macros
            draft = drafts.header(source, wrappers, frozenset(pinned))
            if store:
                store.save(key, draft)
        if len(_drafts) >= _DRAFTS_KEPT:
            del _drafts[next(iter(_drafts))]
        _drafts[source, wrappers, is_stub] = draft
    return draft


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
        store: Store | None = None,
    ) -> None:
        self.drafts = {name: drafted(stub(name), wrappers, store, is_stub=True) for name in STUBS}
        self.main = path
        self.wrappers = wrappers
        """The names that stay calls, even where they are macros."""
        self._store = store
        self._found: dict[str, Draft] = {}
        self._folders = folders
        self._overlay = overlay
        self._resolved: dict[tuple[str, str], str] = {}
        self._declared: dict[str, list[tuple[str, Declared]]] = {}
        self._macros: dict[str, list[tuple[str, Macro]]] = {}
        self.forced = [each for each in forced if each != path]
        queue = [*self.forced, *(self.resolve(path, name) for name in names)]
        if store:
            self._read_ahead(queue)
        for found in queue:
            if found and found != path and found not in self.drafts:
                self.drafts[found] = self._read(found)
                queue += [self.resolve(found, name) for name in self.drafts[found].includes.values()]
        self._bases: dict[str, list[str]] = {}
        self._forget()
        self.paths = tuple(self.drafts)[len(STUBS) :]
        self.macro_names: set[str] = set().union(*(draft.macros for draft in self.drafts.values()))

    def _read_ahead(self, paths: Iterable[str]) -> None:
        """Workers that need the same headers take them in different orders, and so each drafts only its share."""
        waiting, process = set(paths) - {"", self.main}, os.getpid()
        seen = {"", self.main, *waiting}
        heap = sorted((hash((path, process)), path) for path in waiting)
        while heap:
            with suppress(LintError):
                path = heappop(heap)[1]
                for new in {self.resolve(path, name) for name in self._read(path).includes.values()} - seen:
                    seen.add(new)
                    heappush(heap, (hash((new, process)), new))

    def _read(self, path: str) -> Draft:
        try:
            if path in self._overlay:
                return drafted(self._overlay[path], self.wrappers, self._store)
            if path not in self._found:
                with open(path, "rb") as file:
                    self._found[path] = drafted(file.read(), self.wrappers, self._store)
            return self._found[path]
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
            self._declared[name] = [(path, each) for path, own in self._tables if name in own for each in own[name]]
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
        if name not in self._bases:
            self._bases[name] = [base for draft in self.drafts.values() for base in draft.names.bases.get(name, ())]
        return self._bases[name]

    def add_main(self, path: str, draft: Draft) -> None:
        self.drafts[path] = draft
        self.macro_names.update(draft.macros)
        self._forget()

    def _forget(self) -> None:
        self._tables = [(path, draft.names.declared) for path, draft in self.drafts.items()]
        self._bases.clear()
        self._declared.clear()
        self._macros.clear()


@lru_cache(maxsize=1 << 16)
def _path(folder: str, include: str) -> str:
    return os.path.abspath(os.path.join(folder, os.fsdecode(include[1:].encode("latin-1")).replace("\\", "/")))
