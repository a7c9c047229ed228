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
