"""The edit for the rules whose steps can be widened."""

from __future__ import annotations

import re
from collections.abc import Iterator

from cudaidxlint.fixes.body import Body
from cudaidxlint.fixes.cpp import callees, fields, guards, macros, signatures, sources, spelling, uses
from cudaidxlint.fixes.cpp.fates import Fate
from cudaidxlint.fixes.cpp.sources import GROWING
from cudaidxlint.fixes.cpp.widening import Reach, Value, Widening
from cudaidxlint.fixes.draft import Draft
from cudaidxlint.fixes.goals import Goal, Place, nodes_at
from cudaidxlint.fixes.inference import FOLDS, callee_name, is_narrow
from cudaidxlint.fixes.splices import Unsure
from cudaidxlint.ir import nodes as ir

_PLAIN_FOLD = re.compile(r"(?:std::)?(?:multiplies|plus)\b")
_CONVERSIONS = frozenset({"narrowed-size", "dim3-narrowing", "unguarded-divmod32"})
_NOT_VALUES = (ir.Variable, ir.Loop, ir.If, ir.Return, ir.Function, ir.Alias, ir.ForEach, ir.Switch, ir.Jump, ir.Guard)


def widen(draft: Draft, goal: Goal) -> None:
    w = Widening(draft, uses.follow, eager=goal.rule == "narrowed-size")
    seeds = [seed for step in goal.steps for seed in _seeds(draft, step, goal)]
    if not seeds:
        raise Unsure("the step is not written where we can edit it")
    w.steps.update(id(node) for _, node in seeds)
    draft.reported.update(w.steps)
    for body, node in seeds:
        guards.require_one_number(draft, node.operand if isinstance(node, ir.Cast) else node, body)
    costs = len(draft.costs)
    # An outer step is wide once an inner one is, and a later one often is once a variable is.
    for body, node in sorted(seeds, key=lambda seed: (seed[1].span.path, seed[1].span.end, -seed[1].span.start)):
        _step(w, node, body, goal)
    if goal.is_remote and len(draft.costs) > costs and all(getattr(node, "op", "") in ("+", "-") for _, node in seeds):
        draft.cautions.append("only a sum near the limit of its type needs it")


def _seeds(draft: Draft, step: Place, goal: Goal) -> Iterator[tuple[Body, ir.Expr]]:
    found = [(body, node) for body, node in nodes_at(draft.code, step) if not isinstance(node, _NOT_VALUES)]
    if not found:
        # The step of a fold ends at the value that gives it its type.
        bodies = map(draft.code.body, draft.code.around(step.path, step.start))
        found = [(b, n) for b in bodies for n in b.nodes if _is_fold(n) and n.span.start == step.start]
    growing = [(body, node) for body, node in found if isinstance(node, ir.Binary | ir.Assign) and node.op in GROWING]
    if len(found) > 1 and growing and goal.rule not in _CONVERSIONS:
        # All that a macro's body spells has the span of its use.
        named = [(body, node) for body, node in growing if node.span.macro and node.span.macro[:3] == goal.place]
        for body, node in named:
            outer = [each for each in body.ancestors(node) if any(each is other for _, other in growing)]
            yield from ((body, each) for each in (node, *outer) if isinstance(each, ir.Binary | ir.Assign))
        if not named:
            yield from reversed([(b, n) for b, n in growing if not isinstance(draft.types.of(n, b), ir.Pointer)])
    else:
        inner = {id(node) for _, node in found}
        yield from ((body, node) for body, node in found if id(body.parent(node)) not in inner)


def _is_fold(node: object) -> bool:
    return isinstance(node, ir.Call) and callee_name(node) in FOLDS


def _step(w: Widening, node: ir.Expr, body: Body, goal: Goal) -> None:
    kind = w.types.of(node, body)
    match node:
        case ir.Binary(op) if op in GROWING and (is_narrow(kind) or goal.rule not in _CONVERSIONS):
            if isinstance(kind, ir.Int) or kind == ir.UNKNOWN:
                sources.operation(w, node, body, Reach.PASSES)
        case ir.Assign(op, target) if op:
            _target(w, target, body)
        case ir.Cast(_, operand) if not w.has_64_bits(node, body):
            w.steps.add(id(operand))
            sources.carry_sign(w, operand, body)
            uses.follow(w, Value(operand, body, Reach.PASSES))
        case ir.Call(_, (_, _, _, *_)) if _is_fold(node):
            _fold(w, node, body)
        case ir.Call() if callees.ATOMIC.fullmatch(callee_name(node)) and not w.has_64_bits(node, body):
            raise Unsure("the counter lies in 32 bits of memory")
        case _:
            w.flow(node, body, Reach.PASSES)


def _fold(w: Widening, call: ir.Call, body: Body) -> None:
    """It computes in the type of its first value."""
    first, *operation = call.args[2:]
    kind = w.types.of(first, body)
    is_plain = all(_PLAIN_FOLD.match(w.draft.code.quote(each.span)) for each in operation)
    if not isinstance(kind, ir.Int) or not macros.is_castable_alone(w.draft, first, body):
        raise Unsure("the fold's first value cannot be cast")
    if not is_plain or not w.fates.of(call, body) & Fate.INDEX:
        raise Unsure("the fold may be meant to wrap")
    spelling.cast(w.draft, first, w.draft.wide_name(call.span.path, kind.signed), is_lossless=True)
    w.draft.summary.append("start the fold from a 64-bit value")
    w.flow(call, body, Reach.PASSES, kind.signed)


def _target(w: Widening, target: ir.Expr, body: Body) -> None:
    variable = body.variables.get(target.slot) if isinstance(target, ir.Local) else None
    if variable is None:
        fields.widen(w, target, body)
    elif isinstance(variable.type, ir.Reference):
        raise Unsure(f"`{variable.name}` is a reference")
    elif w.has_64_bits(target, body) or isinstance(w.types.of(target, body), ir.Pointer):
        w.flow(target, body, Reach.MAY_PASS)
    elif body.is_parameter(variable):
        signatures.parameter(w, body.holder(variable), body, variable, Reach.PASSES)
    else:
        sources.variable(w, variable, body, Reach.PASSES)
