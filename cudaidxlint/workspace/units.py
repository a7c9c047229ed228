"""Knows how each file is lowered, and everything that its IR depends on."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cache
from typing import Literal, NamedTuple, TypeAlias

from cudaidxlint.source.text import require_text
from cudaidxlint.workspace.compile_commands import Flags
from cudaidxlint.workspace.contexts import Context, Contexts, Earlier
from cudaidxlint.workspace.history import Edited, History
from cudaidxlint.workspace.includes import Closure, IncludeGraph
from cudaidxlint.workspace.index import Index
from cudaidxlint.workspace.libclang_file import libclang_path
from cudaidxlint.workspace.library import Library
from cudaidxlint.workspace.store import Store, key_of
from cudaidxlint.workspace.versions import ir_version

Target: TypeAlias = Literal["cuda", "hip"]
MODELS = "<models>"


class Recipe(NamedTuple):
    """How to lower a file."""

    source: bytes
    include_dirs: tuple[str, ...]
    defines: tuple[str, ...]
    target: Target
    overlay: dict[str, bytes]
    forced: tuple[str, ...]


def target_of(path: str, default: Target) -> Target:
    return "hip" if path.lower().endswith(".hip") else default


def file_of(view: str) -> str:
    return view.partition("\0")[0]


class Units:
    def __init__(self, index: Index, flags: Flags, library: Library, target: Target, store: Store) -> None:
        self.index = index
        self._graphs = cache(lambda folders: IncludeGraph(index, folders))
        self.graph = graph = self._graphs(flags.common.include_dirs)
        self.contexts = Contexts(index, graph)
        self._views: dict[str, Context] = {}
        self._flags = flags
        self._models = "\n".join(library.models).encode()
        self._target = target
        self._store = store
        self._version = key_of(ir_version(), libclang_path(), library._replace(models=()))
        self._keys: dict[str, str] = {}
        self.history = history = History(index, store, self._version)
        self._closure = cache(self._find_closure)
        # A new file of the same name in another include folder can hide a header.
        self._stamp = cache(lambda path: key_of(path, history.face(path), graph.namesakes(path)))

    def read(self, path: str) -> bytes:
        if path.startswith("<"):
            return self._models if path == MODELS else b""
        return require_text(self.index.read(path))

    def digest(self, path: str) -> str:
        return key_of(self._version, self.read(path)) if path.startswith("<") else self.index.digest(path)

    def view(self, path: str, root: str) -> str:
        """Names a file as another one includes it. The methods below take that name as they take a path."""
        is_plain = path in (root, MODELS) or self.contexts.within(path, root) in (None, self.contexts.usual(path))
        return path if is_plain else f"{path}\0{root}"

    def _context(self, view: str) -> Context:
        if view not in self._views:
            path, _, root = view.partition("\0")
            found = self.contexts.within(path, root) or () if root else self.contexts.usual(path)
            self._views[view] = (*map(Earlier, self._flags.of(path).forced), *found)
        return self._views[view]

    def recipe(self, view: str) -> Recipe:
        """Raises `LintError` if the file cannot be read."""
        path = file_of(view)
        target = target_of(path, self._target)
        if path == MODELS:
            return Recipe(self._models, (), (), target, {}, ())
        overlay = {header: text for header, text in self.index.overlay.items() if header != path}
        overlay |= {each.path: each.cut(self.read(each.path)) for each in self._context(view) if each.until}
        forced = tuple(each.path for each in self._context(view))
        return Recipe(self.read(path), self._closure(view).roots, self._flags.of(path).defines, target, overlay, forced)

    def key(self, path: str) -> str:
        """Changes with the file, what it sees of its headers, the flags and our front end."""
        if path not in self._keys:
            base = self._base_key(path)
            self._keys[path] = self._with(base, self._store.load(key_of("unforeseen", base)) or ())
        return self._keys[path]

    def edited(self, view: str) -> Edited:
        """Of a file that has a key."""
        edited = self.history.edited
        return {path: edited[path] for path in edited.keys() & self._closure(view).headers} if edited else {}

    def unsettled(self, paths: Sequence[str]) -> dict[str, str]:
        """Those of their headers that have been edited, and may or may not look the same, with their last digests."""
        edits = self.history.unsettled
        return {each: edits[each] for path in paths if edits for each in edits.keys() & self._closure(path).headers}

    def record(self, path: str, includes: Sequence[str]) -> str:
        """The key of a file that was just lowered. The front end may have found other headers than we did."""
        if path != MODELS and (unforeseen := sorted(set(includes) - self._closure(path).headers - {file_of(path)})):
            base = self._base_key(path)
            self._store.save(key_of("unforeseen", base), unforeseen)
            self._keys[path] = self._with(base, unforeseen)
        return self.key(path)

    def _base_key(self, view: str) -> str:
        path = file_of(view)
        if path == MODELS:
            return key_of(self.digest(path), self._target)
        headers, roots = self._closure(view)
        flags = (roots, self._flags.of(path), self._context(view), target_of(path, self._target))
        return self._with(key_of(self._version, flags, path, self.index.digest(path)), sorted(headers))

    def _find_closure(self, view: str) -> Closure:
        """With the headers that are read before the file."""
        path, forced = file_of(view), [each.path for each in self._context(view)]
        graph: IncludeGraph = self._graphs(self._flags.of(path).include_dirs)
        if not forced:
            return graph.closure(path)
        parts = [graph.closure(each) for each in (path, *forced)]
        headers = frozenset(forced).union(*(part.headers for part in parts)) - {path}
        return Closure(headers, tuple(dict.fromkeys(root for part in parts for root in part.roots)))

    def _with(self, key: str, paths: Sequence[str]) -> str:
        return key_of(key, "|".join(map(self._stamp, paths)))
