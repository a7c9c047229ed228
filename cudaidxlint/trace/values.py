"""The types and values that a kernel is launched with."""

from __future__ import annotations

from dataclasses import dataclass
from typing import NamedTuple, TypeAlias

from cudaidxlint.ir.node import Node
from cudaidxlint.ir.nodes import Float, Int, Span, Special, Variable
from cudaidxlint.solver.terms import Symbol, Term


class Pointer(Node):
    to: Type
    array: bool = False


class Struct(Node):
    """A class with its template arguments. One whose definition is not visible may be anything, even an integer."""

    name: str
    scope: str = ""
    args: tuple[Binding, ...] = ()
    is_visible: bool = False
    fields: tuple[tuple[Type, int], ...] = ()
    """The type and the number of elements of each. Given only for the elements of a buffer."""


Type: TypeAlias = "Int | Float | Special | Pointer | Struct"


class Number(NamedTuple):
    term: Term
    type: Int | Float | None
    steps: int = 0
    """The steps that it was computed from, one bit each."""
    site: Span | None = None
    """Where it became an extent of a launch."""


@dataclass(frozen=True, eq=False)
class Buffer:
    name: str
    is_null: bool
    loads: tuple[Symbol, ...]
    """The integers that were read from it."""
    pointers: tuple[Address, ...] = ()
    """The pointers that were read from it. Recorded only under `Options.keeps_traces`."""


class Address(Node):
    buffer: Buffer
    element: Type
    offset: Term
    """In elements. After a cast it goes on in elements of the new type."""


class Member(Node):
    key: str | int | None
    """A field's name or a position. None stands for the elements at positions that are not constants."""
    value: Value
    type: Type
    declared: Variable | None = None


class View(Node):
    """How an object of a type that we cannot see was used, in case it is a tensor accessor or a pointer."""

    buffer: Buffer
    axes: tuple[tuple[int, Term], ...]
    """The sizes that the code asked for, by axis."""
    subscripts: tuple[tuple[Term, ...], ...]
    """Those of each axis."""


class Aggregate(Node):
    """A struct or an array, with the members that the code sets or reads."""

    members: tuple[Member, ...]
    view: View | None = None
    """Recorded only under `Options.keeps_traces`."""


class Callable(Node):
    """A function with its template arguments. A lambda has no name."""

    name: str = ""
    scope: str = ""
    args: tuple[Binding, ...] = ()


class Pack(Node):
    items: tuple[Binding, ...]


class Real(Node):
    """A floating-point value that is not followed."""


Value: TypeAlias = "Number | Address | Aggregate | Callable | Pack | Real"
Binding: TypeAlias = "Type | Value"


class Argument(Node):
    name: str
    value: Value
    type: Type
