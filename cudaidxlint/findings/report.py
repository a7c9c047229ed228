"""The result of a run."""

from __future__ import annotations

from collections import Counter
from typing import NamedTuple

from cudaidxlint.findings.model import Finding
from cudaidxlint.findings.parts import Part
from cudaidxlint.workspace.problems import Problem


class Count(NamedTuple):
    seen: int = 0
    analysed: int = 0


class Operations(NamedTuple):
    """The 32-bit index steps."""

    proved: int = 0
    reported: int = 0
    undecided: int = 0


class Report(NamedTuple):
    findings: tuple[Finding, ...] = ()
    """Sorted by place. Paths are absolute."""
    problems: tuple[Problem, ...] = ()
    files: tuple[str, ...] = ()
    """The files that were to be linted."""
    launches: Count = Count()
    builtins: Count = Count()
    operations: Operations = Operations()
    skipped_targets: tuple[str, ...] = ()
    """The targets that were not linted for, though some code is written for them."""
    suppressed: int = 0
    known: int = 0
    """The findings left out because the baseline or the older revision has them."""
    failing: bool = False
    """A finding is at the `fail-on` level or above."""
    parts: tuple[Part, ...] = ()
    """Internal: what the findings were merged from, for baselines."""
    hidden: int = 0
    """The findings left out because they are below `min-level`."""
    undecided: tuple[tuple[str, str, int], ...] = ()
    """How many steps are undecided, by file and reason."""

    @property
    def reasons(self) -> dict[str, int]:
        """How many steps are undecided for each reason, the commonest first."""
        counts: Counter[str] = Counter()
        for _, reason, count in self.undecided:
            counts[reason] += count
        return dict(sorted(counts.items(), key=lambda item: (-item[1], item[0])))

    @property
    def complete(self) -> bool:
        """No file that was to be linted failed."""
        return not any(problem.kind == "file" for problem in self.problems)
