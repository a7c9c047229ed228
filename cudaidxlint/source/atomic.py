"""Writes a file so that nobody ever sees half of it."""

from __future__ import annotations

import os
import stat
from contextlib import suppress

from cudaidxlint.errors import LintError


def replace(path: str, content: bytes, mode: int | None = None) -> None:
    partial = f"{path}.{os.urandom(6).hex()}.partial"
    try:
        with open(partial, "xb") as file:
            file.write(content)
        if mode is not None:
            os.chmod(partial, mode)
        os.replace(partial, path)
    except BaseException:
        with suppress(OSError):
            os.unlink(partial)
        raise


def write_output(path: str, content: bytes) -> None:
    """Writes a file that the user named. It keeps its mode, and may be a link, a pipe or a device."""
    try:
        if not os.path.exists(path):
            os.makedirs(os.path.dirname(os.path.realpath(path)), exist_ok=True)
            replace(os.path.realpath(path), content)
        elif os.path.isfile(path) and not path.startswith(("/dev/std", "/dev/fd/")):
            replace(os.path.realpath(path), content, stat.S_IMODE(os.stat(path).st_mode))
        else:
            with open(path, "wb") as file:
                file.write(content)
    except OSError as error:
        raise LintError(f"{path}: cannot write the file: {error.strerror}") from None
