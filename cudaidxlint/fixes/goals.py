"""What is to be mended: a finding, reduced to byte ranges of the unedited files."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

from cudaidxlint.findings.model import Finding
from cudaidxlint.fixes.body import Body
from cudaidxlint.fixes.code import Code
from cudaidxlint.source.places import Location


class Place(NamedTuple):
    path: str
    start: int
    end: int

    @staticmethod
    def of(location: Location) -> Place:
        return Place(location.path, location.start_byte, location.end_byte)


class Goal(NamedTuple):
    rule: str
    place: Place
    steps: tuple[Place, ...]
    axis: str
    """The axis of the grid that a launch rule speaks of, if any."""
    kernels: tuple[str, ...]
    is_remote: bool = False
    """It is a note, which is not worth much slower code."""

    @staticmethod
    def of(finding: Finding, place: Callable[[Location], Place] = Place.of) -> Goal:
        axis = re.match(r"(?:grid\.([xyz]))?", finding.message)
        steps = tuple(map(place, finding.steps))
        return Goal(
            finding.rule,
            place(finding.location),
            steps,
            (axis and axis[1]) or "",
            finding.kernels,
            finding.level == "note",
        )


def nodes_at(code: Code, place: Place) -> Iterator[tuple[Body, Any]]:
    """Parents first."""
    for definition in code.around(place.path, place.start):
        body = code.body(definition)
        yield from ((body, node) for node in body.at(place.start, place.end))
