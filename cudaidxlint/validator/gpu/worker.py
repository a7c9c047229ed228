"""The child process that runs one version of a case at one size."""

from __future__ import annotations

import time

from cupy.cuda import Event, driver, get_elapsed_time, runtime

from cudaidxlint.validator.case import ABOVE
from cudaidxlint.validator.compile.products import Library, Module
from cudaidxlint.validator.gpu.buffers import Buffers
from cudaidxlint.validator.gpu.mapping import MappingError
from cudaidxlint.validator.gpu.programs import KernelProgram, LauncherProgram
from cudaidxlint.validator.observation import REFERENCE_FAILS, Observation, what_went_wrong
from cudaidxlint.validator.placement import NoRoom
from cudaidxlint.validator.runner import Job, serve

# The two differ, so that a version which reads a guard band disagrees even with itself as the reference.
_PATTERN, _REFERENCE_PATTERN = 0xA5, 0x25
_MOST_TIMINGS, _TIMING_MILLISECONDS = 20, 100
_CUDA_ERRORS = (runtime.CUDARuntimeError, driver.CUDADriverError, MappingError)


def observe(job: Job) -> Observation:
    try:
        buffers = Buffers(job.case, job.size, job.checks)
        seen = _compare(job, buffers)._replace(folded=buffers.folded)
        if not (seen.failure or seen.obstacle):
            buffers.close()
    except NoRoom as error:
        return Observation(obstacle=str(error))
    except _CUDA_ERRORS as error:
        return Observation(obstacle=f"the buffers could not be made: {error}")
    return seen


def _compare(job: Job, buffers: Buffers) -> Observation:
    case, idle = job.case, False
    if job.reference:
        seen = _attempt(job, job.reference, buffers, _REFERENCE_PATTERN, 0)
        if seen.failure or seen.strayed or seen.refusal is not None:
            return Observation(obstacle=f"{REFERENCE_FAILS}: {what_went_wrong(seen.only_strays())}")
        if seen.stopped:
            is_other = job.size == ABOVE and job.program != job.reference
            alone = _attempt(job, job.program, buffers, _PATTERN, 0).only_strays() if is_other else Observation()
            late = Observation(obstacle="the reference was still in a loop when the watchdog stopped it")
            return (alone if alone.failure or alone.strayed else late)._replace(unfinished=True)
        buffers.keep_as_right([damage.buffer for damage in seen.damage])
        idle = not seen.damage
    seen = _attempt(job, job.program, buffers, _PATTERN, case.tolerance)._replace(idle=idle)
    if not case.knows_output:
        seen = seen.only_strays()
    if job.reference and seen.damage and not seen.stopped and not case.threshold:
        again = _attempt(job, job.reference, buffers, _PATTERN, case.tolerance)
        if again.failure or again.stopped:
            return Observation(obstacle=f"{REFERENCE_FAILS}: {what_went_wrong(again.only_strays())}")
        seen = seen.beyond_noise(again)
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
        seen = loaded.outcome()._replace(seconds=time.monotonic() - start, damage=buffers.damage(tolerance))
        return seen.within_spare() if job.case.spare else seen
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


if __name__ == "__main__":
    runtime.free(0)  # Starts CUDA while an earlier run is still going.
    serve(observe)
