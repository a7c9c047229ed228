"""Calls and constructors: picks an overload, binds its arguments, and executes its body in place."""

from __future__ import annotations

from collections.abc import Sequence

from cudaidxlint.engine import (
    assumptions,
    comparing,
    contexts,
    control,
    conventions,
    conversions,
    fitting,
    frameworks,
    intrinsics,
    jumps,
    memory,
    operators,
    scans,
    syntax,
    tables,
    templates,
    unseen,
)
from cudaidxlint.engine.inlining import constant_call, treatment
from cudaidxlint.engine.machine import Machine
from cudaidxlint.engine.overloading import (
    Callee,
    choose,
    declared_result,
    deduce_arguments,
    deduced_class,
    is_in_vain,
    methods,
    of_any_specialisation,
    overloads,
)
from cudaidxlint.engine.program import last_name
from cudaidxlint.engine.templates import DIM3, resolve, type_of
from cudaidxlint.engine.values import (
    TYPES,
    Argument,
    Binding,
    Cell,
    Class,
    Closure,
    CType,
    Either,
    Frame,
    Indirect,
    Num,
    Obj,
    Overloads,
    Pack,
    Ptr,
    Scope,
    Value,
)
from cudaidxlint.ir import nodes as ir
from cudaidxlint.ir.walk import walk
from cudaidxlint.limits import MOST_ITEMS
from cudaidxlint.trace.imprecision import Imprecision, Reason

_SCANS = frozenset({"inclusive_scan", "exclusive_scan", "partial_sum"})


def evaluate(m: Machine, nodes: Sequence[ir.Expr]) -> list[Argument]:
    found = []
    for node in nodes:
        if not isinstance(node, ir.Expand):
            found.append(Argument(m.place(node), node.span))
            continue
        cells = (m.frame.locals.get(part.slot) for part in walk(node) if isinstance(part, ir.Local))
        packs = {cell: cell.value for cell in cells if cell and isinstance(cell.value, Pack)}
        for values in zip(*(pack.values for pack in packs.values()), strict=False):
            for cell, value in zip(packs, values, strict=True):
                cell.value = m.unknown() if isinstance(value, TYPES) else value
            found.append(Argument(m.cell(m.eval(node.pattern), ir.UNKNOWN), node.span))
        for cell, pack in packs.items():
            cell.value = pack
    return found


def receiver(m: Machine, value: Value, span: ir.Span) -> Obj:
    """The object behind `value.` or `value->`."""
    if isinstance(value, Ptr):
        memory.access(m, value, span)
        value = memory.element(m, value.target, value.offset, m.site(span)).value
    return value if isinstance(value, Obj) else m.unknown()


def call(m: Machine, node: ir.Call) -> Value:
    callee = node.callee
    if isinstance(callee, ir.Member):
        return _method_call(m, node, callee)
    if not isinstance(callee, ir.Global) or templates.bound(m.frame.scope, callee.name) is not None:
        if isinstance(callee, ir.Global) and isinstance(kind := templates.bound(m.frame.scope, callee.name), TYPES):
            return construct(m, kind, evaluate(m, node.args), node.span)
        return call_value(m, m.eval(callee), evaluate(m, node.args), node.span, resolve(m, node.type))
    args = evaluate(m, node.args)
    name = last_name(callee.name)
    if name in _SCANS:
        scans.scan(m, args, node.span)
    elif "memcpy" in name.lower():
        scans.copy_into_variable(m, args, node.span)
    if callee.name.endswith("std::invoke") and args:
        return call_value(m, args[0].cell.value, args[1:], node.span)
    if (not callee.homes or intrinsics.is_universal(name, len(args))) and (
        known := intrinsics.call(m, callee, args, node)
    ):
        return known
    if name.startswith("atomic") and args and isinstance(address := args[0].cell.value, Ptr):
        # A project's own overload may reach the memory in ways that we do not follow.
        memory.access(m, address, node.span)
    functions = overloads(m, callee)
    chosen = choose(m, functions, args)
    if chosen and not frameworks.overrides(m, chosen.function, len(args)):
        return invoke(m, chosen, args, node.span)
    for each in of_any_specialisation(m, callee) if m.state.live and not (functions.candidates or m.launch) else ():
        if (special := choose(m, each, args)) and special.function.result == ir.VOID:
            mark = m.state.mark()
            invoke(m, special, args, node.span)
            m.state.rewind(mark)
    result = resolve(m, node.type)
    if known := frameworks.function(m, node, callee, args, result):
        return known
    if (
        not functions.candidates
        and callee.owner is None
        and (name[:1].isupper() or callee.homes or m.program.is_modelled(name))
    ):
        kind = resolve(m, m.program.derived(callee, _as_type))
        if isinstance(kind, Class) and kind.record:
            return construct(m, kind, args, node.span)
    for at, narrow in node.narrows if len(args) == len(node.args) and not functions.candidates else ():
        cell, where = args[at]
        if isinstance(cell.value, Num) and cell.value.type:
            args[at] = Argument(m.temporary(conversions.stored(m, cell.value, narrow, where)), where)
    writes = node.writes if callee.homes or m.launch else (*node.writes, *unseen.structs_by_address(args))
    return unknown_call(m, name, args, result, node.span, writes=writes)


def call_cell(m: Machine, node: ir.Call) -> Cell:
    """The cell behind a returned reference."""
    m.referents = []
    value = call(m, node)
    return m.referents[0] if len(m.referents) == 1 and m.referents[0].value is value else m.temporary(value)


def alternatives(m: Machine, target: ir.Expr) -> list[Cell]:
    """The cells that an expression may name, where it is one of several. It must just have been evaluated."""
    if isinstance(target, ir.Choice):
        return [cell for arm in (target.then, target.otherwise) for cell in (m.place(arm), *alternatives(m, arm))]
    return m.referents if isinstance(target, ir.Call | ir.Index) else []


def _as_type(name: ir.Global) -> ir.Named:
    return ir.Named(name.name, name.args, None, name.homes[0] if name.homes else "")


def _method_call(m: Machine, node: ir.Call, callee: ir.Member) -> Value:
    base = m.eval(callee.base)
    obj = receiver(m, base, node.span)
    args = evaluate(m, node.args)
    name = callee.name
    if isinstance(base, Closure) and name == "operator()":
        return _call_closure(m, base, templates.arguments(m, callee.args), args, node.span)
    chosen = choose(m, methods(m, obj.type, name, templates.arguments(m, callee.args)), args)
    if chosen and not obj.origin.sizes and not frameworks.overrides(m, chosen.function, len(args)):
        return frameworks.label(m, name, obj, args, invoke(m, chosen, args, node.span, obj))
    result = declared_result(m, obj.type, name) or resolve(m, node.type)
    if name in obj.cells or memory.field_type(m, obj.type, name) is not None:
        return call_value(m, memory.field(m, obj, name).value, args, node.span, result)
    if name in ("value", "value_or") and (inside := operators.held(m, obj)):
        return memory.merge(m, comparing.flag(m).term, inside, args[0].cell.value) if args else inside
    result = conventions.asked_type(m, callee) or result
    known = intrinsics.method(m, obj, name, args, node.span) or frameworks.method(m, name, obj, args, node.span, result)
    if known:
        return known
    if callee.args and (
        modelled := choose(m, _modelled_method(m, callee), [Argument(m.cell(obj, obj.type), node.span), *args])
    ):
        return invoke(m, modelled, [Argument(m.cell(obj, obj.type), node.span), *args], node.span)
    values = [arg.cell.value for arg in args]
    constants = [str(value.term.lo) for value in values if isinstance(value, Num) and value.term.op == "const"]
    if (
        len(constants) < len(values)
        or obj is m.data
        or node.writes
        or (not m.launch and not unseen.tells_of_data(name, obj))
    ):
        return unknown_call(m, name, args, result, node.span, obj, writes=node.writes)
    unseen.forget_what_a_method_writes(m, obj, name)
    # A getter: it gives the same value each time, from where its object came from.
    return memory.field(m, obj, f"{name}({', '.join(constants)})", result, m.site(node.span)).value


def _modelled_method(m: Machine, callee: ir.Member) -> Overloads:
    """A model `method_of::name(object, …)` stands in for a template method of a class that we cannot see."""
    found = m.program.modelled_method(callee.name)
    return Overloads(callee.name, found, templates.arguments(m, callee.args) if found else ())


def named_method(m: Machine, obj: Obj, name: str, span: ir.Span) -> Value | None:
    chosen = choose(m, methods(m, obj.type, name), [])
    return invoke(m, chosen, [], span, obj) if chosen else None


def operator(m: Machine, obj: Obj, op: str, args: list[Argument], span: ir.Span) -> Value | None:
    """None if the object's class does not define it where we can see."""
    if not isinstance(obj.type, Class) or obj.type.record is None:
        return None
    chosen = choose(m, methods(m, obj.type, "operator" + op), args)
    return invoke(m, chosen, args, span, obj) if chosen else None


def call_value(m: Machine, callee: Value, args: list[Argument], span: ir.Span, result: CType = ir.UNKNOWN) -> Value:
    if isinstance(callee, Either) and control.may_choose(m, callee, span):
        arms = (lambda: call_value(m, callee.first, args, span), lambda: call_value(m, callee.second, args, span))
        return control.fork(m, callee.condition, callee.span or span, arms, "dispatch") or m.unknown()
    if isinstance(callee, Closure):
        return _call_closure(m, callee, (), args, span)
    if isinstance(callee, Overloads) and (chosen := choose(m, callee, args)):
        return invoke(m, chosen, args, span)
    if isinstance(callee, Obj) and (known := operator(m, callee, "()", args, span)):
        return known
    if isinstance(callee, Obj) and (known := frameworks.method(m, "operator()", callee, args, span, result)):
        return known
    return unknown_call(m, "?", args, result, span)


def _call_closure(m: Machine, callee: Closure, given: Sequence[Binding], args: list[Argument], span: ir.Span) -> Value:
    scope = Scope(callee.frame.scope.path, callee.frame.scope.namespace, callee.frame.scope)
    templates.bind(callee.function.template, given, scope)
    deduce_arguments(m, callee.function, args, scope)
    return invoke(m, Callee(callee.function, scope), args, span, callee.frame.this, callee.frame)


def invoke(
    m: Machine,
    callee: Callee,
    args: Sequence[Argument],
    span: ir.Span,
    this: Obj | None = None,
    outer: Frame | None = None,
) -> Value:
    """Execute a function. `outer` is the frame in which a lambda was made."""
    function, scope = callee
    key = None if this or outer or is_in_vain(m, function) else constant_call(callee, args)
    if key in m.memo:
        return memory.copy(m.memo[key], m.state.clock)
    if key and not m.budget.is_too_deep and m.budget.may_repeat(key, m.state.path):
        before = m.state.aborts
        value = execute(m, callee, parameters(m, callee, args), span)
        parts = [cell.value for cell in value.cells.values()] if isinstance(value, Obj) else [value]
        is_constant = bool(parts) and all(isinstance(part, Num) and part.term.op == "const" for part in parts)
        if is_constant and m.state.live and m.state.aborts == before:
            m.memo[key] = value
        return value
    how = "run" if outer else treatment(m, callee, args, span, this)
    if m.budget.is_too_deep:
        message = "calls are nested too deeply to follow"
        m.record.imprecisions.append(Imprecision(Reason.DEPTH, m.site(span), message=message))
        m.record.passed_over[function.span[:2]] = Reason.DEPTH
        return unknown_call(m, function.name, [], ir.UNKNOWN, span)
    if how == "postpone":
        _postpone(m, callee, args, span, this)
    if how != "run":
        with templates.inside(m, scope):
            result = resolve(m, function.result)
        positions, fields = m.program.derived(function, syntax.effects)
        for cell in [memory.field(m, this, name) for name in fields] if this else ():
            memory.forget(m, cell, Reason.UNKNOWN_CALL)
        return unknown_call(m, function.name, args, result, span, this, seen=how != "abandon", writes=positions)
    if not all(isinstance(cell.value, Num) and cell.value.term.op == "const" for cell, _ in args):
        callee = Callee(m.program.derived(function, tables.for_any_key), scope)
    if m.program.derived(function, syntax.traits).is_formula:
        return m.budget.work_out(execute, m, callee, parameters(m, callee, args), span, this, outer)
    if this and not (args or outer or m.launch) and function.result != ir.VOID and m.state.live:
        return _get(m, callee, span, this)
    return execute(m, callee, parameters(m, callee, args), span, this, outer)


def _get(m: Machine, getter: Callee, span: ir.Span, this: Obj) -> Value:
    """A getter that always fails does so because we missed what filled its object, so its value comes from outside."""
    mark = m.state.mark()
    value = execute(m, getter, parameters(m, getter, []), span, this)
    if m.state.live:
        return value
    m.state.rewind(mark)
    m.state.aborts = mark.aborts
    name = f"{this.origin.name}.{getter.function.name}()"
    if name not in this.origin.made:
        with templates.inside(m, getter.scope):
            kind = resolve(m, getter.function.result)
        this.origin.made[name] = memory.initial(m, kind, m.fresh(kind, name, "outside", m.site(span)).origin, 0)
    return this.origin.made[name]


def _postpone(m: Machine, callee: Callee, args: Sequence[Argument], span: ir.Span, this: Obj | None) -> None:
    def resume(joined: Callee, values: list[Value]) -> None:
        given = [Argument(m.cell(value, type_of(value)), arg.span) for value, arg in zip(values[1:], args, strict=True)]
        result = execute(m, joined, parameters(m, joined, given), span, receiver(m, values[0], span) if this else None)
        # The callers went on without it.
        if isinstance(result, Num):
            m.use(result, "escape", span)
        elif isinstance(result, Ptr):
            memory.escape(m, result)

    contexts.postpone(m, callee, [this or m.data, *(arg.cell.value for arg in args)], resume)


def parameters(m: Machine, callee: Callee, args: Sequence[Argument]) -> list[Cell]:
    function, scope = callee
    with templates.inside(m, scope):
        kinds = [resolve(m, param.type) for param in function.params]
    return [_parameter(m, function, at, kind, args, scope) for at, kind in enumerate(kinds)]


def execute(
    m: Machine,
    callee: Callee,
    cells: Sequence[Cell],
    span: ir.Span,
    this: Obj | None = None,
    outer: Frame | None = None,
) -> Value:
    function, scope = callee
    m.record.reached.update(each[:2] for each in (function.span, *function.inlined))
    caller = m.frame
    with templates.inside(m, scope):
        result = resolve(m, function.result)
    mark = m.state.mark()
    m.frame = frame = Frame(function, scope, caller, span, mark)
    frame.this, frame.result = this, result
    if outer:
        frame.locals.update(outer.locals)
    m.budget.depth += 2
    before = m.budget.work
    try:
        for param, cell in zip(function.params, cells, strict=True):
            frame.locals[param.slot] = cell
            assumptions.apply_to_variable(m, param.name)
        if function.lost and m.budget.is_first(("lost", function.span)):
            m.record.omit(Reason.LOST_CODE, function, function.lost[0])
        m.run(m.program.derived(function, jumps.structured))
    finally:
        m.frame = caller
        m.budget.depth -= 2
    m.budget.charge(function.span[:2], m.budget.work - before)
    exits, m.referents = frame.returns.exits, frame.referents
    if not exits:
        return m.unknown()
    if m.state.live:
        exits.append(m.state.leave(mark))
    return control.join(m, mark, exits, total=m.state.aborts == mark.aborts) or m.unknown()


def _parameter(m: Machine, function: ir.Function, at: int, kind: CType, args: Sequence[Argument], scope: Scope) -> Cell:
    param = function.params[at]
    if param.storage == "pack":
        values = (conversions.stored(m, arg.cell.value, ir.AUTO, arg.span) for arg in args[at:])
        return m.cell(Pack(tuple(values)), ir.UNKNOWN, param.name)
    if at >= len(args) or any(earlier.storage == "pack" for earlier in function.params[:at]):
        if param.init is None:
            return m.cell(outside(m, param, kind), kind, param.name)
        with templates.inside(m, scope):
            return m.cell(initialise(m, param.init, kind, param.name), kind, param.name)
    cell, span = args[at]
    value = cell.value
    if isinstance(param.type, ir.Reference):
        if not param.type.const and not (isinstance(value, Num) and (value.chain or cell.type == ir.UNKNOWN)):
            if isinstance(value, Obj) and value.type == ir.UNKNOWN and isinstance(kind, Class):
                value.type = kind
            return cell
        value = received(m, value, kind, span, param.name)
    else:
        value = memory.copy(received(m, value, kind, span, param.name), m.state.clock)
    return m.cell(value, kind if kind != ir.AUTO else type_of(value), param.name)


def outside(m: Machine, param: ir.Variable, kind: CType) -> Value:
    """A parameter of a function whose caller we do not see."""
    origin = m.fresh(kind, param.name, "outside", m.site(param.span)).origin
    return memory.initial(m, kind, origin, 0)


def received(m: Machine, value: Value, kind: CType, span: ir.Span, name: str) -> Value:
    """Convert implicitly, which may call a constructor."""
    if isinstance(kind, Class) and kind.record and isinstance(value, Num):
        # A copy constructor would ask for the same conversion again.
        if m.budget.visits["converting", kind]:
            return m.unknown()
        m.budget.visits["converting", kind] += 1
        built = construct(m, kind, [Argument(m.cell(value, ir.UNKNOWN), span)], span)
        m.budget.visits["converting", kind] -= 1
        return built
    if isinstance(value, Obj) and isinstance(kind, ir.Int) and kind.bits > 1:
        value = operators.as_integer(m, value, span)
    is_array = isinstance(kind, Indirect) and kind.array
    if isinstance(value, Obj) and value.type == ir.AUTO and (isinstance(kind, Class) or (is_array and value.cells)):
        if isinstance(kind, Class) and kind.record and m.program.derived(kind.record, syntax.takes_a_list):
            # Its items are the elements, not a constructor's arguments.
            return Obj(kind, m.unknown(name).origin, m.state.clock)
        items = [Argument(cell, span) for cell in value.cells.values()]
        return construct(m, kind, items, span, tuple(key for key in value.cells if isinstance(key, str)))
    return conversions.stored(m, value, kind, span, name)


def initialise(m: Machine, init: ir.Expr, kind: CType, name: str = "") -> Value:
    if isinstance(init, ir.Construct) and init.type == ir.AUTO and kind != ir.AUTO:
        value = construct(m, kind, evaluate(m, init.args), init.span, init.fields)
    else:
        value = m.eval(init)
    return received(m, value, kind, init.span, name)


def construct(m: Machine, kind: CType, args: list[Argument], span: ir.Span, fields: Sequence[str] = ()) -> Value:
    first = args[0].cell.value if args else None
    if isinstance(kind, ir.Int | ir.Float) or (isinstance(kind, Indirect) and not kind.array):
        return conversions.convert(m, first or fitting.literal(m, 0), kind, span)
    if len(args) == 1 and isinstance(first, Obj) and isinstance(kind, Class):
        is_same = isinstance(first.type, Class) and first.type.name == kind.name
        if is_same or (kind is DIM3 and first.type == ir.UNKNOWN and first.origin.source == "opaque"):
            return memory.copy(conversions.convert(m, first, kind, span), m.state.clock)
    if kind is DIM3:
        return conversions.make_dim3(m, [(arg.cell.value, arg.span) for arg in args])
    if isinstance(kind, Class) and kind.record:
        return _construct_record(m, deduced_class(m, kind, args), kind.record, args, span, fields)
    if isinstance(kind, Class) and (known := frameworks.construct(m, kind, args, span)):
        return known
    if (
        len(args) == 1
        and isinstance(first, Num)
        and kind != ir.AUTO
        and not (isinstance(kind, Indirect) or (isinstance(kind, Class) and kind.args))
    ):
        return conversions.convert(m, first, kind, span)
    if isinstance(kind, Class) and kind.name not in ("array", "vector", "initializer_list", "pair", "tuple"):
        return unknown_call(m, kind.name, args, kind, span)
    items = m.fresh(kind, "list", "zero" if isinstance(kind, Indirect) else "opaque")
    items.origin.fast = items.origin.is_list = True
    element = memory.element_type(kind)
    for at, (cell, where) in enumerate(args[:MOST_ITEMS]):
        value = received(m, cell.value, element if element != ir.UNKNOWN else ir.AUTO, where, "")
        items.cells[fields[at] if at < len(fields) else m.terms.const(at)] = m.cell(value, element, f"[{at}]")
    return items


def _construct_record(
    m: Machine, kind: Class, record: ir.Record, args: list[Argument], span: ir.Span, fields: Sequence[str]
) -> Value:
    constructors = Overloads(record.name, m.program.constructors(record, anywhere=bool(args and not fields)), (), kind)
    obj = m.fresh(kind, record.name, "zero" if args and not constructors.candidates else "opaque")
    if m.budget.is_too_deep:
        return obj
    members = [item for item in record.fields if item.storage != "static"]
    caller_this, m.frame.this = m.frame.this, obj
    with templates.inside(m, kind.scope):
        for declared in members:
            if declared.init is not None:
                own = resolve(m, declared.type)
                obj.cells[declared.name] = m.cell(initialise(m, declared.init, own), own, declared.name)
    m.frame.this = caller_this
    if constructors.candidates:
        if chosen := choose(m, constructors, args):
            invoke(m, chosen, args, span, obj)
        return obj
    if args and record.name in record.prototypes:
        built = unknown_call(m, record.name, args, kind, span)
        return built if isinstance(built, Obj) else obj
    for name, (cell, where) in zip(fields or [item.name for item in members], args, strict=False):
        own = memory.field_type(m, kind, name) or ir.UNKNOWN
        obj.cells[name] = m.cell(memory.copy(received(m, cell.value, own, where, name), m.state.clock), own, name)
    return obj


def unknown_call(
    m: Machine,
    name: str,
    args: Sequence[Argument],
    result: CType,
    span: ir.Span,
    this: Obj | None = None,
    *,
    seen: bool = False,
    writes: Sequence[int] = (),
) -> Value:
    """`seen` says that the code is visible, and analysed elsewhere. `writes` is as in a call of the IR."""
    if m.run_handed and m.state.live and not (m.launch or seen):
        args = m.run_handed(m, name, args, span)
    call = unseen.Call(name, args, span, this, seen, writes)
    return unseen.call(m, call, result, lambda closure: call_value(m, closure, [], span))
