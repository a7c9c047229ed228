"""The project's text and definitions, read on demand."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping
from functools import cache
from typing import NamedTuple

from cudaidxlint.fixes.body import Body
from cudaidxlint.fixes.workspace import Workspace
from cudaidxlint.ir import nodes as ir

_SOURCES = (".cu", ".hip", ".c", ".cc", ".cpp", ".cxx")
_DEFINE = re.compile(r"#[ \t]*define[ \t]+(\w+)(\([^)]*\))?((?:[^\\\r\n]+|\\\r\n|\\(?s:.))*)")


class Definition(NamedTuple):
    function: ir.Function
    record: ir.Record | None


def last_name(name: str) -> str:
    return name.rpartition("::")[2]


class Code:
    def __init__(self, workspace: Workspace, overlay: Mapping[str, bytes]) -> None:
        self._workspace = workspace
        self._overlay = overlay
        self._bodies: dict[int, Body] = {}
        self.text = cache(self._text)
        self.unit = cache(self._unit)
        self.definitions = cache(self._definitions)
        self.macros = cache(self._macros)
        self._own_macros = cache(self._defined_in)
        self.mentions = workspace.mentions
        self.is_c = workspace.is_c

    def _text(self, path: str) -> str:
        if path.startswith("<"):
            return ""
        return (self._overlay[path] if path in self._overlay else self._workspace.read(path)).decode("latin-1")

    def _unit(self, path: str) -> ir.Unit:
        return (None if path.startswith("<") else self._workspace.unit(path, self._overlay)) or ir.Unit(path)

    def _definitions(self, path: str) -> list[Definition]:
        unit = self.unit(path)
        methods = [Definition(method, record) for record in unit.records for method in record.methods]
        return [*(Definition(function, None) for function in unit.functions), *methods]

    def _macros(self, path: str) -> dict[str, list[tuple[list[str], str]]]:
        """The parameters and bodies of the macros that a file can see, in every branch."""
        found: dict[str, list[tuple[list[str], str]]] = {}
        for other in (path, *self.unit(path).includes):
            for name, parameters, text in self._own_macros(other):
                found.setdefault(name, []).append((parameters, text))
        return found

    def _defined_in(self, path: str) -> list[tuple[str, list[str], str]]:
        definitions = _DEFINE.findall(self.text(path))
        return [(name, re.findall(r"\w+", own.replace("...", " __VA_ARGS__")), text) for name, own, text in definitions]

    def is_source(self, path: str) -> bool:
        return path.endswith(_SOURCES)

    def is_private(self, path: str) -> bool:
        """Whether it is a source file, so that what it defines is not copied into code that we do not see."""
        return self.is_source(path) and not self._workspace.is_included(path)

    def users(self, word: str, home: str) -> list[str]:
        """The files that have a word, and see the file that defines it."""
        if self.is_private(home):
            return [home]
        others = (path for path in self.mentions(word) if path != home and self._workspace.includes(path, home))
        return [home, *others]

    def quote(self, span: ir.Span) -> str:
        return self.text(span.path)[span.start : span.end]

    def body(self, definition: Definition) -> Body:
        if id(definition.function) not in self._bodies:
            self._bodies[id(definition.function)] = Body(*definition)
        return self._bodies[id(definition.function)]

    def around(self, path: str, offset: int) -> list[Definition]:
        """There are several where a macro's argument defines them."""
        return [each for each in self.definitions(path) if each.function.span.start <= offset < each.function.span.end]

    def functions(self, name: ir.Global) -> list[Definition]:
        """The definitions that a name may mean."""
        wanted = last_name(name.name)
        paths = dict.fromkeys((name.span.path, *name.homes))
        return [each for path in paths for each in self.definitions(path) if each.function.name == wanted]

    def records(self, kind: ir.Named, path: str) -> Iterator[ir.Record]:
        """A class's definition and its specialisations, as seen from a file."""
        return (record for record in self.unit(kind.home or path).records if record.name == last_name(kind.name))
