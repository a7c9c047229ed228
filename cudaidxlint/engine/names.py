"""Evaluates names that are not local: template values, static members, globals and type traits."""

from __future__ import annotations

import re

from cudaidxlint.engine import calls, fitting, memory, overloading, statics, templates
from cudaidxlint.engine.machine import Machine
from cudaidxlint.engine.program import last_name, owners_of
from cudaidxlint.engine.templates import resolve
from cudaidxlint.engine.values import TYPES, Cell, Class, Num, Scope, Value
from cudaidxlint.ir import nodes as ir
from cudaidxlint.ir.integers import BOOL
from cudaidxlint.workspace.library import BoundedEntry

_CONSTANT = re.compile(r"(?!\w*(?i:max|inf|mask|limit))(?:k[A-Z]\w*|[A-Z][A-Z\d]*_[A-Z\d_]+)")
"""An undeclared name of this form is a tile size or the like."""


def global_cell(m: Machine, node: ir.Global) -> Cell:
    value = global_name(m, node)
    cell: Cell | None = m.memo.get(("written", last_name(node.name)))
    return cell if cell and cell.value is value else m.temporary(value)


def global_name(m: Machine, node: ir.Global) -> Value:
    scope, name = m.frame.scope, last_name(node.name)
    owner = resolve(m, node.owner) if node.owner is not None else None
    if owner is None and (known := templates.bound(scope, node.name)) is not None:
        return m.unknown(name) if isinstance(known, TYPES) else known
    classes = templates.lineage(m, owner) if isinstance(owner, Class) else [] if owner else templates.owners(m, scope)
    for holder in classes:
        for declared in holder.record.fields if holder.record else ():
            if declared.name == name:
                return global_variable(m, declared, holder.scope, node)
    if owner is None:
        for declared in m.program.find(ir.Variable, node.name, node.homes, scope.path)[:1]:
            return global_variable(m, declared, Scope(declared.span.path, ""), node)
    if (trait := _trait(m, name, owner, node)) is not None:
        return trait
    kind = resolve(m, node.type)
    if limit := m.library.find(BoundedEntry, name, owners_of(node)):
        return memory.listed(m, name, limit)
    if node.homes or node.args:
        functions = overloading.overloads(m, node)
        if functions.candidates:
            return functions
    if isinstance(kind, ir.Int) or (
        kind == ir.UNKNOWN and (owner is not None or (m.launch and _CONSTANT.fullmatch(name)))
    ):
        return templates.constant(m, name, kind if isinstance(kind, ir.Int) else None)
    key = ("global", node.name)
    if key not in m.memo:
        m.memo[key] = memory.initial(m, kind, m.unknown(name).origin, 0)
    value: Value = m.memo[key]
    return value


def _trait(m: Machine, name: str, owner: object, node: ir.Global) -> Value | None:
    """`std::is_same`, `std::is_signed` and `std::integral_constant`, where their arguments are known."""
    if name == "value" and isinstance(owner, Class):
        name, args = owner.name, owner.args
    elif name.endswith("_v"):
        name, args = name[:-2], templates.arguments(m, node.args)
    else:
        return None
    if name in ("integral_constant", "bool_constant") and args and isinstance(args[-1], Num):
        return args[-1]
    if name == "is_same" and len(args) == 2 and all(isinstance(arg, ir.Int | ir.Float) for arg in args):
        return fitting.literal(m, int(templates.identity(args[0]) == templates.identity(args[1])), BOOL)
    if name in ("is_signed", "is_unsigned") and args and isinstance(args[0], ir.Int):
        return fitting.literal(m, int(args[0].signed == (name == "is_signed")), BOOL)
    if name.startswith("is_"):
        return templates.constant(m, f"{name}<…>", BOOL, tuple(map(templates.identity, args)))
    return None


def global_variable(m: Machine, declared: ir.Variable, scope: Scope, use: ir.Global) -> Value:
    key = ("variable", id(declared), scope if scope.owner else None)
    if key not in m.memo:
        m.memo[key] = m.unknown(declared.name)
        with templates.inside(m, scope):
            kind = resolve(m, declared.type)
            value = None if scope.owner or declared.storage == "shared" else statics.earlier_value(m, declared, kind)
            if value is not None:
                m.memo[key] = m.memo["written", last_name(declared.name)] = Cell(value, kind, 0, declared.name)
                return value
            if declared.init is not None and not use.args and not m.budget.is_too_deep:
                value = calls.initialise(m, declared.init, kind)
        if isinstance(value, Num) and not memory.mentions_only_constants(m, value.term):
            value = None
        if value is None and isinstance(kind, ir.Int) and (declared.init is not None or scope.owner):
            value = templates.constant(m, declared.name, kind)
        if value is None:
            # A number that only a copy from the host can set is a size like any argument.
            is_set_elsewhere = isinstance(kind, ir.Int) and declared.storage != "shared"
            origin = m.fresh(kind, declared.name, "outside" if is_set_elsewhere else "opaque", use.span).origin
            origin.fast = declared.storage == "shared"
            value = memory.initial(m, kind, origin, 0)
        m.memo[key] = Num(value.term, value.type) if isinstance(value, Num) else value
    known: Value | Cell = m.memo[key]
    return known.value if isinstance(known, Cell) else known
