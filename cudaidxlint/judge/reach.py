"""What it takes to meet a failure, and the level that follows from that."""

from __future__ import annotations

from typing import NamedTuple

from cudaidxlint.findings.model import Needs
from cudaidxlint.findings.nearness import memory_of
from cudaidxlint.judge.extents import Buffers
from cudaidxlint.judge.footprint import Footprint, measure
from cudaidxlint.judge.inquiry import Inquiry
from cudaidxlint.judge.oddities import Workload, oddity
from cudaidxlint.judge.plausible import most_plausible
from cudaidxlint.judge.shapes import Shapes, shapes_of
from cudaidxlint.judge.witness import Found
from cudaidxlint.limits import LARGEST_ELEMENT, UNKNOWN_ELEMENT
from cudaidxlint.solver.replay import Replay
from cudaidxlint.solver.search import Values
from cudaidxlint.solver.terms import Term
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


def weigh(inquiry: Inquiry, found: Found, launch: Launch | None, level: Level, offset: Term | None = None) -> Reach:
    """The level is never raised. Where the trace says what is usual, an unusual shape makes a note.

    `offset` is one into a buffer that the failure spoils.
    """
    shapes, buffers = _layout(inquiry, launch)
    choice = most_plausible(inquiry, found, shapes, launch)
    footprint = measure(inquiry, choice, found.question, shapes, buffers)
    if offset and (length := int(Replay(choice.values)(offset)) + 1) > LARGEST_ELEMENT * footprint.needs.elements:
        footprint = Footprint(Needs(length, length * UNKNOWN_ELEMENT))
    excess = choice.excess or oddity(Workload(choice.values, found.question, shapes, footprint, buffers, inquiry.terms))
    remoteness = 3 if level == "note" or not choice.is_possible else bool(excess) + bool(choice.excess)
    if remoteness:
        # What is usual for a grid has been said by the front end, which knows more than the oddities do.
        is_unusual = bool(inquiry.trace.usual) and (remoteness > 1 or bool(found.question.released))
        level = "note" if remoteness == 3 or is_unusual else "warning"
    if memory_of(footprint.needs) > (memory := inquiry.options.device_memory):
        excess = excess if level == "note" and excess else f"more than {bytes_in_words(memory)}"
        level = "note"
    return Reach(choice.values, footprint.needs, excess and f"it takes {excess}", level, remoteness)


def _layout(inquiry: Inquiry, launch: Launch | None) -> tuple[Shapes, Buffers | None]:
    if launch not in inquiry.layouts:
        buffers = Buffers(inquiry.terms, launch) if launch else None
        limits, later = (buffers.limits, buffers.later) if buffers else (0, 0)
        inquiry.layouts[launch] = shapes_of(inquiry.terms, launch, limits, later), buffers
    return inquiry.layouts[launch]
