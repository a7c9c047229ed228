"""What an expression evaluates to. Constants, tuples and dictionaries are Python's own, and a list is a tuple."""

from __future__ import annotations

import ast
from dataclasses import dataclass, field
from typing import Any, Literal, TypeAlias

from cudaidxlint.frontends.triton.modules import Binding, Def, Module
from cudaidxlint.ir import nodes as ir

Value: TypeAlias = Any
Knowledge: TypeAlias = tuple[tuple[object, object], ...]
"""Entries for `Context.known`."""
Lanes: TypeAlias = frozenset[tuple[int, int]]
"""The slot of each lane that a block varies with, and its dimension, counted from the last. Slot 0 is no range's."""
TILE: Lanes = frozenset({(0, 0), (0, 1)})
TURNS: Lanes = frozenset({(0, -1)})
"""Of a value that moves with a loop."""


class Data:
    """A floating-point value, or anything else that no index is made of."""


DATA = Data()


@dataclass(eq=False, slots=True)
class Symbol:
    """An input of the host code. What it is used for is known only at the end, so it stays open until then."""

    slot: int
    name: str
    kind: ir.InputKind
    type: ir.Int
    span: ir.Span
    least: int | None = None
    most: int | None = None
    usual: int | None = None
    """The most that it is in an ordinary workload."""
    usual_least: int | None = None
    is_first_axis_of: Shape | None = None
    is_later_axis: bool = False
    rank: int | None = None
    """For a stride: its tensor's, where the code asked for it."""
    is_named: bool = False
    """It has taken the name of the first variable that held it."""
    sources: tuple[Value, ...] = ()
    """As in the `Foreign` that it stands for."""


@dataclass(eq=False, slots=True)
class Buffer:
    """How a kernel uses the memory behind one argument."""

    most: ir.Local
    """Holds its usual length, which is known only when the kernel has been lowered."""
    dimensions: int = 0
    """The most that one access has, counting a loop as one. Two are as many as count."""
    holds_indices: bool = False
    is_filled: bool = False
    """The kernel writes a positive literal to it."""
    loads: list[int] = field(default_factory=list)
    """The slots of the integers that are read from it."""


@dataclass(eq=False, slots=True)
class Pointer:
    expr: ir.Expr
    name: str
    element: ir.Int | ir.Float | None = None
    source: Foreign | None = None
    count: Number | None = None
    """The elements of its buffer, if they lie side by side and the host has counted them."""
    buffer: Buffer | None = None
    lanes: Lanes = frozenset()


@dataclass(eq=False, slots=True)
class Number:
    """An integer or a truth value, alone or in a block. Views that nothing uses are pruned from the IR."""

    expr: ir.Expr
    type: ir.Int | None
    is_exact: bool = False
    """It is Python's: on the host, or a compile-time constant. It never wraps, and takes its partner's type."""
    wide: ir.Expr | None = None
    """Its value where it has 64 bits, if its width depends on an argument's value or on a buffer's type."""
    address: Pointer | None = None
    """What it is, should it turn out to be a pointer."""
    lanes: Lanes = frozenset()
    symbols: tuple[Symbol, ...] = ()
    """The inputs that it is computed from."""
    if_true: Knowledge = ()
    if_false: Knowledge = ()
    rank_of: Shape | None = None
    is_guess: bool = False
    """Its width depends on a type that we do not know."""
    is_inner: bool = False
    """It is the stride of an axis other than the first."""
    is_quotient: bool = False
    is_product: bool = False
    """It is a 32-bit product, or a sum or a conversion of one."""
    is_mixed: bool = False
    """It is made of data, or of some of a product's bits, as a hash is."""
    is_loaded: bool = False
    """It comes from a table. A packed batch is long on whichever axis such an index runs along."""
    is_unsure: bool = False
    """For a condition: it rests on a value that we did not follow, or on a caller's choice."""
    is_within_an_item: bool = False
    """It moves only with lanes, unrolled loops, and axes of the grid that do not grow with the data."""
    bounds: tuple[ir.Expr, ...] = ()
    """For a mask: the products that it keeps an index below."""
    origin: object = field(default_factory=object)
    """The same for all copies of one value."""


@dataclass(eq=False, slots=True)
class Shape:
    """The sizes of a tensor, as far as the code has given them or asked for them."""

    name: str
    rank: int | None = None
    axes: dict[int, Value] = field(default_factory=dict)
    free: dict[int, Number] = field(default_factory=dict)
    """The axes that are inputs."""
    count: Number | None = None
    """Set if it is an input."""
    whole: Foreign | None = None
    """The tensor of which this is a slice. It has the same strides, and the same axes but for those given."""
    is_counted: bool = False
    dimensions: Number | None = None
    ranks: set[int | None] = field(default_factory=set)
    """What was known of its rank at each launch."""


@dataclass(eq=False, slots=True)
class Foreign:
    """A value of which we know only what the code does with it. It may be a tensor, a number or any object."""

    name: str
    span: ir.Span
    is_input: bool = False
    """It comes from the caller, who may choose it. Otherwise it is computed in a way that we do not follow."""
    is_tensor: bool = False
    shape: Shape | None = None
    strides: dict[int, Value] = field(default_factory=dict)
    """Those that a view was given."""
    free: dict[tuple[int, bool], Number] = field(default_factory=dict)
    """The strides that are inputs, by axis and by whether the tensor was known to be contiguous."""
    element: Value = None
    is_contiguous: bool = False
    default: Value = None
    owner: Class | None = None
    parts: dict[object, Value] = field(default_factory=dict)
    """Its attributes and items, and what it is as a number or a truth value."""
    sources: tuple[Value, ...] = ()
    """What the call that we did not follow has computed it from."""


@dataclass(eq=False, slots=True)
class Limit:
    """A key of `Context.known`: these values, which we do not follow, have passed a test of their size."""

    values: tuple[Value, ...]


@dataclass(eq=False, slots=True)
class Sizes:
    """The shape or the strides of a tensor of unknown rank, or a slice of them."""

    tensor: Foreign
    what: Literal["axis", "stride"]
    start: int = 0
    stop: int | None = None


@dataclass(eq=False, slots=True)
class ElementOf:
    """The element type of a tensor or a pointer, where it is not known."""

    tensor: Foreign
    is_pointer: bool = False


@dataclass(eq=False, slots=True)
class Element:
    """An element type. It is not a tuple, as the IR's types are."""

    type: ir.Int | ir.Float
    is_pointer: bool = False


@dataclass(eq=False, slots=True)
class Ratio:
    """`a / b` on the host, which may yet be rounded."""

    dividend: Value
    divisor: Value


@dataclass(eq=False, slots=True)
class Either:
    condition: Number
    first: Value
    second: Value
    depth: int = 1


@dataclass(eq=False, slots=True)
class Spread:
    """Stands in a tuple for an unknown number of items."""

    source: Value
    item: Value = None
    """What any one of them is like."""


@dataclass(frozen=True, slots=True)
class External:
    """A dotted name from outside the project, or one of Python's built-ins."""

    name: str


@dataclass(frozen=True, slots=True)
class Package:
    stem: str


@dataclass(eq=False, slots=True)
class Scope:
    module: Module
    parent: Scope | None = None
    names: dict[str, Value] = field(default_factory=dict)
    bindings: dict[str, list[Binding]] = field(default_factory=dict)
    """For a scope that is not executed: its names are evaluated when they are first needed."""
    is_entry: bool = False
    """It has a function of its own in the IR."""
    shared: frozenset[str] = frozenset()
    """The names that an inner function may assign at any time."""


@dataclass(eq=False, slots=True)
class Function:
    node: Def | ast.Lambda
    scope: Scope
    is_kernel: bool = False
    """It is compiled for the device, as a kernel or a helper."""
    wrappers: tuple[tuple[ast.Call, Scope], ...] = ()
    """The calls that have decorated it, outermost first."""
    args: tuple[Value, ...] = ()
    keywords: dict[str, Value] = field(default_factory=dict)
    """The arguments that are already bound."""

    @property
    def name(self) -> str:
        return getattr(self.node, "name", "")


@dataclass(eq=False, slots=True)
class Class:
    node: ast.ClassDef
    scope: Scope


@dataclass(eq=False, slots=True)
class Method:
    receiver: Value
    name: str


@dataclass(eq=False, slots=True)
class Launcher:
    """`kernel[grid]`."""

    kernel: Value
    grid: Value
    span: ir.Span


@dataclass(eq=False, slots=True)
class Decorator:
    """Waits for the function that it makes a kernel, or that it tunes."""

    tuning: tuple[ast.Call, Scope] | None


@dataclass(eq=False, slots=True)
class Range:
    start: Value
    stop: Value
    step: Value
    is_constant: bool = False
    """The compiler unrolls the loop, so its counter is a compile-time value."""


@dataclass(eq=False, slots=True)
class Arguments:
    node: ast.Call
    positional: list[Value]
    keywords: dict[str, Value]
    is_open: bool = False
    """Further keywords may come from a mapping that we do not know."""

    def get(self, at: int, name: str = "", default: Value = None) -> Value:
        return self.positional[at] if at < len(self.positional) else self.keywords.get(name, default)


class Grid(tuple[Value, ...]):
    """A tuple as it was written, which knows where each of its items stands."""

    spans: tuple[ir.Span, ...]


def is_integer(value: Value) -> bool:
    return isinstance(value, int | Number)


def is_static(value: Value) -> bool:
    return value is None or isinstance(value, int | float | str)
