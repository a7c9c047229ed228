"""Worker processes. A crash or a hang in one costs only the job that it was doing."""

from __future__ import annotations

import os
import pickle
import sys
import threading
from collections import deque
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import TypeVar

from cudaidxlint.driver.failures import debugging
from cudaidxlint.driver.messages import TIMED_OUT, Failure, Job, Question
from cudaidxlint.errors import LintError

T = TypeVar("T")

# With `-m`, a worker would import modules from the folder that is being linted.
_BOOT = "import sys; sys.path[:] = sys.argv[1:]; from cudaidxlint.driver.worker import main; main()"


def available_cores() -> int:
    return len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1


class Worker:
    def __init__(self) -> None:
        import subprocess

        try:
            self._process = subprocess.Popen(
                [sys.executable, "-c", _BOOT, *sys.path],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=None if debugging() else subprocess.DEVNULL,
                env={**os.environ, "PYTHONHASHSEED": "0", "LIBCLANG_DISABLE_CRASH_RECOVERY": "1"},
                start_new_session=True,
            )
        except OSError as error:
            raise LintError(f"cannot start a worker process: {error.strerror}") from None

    @property
    def alive(self) -> bool:
        return self._process.poll() is None

    def do(self, job: Job, answer: Callable[[Question], object]) -> object:
        """The job's result, or a `Failure`."""
        requests, replies = self._process.stdin, self._process.stdout
        assert requests and replies
        outgoing: object = job
        while True:
            try:
                requests.write(pickle.dumps(outgoing))
                requests.flush()
                incoming = pickle.load(replies)
            except (OSError, EOFError, pickle.UnpicklingError):
                return Failure(self._cause_of_death(job))
            if not isinstance(incoming, Question):
                return incoming
            outgoing = answer(incoming)

    def kill(self) -> None:
        self._process.kill()

    def close(self) -> None:
        self.kill()
        with suppress(OSError), self._process:
            pass

    def _cause_of_death(self, job: Job) -> str:
        status = self._process.wait()
        if status in TIMED_OUT:
            return f"took longer than the limit of {job.timeout} s"
        return f"the worker crashed or ran out of memory ({f'signal {-status}' if status < 0 else f'status {status}'})"


class Pool:
    """Workers start when there is work for them, and stay for later calls."""

    def __init__(self, size: int) -> None:
        self._size = size
        self._workers: list[Worker | None] = []
        self.meanwhile: list[Callable[[], object]] = []
        """Chores for the next time that this process would only wait. They may never be done."""

    def start_early(self) -> None:
        """Lets one worker load its modules while this process loads its own."""
        if self._size > 1 and not self._workers:
            self._workers = [Worker()]

    def each(self, items: Sequence[T], action: Callable[[Worker, T], bool]) -> None:
        """Calls the action with each item, on one thread for each worker. It returns False to be given it again."""
        queue = deque(items)
        errors: list[BaseException] = []
        # Held while a worker starts, so that an interrupt finds every one of them.
        starting = threading.Lock()

        def serve(slot: int) -> None:
            try:
                while True:
                    with starting:
                        if errors or not queue:
                            return
                        item, worker = queue.popleft(), self._worker(slot)
                    if not action(worker, item):
                        queue.appendleft(item)
            except BaseException as error:
                errors.append(error)

        count = min(self._size, len(items))
        self._workers += [None] * (count - len(self._workers))
        threads = [threading.Thread(target=serve, args=(slot,), daemon=True) for slot in range(count)]
        try:
            for thread in threads:
                thread.start()
            while threads and self.meanwhile:
                self.meanwhile.pop()()
            for thread in threads:
                thread.join()
        except BaseException as error:
            errors.insert(0, error)
        if errors:
            with starting:
                self.close()
            for thread in filter(threading.Thread.is_alive, threads):
                thread.join()
            raise errors[0]

    def close(self) -> None:
        workers, self._workers = self._workers, []
        for worker in filter(None, workers):
            worker.kill()
        for worker in filter(None, workers):
            worker.close()

    def _worker(self, slot: int) -> Worker:
        worker = self._workers[slot]
        if worker is None or not worker.alive:
            if worker:
                worker.close()
            worker = self._workers[slot] = Worker()
        return worker
