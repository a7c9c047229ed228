"""Drops the IR that no address, launch or guard depends on: a kernel's payload, and the views that nothing used."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence

from cudaidxlint.ir import nodes as ir
from cudaidxlint.ir.walk import walk


def prune(body: Sequence[ir.Stmt], live: set[int], instead: Mapping[int, ir.Stmt]) -> tuple[ir.Stmt, ...]:
    """`live` holds the slots that later code reads, and gains those that the kept statements read."""
    return _Pruner(instead).block(body, live)


def slots(nodes: Iterable[object]) -> set[int]:
    return {part.slot for part in walk(tuple(nodes)) if type(part) is ir.Local}


class _Pruner:
    def __init__(self, instead: Mapping[int, ir.Stmt]) -> None:
        self._instead = instead
        self._slots: dict[int, set[int]] = {}

    def block(self, body: Sequence[ir.Stmt], live: set[int]) -> tuple[ir.Stmt, ...]:
        kept = [needed for statement in reversed(body) if (needed := self._needed(statement, live)) is not None]
        return tuple(reversed(kept))

    def _read_by(self, node: object) -> set[int]:
        if id(node) not in self._slots:
            # A launch's kernel has been pruned, and reads only its arguments.
            is_launch = type(node) is ir.Eval and type(node.expr) is ir.Launch
            self._slots[id(node)] = slots(node.expr[1:] if is_launch else [node])  # type: ignore[attr-defined]
        return self._slots[id(node)]

    def _needed(self, node: ir.Stmt, live: set[int]) -> ir.Stmt | None:
        match node:
            case ir.Variable(slot=slot) if slot not in live:
                if slot not in self._instead:
                    return None
                node = self._instead[slot]
            case ir.Eval(expr=ir.Assign(target=about) | ir.Fact(about=about)) if live.isdisjoint(self._read_by(about)):
                return None
            case ir.If():
                then, otherwise = self.block(node.then, live), self.block(node.otherwise, live)
                if not then and not otherwise:
                    return None
                live |= self._read_by(node.condition)
                return node._replace(then=then, otherwise=otherwise)
            case ir.Loop():
                return self._loop(node, live)
        live |= self._read_by(node)
        return node

    def _loop(self, node: ir.Loop, live: set[int]) -> ir.Loop | None:
        wanted = live | self._read_by(node.condition) | self._read_by(node.step)
        while True:
            # A later turn reads what an earlier one wrote.
            before = set(wanted)
            body = self.block(node.body, wanted)
            if (wanted - before).isdisjoint(_written(node.body)):
                break
        if not any(_acts(statement, live) for statement in body):
            return None
        live |= wanted
        return node._replace(body=body)


def _written(body: Sequence[ir.Stmt]) -> set[int]:
    """A loop assigns only at the end of its own body."""
    assignments = (node.expr for node in body if type(node) is ir.Eval and type(node.expr) is ir.Assign)
    return {each.target.slot for each in assignments if type(each) is ir.Assign and type(each.target) is ir.Local}


def _acts(node: ir.Stmt, live: set[int]) -> bool:
    """Whether it does more than keep its loop going. `live` are the slots that are read after the loop."""
    match node:
        case ir.If():
            return any(_acts(inner, live) for inner in (*node.then, *node.otherwise))
        case ir.Eval(expr=ir.Assign(target=ir.Local(slot=slot))) | ir.Variable(slot=slot):
            return slot in live
        case ir.Eval(expr=ir.Assume(within=ir.Assign()) | ir.Fact()) | ir.Jump():
            return False
    return True
