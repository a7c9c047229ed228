"""Take a case from its folder to its result."""

from __future__ import annotations

from concurrent.futures import Future
from functools import partial
from pathlib import Path

from cudaidxlint.errors import LintError
from cudaidxlint.source.text import read_bytes, require_text
from cudaidxlint.validator.bench import Bench, Pending, Result
from cudaidxlint.validator.case import BAD, FIXED, Case, Host
from cudaidxlint.validator.casefile import load_case
from cudaidxlint.validator.compile.products import BuildError, MissingCompiler, Program
from cudaidxlint.validator.judge import Judgement, Role, Trial, untried
from cudaidxlint.validator.opinion import Opinion
from cudaidxlint.validator.trial import Programs, Version, try_case


def cases_in(folder: Path) -> list[Case]:
    """That of the folder itself, or else those of the folders in it."""
    found = [folder] if (folder / "case.toml").exists() else sorted(path.parent for path in folder.glob("*/case.toml"))
    return [load_case(path) for path in found]


def start(case: Case, opinion: Opinion, bench: Bench) -> Pending:
    builds: dict[str, Future[Program]] = {}

    def build(name: str, source: str) -> Future[Program]:
        if source not in builds:
            builds[source] = bench.compilers.submit(bench.builder.program, case, name, source)
        return builds[source]

    files: list[tuple[str, Role]] = [(BAD, "bad")]
    files += [(FIXED, "fixed")] if case.has_fix else []
    versions = [(name, role, build(name, _read(case.folder / name))) for name, role in files]
    if opinion.fix:
        versions.append((opinion.fix[0], "automatic", build(*opinion.fix)))
    versions += [(fix.file, "wrong", build(fix.file, _read(case.folder / fix.file))) for fix in case.wrong]
    reference = build(case.reference, _read(case.folder / case.reference)) if case.reference else None
    checks = bench.compilers.submit(bench.builder.checks, case)
    unoptimised = partial(bench.builder.program, case, BAD, _read(case.folder / BAD), optimise=False)
    name, on_host = case.folder.resolve().name, isinstance(case.entry, Host)

    def result() -> Result:
        trials: list[Trial] = []
        try:
            checks.result()
            built = [Version(name, role, future.result()) for name, role, future in versions]
            programs = Programs(built, reference.result() if reference else None, unoptimised)
            if bench.choices.compile_only:
                judgement = Judgement("compiled")
            else:
                judgement, trials = try_case(case, programs, bench, opinion.disagreement)
        except MissingCompiler as error:
            judgement = untried(case, str(error))
        except BuildError as error:
            judgement = untried(case, f"does not compile: {error}")
        return Result(name, case.rule, judgement, opinion.witness, case, tuple(trials), on_host)

    return Pending(name, result)


def _read(path: Path) -> str:
    try:
        return require_text(read_bytes(str(path))).decode("utf-8-sig", errors="replace")
    except LintError as error:
        raise LintError(f"{path}: {error}") from None
