"""From what the runs showed to a verdict."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Literal, NamedTuple, TypeAlias

from cudaidxlint.validator.case import ABOVE, BELOW, Case, Host, Kernel
from cudaidxlint.validator.observation import Damage, Observation, what_went_wrong

Role: TypeAlias = Literal["bad", "fixed", "automatic", "wrong", "unoptimised"]
"""`automatic` is what `--fix` makes of the bad version, and `unoptimised` is the bad version built with -G."""
Verdict: TypeAlias = Literal[
    "confirmed",
    "not confirmed",
    "masked by this compiler",
    "skipped",
    "reproduced and fixed",
    "reproduced",
    "not reproduced",
    "cannot run",
    "compiled",
]

_PASSES: frozenset[Verdict] = frozenset({"confirmed", "reproduced and fixed", "compiled"})
_UNTRIED: frozenset[Verdict] = frozenset({"skipped", "cannot run"})
_NO_OVERFLOW = ("launch failed", "Misaligned", "MISALIGNED")
"""Failures that a wrapped offset does not cause. Only a fix that ends them would show that they are the finding's."""
_HANG_MARGIN = 10
"""A stopped loop counts as endless only if the fixed version ends this many times sooner than the limit."""


class Trial(NamedTuple):
    """One version of a case, at each size."""

    name: str
    role: Role
    runs: Mapping[str, Observation]
    is_reference: bool = False
    """Its text is that of the reference."""


class Judgement(NamedTuple):
    verdict: Verdict
    reason: str = ""


def is_conclusive(judgement: Judgement) -> bool:
    return judgement.verdict not in {*_UNTRIED, "not reproduced"}


def exit_code(verdicts: Sequence[Verdict]) -> int:
    if any(verdict not in _PASSES | _UNTRIED for verdict in verdicts):
        return 1
    return 2 if _UNTRIED.intersection(verdicts) else 0


def problem(case: Case, trial: Trial, size: str) -> str:
    """What went wrong in one run. Empty if it was right."""
    seen = trial.runs[size]
    # Only the case's own fix has to be a guard. Other versions may be one, and so may the linter's fix in any case.
    is_linters = trial.role == "automatic" or (trial.role == "fixed" and isinstance(case.entry, Host))
    may_refuse = size in case.refuses or (is_linters and size != BELOW)
    must_refuse = may_refuse and (seen.refusal is not None or (trial.role == "fixed" and size in case.refuses))
    return what_went_wrong(seen, target=case.target, must_refuse=must_refuse)


def failures(case: Case, trial: Trial) -> list[str]:
    """The sizes at which a version was seen to be wrong."""
    return [size for size, seen in trial.runs.items() if not seen.obstacle and problem(case, trial, size)]


def untried(case: Case, reason: str) -> Judgement:
    return Judgement("skipped" if case.threshold else "cannot run", reason)


def judge(case: Case, trials: Sequence[Trial], disagreement: str = "") -> Judgement:
    """`disagreement` says how the linter's witness differs from the case's threshold."""
    bad = next(trial for trial in trials if trial.role == "bad")
    fixes = [trial for trial in trials if trial.role in ("fixed", "automatic")]
    bad = _without_races(bad, fixes)
    if BELOW in failures(case, bad):
        reason = f"{bad.name} is already wrong at the size `{BELOW}`: {problem(case, bad, BELOW)}"
        return Judgement("not confirmed" if case.threshold else "cannot run", reason)
    if not case.threshold and ABOVE in failures(case, bad) and bad.runs[ABOVE].unfinished:
        return Judgement("reproduced", "the fixed kernel had not faulted when the watchdog stopped it")
    for fix in fixes:
        for size in failures(case, fix):
            if fix.is_reference:
                reason = "two runs of the fixed kernel differ, so it has a race or reads outside its buffers"
                return untried(case, f"{reason}: {problem(case, fix, size)}")
            return Judgement("not confirmed", f"{fix.name} is wrong at the size `{size}`: {problem(case, fix, size)}")
    for trial in trials:
        for size, seen in trial.runs.items():
            if seen.obstacle and trial.role != "unoptimised":
                return untried(case, f"at the size `{size}`, {seen.obstacle}")
    if ABOVE not in failures(case, bad):
        return _not_seen(case, bad, trials)
    is_alone = isinstance(case.entry, Kernel) and not case.knows_output
    if is_alone and any(cause in bad.runs[ABOVE].failure for cause in _NO_OVERFLOW):
        return untried(case, f"at the size `{ABOVE}`, the arguments do not suit it: {bad.runs[ABOVE].failure}")
    if _only_slow(case, bad.runs[ABOVE], fixes):
        return untried(case, "a loop that might not end: the watchdog stopped it before anything went wrong")
    for trial in trials:
        if trial.role == "wrong" and not failures(case, trial):
            return Judgement("not confirmed", f"{trial.name} is listed as a wrong fix, but is right at every size")
    if disagreement:
        return Judgement("not confirmed", disagreement)
    return Judgement("confirmed" if case.threshold else "reproduced and fixed" if fixes else "reproduced")


def _without_races(bad: Trial, fixes: Sequence[Trial]) -> Trial:
    """A race need not show in every run, so one that showed in a fix's runs counts for the bad version's too."""
    if (seen := bad.runs.get(ABOVE)) is None:
        return bad
    racing = {name for fix in fixes for name in fix.runs.get(ABOVE, seen).unsteady}.difference(seen.unsteady)
    return bad._replace(runs={**bad.runs, ABOVE: seen.beyond_noise(Observation(tuple(map(Damage, racing))))})


def _not_seen(case: Case, bad: Trial, trials: Sequence[Trial]) -> Judgement:
    seen = bad.runs[ABOVE]
    plain = [trial for trial in trials if trial.role == "unoptimised"]
    # Without optimisation it is slower and rounds differently, so it needs its own control.
    if any(failures(case, trial) == [ABOVE] and not trial.runs[ABOVE].stopped for trial in plain):
        reason = f"{bad.name} goes wrong only when it is built without optimisation; signed overflow is undefined"
        return Judgement("masked by this compiler", reason)
    if case.threshold:
        return Judgement("not confirmed", f"{bad.name} is right above the threshold")
    unsteady = [name for trial in trials for name in trial.runs.get(ABOVE, seen).unsteady]
    blind = {
        "the kernel writes nothing with these inputs": seen.idle and not (seen.overran or seen.folded),
        "no address went wrong, and values cannot be compared, since two runs of the fixed kernel differ": unsteady,
        "no address went wrong, and the buffers are too large to compare all values": seen.folded,
        "no address went wrong, and the kernel writes beyond the lengths that the analysis found": seen.overran,
    }
    if reason := next(filter(blind.get, blind), ""):
        return Judgement("cannot run", reason)
    if not case.knows_output:
        return Judgement("not reproduced", "no fault and no stray write, and no fix to compare the output with")
    return Judgement("not reproduced", f"{bad.name} gives the right output at the size `{ABOVE}`")


def _only_slow(case: Case, seen: Observation, fixes: Sequence[Trial]) -> bool:
    if not seen.stopped or seen.strayed or not isinstance(case.entry, Kernel):
        return False
    return not any(fix.runs[ABOVE].seconds * _HANG_MARGIN < case.entry.loop_limit for fix in fixes)
