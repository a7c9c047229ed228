"""A case: the versions of a program, the sizes to run them at, and what is right."""

from __future__ import annotations

from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple, TypeAlias

Formula: TypeAlias = "str | int"
"""Integer arithmetic on the values of a size."""
Argument: TypeAlias = "str | Mapping[str, str]"
"""A C++ expression, or one for each field of a struct that is otherwise zero."""

BAD, FIXED, REFERENCE = "bad.cu", "fixed.cu", "reference.cu"
BELOW, ABOVE, BEYOND = "below", "above", "beyond"
GUARD = 2**18
"""The elements in the guard band after a buffer, and by default in the one before it."""


class Element(NamedTuple):
    cpp: str
    bytes: int


ELEMENTS: Mapping[str, Element] = {
    "bool": Element("bool", 1),
    "int8": Element("signed char", 1),
    "uint8": Element("unsigned char", 1),
    "int16": Element("short", 2),
    "uint16": Element("unsigned short", 2),
    "int32": Element("int", 4),
    "uint32": Element("unsigned", 4),
    "int64": Element("long long", 8),
    "uint64": Element("unsigned long long", 8),
    "float16": Element("cudaidxlint::Half", 2),
    "bfloat16": Element("cudaidxlint::BrainFloat", 2),
    "float32": Element("float", 4),
    "float64": Element("double", 8),
}


class Buffer(NamedTuple):
    name: str
    element: Element
    length: Formula
    guard: Formula
    """The elements in the guard band before the buffer."""
    fill: str
    """C++ for element `i` before the launch. Empty for noise."""
    expect: str
    """C++ for element `i` after it. Empty if it stays as it was, or the reference decides."""


class Kernel(NamedTuple):
    name: str
    arguments: tuple[Argument, ...]
    grid: tuple[Formula, ...]
    block: tuple[Formula, ...]
    shared: Formula
    """The bytes of dynamic shared memory, or -1 for all that the card has."""
    loop_limit: float
    """The seconds after which loops are stopped, or 0 for no watchdog."""


class Launcher(NamedTuple):
    name: str
    arguments: tuple[str, ...]


class Host(NamedTuple):
    """A function that computes one integer, without a GPU."""

    name: str
    arguments: tuple[str, ...]
    least: Formula
    most: Formula


class Build(NamedTuple):
    """The flags with which nvcc compiles a kernel."""

    include: tuple[str, ...] = ()
    """A relative one lies in the version's own folder, such as `bad/` for `bad.cu`."""
    define: tuple[str, ...] = ()


class Threshold(NamedTuple):
    quantity: str
    value: Formula
    """The least quantity at which the bad version fails."""
    witness_factor: float


class WrongFix(NamedTuple):
    file: str
    title: str


class Case(NamedTuple):
    folder: Path
    title: str
    rule: str
    target: str
    entry: Kernel | Launcher | Host
    sizes: Mapping[str, Mapping[str, int]]
    """`below`, `above` and any others, in that order. Each has the same names in the same order."""
    buffers: tuple[Buffer, ...]
    threshold: Threshold | None
    reference: str
    """A file whose kernel computes the right output, if no buffer has `expect`."""
    tolerance: float
    refuses: frozenset[str]
    """The sizes at which a clean refusal is the right result."""
    wrong: tuple[WrongFix, ...]
    has_fix: bool
    build: Build | None
    """Without it, NVRTC compiles a kernel."""
    fold: bool
    """Buffers that are too large for the card may share memory between their parts."""
    spare: bool
    """The buffers' lengths are guesses, so each is followed by spare addresses and not by a guard band."""

    @property
    def knows_output(self) -> bool:
        """If not, only faults and stray writes can be seen."""
        return bool(self.reference) or isinstance(self.entry, Host) or any(buffer.expect for buffer in self.buffers)
