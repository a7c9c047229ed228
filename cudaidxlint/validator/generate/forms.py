"""The two forms in which a file's kernels are compiled: cut out of it, or with all of it."""

from __future__ import annotations

import os
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import cache, cached_property
from pathlib import Path
from typing import NamedTuple, TypeVar

from cudaidxlint.ir.nodes import Function
from cudaidxlint.validator.case import BAD, FIXED, Build
from cudaidxlint.validator.compile.harness import definitions
from cudaidxlint.validator.extract.preprocess import Files
from cudaidxlint.validator.extract.slicing import GivenUp, Slicer
from cudaidxlint.validator.extract.standalone import standalone
from cudaidxlint.validator.extract.surroundings import Surroundings, compiler_macros
from cudaidxlint.validator.generate.subjects import Project
from cudaidxlint.validator.toolkit import Toolkit, frameworks
from cudaidxlint.workspace.compile_commands import EXACT_FLAGS, NARROW_LONG
from cudaidxlint.workspace.roots import is_within

_Built = TypeVar("_Built")
_INCLUDE = re.compile(rb'^[ \t]*#[ \t]*include[ \t]*[<"]([^>"\r\n]+)', re.M)


class Instance(NamedTuple):
    function: Function
    name: str
    """With its template arguments."""


class Origin:
    """A file that is compiled, with its headers and flags."""

    def __init__(self, root: str, project: Project, toolkit: Toolkit) -> None:
        command = project.flags[root]
        self.roots = (*command.forced, root)
        self.include = (*command.include_dirs, *command.outside)
        self.define = tuple(text for text in command.defines if text not in (EXACT_FLAGS, NARROW_LONG))
        self.macros = compiler_macros(toolkit)
        folders = (*self.include, *toolkit.installed)
        homes = {folder: name for name, each in frameworks().items() for folder in folders if each.lies_in(folder)}
        self.surroundings = Surroundings(bool(toolkit.nvcc), sorted(set(homes.values())) if toolkit.nvcc else ())
        self.files = {
            version: {
                path: content
                for path, content in project.files(root, fixed=version == FIXED).items()
                if path == root or not any(is_within(path, home) for home in homes)
            }
            for version in (BAD, FIXED)
        }
        """By version."""
        # C++20 puts a `lerp` into the global namespace, where older code has its own.
        if any(re.search(rb"__device__[\w\s]+\blerp\s*\(", content) for content in self.files[BAD].values()):
            self.define += ("lerp=project_lerp",)


class Cut:
    """Only the kernels and what they use, with the small headers that declare the rest."""

    title = "cut out of its file"

    def __init__(self, origin: Origin) -> None:
        self._origin = origin
        self._given_up: GivenUp = {}
        self._slicer = cache(self._make_slicer)
        self.build = Build(origin.include, origin.define) if origin.surroundings.has_nvcc else None

    def compile(self, version: str, kernels: Sequence[Instance], build: Callable[[str], _Built]) -> _Built:
        return standalone(self._slicer(version), *self._wanted(version, kernels), version, build)

    def source(self, version: str, kernel: Instance) -> str:
        return self._slicer(version).cut(*self._wanted(version, [kernel])).text

    def tree(self, version: str) -> Mapping[str, bytes]:
        return {}

    def _make_slicer(self, version: str) -> Slicer:
        origin, contents = self._origin, self._origin.files[version]
        files = Files(contents.__getitem__, list(contents))
        source = origin.surroundings.preprocess(files, origin.macros, definitions(origin.define), origin.roots)
        return Slicer(source, origin.surroundings, self._given_up)

    def _wanted(self, version: str, kernels: Sequence[Instance]) -> tuple[list[tuple[str, int]], str]:
        return [self._place(version, each.function) for each in kernels], " ".join(each.name for each in kernels)

    def _place(self, version: str, kernel: Function) -> tuple[str, int]:
        """Edits move a kernel, but it is still the same occurrence of its name, or of the macro that makes it."""
        path, start, end, _ = kernel.span
        old, new = (self._origin.files[each][path] for each in (BAD, version))
        words = re.findall(rb"\w+", old[start:end])
        word = kernel.name.encode() if kernel.name.encode() in words else words[0]
        earlier = sum(offset < start for offset in _occurrences(word, old))
        return path, list(_occurrences(word, new))[earlier]


class Whole:
    """A copy of the file and of the project's headers that it includes, for each version."""

    title = "with its whole file"

    def __init__(self, origin: Origin) -> None:
        self._origin = origin
        self._base = os.path.commonpath([os.path.dirname(path) for path in origin.files[BAD]])

    @cached_property
    def build(self) -> Build:
        """The copies come first. The user's own folders supply what the linter did not read."""
        files = self._origin.files[BAD]
        asked = {(own, f"/{os.fsdecode(name)}") for own, text in files.items() for name in _INCLUDE.findall(text)}
        # What lies beside its includer needs no folder, and `<cuda.h>` in a project's own cuda.h is another file.
        names = {name for own, name in asked if os.path.dirname(own) + name not in files}
        homes = {path.removesuffix(name) for name in names for path in files if path.endswith(name)}
        given = [folder for folder in self._origin.include if folder in homes]
        found = [*given, *sorted(homes - {*given})]
        copied = [os.path.relpath(home, self._base) for home in found if is_within(home, self._base)]
        own = os.path.relpath(os.path.dirname(self._origin.roots[-1]), self._base)
        beside = [*self._origin.include, *found, os.path.dirname(self._origin.roots[-1])]
        return Build(tuple(dict.fromkeys([".", *copied, own, *beside])), self._origin.define)

    def compile(self, version: str, kernels: Sequence[Instance], build: Callable[[str], _Built]) -> _Built:
        return build(self.source(version, kernels[0]))

    def source(self, version: str, kernel: Instance) -> str:
        return "".join(f"#include <{os.path.relpath(root, self._base)}>\n" for root in self._origin.roots)

    def tree(self, version: str) -> Mapping[str, bytes]:
        """By their paths in the version's folder."""
        return {os.path.relpath(path, self._base): content for path, content in self._origin.files[version].items()}


def write_tree(folder: Path, files: Mapping[str, bytes]) -> None:
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content)


def _occurrences(word: bytes, content: bytes) -> Iterator[int]:
    return (match.start() for match in re.finditer(rb"\b%s\b" % re.escape(word), content))
