"""Run code in a child process, so that a fault or a hang cannot spoil the next run."""

from __future__ import annotations

import os
import pickle
import signal
import subprocess
import sys
import tempfile
import threading
from collections import deque
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Any, NamedTuple, NoReturn

from cudaidxlint.validator.case import Case
from cudaidxlint.validator.compile.products import Library, Module
from cudaidxlint.validator.observation import Observation
from cudaidxlint.validator.toolkit import child_environment

_WORKER = (sys.executable, "-m", "cudaidxlint.validator.gpu.worker")
_SPARES = 3
"""Children that wait, ready, because starting CUDA takes longer than most runs."""
_MOST_RUNS = 50
"""After this many, a child makes way for a new one, and so gives back the code that it has loaded."""


class Job(NamedTuple):
    case: Case
    size: str
    checks: bytes
    program: Module | Library
    reference: Module | Library | None
    timed: bool


class _Child:
    def __init__(self, command: Sequence[str]) -> None:
        self.runs = 0
        self._log = tempfile.TemporaryFile()  # noqa: SIM115
        pipe = subprocess.PIPE
        # In a session of its own, a child does not see Ctrl-C, and `end` ends it.
        self._process = subprocess.Popen(
            command, stdin=pipe, stdout=pipe, stderr=self._log, env=child_environment(), start_new_session=True
        )

    def ask(self, job: object, seconds: float) -> Observation:
        process = self._process
        assert process.stdin and process.stdout
        self.runs += 1
        late = threading.Event()

        def give_up() -> None:
            late.set()
            process.kill()

        timer = threading.Timer(seconds, give_up)
        timer.start()
        try:
            pickle.dump(job, process.stdin)
            process.stdin.flush()
            seen: Observation = pickle.load(process.stdout)
        except (OSError, EOFError, pickle.UnpicklingError):
            status = process.wait()
            return Observation(obstacle=f"no answer within {seconds:g} s") if late.is_set() else self._death(status)
        finally:
            timer.cancel()
        return seen

    def _death(self, status: int) -> Observation:
        if status < 0:
            return Observation(failure=f"crashed: {signal.strsignal(-status)}")
        self._log.seek(0)
        cause = self._log.read().decode(errors="replace").strip().rpartition("\n")[2]
        return Observation(obstacle=f"the run ended with status {status}: {cause}")

    def end(self) -> None:
        with suppress(BrokenPipeError), self._log, self._process:
            self._process.kill()


class Runner:
    """The command's process calls `serve`. It takes further jobs only for as long as nothing goes astray in it."""

    def __init__(self, command: Sequence[str] = _WORKER, seconds: float = 60) -> None:
        self._command, self._seconds = command, seconds
        self._children: deque[_Child] = deque()

    def run(self, job: object) -> Observation:
        while len(self._children) <= _SPARES:
            self._children.append(_Child(self._command))
        child = self._children[0]
        seen = child.ask(job, self._seconds)
        if seen.failure or seen.obstacle or seen.stopped or seen.strayed or child.runs >= _MOST_RUNS:
            self._children.popleft().end()
        return seen

    def close(self) -> None:
        while self._children:
            self._children.popleft().end()


def serve(observe: Callable[[Any], Observation]) -> NoReturn:
    """The child's side: pickled jobs come in on stdin, and observations go out on stdout."""
    # What the program under test prints must not mix with the answers.
    answers = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)
    while sys.stdin.buffer.peek():  # type: ignore[union-attr]
        pickle.dump(observe(pickle.load(sys.stdin.buffer)), answers)
        answers.flush()
    os._exit(0)  # After a fault, CuPy's clean-up would only raise it again.
