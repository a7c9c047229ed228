"""Give each run a child process of its own, so that a fault or a hang cannot spoil the next."""

from __future__ import annotations

import pickle
import signal
import subprocess
import sys
from collections import deque
from collections.abc import Sequence
from typing import NamedTuple

from cudaidxlint.validator.build import Library, Module
from cudaidxlint.validator.case import Case
from cudaidxlint.validator.observation import Observation
from cudaidxlint.validator.toolkit import child_environment

_WORKER = (sys.executable, "-m", "cudaidxlint.validator.worker")
_SPARES = 3
"""Children that wait, ready, because starting CUDA takes longer than most runs."""


class Job(NamedTuple):
    case: Case
    size: str
    checks: bytes
    program: Module | Library
    reference: Module | Library | None
    timed: bool


class Runner:
    def __init__(self, command: Sequence[str] = _WORKER, seconds: float = 60) -> None:
        self._command, self._seconds = command, seconds
        self._children: deque[subprocess.Popen[bytes]] = deque()

    def run(self, job: Job) -> Observation:
        while len(self._children) <= _SPARES:
            pipe = subprocess.PIPE
            # In a session of its own, a child does not see Ctrl-C, and `close` ends it.
            self._children.append(
                subprocess.Popen(
                    self._command, stdin=pipe, stdout=pipe, stderr=pipe, env=child_environment(), start_new_session=True
                )
            )
        child = self._children[0]
        try:
            answer, log = child.communicate(pickle.dumps(job), timeout=self._seconds)
        except subprocess.TimeoutExpired:
            return Observation(obstacle=f"no answer within {self._seconds:g} s")
        finally:
            _end(self._children.popleft())
        if child.returncode < 0:
            return Observation(failure=f"crashed: {signal.strsignal(-child.returncode)}")
        if not answer:
            cause = log.decode(errors="replace").strip().rpartition("\n")[2]
            return Observation(obstacle=f"the run ended with status {child.returncode}: {cause}")
        seen: Observation = pickle.loads(answer)
        return seen

    def close(self) -> None:
        while self._children:
            _end(self._children.popleft())


def _end(child: subprocess.Popen[bytes]) -> None:
    with child:
        child.kill()
