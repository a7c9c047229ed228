"""The verdict on one step, in words."""

from __future__ import annotations

from typing import NamedTuple

from cudaidxlint.source.places import Location


class Explanation(NamedTuple):
    location: Location
    code: str
    status: str
    """`proved`, `reported` or `undecided`."""
    summary: str
    reason: str
    """Why it is undecided, as `operations.reasons` names it."""
    context: str
    """The functions that it was reached through, innermost first."""
    facts: tuple[str, ...]
    assumptions: tuple[str, ...]

    def __str__(self) -> str:
        status = f"{self.status} [{self.reason}]" if self.reason else self.status
        lines = [f"{self.code} is {status}: {self.summary}", f"  in {self.context}"]
        lines += (f"  given {fact}" for fact in self.facts)
        lines += (f"  assuming {assumption}" for assumption in self.assumptions)
        return "\n".join(lines)
