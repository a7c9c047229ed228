"""What the judge works from, and what it has worked out so far."""

from __future__ import annotations

from functools import cached_property
from typing import Any

from cudaidxlint.judge.extents import Buffers
from cudaidxlint.judge.shapes import Shapes
from cudaidxlint.solver.terms import bits
from cudaidxlint.trace.imprecision import Imprecision, Reason
from cudaidxlint.trace.records import Launch, Step, Trace
from cudaidxlint.workspace.inputs import Options, Sources


class Inquiry:
    """The judging of one trace."""

    def __init__(
        self,
        trace: Trace,
        options: Options,
        sources: Sources,
        *,
        has_unseen_launch: bool = False,
        stands_in: Reason | None = None,
    ) -> None:
        self.trace = trace
        self.terms = trace.terms
        self.options = options
        self.sources = sources
        self.has_unseen_launch = has_unseen_launch
        """The entry is a kernel that some host code mentions."""
        self.stands_in = stands_in
        """Set if the entry is run with any arguments only to cover a call that was left out for this reason."""
        self.omissions = [each for each in trace.imprecisions if each.omits]
        self.answers: dict[object, Any] = {}
        self.layouts: dict[Launch | None, tuple[Shapes, Buffers | None]] = {}
        self.solving = 0
        """The steps of propagation so far."""
        self.ran_out = False
        """Some question was left open for want of budget."""

    @cached_property
    def imprecision_of(self) -> dict[int, Imprecision]:
        """The first that touches each symbol, by the symbol's bit."""
        return {1 << at: each for each in reversed(self.trace.imprecisions) for at in bits(each.symbols)}

    @cached_property
    def imprecise(self) -> int:
        return sum(self.imprecision_of)

    def forbids_witnesses(self, step: Step) -> Reason | None:
        """Set where a witness would rest on a guess."""
        return Reason.UNKNOWN_TYPE if step.kind == "untyped" else self.stands_in
