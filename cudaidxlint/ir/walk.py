"""Traversal of the IR."""

from collections.abc import Iterator

from cudaidxlint.ir.nodes import Const, Float, Int, Local, Span, Special

_SKIPPED = frozenset({Span, Int, Float, Special})
_LEAVES = frozenset({Const, Local})


def walk(root: tuple[object, ...]) -> Iterator[object]:
    """Every node in a node or a tuple of nodes, parents first, in source order. Spans and scalar types are left out."""
    stack: list[tuple[object, ...]] = [root]
    while stack:
        node = stack.pop()
        kind = type(node)
        if kind is not tuple:
            yield node
        if kind not in _LEAVES:
            stack += [part for part in reversed(node) if isinstance(part, tuple) and type(part) not in _SKIPPED]
