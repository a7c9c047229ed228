"""Finds a project's include roots from its `#include` lines."""

from __future__ import annotations

import os
import re
from collections.abc import Sequence
from typing import NamedTuple

from cudaidxlint.workspace.index import Index

# A project's own `math.h` must not be taken for `<math.h>`.
_SYSTEM = re.compile(
    r"[^./]+|(assert|complex|ctype|errno|fenv|float|limits|locale|malloc|math|memory|signal|std\w+|strings?|time"
    r"|mma|omp|unistd|cuda|cuda_(runtime\w*|fp\d+|bf16)|hip/hip_\w+|sys/\w+)\.h"
)


class Closure(NamedTuple):
    headers: frozenset[str]
    """Every file that may be included, directly or not, whatever the `#if` lines say."""
    roots: tuple[str, ...]
    """The folders that a compiler must search to find them."""


class IncludeGraph:
    """An include is sought beside its file, in the given folders, and then wherever in the project it is nearest."""

    def __init__(self, index: Index, given: Sequence[str]) -> None:
        self._by_name: dict[str, list[str]] = {}
        for path in index.headers:
            self._by_name.setdefault(path.rpartition(os.sep)[2], []).append(path)
        self._index = index
        self._given = tuple(given)
        self._resolved: dict[tuple[str, str], tuple[str, str] | None] = {}
        self._edges: dict[str, list[tuple[str, str]]] = {}
        self._closures: dict[str, Closure] = {}

    def closure(self, path: str) -> Closure:
        if path not in self._closures:
            queue, seen, roots = [path], {path}, dict.fromkeys(self._given)
            for current in queue:
                for header, root in self._direct(current):
                    if root:
                        roots[root] = None
                    if header not in seen:
                        seen.add(header)
                        queue.append(header)
            self._closures[path] = Closure(frozenset(queue[1:]), tuple(roots))
        return self._closures[path]

    def namesakes(self, path: str) -> list[str]:
        return self._by_name.get(os.path.basename(path), [])

    def direct(self, path: str) -> list[str]:
        """The headers that a file itself includes, in order."""
        return [header for header, _ in self._direct(path)]

    def _direct(self, path: str) -> list[tuple[str, str]]:
        if path not in self._edges:
            folder = os.path.dirname(path)
            includes = self._index.scan(path).includes
            for include in includes:
                if (folder, include) not in self._resolved:
                    self._resolved[folder, include] = self._resolve(folder, include)
            self._edges[path] = [edge for name in includes if (edge := self._resolved[folder, name])]
        return self._edges[path]

    def _resolve(self, folder: str, include: str) -> tuple[str, str] | None:
        """The header, and the root that had to be discovered for it, if any."""
        quoted, name = include[0] == '"', os.path.normpath(include[1:].replace("\\", "/"))
        for base in (folder, *self._given) if quoted else self._given:
            header = os.path.normpath(os.path.join(base, name))
            if self._index.digest(header):
                return header, ""
        if not quoted and _SYSTEM.fullmatch(include[1:]):
            return None
        ending = os.sep + name
        roots = [path[: -len(ending)] for path in self.namesakes(name) if path.endswith(ending)]
        if not roots:
            return None
        root = min(roots, key=lambda root: (-len(os.path.commonpath([root + ending, folder])), root.count(os.sep)))
        return root + ending, root
