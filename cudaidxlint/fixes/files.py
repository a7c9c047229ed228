"""Puts mended contents on disk, or into a patch."""

from __future__ import annotations

import os
from difflib import diff_bytes, unified_diff
from io import BytesIO

from cudaidxlint.errors import LintError
from cudaidxlint.source.atomic import write_output


def write(path: str, content: bytes) -> None:
    """Atomic, but for a file with several hard links: a rename would part it from its other names."""
    try:
        if os.stat(path).st_nlink == 1:
            return write_output(path, content)
        with open(path, "r+b", buffering=0) as file:
            old = file.read()
            try:
                # Growing it first means that a full disk is met before any byte is changed.
                if file.write(content[len(old) :]) != max(len(content) - len(old), 0):
                    raise OSError(0, "No space left on device")
            except BaseException:
                file.truncate(len(old))
                raise
            file.seek(0)
            file.write(content)
            file.truncate()
    except OSError as error:
        raise LintError(f"{path}: cannot write the file: {error.strerror}") from None


def patch(path: str, old: bytes, new: bytes) -> bytes:
    """A unified diff for `git apply` or `patch -p1`."""
    before, after = (_quoted(os.fsencode(f"{side}/{path}")) for side in "ab")
    lines = diff_bytes(unified_diff, BytesIO(old).readlines(), BytesIO(new).readlines(), before, after)
    return b"".join(line if line.endswith(b"\n") else line + b"\n\\ No newline at end of file\n" for line in lines)


def _quoted(name: bytes) -> bytes:
    if all(32 <= byte != 127 and byte not in b'"\\' for byte in name):
        return name + b"\t" * (b" " in name)
    return b'"' + b"".join(b"\\%03o" % c if c < 32 or c > 126 or c in b'"\\' else bytes([c]) for c in name) + b'"'
