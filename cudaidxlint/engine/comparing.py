"""Comparisons, and values as conditions."""

from __future__ import annotations

from cudaidxlint.engine import memory
from cudaidxlint.engine.fitting import balance, literal, settle, whole
from cudaidxlint.engine.floating import EXACT_IN_FLOAT
from cudaidxlint.engine.machine import Machine
from cudaidxlint.engine.values import Num, Obj, Ptr, Value
from cudaidxlint.ir.integers import BOOL
from cudaidxlint.ir.nodes import Float, Int, Span
from cudaidxlint.solver.terms import Symbol, Term, exact
from cudaidxlint.trace.flags import ORDERED

COMPARISONS = frozenset({"<", "<=", ">", ">=", "==", "!="})


def truth(m: Machine, value: Value) -> Num:
    if isinstance(value, Ptr):
        if value.present is not None:
            return Num(value.present, BOOL)
        origin = value.target.origin
        if origin.fast:
            return literal(m, 1, BOOL)
        value = value.target
    if isinstance(value, Obj):
        return Num(memory.as_number(m, value, BOOL).term, BOOL)
    if not isinstance(value, Num):
        return literal(m, 1, BOOL)
    if value.type == BOOL:
        return value
    return compare(m, "!=", value, literal(m, 0, value.type if isinstance(value.type, Int) else None), None)


def flag(m: Machine, name: str = "condition") -> Num:
    return Num(m.terms.symbol(name, "flag", 0, 1), BOOL)


def compare(m: Machine, op: str, a: Num, b: Num, spans: tuple[Span, Span] | None) -> Num:
    terms = m.terms
    if isinstance(a.type, Float) or isinstance(b.type, Float):
        if m.launch or op in ("==", "!=") or None in (a.type, b.type) or "const" not in (a.term.op, b.term.op):
            return flag(m)
        is_whole = any(
            isinstance(x.type, Int) and y.term.op == "const" and y.term.lo % 1 == 0 for x, y in ((a, b), (b, a))
        )
        if max(a.term.lo, b.term.lo) < EXACT_IN_FLOAT and not is_whole:
            return flag(m)
        # A threshold that is written as a real, or a guard that is computed in floating point, lest it overflow itself.
        a, b = (Num(_whole_number(m, settle(m, side).term), None, side.steps, side.flags) for side in (a, b))
    if spans:
        left, right, _ = balance(m, a, b, spans)
        a, b = whole(m, left, a.type), whole(m, right, b.type)
    else:
        a, b = settle(m, a), settle(m, b)
    x, y, steps = a.term, b.term, a.steps | b.steps
    fold = not steps & m.record.open
    if op in ("==", "!="):
        term = _equality(m, x, y, fold=fold)
    else:
        term = terms.make("le", *((x, y) if op in ("<=", ">") else (y, x)), fold=fold)
    if term.op == "const" and (_is_sentinel_test(x, y) or _is_sentinel_test(y, x)):
        key = ("sentinel", op in ("==", "!="), x, y)
        value = x if y.op == "const" else y
        # The odd case stands in the range's lowest value, so that no witness can be both it and large.
        odd = m.memo.get(key) or m.memo.setdefault(
            key, terms.both(flag(m).term, terms.make("le", value, terms.const(value.lo)))
        )
        term = terms.negate(odd) if term.lo else odd
    if op in ("!=", "<", ">"):
        term = terms.negate(term)
    return Num(term, BOOL, steps, a.flags | b.flags | (0 if op in ("==", "!=") else ORDERED))


def _whole_number(m: Machine, term: Term) -> Term:
    return term if type(term.lo) is int and term.op != "single" else m.terms.apply("floor", term)


def _equality(m: Machine, x: Term, y: Term, *, fold: bool) -> Term:
    terms = m.terms
    if y.op == "ite":
        x, y = y, x
    if x.op == "ite" and not y.args and not x.args[1].args and not x.args[2].args:
        return terms.choose(x.args[0], *(terms.make("eq", arm, y) for arm in x.args[1:]))
    if x.op in ("le", "eq", "not", "and", "or") or (isinstance(x, Symbol) and x.kind == "flag"):
        if y is terms.one:
            return x
        if y is terms.zero:
            return terms.negate(x)
    return terms.make("eq", x, y, fold=fold)


def _is_sentinel_test(value: Term, constant: Term) -> bool:
    """Sizes are taken to be positive, yet the code that runs for -1 or for an empty tensor must still be analysed."""
    value = exact(value)
    return (
        constant.op == "const"
        and constant.lo <= 0
        and isinstance(value, Symbol)
        and value.kind in ("input", "axis", "load", "opaque", "constant")
        and (value.wraps is None or value.wraps.signed)
    )
