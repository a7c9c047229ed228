"""Reports go to stdout or a file. Progress and summaries go to stderr."""

from __future__ import annotations

import os
import sys
import time
from contextlib import ExitStack
from typing import TYPE_CHECKING, TextIO

from cudaidxlint.report.words import inert
from cudaidxlint.source.atomic import write_output

if TYPE_CHECKING:
    from rich.progress import Progress

_QUIET_SECONDS = 0.5


def say(line: str) -> None:
    print(inert(line), file=sys.stderr)


def emit(content: bytes, path: str | None) -> None:
    if path:
        write_output(path, content)
        return
    rest = memoryview(content)
    while rest:  # A write to a pipe that closes half-way returns short, and only the next one fails.
        rest = rest[sys.stdout.buffer.write(rest) :]
    sys.stdout.buffer.flush()


def _is_terminal(stream: TextIO) -> bool:
    return stream.isatty() and os.environ.get("TERM") != "dumb"


def wants_colour() -> bool:
    return not os.environ.get("NO_COLOR") and (bool(os.environ.get("FORCE_COLOR")) or _is_terminal(sys.stdout))


class ProgressBar(ExitStack):
    """Appears on a terminal once a run is not over at once, and leaves nothing behind."""

    def __init__(self) -> None:
        super().__init__()
        self._due = time.monotonic() + _QUIET_SECONDS if _is_terminal(sys.stderr) else float("inf")
        self._bar: Progress | None = None

    def update(self, step: str, done: int, total: int) -> None:
        if self._bar is None and time.monotonic() > self._due:
            from rich.console import Console
            from rich.progress import BarColumn, MofNCompleteColumn, Progress

            columns = ("{task.description}", BarColumn(), MofNCompleteColumn())
            bar = Progress(
                *columns, console=Console(stderr=True), transient=True, redirect_stdout=False, redirect_stderr=False
            )
            bar.add_task(step)
            self._bar = self.enter_context(bar)
        if self._bar is not None:
            self._bar.update(self._bar.task_ids[0], description=step, completed=done, total=total)
