"""What it takes to meet a failure, and the level that follows from that."""

from __future__ import annotations

from typing import NamedTuple

from cudaidxlint.findings.model import Needs
from cudaidxlint.findings.nearness import memory_of
from cudaidxlint.judge.extents import Buffers
from cudaidxlint.judge.footprint import measure
from cudaidxlint.judge.inquiry import Inquiry
from cudaidxlint.judge.oddities import Workload, oddity
from cudaidxlint.judge.plausible import most_plausible
from cudaidxlint.judge.shapes import shapes_of
from cudaidxlint.judge.witness import Found
from cudaidxlint.solver.search import Values
from cudaidxlint.trace.records import Launch
from cudaidxlint.workspace.levels import Level
from cudaidxlint.workspace.quantities import bytes_in_words


class Reach(NamedTuple):
    values: Values
    """The most plausible witness."""
    needs: Needs
    unusual: str
    level: Level
    remoteness: int


def weigh(inquiry: Inquiry, found: Found, launch: Launch | None, level: Level) -> Reach:
    """The level is never raised. Where the trace says what is usual, an unusual shape makes a note."""
    if launch not in inquiry.layouts:
        buffers = Buffers(inquiry.terms, launch) if launch else None
        inquiry.layouts[launch] = shapes_of(inquiry.terms, launch, buffers.limits if buffers else 0), buffers
    shapes, buffers = inquiry.layouts[launch]
    choice = most_plausible(inquiry, found, shapes, launch)
    quantity, memory = found.question.quantity, inquiry.options.device_memory
    footprint = measure(inquiry.terms, choice, quantity, shapes, buffers)
    dimensions = sum(s.kind in ("input", "axis") for s in inquiry.terms.members(buffers.lengths if buffers else 0))
    workload = Workload(choice.values, found.question, shapes, footprint, dimensions)
    needs, excess = footprint.needs, choice.excess or oddity(workload)
    unusual = f"it takes {excess}" if excess else ""
    remoteness = 2 if level == "note" or not choice.is_possible else int(bool(unusual))
    if memory_of(needs) > memory:
        unusual, level = (
            unusual if remoteness == 2 and unusual else f"it takes more than {bytes_in_words(memory)}",
            "note",
        )
    elif remoteness:
        level = "note" if remoteness == 2 or inquiry.trace.usual else "warning"
    return Reach(choice.values, needs, unusual, level, remoteness)
