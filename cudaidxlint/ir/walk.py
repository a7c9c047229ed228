"""Traversal of the IR."""

from collections.abc import Iterator
from typing import Any

from cudaidxlint.ir.nodes import Const, Float, Int, Local, Span, Special

_SKIPPED = frozenset({Span, Int, Float, Special, str, int, bool, type(None)})
_LEAVES = frozenset({Const, Local})


def walk(root: tuple[object, ...]) -> Iterator[object]:
    """Every node in a node or a tuple of nodes, parents first, in source order. Spans and scalar types are left out."""
    stack: list[Any] = [root]
    pop, push = stack.pop, stack.append
    while stack:
        node = pop()
        kind = type(node)
        if kind is not tuple:
            yield node
            if kind in _LEAVES:
                continue
        for part in node[::-1]:
            if type(part) not in _SKIPPED and isinstance(part, tuple):
                push(part)
