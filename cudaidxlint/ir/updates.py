"""Which variables a loop changes, and how."""

from __future__ import annotations

from typing import NamedTuple

from cudaidxlint.ir import nodes as ir
from cudaidxlint.ir.walk import walk


class Update(NamedTuple):
    """The assignments of a loop to one variable or field that outlives a turn."""

    target: ir.Expr
    assignments: tuple[ir.Assign, ...]
    step: tuple[str, ir.Expr] | None
    """`+` or `-` and the amount, if each turn moves it by the same amount exactly once."""
    follows: bool
    """The loop's step sets it from other variables."""


def place_key(expr: ir.Expr) -> tuple[object, ...] | None:
    """Names a variable, or a field of one."""
    if isinstance(expr, ir.Local):
        return (expr.slot,)
    if isinstance(expr, ir.This):
        return ("this",)
    if isinstance(expr, ir.Member) and (base := place_key(expr.base)):
        return (*base, expr.name)
    return None


def slots(node: tuple[object, ...]) -> set[int]:
    return {part.slot for part in walk(node) if isinstance(part, ir.Local)}


def comma_parts(expr: ir.Expr | None) -> list[ir.Expr]:
    if isinstance(expr, ir.Binary) and expr.op == ",":
        return comma_parts(expr.left) + comma_parts(expr.right)
    return [] if expr is None else [expr]


def _certain(expr: ir.Expr) -> list[object]:
    """The parts of an expression that run whenever it does."""
    parts = list(walk(expr))
    is_lazy = any(
        isinstance(p, ir.Choice | ir.Lambda) or (isinstance(p, ir.Binary) and p.op in ("&&", "||")) for p in parts
    )
    return list(comma_parts(expr)) if is_lazy else parts


def updates_of(loop: ir.Loop) -> list[Update]:
    inner: set[object] = set()
    found: dict[tuple[object, ...], list[ir.Assign]] = {}
    continues = False
    for node in walk((loop.condition, loop.body, loop.step)):
        if isinstance(node, ir.Variable):
            inner.add(node.slot)
        elif isinstance(node, ir.Jump):
            continues |= node.kind == "continue"
        elif isinstance(node, ir.Assign) and (key := place_key(node.target)) and key[0] not in inner:
            found.setdefault(key, []).append(node)
    in_step = comma_parts(loop.step)
    in_body = [] if continues else [p for s in loop.body if isinstance(s, ir.Eval) for p in _certain(s.expr)]
    every_turn = {id(part) for part in (*in_step, *in_body)}

    def is_invariant(expr: ir.Expr) -> bool:
        keys = (place_key(part) for part in walk(expr) if isinstance(part, ir.Local | ir.Member))
        has_effects = any(isinstance(part, ir.Assign) for part in walk(expr))
        return not has_effects and not any(key and (key in found or key[0] in inner) for key in keys)

    result = []
    for key, assignments in found.items():
        only = assignments[0]
        step = _step(only, key) if len(assignments) == 1 and id(only) in every_turn else None
        follows = len(assignments) == 1 and not only.op and not step and any(only is part for part in in_step)
        result.append(
            Update(only.target, tuple(assignments), step if step and is_invariant(step[1]) else None, follows)
        )
    return result


def _step(assignment: ir.Assign, key: tuple[object, ...]) -> tuple[str, ir.Expr] | None:
    value = assignment.value
    if assignment.op in ("+", "-"):
        return assignment.op, value
    if not assignment.op and isinstance(value, ir.Binary) and value.op in ("+", "-"):
        if place_key(value.left) == key:
            return value.op, value.right
        if place_key(value.right) == key and value.op == "+":
            return "+", value.left
    return None


def assigns(expr: ir.Expr) -> bool:
    return any(isinstance(part, ir.Assign) for part in walk(expr))


def adds(assignment: ir.Assign) -> bool:
    step = _step(assignment, place_key(assignment.target) or ())
    return step is not None and step[0] == "+"


def bisected(loop: ir.Loop) -> tuple[ir.Expr, ir.Expr] | None:
    """The lower and the upper end, if the loop only ever moves one of them to about their middle."""
    test = loop.condition
    if not isinstance(test, ir.Binary) or test.op not in ("<", "<=", "!=", ">", ">="):
        return None
    ends = [part for part in walk(test) if isinstance(part, ir.Local)]
    if len(ends) != 2 or ends[0].slot not in slots((test.left,)):
        return None
    both = {end.slot for end in ends}
    middles, moves = set(), []
    for node in walk(loop.body):
        if isinstance(node, ir.Variable) and node.init is not None and _halves(node.init, both):
            middles.add(node.slot)
        elif isinstance(node, ir.Assign) and isinstance(node.target, ir.Local):
            if node.target.slot in both:
                moves.append(node)
            elif not node.op and _halves(node.value, both):
                middles.add(node.target.slot)
    if len(moves) < 2 or not all(not move.op and _is_near(move.value, middles, both) for move in moves):
        return None
    return (ends[1], ends[0]) if test.op[0] == ">" else (ends[0], ends[1])


def _halves(expr: ir.Expr, ends: set[int]) -> bool:
    cuts = (part for part in walk(expr) if isinstance(part, ir.Binary) and isinstance(part.right, ir.Const))
    return slots((expr,)) == ends and any(
        (cut.op, getattr(cut.right, "value", 0)) in (("/", 2), (">>", 1)) for cut in cuts
    )


def _is_near(expr: ir.Expr, middles: set[int], ends: set[int]) -> bool:
    if isinstance(expr, ir.Choice):
        return all(place_key(arm) in [(end,) for end in ends] or _is_near(arm, middles, ends) for arm in expr[1:3])
    if isinstance(expr, ir.Binary) and expr.op in ("+", "-") and isinstance(expr.right, ir.Const):
        return expr.right.value == 1 and _is_near(expr.left, middles, ends)
    return isinstance(expr, ir.Local) and expr.slot in middles
