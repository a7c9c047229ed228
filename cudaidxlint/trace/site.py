"""Where in a trace a finding fails. It is what the validator is given."""

from __future__ import annotations

from collections.abc import Mapping
from typing import NamedTuple

from cudaidxlint.solver.terms import Symbol, Term
from cudaidxlint.trace.records import Launch, Path, Step, Trace, Use


class Site(NamedTuple):
    trace: Trace
    values: Mapping[Symbol, int]
    """The witness."""
    path: Path
    launch: Launch | None
    quantity: Term
    """What grows too large."""
    step: Step | None = None
    """None for a finding about a launch."""
    use: Use | None = None
