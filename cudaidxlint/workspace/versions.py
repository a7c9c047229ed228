"""Fingerprints of our own code, so that the cache never outlives what filled it."""

from __future__ import annotations

import os
from functools import cache

from cudaidxlint.version import __version__
from cudaidxlint.workspace.store import digest, key_of

_PACKAGE = os.path.dirname(os.path.dirname(os.path.abspath(__file__)))


def ir_version() -> str:
    return version_of("frontends", "ir", "source", "workspace/library.py")


def analysis_version() -> str:
    return version_of("driver", "engine", "findings", "judge", "limits.py", "solver", "trace", "workspace")


@cache
def version_of(*parts: str) -> str:
    """Of some of the package's files and folders."""
    paths = [os.path.join(_PACKAGE, part) for part in parts]
    files = [path for path in paths if os.path.isfile(path)]
    for path in paths:
        for folder, inner, names in os.walk(path):
            inner[:] = [name for name in inner if name != "__pycache__"]
            files += [os.path.join(folder, name) for name in names]
    contents = []
    for path in sorted(files):
        with open(path, "rb") as file:
            contents += [os.fsencode(path[len(_PACKAGE) :]), file.read()]
    return key_of(__version__, digest(b"\0".join(contents)))
