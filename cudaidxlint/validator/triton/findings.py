"""Tries each version of a finding's kernel at a small size and at the witness, and judges what they did."""

from __future__ import annotations

import sys
from collections.abc import Iterator, Sequence
from functools import partial
from importlib.util import find_spec
from pathlib import Path
from typing import NamedTuple

from cudaidxlint.source.text import read_bytes
from cudaidxlint.trace.site import Site
from cudaidxlint.validator.bench import Bench, Pending, Result
from cudaidxlint.validator.generate.subjects import Project, Subject
from cudaidxlint.validator.judge import Judgement
from cudaidxlint.validator.observation import Observation, what_went_wrong
from cudaidxlint.validator.runner import Runner
from cudaidxlint.validator.triton.excerpt import Unfit, cut
from cudaidxlint.validator.triton.job import Job
from cudaidxlint.validator.triton.workload import Workload, workload

_SECONDS = 180
_BAD, _FIXED, _WRONG = "bad.py", "fixed.py", "wrong*.py"


class Version(NamedTuple):
    name: str
    role: str
    """`bad`, `fixed` or `wrong`."""
    module: str


class Runs(NamedTuple):
    version: Version
    small: Observation
    large: Observation


def new_runner() -> Runner:
    return Runner((sys.executable, "-m", "cudaidxlint.validator.triton.worker"), _SECONDS)


def cases_in(folder: Path) -> list[Path]:
    """The `bad.py` of the folder, or of those in it, where a `fixed.py` stands beside it."""
    found = (*folder.glob(_BAD), *sorted(folder.glob(f"*/{_BAD}"))) if folder.is_dir() else ()
    return [path for path in found if path.with_name(_FIXED).is_file()]


def start(subjects: Sequence[Subject], project: Project, bench: Bench, runner: Runner) -> list[Pending]:
    return [Pending(each.name, partial(_result, each, project, bench, runner)) for each in subjects]


def _result(subject: Subject, project: Project, bench: Bench, runner: Runner) -> Result:
    result = partial(Result, subject.name, subject.finding.rule, witness=str(subject.finding.witness))
    try:
        site = next((site for site in subject.sites if site.launch and site.launch.span and site.launch.kernel), None)
        if site is None:
            raise Unfit("no launch of the kernel was found, so its grid and arguments are not known")
        if subject.finding.rule == "narrow-loop-counter":
            raise Unfit("a loop whose counter wraps might not end")
        assert site.launch
        flags = {symbol: value for symbol, value in site.values.items() if symbol.kind == "flag"}
        sizes = [workload(site.trace, site.launch, given) for given in (flags, site.values)]
        folder = bench.choices.keep / subject.name.replace("/", "_").strip("._") if bench.choices.keep else None
        versions = list(_versions(subject, site, project, folder or bench.new_folder()))
        if bench.choices.compile_only:
            raise Unfit("Triton compiles a kernel at its launch, which needs a GPU")
        if not (find_spec("triton") and find_spec("torch")):
            raise Unfit("it needs Triton and PyTorch in the environment of cudaidxlint")
    except Unfit as obstacle:
        return result(Judgement("cannot run", str(obstacle)))
    runs = [_run(runner, site.launch.name, version, versions, sizes) for version in versions]
    notes = (f"small is {sizes[0]}", f"large is {sizes[1]}", *(line for each in runs for line in _lines(each)))
    return result(judge(runs, is_launch=site.step is None), kept=folder, notes=notes)


def _versions(subject: Subject, site: Site, project: Project, folder: Path) -> Iterator[Version]:
    assert site.launch and site.launch.kernel
    path, name = site.launch.kernel.span.path, site.launch.name
    overlays = [("as written", "bad", {}), *[("--fix", "fixed", project.edited)] * subject.is_fixed]
    if Path(path) in cases_in(Path(path).parent):
        others = [
            (Path(path).with_name(_FIXED), "fixed"),
            *((p, "wrong") for p in sorted(Path(path).parent.glob(_WRONG))),
        ]
        overlays += [(other.name, role, {path: read_bytes(str(other))}) for other, role in others]
    folder.mkdir(parents=True, exist_ok=True)
    for number, (title, role, overlay) in enumerate(overlays):
        module = folder / f"{role}_{number}.py"
        module.write_text(cut(path, name, {**project.contents, **overlay}), encoding="utf-8")
        yield Version(title, role, str(module.resolve()))


def _run(runner: Runner, name: str, version: Version, versions: list[Version], sizes: list[Workload]) -> Runs:
    """The last fix is the reference, which is a person's where there is one."""
    reference = next((each.module for each in reversed(versions) if each.role == "fixed"), "")
    small, large = (runner.run(Job(name, size, version.module, reference, size is sizes[0])) for size in sizes)
    return Runs(version, small, large)


def _lines(runs: Runs) -> Iterator[str]:
    for size, seen in (("small", runs.small), ("large", runs.large)):
        problem = what_went_wrong(seen)
        word = "not judged" if seen.obstacle else "refuted" if runs.version.role == "wrong" else "wrong"
        yield f"{runs.version.name} at {size}: " + (
            f"{word}; {problem}" if problem else "idle" if seen.idle else "right"
        )


def judge(runs: Sequence[Runs], *, is_launch: bool) -> Judgement:
    """The first version is the one as written."""
    bad, fixes = runs[0], [each for each in runs if each.version.role == "fixed"]
    if problem := what_went_wrong(bad.small):
        return Judgement("cannot run", f"at a small size already, {problem}")
    for each in runs:
        if obstacle := each.small.obstacle or each.large.obstacle:
            return Judgement("cannot run", obstacle)
    for fix in fixes:
        if problem := what_went_wrong(fix.small) or what_went_wrong(fix.large):
            return Judgement("not confirmed", f"{fix.version.name} is wrong: {problem}")
    is_wrong = bool(what_went_wrong(bad.large))
    if not fixes:
        if is_launch and "illegal" not in bad.large.failure and (is_wrong or bad.large.idle > bad.small.idle):
            return Judgement("reproduced", bad.large.failure or "the launch does nothing")
        reason = "there is no fix to compare it with"
        return Judgement("cannot run", f"it fails, but {reason}") if is_wrong else Judgement("not reproduced", reason)
    if not is_wrong:
        is_idle = bad.large.idle
        return (
            Judgement("cannot run", "it writes nothing with these inputs") if is_idle else Judgement("not reproduced")
        )
    for each in runs:
        if each.version.role == "wrong" and not (what_went_wrong(each.small) or what_went_wrong(each.large)):
            return Judgement("not confirmed", f"{each.version.name} is listed as a wrong fix, but is right")
    return Judgement("reproduced and fixed")
