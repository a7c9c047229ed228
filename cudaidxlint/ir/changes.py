"""Tells which definitions of a file an edit has changed, and which it has only moved."""

from __future__ import annotations

from typing import Any, TypeAlias

from cudaidxlint.ir.nodes import Alias, Function, Local, Record, Span, Unit, Variable
from cudaidxlint.source.shift import Overwritten, Shift

Definition: TypeAlias = Function | Record | Alias | Variable


def by_name(unit: Unit) -> dict[str, list[Definition]]:
    """By the last part of it."""
    table: dict[str, list[Definition]] = {}
    definitions: list[Definition] = [*unit.functions, *unit.records, *unit.aliases, *unit.variables]
    for definition in definitions:
        table.setdefault(definition.name.rpartition("::")[2], []).append(definition)
    return table


def changed_names(old: Unit, new: Unit, shift: Shift) -> frozenset[str]:
    before, after = by_name(old), by_name(new)
    slots: dict[int, int] = {}

    def same(a: Any, b: Any) -> bool:
        if type(a) is not type(b) or not isinstance(a, tuple):
            return type(a) is type(b) and a == b
        if isinstance(a, Span):
            size = shift.distance(a.start, a.end)[0] if a.path == old.path else 0
            return (a.path, a.start + size, a.end + size) == b[:3] and same(a.macro, b.macro)
        if isinstance(a, Local | Variable):
            # A new variable renumbers those after it.
            return slots.setdefault(a.slot, b.slot) == b.slot and all(map(same, a[1:], b[1:]))
        return len(a) == len(b) and all(map(same, a, b))

    def is_kept(name: str) -> bool:
        slots.clear()
        try:
            return same(tuple(before.get(name, ())), tuple(after.get(name, ())))
        except Overwritten:
            return False

    return frozenset(name for name in {*before, *after} if not is_kept(name))
