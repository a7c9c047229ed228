"""The values and types of a symbolic execution."""

from __future__ import annotations

from typing import Literal, NamedTuple, TypeAlias

from cudaidxlint.ir.node import Node
from cudaidxlint.ir.nodes import Float, Function, Int, Record, Span, Special
from cudaidxlint.solver.terms import Kind, Symbol, Term
from cudaidxlint.trace.imprecision import Reason
from cudaidxlint.trace.records import Operation, Path


class Indirect(Node):
    """A pointer or array type."""

    to: CType
    array: bool = False


class Class:
    """A class type with its template arguments. Without a record it may be anything, even an integer."""

    __slots__ = ("args", "most", "name", "record", "scope")

    def __init__(self, name: str, args: tuple[Binding, ...] = (), record: Record | None = None) -> None:
        self.name = name
        self.args = args
        self.record = record
        self.most: int | None = None
        """The largest value of an enum."""
        self.scope = Scope(record.span.path if record else "", record.scope if record else "", None, self)


CType: TypeAlias = "Int | Float | Indirect | Class | Special"


class Scope:
    """The template arguments and aliases in force."""

    __slots__ = ("names", "namespace", "owner", "parent", "path")

    def __init__(self, path: str, namespace: str, parent: Scope | None = None, owner: Class | None = None) -> None:
        self.path = path
        self.namespace = namespace
        self.parent = parent
        self.owner = owner
        self.names: dict[str, Binding] = {}


class Num:
    """A number. Its type is None if we do not know it.

    Sums and products of 32-bit integers are modular, so only the end of a run of them decides whether the value is
    right. `chain` holds the run so far, and `fitting.settle` ends it and makes it a step.
    """

    __slots__ = ("chain", "flags", "high_of", "site", "steps", "term", "type")

    def __init__(self, term: Term, kind: Int | Float | None, steps: int = 0, flags: int = 0) -> None:
        self.term = term
        self.type = kind
        self.steps = steps
        """The steps that it was computed from, one bit each."""
        self.flags = flags
        self.chain: tuple[Operation, ...] = ()
        self.site: Span | None = None
        """Where it became an extent of a launch, or a constant was shifted to make it."""
        self.high_of: tuple[Num, Num, bool] | None = None
        """The factors, if it is the high half of a product, and whether the first has since been added to it."""


class Shape:
    """The sizes of one tensor that the code has asked for."""

    __slots__ = ("facts", "is_derived", "sizes")

    def __init__(self) -> None:
        self.sizes: dict[tuple[Kind, object], Term] = {}
        self.facts: list[Term] = []
        self.is_derived = False
        """The code computed the sizes, so those that we did not follow are not free."""


Source: TypeAlias = Literal["outside", "memory", "opaque", "zero", "constant"]


class Origin:
    """What an object held before the code wrote to it. Its copies share this, so they read the same symbols."""

    __slots__ = (
        "depends",
        "fast",
        "hints",
        "is_list",
        "made",
        "merged",
        "name",
        "reason",
        "root",
        "shape",
        "sizes",
        "source",
        "span",
    )

    def __init__(self, name: str, source: Source, span: Span | None = None, root: int = 0) -> None:
        self.name = name
        self.source = source
        self.span = span
        self.root = root
        self.reason = Reason.UNKNOWN_VALUE
        """Why it is opaque, if it is."""
        self.depends = 0
        self.hints = 0
        self.fast = False
        """It lies in shared memory or in a local array, where no offset is large."""
        self.is_list = False
        """Its elements were written out between braces."""
        self.made: dict[object, Value] = {}
        self.shape: Shape | None = None
        self.sizes: tuple[Kind, Int, bool] | None = None
        """Set if its elements are the sizes of `shape`: their kind and type, and whether the innermost is first."""
        self.merged: tuple[Term, Obj, Obj] | None = None


class Obj:
    """A struct, an array, the memory behind a pointer, or a value of which we know nothing yet."""

    __slots__ = ("born", "cells", "origin", "type")

    def __init__(self, kind: CType, origin: Origin, born: int) -> None:
        self.type = kind
        self.origin = origin
        self.born = born
        self.cells: dict[str | Term, Cell] = {}


class Ptr(Node):
    target: Obj
    offset: Term
    pending: tuple[tuple[Num, Span], ...] = ()
    """What was added to it. That counts as an offset once the pointer is used."""
    present: Term | None = None
    """When it is not null, if the code chose that."""


class Closure(Node):
    function: Function
    frame: Frame


class Overloads(Node):
    """A function's name, with its explicit template arguments."""

    name: str
    candidates: tuple[Function, ...]
    args: tuple[Binding, ...] = ()
    owner: Class | None = None


class Either(Node):
    """One of two functions."""

    condition: Term
    first: Value
    second: Value
    span: Span | None = None


class Pack(Node):
    values: tuple[Binding, ...]


Value: TypeAlias = "Num | Obj | Ptr | Closure | Overloads | Either | Pack"
Binding: TypeAlias = "CType | Value"
TYPES = (Int, Float, Indirect, Class, Special)


class Cell:
    """A variable, field or element. Write to it through the machine, so that a branch can be undone."""

    __slots__ = ("born", "name", "type", "value")

    def __init__(self, value: Value, kind: CType, born: int, name: str = "") -> None:
        self.value = value
        self.type = kind
        self.born = born
        self.name = name


class Argument(NamedTuple):
    cell: Cell
    span: Span


class Exit(NamedTuple):
    """One way out of a branch, a `switch` or a function."""

    path: Path
    changes: dict[Cell, Value]
    value: Value | None


class Mark(NamedTuple):
    """A moment of the execution that it can return to."""

    trail: int
    clock: int
    path: Path
    aborts: int


class Target(NamedTuple):
    """Where `return`, `break` or `continue` leads."""

    mark: Mark
    exits: list[Exit]


class Frame:
    __slots__ = (
        "breaks",
        "call",
        "caller",
        "continues",
        "function",
        "labels",
        "locals",
        "referents",
        "result",
        "returns",
        "scope",
        "this",
    )

    def __init__(self, function: Function, scope: Scope, caller: Frame | None, call: Span, mark: Mark) -> None:
        self.function = function
        self.scope = scope
        self.caller = caller
        self.call = call
        self.returns = Target(mark, [])
        self.breaks: Target | None = None
        self.continues: Target | None = None
        self.labels: dict[str, Target | None] = {}
        """Where a `goto` leads. None for a label that was passed already."""
        self.result: CType = Special("auto")
        self.referents: list[Cell] = []
        """What it has returned by reference."""
        self.this: Obj | None = None
        self.locals: dict[int, Cell] = {}


def symbol_of(value: Value) -> Symbol | None:
    return value.term if isinstance(value, Num) and isinstance(value.term, Symbol) else None
