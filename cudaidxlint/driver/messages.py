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


class Likeness(NamedTuple):
    """Asks whether an edit to a header is hidden from its includers. The versions are given by their digests."""

    path: str
    old: str
    new: str


class Comparison(NamedTuple):
    """Asks for the names whose definitions differ from those in an older version of a file."""

    path: str
    key: str
    digest: str


Work: TypeAlias = str | Fetch | Task | Likeness | Comparison
"""A path stands for a file to summarise, and `Fetch` for one whose IR is wanted."""


def path_of(work: Work) -> str:
    return work if isinstance(work, str) else work.path


class Job(NamedTuple):
    work: Work
    options: str
    """The key of the options, which the worker asks for once."""
    cache: str
    timeout: int


class Question(NamedTuple):
    """`lowering` starts the lowering of a file, and `lowered` or `failed` ends it."""

    kind: Literal[
        "options", "unit", "table", "source", "facts", "definers", "spells", "lowering", "lowered", "failed", "used"
    ]
    subject: str = ""
    detail: Any = None


class Used(NamedTuple):
    """The parts of files that a task has looked at."""

    names: tuple[tuple[str, tuple[str, ...]], ...] = ()
    """By the file in whose table they were sought."""
    texts: tuple[tuple[str, int, int], ...] = ()

    def of(self, view: str) -> tuple[str, ...]:
        return dict(self.names).get(view.partition("\0")[0], ())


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
