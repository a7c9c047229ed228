"""What the judge works from, and what it has worked out so far."""

from __future__ import annotations

from typing import Any

from cudaidxlint.trace.records import Trace
from cudaidxlint.workspace.inputs import Options, Sources


class Inquiry:
    """The judging of one trace."""

    def __init__(self, trace: Trace, options: Options, sources: Sources, *, has_unseen_launch: bool = False) -> None:
        self.trace = trace
        self.terms = trace.terms
        self.options = options
        self.sources = sources
        self.has_unseen_launch = has_unseen_launch
        """The entry is a kernel that some host code mentions."""
        self.answers: dict[object, Any] = {}
        self.solving = 0
        """The steps of propagation so far."""
        self.ran_out = False
        """Some question was left open for want of budget."""
