"""Keeps a division on the device in 32 bits where its operands provably fit, and notes the cost where they may not."""

from __future__ import annotations

from cudaidxlint.fixes.cpp import spelling
from cudaidxlint.fixes.cpp.widening import Value, Widening
from cudaidxlint.ir import nodes as ir


def stays_narrow(w: Widening, value: Value, division: ir.Binary | ir.Assign, other: ir.Expr) -> bool:
    node, body, _ = value
    divisor = division.right if isinstance(division, ir.Binary) else division.value
    is_shift = isinstance(divisor, ir.Const) and isinstance(divisor.value, int) and divisor.value.bit_count() == 1
    if is_shift or body.function.kind == "host" or id(division) in w.draft.kept:
        return id(division) in w.draft.kept
    if not w.trial and w.fits(node, body) and w.fits(other, body):
        if isinstance(division, ir.Assign) and node is division.target:
            if _spell_out(w, value, division):
                return True
        elif w.optionally(node, lambda: w.cast_back(node, body, "")):
            return True
    if not isinstance(divisor, ir.Const):  # A constant divisor becomes a multiplication.
        w.draft.costs[division.span] = None
    return False


def _spell_out(w: Widening, value: Value, division: ir.Assign) -> bool:
    """`i /= n` becomes `i = static_cast<int>(i) / n`."""
    node, body, _ = value
    kind, code = w.types.of(node, body), w.draft.context.style(node.span.path).code
    at = code.find(f"{division.op}=", node.span.end, division.value.span.start)
    if division.span.macro or at < 0 or not isinstance(node, ir.Local) or not isinstance(kind, ir.Int):
        return False
    is_bare = not code[at + 2 : division.value.span.start].strip() and not isinstance(division.value, spelling.POSTFIX)
    if kind.bits != 32 or w.draft.code.quote(division.value.span) in w.draft.code.macros(node.span.path):
        return False
    style = w.draft.context.style(node.span.path)
    opening, closing = style.cast(style.narrow(kind.signed), True)
    w.draft.replace(node.span.path, at, at + 2, f"= {opening}{node.name}{closing} {division.op}")
    if is_bare:
        spelling.bracket(w.draft, division.value.span)
    w.draft.kept[id(division)] = None
    return True
