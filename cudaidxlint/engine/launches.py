"""Launches a kernel, and gives it its built-ins."""

from __future__ import annotations

from cudaidxlint.engine import (
    builtins,
    calls,
    contexts,
    control,
    conversions,
    fitting,
    grids,
    inlining,
    memory,
    overloading,
)
from cudaidxlint.engine.machine import Machine
from cudaidxlint.engine.recorder import LaunchDraft
from cudaidxlint.engine.templates import DIM3, type_of
from cudaidxlint.engine.values import Argument, Closure, Either, Num, Obj, Overloads, Ptr, Scope, Value
from cudaidxlint.ir import nodes as ir
from cudaidxlint.limits import CONTEXTS_FOR_A_KERNEL, WORK_FOR_A_KERNEL
from cudaidxlint.trace.hardware import MOST_SHARED_BYTES
from cudaidxlint.trace.imprecision import Reason


def launch(m: Machine, node: ir.Launch) -> Value:
    grid, block = (_extents(m, m.eval(each), each.span) for each in (node.grid, node.block))
    # A block is refused long before its size wraps, so only the grid is a use.
    for extent in grid:
        m.use(extent, "launch", node.grid.span)
    args = None if node.args is None else calls.evaluate(m, node.args)
    args = unpacked(m, m.eval(node.packed), node.packed.span) if node.packed else args
    kernel = overloading.overloads(m, node.kernel) if isinstance(node.kernel, ir.Global) else None
    path = m.state.path
    if node.shared and isinstance(shared := m.eval(node.shared), Num) and isinstance(shared.type, ir.Int):
        fits = m.terms.make("le", fitting.settle(m, shared).term, m.terms.const(MOST_SHARED_BYTES))
        m.state.assume(fits if fits.hi else m.terms.one, m.site(node.span))
    _start(m, kernel if kernel and kernel.candidates else m.eval(node.kernel), grid, block, args, node)
    m.state.path = path
    builtins.note_launch(m, grid, block, node)
    return m.unknown()


def launch_handed(m: Machine, kernel: Value, vectors: list[Argument], args: list[Argument], span: ir.Span) -> None:
    """A launch by code that we cannot see, which is handed a grid and a block."""
    grid, block = (_extents(m, cell.value, where) for cell, where in vectors)
    for extent in grid:
        m.use(extent, "launch", vectors[0].span)
    nothing = ir.Opaque((), span)
    _start(m, kernel, grid, block, args, ir.Launch(nothing, nothing, nothing, None, span))


def unpacked(m: Machine, value: Value, span: ir.Span) -> list[Argument] | None:
    """The variables that an array of pointers leads to, if all are known."""
    array = value.target if isinstance(value, Ptr) else value
    if not isinstance(array, Obj):
        return None
    items = [array.cells.get(m.terms.const(at)) for at in range(len(array.cells))]
    pointers = [item.value for item in items if item and isinstance(item.value, Ptr)]
    cells = [cell for pointer in pointers if (cell := pointer.target.cells.get(pointer.offset))]
    return [Argument(cell, span) for cell in cells] if 0 < len(cells) == len(items) else None


def _extents(m: Machine, value: Value, span: ir.Span) -> list[Num]:
    if isinstance(value, Obj) and value.type is not DIM3 and value.origin.source != "opaque" and not value.cells:
        value = fitting.number_of(m, value)
    vector = calls.received(m, value, DIM3, span, "")
    assert isinstance(vector, Obj)
    return [conversions.extent(m, memory.field(m, vector, axis).value, span) for axis in "xyz"]


def _start(
    m: Machine, kernel: Value, grid: list[Num], block: list[Num], args: list[Argument] | None, node: ir.Launch
) -> None:
    span = node.span
    if isinstance(kernel, Either):
        if not control.may_choose(m, kernel, span):
            return
        arms = (
            lambda: _start(m, kernel.first, grid, block, args, node),
            lambda: _start(m, kernel.second, grid, block, args, node),
        )
        control.fork(m, kernel.condition, kernel.span or span, arms, "dispatch")
        return
    callees: list[overloading.Callee] = []
    if isinstance(kernel, Overloads):
        kernels = kernel._replace(candidates=tuple(item for item in kernel.candidates if item.kind == "kernel"))
        # Some wrappers append arguments of their own.
        callees = overloading.choose_all(m, kernels, args) or overloading.choose_all(m, kernels, None)
    elif isinstance(kernel, Closure) and kernel.function.kind == "kernel":
        callees = [overloading.Callee(kernel.function, Scope(kernel.function.span.path, ""))]
    for callee in callees:
        path = m.state.path
        _run(m, callee, *grids.fill_in(m, callee.function, grid, block, args or ()), args, node)
        m.state.path = path
    if not callees:
        _run(m, None, grid, block, args, node)


def _run(
    m: Machine,
    callee: overloading.Callee | None,
    grid: list[Num],
    block: list[Num],
    args: list[Argument] | None,
    node: ir.Launch,
) -> None:
    if not m.state.live or m.launch:
        return
    if callee and m.program.costs[callee.function.span.path, callee.function.name] >= WORK_FOR_A_KERNEL:
        m.record.passed_over[callee.function.span[:2]], callee = Reason.BUDGET, None
    if callee is None:
        for cell, where in args or ():
            if isinstance(cell.value, Num):
                m.use(fitting.settle(m, cell.value), "stored", where)
    kernel = callee and (callee.function.span[:2], inlining.widths(callee.scope))
    is_followed = m.budget.may_repeat((node.span[:2], kernel), m.state.path)
    if is_followed:
        launched = _record(m, callee, grid, block, node)
        if callee is None:
            run_device_code(m, launched, lambda: calls.unknown_call(m, "kernel", args or [], ir.VOID, node.span))
        elif is_followed := _has_budget(m, kernel, callee):
            run_kernel(m, launched, callee, args or [], node.span)
    if callee and not is_followed:
        _postpone(m, callee, [*grid, *block], args or [], node)


def _has_budget(m: Machine, kernel: object, callee: overloading.Callee) -> bool:
    if m.budget.is_used_up(callee.function.span[:2]):
        return False
    return m.budget.may_repeat(kernel, m.state.path, CONTEXTS_FOR_A_KERNEL)


def _record(
    m: Machine, callee: overloading.Callee | None, grid: list[Num], block: list[Num], node: ir.Launch
) -> LaunchDraft:
    launched = LaunchDraft(m.site(node.span), grid, block, m.state.path, m.frame)
    launched.in_loop, launched.limits_all_axes = m.loop_depth > 0, node.limits_all_axes
    launched.skips_from = node.skips_from
    launched.name, launched.most_blocks = callee.function.name if callee else "", builtins.grid_limits(m, node)
    m.record.launches.append(launched)
    if m.options.keeps_traces and node.shared and isinstance(shared := m.eval(node.shared), Num):
        launched.shared = shared.term
    return launched


def _postpone(
    m: Machine, callee: overloading.Callee, extents: list[Num], args: list[Argument], node: ir.Launch
) -> None:
    in_loop = m.loop_depth > 0

    def resume(joined: overloading.Callee, values: list[Value]) -> None:
        numbers = [fitting.number_of(m, value) for value in values[: len(extents)]]
        given = [Argument(m.cell(v, type_of(v)), arg.span) for v, arg in zip(values[len(extents) :], args, strict=True)]
        launched = _record(m, joined, numbers[:3], numbers[3:], node)
        launched.in_loop = in_loop
        run_kernel(m, launched, joined, given, node.span)

    contexts.postpone(m, callee, [*extents, *(arg.cell.value for arg in args)], resume)


def run_kernel(
    m: Machine, launched: LaunchDraft, callee: overloading.Callee, args: list[Argument], span: ir.Span
) -> None:
    # The host converts the arguments, so that is where a narrowing belongs.
    cells = calls.parameters(m, callee, args)
    launched.kernel, launched.scope, launched.name = callee.function, callee.scope, callee.function.name
    launched.arguments = [m.cell(cell.value, cell.type, cell.name) for cell in cells]

    def body() -> None:
        builtins.respect_launch_bounds(m, launched, callee.function, callee.scope)
        calls.execute(m, callee, cells, span)

    run_device_code(m, launched, body)


def run_device_code(m: Machine, launched: LaunchDraft, body: control.Arm) -> None:
    mark, depth = m.state.mark(), m.loop_depth
    builtins.assume_legal(m, launched)
    waiting, m.launch, m.loop_depth, m.postponed = m.postponed, launched, 0, {}
    try:
        body()
        contexts.run_postponed(m)
    finally:
        m.postponed = waiting
        m.launch, m.loop_depth, m.state.aborts = None, depth, mark.aborts
        m.state.rewind(mark)
