"""What the judge gives back. Importing this loads nothing heavy."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING, Literal, NamedTuple, TypeAlias

from cudaidxlint.findings.model import Finding, Label

if TYPE_CHECKING:
    from cudaidxlint.trace.site import Site

Status: TypeAlias = Literal["proved", "undecided", "reported"]


class Candidate(NamedTuple):
    """A finding in one calling context. Those with the same cause are merged."""

    finding: Finding
    cause: tuple[str, int, str]
    remoteness: int
    files: frozenset[str]
    """The files that its chain touches."""
    site: Site | None = None
    """It leaves its task only under `Options.keeps_traces`."""


class Outcome(NamedTuple):
    candidates: tuple[Candidate, ...]
    operations: Mapping[str, Mapping[tuple[int, int], Status]]
    """The 32-bit index steps, by file and byte range."""
    reached: frozenset[tuple[str, int]]
    gaps: tuple[Label, ...]
    """The places at which the analysis ran out of its budget."""


class Result(NamedTuple):
    findings: tuple[Finding, ...]
    """Those whose chain touches a target, sorted by place. Paths are absolute."""
    operations: Mapping[Status, int]
    gaps: tuple[Label, ...]
