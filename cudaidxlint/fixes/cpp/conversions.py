"""A widened value that is converted to a type which the edits leave as it is."""

from __future__ import annotations

from cudaidxlint.fixes.cpp import callees, overloads
from cudaidxlint.fixes.cpp.fates import Fate
from cudaidxlint.fixes.cpp.signs import Negative, is_tested_for_sign
from cudaidxlint.fixes.cpp.widening import Reach, Value, Widening
from cudaidxlint.fixes.inference import is_narrow, is_wide
from cudaidxlint.fixes.splices import Unsure
from cudaidxlint.ir import nodes as ir


def converted(w: Widening, value: Value, kind: ir.Type, *, by: str = "", is_braced: bool = False) -> None:
    """`by` names the operator that a class would use in place of a constructor."""
    node, body, _ = value
    if not w.is_changed(node) or id(node) in w.draft.kept:
        return
    if not callees.is_dim3(kind) and overloads.may_choose(w.draft, kind, by, body):
        hand_over(w, value, f"the type of {w.quote(node)} may choose an overload")
    elif is_braced and not is_wide(kind):
        hand_over(w, value, f"braces refuse to narrow {w.quote(node)}")
    elif not is_narrow(kind) and kind != ir.Int(1, False) and not callees.is_dim3(kind):
        extended(w, value)
    if is_braced and isinstance(kind, ir.Int) and w.has_64_bits(node, body):
        w.give_sign(node, body, kind.signed, "braces refuse a change of sign")


def extended(w: Widening, value: Value) -> None:
    """It goes to a type in which a negative value used to show as nearly 2^32."""
    node, body, _ = value
    if w.wrapped(node, body) is not Negative.LIKELY or is_tested_for_sign(body.parent(node), body):
        return
    if w.fates.of(node, body) & ~Fate.OFFSET:
        w.keep(value, f"{w.quote(node)} may rely on wrapping below zero")


def hand_over(w: Widening, value: Value, why: str) -> None:
    """For a use that needs the old type. What becomes of the value there may be hidden from the analysis."""
    node, body, reach = value
    if reach is not Reach.FITS and not w.fits(node, body):
        if reach >= Reach.WHOLE:
            raise Unsure(why)
        w.draft.cautions.append(f"{w.quote(node)} stays in 32 bits, and may not fit: {why}")
    w.keep(value, why)


def require_not_cut(w: Widening, value: Value) -> None:
    """For a destination of 32 bits. An index that ends up in 32 bits of memory would only move the bug."""
    node, body, reach = value
    if reach >= Reach.WHOLE and Fate.CUT in w.fates.of(node, body) and not w.fits(node, body):
        raise Unsure(f"{w.quote(node)} is also stored in 32 bits")
