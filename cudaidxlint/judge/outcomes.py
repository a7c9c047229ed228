"""What the judge gives back. Importing this loads nothing heavy."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING, Literal, NamedTuple, TypeAlias

from cudaidxlint.findings.explanation import Explanation
from cudaidxlint.findings.model import Finding, Label

if TYPE_CHECKING:
    from cudaidxlint.trace.site import Site

Status: TypeAlias = Literal["proved", "undecided", "reported"]


class Candidate(NamedTuple):
    """A finding in one calling context. Those with the same cause are merged."""

    finding: Finding
    cause: tuple[str, int, str]
    """A path, a byte of that file or else -1, and a word."""
    remoteness: int
    """0 for an everyday shape, 1 for an odd one, 2 for one with an unusual size, and 3 for a remote one."""
    files: frozenset[str]
    """The files that its chain touches."""
    site: Site | None = None
    """It leaves its task only under `Options.keeps_traces`."""
    repeats: bool = False
    """An earlier one says the same, so it is here only for its site."""


class Outcome(NamedTuple):
    candidates: tuple[Candidate, ...]
    operations: Mapping[str, Mapping[tuple[int, int], str]]
    """The 32-bit index steps, by file and byte range: `proved`, `reported`, or the reason for which it is neither."""
    reached: frozenset[tuple[str, int]]
    gaps: tuple[Label, ...]
    """The places at which the analysis ran out of its budget."""
    passed_over: tuple[tuple[tuple[str, int], str], ...] = ()
    """The functions of which a call was left out, each with the name of its reason, if it has one."""
    explanations: tuple[Explanation, ...] = ()
    costs: tuple[tuple[tuple[str, str], int], ...] = ()
    """The work that went into each large kernel, by its file and name."""

    def without_traces(self) -> Outcome:
        """What the same task gives when it keeps none."""
        return self._replace(candidates=tuple(each._replace(site=None) for each in self.candidates if not each.repeats))


class Result(NamedTuple):
    findings: tuple[Finding, ...]
    """Those whose chain touches a target, sorted by place. Paths are absolute."""
    operations: Mapping[tuple[str, str], int]
    """How many steps each file has that are `proved`, `reported`, or undecided for each reason."""
    gaps: tuple[Label, ...]
    explanations: tuple[Explanation, ...] = ()


def gravity(standing: str) -> tuple[int, str]:
    """A step that has several contexts gets the gravest of its outcomes."""
    return {"proved": 0, "reported": 2}.get(standing, 1), standing
