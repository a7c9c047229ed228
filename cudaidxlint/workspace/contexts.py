"""What a header leans on without including it: the macros, aliases and constants that come before its `#include`."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator
from functools import cached_property
from itertools import islice, pairwise
from typing import NamedTuple

from cudaidxlint.limits import MOST_INCLUDERS
from cudaidxlint.workspace.includes import IncludeGraph
from cudaidxlint.workspace.index import Index

_SETS_NARROW = re.compile(
    rb"(?:define[ \t]+\w+|typedef|using \w+ =)[ \t]+(?:std::)?(?:u?int(?:32_t)?|unsigned)\b(?! long)"
)


class Earlier(NamedTuple):
    """A file that the compiler has read before it comes to a header."""

    path: str
    until: str = ""
    """If it is still being read: the name of the file at whose `#include` it stands."""

    def cut(self, content: bytes) -> bytes:
        """Of several `#include` lines for one file, the first for which a 32-bit type is set is the one at risk."""
        line = rb"""\#[ \t]*include[ \t]*["<](?:[^">\r\n]*[/\\])?%s[">]""" % re.escape(os.fsencode(self.until))
        starts = [found.start() for found in re.finditer(line, content)]
        narrow = (end for start, end in pairwise((0, *starts)) if _SETS_NARROW.search(content, start, end))
        return content[: next(narrow, starts[0])] if starts else content


Context = tuple[Earlier, ...]


class Contexts:
    def __init__(self, index: Index, graph: IncludeGraph) -> None:
        self._index = index
        self._graph = graph
        self._sources: dict[str, frozenset[str]] = {}
        self._usual: dict[str, Context] = {}

    def within(self, header: str, root: str) -> Context | None:
        """The header's context where a file includes it, directly or not. None if it does not."""
        headers = self._graph.closure(root).headers
        if header not in headers:
            return None
        sources = self._leaned_on(header)
        if root not in sources and sources.isdisjoint(headers):
            return ()
        done: list[Earlier] = []
        seen, stack = {root}, [(root, iter(self._graph.direct(root)))]
        while stack and (following := next(stack[-1][1], "")) != header:
            if not following:
                done.append(Earlier(stack.pop()[0]))
            elif following not in seen:
                seen.add(following)
                stack.append((following, iter(self._graph.direct(following))))
        chain = [*(path for path, _ in stack), header]
        reading = (Earlier(path, os.path.basename(inner)) for path, inner in pairwise(chain))
        leading = (each for each in reading if self._index.scan(each.path).leading)
        return tuple(each for each in (*done, *leading) if each.path in sources)

    def usual(self, header: str) -> Context:
        """That of the first includer which gives it any."""
        if header not in self._usual:
            known = os.path.basename(header) in self._including and self._leaned_on(header)
            roots = islice(self.includers(header), MOST_INCLUDERS) if known else ()
            self._usual[header] = next(filter(None, (self.within(header, root) for root in roots)), ())
        return self._usual[header]

    def includers(self, header: str) -> Iterator[str]:
        """The direct ones come first."""
        queue, seen = [header], {header}
        for current in queue:
            for path in self._including.get(os.path.basename(current), ()):
                if path not in seen and current in self._graph.direct(path):
                    seen.add(path)
                    queue.append(path)
                    yield path

    def _leaned_on(self, header: str) -> frozenset[str]:
        """The files that provide a name which the header lacks, or which it and its own headers may test."""
        if header not in self._sources:
            scan, own = self._index.scan, {header, *self._graph.closure(header).headers}
            found: set[str] = set()
            for name in self._providers.keys() & scan(header).words.split():
                if all(path == header or path not in own for path in self._providers[name]):
                    found.update(self._providers[name])
            for path, readers in self._leaders.items():
                if not own.isdisjoint(readers):
                    found.add(path)
            self._sources[header] = frozenset(found - own)
        return self._sources[header]

    @cached_property
    def _providers(self) -> dict[bytes, list[str]]:
        found: dict[bytes, list[str]] = {}
        for path in self._index.files:
            scan = self._index.scan(path)
            for name in scan.provides.split() if os.path.basename(path) in self._including else scan.leading.split():
                found.setdefault(name, []).append(path)
        return found

    @cached_property
    def _leaders(self) -> dict[str, set[str]]:
        """The files that define a macro before an `#include`, each with the files that test such a macro."""
        testing: dict[bytes, list[str]] = {}
        for path in self._index.files:
            for name in self._index.scan(path).tests.split():
                testing.setdefault(name, []).append(path)
        leading = ((path, self._index.scan(path).leading.split()) for path in self._index.files)
        found = {path: {file for name in names for file in testing.get(name, ())} for path, names in leading if names}
        return {path: readers for path, readers in found.items() if readers - {path}}

    @cached_property
    def _including(self) -> dict[str, list[str]]:
        """The files that include one of some name."""
        found: dict[str, list[str]] = {}
        for path in self._index.files:
            for include in self._index.scan(path).includes:
                found.setdefault(include[1:].rpartition("/")[2], []).append(path)
        return found
