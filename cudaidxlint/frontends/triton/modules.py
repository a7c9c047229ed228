"""Parses Python files, and finds the file behind an import."""

from __future__ import annotations

import ast
import os
import re
import sys
import warnings
from bisect import bisect_right
from codecs import BOM_UTF8
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from functools import cached_property, lru_cache
from itertools import accumulate
from tokenize import detect_encoding
from typing import NamedTuple

from cudaidxlint.errors import LintError
from cudaidxlint.ir.nodes import Span
from cudaidxlint.source.text import decode, read_bytes

_SOURCE_FOLDERS = ("", "src", "python")
_LONGEST_NAME = 32
_GLOBAL = re.compile(rb"[\r\n][ \t]+global ([\w, ]+)(?=[\r\n#])")
_CHANGED = re.compile(rb"[\r\n][ \t]+(\w+)(?:\[.*\] *[-+*|]?=[^=]|\.(\w+)\()")
Def = ast.FunctionDef | ast.AsyncFunctionDef


class Import(NamedTuple):
    module: str
    level: int
    name: str
    """Empty where the module itself is bound."""


Binding = Import | ast.stmt | ast.expr
"""What gives a name its value. A statement other than a definition stands for a value that we do not follow."""


class Module:
    def __init__(self, path: str, content: bytes) -> None:
        self.path = path
        try:
            with warnings.catch_warnings():
                warnings.simplefilter("ignore")
                self.tree = ast.parse(_text(content))
        except SyntaxError as error:
            python = f"Python {sys.version_info.major}.{sys.version_info.minor}"
            raise LintError(f"{python}, which runs the linter, cannot read line {error.lineno}: {error.msg}") from None
        self.content = content
        self._starts = [0, *accumulate(map(len, content.splitlines(keepends=True)))]
        self._starts[0] = len(BOM_UTF8) if content.startswith(BOM_UTF8) else 0

    def span(self, node: ast.expr | ast.stmt | ast.arg) -> Span:
        end = self._starts[(node.end_lineno or node.lineno) - 1] + (node.end_col_offset or 0)
        return Span(self.path, self._starts[node.lineno - 1] + node.col_offset, end)

    def line(self, offset: int) -> int:
        return max(bisect_right(self._starts, offset), 1)

    def quote(self, span: Span) -> str:
        text = " ".join(self.content[span.start : span.end][:200].decode(errors="replace").split())
        return text if len(text) <= _LONGEST_NAME else text[: _LONGEST_NAME - 1] + "…"

    @cached_property
    def functions(self) -> list[Def]:
        """Outer ones first."""
        return [node for node in ast.walk(self.tree) if isinstance(node, Def)]

    @cached_property
    def imported_words(self) -> set[str]:
        imports = (each for own in self.bindings.values() for each in own if isinstance(each, Import))
        return {word for each in imports for word in re.split("[._]", f"{each.module}.{each.name}".lower())}

    @cached_property
    def bindings(self) -> dict[str, list[Binding]]:
        found = bindings_of(self.tree.body)
        for names in _GLOBAL.findall(self.content):
            for name in names.decode().replace(",", " ").split():
                found.setdefault(name, []).append(ast.Global([name]))
        for name, method in _CHANGED.findall(self.content):
            own = found.get(name.decode(), [])
            if own and isinstance(own[-1], ast.expr) and (not method or method.decode() in MUTATORS):
                own.append(ast.Global([name.decode()]))
        return found


def _text(content: bytes) -> str:
    """`ast` counts columns in UTF-8, so a character of another encoding must keep its number of bytes."""
    with suppress(SyntaxError, UnicodeError, LookupError):
        encoding = detect_encoding(iter(content.splitlines(keepends=True)).__next__)[0]
        if not encoding.startswith("utf-8"):
            return re.sub("[^\0-\x7f]", lambda found: "_" * len(found[0].encode(encoding)), content.decode(encoding))
    return re.sub("[\udc80-\udcff]", "_", decode(content))


parse = lru_cache(maxsize=256)(Module)


def own_statements(body: Iterable[ast.AST]) -> Iterator[ast.stmt]:
    """Also those in branches and loops, but not those of inner functions and classes."""
    for node in body:
        if isinstance(node, ast.stmt):
            yield node
        if not isinstance(node, Def | ast.ClassDef):
            for part in ("body", "handlers", "cases", "orelse", "finalbody"):
                yield from own_statements(getattr(node, part, ()))


def bindings_of(body: Iterable[ast.stmt]) -> dict[str, list[Binding]]:
    found: dict[str, list[Binding]] = {}
    for node in own_statements(body):
        for name, binding in bound_by(node):
            found.setdefault(name, []).append(binding)
    return found


def bound_by(node: ast.stmt) -> Iterator[tuple[str, Binding]]:
    match node:
        case ast.FunctionDef() | ast.AsyncFunctionDef() | ast.ClassDef():
            yield node.name, node
        case ast.Import():
            for alias in node.names:
                top = alias.name.partition(".")[0]
                yield alias.asname or top, Import(alias.name if alias.asname else top, 0, "")
        case ast.ImportFrom():
            for alias in node.names:
                yield alias.asname or alias.name, Import(node.module or "", node.level, alias.name)
        case ast.Assign(targets=[ast.Name(id=name)], value=value):
            yield name, value
        case ast.AnnAssign(target=ast.Name(id=name), value=ast.expr() as value):
            yield name, value
        case ast.Assign():
            yield from ((name, node) for target in node.targets for name in _written(target))
        case ast.AugAssign() | ast.For():
            yield from ((name, node) for name in _written(node.target))
        case ast.Expr(value=ast.Call(func=ast.Attribute(value=ast.Name(id=name), attr=method))) if method in MUTATORS:
            yield name, node


MUTATORS = frozenset(
    {"append", "extend", "update", "setdefault", "insert", "pop", "remove", "clear", "sort", "reverse"}
)


def _written(target: ast.expr) -> Iterator[str]:
    match target:
        case ast.Name():
            yield target.id
        case ast.Tuple() | ast.List():
            yield from (name for part in target.elts for name in _written(part))
        case ast.Starred() | ast.Subscript():
            yield from _written(target.value)


class Modules:
    """The files that one lowering has read."""

    def __init__(self, overlay: Mapping[str, bytes], roots: Iterable[str] = ()) -> None:
        self._overlay = overlay
        self._roots = tuple(roots)
        self._located: dict[tuple[str, str, int], str | None] = {}
        self.read: dict[str, Module | None] = {}

    def locate(self, user: str, name: str, level: int) -> str | None:
        """The path of a module without `.py`, or of a package's folder."""
        folder = os.path.dirname(user)
        key = (folder, name, level)
        if key not in self._located:
            roots = [os.path.join(folder, *[".."] * (level - 1))] if level else [*_roots_of(folder), *self._roots]
            stems = (os.path.normpath(os.path.join(root, *name.split("."))) for root in roots)
            self._located[key] = next((stem for stem in stems if stem + ".py" != user and self.exists(stem)), None)
        return self._located[key]

    def exists(self, stem: str) -> bool:
        return stem + ".py" in self._overlay or os.path.isfile(stem + ".py") or os.path.isdir(stem)

    def load(self, stem: str) -> Module | None:
        """None for a folder without `__init__.py`, and for a file that cannot be parsed."""
        package = os.path.join(stem, "__init__.py")
        path = package if os.path.isfile(package) else stem + ".py"
        if path not in self.read:
            try:
                self.read[path] = parse(path, self._overlay[path] if path in self._overlay else read_bytes(path))
            except (LintError, ValueError):
                self.read[path] = None
        return self.read[path]


def _roots_of(folder: str) -> list[str]:
    """Where absolute imports may start: beside a script, above its packages, and in the repository's source folders."""
    above = [folder]
    while not os.path.exists(os.path.join(above[-1], ".git")) and os.path.dirname(above[-1]) != above[-1]:
        above.append(os.path.dirname(above[-1]))
    packages = [at for at, path in enumerate(above) if os.path.isfile(os.path.join(path, "__init__.py"))]
    outside = [path for at, path in enumerate(above) if at not in packages]
    if os.path.exists(os.path.join(above[-1], ".git")):
        return [*outside, *(os.path.join(above[-1], name) for name in _SOURCE_FOLDERS), folder]
    return [*above[max(packages, default=-1) + 1 :][:1], folder]
