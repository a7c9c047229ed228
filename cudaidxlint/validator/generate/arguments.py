"""A launch's arguments, taken apart into numbers and pointers."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import NamedTuple

from cudaidxlint.ir import nodes as ir
from cudaidxlint.solver.terms import Term
from cudaidxlint.trace.records import Launch
from cudaidxlint.trace.values import Address, Aggregate, Number, Pointer, Real, Struct, Type, Value
from cudaidxlint.validator.generate.spelling import Unmakeable
from cudaidxlint.workspace.inputs import Sources

_REAL = "0.75"
"""For every floating-point argument. The analysis does not follow their values."""


class Leaf(NamedTuple):
    position: int
    field: str
    """The way to it inside a struct argument, such as `shape.dims[0]`. Empty for the argument itself."""
    name: str
    value: Term | Address | str
    """A string is C++."""
    is_integer: bool = False
    writable: bool = False


def leaves(sources: Sources, launched: Launch) -> list[Leaf]:
    assert launched.kernel
    found: list[Leaf] = []
    for position, (declared, argument) in enumerate(zip(launched.kernel.params, launched.arguments, strict=True)):
        whole = Leaf(position, "", declared.name or f"argument{position}", "", writable=_writable(sources, declared))
        found += _leaves(sources, whole, argument.value, argument.type)
    return found


def _leaves(sources: Sources, leaf: Leaf, value: Value, kind: Type) -> Iterator[Leaf]:
    if isinstance(value, Real):
        yield leaf._replace(value=_REAL)
    elif isinstance(value, Number):
        yield leaf._replace(value=value.term, is_integer=isinstance(kind, ir.Int))
    elif isinstance(value, Address):
        yield leaf._replace(value="nullptr" if value.buffer.is_null else value)
    elif not isinstance(value, Aggregate):
        raise Unmakeable(f"the argument `{leaf.name}`, which is a function or a pack")
    elif isinstance(kind, Struct | Pointer):
        yield from _members(sources, leaf, value)
    elif not value.members:
        yield leaf._replace(value=_REAL)


def _members(sources: Sources, leaf: Leaf, value: Aggregate) -> Iterator[Leaf]:
    """Those that the code sets or reads. The others stay zero."""
    for member in value.members:
        key = member.key
        if key is None:
            raise Unmakeable(f"the table in the argument `{leaf.name}`")
        if isinstance(key, int):
            part = leaf._replace(field=f"{leaf.field}[{key}]", name=f"{leaf.name}_{key}")
        else:
            writable = member.declared is None or _writable(sources, member.declared)
            part = Leaf(leaf.position, f"{leaf.field}.{key}".lstrip("."), f"{leaf.name}_{key}", "", writable=writable)
        yield from _leaves(sources, part, member.value, member.type)


def _writable(sources: Sources, declared: ir.Variable) -> bool:
    """The IR has no qualifiers, so this reads the declaration."""
    return not re.search(r"\bconst\b", sources.text(declared.span).partition("*")[0])
