"""Executes the statements that are not loops."""

from __future__ import annotations

from cudaidxlint.engine import assumptions, calls, comparing, control, fitting, memory, statics, syntax
from cudaidxlint.engine.machine import Machine
from cudaidxlint.engine.recorder import Statement
from cudaidxlint.engine.templates import resolve, type_of
from cudaidxlint.engine.values import Cell, Class, CType, Indirect, Num, Obj, Ptr, Target, Value, symbol_of
from cudaidxlint.ir import nodes as ir
from cudaidxlint.limits import LARGEST_TILE, MOST_CASES
from cudaidxlint.solver.terms import SIZES
from cudaidxlint.trace.flags import ORDERED
from cudaidxlint.trace.records import Role


def begin(m: Machine, span: ir.Span) -> None:
    """A statement of a model is part of the user's statement that called it."""
    if span.path[0] != "<":
        m.statement = Statement(span)


def declare(m: Machine, node: ir.Variable) -> None:
    begin(m, node.span)
    kind = resolve(m, node.type)
    if node.init is not None and isinstance(node.type, ir.Reference) and not node.type.const:
        m.referents = []
        m.frame.locals[node.slot] = cell = m.place(node.init)
        if isinstance(cell.value, Num) and len(named := calls.alternatives(m, node.init)) > 1:
            memory.lose_track(m, named)
        return
    value: Value
    if node.storage == "static" and not m.launch and (earlier := statics.earlier_value(m, node, kind)):
        value = earlier
    elif node.init is None:
        is_built = isinstance(kind, Class) and (kind.record or kind.name == "dim3") and node.storage == "auto"
        value = calls.construct(m, kind, [], node.span) if is_built else _unset(m, node, kind)
    else:
        value = calls.initialise(m, node.init, kind, node.name)
        if not isinstance(node.type, ir.Reference):
            value = memory.copy(value, m.state.clock)
    if isinstance(value, Obj) and value.origin.source != "outside" and value is not m.data and node.init is None:
        value.origin.name = node.name
        value.origin.fast |= bool(m.launch)
    elif isinstance(value, Obj) and (value.origin.name.endswith("(…)") or _is_named_after_its_class(value)):
        value.origin.name = node.name
    size = symbol_of(value)
    if size and size.kind in SIZES and size.wraps is None and isinstance(kind, ir.Int) and kind.bits > 32:
        # The code says how wide it takes this size to be.
        size.wraps = kind
    if node.storage == "constant":
        value = _as_constant(m, node.name, value)
    bind(m, node, m.cell(value, type_of(value) if kind == ir.AUTO else kind, node.name))


def _is_named_after_its_class(obj: Obj) -> bool:
    return isinstance(obj.type, Class) and obj.type.record is not None and obj.origin.name == obj.type.name


def _as_constant(m: Machine, name: str, value: Value) -> Value:
    """The compiler knows a `constexpr` value, also where we lost track of it."""
    if not isinstance(value, Num) or memory.mentions_only_constants(m, value.term):
        return value
    is_number = isinstance(value.type, ir.Int) and value.type.bits > 1
    return Num(m.terms.symbol(name, "constant", 1, LARGEST_TILE), value.type) if is_number else value


def _unset(m: Machine, node: ir.Variable, kind: CType) -> Value:
    if m.launch and isinstance(kind, Indirect) and not kind.array and node.storage == "auto":
        # It points nowhere yet, so it must not pass for global memory where a branch leaves it unset.
        nowhere = m.fresh(kind, node.name, "opaque")
        nowhere.origin.fast = True
        return Ptr(nowhere, m.terms.zero)
    origin = m.fresh(ir.UNKNOWN, node.name, "opaque", m.site(node.span)).origin
    origin.fast = node.storage == "shared" or (isinstance(kind, Indirect) and kind.array)
    return memory.initial(m, kind, origin, m.state.clock)


def bind(m: Machine, node: ir.Variable, cell: Cell) -> None:
    m.frame.locals[node.slot] = cell
    assumptions.apply_to_variable(m, node.name)


def unpack(m: Machine, node: ir.Unpack) -> None:
    begin(m, node.init.span)
    whole = calls.receiver(m, m.eval(node.init), node.init.span)
    record = whole.type.record if isinstance(whole.type, Class) else None
    names = [item.name for item in record.fields if item.storage != "static"] if record else []
    for at, variable in enumerate(node.variables):
        part = (
            memory.field(m, whole, names[at]) if at < len(names) else memory.element(m, whole, m.terms.const(at), None)
        )
        bind(m, variable, m.cell(part.value, type_of(part.value), variable.name))


def alias(m: Machine, node: ir.Alias) -> None:
    m.frame.scope.names[node.name] = resolve(m, node.type)


def evaluate(m: Machine, node: ir.Eval) -> None:
    begin(m, node.expr.span)
    m.eval(node.expr)


def branch(m: Machine, node: ir.If) -> None:
    span = node.condition.span
    begin(m, span)
    truth = comparing.truth(m, m.eval(node.condition))
    condition = control.decide(m, truth, span)
    role: Role = "branch"
    if condition.op != "const":
        if not m.launch and m.program.derived(node, syntax.dispatches):
            role = "dispatch"
            if truth.flags & ORDERED:
                m.use(truth, "dispatch", span)
        elif syntax.refuses(node):
            role = "guard"
            control.rely_on(m, truth, span)
    before = m.state.path
    control.fork(m, condition, m.site(span), (lambda: m.run(node.then), lambda: m.run(node.otherwise)), role)
    if role == "guard" and syntax.raises(node):
        m.mark_loud(before)


def switch(m: Machine, node: ir.Switch) -> None:
    begin(m, node.value.span)
    terms = m.terms
    value = fitting.settled(m, m.eval(node.value)).term
    tests = []
    for case in node.cases:
        test = terms.zero
        for label in case.labels:
            if label is not None:
                known = m.eval(label)
                is_number = isinstance(known, Num) and known.term.op == "const"
                equal = terms.make("eq", value, fitting.settled(m, known).term) if is_number else None
                if equal is None or (equal is terms.zero and value.symbols):
                    equal = comparing.flag(m).term
                test = terms.either(test, equal)
        tests.append(test)
    unmatched = terms.all(map(terms.negate, tests))
    if len(tests) > MOST_CASES and unmatched.symbols:
        unmatched = comparing.flag(m).term
    mark = m.state.mark()
    outer, m.frame.breaks = m.frame.breaks, Target(mark, [])
    exits, returned = m.frame.breaks.exits, len(m.frame.returns.exits)
    entries = [
        terms.either(test, unmatched) if None in case.labels else test
        for case, test in zip(node.cases, tests, strict=True)
    ]
    if not any(None in case.labels for case in node.cases):
        entries.append(unmatched)
    for at, entry in enumerate(entries):
        m.state.assume(entry, m.site(node.value.span))
        for case in node.cases[at:]:
            m.run(case.body)
        if m.state.live:
            exits.append(m.state.leave(mark))
        m.state.rewind(mark)
    m.frame.breaks = outer
    control.join(
        m,
        mark,
        exits,
        total=len(exits) > MOST_CASES or (m.state.aborts == mark.aborts and returned == len(m.frame.returns.exits)),
    )


def give_back(m: Machine, node: ir.Return) -> None:
    begin(m, node.span)
    frame = m.frame
    value = None
    result = frame.function.result
    if node.value is not None and isinstance(result, ir.Reference) and not result.const:
        frame.referents.append(m.place(node.value))
        value = frame.referents[-1].value
    elif node.value is not None:
        value = calls.initialise(m, node.value, ir.AUTO if frame.result == ir.VOID else frame.result)
    if frame.caller and frame.caller.caller is None:
        if isinstance(value, Ptr):
            memory.access(m, value, node.span)
        elif isinstance(value, Num):
            m.use(value, "escape", node.span)
    if m.state.live:
        frame.returns.exits.append(m.state.leave(frame.returns.mark, value))
    m.state.live = False
