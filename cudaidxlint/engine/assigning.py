"""Assignments, and what a stored value is used for."""

from __future__ import annotations

from cudaidxlint.engine import (
    calls,
    comparing,
    conversions,
    forgetting,
    memory,
    scans,
)
from cudaidxlint.engine.expressions import dereferenced, indexed, operate
from cudaidxlint.engine.machine import Machine
from cudaidxlint.engine.program import last_name
from cudaidxlint.engine.values import Argument, Cell, Num, Obj, Ptr, Value
from cudaidxlint.ir import nodes as ir
from cudaidxlint.ir.integers import U32
from cudaidxlint.ir.updates import adds
from cudaidxlint.trace.conditions import is_position
from cudaidxlint.trace.imprecision import Reason


def assign(m: Machine, node: ir.Assign) -> Value:
    value = m.eval(node.value)
    target = node.target
    if isinstance(target, ir.Call) and isinstance(target.callee, ir.Global) and last_name(target.callee.name) == "tie":
        return _unpack_into(m, target, value)
    m.referents = []
    if isinstance(target, ir.Index):
        found = indexed(m, target)
    else:
        found = dereferenced(m, target) if isinstance(target, ir.Unary) and target.op == "*" else m.place(target)
    pointer = found if isinstance(found, Ptr) else None
    cell = memory.element(m, found.target, found.offset, target.span) if isinstance(found, Ptr) else found
    others = [other for other in calls.alternatives(m, target) if other is not cell] if pointer is None else []
    old = cell.value
    value = scans.next_entry(m, node, pointer, value) if pointer else value
    if node.op:
        if isinstance(old, Obj) and _overloaded_assignment(m, node, old, value):
            return old
        value = operate(m, node.op, old, value, node.span, (target.span, node.value.span))
    kind = cell.type if cell.type not in (ir.AUTO, ir.UNKNOWN) or isinstance(old, Num) else ir.AUTO
    span = node.span if node.op else node.value.span
    if kind == U32 and isinstance(target, ir.Member) and target.name in "xyz" and not m.launch:
        value = conversions.extent(m, value, span)
    else:
        value = memory.copy(calls.received(m, value, kind, span, cell.name), cell.born)
    if not isinstance(target, ir.Local):
        _keep(m, value, cell, pointer, node.span)
    for other in others:
        m.state.write(other, memory.merge(m, comparing.flag(m).term, value, other.value))
    if pointer and (whole := forgetting.unviewed(pointer)) is not pointer:
        forgetting.contents(m, whole.target, Reason.UNKNOWN_VALUE)
    if m.loop_depth:
        m.additions[cell] = node.span if adds(node) else None
    if pointer is None:
        m.state.write(cell, value)
    elif not m.launch or pointer.target.origin.fast or pointer.target.origin.source not in ("outside", "memory"):
        if pointer.offset.op == "const" and memory.ANY_ELEMENT not in pointer.target.cells:
            if pointer.target.origin.sizes:
                # Until now the table said what it holds.
                cell.born = pointer.target.born
                cell = pointer.target.cells.setdefault(pointer.offset, cell)
            m.state.write(cell, value)
        elif value is not m.data:
            memory.store_anywhere(m, pointer.target, value)
    return old if node.postfix else value


def _keep(m: Machine, value: Value, cell: Cell, pointer: Ptr | None, span: ir.Span) -> None:
    """What is stored where we do not follow it is as good as used."""
    is_kept = cell.born == 0 and not (pointer and pointer.target.origin.fast)
    if isinstance(value, Ptr) and (is_kept or (pointer and not m.launch)):
        memory.escape(m, value)
    elif isinstance(value, Num) and value.steps and (is_kept or (pointer and not m.launch)):
        if not m.launch:
            m.use(value, "stored" if is_kept and not pointer else "escape", span)
        elif is_position(m.terms, value.term):
            m.use(value, "escape", span)


def _unpack_into(m: Machine, tie: ir.Call, value: Value) -> Value:
    whole = calls.receiver(m, value, tie.span)
    for at, (cell, span) in enumerate(calls.evaluate(m, tie.args)):
        part = memory.element(m, whole, m.terms.const(at), span).value
        m.state.write(cell, memory.copy(conversions.stored(m, part, cell.type, span, cell.name), cell.born))
    return value


def _overloaded_assignment(m: Machine, node: ir.Assign, old: Obj, value: Value) -> bool:
    operand = Argument(m.cell(value, ir.UNKNOWN), node.value.span)
    is_increment = isinstance(value, Num) and value.term is m.terms.one and node.op in "+-"
    if is_increment and calls.operator(m, old, node.op * 2, [], node.span):
        return True
    return calls.operator(m, old, node.op + "=", [operand], node.span) is not None
