"""Joins the units that one file gives for different architectures."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any, TypeVar

from cudaidxlint.ir import nodes as ir
from cudaidxlint.ir.integers import BOOL

_T = TypeVar("_T", bound=ir.Record | ir.Alias | ir.Variable)


def joined(main: ir.Unit, other: ir.Unit, label: str, differences: Sequence[int]) -> ir.Unit:
    """A function whose code differs, at some offsets, branches on the label. The units' slots must be distinct."""

    def functions(own: Sequence[ir.Function], others: Sequence[ir.Function]) -> tuple[ir.Function, ...]:
        found = {(function.span.start, function.name, at): function for at, function in _numbered(own)}
        for at, function in _numbered(others):
            key, span = (function.span.start, function.name, at), function.span
            if key not in found:
                found[key] = function
            elif any(span.start <= offset < span.end for offset in differences):
                found[key] = _either(found[key], function, label)
        return tuple(found.values())

    twins = {(record.span, record.name): record.methods for record in other.records}
    records = [
        each._replace(methods=functions(each.methods, twins.get((each.span, each.name), ()))) for each in main.records
    ]
    return main._replace(
        functions=functions(main.functions, other.functions),
        records=_added(records, other.records),
        aliases=_added(main.aliases, other.aliases),
        variables=_added(main.variables, other.variables),
        launches=_census(main.launches, other.launches),
        builtins=_census(main.builtins, other.builtins),
        lost=tuple(sorted({*main.lost, *other.lost})),
        escaping=tuple(sorted({*main.escaping, *other.escaping})),
    )


def _numbered(functions: Sequence[ir.Function]) -> list[tuple[int, ir.Function]]:
    """One use of a macro can define many functions, which all start there."""
    counts: dict[int, int] = {}
    numbered = []
    for function in functions:
        counts[function.span.start] = counts.get(function.span.start, 0) + 1
        numbered.append((counts[function.span.start], function))
    return numbered


def _added(own: Sequence[_T], others: Sequence[_T]) -> tuple[_T, ...]:
    known = {(each.span, each.name) for each in own}
    return (*own, *(each for each in others if (each.span, each.name) not in known))


def _census(first: ir.Census, second: ir.Census) -> ir.Census:
    return ir.Census(max(first.seen, second.seen), tuple(sorted({*first.lost, *second.lost})))


def _either(main: ir.Function, other: ir.Function, label: str) -> ir.Function:
    slots = {theirs.slot: ours.slot for ours in main.params for theirs in other.params if ours.name == theirs.name}
    start = main.span._replace(end=main.span.start)
    branch = ir.If(ir.Global(label, start, type=BOOL), _renumbered(other.body, slots), main.body, start)
    return main._replace(body=(branch,), lost=tuple(dict.fromkeys((*main.lost, *other.lost))))


def _renumbered(node: Any, slots: Mapping[int, int]) -> Any:
    if isinstance(node, ir.Local):
        return node._replace(slot=slots.get(node.slot, node.slot))
    if not isinstance(node, tuple) or isinstance(node, ir.Span):
        return node
    parts = [_renumbered(part, slots) for part in node]
    return tuple(parts) if type(node) is tuple else type(node)(*parts)
