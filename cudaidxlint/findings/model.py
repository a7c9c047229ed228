"""A finding is data: the checks make it, and the reports only render it."""

from __future__ import annotations

from typing import NamedTuple

from cudaidxlint.source.places import Location
from cudaidxlint.workspace.levels import Level


class Label(NamedTuple):
    location: Location
    text: str


class Witness(NamedTuple):
    """Concrete values that pass every visible guard, and at which the code goes wrong."""

    sizes: tuple[tuple[str, int], ...]
    """Inputs, by their names in the source."""
    coordinates: tuple[tuple[str, int], ...]
    """Built-ins and loop counters."""
    outcome: str
    """What goes wrong, in words."""
    actual: int | None = None
    expected: int | None = None

    def __str__(self) -> str:
        sizes, coordinates = (", ".join(f"{n} = {v}" for n, v in part) for part in (self.sizes, self.coordinates))
        where = f"{sizes} ({coordinates})" if sizes and coordinates else sizes or coordinates or "any size"
        return f"breaks at {where}: {self.outcome}"


class Edit(NamedTuple):
    """Replace a range of the unedited file. An empty range inserts."""

    location: Location
    text: str


class Fix(NamedTuple):
    description: str
    edits: tuple[Edit, ...]
    """Empty where no edit is sure. The description then holds the suggested code."""
    safe: bool


class Finding(NamedTuple):
    rule: str
    level: Level
    message: str
    location: Location
    """The place to edit."""
    label: str = ""
    """A few words to print under that place."""
    function: str = ""
    """The function that holds it."""
    witness: Witness | None = None
    """None only for the undecided steps and policy findings that `--strict` adds."""
    flow: tuple[Label, ...] = ()
    """The path from the size through the launch to the use, in order."""
    related: tuple[Label, ...] = ()
    """Further consequences of the same cause, and the uses of a macro."""
    kernels: tuple[str, ...] = ()
    """The kernels, or else the host functions, that the cause affects. Sorted."""
    steps: tuple[Location, ...] = ()
    """The 32-bit operations and conversions of the cause that can wrap, innermost first."""
    fix: Fix | None = None
