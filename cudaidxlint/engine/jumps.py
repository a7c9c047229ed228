"""Executes `break`, `continue`, `goto` and exceptions."""

from __future__ import annotations

import sys
from collections.abc import Sequence
from operator import is_
from typing import Any

from cudaidxlint.engine import comparing, control, memory
from cudaidxlint.engine.machine import Machine
from cudaidxlint.engine.values import Cell, Target
from cudaidxlint.ir import nodes as ir
from cudaidxlint.ir.node import Node
from cudaidxlint.ir.updates import updates_of
from cudaidxlint.ir.walk import walk
from cudaidxlint.trace.imprecision import Reason


class Region(Node):
    """The statements of a block that stand before a label, and so can leave for it."""

    body: tuple[ir.Stmt, ...]
    label: ir.Label
    repeated: tuple[ir.Stmt, ...]
    """The statements after the label, if one of them goes back to it."""


def structured(function: ir.Function) -> tuple[ir.Stmt, ...]:
    """The function's body, with a region in place of each label."""
    return _with_regions(function.body)


def _with_regions(block: tuple[ir.Stmt, ...]) -> tuple[ir.Stmt, ...]:
    done: list[Any] = []
    for at, node in enumerate(block):
        if isinstance(node, ir.Label):
            rest = block[at + 1 :]
            goes_back = any(isinstance(p, ir.Jump) and p.kind == "goto" and p.label == node.name for p in walk(rest))
            done = [Region(tuple(done), node, rest if goes_back else ())]
        else:
            done.append(_nested(node))
    return block if all(map(is_, done, block)) else tuple(done)


def _nested(node: ir.Stmt) -> ir.Stmt:
    """The same object where nothing changes, since what is derived from a node is kept by its identity."""
    parts: dict[str, Any] = {}
    if isinstance(node, ir.If):
        parts = {"then": _with_regions(node.then), "otherwise": _with_regions(node.otherwise)}
    elif isinstance(node, ir.Loop | ir.ForEach | ir.Try):
        parts = {"body": _with_regions(node.body)}
    return node if all(part is getattr(node, name) for name, part in parts.items()) else node._replace(**parts)


def region(m: Machine, node: Region) -> None:
    labels, name = m.frame.labels, node.label.name
    # A jump stays in the scope of the variables that were declared since the mark, so their values count too.
    mark = m.state.mark()._replace(clock=sys.maxsize)
    labels[name] = target = Target(mark, [])
    m.run(node.body)
    if target.exits:
        control.join(m, mark, [*target.exits, *([m.state.leave(mark)] if m.state.live else [])], total=False)
    labels[name] = None
    for cell in _assigned(m, node.repeated, node.label.span) if m.state.live else ():
        memory.forget(m, cell, Reason.JUMP, cell.value)


def label(m: Machine, node: ir.Label) -> None:
    """One that has no region: `jump` records what leads to it as left out."""


def jump(m: Machine, node: ir.Jump) -> None:
    frame = m.frame
    if node.kind != "goto":
        target = frame.breaks if node.kind == "break" else frame.continues
    elif node.label in frame.labels:
        target = frame.labels[node.label]
    else:
        # It leads into a nested block, or its label is computed.
        m.record.omit(Reason.JUMP, frame.function, node.span)
        target = frame.returns
    if target:
        target.exits.append(m.state.leave(target.mark))
    m.state.live = False


def attempt(m: Machine, node: ir.Try) -> None:
    """A handler knows none of the body's checks, and finds the body's variables with any values."""
    changed: list[Cell] = []

    def body() -> None:
        mark = m.state.mark()
        m.run(node.body)
        changed.extend(m.state.leave(mark).changes)

    def handlers() -> None:
        for cell in dict.fromkeys((*_assigned(m, node.body, node.span), *changed)):
            memory.forget(m, cell, Reason.JUMP, cell.value)
        chain: tuple[ir.Stmt, ...] = node.handlers[-1] if node.handlers else ()
        for handler in node.handlers[:-1]:
            chain = (ir.If(ir.Opaque((), node.span), handler, chain, node.span),)
        m.run(chain)

    control.fork(m, comparing.flag(m, "no exception").term, None, (body, handlers))


def _assigned(m: Machine, block: Sequence[ir.Stmt], span: ir.Span) -> list[Cell]:
    return [m.place(update.target) for update in updates_of(ir.Loop((), None, None, tuple(block), span))]
