"""Applies the facts that users state, in their settings or in comments."""

from __future__ import annotations

import re

from cudaidxlint.engine.machine import Machine
from cudaidxlint.engine.values import Num
from cudaidxlint.solver.terms import Symbol, Term
from cudaidxlint.workspace.facts import Fact


def apply_to_symbol(m: Machine, symbol: Symbol) -> None:
    """A fact about one name also holds for a field or getter of that name, and so for every copy of its value."""
    facts = _facts(m)
    if not facts:
        return
    name = re.sub(r"\(\)$", "", symbol.name)
    for fact in facts:
        if len(fact.names) == 1 and fact.names[0] in (name, name.rpartition(".")[2]):
            if fact.op in ("<", "<=", "=="):
                symbol.hi = max(symbol.lo, min(symbol.hi, fact.value - (fact.op == "<")))
            if fact.op in (">", ">=", "=="):
                symbol.lo = min(symbol.hi, max(symbol.lo, fact.value + (fact.op == ">")))


def apply_to_variable(m: Machine, name: str) -> None:
    """Assume each fact about a variable that was just declared, once all its names are."""
    for fact in _facts(m):
        if name in fact.names:
            values = {cell.name: cell.value for cell in m.frame.locals.values()}
            product = m.terms.one
            for factor in map(values.get, fact.names):
                if not isinstance(factor, Num):
                    break
                product = m.terms.make("mul", product, _unassuming(factor.term))
            else:
                truth = _compare(m, product, fact)
                if truth is not m.terms.zero:
                    m.state.assume(truth, None)


def _unassuming(term: Term) -> Term:
    """A fact is about the value that was meant, so it can clear the step that computed it."""
    return term.args[0] if term.op == "fit" else term


def _compare(m: Machine, term: Term, fact: Fact) -> Term:
    terms, limit = m.terms, m.terms.const(fact.value)
    if fact.op == "==":
        return terms.make("eq", term, limit)
    small, large = (term, limit) if fact.op[0] == "<" else (limit, term)
    return terms.make("le", small, large) if fact.op.endswith("=") else terms.less(small, large)


def _facts(m: Machine) -> tuple[Fact, ...]:
    frame = m.frame
    while not frame.function.name and frame.caller:
        frame = frame.caller
    span = frame.function.span
    key = ("facts", span)
    if key not in m.memo:
        stated = m.program.sources.facts(span.path) if span.path[0] != "<" else ()
        start = m.program.end_of_previous(frame.function) if stated else 0
        m.memo[key] = (*m.options.facts, *(fact for fact in stated if start <= fact.offset < span.end))
    facts: tuple[Fact, ...] = m.memo[key]
    return facts
