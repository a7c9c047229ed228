"""Reduces a unit to what the planner needs."""

from __future__ import annotations

from cudaidxlint.analysis.interface import Outline
from cudaidxlint.analysis.interpreter.program import functions_of, last_name
from cudaidxlint.analysis.interpreter.syntax import needs_caller
from cudaidxlint.ir import nodes as ir
from cudaidxlint.ir.walk import walk
from cudaidxlint.library import Library


def outline(unit: ir.Unit, library: Library) -> list[Outline]:
    found = [_function(function, library) for function in functions_of(unit)]
    for instance in unit.instantiations:
        names = frozenset({last_name(instance.of.name)})
        found.append(Outline(instance.span.start, "", "host", names, False, False, True))
    return found


def _function(function: ir.Function, library: Library) -> Outline:
    names = set()
    launches = computes = False
    for node in walk(function.body):
        if isinstance(node, ir.Global | ir.Named):
            names.add(last_name(node.name))
        elif isinstance(node, ir.Call) and isinstance(node.callee, ir.Member):
            names.add(node.callee.name)
        elif isinstance(node, ir.Launch):
            launches = True
        elif isinstance(node, ir.Builtin | ir.Index) or (isinstance(node, ir.Binary | ir.Assign) and node.op in "*+<<"):
            computes = True
    name = function.name
    if name.startswith("operator"):
        # A functor is known by its class.
        name = last_name(function.scope)
    acts = launches or not names.isdisjoint(library.allocation)
    is_local = function.internal or bool(function.template) or function.kind in ("device", "both")
    is_idle = function.kind != "kernel" and not (acts or computes or names)
    return Outline(
        function.span.start,
        name,
        function.kind,
        frozenset(names),
        acts,
        needs_caller(function) and not is_idle,
        is_local,
    )
