"""Knows how each file is lowered, and everything that its IR depends on."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cache
from typing import Literal, TypeAlias

from cudaidxlint.driver.messages import Recipe
from cudaidxlint.source.text import require_text
from cudaidxlint.workspace.compile_commands import Flags
from cudaidxlint.workspace.includes import IncludeGraph
from cudaidxlint.workspace.index import Index
from cudaidxlint.workspace.library import Library
from cudaidxlint.workspace.store import Store, key_of
from cudaidxlint.workspace.versions import ir_version

Target: TypeAlias = Literal["cuda", "hip"]
MODELS = "<models>"


def target_of(path: str, default: Target) -> Target:
    return "hip" if path.lower().endswith(".hip") else default


class Units:
    def __init__(self, index: Index, flags: Flags, library: Library, target: Target, store: Store) -> None:
        self.index = index
        self.graph = graph = IncludeGraph(index, flags.include_dirs)
        self._flags = flags
        self._models = "\n".join(library.models).encode()
        self._target = target
        self._store = store
        self._version = key_of(ir_version(), library._replace(models=()))
        self._keys: dict[str, str] = {}
        # A new file of the same name in another include folder can hide a header.
        self._stamp = cache(lambda path: key_of(path, index.digest(path), graph.namesakes(path)))

    def read(self, path: str) -> bytes:
        if path.startswith("<"):
            return self._models if path == MODELS else b""
        return require_text(self.index.read(path))

    def digest(self, path: str) -> str:
        return key_of(self._version, self.read(path)) if path.startswith("<") else self.index.digest(path)

    def recipe(self, path: str) -> Recipe:
        """Raises `LintError` if the file cannot be read."""
        target = target_of(path, self._target)
        if path == MODELS:
            return Recipe(self._models, (), (), target, {})
        overlay = {header: text for header, text in self.index.overlay.items() if header != path}
        return Recipe(self.read(path), self.graph.closure(path).roots, self._flags.defines(path), target, overlay)

    def key(self, path: str) -> str:
        """Changes with the file, its headers, the flags and our front end."""
        if path not in self._keys:
            base = self._base_key(path)
            self._keys[path] = self._with(base, self._store.load(key_of("unforeseen", base)) or ())
        return self._keys[path]

    def record(self, path: str, includes: Sequence[str]) -> str:
        """The key of a file that was just lowered. The front end may have found other headers than we did."""
        if path != MODELS and (unforeseen := sorted(set(includes) - self.graph.closure(path).headers - {path})):
            base = self._base_key(path)
            self._store.save(key_of("unforeseen", base), unforeseen)
            self._keys[path] = self._with(base, unforeseen)
        return self.key(path)

    def _base_key(self, path: str) -> str:
        if path == MODELS:
            return key_of(self.digest(path), self._target)
        headers, roots = self.graph.closure(path)
        flags = (roots, self._flags.defines(path), target_of(path, self._target))
        return self._with(key_of(self._version, flags), [path, *sorted(headers)])

    def _with(self, key: str, paths: Sequence[str]) -> str:
        return key_of(key, "|".join(map(self._stamp, paths)))
