"""Executes one entry function, with everything that it calls and launches."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

from cudaidxlint.engine import (
    assigning,
    builtins,
    calls,
    contexts,
    expressions,
    invariants,
    jumps,
    launches,
    loops,
    names,
    overloading,
    runners,
    stated,
    statements,
    templates,
)
from cudaidxlint.engine.budget import OutOfBudget
from cudaidxlint.engine.freeze import freeze
from cudaidxlint.engine.generalise import Generaliser
from cudaidxlint.engine.machine import Machine
from cudaidxlint.engine.program import Program, last_name
from cudaidxlint.engine.readings import noting
from cudaidxlint.engine.values import Argument, Binding, Cell, Class, Scope
from cudaidxlint.ir import nodes as ir
from cudaidxlint.ir.integers import I32
from cudaidxlint.limits import LARGE_KERNEL
from cudaidxlint.trace.imprecision import Reason
from cudaidxlint.trace.records import Trace
from cudaidxlint.workspace.inputs import Options

_HANDLERS: dict[type, Callable[[Machine, Any], Any]] = {
    ir.Const: expressions.const,
    ir.Builtin: expressions.builtin,
    ir.Local: expressions.local,
    ir.Global: names.global_name,
    ir.This: expressions.this,
    ir.Member: expressions.member,
    ir.Index: expressions.index,
    ir.Unary: expressions.unary,
    ir.Binary: expressions.binary,
    ir.Assign: assigning.assign,
    ir.Choice: expressions.choice,
    ir.Cast: expressions.cast,
    ir.Construct: expressions.construct,
    ir.Call: calls.call,
    ir.Launch: launches.launch,
    ir.Lambda: expressions.closure,
    ir.SizeOf: expressions.size_of,
    ir.Guard: expressions.guard,
    ir.Abort: expressions.abort,
    ir.Expand: expressions.expand,
    ir.Opaque: expressions.opaque,
    ir.Variable: statements.declare,
    ir.Unpack: statements.unpack,
    ir.Alias: statements.alias,
    ir.Eval: statements.evaluate,
    ir.If: statements.branch,
    ir.Loop: loops.loop,
    ir.ForEach: loops.for_each,
    ir.Switch: statements.switch,
    ir.Return: statements.give_back,
    ir.Jump: jumps.jump,
    ir.Label: jumps.label,
    jumps.Region: jumps.region,
    ir.Try: jumps.attempt,
    **stated.HANDLERS,
}
_PLACES: dict[type, Callable[[Machine, Any], Cell]] = {
    ir.Local: expressions.local_cell,
    ir.Global: names.global_cell,
    ir.Call: calls.call_cell,
    ir.Member: expressions.member_cell,
    ir.Index: expressions.index_cell,
    ir.Unary: expressions.unary_cell,
}


def execute(
    program: Program,
    options: Options,
    entry: ir.Function,
    owner: ir.Record | None,
    instances: Sequence[ir.Instantiation],
    narrow: Sequence[str] = (),
) -> Trace:
    """Its parameters come from outside. Device code gets any legal launch. `narrow` types are taken for `int`."""
    tables = (noting(_HANDLERS), noting(_PLACES)) if options.keeps_traces else (_HANDLERS, _PLACES)
    m = Machine(program, options, entry, *tables)
    m.limit_of_field, m.run_handed = invariants.limit_of_field, runners.run_handed
    instance, given = instances[0] if instances else None, _joined_arguments(m, instances)
    holder = _class_of(m, entry, owner, given if instance and isinstance(instance.of, ir.Named) else ())
    scope = Scope(entry.span.path, entry.scope, holder.scope if holder else None)
    if instance and isinstance(instance.of, ir.Global):
        templates.bind(entry.template, given, scope)
    for each in filter(None, (scope, scope.parent)):
        each.names.update(dict.fromkeys(narrow, I32))
    for param in entry.template if entry.kind == "kernel" else ():
        if param.type is None:
            # Nothing shows that anyone launches it with the default.
            scope.names.setdefault(param.name, ir.UNKNOWN)
    templates.complete(m, entry.template, scope)
    callee = overloading.Callee(entry, scope)
    with templates.inside(m, scope):
        kinds = [templates.resolve(m, param.type) for param in entry.params]
    args = [
        Argument(m.cell(calls.outside(m, param, kind), kind, param.name), param.span)
        for param, kind in zip(entry.params, kinds, strict=True)
    ]
    this = m.fresh(holder, "this", "outside", entry.span) if holder else None

    def body() -> None:
        if this and holder and entry.kind == "host":
            invariants.construct(m, holder, this, entry)
        for cell, _ in args if entry.kind == "host" else ():
            invariants.assume_constructed(m, cell.value, entry)
        calls.execute(m, callee, [arg.cell for arg in args], entry.span, this)

    try:
        if entry.kind == "host":
            body()
            contexts.run_postponed(m)
        elif entry.kind == "kernel":
            m.record.launches.append(launched := builtins.any_launch(m))
            launches.run_kernel(m, launched, callee, args, entry.span)
        else:
            m.record.launches.append(launched := builtins.any_launch(m))
            launches.run_device_code(m, launched, body)
    except OutOfBudget:
        start, message = entry.span._replace(end=entry.span.start), f"{entry.name} is too large to follow to its end"
        m.record.omit(Reason.BUDGET, entry, start, message)
    for symbol in m.terms.all_symbols:
        if symbol.kind == "constant":
            m.record.blur(symbol, Reason.UNKNOWN_CONSTANT, ir.Span("<constant>", 0, 0))
    _charge_kernels(m)
    return freeze(m, entry)


def _charge_kernels(m: Machine) -> None:
    """A small one is followed from every launch, since a framework's generic kernel does other work at each."""
    for place, name in {(each.kernel.span[:2], each.kernel.name) for each in m.record.launches if each.kernel}:
        runs, work = m.budget.costs.get(place, (0, 0))
        if work > LARGE_KERNEL * runs:
            m.program.costs[place[0], name] += work


def _joined_arguments(m: Machine, instances: Sequence[ir.Instantiation]) -> tuple[Binding, ...]:
    rows = sorted((templates.arguments(m, each.of.args) for each in instances), key=contexts.magnitude, reverse=True)
    if len(rows) < 2:
        return rows[0] if rows else ()
    join = Generaliser(m)
    joined = tuple(map(join.binding, zip(*rows, strict=False)))
    m.state.path = join.path([()])
    return joined


def _class_of(m: Machine, entry: ir.Function, owner: ir.Record | None, args: tuple[Any, ...]) -> Class | None:
    if owner is not None:
        kind = Class(owner.name, args, owner)
        templates.bind(owner.template, args, kind.scope)
        templates.complete(m, owner.template, kind.scope)
        return kind
    name = last_name(entry.scope)
    if name[:1].isupper() and (records := m.program.find(ir.Record, name, (), entry.span.path)):
        return templates.instantiate(m, name, records, (), None)
    return None
