"""Finds the names through which unseen code may call a function: those that a file registers, stores or hands on."""

from __future__ import annotations

from bisect import bisect_left
from collections.abc import Iterable, Iterator

from cudaidxlint.frontends.cpp import shapes, wrappers
from cudaidxlint.ir import nodes as ir
from cudaidxlint.ir.walk import walk
from cudaidxlint.source.tokens import Tokens

NODES = frozenset({ir.Call, ir.Construct, ir.Assign, ir.Return})
"""The kinds of node that can hand a function on."""

_BEFORE_VALUE, _AFTER_VALUE = shapes.words("( , = {"), shapes.words(") , ; }")


def names(unit: ir.Unit, tokens: Tokens, nodes: Iterable[object]) -> tuple[str, ...]:
    values: list[object] = [wrappers.bare(value) for node in nodes for value in _handed_on(node)]
    values += walk(tuple(function.body for function in unit.functions if function.name == "__registration"))
    found = {value.name.rpartition(":")[2] for value in values if isinstance(value, ir.Global)}
    return tuple(sorted(found.union(_outside_definitions(unit, tokens))))


def _handed_on(node: object) -> tuple[ir.Expr, ...]:
    """The analysis follows by itself what goes into a local variable, or to a function of the project."""
    match node:
        case ir.Call(ir.Global(homes=homes)) if homes:
            return ()
        case ir.Call(args=values) | ir.Construct(args=values):
            return values
        case ir.Assign("", target, value) if not isinstance(target, ir.Local):
            return (value,)
        case ir.Return(result) if result is not None:
            return (result,)
    return ()


def _outside_definitions(unit: ir.Unit, tokens: Tokens) -> Iterator[str]:
    """The values in macro arguments and initialisers at namespace scope, most of which the IR leaves out."""
    texts, index = tokens.texts, 0
    bodies = [function.span for function in unit.functions if function.name != "__registration"]
    bodies += [method.span for record in unit.records for method in record.methods]
    ranges = sorted((bisect_left(tokens.starts, span.start), bisect_left(tokens.starts, span.end)) for span in bodies)
    for first, after in (*ranges, (tokens.count, 0)):
        for before in range(index, first):
            if texts[before] in _BEFORE_VALUE:
                start = before + 1 + (texts[before + 1] == "&")
                end = shapes.name_end(tokens, start)
                if end > start and texts[end] in _AFTER_VALUE:
                    yield shapes.components(tokens, start, end)[-1]
        index = max(index, after)
