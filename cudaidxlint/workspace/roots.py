"""Decides which folder is the project of a path. Its other files may hold the path's headers and launchers."""

from __future__ import annotations

import os
from collections.abc import Iterator
from functools import cache

from cudaidxlint.workspace.listing import is_source

_BUILD_FILES = {"CMakeLists.txt", "Makefile", "setup.py", "pyproject.toml", "cudaidxlint.toml", "meson.build", "BUILD"}
_SOURCE_FOLDERS = {"include", "includes", "src", "csrc"}


def ancestors(folder: str) -> Iterator[str]:
    """The folder itself, and then each one above it."""
    yield folder
    while (parent := os.path.dirname(folder)) != folder:
        yield (folder := parent)


def is_within(path: str, folder: str) -> bool:
    return path == folder or path.startswith(folder.rstrip(os.sep) + os.sep)


def is_repository(folder: str) -> bool:
    return os.path.exists(os.path.join(folder, ".git"))


def project_root(folder: str) -> str | None:
    """The repository around a folder, or else the source tree. None for a home or temporary folder."""
    own = [above for above in ancestors(folder) if not _is_shared(above)]
    for above in own:
        if is_repository(above):
            return above
    top = 0
    for height, above in enumerate(own):
        if above == os.getcwd() or (height <= top + 2 and _looks_like_a_project(above)):
            top = height
    return own[top] if own and own[0] == folder else None


def _looks_like_a_project(folder: str) -> bool:
    try:
        names = os.listdir(folder)
    except OSError:
        return False
    if os.path.basename(folder) in _SOURCE_FOLDERS:
        return True
    return any(name in _BUILD_FILES or name in _SOURCE_FOLDERS or is_source(name) for name in names)


def _is_shared(folder: str) -> bool:
    """Whether unrelated things collect in a folder, or in one that it holds."""
    homes = (os.path.expanduser("~"), *(os.environ.get(name, "") for name in ("TMPDIR", "TEMP", "TMP")))
    return folder in _shared_folders(homes)


@cache
def _shared_folders(homes: tuple[str, ...]) -> frozenset[str]:
    places = [*filter(None, homes), "/tmp", "/var/tmp", "/usr/local", "/opt", "/mnt"]
    places += [os.path.join(homes[0], name) for name in ("Desktop", "Documents", "Downloads")]
    return frozenset(above for place in places for above in ancestors(os.path.realpath(place)))
