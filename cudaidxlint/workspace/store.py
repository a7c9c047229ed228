"""The cache on disk. An entry that is missing, damaged or cannot be written only costs time."""

from __future__ import annotations

import copyreg
import io
import os
import pickle
import sys
import time
import zlib
from contextlib import suppress
from hashlib import blake2b
from importlib import import_module
from typing import Any

from cudaidxlint.source.atomic import replace

MAX_BYTES = 2**30
_PRUNE_EVERY_SECONDS = 600
_RECORD_MODULES = frozenset(
    f"cudaidxlint.{name}"
    for name in (
        "driver.messages",
        "driver.tasks",
        "findings.explanation",
        "findings.model",
        "findings.parts",
        "findings.report",
        "frontends.cpp.drafts",
        "frontends.cpp.editor",
        "frontends.cpp.macros",
        "ir.nodes",
        "judge.outcomes",
        "source.places",
        "workspace.facts",
        "workspace.inputs",
        "workspace.lexical",
        "workspace.problems",
    )
)


_PLAIN_CLASSES = frozenset({"Macro", "Names"})
"""They are no tuples, but hold nothing except their attributes."""


def digest(content: bytes) -> str:
    return blake2b(content, digest_size=16).hexdigest()


def key_of(*parts: object) -> str:
    """The parts must print the same in every process, so they hold no sets."""
    return digest(ascii(parts).encode())


class _Reducers(dict[type, Any]):
    """A named tuple's own way to be pickled takes three times as long."""

    def __missing__(self, kind: type) -> Any:
        if not (issubclass(kind, tuple) and hasattr(kind, "_fields")):
            return copyreg.dispatch_table[kind]
        self[kind] = reducer = lambda record: (kind, record[:])
        return reducer


_REDUCERS = _Reducers()


def pickled(value: object) -> bytes:
    """Since Python 3.12 the pickler's depth has a fixed limit, which the IR of a long sum passes."""
    with suppress(RecursionError):
        pickler = pickle.Pickler(stream := io.BytesIO(), protocol=5)
        pickler.dispatch_table = _REDUCERS
        pickler.dump(value)
        return stream.getvalue()
    parts = [value]
    for part in parts:
        if isinstance(part, tuple):
            parts += part
    # Write the parts first, innermost first, and drop them again. The value then only refers to them.
    stream = io.BytesIO()
    pickler = pickle.Pickler(stream, protocol=5)
    pickler.dump(parts[::-1])
    stream.seek(-len(pickle.STOP), io.SEEK_END)
    stream.write(pickle.POP)
    pickler.dump(value)
    return stream.getvalue()


def default_folder() -> str:
    base = os.environ.get("LOCALAPPDATA" if sys.platform == "win32" else "XDG_CACHE_HOME")
    usual = os.path.join(base or os.path.expanduser("~/.cache"), "cudaidxlint")
    return os.path.abspath(os.environ.get("CUDAIDXLINT_CACHE_DIR") or usual)


class _RecordsOnly(pickle.Unpickler):
    """Builds plain values and our records, and can call nothing else."""

    def find_class(self, module: str, name: str) -> Any:
        found = vars(import_module(module)).get(name) if module in _RECORD_MODULES else None
        if not (isinstance(found, type) and (issubclass(found, tuple) or name in _PLAIN_CLASSES)):
            raise pickle.UnpicklingError(f"{module}.{name} is not a record")
        return found


class Store:
    def __init__(self, folder: str) -> None:
        self.folder = folder
        # We delete old files, so we keep to a folder of our own inside whichever one the user names.
        self._entries = os.path.join(folder, "entries-1")

    def prepare(self) -> bool:
        """Makes the folder, and tells whether it can be written."""
        with suppress(OSError):
            os.makedirs(self._entries, mode=0o700, exist_ok=True)
        return os.path.isdir(self._entries) and os.access(self._entries, os.W_OK)

    def has(self, key: str) -> bool:
        return os.path.exists(f"{self._entries}{os.sep}{key}")

    def load(self, key: str) -> Any:
        try:
            with open(f"{self._entries}{os.sep}{key}", "rb") as file:
                check, blob = file.read(4), file.read()
            return _RecordsOnly(io.BytesIO(blob)).load() if check == _checksum(key, blob) else None
        except Exception:  # What a malformed pickle raises is not specified.
            return None

    def save(self, key: str, value: object) -> None:
        with suppress(OSError):
            blob = pickled(value)
            replace(os.path.join(self._entries, key), _checksum(key, blob) + blob)

    def prune(self) -> None:
        """When the cache has outgrown its limit, keeps the most recently used half of it."""
        stamp = os.path.join(self._entries, "pruned")
        with suppress(OSError):
            if os.path.exists(stamp) and time.time() - os.path.getmtime(stamp) < _PRUNE_EVERY_SECONDS:
                return
            replace(stamp, b"")
            with os.scandir(self._entries) as listing:
                statuses = [(entry.stat(), entry.path) for entry in listing]
            entries = sorted((max(each.st_atime, each.st_mtime), each.st_size, path) for each, path in statuses)
            total = sum(size for _, size, _ in entries)
            if total <= MAX_BYTES:
                return
            for _, size, path in entries:
                if total > MAX_BYTES // 2:
                    os.unlink(path)
                    total -= size


def _checksum(key: str, blob: bytes) -> bytes:
    return zlib.crc32(blob, zlib.crc32(key.encode())).to_bytes(4, "big")
