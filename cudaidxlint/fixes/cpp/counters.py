"""A widened value as the bound of a loop, which a 32-bit counter would never reach."""

from __future__ import annotations

from cudaidxlint.fixes.cpp import sources
from cudaidxlint.fixes.cpp.widening import Reach, Value, Widening
from cudaidxlint.fixes.inference import is_narrow
from cudaidxlint.ir import nodes as ir
from cudaidxlint.ir.walk import walk


def widen_for_bound(w: Widening, bound: Value, other: ir.Expr) -> None:
    """`other` is what the bound is compared with. A counter that is a parameter is left to the analysis."""
    node, body, reach = bound
    if reach < Reach.WHOLE or not w.is_changed(node) or not isinstance(other, ir.Local):
        return
    loop = next((each for each in body.ancestors(node) if not isinstance(each, ir.Binary)), None)
    if not isinstance(loop, ir.Loop) or not is_narrow(w.type_now(other, body)) or w.fits(node, body):
        return
    counter, inside = body.variables[other.slot], set(map(id, walk((loop.step, *loop.body))))
    if not body.is_parameter(counter) and any(id(write) in inside for write in body.assignments(other.slot)):
        sources.variable(w, counter, body, Reach.WHOLE)
