"""Drops the IR that no address, launch or guard depends on: a kernel's payload, and the views that nothing used."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence

from cudaidxlint.ir import nodes as ir
from cudaidxlint.ir.walk import walk


def prune(body: Sequence[ir.Stmt], live: set[int], instead: Mapping[int, ir.Stmt]) -> tuple[ir.Stmt, ...]:
    """`live` holds the slots that later code reads, and gains those that the kept statements read."""
    kept: list[ir.Stmt] = []
    for statement in reversed(body):
        if (needed := _needed(statement, live, instead)) is not None:
            kept.append(needed)
    return tuple(reversed(kept))


def slots(nodes: Iterable[object]) -> set[int]:
    return {part.slot for part in walk(tuple(nodes)) if type(part) is ir.Local}


def _needed(node: ir.Stmt, live: set[int], instead: Mapping[int, ir.Stmt]) -> ir.Stmt | None:
    match node:
        case ir.Variable(slot=slot) if slot not in live and slot in instead:
            node = instead[slot]
        case ir.Eval(expr=ir.Fact(about=about)) if live.isdisjoint(slots([about])):
            return None
        case ir.Variable(slot=slot) | ir.Eval(expr=ir.Assign(target=ir.Local(slot=slot))) if slot not in live:
            return None
        case ir.If():
            then, otherwise = prune(node.then, live, instead), prune(node.otherwise, live, instead)
            if not then and not otherwise:
                return None
            live |= slots([node.condition])
            return node._replace(then=then, otherwise=otherwise)
        case ir.Loop():
            return _loop(node, live, instead)
    live |= slots([node])
    return node


def _only_leaves(node: ir.Stmt) -> bool:
    """Whether it serves only to end its loop."""
    if isinstance(node, ir.If):
        return all(map(_only_leaves, (*node.then, *node.otherwise)))
    is_count = isinstance(node, ir.Eval) and isinstance(node.expr, ir.Assume) and type(node.expr.within) is ir.Assign
    return is_count or isinstance(node, ir.Jump) or (isinstance(node, ir.Variable) and type(node.init) is ir.Input)


def _loop(node: ir.Loop, live: set[int], instead: Mapping[int, ir.Stmt]) -> ir.Loop | None:
    kept = (each for each in prune(node.body, set(live), instead) if not _only_leaves(each))
    if next(kept, None) is None and live.isdisjoint(slots([node.step])):
        return None
    live |= slots([node.condition, node.step])
    while True:
        # A later turn reads what an earlier one wrote.
        before = len(live)
        body = prune(node.body, live, instead)
        if len(live) == before:
            return node._replace(init=prune(node.init, live, instead), body=body)
