"""Prefix sums and copies on the host. The last entry of a prefix sum is a total, which its type may not hold."""

from __future__ import annotations

from collections.abc import Sequence

from cudaidxlint.engine import comparing, fitting, forgetting, memory
from cudaidxlint.engine.machine import Machine
from cudaidxlint.engine.values import Argument, Indirect, Num, Obj, Ptr, Value
from cudaidxlint.ir import nodes as ir
from cudaidxlint.ir.updates import place_key
from cudaidxlint.solver.terms import Term, exact
from cudaidxlint.trace.flags import FOREIGN
from cudaidxlint.trace.imprecision import Reason


def scan(m: Machine, args: Sequence[Argument], span: ir.Span) -> None:
    """`inclusive_scan(first, last, out)` and its kin. Only lengths from outside count: flags add up to their number."""
    pointers = [cell.value for cell, _ in args if isinstance(cell.value, Ptr)]
    if m.launch or len(pointers) < 3 or pointers[0].target is not pointers[1].target:
        return
    first, last, out = pointers[:3]
    each = memory.element(m, first.target, memory.opaque(m, None, "i", 0), span).value
    if first.target.origin.source == "outside" and isinstance(each, Num):
        total = _total(m, out.target, m.terms.make("sub", last.offset, first.offset), each.term, span)
        if total:
            memory.store_anywhere(m, out.target, total)


def next_entry(m: Machine, node: ir.Assign, entry: Ptr, value: Value) -> Value:
    """In a loop, `ends[i] = ends[i - 1] + length` gives `i` such lengths."""
    total, target = node.value, node.target
    if m.launch or not m.loop_depth or node.op or not isinstance(total, ir.Binary) or total.op != "+":
        return value
    own = place_key(target.base) if isinstance(target, ir.Index) else None
    earlier = [isinstance(side, ir.Index) and place_key(side.base) == own for side in (total.left, total.right)]
    if own is None or sum(earlier) != 1 or not isinstance(value, Num) or exact(value.term).op != "add":
        return value
    length = m.eval(total.right if earlier[0] else total.left)
    if not isinstance(length, Num) or not entry.offset.symbols:
        return value
    return _total(m, entry.target, entry.offset, length.term, total.span) or value


def _total(m: Machine, entries: Obj, count: Term, each: Term, span: ir.Span) -> Num | None:
    kind = memory.element_type(entries.type)
    if not isinstance(kind, ir.Int) or kind.bits != 32:
        return None
    return fitting.folded(m, Num(m.terms.make("mul", count, each), kind, 0, FOREIGN), kind, span, "+")


def copy_into_variable(m: Machine, args: Sequence[Argument], span: ir.Span) -> None:
    """`memcpy(&n, source, …)`, also from the device. A variable or an array gets the source's numbers."""
    to, source = (_as_pointer(m, arg.cell.value) for arg in args[:2]) if len(args) > 2 else (None, None)
    if to is None or not (to := forgetting.unviewed(to)).target.origin.fast:
        return
    forgetting.contents(m, to.target, Reason.UNKNOWN_CALL)
    if source is None or to.offset is not m.terms.zero:
        return
    is_single = isinstance(to.target.type, Indirect) and not to.target.type.array
    for at, cell in list(to.target.cells.items()):
        if isinstance(at, Term) and isinstance(cell.type, ir.Int):
            copied = memory.element(m, source.target, m.terms.make("add", source.offset, at), span).value
            if isinstance(copied, Num) and copied.type == cell.type:
                # The copy may end before an element of an array.
                value = copied if is_single else memory.merge(m, comparing.flag(m, "copied").term, copied, cell.value)
                m.state.write(cell, value)


def _as_pointer(m: Machine, value: Value) -> Ptr | None:
    if isinstance(value, Obj) and isinstance(value.type, Indirect):
        return Ptr(value, m.terms.zero)
    return value if isinstance(value, Ptr) else None
