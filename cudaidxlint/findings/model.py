"""A finding is data: the checks make it, and the reports only render it."""

from __future__ import annotations

from typing import NamedTuple

from cudaidxlint.source.places import Location
from cudaidxlint.workspace.levels import Level
from cudaidxlint.workspace.quantities import bytes_in_words, elements_in_words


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


class Needs(NamedTuple):
    """What it takes to meet a witness."""

    elements: int
    """Of the largest buffer."""
    bytes: int | None = None
    """Of device memory, for all the buffers that the witness implies. None if it implies none that we can size."""
    assumed: tuple[tuple[str, int], ...] = ()
    """The sizes that the witness leaves free, as these figures take them."""

    def __str__(self) -> str:
        memory = "" if self.bytes is None else f", about {bytes_in_words(self.bytes)}"
        return f"{elements_in_words(self.elements)} element{'s' * (self.elements != 1)}{memory}"


class Verdict(NamedTuple):
    """What the validator made of a finding."""

    status: str
    """A word or two, such as `confirmed`."""
    detail: str = ""
    runs: tuple[str, ...] = ()
    """What was tried, a line each."""

    def __str__(self) -> str:
        return f"{self.status}: {self.detail}" if self.detail else self.status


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
    needs: Needs | None = None
    """None where there is no witness."""
    verdict: Verdict | None = None
    """Set only by `cudaidxlint validate`."""
    unusual: str = ""
    """What keeps everyday workloads from meeting it, such as an inner size of millions."""
