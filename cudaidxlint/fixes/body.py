"""A function's IR, indexed so that one can go from a node to what uses it."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator
from typing import Any

from cudaidxlint.ir import nodes as ir

_PLAIN = frozenset({ir.Span, ir.Int, ir.Float, ir.Special})


def parts(node: tuple[Any, ...]) -> Iterator[Any]:
    """The nodes directly below a node."""
    for part in node:
        if type(part) is tuple:
            yield from parts(part)
        elif isinstance(part, tuple) and type(part) not in _PLAIN:
            yield part


class Body:
    """Nodes are told apart by identity. A macro can repeat its argument, so that several nodes have one span."""

    def __init__(self, function: ir.Function, record: ir.Record | None) -> None:
        self.function = function
        self.record = record
        self.nodes: list[Any] = []
        """Parents come first."""
        self.variables: dict[int, ir.Variable] = {}
        self.uses: dict[int, list[ir.Local]] = defaultdict(list)
        self.aliases: dict[str, ir.Alias] = {}
        self._parents: dict[int, Any] = {}
        self._at: dict[tuple[int, int], list[Any]] = defaultdict(list)
        stack: list[Any] = [function]
        while stack:
            node = stack.pop()
            self.nodes.append(node)
            if span := getattr(node, "span", None):
                self._at[span.start, span.end].append(node)
            if isinstance(node, ir.Local):
                self.uses[node.slot].append(node)
                continue
            if isinstance(node, ir.Variable):
                self.variables[node.slot] = node
            elif isinstance(node, ir.Alias):
                self.aliases[node.name] = node
            for part in reversed(list(parts(node))):
                # A launch with packed arguments shares its nodes with the array, which is where they are written.
                if id(part) not in self._parents or not hasattr(part, "span"):
                    self._parents[id(part)] = node
                    stack.append(part)
        self._order = {id(node): position for position, node in enumerate(self.nodes)}

    def parent(self, node: object) -> object:
        return self._parents.get(id(node))

    def ancestors(self, node: object) -> Iterator[object]:
        while (node := self.parent(node)) is not None:
            yield node

    def at(self, start: int, end: int) -> list[Any]:
        """The nodes with exactly this span, parents first."""
        return self._at.get((start, end), [])

    def holder(self, node: object) -> ir.Function:
        """The function or lambda directly round a node."""
        return next(outer for outer in self.ancestors(node) if isinstance(outer, ir.Function))

    def is_parameter(self, variable: ir.Variable) -> bool:
        return any(param is variable for param in self.holder(variable).params)

    def assignments(self, slot: int) -> list[ir.Assign]:
        parents = ((use, self.parent(use)) for use in self.uses[slot])
        return [parent for use, parent in parents if isinstance(parent, ir.Assign) and parent.target is use]

    def value_of(self, use: ir.Local) -> ir.Expr | None:
        """The initialiser of a local variable that is never assigned to."""
        variable = self.variables.get(use.slot)
        return (
            variable.init if variable and not self.is_parameter(variable) and not self.assignments(use.slot) else None
        )

    def uses_after(self, write: ir.Assign, slot: int) -> list[ir.Local]:
        """The uses that may see what was written."""
        variable = self.variables[slot]
        loops = {
            id(each)
            for each in self._loops(write)
            if not self._encloses(each, variable) or each is self.parent(variable)
        }
        return [
            use
            for use in self.uses[slot]
            if (self._order[id(use)] > self._order[id(write)] and not self._encloses(write, use))
            or any(id(each) in loops for each in self._loops(use))
        ]

    def may_run_between(self, write: ir.Assign, test: ir.Expr, use: ir.Local) -> bool:
        """Whether a write can come after a test, and before a use that the test guards."""
        if self.holder(write) is not self.holder(test):
            return True
        loop = self.parent(write)
        if isinstance(loop, ir.Loop) and write is loop.step and self._encloses(loop, test):
            return False
        if any(self._encloses(each, use) and not self._encloses(each, test) for each in self._loops(write)):
            return True
        return self._order[id(test)] < self._order[id(write)] < self._order[id(use)] and not self._encloses(write, use)

    def _loops(self, node: object) -> Iterator[object]:
        return (outer for outer in self.ancestors(node) if isinstance(outer, ir.Loop | ir.ForEach))

    def _encloses(self, outer: object, node: object) -> bool:
        return any(each is outer for each in self.ancestors(node))

    def template_parameters(self) -> set[str]:
        return {param.name for param in (*self.function.template, *(self.record.template if self.record else ()))}
