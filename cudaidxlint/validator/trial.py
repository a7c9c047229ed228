"""Take one case from its folder to its result: lint it, compile its versions, run them and judge."""

from __future__ import annotations

from concurrent.futures import Executor, Future
from pathlib import Path
from typing import NamedTuple

from cudaidxlint.errors import LintError
from cudaidxlint.source.text import read_bytes, require_text
from cudaidxlint.validator.build import BuildError, Library, MissingCompiler, Module, build, build_checks
from cudaidxlint.validator.case import ABOVE, BAD, BELOW, BEYOND, FIXED, Case
from cudaidxlint.validator.judge import Judgement, Role, Trial, failures, judge, untried
from cudaidxlint.validator.linting import Opinion
from cudaidxlint.validator.runner import Job, Runner
from cudaidxlint.validator.toolkit import Toolkit


class Result(NamedTuple):
    name: str
    rule: str
    judgement: Judgement
    witness: str = ""
    case: Case | None = None
    trials: tuple[Trial, ...] = ()


class Bench(NamedTuple):
    """What the cases of one command share."""

    toolkit: Toolkit
    compilers: Executor
    runner: Runner
    scratch: Path


class _Version(NamedTuple):
    name: str
    role: Role
    source: str
    program: Future[Module | Library]


class Experiment:
    """It starts to compile at once, so that later cases are ready when the GPU is."""

    def __init__(self, name: str, case: Case, opinion: Opinion, bench: Bench) -> None:
        self.name = name
        self._case, self._opinion, self._bench = case, opinion, bench
        self._programs: dict[str, Future[Module | Library]] = {}
        self._checks = bench.compilers.submit(build_checks, case, bench.toolkit)
        self._reference = self._version(case.reference, "fixed") if case.reference else None
        self._versions = [self._version(BAD, "bad")]
        if (case.folder / FIXED).exists():
            self._versions.append(self._version(FIXED, "fixed"))
        if opinion.fix:
            flags, source = opinion.fix
            self._versions.append(self._version(flags, "automatic", source))
        self._versions += [self._version(fix.file, "wrong") for fix in case.wrong]

    def result(self, *, compile_only: bool) -> Result:
        trials: list[Trial] = []
        try:
            self._checks.result()
            for future in self._programs.values():
                future.result()
            if compile_only:
                judgement = Judgement("compiled")
            else:
                trials = self._trials()
                judgement = judge(self._case, trials, self._opinion.disagreement)
        except MissingCompiler as error:
            judgement = untried(self._case, str(error))
        except BuildError as error:
            judgement = untried(self._case, f"does not compile: {error}")
        return Result(self.name, self._case.rule, judgement, self._opinion.witness, self._case, tuple(trials))

    def _version(self, name: str, role: Role, source: str | None = None) -> _Version:
        if source is None:
            source = _read(self._case.folder / name)
        if source not in self._programs:
            bench = self._bench
            self._programs[source] = bench.compilers.submit(
                build, self._case, name, source, bench.toolkit, bench.scratch
            )
        return _Version(name, role, source, self._programs[source])

    def _trials(self) -> list[Trial]:
        case, bad, reference = self._case, self._versions[0], self._reference
        trials = []
        for version in self._versions:
            same = reference is not None and version.role == "fixed" and version.source == reference.source
            trials.append(self._trial(version.name, version.role, version.program.result())._replace(is_reference=same))
            if any(seen.obstacle for seen in trials[-1].runs.values()):
                return trials
        if not failures(case, trials[0]):
            plain = build(case, bad.name, bad.source, self._bench.toolkit, self._bench.scratch, optimise=False)
            trials.append(self._trial(f"{bad.name} -G", "unoptimised", plain, (ABOVE,)))
        return trials

    def _trial(self, name: str, role: Role, program: Module | Library, sizes: tuple[str, ...] = ()) -> Trial:
        reference = self._reference.program.result() if self._reference else None
        runs = {}
        for size in sizes or self._sizes():
            timed = size == BELOW and role != "wrong"
            runs[size] = self._bench.runner.run(Job(self._case, size, self._checks.result(), program, reference, timed))
        return Trial(name, role, runs)

    def _sizes(self) -> tuple[str, ...]:
        """`beyond` tells a fix from the reference, so it is left out while there is no other fix."""
        reference = self._reference and self._reference.source
        needed = self._case.threshold or any(version.source != reference for version in self._versions[1:])
        return tuple(size for size in self._case.sizes if needed or size != BEYOND)


def _read(path: Path) -> str:
    try:
        return require_text(read_bytes(str(path))).decode("utf-8-sig", errors="replace")
    except LintError as error:
        raise LintError(f"{path}: {error}") from None
