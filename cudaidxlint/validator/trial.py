"""Run the compiled versions of a case at its sizes, and judge."""

from __future__ import annotations

import subprocess
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import NamedTuple

from cudaidxlint.validator.arithmetic import evaluate
from cudaidxlint.validator.bench import Bench
from cudaidxlint.validator.case import ABOVE, BAD, BELOW, BEYOND, Case, Host
from cudaidxlint.validator.compile.harness import REFUSED
from cudaidxlint.validator.compile.products import BuildError, Executable, Program
from cudaidxlint.validator.judge import Judgement, Role, Trial, failures, judge
from cudaidxlint.validator.observation import Observation
from cudaidxlint.validator.runner import Job

_HOST_SECONDS = 20


class Version(NamedTuple):
    name: str
    role: Role
    program: Program


class Programs(NamedTuple):
    versions: Sequence[Version]
    """The bad one comes first."""
    reference: Program | None = None
    unoptimised: Callable[[], Program] | None = None
    """Builds the bad version once more, which is needed only if nothing went wrong with it."""


def try_case(case: Case, programs: Programs, bench: Bench, disagreement: str = "") -> tuple[Judgement, list[Trial]]:
    reference = programs.reference
    # `beyond` tells a fix from the reference, so it is left out while there is no other fix.
    has_other = case.threshold or any(version.program != reference for version in programs.versions[1:])
    sizes = [size for size in case.sizes if has_other or size != BEYOND]
    trials: list[Trial] = []
    for version in programs.versions:
        trials.append(_trial(case, version, reference, sizes, bench))
        if _is_lost(case, trials[-1]):
            break
    else:
        if programs.unoptimised and not failures(case, trials[0]):
            with suppress(BuildError):
                plain = Version(f"{BAD} unoptimised", "unoptimised", programs.unoptimised())
                trials.append(_trial(case, plain, reference, (BELOW, ABOVE), bench))
    return judge(case, trials, disagreement), trials


def _trial(case: Case, version: Version, reference: Program | None, sizes: Sequence[str], bench: Bench) -> Trial:
    name, role, program = version
    runs: dict[str, Observation] = {}
    trial = Trial(name, role, runs, is_reference=role == "fixed" and program == reference)
    for size in sizes:
        if isinstance(program, Executable):
            runs[size] = _on_host(case, size, program)
        else:
            assert not isinstance(reference, Executable)
            timed = size == BELOW and role in ("bad", "fixed", "automatic")
            runs[size] = bench.runner.run(Job(case, size, bench.builder.checks(case), program, reference, timed))
        if not case.threshold and _is_lost(case, trial):
            break
    return trial


def _is_lost(case: Case, trial: Trial) -> bool:
    """No further run can lead to a verdict."""
    fails_control = trial.role == "bad" and BELOW in failures(case, trial)
    return fails_control or any(seen.obstacle or seen.unfinished for seen in trial.runs.values())


def _on_host(case: Case, size: str, program: Executable) -> Observation:
    host, values = case.entry, case.sizes[size]
    assert isinstance(host, Host)
    try:
        command = [program.path, *map(str, values.values())]
        done = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, timeout=_HOST_SECONDS)
    except subprocess.TimeoutExpired:
        return Observation(obstacle=f"no answer within {_HOST_SECONDS} s")
    answer = done.stdout.decode(errors="replace").rstrip().rpartition("\n")[2]
    if answer == REFUSED:
        return Observation(refusal="it throws")
    if done.returncode or not answer.lstrip("-").isdecimal():
        return Observation(failure=f"crashed with status {done.returncode}")
    least, most = evaluate(host.least, values), evaluate(host.most, values)
    if least <= int(answer) <= most:
        return Observation()
    wanted = f"instead of {most:,}" if least == most else f"where {least:,} to {most:,} are allowed"
    return Observation(failure=f"gives {int(answer):,} {wanted}")
