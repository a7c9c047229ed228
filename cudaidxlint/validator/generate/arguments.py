"""A launch's arguments, taken apart into numbers and pointers."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import NamedTuple

from cudaidxlint.engine import memory
from cudaidxlint.engine.facts import Launched
from cudaidxlint.engine.machine import Machine
from cudaidxlint.engine.values import Class, CType, Indirect, Num, Obj, Ptr, Value
from cudaidxlint.ir import nodes as ir
from cudaidxlint.solver.terms import Term
from cudaidxlint.validator.generate.spelling import Unmakeable

_REAL = "0.75"
"""For every floating-point argument. The analysis does not follow their values."""


class Leaf(NamedTuple):
    position: int
    field: str
    """The way to it inside a struct argument, such as `shape.dims[0]`. Empty for the argument itself."""
    name: str
    value: Term | Ptr | str
    """A string is C++."""
    is_integer: bool = False
    writable: bool = False


def leaves(m: Machine, launched: Launched) -> list[Leaf]:
    assert launched.kernel
    found: list[Leaf] = []
    for position, (declared, argument) in enumerate(zip(launched.kernel.params, launched.arguments, strict=True)):
        whole = Leaf(position, "", declared.name or f"argument{position}", "", writable=_writable(m, declared))
        found += _leaves(m, whole, argument.cell.value, argument.cell.type)
    return found


def _leaves(m: Machine, leaf: Leaf, value: Value, kind: CType) -> Iterator[Leaf]:
    if isinstance(value, Obj) and isinstance(
        number := value.origin.made.get("#") or value.origin.made.get("bool"), Num
    ):
        value = number
    if value is m.data or isinstance(kind, ir.Float):
        yield leaf._replace(value=_REAL)
    elif isinstance(value, Num):
        yield leaf._replace(value=value.term, is_integer=isinstance(kind, ir.Int))
    elif isinstance(value, Ptr):
        yield leaf._replace(value="nullptr" if value.target.origin.source == "zero" else value)
    elif not isinstance(value, Obj):
        raise Unmakeable(f"the argument `{leaf.name}`, which is a function or a pack")
    elif isinstance(kind, Class | Indirect):
        yield from _members(m, leaf, value, kind)
    elif not value.cells:
        yield leaf._replace(value=_REAL)


def _members(m: Machine, leaf: Leaf, value: Obj, kind: Class | Indirect) -> Iterator[Leaf]:
    """Those that the code sets or reads. The others stay zero."""
    fields = {field.name: field for field in kind.record.fields} if isinstance(kind, Class) and kind.record else {}
    for key in [*value.cells, *(key for key in value.origin.made if key not in value.cells)]:
        if isinstance(key, Term) and key.op == "const":
            cell = memory.element(m, value, key, None)
            part = leaf._replace(field=f"{leaf.field}[{key.lo}]", name=f"{leaf.name}_{key.lo}")
        elif isinstance(key, Term) or key == memory.ANY_ELEMENT:
            raise Unmakeable(f"the table in the argument `{leaf.name}`")
        elif isinstance(key, str) and key.isidentifier() and (key in fields or not fields):
            if key in fields and fields[key].storage == "static":
                continue
            cell = memory.field(m, value, key)
            writable = key not in fields or _writable(m, fields[key])
            part = Leaf(leaf.position, f"{leaf.field}.{key}".lstrip("."), f"{leaf.name}_{key}", "", writable=writable)
        else:
            continue
        yield from _leaves(m, part, cell.value, cell.type)


def _writable(m: Machine, declared: ir.Variable) -> bool:
    """The IR has no qualifiers, so this reads the declaration."""
    return not re.search(r"\bconst\b", m.program.sources.text(declared.span).partition("*")[0])
