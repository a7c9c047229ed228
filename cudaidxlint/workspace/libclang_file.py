"""Finds the shared library of the `libclang` package, without loading it."""

from __future__ import annotations

import os
from contextlib import suppress
from importlib.util import find_spec

from cudaidxlint.errors import LintError


def libclang_path() -> str:
    """PyPI's `clang` installs into the same folder. We use none of its Python, so only the library's loss hurts."""
    spec = find_spec("clang")
    for package in (spec and spec.submodule_search_locations) or ():
        with suppress(OSError, StopIteration):
            folder = os.path.join(package, "native")
            return os.path.join(folder, next(name for name in os.listdir(folder) if name.startswith("libclang")))
    where = f"the package `clang` at {os.path.dirname(spec.origin)} hides it" if spec and spec.origin else "it is gone"
    raise LintError(f"cannot load libclang: {where}; run `pip uninstall clang libclang` and reinstall cudaidxlint")
