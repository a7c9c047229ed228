"""Makes one finding of each cause, from the executions that met it."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterable
from math import prod

from cudaidxlint.findings.explanation import Explanation
from cudaidxlint.findings.model import Finding, Label
from cudaidxlint.findings.nearness import memory_of
from cudaidxlint.judge.outcomes import Candidate, Outcome, Result, gravity
from cudaidxlint.limits import MUCH_NEARER
from cudaidxlint.workspace.levels import LEVELS


def merge(outcomes: Iterable[Outcome], targets: frozenset[str]) -> Result:
    causes: dict[object, list[Candidate]] = {}
    operations: dict[tuple[str, tuple[int, int]], str] = {}
    explanations: list[Explanation] = []
    gaps: set[Label] = set()
    for outcome in outcomes:
        for candidate in outcome.candidates:
            causes.setdefault(candidate.cause, []).append(candidate)
        for path in targets.intersection(outcome.operations):
            for span, status in outcome.operations[path].items():
                if (known := operations.setdefault((path, span), status)) != status:
                    operations[path, span] = max(known, status, key=gravity)
        explanations += outcome.explanations
        gaps.update(gap for gap in outcome.gaps if gap.location.path in targets)
    causes = {cause: group for cause, group in causes.items() if not _is_superseded(group[0], operations)}
    findings = [_one(group) for group in _joined(causes) if any(not targets.isdisjoint(c.files) for c in group)]
    worst = {each.location: each for each in sorted(explanations, key=lambda each: gravity(each.status))}
    return Result(
        tuple(sorted(findings, key=lambda finding: (finding.location, finding.rule))),
        Counter((path, status) for (path, _), status in operations.items()),
        tuple(sorted(gaps)),
        tuple(sorted(worst.values())),
    )


def _is_superseded(candidate: Candidate, operations: dict[tuple[str, tuple[int, int]], str]) -> bool:
    """A step that is undecided in one context needs no listing if another has a witness for it."""
    steps = (operations.get((step.path, (step.start_byte, step.end_byte))) for step in candidate.finding.steps)
    return candidate.cause[2] == "undecided" and set(steps) == {"reported"}


def _joined(causes: dict[object, list[Candidate]]) -> list[list[Candidate]]:
    """A line may fail for one cause in one context and for another in the next. It stays with the more severe."""
    owners: dict[object, object] = {}
    groups: dict[object, list[Candidate]] = {}
    for candidate in sorted((candidate for group in causes.values() for candidate in group), key=_rank):
        location = candidate.finding.location
        stands_alone = candidate.cause[2] in ("launch", "undecided")
        line = (*location[:2], candidate.finding.rule == "launch-limit")
        owner = candidate.cause if stands_alone else owners.setdefault(line, candidate.cause)
        groups.setdefault(owner, []).append(candidate)
    # Notes must not bury the rest: those of a function make one, and so do those of a file that read the same.
    by_function = _notes_together(groups.values(), lambda finding: finding.function or finding.location)
    return _notes_together(by_function, lambda finding: finding.message)


def _notes_together(groups: Iterable[list[Candidate]], key: Callable[[Finding], object]) -> list[list[Candidate]]:
    joined: dict[object, list[Candidate]] = {}
    for number, group in enumerate(groups):
        best = group[0].finding
        joined.setdefault((best.location.path, key(best)) if best.level == "note" else number, []).extend(group)
    return [sorted(group, key=_rank) for group in joined.values()]


def _rank(candidate: Candidate) -> tuple[object, ...]:
    finding = candidate.finding
    severity = (finding.witness is None, -LEVELS.index(finding.level), candidate.remoteness)
    return (*severity, *finding.location[:2], _memory(finding), finding.location, finding.flow, candidate.cause)


def _memory(finding: Finding) -> int:
    return memory_of(finding.needs) if finding.needs else 0


def _worst(findings: list[Finding]) -> Finding:
    """The first of the gravest, unless far less memory meets another. It has the gravest level either way."""
    first = findings[0]
    if first.level == "note":
        return first
    rivals = [
        each for each in findings if each.witness and each.level != "note" and (first.unusual or not each.unusual)
    ]
    least = min(map(_memory, rivals), default=0)
    near = [each for each in rivals if _memory(each) <= MUCH_NEARER * least] or [first]
    sooner = (each for each in near if _breaks_sooner(each, near[0]))
    return next(sooner, near[0])._replace(level=first.level)


def _breaks_sooner(finding: Finding, other: Finding) -> bool:
    """Where no buffer tells them apart, `n * n * m` is still worse than `n * m`."""
    if not (finding.witness and other.witness and other.needs and other.needs.bytes is None):
        return False
    own, others = dict(finding.witness.sizes), dict(other.witness.sizes)
    return own.keys() == others.keys() and MUCH_NEARER * prod(own.values()) < prod(others.values())


def _one(group: list[Candidate]) -> Finding:
    others = [candidate.finding for candidate in group]
    best = _worst(others)
    related = {label.location: label for label in best.related}
    steps = dict.fromkeys(best.steps)
    for other in others:
        if other.witness or not best.witness:
            steps.update(dict.fromkeys(other.steps))
            if other.location[:2] != best.location[:2]:
                related.setdefault(other.location, Label(other.location, other.message))
            for label in other.related:
                related.setdefault(label.location, label)
    kernels = sorted({name for finding in others for name in finding.kernels})
    return best._replace(related=tuple(sorted(related.values())), kernels=tuple(kernels), steps=tuple(steps))
