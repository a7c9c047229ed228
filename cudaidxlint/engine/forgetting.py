"""Gives up what is known of an object that code may have written in a way that we do not follow."""

from __future__ import annotations

from cudaidxlint.engine import memory
from cudaidxlint.engine.machine import Machine
from cudaidxlint.engine.values import Class, Num, Obj, Ptr
from cudaidxlint.trace.imprecision import Reason

_VIEWED = "viewed"


def note_view(view: Obj, pointer: Ptr) -> None:
    """A write through the view changes the local object that the pointer leads to."""
    if view.origin.fast and (whole := unviewed(pointer)).target is not view:
        view.origin.made[_VIEWED] = whole


def unviewed(pointer: Ptr) -> Ptr:
    """The pointer to the variable or the local array itself, where this one sees it as another type."""
    viewed = pointer.target.origin.made.get(_VIEWED)
    return viewed if isinstance(viewed, Ptr) else pointer


def contents(m: Machine, obj: Obj, reason: Reason) -> None:
    """Its elements and fields, at any depth. A class that we cannot see, such as a tensor, keeps its sizes.

    A witness may keep a value that the code computed, and an element other than zero.
    """
    has_fields = isinstance(obj.type, Class) and obj.type.record is not None
    if obj.origin.source == "zero":
        obj.origin.source, obj.origin.reason = "opaque", reason
        obj.origin.made.clear()
    for key, cell in obj.cells.items():
        is_field, old = isinstance(key, str) and key != memory.ANY_ELEMENT, cell.value
        if is_field and not has_fields:
            continue
        if isinstance(old, Obj):
            contents(m, old, reason)
        elif isinstance(old, Num) and not (is_field and str(key).endswith(")")):
            is_likely = old.term.symbols or not (is_field or old.term is m.terms.zero)
            memory.forget(m, cell, reason, old if is_likely else None)
