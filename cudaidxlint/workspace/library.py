"""What is known about frameworks whose headers we do not read: the tables of `rules/libraries/` and of the settings."""

from __future__ import annotations

import importlib
from collections.abc import Collection, Iterable, Mapping
from functools import cache
from pathlib import Path
from typing import Any, Literal, NamedTuple, TypeAlias, TypeVar

T = TypeVar("T")


class GuardEntry(NamedTuple):
    """A macro or function after which a condition holds."""

    argument: int = 0
    compare: Literal["", "==", "!=", "<", "<=", ">", ">="] = ""
    """Compares the argument with the next one, or with `limit`."""
    limit: int | None = None
    negate: bool = False
    debug_only: bool = False
    """`NDEBUG` removes it."""


class AbortEntry(NamedTuple):
    """A macro or function that never returns."""

    given: str = ""
    """Only where its first argument is this name."""


class LaunchEntry(NamedTuple):
    """A macro or function that launches a kernel. The numbers are positions among its arguments."""

    kernel: int = 0
    grid: int = 1
    block: int = 2
    arguments: int = 5
    grid_field: str = ""
    """The field to read, where the argument is a configuration or points to one."""
    block_field: str = ""
    kernel_field: str = ""
    arguments_field: str = ""
    packed: bool = False
    """The kernel's arguments come as one array of pointers."""
    scalars: bool = False
    """The grid and the block are three arguments each, or three fields whose names end in X, Y and Z."""
    limits_all_axes: bool = False
    """Under HIP it refuses 2^32 threads in all, not only on one axis."""
    hip_grid_max: int = 0
    """Under HIP it refuses more blocks than this along y or z."""


class SizeEntry(NamedTuple):
    """A method, function or field that gives a size of a tensor, or an array of them."""

    kind: Literal["count", "part", "axis", "stride"] = "count"
    """A `part` is any other count that grows with the tensor, such as its rows or its bytes."""
    bits: int = 64
    signed: bool = True
    array: bool = False
    innermost_first: bool = False


class BoundedEntry(NamedTuple):
    """A method, function, field or constant whose value lies in a known range."""

    min: int = 1
    max: int = 1024
    bits: int = 32
    signed: bool = True
    axes: tuple[int, ...] = ()
    """Makes it an array with these values, one for each axis of a launch."""
    argument: int | None = None
    """Makes it a function that gives the value through this pointer argument."""
    hip_max: int | None = None
    """Stands for `max` where HIP is a target."""


class DividerEntry(NamedTuple):
    """A class or function that divides by multiplying and shifting, and is right only up to `max`."""

    methods: tuple[str, ...] = ()
    """A class's methods that take the dividend first. Empty for a function."""
    max: int = 2**31 - 1
    exact_for: tuple[str, ...] = ()
    """The template arguments, such as `int64_t`, for which the class divides every value correctly."""
    dividend_last: tuple[str, ...] = ()
    """A class's methods that take the dividend last, after the places for the quotient and the remainder."""


class AllocationEntry(NamedTuple):
    """A function, method or class whose integer arguments size an allocation or a copy."""

    int_from: int | None = None
    """Its integer parameters from this position on have type `int`."""
    sizes: bool = True
    """False for a namespace of algorithms, whose integers may be values. Their pointers still count."""


class PredicateEntry(NamedTuple):
    """A function or method that is true only if every count and offset of its tensor is at most `max`."""

    max: int = 2**31 - 1


class SameShapeEntry(NamedTuple):
    """A method or function whose result has the sizes of its object, or of its first argument."""


class AccessorEntry(NamedTuple):
    """A class that indexes a tensor in a fixed width, or a method that makes one and refuses a tensor too large."""

    bits: int = 32


Meaning: TypeAlias = Literal[
    "absolute", "add", "alias", "alike", "allocate", "allocate from", "assume", "atomic", "axis", "bounded", "cast",
    "ceiling", "clamp", "compare and swap", "configuration", "contiguous", "count", "element", "flatten", "full",
    "integer type", "is contiguous", "itself", "jit", "lanes", "library", "load", "maximum", "minimum", "multiply",
    "one lane", "permute", "pointer type", "position", "power of two", "program id", "programs", "range", "rank",
    "real", "real constant", "real type", "reshape", "same", "scalar", "split", "static range", "store", "stride",
    "subtract", "tensor", "tiles", "tuner", "view", "where", "zeros", "zeros like",
    "bytes", "other device", "resize",
]  # fmt: skip


class PythonEntry(NamedTuple):
    """What a name means in Python code. `docs/triton.md` lists the meanings."""

    means: Meaning = "same"
    of: str = ""
    """The name that an alias stands for, or the variant of a meaning."""
    bits: int = 0
    signed: bool = True
    max: int = 1024
    field: bool = False
    """It is read, and not called."""


class Row(NamedTuple):
    """An entry, and the uses of its name that it describes."""

    entry: object
    within: tuple[str, ...]
    """The namespaces and classes that it belongs to. Empty for any."""
    takes: tuple[int, ...]
    """The numbers of arguments of a call. Empty for any, and for a field or a constant."""


class Library(NamedTuple):
    """Each table maps an unqualified name to its last entry. `find` tells whether that describes a use of the name."""

    guard: Mapping[str, GuardEntry]
    abort: Mapping[str, AbortEntry]
    launch: Mapping[str, LaunchEntry]
    size: Mapping[str, SizeEntry]
    bounded: Mapping[str, BoundedEntry]
    divider: Mapping[str, DividerEntry]
    allocation: Mapping[str, AllocationEntry]
    predicate: Mapping[str, PredicateEntry]
    same_shape: Mapping[str, SameShapeEntry]
    accessor: Mapping[str, AccessorEntry]
    python: Mapping[str, PythonEntry]
    """By dotted name."""
    models: tuple[str, ...]
    """C++ that stands in for helpers whose definitions are not visible."""
    rows: Mapping[str, tuple[Row, ...]]

    def find(self, kind: type[T], name: str, owners: Collection[str] = (), count: int | None = None) -> T | None:
        """`owners` are the name's namespaces or classes, if any is known. `count` is None where it is not called."""
        for entry, within, takes in self.rows.get(name, ()):
            is_owned = not (within and owners) or any(owner in within for owner in owners)
            if isinstance(entry, kind) and is_owned and (not takes or count in takes):
                return entry
        return None


ENTRIES: Mapping[str, Any] = {
    "guard": GuardEntry,
    "abort": AbortEntry,
    "launch": LaunchEntry,
    "size": SizeEntry,
    "bounded": BoundedEntry,
    "divider": DividerEntry,
    "allocation": AllocationEntry,
    "predicate": PredicateEntry,
    "same_shape": SameShapeEntry,
    "accessor": AccessorEntry,
    "python": PythonEntry,
}


def data_folder(name: Literal["rules", "fixtures"]) -> Path:
    return Path(importlib.import_module(f"cudaidxlint.{name}").__path__[0])


def load_library(extra: Iterable[Mapping[str, Any]] = ()) -> Library:
    """The shipped tables, overridden by documents of the same form that the caller has validated."""
    documents = [*_shipped(), *extra]
    tables: dict[str, Any] = {table: {} for table in ENTRIES}
    rows: dict[str, tuple[Row, ...]] = {}
    for document in documents:
        for table, entry in ENTRIES.items():
            for row in document.get(table, ()):
                values: dict[str, Any] = {key: tuple(v) if isinstance(v, list) else v for key, v in row.items()}
                names, within, takes = (values.pop(key, ()) for key in ("names", "within", "takes"))
                for *owners, name in (each.split("::") for each in names):
                    tables[table][name] = meaning = entry(**values)
                    rows[name] = (Row(meaning, (*owners[-1:], *within), takes), *rows.get(name, ()))
    models = tuple(document["models"] for document in documents if "models" in document)
    return Library(**tables, models=models, rows=rows)


@cache
def _shipped() -> tuple[dict[str, Any], ...]:
    import tomli

    paths = sorted((data_folder("rules") / "libraries").glob("*.toml"))
    return tuple(tomli.loads(path.read_text(encoding="utf-8")) for path in paths)


def is_of_the_runtime(name: str) -> bool:
    """Whether an allocation or a copy is CUDA's or HIP's own, and so is for the GPU in whatever file it stands."""
    return name.startswith(("cuda", "hip", "cuMem"))
