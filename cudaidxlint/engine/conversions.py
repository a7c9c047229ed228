"""Gives a value the type of the variable, parameter or cast that receives it."""

from __future__ import annotations

from cudaidxlint.engine import comparing, fitting, floating, forgetting, memory
from cudaidxlint.engine.machine import Machine
from cudaidxlint.engine.templates import DIM3, identity
from cudaidxlint.engine.values import Cell, Class, CType, Indirect, Num, Obj, Ptr, Value
from cudaidxlint.ir.integers import BOOL, U32
from cudaidxlint.ir.nodes import AUTO, UNKNOWN, VOID, Float, Int, Span


def convert(m: Machine, value: Value, to: CType, span: Span) -> Value:
    """A number may come back unsettled. Constructors of classes that we can see are `calls.initialise`'s business."""
    if isinstance(to, Int):
        if to == BOOL:
            return comparing.truth(m, value)
        # What an unseen function gives may be wider than the variable, and that is for `to_int` to record.
        is_result = isinstance(value, Obj) and value.origin.source == "outside" and value.origin.name.endswith(")")
        return fitting.to_int(m, fitting.number_of(m, value, None if is_result and not m.launch else to), to, span)
    if isinstance(to, Float):
        return floating.to_float(m, value, to, span) if isinstance(value, Num) else m.data
    if isinstance(to, Indirect):
        return value if to.array and isinstance(value, Obj) else _to_pointer(m, value, to, span)
    if to is DIM3 and not (isinstance(value, Obj) and value.type is DIM3):
        if isinstance(value, Num) or (isinstance(value, Obj) and "#" in value.origin.made):
            return make_dim3(m, [(value, span)])
        return Obj(DIM3, value.origin if isinstance(value, Obj) else m.unknown().origin, m.state.clock)
    if isinstance(value, Num) and to != AUTO:
        if isinstance(value.type, Float):
            return m.data
        number = fitting.settle(m, value)
        return Num(number.term, None, number.steps, number.flags)
    if isinstance(value, Obj) and isinstance(to, Class) and value.type == UNKNOWN and not value.cells:
        return Obj(to, value.origin, value.born)
    return value


def stored(m: Machine, value: Value, to: CType, span: Span, name: str = "") -> Value:
    """The value as a variable holds it."""
    before = len(m.record.steps)
    value = convert(m, value, to, span)
    if isinstance(value, Num):
        value = fitting.settle(m, value)
        if m.record.steps and (len(m.record.steps) > before or m.record.steps[-1].statement is m.statement):
            step = m.record.steps[-1]
            if step.node is value.term and not step.name:
                step.name = name
    return value


def make_dim3(m: Machine, extents: list[tuple[Value, Span]]) -> Obj:
    result = m.fresh(DIM3, "dim3", "opaque")
    for at, axis in enumerate("xyz"):
        number = extent(m, *extents[at]) if at < len(extents) else fitting.literal(m, 1, U32)
        result.cells[axis] = Cell(number, U32, m.state.clock, axis)
    return result


def extent(m: Machine, value: Value, span: Span) -> Num:
    number = fitting.settle(m, fitting.to_int(m, fitting.number_of(m, value, U32), U32, span))
    result = Num(number.term, U32, number.steps, number.flags)
    result.site = (value.site if isinstance(value, Num) else None) or m.site(span)
    return result


def _to_pointer(m: Machine, value: Value, to: Indirect, span: Span) -> Value:
    zero = m.terms.zero
    if isinstance(value, Num):
        number = fitting.settle(m, value)
        if number.term is zero:
            return Ptr(m.fresh(Indirect(to.to), "nullptr", "zero"), zero)
        return Ptr(m.fresh(Indirect(to.to), "buffer", "memory"), zero, ((number, span),) if number.steps else ())
    if isinstance(value, Obj):
        if not isinstance(value.type, Indirect) and not value.origin.sizes:
            origin = value.origin if value.origin.fast else memory.behind(m, value.origin)
            return Ptr(Obj(Indirect(to.to), origin, 0), zero)
        value = Ptr(value, zero)
    if not isinstance(value, Ptr):
        return value
    old = memory.element_type(value.target.type)
    if (
        to.to in (UNKNOWN, AUTO)
        or (to.to == VOID and value.target.origin.fast and not m.launch)
        or identity(old) == identity(to.to)
        or _is_same_object(value, old, to.to)
    ):
        return value
    origin = value.target.origin
    key = ("as", identity(to.to))
    view = origin.made.get(key)
    if not isinstance(view, Obj):
        source = "opaque" if origin.fast else origin.source
        view = origin.made[key] = m.fresh(Indirect(to.to), origin.name, source, origin.span)
        view.origin.fast, view.origin.root, view.born = origin.fast, origin.root, 0
    forgetting.note_view(view, value)
    if m.launch:
        m.launch.casts.append((view, value))
    return value._replace(target=view)


def _is_same_object(pointer: Ptr, old: CType, new: CType) -> bool:
    """A pointer to a struct keeps it through a cast to a base, or where the old type was not known."""
    target = pointer.target
    if target.origin.sizes:
        return True
    return bool(target.cells) and (old == UNKNOWN or (isinstance(old, Class) and isinstance(new, Class)))
