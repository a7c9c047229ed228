"""The child process that makes one run: a pickled `Job` comes in on stdin, and an `Observation` goes out on stdout."""

from __future__ import annotations

import os
import pickle
import sys
import time

from cupy.cuda import Event, driver, get_elapsed_time, runtime

from cudaidxlint.validator.build import Library, Module
from cudaidxlint.validator.memory import Buffers, NoRoom
from cudaidxlint.validator.observation import Observation, what_went_wrong
from cudaidxlint.validator.programs import KernelProgram, LauncherProgram
from cudaidxlint.validator.runner import Job

# The two differ, so that a version which reads a guard band disagrees even with itself as the reference.
_PATTERN, _REFERENCE_PATTERN = 0xA5, 0x25
_MOST_TIMINGS, _TIMING_MILLISECONDS = 20, 100
_CUDA_ERRORS = (runtime.CUDARuntimeError, driver.CUDADriverError)


def observe(job: Job) -> Observation:
    try:
        buffers = Buffers(job.case, job.size, job.checks)
        idle = False
        if job.reference:
            seen = _attempt(job, job.reference, buffers, _REFERENCE_PATTERN, 0)
            if seen.failure or seen.stopped or seen.strayed or seen.refusal is not None:
                return Observation(obstacle=f"the reference fails too: {what_went_wrong(seen.only_strays())}")
            buffers.keep_as_right([damage.buffer for damage in seen.damage])
            idle = not seen.damage
    except NoRoom as error:
        return Observation(obstacle=str(error))
    except _CUDA_ERRORS as error:
        return Observation(obstacle=f"the buffers could not be made: {error}")
    seen = _attempt(job, job.program, buffers, _PATTERN, job.case.tolerance)._replace(idle=idle)
    if not job.case.knows_output:
        seen = seen.only_strays()
    if job.timed and not what_went_wrong(seen):
        seen = seen._replace(milliseconds=_time(_load(job, job.program, buffers, watched=False), buffers))
    return seen


def _load(job: Job, program: Module | Library, buffers: Buffers, *, watched: bool) -> KernelProgram | LauncherProgram:
    if isinstance(program, Library):
        return LauncherProgram(program, buffers)
    return KernelProgram(program, job.case, job.size, buffers, watched=watched)


def _attempt(job: Job, program: Module | Library, buffers: Buffers, pattern: int, tolerance: float) -> Observation:
    buffers.fill(pattern)
    runtime.deviceSynchronize()
    stage = "launch failed"
    try:
        loaded = _load(job, program, buffers, watched=True)
        start = time.monotonic()
        loaded.start()
        stage = "fault"
        runtime.deviceSynchronize()
        return loaded.outcome()._replace(seconds=time.monotonic() - start, damage=buffers.damage(tolerance))
    except _CUDA_ERRORS as error:
        return Observation(failure=f"{stage}: {str(error).partition(':')[0]}")


def _time(program: KernelProgram | LauncherProgram, buffers: Buffers) -> float:
    """The fastest of a few launches, each on fresh buffers."""
    times: list[float] = []
    while len(times) < _MOST_TIMINGS and sum(times) < _TIMING_MILLISECONDS:
        buffers.fill(_PATTERN)
        start, end = Event(), Event()
        start.record()
        program.start()
        end.record()
        end.synchronize()
        times.append(get_elapsed_time(start, end))
    return min(times)


def main() -> None:
    # What the program under test prints must not mix with the answer.
    answer = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)
    runtime.free(0)  # Starts CUDA while an earlier run is still going.
    if job := sys.stdin.buffer.read():
        pickle.dump(observe(pickle.loads(job)), answer)
        answer.flush()
    os._exit(0)  # After a fault, CuPy's clean-up would only raise it again.


if __name__ == "__main__":
    main()
