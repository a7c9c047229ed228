"""Variables that outlive a call. Those that the code writes hold whatever an earlier call left in them."""

from __future__ import annotations

from cudaidxlint.engine import fitting, memory, syntax
from cudaidxlint.engine.machine import Machine
from cudaidxlint.engine.program import functions_of, last_name
from cudaidxlint.engine.values import CType, Num, Value
from cudaidxlint.ir import nodes as ir
from cudaidxlint.ir.walk import walk
from cudaidxlint.trace.flags import FOREIGN

_COPIES = ("MemcpyToSymbol", "MemcpyToSymbolAsync")
_Writes = dict[int | str, list[tuple[ir.Function, ir.Assign | None]]]
"""By slot or by name. None stands for an address that is taken, or a reference that is handed out."""


def earlier_value(m: Machine, declared: ir.Variable, kind: CType) -> Value | None:
    """None if nothing in its function or its file writes it."""
    if declared.slot >= 0:
        writes = m.program.derived(m.frame.function, _writes_of_function).get(declared.slot)
    elif declared.init is not None:
        return None  # Outside a function, the IR has the initialisers of constants alone.
    else:
        unit = m.program.sources.unit(declared.span.path) if declared.span.path[0] != "<" else None
        writes = m.program.derived(unit, _writes_of_unit).get(last_name(declared.name)) if unit else None
    if not writes:
        return None
    span = m.site(declared.span)
    fed = [assignment for function, assignment in writes if assignment and _takes_a_parameter(function, assignment)]
    if fed and fed[0].op == "+" and isinstance(kind, ir.Int):
        total = m.terms.symbol(declared.name, "count", 0, m.options.max_elements, span)
        return fitting.folded(m, Num(total, kind, 0, FOREIGN), kind, fed[0].span, "+")
    is_free = any(assignment in fed and not _has_checks(function) for function, assignment in writes)
    return memory.initial(m, kind, m.fresh(kind, declared.name, "outside" if is_free else "opaque", span).origin, 0)


def _has_checks(function: ir.Function) -> bool:
    return any(
        isinstance(node, ir.Guard) or (isinstance(node, ir.If) and syntax.refuses(node)) for node in walk(function.body)
    )


def _takes_a_parameter(function: ir.Function, assignment: ir.Assign) -> bool:
    value = assignment.value
    while isinstance(value, ir.Cast) or (isinstance(value, ir.Unary) and value.op == "&"):
        value = value.operand
    return isinstance(value, ir.Local) and any(param.slot == value.slot for param in function.params)


def _writes_of_unit(unit: ir.Unit) -> _Writes:
    found: _Writes = {}
    for function in functions_of(unit):
        for key, writes in _writes_of_function(function).items():
            found.setdefault(key, []).extend(writes)
    return found


def _writes_of_function(function: ir.Function) -> _Writes:
    found: _Writes = {}
    for node in walk(function.body):
        targets: list[ir.Expr] = []
        if isinstance(node, ir.Call) and getattr(node.callee, "name", "").endswith(_COPIES) and len(node.args) > 1:
            node = ir.Assign("", node.args[0], node.args[1], node.span)
        if isinstance(node, ir.Assign):
            targets = [node.target]
        elif isinstance(node, ir.Unary) and node.op == "&":
            targets = [node.operand]
        elif isinstance(node, ir.Call):
            targets = [node.args[at] for at in node.writes if at < len(node.args)]
        for target in targets:
            while isinstance(target, ir.Member | ir.Index):
                target = target.base
            if isinstance(target, ir.Local | ir.Global):
                key = target.slot if isinstance(target, ir.Local) else last_name(target.name)
                found.setdefault(key, []).append((function, node if isinstance(node, ir.Assign) else None))
    return found
