"""Evaluates the nodes by which a front end states what it knows: inputs, widths and assumptions."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from cudaidxlint.engine import assumptions, comparing, fitting, memory
from cudaidxlint.engine.machine import Machine
from cudaidxlint.engine.templates import resolve
from cudaidxlint.engine.values import Num, Ptr, Value
from cudaidxlint.ir import nodes as ir
from cudaidxlint.ir.integers import I64, limits
from cudaidxlint.solver.terms import SIZES
from cudaidxlint.trace.flags import FOREIGN, GUESSED
from cudaidxlint.trace.imprecision import Imprecision, Reason


def new_input(m: Machine, node: ir.Input) -> Value:
    terms, kind = m.terms, node.type if isinstance(node.type, ir.Int) else None
    if node.kind == "buffer":
        pointer = resolve(m, node.type)
        return memory.initial(m, pointer, m.fresh(pointer, node.name, "outside", node.span).origin, 0)
    least, most = (fitting.settled(m, m.eval(end)).term if end else None for end in (node.least, node.most))
    lo, hi = limits(kind or I64)
    if node.kind != "opaque":
        lo, hi = 0, min(hi, m.options.max_elements)
    lo, hi = int(least.lo) if least else lo, min(hi, int(most.hi)) if most else hi
    if lo == hi:
        return fitting.literal(m, lo, kind)
    symbol = terms.symbol(node.name, node.kind, lo, hi, node.span)
    symbol.wraps, symbol.root = kind, m.new_root() if node.kind in SIZES else 0
    symbol.facts += [terms.make("le", least, symbol)] if least and least.symbols else []
    symbol.facts += [terms.make("le", symbol, most)] if most and most.symbols else []
    if node.kind == "opaque":
        m.record.imprecisions.append(Imprecision(Reason.UNKNOWN_VALUE, node.span, symbol.symbols))
    assumptions.apply_to_symbol(m, symbol)
    return Num(symbol, kind, 0, 0 if node.kind in ("thread", "constant", "flag") else FOREIGN)


def fits(m: Machine, node: ir.Fits) -> Value:
    number = fitting.settled(m, m.eval(node.operand))
    term = m.terms.within(number.term, *limits(node.type)) if node.type else number.term
    result = Num(term, node.type, number.steps, number.flags | GUESSED * node.is_guess)
    result.site = number.site
    return result


def offset_of(m: Machine, node: ir.OffsetOf) -> Value:
    pointer = m.eval(node.pointer)
    if not isinstance(pointer, Ptr):
        return m.unknown()
    steps = 0
    for number, _ in pointer.pending:
        steps |= number.steps
    return Num(pointer.offset, None, steps, FOREIGN)


def fact(m: Machine, node: ir.Fact) -> Value:
    about = fitting.settled(m, m.eval(node.about)).term
    truth = comparing.truth(m, m.eval(node.condition)).term
    for symbol in m.terms.members(about.symbols if truth.symbols else 0):
        symbol.facts.append(truth)
    return m.data


def assume(m: Machine, node: ir.Assume) -> Value:
    truth, path = comparing.truth(m, m.eval(node.condition)).term, m.state.path
    if truth.symbols and truth.hi:
        m.state.assume(truth, None)
    if node.within is None:
        return m.data
    value = m.eval(node.within)
    m.state.path = path
    return value


def usual(m: Machine, node: ir.Usual) -> Value:
    value, most = m.eval(node.operand), fitting.settled(m, m.eval(node.most)).term
    term = value.offset if isinstance(value, Ptr) else value.term if isinstance(value, Num) else most
    if term is not most and most.lo < m.options.max_elements and term.symbols | most.symbols:
        m.record.usual[m.terms.make("le", term, most, fold=False)] = None
    return value


HANDLERS: dict[type, Callable[[Machine, Any], Value]] = {
    ir.Input: new_input,
    ir.Fits: fits,
    ir.OffsetOf: offset_of,
    ir.Fact: fact,
    ir.Assume: assume,
    ir.Usual: usual,
}
