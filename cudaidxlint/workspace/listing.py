"""Lists the C++, CUDA and HIP files under a folder, without those that git ignores."""

from __future__ import annotations

import os
from typing import TYPE_CHECKING, NamedTuple

from cudaidxlint.errors import LintError
from cudaidxlint.workspace.unread import HOLDERS

if TYPE_CHECKING:
    from pathspec import GitIgnoreSpec

GPU_SUFFIXES = (".cu", ".cuh", ".hip")
SUFFIXES = (*GPU_SUFFIXES, ".h", ".hh", ".hpp", ".hxx", ".inl", ".inc", ".ipp", ".tpp", ".c", ".cc", ".cpp", ".cxx")
_LISTED = (*SUFFIXES, *HOLDERS)


class Listing(NamedTuple):
    files: list[str]
    """The sources, and the scripts and templates that may hold kernels."""
    unreadable: dict[str, str]
    """The folders that could not be listed, each with the reason."""


def is_source(name: str) -> bool:
    return name.lower().endswith(SUFFIXES)


def _is_listed(name: str) -> bool:
    return name.lower().endswith(_LISTED)


def list_project(root: str) -> Listing:
    """Asks git where it can, since git is quicker and knows the files that were added in spite of `.gitignore`."""
    marker = os.path.join(root, ".git")
    if os.path.isfile(marker) or os.path.isfile(os.path.join(marker, "HEAD")):
        from cudaidxlint.workspace.git import listed_files

        try:
            names, closed = listed_files(root)
        except LintError:
            return walk(root)
        if not closed:
            return Listing([os.path.join(root, name.replace("/", os.sep)) for name in names if _is_listed(name)], {})
    return walk(root)


def walk(root: str, budget: float = float("inf")) -> Listing:
    """Links to folders are not followed. A tree with more entries than the budget gives nothing."""
    found = Listing([], {})
    pending: list[tuple[str, list[tuple[str, GitIgnoreSpec]]]] = [(root, [])]
    while pending:
        folder, ignores = pending.pop()
        try:
            with os.scandir(folder) as listing:
                entries = list(listing)
            if any(entry.name == ".gitignore" and entry.is_file() for entry in entries):
                ignores = [(folder, _read_ignores(os.path.join(folder, ".gitignore"))), *ignores]
        except OSError as error:
            found.unreadable[folder] = f"cannot read the folder: {error.strerror}"
            continue
        if (budget := budget - len(entries)) < 0:
            return Listing([], {})
        for entry in entries:
            if entry.is_dir(follow_symlinks=False):
                if entry.name != ".git" and not _is_ignored(entry.path + "/", ignores):
                    pending.append((entry.path, ignores))
            elif _is_listed(entry.name) and not (ignores and _is_ignored(entry.path, ignores)):
                found.files.append(entry.path)
    return found


def _read_ignores(path: str) -> GitIgnoreSpec:
    from pathspec import GitIgnoreSpec

    spec = GitIgnoreSpec([])
    with open(path, encoding="utf-8-sig", errors="surrogateescape") as lines:
        for line in lines:
            try:
                spec += GitIgnoreSpec.from_lines([line])
            except ValueError:
                continue  # To git, a malformed pattern matches nothing.
    return spec


def _is_ignored(path: str, ignores: list[tuple[str, GitIgnoreSpec]]) -> bool:
    for folder, spec in ignores:
        verdict = spec.check_file(path[len(folder) :]).include
        if verdict is not None:
            return verdict
    return False
