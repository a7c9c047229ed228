"""Turns the user's paths into groups of files that share a project and settings."""

from __future__ import annotations

import os
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import cached_property
from typing import NamedTuple

from cudaidxlint.errors import LintError
from cudaidxlint.workspace.index import Index, Stamps
from cudaidxlint.workspace.library import Library, is_of_the_runtime
from cudaidxlint.workspace.listing import GPU_SUFFIXES, Listing, is_source, list_project, walk
from cudaidxlint.workspace.problems import Problem
from cudaidxlint.workspace.roots import is_repository, is_within, project_root
from cudaidxlint.workspace.scripts import has_triton, is_python, is_worth_a_look
from cudaidxlint.workspace.settings import Settings
from cudaidxlint.workspace.store import Store
from cudaidxlint.workspace.surroundings import indexed
from cudaidxlint.workspace.unread import is_script, may_hold_kernels, unread

_GPU_WORD = re.compile(rb"(?i:cuda|gpu|rocm)| hip| dim3 ")
_LARGEST_GUESSED_PROJECT = 100_000
"""A larger tree that is no repository is more likely a disk than a project."""


class Group(NamedTuple):
    root: str
    tree: Index
    settings: Settings
    files: tuple[str, ...]
    problems: tuple[Problem, ...] = ()


def discover(
    paths: Sequence[str], settings_for: Callable[[str], Settings], store: Store, buffers: Mapping[str, bytes] = {}
) -> Iterator[Group]:
    """`buffers` stand in for files, which need not exist yet."""
    by_root: dict[str, list[str]] = {}
    roots: dict[str, str | None] = {}
    for path in dict.fromkeys(path if path in buffers else _existing(path) for path in paths):
        folder = path if os.path.isdir(path) else os.path.dirname(path)
        if folder not in roots:
            roots[folder] = project_root(folder)
        by_root.setdefault(roots[folder] or path, []).append(path)
    for root, named in by_root.items():
        yield from _groups(root, named, settings_for, store, buffers)


def _existing(path: str) -> str:
    try:
        os.stat(path)
    except OSError as error:
        raise LintError(f"{path}: {error.strerror}") from None
    return os.path.realpath(path)


def _groups(
    root: str, named: list[str], settings_for: Callable[[str], Settings], store: Store, buffers: Mapping[str, bytes]
) -> Iterator[Group]:
    if not os.path.isdir(root):
        listing = Listing([], {})
    elif root in named or is_repository(root):
        listing = list_project(root)
    else:
        listing = walk(root, _LARGEST_GUESSED_PROJECT)
    files = set(filter(is_source, listing.files))
    explicit = {path for path in named if not os.path.isdir(path)}
    wanted, others, problems = set(explicit), set(filter(is_script, explicit)), []
    for folder in (path for path in named if path not in explicit):
        prefix = os.path.join(folder, "")
        inside = Listing([path for path in listing.files if path.startswith(prefix)], listing.unreadable)
        if not any(map(is_source, inside.files)) and folder != root:
            inside = walk(folder)  # It is ignored, and yet the user asks for it.
        wanted.update(filter(is_source, inside.files))
        others.update(path for path in inside.files if may_hold_kernels(path) and path not in explicit)
        problems += [Problem(path, 0, why) for path, why in inside.unreadable.items() if is_within(path, folder)]
    scripts = set(filter(is_python, others))
    wanted, others = wanted - scripts, others - scripts
    others |= (scripts := {path for path in scripts if path in buffers or is_worth_a_look(path)})
    own_buffers = {path: text for path, text in buffers.items() if is_within(path, root)}
    if any(path in buffers or has_triton(path) for path in scripts):
        yield from _script_groups(root, scripts, listing, settings_for, store, own_buffers)
    index = indexed(root, files | wanted, wanted, store) if wanted else Index({}, {})
    index = index.with_overlay({path: text for path, text in own_buffers.items() if not is_python(path)})
    chosen: dict[str, tuple[Settings, _Selector, list[str]]] = {}
    for path in sorted(wanted.intersection(index.files)):
        settings = settings_for(os.path.dirname(path))
        if settings.path not in chosen:
            chosen[settings.path] = settings, _Selector(index, settings.library), []
        _, selector, selected = chosen[settings.path]
        if not settings.excludes(path) and selector.selects(path, named=path in explicit):
            selected.append(path)
    for settings, _, selected in chosen.values():
        yield Group(root, index, settings, tuple(selected))
    others.update(path for path in wanted if is_source(path) and index.scan(path).quotes_a_kernel)
    gaps: dict[str, tuple[Settings, list[Problem]]] = {}
    for problem in (*problems, *unread(others)):
        settings = settings_for(os.path.dirname(problem.path))
        if not settings.excludes(problem.path + "/" * (problem.kind == "file")):
            gaps.setdefault(settings.path, (settings, []))[1].append(problem)
    for settings, own in gaps.values():
        yield Group(root, index, settings, (), tuple(own))


def _script_groups(
    root: str,
    wanted: set[str],
    listing: Listing,
    settings_for: Callable[[str], Settings],
    store: Store,
    buffers: Mapping[str, bytes],
) -> Iterator[Group]:
    """Python has an index of its own, since no name is shared with C++."""
    index = Index.of(root, Stamps(wanted.union(filter(is_python, listing.files))), store, name="scripts")
    index = index.with_overlay({path: text for path, text in buffers.items() if is_python(path)})
    kernels = {name for path in index.files for name in index.scan(path).defines.split()}
    chosen: dict[str, tuple[Settings, list[str]]] = {}
    for path in sorted(wanted.intersection(index.files)):
        scan, settings = index.scan(path), settings_for(os.path.dirname(path))
        is_wanted = scan.device or not kernels.isdisjoint(scan.words.split()) or not index.digest(path)
        if is_wanted and not settings.excludes(path):
            chosen.setdefault(settings.path, (settings, []))[1].append(path)
    for settings, selected in chosen.values():
        yield Group(root, index, settings, tuple(selected))


class _Selector:
    """Tells GPU code from the other C++ of a project."""

    def __init__(self, index: Index, library: Library) -> None:
        self._index = index
        self._wrappers = library.launch
        self._allocations = {name.encode() for name in library.allocation if is_of_the_runtime(name)}

    def selects(self, path: str, named: bool) -> bool:
        words = self._index.scan(path).words
        if not is_source(path):
            return True  # Only a file that the user names has another suffix.
        if self._is_device(path) or not self._index.digest(path):
            return True
        if named and (_GPU_WORD.search(words) or os.path.basename(path) in self._included):
            return True
        return not (self._allocations.isdisjoint(words.split()) and self._launchers.isdisjoint(words.split()))

    def _is_device(self, path: str) -> bool:
        return path.lower().endswith(GPU_SUFFIXES) or self._index.scan(path).device or path in self._launching

    @cached_property
    def _launching(self) -> set[str]:
        wrappers, scan = {name.encode() for name in self._wrappers}, self._index.scan
        return {p for p in self._index.files if scan(p).launches or not wrappers.isdisjoint(scan(p).words.split())}

    @cached_property
    def _launchers(self) -> set[bytes]:
        """The host functions that only GPU files define, among them a file that launches."""
        scans = {path: self._index.scan(path) for path in self._index.files}
        exported = {name for path in self._launching for name in scans[path].exports.split()}
        return exported.difference(*(scan.defines.split() for path, scan in scans.items() if not self._is_device(path)))

    @cached_property
    def _included(self) -> set[str]:
        """The names of the headers that GPU files include, directly or not."""
        names: set[str] = set()
        level = [path for path in self._index.files if self._is_device(path)]
        while level:
            new = {os.path.basename(each[1:]) for path in level for each in self._index.scan(path).includes} - names
            names |= new
            level = [path for path in self._index.files if os.path.basename(path) in new]
        return names
