"""Tries a template with the wider type that an argument would deduce. It must do without any edit of its own."""

from __future__ import annotations

import re

from cudaidxlint.fixes.body import Body
from cudaidxlint.fixes.cpp import callees, declarations, macros, sources
from cudaidxlint.fixes.cpp.widening import Reach, Value, Widening
from cudaidxlint.fixes.draft import Agreement, Draft
from cudaidxlint.fixes.splices import Unsure
from cudaidxlint.ir import nodes as ir
from cudaidxlint.ir.walk import walk


def _explicit(user: callees.User) -> tuple[ir.Type | ir.Expr, ...]:
    callee = callees.named(user)
    return callee.args if isinstance(callee, ir.Global | ir.Member) else ()


def _plain(kind: ir.Type) -> ir.Type:
    return kind.to if isinstance(kind, ir.Reference) else kind


def deduces(function: ir.Function, user: callees.User, position: int) -> bool:
    param = callees.parameter(function, position)
    kind, open_names = _plain(param.type), [each.name for each in function.template[len(_explicit(user)) :]]
    if isinstance(user, ir.Construct) and isinstance(user.type, ir.Named) and not user.type.args:
        return not isinstance(kind, ir.Int | ir.Float) and not (isinstance(kind, ir.Named) and kind.home)
    return kind == ir.AUTO or param.storage == "pack" or (isinstance(kind, ir.Named) and kind.name in open_names)


def given(function: ir.Function, user: callees.User, kind: ir.Type) -> ir.Type:
    """A parameter's type, with the explicit template arguments put in."""
    for param, argument in zip(function.template, _explicit(user), strict=False):
        if isinstance(kind, ir.Named) and kind.name == param.name:
            return argument if isinstance(argument, ir.Int | ir.Float | ir.Named) else ir.UNKNOWN
    return kind


def takes_wider(w: Widening, value: Value, user: callees.User, inner: Body, function: ir.Function) -> bool:
    """If so, the call's arguments are made to agree and its result is followed."""
    node, body, reach = value
    args, old = user.args or (), w.types.of(node, body)
    kind = _plain(callees.parameter(function, callees.position_in(user, node) or 0).type)
    if w.trial or not function.name or not isinstance(kind, ir.Named) or not isinstance(old, ir.Int):
        return False
    if isinstance(user, ir.Construct) or any(param.storage == "pack" for param in function.params):
        return False
    alike = tuple(arg for param, arg in zip(function.params, args, strict=False) if _plain(param.type) == kind)
    if all(w.fits(arg, body) for arg in alike) or declarations.count(w.draft, user, function) != 1:
        return False
    if any(w.negative(arg, body) and not old.signed for arg in alike) or function.result == ir.AUTO:
        return False
    if not all(macros.is_castable_alone(w.draft, arg, body) for arg in alike) or not _tried(w, inner, kind, old, reach):
        return False
    w.draft.agreements.append(Agreement(alike, body, old.signed))
    if isinstance(user, ir.Call) and _plain(function.result) == kind:
        w.types.assume(user, old)
        w.flow(user, body, min(reach, Reach.MAY_PASS), old.signed)
    return True


def _tried(w: Widening, body: Body, kind: ir.Named, old: ir.Int, reach: Reach) -> bool:
    function = body.function
    typed = [each for each in body.variables.values() if kind in walk((each.type,))]
    casts = [each for each in body.nodes if isinstance(each, ir.Cast) and each.type == kind]
    code = w.draft.context.style(function.span.path).code[function.span.start : function.span.end]
    # Any other mention, as in `sizeof(T)` or `numeric_limits<T>`, depends on the width.
    plain = rf"(?:typename|class)\s+{kind.name}\b|static_cast<{kind.name}>|\b{kind.name}(?:\s+const)?\s*&?\s*\w"
    if re.search(rf"\b{kind.name}\b", re.sub(rf"{plain}|\({kind.name}\)\s*[\w(]", "", code.replace("sizeof(", "@"))):
        return False
    if any(each.type not in (kind, ir.Reference(kind, const=True)) for each in typed):
        return False
    trial = Widening(Draft(w.draft.context.instantiated(kind.name, old)), w.follow)
    trial.trial = function
    try:
        for variable in typed:
            sources.retyped(trial, variable, body, min(reach, Reach.WHOLE), old.signed)
        for cast in casts:
            trial.flow(cast, body, Reach.FITS, old.signed)
            sources.receives(trial, cast.operand, body, old)
    except Unsure:
        return False
    if trial.draft.splices or trial.draft.cautions or trial.draft.agreements:
        return False
    w.draft.costs.update(trial.draft.costs)
    return True
