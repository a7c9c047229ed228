"""Executes a loop's body once, for a turn that stands for all of them.

A variable that moves by the same amount each turn is `first + turn * amount`. Any other that the loop writes holds its
first value or an opaque one. So a proof covers every turn, and a witness is a turn that really happens.
"""

from __future__ import annotations

from typing import NamedTuple

from cudaidxlint.engine import arithmetic, calls, control, memory, statements, syntax
from cudaidxlint.engine.machine import Machine
from cudaidxlint.engine.templates import resolve, type_of
from cudaidxlint.engine.values import Cell, Exit, Mark, Num, Obj, Ptr, Target
from cudaidxlint.ir import nodes as ir
from cudaidxlint.ir.integers import BOOL, I64, limits
from cudaidxlint.ir.updates import Update, assigns, place_key, slots, updates_of
from cudaidxlint.limits import LARGEST_TILE, MOST_BRANCHES
from cudaidxlint.solver.terms import Symbol, Term, bits, exact, subterms
from cudaidxlint.trace.conditions import tests_a_limit
from cudaidxlint.trace.flags import FOREIGN
from cudaidxlint.trace.records import LoopRun, Operation

_ITERATOR, _END = -2, -3


class Induction(NamedTuple):
    cell: Cell
    first: Num
    amount: Num
    """Negative where the variable falls."""
    span: ir.Span
    is_tested: bool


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
    items = [cell.value for key, cell in whole.cells.items() if not isinstance(key, str)]
    item = items[0] if items else memory.element(m, whole, m.terms.symbol("i", "opaque", 0, 1 << 30), span).value
    for other in items[1:8]:
        item = memory.merge(m, arithmetic.flag(m).term, other, item)
    kind = resolve(m, variable.type)
    item = calls.received(m, item, kind, span, variable.name)
    statements.bind(m, variable, m.cell(item, type_of(item), variable.name))
    _iterate(m, m.program.derived(node, _as_loop), None)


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
    is_plain = condition is not None and not m.program.derived(condition, assigns)
    entry = terms.one
    if condition is not None and is_plain and node.test_first:
        entry = control.decide(m, arithmetic.truth(m, m.eval(condition)), condition.span, ends_a_loop=True)
        if entry is terms.zero:
            return
    mark = m.state.mark()
    updates: list[Update] = m.program.derived(node, updates_of)
    inductions, others = _classify(m, node, updates, is_plain)
    inductions += given or []
    if given is None and isinstance(node.step, ir.Call) and not inductions:
        inductions += _stepped_fields(m, node.step)
    counter = _advance(m, node, inductions, entry)
    fresh = [symbol for update, cell in others if (symbol := _forget(m, update, cell))]
    test = terms.one
    if condition is not None and node.test_first:
        tested = arithmetic.truth(m, m.eval(condition))
        test = _bounded(m, tested.term, counter, inductions)
        if counter and m.launch and _tested(inductions).amount.term.hi > 1:
            m.use(Num(tested.term, tested.type, _narrowed_counts(m, tested)), "bound", condition.span)
        _tighten(test, [*fresh, *([counter] if counter else [])])
        m.state.assume(test, m.site(condition.span))
    elif counter and condition is not None:
        again = arithmetic.truth(m, m.eval(condition)).term
        m.state.assume(
            terms.either(terms.make("eq", counter, _tested(inductions).first.term), again), m.site(condition.span)
        )
    if m.launch:
        lead = _tested(inductions) if counter else None
        second, flags = (terms.make("add", lead.first.term, lead.amount.term), lead.amount.flags) if lead else (None, 0)
        m.launch.loops.append(LoopRun(node, m.frame.function, m.state.path, test, counter, second, flags))
    exits = _turn(m, node, mark, own)
    broken = bool(exits)
    if m.state.live and counter and condition is not None:
        _test_again(m, node, condition, _tested(inductions).cell)
    if m.state.live:
        exits.append(m.state.leave(mark))
    guarded = [known.term for way in exits for known in way.path if known.role == "guard"] if not m.launch else []
    m.state.rewind(mark)
    _afterwards(m, exits, {induction.cell for induction in inductions if induction.is_tested or m.launch})
    if condition is not None and is_plain and not counter and not broken:
        written = {key[0] for update in updates if (key := place_key(update.target))}
        if written and slots((condition,)) == written:
            m.state.assume(terms.negate(arithmetic.truth(m, m.eval(condition)).term), None)
            m.state.live = True
    for truth in filter(tests_a_limit, guarded):
        # The loop checked one element at a time, and later code reads the same elements under other symbols.
        checked = terms.symbol("checked", "flag", 0, 1)
        checked.depends = m.roots(truth.symbols)
        m.state.assume(checked, None)


def _narrowed_counts(m: Machine, test: Num) -> int:
    """The steps that cut a 64-bit bound, but for one axis of a tensor. Threads that share such a loop drop work."""
    steps = (m.record.steps[at] for at in bits(test.steps & m.record.open))
    sources = (
        (step, exact(step.node)) for step in steps if step.kind == "narrowing" or (step.wide and not step.launch)
    )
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
    again = arithmetic.truth(m, m.eval(condition))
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
            old = arithmetic.number_of(m, old)
        if update.step and isinstance(old, Num) and not isinstance(old.type, ir.Float):
            amount = arithmetic.settled(m, m.eval(update.step[1]))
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


def _advance(m: Machine, node: ir.Loop, inductions: list[Induction], entry: Term) -> Symbol | None:
    """Move the induction variables to some turn. The one that the condition tests becomes a symbol of its own."""
    terms = m.terms
    if not inductions:
        return None
    has_counter = any(induction.is_tested for induction in inductions)
    turn: Term = terms.symbol("turn", "turn" if has_counter else "opaque", 0, m.options.max_elements)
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
                value = arithmetic.settle(m, value)
                m.record.steps[-1].name = cell.name
                m.statement = statement
            m.state.write(cell, value)
    return counter


def _forget(m: Machine, update: Update, cell: Cell) -> Symbol | None:
    """Give a variable that is no induction variable the value that it may have at the start of any turn."""
    old = cell.value
    if update.follows and isinstance(old, Num):
        m.eval(update.assignments[0])
        new = cell.value
        if isinstance(new, Num) and any(symbol.kind == "counter" for symbol in m.terms.members(new.term.symbols)):
            return None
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
    symbol = memory.opaque(m, old.type, cell.name, lo, term.hi if falls or ops == {"-"} else None)
    if falls or ops == {"-"}:
        symbol.facts.append(terms.make("le", symbol, term))
    is_total = ops == {"*"} or (ops == {"+"} and isinstance(old.type, ir.Int) and old.type.bits == 64)
    if is_total and not m.launch and not isinstance(update.assignments[0].value, ir.Const):
        # What the host has multiplied or added up so far is a count of its own.
        symbol.kind, symbol.degree, symbol.hi = "count", 1, min(symbol.hi, m.options.max_elements)
        m.record.totals |= symbol.symbols
        symbol.span = m.site(update.assignments[0].span)
    if term.op == "const":
        m.state.write(cell, Num(symbol, old.type, 0, old.flags | FOREIGN))
        return symbol
    value = terms.choose(terms.symbol("first turn", "flag", 0, 1), term, symbol)
    m.state.write(cell, Num(value, old.type, old.steps, old.flags | FOREIGN))
    return None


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


def _bounding(flag: Num) -> int:
    """The symbols whose size a flag may limit. A test of equality, such as one of alignment, limits none."""
    symbols = 0
    for term in subterms([flag.term]):
        if term.op == "le" or (isinstance(term, Symbol) and term.depends):
            symbols |= term.symbols
    return symbols


def _afterwards(m: Machine, exits: list[Exit], inductions: set[Cell]) -> None:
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
            symbol = memory.opaque(m, new.type, cell.name, lo, hi)
            symbol.depends = 0 if m.launch else m.roots(_bounding(new) if new.type == BOOL else new.term.symbols)
            # Of the conditions of that turn, the value needs those that bound its symbols.
            own = [known.term for known in ways[-1].path if known.term.symbols & new.term.symbols]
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
