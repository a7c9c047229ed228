"""Puts an exception into one line for the user."""

from __future__ import annotations

import os
import sys

from cudaidxlint.errors import LintError


def debugging() -> bool:
    return bool(os.environ.get("CUDAIDXLINT_DEBUG"))


def describe(error: Exception) -> str:
    """When debugging, it also prints the traceback of one that we did not raise."""
    if isinstance(error, LintError):
        return str(error)
    if debugging():
        sys.excepthook(type(error), error, error.__traceback__)
    if isinstance(error, OSError):
        return f"{error.filename}: {error.strerror}" if error.filename else str(error.strerror or error)
    if isinstance(error, RecursionError):
        return "nested too deeply"
    if isinstance(error, MemoryError):
        return "ran out of memory"
    return f"internal error ({type(error).__name__}: {str(error)[:200]}); CUDAIDXLINT_DEBUG=1 shows the traceback"
