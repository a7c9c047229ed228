"""The variables that a loop carries from turn to turn, other than by a fixed step."""

from __future__ import annotations

from collections.abc import Sequence
from functools import reduce
from operator import or_
from typing import NamedTuple

from cudaidxlint.engine import fitting, memory
from cudaidxlint.engine.machine import Machine
from cudaidxlint.engine.recorder import Statement, StepDraft
from cudaidxlint.engine.values import Cell, Exit, Num, Ptr
from cudaidxlint.ir import nodes as ir
from cudaidxlint.ir.integers import BOOL, limits
from cudaidxlint.ir.updates import Update
from cudaidxlint.limits import GUESSED_OTHER, MOST_BRANCHES, SMALL
from cudaidxlint.solver.terms import Symbol, Term, exact, subterms
from cudaidxlint.trace.flags import FOREIGN
from cudaidxlint.trace.imprecision import Reason
from cudaidxlint.trace.records import Path


class Total(NamedTuple):
    """A 32-bit variable that the loop only adds to."""

    cell: Cell
    so_far: Symbol
    """What the earlier turns have added."""
    value: Term
    step: StepDraft


def begin_totals(m: Machine, additions: dict[Cell, ir.Span]) -> dict[Cell, Total]:
    return {cell: total for cell, span in additions.items() if (total := _begin_total(m, cell, span))}


def _begin_total(m: Machine, cell: Cell, span: ir.Span) -> Total | None:
    """What has been added up so far, at that place, is a step of its own, so that a use in a later turn counts."""
    old = cell.value
    if not (isinstance(old, Num) and isinstance(old.type, ir.Int) and old.type.bits == 32 and old.term.lo >= 0):
        return None
    so_far = m.terms.symbol(f"the growth of {cell.name}", "derived", 0, m.options.max_elements, m.site(span))
    total = Num(m.terms.make("add", old.term, so_far), old.type, old.steps, old.flags | FOREIGN)
    value = _carried_step(m, cell, total, old.type, span, "+")
    m.state.write(cell, value)
    return Total(cell, so_far, value.term, m.record.steps[-1])


def _carried_step(m: Machine, cell: Cell, so_far: Num, kind: ir.Int, span: ir.Span, op: str) -> Num:
    statement, m.statement = m.statement, Statement(span)
    value = fitting.folded(m, so_far, kind, span, op)
    m.record.steps[-1].name, m.statement = cell.name, statement
    return value


def end_total(m: Machine, total: Total, turn: Term, counter: Symbol | None, way: Exit | None) -> None:
    """The total is at most the largest amount in every turn. For a witness, every turn adds what this one does."""
    terms, so_far = m.terms, total.so_far
    new = way.changes.get(total.cell) if way else None
    amount = _increase(m, new.term, total.value) if isinstance(new, Num) else None
    m.record.blur(so_far, Reason.LOOP, so_far.span or m.statement.span)
    alike = None
    if way and amount is not None:
        most = terms.make("mul", turn, terms.const(max(amount.hi, 0)))
        so_far.facts += [terms.make("le", so_far, most), *(counter.facts if counter else ())]
        each = _earlier_amount(amount, so_far)
        checks = (known.term for known in way.path if known.term.symbols & amount.symbols)
        is_data = m.launch and any(symbol.kind in ("load", "flag") for symbol in terms.members(amount.symbols))
        if each and not is_data:
            own = checks if each is amount else ()
            alike = terms.all([terms.make("eq", so_far, terms.make("mul", turn, each)), *own])
    if alike is None or alike.branches > MOST_BRANCHES:
        so_far.kind, so_far.degree, alike = "opaque", 0, terms.make("eq", so_far, terms.zero)
    # No witness may assume a large value of what is opaque, and no proof can rule it out.
    otherwise = terms.less(terms.const(GUESSED_OTHER), terms.symbol(so_far.name, "opaque", 0, 2 * GUESSED_OTHER))
    so_far.facts.append(terms.either(alike, otherwise))


def _earlier_amount(amount: Term, so_far: Symbol) -> Term | None:
    """Of `min(what is left, chunk)`, every turn but the last adds the chunk."""
    if not amount.symbols & so_far.symbols:
        return amount
    whole = exact(amount)
    return next((arm for arm in whole.args if not arm.symbols & so_far.symbols), None) if whole.op == "min" else None


def _increase(m: Machine, term: Term, base: Term) -> Term | None:
    """What was added to the base."""
    if term is base:
        return m.terms.zero
    if term.op == "fit":
        return _increase(m, term.args[0], base)
    if term.op == "add":
        own, added = sorted(term.args, key=lambda arg: base.symbols & ~arg.symbols)
        inner = _increase(m, own, base)
        return inner and m.terms.make("add", inner, added)
    if term.op == "ite" and term.branches <= MOST_BRANCHES:
        first, second = (_increase(m, arm, base) for arm in term.args[1:])
        return first and second and m.terms.choose(term.args[0], first, second)
    return None


def narrow_down(m: Machine, low: Cell, high: Cell, span: ir.Span) -> bool:
    """The two ends of a bisection stay between their first values, and can lie anywhere there."""
    a, b, terms = low.value, high.value, m.terms
    if not (isinstance(a, Num) and isinstance(b, Num) and isinstance(a.type, ir.Int) and isinstance(b.type, ir.Int)):
        return False
    if any(symbol.kind == "opaque" for symbol in terms.members(a.term.symbols | b.term.symbols)):
        return False
    for cell, first, kind in ((low, a, a.type), (high, b, b.type)):
        least, most = limits(kind)
        lo, hi = (
            (a.term.lo, max(a.term.hi, b.term.hi + 1)) if cell is low else (min(b.term.lo, a.term.lo - 1), b.term.hi)
        )
        end = terms.symbol(cell.name, "counter", int(max(lo, least)), int(min(hi, most)), m.site(span))
        end.wraps = kind
        end.facts.append(terms.make("le", *((a.term, end) if cell is low else (end, b.term))))
        m.state.write(cell, Num(end, kind, first.steps, first.flags | FOREIGN))
    return True


def forget(m: Machine, update: Update, cell: Cell, *, is_checked: bool) -> Symbol | None:
    """Give the variable the value that it may have at the start of any turn. `is_checked`: the loop has tests."""
    old = cell.value
    if update.follows and isinstance(old, Num):
        m.eval(update.assignments[0])
        new = cell.value
        if isinstance(new, Num) and any(symbol.kind == "counter" for symbol in m.terms.members(new.term.symbols)):
            return None
    if isinstance(old, Ptr) and old.target.origin.fast and old.target.cells:
        m.state.write(cell, old._replace(offset=memory.opaque(m, None, cell.name, 0, SMALL, Reason.LOOP)))
    if not isinstance(old, Num):
        return None
    if isinstance(old.type, ir.Float):
        m.state.write(cell, m.data)
        return None
    ops = {assignment.op for assignment in update.assignments}
    term, terms = old.term, m.terms
    falls = ops <= {"/", ">>", "%", "&"} and term.lo >= 0
    rises = ops <= {"*", "<<", "+"} and term.lo >= 0
    lo = 0 if falls else term.lo if rises and ops != {"+"} else min(term.lo, 0) if rises else None
    symbol = memory.opaque(m, old.type, cell.name, lo, term.hi if falls or ops == {"-"} else None, Reason.LOOP)
    if falls or ops == {"-"}:
        symbol.facts.append(terms.make("le", symbol, term))
    is_total = ops == {"*"} or (ops == {"+"} and isinstance(old.type, ir.Int) and old.type.bits == 64)
    if is_total and not m.launch and not isinstance(update.assignments[0].value, ir.Const):
        # What the host has multiplied or added up so far is a count of its own.
        symbol.kind, symbol.degree, symbol.hi = "count", 1, min(symbol.hi, m.options.max_elements)
        m.record.totals |= symbol.symbols
        symbol.span = m.site(update.assignments[0].span)
        if not is_checked and term.op == "const" and isinstance(old.type, ir.Int) and old.type.bits == 32:
            symbol.hi = m.options.max_elements
            so_far = Num(symbol, old.type, 0, old.flags | FOREIGN)
            m.state.write(cell, _carried_step(m, cell, so_far, old.type, update.assignments[0].span, "*"))
            return None
    if term.op == "const":
        m.state.write(cell, Num(symbol, old.type, 0, old.flags | FOREIGN))
        return symbol
    value = terms.choose(terms.symbol("first turn", "flag", 0, 1), term, symbol)
    m.state.write(cell, Num(value, old.type, old.steps, old.flags | FOREIGN))
    return None


def written_unseen(m: Machine, way: Exit, expected: set[Cell]) -> list[Cell]:
    """The numbers that a turn changed through a call, a lambda, a reference or a pointer."""
    found = []
    for cell, new in way.changes.items():
        old = cell.value
        if isinstance(old, Num) and isinstance(new, Num) and cell not in expected and cell is not m.accepted:
            is_any = isinstance(old.term, Symbol) and old.term.kind in ("opaque", "load")
            if not (is_any or new.term is old.term or isinstance(old.type, ir.Float)):
                found.append(cell)
    return found


def use_in_next_turn(m: Machine, way: Exit, accesses: Sequence[tuple[Ptr, Path]], span: ir.Span) -> None:
    """A turn that addresses memory by a value which we lost track of is handed the next by the turn before."""
    addressing = reduce(or_, (pointer.offset.symbols for pointer, _ in accesses), 0)
    lost = sum(symbol.symbols for symbol in m.terms.members(addressing) if symbol.kind == "opaque")
    for new in way.changes.values() if lost else ():
        if isinstance(new, Num) and new.steps and new.term.symbols & lost:
            m.use(new, "offset", span)


def _bounding(flag: Num) -> int:
    """The symbols whose size a flag may limit. A test of equality, such as one of alignment, limits none."""
    symbols = 0
    for term in subterms([flag.term]):
        if term.op == "le" or (isinstance(term, Symbol) and term.depends):
            symbols |= term.symbols
    return symbols


def afterwards(m: Machine, exits: list[Exit], inductions: set[Cell]) -> None:
    """A variable that the loop wrote holds what some turn left in it, or anything within the same interval."""
    terms = m.terms
    for cell in dict.fromkeys(cell for way in exits for cell in way.changes):
        old = cell.value
        ways = [way for way in exits if cell in way.changes]
        news = [way.changes[cell] for way in ways]
        new = news[-1]
        if isinstance(new, Num) and not isinstance(new.type, ir.Float) and old is not m.data:
            ends = [value.term for value in (old, *news) if isinstance(value, Num)]
            lo, hi = int(min(end.lo for end in ends)), int(max(end.hi for end in ends))
            symbol = memory.opaque(m, new.type, cell.name, lo, hi, Reason.LOOP)
            symbol.depends = 0 if m.launch else m.roots(_bounding(new) if new.type == BOOL else new.term.symbols)
            # Of the conditions of that turn, the value needs those that bound its symbols.
            near = new.term.symbols
            for total in terms.members(near):
                near |= reduce(or_, (fact.symbols for fact in total.facts), 0) if total.kind == "derived" else 0
            own = [known.term for known in ways[-1].path if known.term.symbols & near]
            taken = terms.all([terms.symbol("last turn", "flag", 0, 1), *own])
            if cell in inductions or taken.branches > 2 * MOST_BRANCHES:
                m.state.write(cell, Num(symbol, new.type, 0, new.flags))
                continue
            m.state.write(cell, Num(terms.choose(taken, new.term, symbol), new.type, new.steps, new.flags))
        elif isinstance(new, Num):
            m.state.write(cell, m.data)
        elif isinstance(new, Ptr) and isinstance(old, Ptr) and old.target is new.target:
            m.state.write(cell, old)
        else:
            m.state.write(cell, new)
