"""Executes a loop's body once, for a turn that stands for all of them.

A variable that moves by the same amount each turn is `first + turn * amount`. Any other that the loop writes holds its
first value or an opaque one. So a proof covers every turn, and a witness is a turn that really happens.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from cudaidxlint.engine import calls, carried, comparing, control, fitting, forgetting, memory, statements, syntax
from cudaidxlint.engine.machine import Machine
from cudaidxlint.engine.templates import resolve, type_of
from cudaidxlint.engine.values import Cell, Exit, Mark, Num, Obj, Target
from cudaidxlint.ir import nodes as ir
from cudaidxlint.ir.integers import I64, limits
from cudaidxlint.ir.updates import Update, adds, assigns, bisected, place_key, slots, updates_of
from cudaidxlint.limits import LARGEST_TILE, MOST_CHOICES
from cudaidxlint.solver.terms import Symbol, Term, bits, exact
from cudaidxlint.trace.conditions import capped, tests_a_limit
from cudaidxlint.trace.flags import FOREIGN
from cudaidxlint.trace.imprecision import Reason
from cudaidxlint.trace.records import LoopRun, Operation

_ITERATOR, _END = -2, -3


class Induction(NamedTuple):
    cell: Cell
    first: Num
    amount: Num
    """Negative where the variable falls."""
    span: ir.Span
    is_tested: bool


class _Ways(NamedTuple):
    """How a turn can end."""

    exits: list[Exit]
    breaks: bool


def loop(m: Machine, node: ir.Loop) -> None:
    for statement in node.init:
        m.run([statement])
    if m.state.live:
        statements.begin(m, node.span)
        _iterate(m, m.program.derived(node, syntax.with_condition), None)


def for_each(m: Machine, node: ir.ForEach) -> None:
    statements.begin(m, node.span)
    span, variable = node.range.span, node.variable
    whole = calls.receiver(m, m.eval(node.range), span)
    begin, end = (calls.named_method(m, whole, name, span) for name in ("begin", "end"))
    if isinstance(begin, Obj) and begin.cells and end is not None:
        m.frame.locals[_ITERATOR], m.frame.locals[_END] = (m.cell(value, type_of(value)) for value in (begin, end))
        iterator = ir.Local(_ITERATOR, variable.name, span)
        step = ir.Assign("+", iterator, ir.Const(1, I64, span), span)
        body = (variable._replace(init=ir.Unary("*", iterator, span)), *node.body)
        header = ir.Loop((), ir.Binary("!=", iterator, ir.Local(_END, "end", span), span), step, body, node.span)
        saved = dict(m.frame.locals)
        _iterate(m, header, _stepped_fields(m, step), saved)
        return
    items = [cell.value for key, cell in whole.cells.items() if not (isinstance(key, str) or whole.origin.sizes)]
    item = items[0] if items else memory.element(m, whole, m.terms.symbol("i", "opaque", 0, 1 << 30), span).value
    if len(items) > MOST_CHOICES:
        items = [item, m.unknown(variable.name)]
    for other in items[1:]:
        item = memory.merge(m, comparing.flag(m).term, other, item)
    kind = resolve(m, variable.type)
    item = calls.received(m, item, kind, span, variable.name)
    statements.bind(m, variable, m.cell(item, type_of(item), variable.name))
    _iterate(m, m.program.derived(node, _as_loop), None)
    if m.program.derived(node, _changes_its_items):
        forgetting.contents(m, whole, Reason.LOOP)


def _changes_its_items(node: ir.ForEach) -> bool:
    if not isinstance(node.variable.type, ir.Reference):
        return False
    return any(place_key(update.target) == (node.variable.slot,) for update in updates_of(_as_loop(node)))


def _as_loop(node: ir.ForEach) -> ir.Loop:
    return ir.Loop((), ir.Opaque((), node.span), None, node.body, node.span)


def _stepped_fields(m: Machine, step: ir.Expr) -> list[Induction]:
    """Try an iterator's `++`, to see which of its fields it moves, and by how much."""
    mark = m.state.mark()
    m.eval(step)
    changes = m.state.leave(mark).changes
    m.state.rewind(mark)
    found: list[Induction] = []
    for cell, new in changes.items():
        old = cell.value
        if isinstance(old, Num) and isinstance(new, Num):
            total = exact(new.term)
            amount = total if old.term is m.terms.zero else None
            if total.op == "add" and old.term in total.args:
                amount = total.args[total.args[0] is old.term]
            if amount is not None:
                found.append(Induction(cell, old, Num(amount, new.type, 0, new.flags), step.span, not found))
    return found


def _iterate(m: Machine, node: ir.Loop, given: list[Induction] | None, own: dict[int, Cell] | None = None) -> None:
    terms, condition = m.terms, node.condition
    entry = terms.one
    if condition is not None and _is_plain(m, node) and node.test_first:
        entry = control.decide(m, comparing.truth(m, m.eval(condition)), condition.span, ends_a_loop=True)
        if entry is terms.zero:
            return
    scattered, clock = len(m.scattered), m.state.clock
    exits, moved, unseen = _any_turn(m, node, given, own, entry, ())
    if unseen or any(array.born <= clock for array in m.scattered[scattered:]):
        exits, moved, _ = _any_turn(m, node, given, own, entry, unseen)
    _leave(m, node, exits, moved)


def _any_turn(
    m: Machine,
    node: ir.Loop,
    given: list[Induction] | None,
    own: dict[int, Cell] | None,
    entry: Term,
    unseen: Sequence[Cell],
) -> tuple[_Ways, list[Induction], list[Cell]]:
    """Also gives the variables that turned out to change, though the loop's text does not show it."""
    terms, condition, mark = m.terms, node.condition, m.state.mark()
    inductions, others = _classify(m, node, m.program.derived(node, updates_of), _is_plain(m, node))
    inductions += given or []
    if given is None and isinstance(node.step, ir.Call) and not inductions:
        inductions += _stepped_fields(m, node.step)
    expected = {*(induction.cell for induction in inductions), *(cell for _, cell in others)}
    totals = carried.begin_totals(m, {cell: span for cell in unseen if (span := m.additions.get(cell))})
    for cell in unseen:
        if cell not in totals:
            memory.forget(m, cell, Reason.LOOP, cell.value)
    counter, turn = _advance(m, node, inductions, entry)
    if len(others) > 1 and (ends := m.program.derived(node, bisected)):
        low, high = map(m.place, ends)
        if carried.narrow_down(m, low, high, node.span):
            others = [(update, cell) for update, cell in others if cell not in (low, high)]
    added = {cell: update.assignments[0].span for update, cell in others if all(map(adds, update.assignments))}
    totals |= carried.begin_totals(m, added)
    is_checked = bool(others) and m.program.derived(node, syntax.has_tests)
    fresh = [
        symbol
        for update, cell in others
        if cell not in totals and (symbol := carried.forget(m, update, cell, is_checked=is_checked))
    ]
    test = terms.one
    if condition is not None and node.test_first:
        tested = comparing.truth(m, m.eval(condition))
        test = _bounded(m, tested.term, counter, inductions)
        if counter and m.launch and _tested(inductions).amount.term.hi > 1:
            m.use(Num(tested.term, tested.type, _narrowed_counts(m, tested)), "bound", condition.span)
        _tighten(test, [*fresh, *([counter] if counter else [])])
        m.state.assume(test, m.site(condition.span))
    elif counter and condition is not None:
        again = comparing.truth(m, m.eval(condition)).term
        m.state.assume(
            terms.either(terms.make("eq", counter, _tested(inductions).first.term), again), m.site(condition.span)
        )
    for total in totals.values():
        total.step.path = m.state.path
    if m.launch:
        lead = _tested(inductions) if counter else None
        second, flags = (terms.make("add", lead.first.term, lead.amount.term), lead.amount.flags) if lead else (None, 0)
        m.launch.loops.append(LoopRun(node, m.frame.function, m.state.path, test, counter, second, flags))
    accessed = len(m.launch.accesses) if m.launch else 0
    exits = _turn(m, node, mark, own)
    broken = bool(exits)
    if m.state.live and counter and condition is not None:
        _test_again(m, node, condition, _tested(inductions).cell)
    last = m.state.leave(mark) if m.state.live else None
    if last and m.launch:
        carried.use_in_next_turn(m, last, m.launch.accesses[accessed:], node.span)
    if last is None:
        # The body always leaves the loop, so there is no second turn.
        if isinstance(turn, Symbol) and turn is not counter:
            turn.facts.append(terms.make("eq", turn, terms.zero))
        if counter:
            counter.facts.append(terms.make("eq", counter, _tested(inductions).first.term))
    for total in totals.values():
        # Where the total itself ends the loop, the condition bounds the turns.
        ends = not counter and test.symbols & total.so_far.symbols
        own_turn = terms.symbol("turn", "turn", 0, m.options.max_elements) if ends else turn
        carried.end_total(m, total, own_turn, counter, last)
    m.state.rewind(mark)
    return (
        _Ways([*exits, last] if last else exits, broken),
        inductions,
        carried.written_unseen(m, last, expected) if last else [],
    )


def _is_plain(m: Machine, node: ir.Loop) -> bool:
    return node.condition is not None and not m.program.derived(node.condition, assigns)


def _leave(m: Machine, node: ir.Loop, ways: _Ways, inductions: list[Induction]) -> None:
    terms, condition, exits = m.terms, node.condition, ways.exits
    guarded = [known.term for way in exits for known in way.path if known.role == "guard"] if not m.launch else []
    carried.afterwards(m, exits, {induction.cell for induction in inductions if induction.is_tested or m.launch})
    has_counter = any(induction.is_tested for induction in inductions)
    if condition is not None and _is_plain(m, node) and not has_counter and not ways.breaks:
        updates: list[Update] = m.program.derived(node, updates_of)
        written = {key[0] for update in updates if (key := place_key(update.target))}
        if written and slots((condition,)) == written:
            m.state.assume(terms.negate(comparing.truth(m, m.eval(condition)).term), None)
            m.state.live = True
    counters = {induction.cell for induction in inductions}
    only_checks = all(cell in counters for way in exits for cell in way.changes)
    for truth in guarded:
        if not (tests_a_limit(truth) or (only_checks and truth.op != "eq" and capped(terms, truth))):
            continue
        # The loop checked one element at a time, and later code reads the same elements under other symbols.
        checked = terms.symbol("checked", "flag", 0, 1)
        checked.depends = m.roots(truth.symbols)
        m.state.assume(checked, None)


def _narrowed_counts(m: Machine, test: Num) -> int:
    """The steps that cut or wrap a 64-bit bound, but for one axis. Threads that share such a loop drop work."""
    steps = (m.record.steps[at] for at in bits(test.steps & m.record.open))
    sources = ((step, exact(step.node)) for step in steps if step.kind != "arithmetic" or step.wide)
    return sum(step.bit for step, source in sources if not (isinstance(source, Symbol) and source.kind == "axis"))


def _test_again(m: Machine, node: ir.Loop, condition: ir.Expr, counter: Cell) -> None:
    """A counter that has wrapped does harm in the next turn, or by changing whether there is one."""
    moved = counter.value
    if not isinstance(moved, Num):
        return
    m.record.used |= moved.steps
    if not moved.steps & m.record.open:
        return
    last = m.record.steps[moved.steps.bit_length() - 1]
    last.counts = last.node is moved.term
    again = comparing.truth(m, m.eval(condition))
    path = m.state.path
    m.state.assume(again.term, None)
    m.use(moved, "counter", node.span)
    m.state.path, m.state.live = path, True
    m.use(Num(again.term, again.type, moved.steps), "bound", condition.span)


def _turn(m: Machine, node: ir.Loop, mark: Mark, own: dict[int, Cell] | None) -> list[Exit]:
    outer = m.frame.breaks, m.frame.continues
    m.frame.breaks, m.frame.continues = breaks, continues = Target(mark, []), Target(m.state.mark(), [])
    m.loop_depth += 1
    statement = m.statement
    m.run(node.body)
    if continues.exits:
        ways = [*continues.exits, *([m.state.leave(continues.mark)] if m.state.live else [])]
        control.join(m, continues.mark, ways, total=True)
    m.loop_depth -= 1
    m.frame.breaks, m.frame.continues = outer
    if own:
        m.frame.locals.update({slot: own[slot] for slot in (_ITERATOR, _END)})
    if m.state.live and node.step is not None:
        m.statement = statement
        m.eval(node.step)
    return breaks.exits


def _classify(
    m: Machine, node: ir.Loop, updates: list[Update], is_plain: bool
) -> tuple[list[Induction], list[tuple[Update, Cell]]]:
    tested = slots((node.condition,)) if is_plain else set()
    inductions: list[Induction] = []
    others = []
    for update in updates:
        cell = m.place(update.target)
        old = cell.value
        if isinstance(old, Obj) and old is not m.data and not old.cells and update.step:
            old = fitting.number_of(m, old)
        if update.step and isinstance(old, Num) and not isinstance(old.type, ir.Float):
            amount = fitting.settled(m, m.eval(update.step[1]))
            if not isinstance(amount.type, ir.Float):
                term = amount.term if update.step[0] == "+" else m.terms.make("sub", m.terms.zero, amount.term)
                key = place_key(update.target)
                is_tested = bool(key and key[0] in tested) and not any(other.is_tested for other in inductions)
                moved = Num(term, amount.type, amount.steps, amount.flags)
                inductions.append(Induction(cell, old, moved, update.assignments[0].span, is_tested))
                continue
        others.append((update, cell))
    return inductions, others


def _tested(inductions: list[Induction]) -> Induction:
    return next(induction for induction in inductions if induction.is_tested)


def _advance(m: Machine, node: ir.Loop, inductions: list[Induction], entry: Term) -> tuple[Symbol | None, Term]:
    """Move the induction variables to some turn. The one that the condition tests becomes a symbol of its own."""
    terms = m.terms
    has_counter = any(induction.is_tested for induction in inductions)
    turn: Term = terms.symbol("turn", "turn" if has_counter else "opaque", 0, m.options.max_elements)
    if not has_counter:
        m.record.blur(turn, Reason.LOOP, node.span)
    counter = None
    for cell, first, amount, span, is_tested in sorted(inductions, key=lambda induction: not induction.is_tested):
        kind = first.type if isinstance(first.type, ir.Int) else None
        flags = first.flags | amount.flags | FOREIGN
        if is_tested:
            lo, hi = limits(kind or I64)
            lo = max(lo, first.term.lo) if amount.term.lo >= 0 else lo
            hi = min(hi, first.term.hi) if amount.term.hi <= 0 else min(hi, max(m.options.max_elements, first.term.hi))
            counter = terms.symbol(cell.name, "counter", lo, hi, m.site(node.span))
            counter.wraps = kind
            if amount.term.op == "const" and abs(amount.term.lo) == 1:
                ends = (first.term, counter) if amount.term.lo > 0 else (counter, first.term)
                counter.facts.append(terms.make("le", *ends))
                turn = terms.make("sub", *reversed(ends))
            else:
                moved = terms.make("add", first.term, terms.make("mul", turn, amount.term))
                counter.facts.append(terms.make("eq", counter, moved))
            path = m.state.path
            m.state.assume(entry, None)
            m.use(first, "counter", node.span)
            m.state.path = path
            m.state.write(cell, Num(counter, kind, 0, flags))
        else:
            term = terms.make("add", first.term, terms.make("mul", turn, amount.term))
            value = Num(term, kind, first.steps | amount.steps, flags)
            if kind and kind.bits == 32:
                value.chain = (Operation("+" if amount.term.op == "const" else "*", span, term),)
                statement = m.statement
                statements.begin(m, span)
                value = fitting.settle(m, value)
                m.record.steps[-1].name = cell.name
                m.statement = statement
            m.state.write(cell, value)
    return counter, turn


def _bounded(m: Machine, test: Term, counter: Symbol | None, inductions: list[Induction]) -> Term:
    """`i != end` means `i < end` for a counter that rises."""
    if counter and test.op == "not" and test.args[0].op == "eq" and counter in test.args[0].args:
        sides = test.args[0].args
        end = sides[sides[0] is counter]
        return m.terms.less(*((counter, end) if _tested(inductions).amount.term.lo >= 0 else (end, counter)))
    return test


def _tighten(test: Term, fresh: list[Symbol]) -> None:
    """Nothing is built on the loop's own symbols yet, so its condition can go into their intervals."""
    if test.op == "and":
        for part in test.args:
            _tighten(part, fresh)
        return
    strict = test.op == "not"
    comparison = test.args[0] if strict else test
    if comparison.op == "le":
        small, large = comparison.args[:: -1 if strict else 1]
        if (own := exact(small)) in fresh:
            own.hi = max(own.lo, min(own.hi, large.hi - strict))
            own.degree = min(own.degree, int(own.hi > LARGEST_TILE))
        elif (own := exact(large)) in fresh:
            own.lo = min(own.hi, max(own.lo, small.lo + strict))
