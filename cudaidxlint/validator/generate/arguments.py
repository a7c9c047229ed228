"""A launch's arguments, taken apart into numbers, pointers and tensors."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import NamedTuple

from cudaidxlint.ir import nodes as ir
from cudaidxlint.solver.terms import Term
from cudaidxlint.trace.records import Launch
from cudaidxlint.trace.values import Address, Aggregate, Binding, Number, Pack, Pointer, Real, Struct, Type, View
from cudaidxlint.validator.generate.spelling import Unmakeable
from cudaidxlint.validator.generate.subjects import Project
from cudaidxlint.validator.toolkit import frameworks

ANY = "cudaidxlint::Any{}"
"""For a value that no index depends on, such as a floating-point one."""


class Tensor(NamedTuple):
    view: View
    element: Type
    rank: int
    is_pointer: bool = False
    """The analysis did not see its type, and the kernel only subscripts it."""


class Leaf(NamedTuple):
    position: int
    field: str
    """The way to it inside a struct argument, such as `shape.dims[0]` or `table[*]`. Empty for the argument itself."""
    name: str
    value: Term | Address | Tensor | Unmakeable | str
    """A string is C++."""
    type: Type = ir.UNKNOWN
    writable: bool = False


def declarations(launched: Launch) -> list[tuple[ir.Variable, Type, Binding]]:
    """The parameter, type and value of each argument. A parameter pack stands once for each of its items."""
    assert launched.kernel
    found: list[tuple[ir.Variable, Type, Binding]] = []
    for declared, (_, value, kind) in zip(launched.kernel.params, launched.arguments, strict=True):
        found += (
            [(declared, ir.UNKNOWN, item) for item in value.items]
            if isinstance(value, Pack)
            else [(declared, kind, value)]
        )
    return found


def leaves(project: Project, launched: Launch) -> list[Leaf]:
    found: list[Leaf] = []
    for position, (declared, kind, value) in enumerate(declarations(launched)):
        whole = Leaf(position, "", declared.name or f"argument{position}", "", writable=_writable(project, declared))
        found += _leaves(project, whole._replace(type=kind), value)
    return found


def _leaves(project: Project, leaf: Leaf, value: Binding) -> Iterator[Leaf]:
    kind = leaf.type
    if isinstance(value, Real) or (isinstance(value, Number) and isinstance(value.type, ir.Float)):
        yield leaf._replace(value=ANY)
    elif isinstance(value, Number):
        yield leaf._replace(value=value.term)
    elif isinstance(value, Address):
        yield leaf._replace(value="nullptr" if value.buffer.is_null else value)
    elif not isinstance(value, Aggregate):
        yield leaf._replace(value=Unmakeable(f"the argument `{leaf.name}`, which is a function"))
    elif value.view and isinstance(kind, Struct) and any(kind.name in each.tensors for each in frameworks().values()):
        yield leaf._replace(value=_tensor(value.view, kind))
    elif value.view and kind == ir.UNKNOWN and value.view.subscripts[0] and not value.view.axes:
        yield leaf._replace(value=Tensor(value.view, kind, 1, is_pointer=True))
    elif value.members or isinstance(kind, Pointer) or (isinstance(kind, Struct) and kind.is_visible):
        yield from _members(project, leaf, value)
    else:
        yield leaf._replace(value=ANY)


def _tensor(view: View, kind: Struct) -> Tensor:
    """A descriptor's rank is not part of its type."""
    ranks = (int(arg.term.lo) for arg in kind.args if isinstance(arg, Number))
    rank = next(ranks, max((axis + 1 for axis, _ in view.axes), default=1))
    first = kind.args[0] if kind.args else ir.UNKNOWN
    return Tensor(view, first if isinstance(first, ir.Int | ir.Float | Struct) else ir.UNKNOWN, max(rank, 1))


def _members(project: Project, leaf: Leaf, value: Aggregate) -> Iterator[Leaf]:
    """Those that the code sets or reads. The others stay zero. A table is filled before its single elements are set."""
    for member in sorted(value.members, key=lambda member: member.key is not None):
        key = member.key
        if isinstance(key, str):
            writable = member.declared is None or _writable(project, member.declared)
            part = Leaf(leaf.position, f"{leaf.field}.{key}".lstrip("."), f"{leaf.name}_{key}", "", writable=writable)
        elif not leaf.field:
            yield leaf._replace(value=Unmakeable(f"the argument `{leaf.name}`, a container that we cannot see into"))
            return
        elif key is None:
            part = leaf._replace(field=f"{leaf.field}[*]")
        else:
            part = leaf._replace(field=f"{leaf.field}[{key}]", name=f"{leaf.name}_{key}")
        yield from _leaves(project, part._replace(type=member.type), member.value)


def _writable(project: Project, declared: ir.Variable) -> bool:
    """The IR has no qualifiers, so this reads the declaration."""
    return not re.search(r"\bconst\b", project.text(declared.span).partition("*")[0])
