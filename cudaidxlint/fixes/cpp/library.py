"""A widened value as an argument of a function of C++ or CUDA that the project does not define."""

from __future__ import annotations

import re

from cudaidxlint.fixes.cpp import callees, conversions, macros, spelling
from cudaidxlint.fixes.cpp.signs import Negative
from cudaidxlint.fixes.cpp.widening import Reach, Value, Widening
from cudaidxlint.fixes.draft import Agreement
from cudaidxlint.fixes.inference import EXTREMES, callee_name, is_narrow, is_wide
from cudaidxlint.fixes.splices import Unsure
from cudaidxlint.ir import nodes as ir
from cudaidxlint.ir.integers import U32

_CONVERSION = re.compile(r"%%|%[-+ #0]*\d*(?:\.\d+)?(hh?|ll?|[zjtL])?([a-zA-Z*])")


def takes(w: Widening, value: Value, call: ir.Call, position: int) -> bool:
    """False if the function is not known."""
    node, body, reach = value
    name, callee = callee_name(call), call.callee
    if not isinstance(callee, ir.Global):
        return name in callees.CONTAINERS and position == 0 and not callees.has_visible_class(w.types, call, body)
    if callee.homes or not callees.takes_values(name):
        return False
    if name in EXTREMES:
        _extreme(w, value, call, callee)
    elif any(each.fullmatch(name) for each in (callees.TAKES_SIZES, callees.TAKES_64_BITS, callees.TAKES_FLOATS)):
        conversions.extended(w, value) if w.is_changed(node) else None
    elif not w.is_changed(node):
        return reach is not Reach.PASSES or name.endswith("printf")
    elif name.endswith("printf"):
        _printed(w, value, call, position)
    elif callees.ATOMIC.fullmatch(name):
        _atomic(w, value, call)
    elif callees.SHUFFLE.fullmatch(name) and position == name.endswith("_sync") and not w.fits(node, body):
        w.flow(call, body, min(reach, Reach.WHOLE), w.is_signed(node, body))
    elif "mul" in name:
        conversions.hand_over(w, value, f"`{name}` works on 32 bits")
    elif callees.TAKES_BITS.fullmatch(name) or callees.SHUFFLE.fullmatch(name):
        w.keep(value, f"`{name}` works on 32 bits")
    elif name in ("to_string", "sqrt", "log", "exp"):
        conversions.extended(w, value)
    else:
        conversions.hand_over(w, value, f"`{name}` may take 32 bits")
    return True


def _atomic(w: Widening, value: Value, call: ir.Call) -> None:
    """The pointer chooses the overload, unless it is a template."""
    pointer = w.types.of(call.args[0], value.body)
    kind = pointer.to if isinstance(pointer, ir.Pointer) else ir.UNKNOWN
    if is_wide(kind) or isinstance(kind, ir.Float):
        return conversions.extended(w, value)
    why = f"`{callee_name(call)}` works on 32 bits"
    if not is_narrow(kind):
        return conversions.hand_over(w, value, why)
    conversions.require_not_cut(w, value)
    return w.keep(value, why)


def _extreme(w: Widening, value: Value, call: ir.Call, callee: ir.Global) -> None:
    node, body, reach = value
    name, user = callee_name(call), body.parent(call)
    why = f"`{name}` needs arguments of one type"
    if w.is_changed(node) and isinstance(user, ir.Variable) and isinstance(user.type, ir.Reference):
        raise Unsure(f"`{name}` would return a reference to a temporary")
    if callee.args:
        kind = callee.args[0] if isinstance(callee.args[0], ir.Int | ir.Float) else ir.UNKNOWN
        if reach >= Reach.WHOLE and not is_wide(kind) and (reach is Reach.PASSES or not w.fits(node, body)):
            raise Unsure(f"`{name}` is told to work in 32 bits")
        return conversions.converted(w, value, kind)
    signed = w.is_signed(node, body)
    if w.is_changed(node):
        kinds = [w.types.of(arg, body) for arg in call.args]
        is_plain = len(kinds) == 2 + (name == "clamp") and not any(isinstance(k, ir.Float) or is_wide(k) for k in kinds)
        signed = U32 not in kinds
        is_wrapped = not signed and name != "min" and Negative.LIKELY in (w.negative(arg, body) for arg in call.args)
        if not is_plain or is_wrapped or not all(macros.is_castable_alone(w.draft, arg, body) for arg in call.args):
            return conversions.hand_over(w, value, why)
        if isinstance(kinds[call.args.index(node)], ir.Int) and all(w.fits(arg, body) for arg in call.args):
            return w.cast_back(node, body, why)
        w.draft.agreements.append(Agreement(call.args, body, signed))
    is_capped = name != "max" and any(not w.has_64_bits(arg, body) for arg in call.args)
    return w.flow(call, body, Reach.FITS if is_capped else min(reach, Reach.MAY_PASS), signed)


def _printed(w: Widening, value: Value, call: ir.Call, position: int) -> None:
    node, body, _ = value
    code, why = w.draft.code, f"{w.quote(node)} is printed with a format that we cannot change"
    formats = [at for at, arg in enumerate(call.args[:position]) if code.quote(arg.span).startswith('"')]
    span = call.args[formats[0]].span if formats else None
    found = [m for m in _CONVERSION.finditer(code.quote(span)) if m[2]] if span else []
    if not span or len(found) != len(call.args) - formats[0] - 1 or w.fits(node, body):
        return w.cast_back(node, body, why)
    own = found[position - formats[0] - 1]
    is_signed = own[2] in "di"
    is_same = w.negative(node, body) < Negative.MAYBE or (is_signed and w.types.of(node, body) != U32)
    if own[1] or own[2] not in "diuxXo" or not is_same or not macros.is_castable_alone(w.draft, node, body):
        return w.cast_back(node, body, why)
    w.draft.replace(span.path, span.start + own.start(2), span.start + own.start(2), "ll")
    spelling.cast(w.draft, node, "long long" if is_signed else "unsigned long long")
    w.draft.summary.append(f"print {w.quote(node)} with `%ll{own[2]}`")
    return None
