"""Decides which calls are worth executing in place."""

from __future__ import annotations

from collections.abc import Sequence
from functools import reduce
from operator import or_
from typing import Literal

from cudaidxlint.engine import syntax, templates
from cudaidxlint.engine.machine import Machine
from cudaidxlint.engine.overloading import Callee, is_in_vain
from cudaidxlint.engine.values import Argument, Class, Closure, Frame, Num, Obj, Ptr, Scope, Value
from cudaidxlint.ir import nodes as ir
from cudaidxlint.limits import CONTEXTS_FOR_A_RESULT, LARGE_EXECUTION
from cudaidxlint.solver.terms import Symbol
from cudaidxlint.trace.conditions import capped, limit_comparisons
from cudaidxlint.trace.imprecision import Reason

Treatment = Literal["run", "postpone", "skip", "abandon"]
"""A call that is abandoned is like one of code that we cannot see."""


def constant_call(callee: Callee, args: Sequence[Argument]) -> object:
    """Identifies a call that only computes a value from constants, such as a tile size. None for any other."""
    function, scope = callee
    values = [arg.cell.value for arg in args]
    if not values or function.result == ir.VOID or not all(isinstance(v, Num) and v.term.op == "const" for v in values):
        return None
    if any(isinstance(param.type, ir.Reference) and not param.type.const for param in function.params):
        return None
    given = [*values, *scope.names.values()]
    return (id(function), scope.parent, *map(templates.identity, given))


def treatment(m: Machine, callee: Callee, args: Sequence[Argument], span: ir.Span, this: Obj | None) -> Treatment:
    function, passed_over = callee.function, m.record.passed_over
    frame: Frame | None = m.frame
    active = 0
    while frame and frame.caller:
        active += frame.function is function
        frame = frame.caller
    if active > 1 or (active and not function.template):
        passed_over[function.span[:2]] = Reason.DEPTH
        return "skip"
    if is_in_vain(m, function):
        passed_over[function.span[:2]] = Reason.BUDGET
        return "abandon"
    traits = m.program.derived(function, syntax.traits)
    if m.launch and traits.is_float_math and all(arg.cell.value is m.data for arg in args):
        m.record.reached.add(function.span[:2])
        return "skip"
    if m.launch and function.kind != "kernel" and m.budget.is_used_up(function.span[:2]):
        return "postpone"
    if function.kind == "kernel" or traits.is_small:
        return "run"
    stands_alone = not (m.launch or this or traits.needs_caller or traits.only_checks) and function.result == ir.VOID
    if stands_alone and not any(_is_filled(arg.cell.value) or _is_guarded(m, arg.cell.value) for arg in args):
        # It is analysed on its own, and this caller knows nothing that it does not.
        passed_over.setdefault(function.span[:2], None)
        return "skip"
    if _is_covered(m, callee, args):
        passed_over.setdefault(function.span[:2], None)
        return "skip"
    is_elsewhere = not m.launch and function.span.path != span.path and function.result == ir.VOID
    if is_elsewhere and m.budget.spent > LARGE_EXECUTION and not function.template and not traits.only_checks:
        passed_over.setdefault(function.span[:2], Reason.BUDGET)
        return "skip"
    key = (span[:2], function.span[:2], widths(callee.scope), m.launch)
    is_allowed = m.budget.may_repeat(key, m.state.path, 1 if function.result == ir.VOID else CONTEXTS_FOR_A_RESULT)
    return "run" if is_allowed else "postpone"


def _is_covered(m: Machine, callee: Callee, args: Sequence[Argument]) -> bool:
    """It is judged for any arguments anyway, and gives this caller nothing. No step of the caller waits for a use."""
    function = callee.function
    if (
        m.launch
        or function.result != ir.VOID
        or callee.scope.parent
        or not m.program.derived(function, syntax.is_offered)
    ):
        return False
    if m.program.derived(function, syntax.traits).only_checks or m.program.derived(function, syntax.effects)[0]:
        return False
    values = [arg.cell.value for arg in args]
    for value, param in zip(values, function.params, strict=False):
        is_narrowed = isinstance(param.type, ir.Int) and param.type.bits <= 32
        if isinstance(value, Num) and (
            value.chain or value.steps & m.record.open or (is_narrowed and value.term.hi >> 31)
        ):
            return False
    return not any(_is_filled(value) or isinstance(value, Closure) for value in values)


def _is_filled(value: Value) -> bool:
    """A struct to which the caller has written numbers, or a struct or number that the callee may be there to fill."""
    if isinstance(value, Ptr) and value.target.origin.fast:
        return any(isinstance(cell.value, Num) or _is_filled(cell.value) for cell in value.target.cells.values())
    if isinstance(value, Obj) and value.origin.is_list and value.type == ir.AUTO:
        return any(isinstance(cell.value, Num) for cell in value.cells.values())
    if not isinstance(value, Obj) or value.origin.source == "outside" or not isinstance(value.type, Class):
        return False
    numbers = (cell.value.term for cell in value.cells.values() if isinstance(cell.value, Num))
    return bool(value.type.record) and (not value.cells or any(not isinstance(term, Symbol) for term in numbers))


def _is_guarded(m: Machine, value: Value) -> bool:
    """Whether the path has put a limit on a size of this tensor, or on a number in this struct."""
    obj = value.target if isinstance(value, Ptr) else value
    if not isinstance(obj, Obj):
        return False
    own = (cell.value.term.symbols for cell in obj.cells.values() if isinstance(cell.value, Num))
    roots, limited = obj.origin.root | m.roots(reduce(or_, own, 0)), 0
    for known in m.state.path:
        limited |= reduce(or_, (test.symbols for test in limit_comparisons(known.term)), capped(m.terms, known.term))
    return bool(m.roots(limited) & roots)


def widths(scope: Scope) -> tuple[object, ...]:
    """The template arguments that can decide how wide an index is."""
    kinds = (
        value.type if isinstance(value, Num) and value.type == ir.Int(1, False) else value
        for value in scope.names.values()
    )
    return tuple(kind for kind in kinds if isinstance(kind, ir.Int) and kind.bits >= 32)
