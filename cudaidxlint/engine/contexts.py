"""The calls and launches that are too many to follow one by one. They wait, and one run then covers them all."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from math import log2
from typing import NamedTuple

from cudaidxlint.engine import fitting, inlining, memory
from cudaidxlint.engine.generalise import Generaliser, template_of
from cudaidxlint.engine.machine import Machine
from cudaidxlint.engine.overloading import Callee
from cudaidxlint.engine.values import Binding, Class, Closure, Frame, Num, Obj, Overloads, Ptr, Scope, Value
from cudaidxlint.ir.nodes import UNKNOWN
from cudaidxlint.limits import MOST_JOINS
from cudaidxlint.trace.imprecision import Reason
from cudaidxlint.trace.records import Path

Resume = Callable[[Callee, list[Value]], object]


class Context(NamedTuple):
    callee: Callee
    values: list[Value]
    path: Path
    frame: Frame
    resume: Resume


def postpone(m: Machine, callee: Callee, values: Sequence[Value], resume: Resume) -> None:
    if not m.state.live:
        return
    owner = callee.scope.parent and callee.scope.parent.owner
    named = tuple(template_of(v) for v in (*values, *callee.scope.names.values()) if isinstance(v, Overloads))
    key = (
        callee.function.span,
        inlining.widths(callee.scope),
        owner and inlining.widths(owner.scope),
        len(values),
        named,
    )
    context = Context(callee, [_as_it_is_now(m, value) for value in values], m.state.path, m.frame, resume)
    m.postponed.setdefault(key, []).append(context)


def _as_it_is_now(m: Machine, value: Value) -> Value:
    if isinstance(value, Num):
        return fitting.settle(m, value)
    if isinstance(value, Ptr) and value.target.origin.fast and isinstance(twin := memory.copy(value.target, 0), Obj):
        return Ptr(twin, value.offset)
    # The variables of a lambda move on. It is run on its own, as for code that we do not see.
    return m.unknown() if isinstance(value, Closure) else memory.copy(value, 0)


def run_postponed(m: Machine) -> None:
    """Callers come first, since they may add to what waits for their callees."""
    runs: dict[object, int] = {}
    while m.postponed:
        key = min(m.postponed, key=lambda key: m.postponed[key][0].callee.function.kind == "kernel")
        group = m.postponed.pop(key)
        runs[key] = runs.get(key, 0) + 1
        if runs[key] > MOST_JOINS:
            m.record.passed_over[group[0].callee.function.span[:2]] = Reason.CONTEXTS
        else:
            _run(m, sorted(group, key=_magnitude, reverse=True))


def magnitude(bindings: Iterable[Binding]) -> float:
    """Ranks the contexts, so that the example is the one most likely to wrap."""
    return sum(log2(max(binding.term.hi, 1)) for binding in bindings if isinstance(binding, Num))


def _magnitude(context: Context) -> float:
    handed = (arg for value in context.values if isinstance(value, Overloads) for arg in value.args)
    return magnitude((*context.values, *handed, *context.callee.scope.names.values()))


def _run(m: Machine, group: list[Context]) -> None:
    example, join = group[0], Generaliser(m)
    scope = _scope(join, [context.callee.scope for context in group])
    values = [join.value(column) for column in zip(*(context.values for context in group), strict=True)]
    mark, frame = m.state.mark(), m.frame
    m.state.path, m.state.live, m.frame = join.path([context.path for context in group]), True, example.frame
    try:
        example.resume(Callee(example.callee.function, scope), values)
    finally:
        m.frame = frame
        m.state.rewind(mark)


def _scope(join: Generaliser, scopes: Sequence[Scope]) -> Scope:
    first = scopes[0]
    if all(scope is first for scope in scopes):
        return first
    parents = [scope.parent for scope in scopes if scope.parent]
    joined = Scope(first.path, first.namespace, _scope(join, parents) if len(parents) == len(scopes) else None)
    joined.names = {name: join.binding([scope.names.get(name, UNKNOWN) for scope in scopes]) for name in first.names}
    if first.owner:
        joined.owner = Class(first.owner.name, tuple(joined.names.values()), first.owner.record)
        joined.owner.scope = joined
    return joined
