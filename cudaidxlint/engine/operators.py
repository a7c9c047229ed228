"""The operators that C++ lets a class or a pack stand in: conversions to an integer, free overloads, and folds."""

from __future__ import annotations

from cudaidxlint.engine import calls, memory, overloading, templates
from cudaidxlint.engine.machine import Machine
from cudaidxlint.engine.values import Argument, Class, Obj, Overloads, Pack, Value
from cudaidxlint.ir import nodes as ir
from cudaidxlint.ir.walk import walk


def as_integer(m: Machine, value: Value, span: ir.Span) -> Value:
    """What an object's conversion operator gives, if it has one to an integer. Any other value stays as it is."""
    if not isinstance(value, Obj) or not isinstance(value.type, Class):
        return value
    for holder in templates.lineage(m, value.type):
        for method in holder.record.methods if holder.record else ():
            if method.name.startswith("operator ") and not method.params:
                with templates.inside(m, holder.scope):
                    kind = templates.resolve(m, method.result)
                if isinstance(kind, ir.Int) and kind.bits >= 32:
                    return calls.named_method(m, value, method.name, span) or value
    return value


def held(m: Machine, value: Obj) -> Value | None:
    """The integer in an optional."""
    kind = memory.element_type(value.type) if isinstance(value.type, Class) and value.type.name == "optional" else None
    return memory.field(m, value, "value()", kind).value if isinstance(kind, ir.Int) else None


def free(m: Machine, op: str, args: list[Argument], span: ir.Span) -> Value | None:
    """An overload that stands beside the class of an operand, and names that class."""
    for at, (cell, _) in enumerate(args):
        kind = cell.value.type if isinstance(cell.value, Obj) else None
        if not isinstance(kind, Class) or kind.record is None:
            continue
        found = m.program.beside(kind.record, "operator" + op)
        own = tuple(each for each in found if len(each.params) == len(args) and _names(each.params[at].type, kind))
        if chosen := overloading.choose(m, Overloads(op, own), args):
            return calls.invoke(m, chosen, args, span)
    return None


def _names(declared: ir.Type, kind: Class) -> bool:
    named = declared.to if isinstance(declared, ir.Reference) else declared
    return isinstance(named, ir.Named) and named.name.rpartition(":")[2] == kind.name


def folded(m: Machine, node: ir.Binary) -> list[Argument]:
    """The operands of `(… op pack)`, `(pack op …)` or `(first op … op last)`. Empty for any other expression."""
    left = node.left
    sides = [*left[1:3], node.right] if isinstance(left, ir.Binary) and left.op == node.op else [left, node.right]
    parts = [side for side in sides if not isinstance(side, ir.Opaque) or side.parts]
    if len(parts) == len(sides) or not any(_has_a_pack(m, part) for part in parts):
        return []
    return calls.evaluate(m, [ir.Expand(part, part.span) if _has_a_pack(m, part) else part for part in parts])


def _has_a_pack(m: Machine, node: ir.Expr) -> bool:
    cells = (m.frame.locals.get(part.slot) for part in walk(node) if isinstance(part, ir.Local))
    return any(cell and isinstance(cell.value, Pack) for cell in cells)
