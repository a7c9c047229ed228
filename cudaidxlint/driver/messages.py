"""What the main process and a worker say to each other. A worker does one job at a time, asking as it goes."""

from __future__ import annotations

import signal
import sys
from typing import Any, Literal, NamedTuple, TypeAlias

from cudaidxlint.driver.tasks import Outline, Task

TIMED_OUT = (1,) if sys.platform == "win32" else (1, -signal.SIGPROF)
"""The exit statuses with which the watchdogs end a worker."""


class Fetch(NamedTuple):
    path: str


Work: TypeAlias = str | Fetch | Task
"""A file to summarise, a file whose IR is wanted, or a task to run."""


class Job(NamedTuple):
    work: Work
    options: str
    """The key of the options, which the worker asks for once."""
    cache: str
    timeout: int


class Question(NamedTuple):
    """`lowering` starts the lowering of a file, and `lowered` or `failed` ends it."""

    kind: Literal["options", "unit", "source", "facts", "definers", "lowering", "lowered", "failed"]
    subject: str = ""
    detail: Any = None


class Recipe(NamedTuple):
    """How to lower a file."""

    source: bytes
    include_dirs: tuple[str, ...]
    defines: tuple[str, ...]
    target: Literal["cuda", "hip"]
    overlay: dict[str, bytes]
    forced: tuple[str, ...]


class Summary(NamedTuple):
    """What the main process needs of a file's IR."""

    outlines: tuple[Outline, ...]
    launches: tuple[int, tuple[int, ...]]
    builtins: tuple[int, tuple[int, ...]]
    skipped_targets: tuple[str, ...]
    includes: tuple[str, ...]
    lost: tuple[int, ...]
    unread: tuple[tuple[int, str], ...]


class Failure(NamedTuple):
    reason: str
