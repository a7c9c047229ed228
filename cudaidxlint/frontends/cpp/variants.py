"""Joins the units that one file gives for different architectures and targets."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any, TypeVar

from cudaidxlint.ir import nodes as ir
from cudaidxlint.ir.integers import BOOL, I64, U32, limits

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


def for_hip(unit: ir.Unit) -> ir.Unit:
    """Gives a unit's launches and kernels HIP's limits, where the run's target is CUDA."""

    def marked(node: Any) -> Any:
        if isinstance(node, ir.Function) and node.kind == "kernel":
            start = node.span._replace(end=node.span.start)
            blocks = ir.Cast(I64, ir.Builtin("gridDim", 0, start), start)
            threads = ir.Binary("*", blocks, ir.Builtin("blockDim", 0, start), start)
            fits = ir.Binary("<=", threads, ir.Const(limits(U32)[1], I64, start), start)
            return node._replace(body=(ir.If(fits, node.body, (), start),))
        return node._replace(is_for_hip=True) if isinstance(node, ir.Launch) else node

    return unit._replace(functions=_mapped(unit.functions, marked), records=_mapped(unit.records, marked))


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
    body = _mapped(other.body, lambda n: n._replace(slot=slots.get(n.slot, n.slot)) if isinstance(n, ir.Local) else n)
    branch = ir.If(ir.Global(label, start, type=BOOL), body, main.body, start)
    return main._replace(body=(branch,), lost=tuple(dict.fromkeys((*main.lost, *other.lost))))


def _mapped(node: Any, change: Callable[[Any], Any]) -> Any:
    if not isinstance(node, tuple) or isinstance(node, ir.Span):
        return node
    parts = [_mapped(part, change) for part in node]
    return tuple(parts) if type(node) is tuple else change(type(node)(*parts))
