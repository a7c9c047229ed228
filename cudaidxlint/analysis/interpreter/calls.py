"""Calls and constructors: picks an overload, binds its arguments, and executes its body in place."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from cudaidxlint.analysis.interpreter import (
    arithmetic,
    assumptions,
    control,
    conversions,
    frameworks,
    intrinsics,
    memory,
    syntax,
    templates,
)
from cudaidxlint.analysis.interpreter.machine import Machine
from cudaidxlint.analysis.interpreter.program import last_name
from cudaidxlint.analysis.interpreter.templates import DIM3, resolve, type_of
from cudaidxlint.analysis.interpreter.values import (
    TYPES,
    Argument,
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
from cudaidxlint.analysis.solver.terms import Symbol
from cudaidxlint.ir import nodes as ir
from cudaidxlint.ir.walk import walk

divide_by = frameworks.divide_by


class Callee(NamedTuple):
    function: ir.Function
    scope: Scope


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


def overloads(m: Machine, node: ir.Global) -> Overloads:
    scope, name = m.frame.scope, last_name(node.name)
    args = templates.arguments(m, node.args)
    owner = resolve(m, node.owner) if node.owner is not None else None
    classes = templates.lineage(m, owner) if isinstance(owner, Class) else [] if owner else templates.owners(m, scope)
    for holder in classes:
        if holder.record and (found := tuple(item for item in holder.record.methods if item.name == name)):
            return Overloads(name, found, args, holder)
    if owner is not None:
        return _methods(m, owner, name, args)
    return Overloads(name, m.program.find(ir.Function, node.name, node.homes, scope.path), args)


def _methods(m: Machine, kind: CType, name: str, args: tuple[object, ...] = ()) -> Overloads:
    if isinstance(kind, Class):
        for holder in templates.lineage(m, kind):
            if holder.record and (found := m.program.methods(holder.record, name)):
                return Overloads(name, found, args, holder)  # type: ignore[arg-type]
    return Overloads(name, ())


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
    if (not callee.homes or name in intrinsics.UNIVERSAL) and (known := intrinsics.call(m, callee, args, node)):
        return known
    functions = overloads(m, callee)
    chosen = choose(m, functions, args)
    if chosen and not frameworks.overrides(m, name, chosen.function):
        return invoke(m, chosen, args, node.span)
    result = resolve(m, node.type)
    if known := frameworks.call(m, name, None, args, node.span, result):
        return known
    if not functions.candidates and callee.owner is None and (name[:1].isupper() or callee.homes):
        kind = resolve(m, m.program.derived(callee, _as_type))
        if isinstance(kind, Class) and kind.record:
            return construct(m, kind, args, node.span)
    return unknown_call(m, name, args, result, node.span)


def _as_type(name: ir.Global) -> ir.Named:
    return ir.Named(name.name, name.args, None, name.homes[0] if name.homes else "")


def _method_call(m: Machine, node: ir.Call, callee: ir.Member) -> Value:
    obj = receiver(m, m.eval(callee.base), node.span)
    args = evaluate(m, node.args)
    name = callee.name
    chosen = choose(m, _methods(m, obj.type, name, templates.arguments(m, callee.args)), args)
    if chosen and not obj.origin.sizes and not frameworks.overrides(m, name, chosen.function):
        return frameworks.label(m, name, obj, args, invoke(m, chosen, args, node.span, obj))
    result = resolve(m, node.type)
    if name in obj.cells or memory.field_type(m, obj.type, name) is not None:
        return call_value(m, memory.field(m, obj, name).value, args, node.span, result)
    known = intrinsics.method(m, obj, name, args, node.span) or frameworks.call(m, name, obj, args, node.span, result)
    if known:
        return known
    if callee.args and (
        modelled := choose(m, _modelled_method(m, callee), [Argument(m.cell(obj, obj.type), node.span), *args])
    ):
        return invoke(m, modelled, [Argument(m.cell(obj, obj.type), node.span), *args], node.span)
    values = [arg.cell.value for arg in args]
    constants = [str(value.term.lo) for value in values if isinstance(value, Num) and value.term.op == "const"]
    if len(constants) < len(values) or obj is m.data:
        return unknown_call(m, name, args, result, node.span, obj)
    # A getter: it gives the same value each time, from where its object came from.
    return memory.field(m, obj, f"{name}({', '.join(constants)})", result, m.site(node.span)).value


def _modelled_method(m: Machine, callee: ir.Member) -> Overloads:
    """A model `method_of::name(object, …)` stands in for a template method of a class that we cannot see."""
    found = m.program.modelled_method(callee.name)
    return Overloads(callee.name, found, templates.arguments(m, callee.args) if found else ())


def named_method(m: Machine, obj: Obj, name: str, span: ir.Span) -> Value | None:
    chosen = choose(m, _methods(m, obj.type, name), [])
    return invoke(m, chosen, [], span, obj) if chosen else None


def operator(m: Machine, obj: Obj, op: str, args: list[Argument], span: ir.Span) -> Value | None:
    """None if the object's class does not define it where we can see."""
    if not isinstance(obj.type, Class) or obj.type.record is None:
        return None
    chosen = choose(m, _methods(m, obj.type, "operator" + op), args)
    return invoke(m, chosen, args, span, obj) if chosen else None


def call_value(m: Machine, callee: Value, args: list[Argument], span: ir.Span, result: CType = ir.UNKNOWN) -> Value:
    if isinstance(callee, Either):
        arms = (lambda: call_value(m, callee.first, args, span), lambda: call_value(m, callee.second, args, span))
        return control.fork(m, callee.condition, callee.span or span, arms, "dispatch") or m.unknown()
    if isinstance(callee, Closure):
        scope = Scope(callee.frame.scope.path, callee.frame.scope.namespace, callee.frame.scope)
        _deduce(m, callee.function, args, scope)
        return invoke(m, Callee(callee.function, scope), args, span, callee.frame.this, callee.frame)
    if isinstance(callee, Overloads) and (chosen := choose(m, callee, args)):
        return invoke(m, chosen, args, span)
    if isinstance(callee, Obj) and (known := operator(m, callee, "()", args, span)):
        return known
    return unknown_call(m, "?", args, result, span)


def choose(m: Machine, functions: Overloads, args: Sequence[Argument] | None) -> Callee | None:
    """The candidate that fits best. With `args` None, any number of arguments fits."""
    best: tuple[int, Callee] | None = None
    viable = [function for function in functions.candidates if args is None or _takes(function, len(args))]
    for function in viable[:12]:
        has_too_many = len(functions.args) > len(function.template) and not _variadic(function)
        if function.specializes or (has_too_many and (len(viable) > 1 or not function.template)):
            continue
        scope = Scope(function.span.path, function.scope, functions.owner.scope if functions.owner else None)
        templates.bind(function.template, functions.args, scope)
        _deduce(m, function, args or (), scope)
        score = _fit(m, function, functions, args or (), scope) if len(viable) > 1 else 0
        if best is None or score > best[0]:
            best = (score, Callee(function, scope))
    actual = (
        [best[1].scope.names.get(p.name, ir.UNKNOWN) for p in best[1].function.template] if best else functions.args
    )
    for function in viable:
        if function.specializes and actual:
            scope = Scope(function.span.path, function.scope, functions.owner.scope if functions.owner else None)
            if templates.matches(m, function.specializes, actual, (), scope):
                return Callee(function, scope)
    return best[1] if best else None


def _variadic(function: ir.Function) -> bool:
    return any(param.pack for param in function.template)


def _takes(function: ir.Function, count: int) -> bool:
    params = function.params
    if params and params[-1].storage == "pack":
        return count >= len(params) - 1
    # A default may stand on a declaration that we do not see.
    needed = sum(param.init is None for param in params)
    return count <= len(params) and (count >= needed or (count >= max(needed - 2, 3) and function.kind == "host"))


def _deduce(m: Machine, function: ir.Function, args: Sequence[Argument], scope: Scope) -> None:
    if function.template:
        names = {param.name for param in function.template}
        for param, arg in zip(function.params, args, strict=False):
            if param.storage != "pack":
                templates.deduce(param.type, type_of(arg.cell.value), names, scope)
        templates.complete(m, function.template, scope)


def _fit(m: Machine, function: ir.Function, named: Overloads, args: Sequence[Argument], scope: Scope) -> int:
    score = int((function.kind != "host") == bool(m.launch) or function.kind == "both")
    score += 2 * (function.scope in m.frame.scope.namespace) + 4 * (len(function.params) == len(args))
    score += 2 * (function.span.path == m.frame.scope.path) - bool(function.template)
    for param, given in zip(function.template, named.args, strict=False):
        if (
            given != ir.UNKNOWN
            and (param.type is None) != isinstance(given, TYPES)
            and not isinstance(given, Class | Obj)
        ):
            score -= 20
    with templates.inside(m, scope):
        if isinstance(function.result, ir.Named | ir.DeclType) and _is_disabled(m, function.result):
            score -= 50
        for declared, arg in zip(function.params, args, strict=False):
            score += _agreement(resolve(m, declared.type), type_of(arg.cell.value))
    return score


def _is_disabled(m: Machine, result: ir.Type) -> bool:
    trait = result.owner if isinstance(result, ir.Named) and result.owner else result
    if not (isinstance(trait, ir.Named) and last_name(trait.name).startswith("enable_if") and trait.args):
        return False
    condition = templates.argument(m, trait.args[0])
    return isinstance(condition, Num) and condition.term is m.terms.zero


def _agreement(wanted: CType, given: CType) -> int:
    if ir.UNKNOWN in (wanted, given):
        return 0
    if isinstance(wanted, Indirect) and isinstance(given, Indirect):
        return 2 + _agreement(wanted.to, given.to) // 2
    if isinstance(wanted, Class) and isinstance(given, Class):
        return 6 if wanted.name == given.name else -2
    if type(wanted) is type(given):
        return 6 if wanted == given else 2
    return -2 if isinstance(wanted, Class) or isinstance(given, Class) else -8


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
    key = None if this or outer else _constant_call(callee, args)
    if key in m.memo:
        return memory.copy(m.memo[key], m.clock)
    if key and not templates.too_deep(m) and m.may_repeat(key):
        before = m.aborts
        value = execute(m, callee, parameters(m, callee, args), span)
        parts = [cell.value for cell in value.cells.values()] if isinstance(value, Obj) else [value]
        is_constant = bool(parts) and all(isinstance(part, Num) and part.term.op == "const" for part in parts)
        if is_constant and m.live and m.aborts == before:
            m.memo[key] = value
        return value
    if not outer and not _worth_running(m, callee, args, span, this):
        with templates.inside(m, scope):
            result = resolve(m, function.result)
        return unknown_call(m, function.name, args, result, span, this, seen=True)
    if templates.too_deep(m):
        m.gaps[m.site(span)] = "calls are nested too deeply to follow"
        return unknown_call(m, function.name, [], ir.UNKNOWN, span)
    return execute(m, callee, parameters(m, callee, args), span, this, outer)


def _constant_call(callee: Callee, args: Sequence[Argument]) -> object:
    """Identifies a call that only computes a value from constants, such as a tile size. None for any other."""
    function, scope = callee
    values = [arg.cell.value for arg in args]
    if not values or function.result == ir.VOID or not all(isinstance(v, Num) and v.term.op == "const" for v in values):
        return None
    if any(isinstance(param.type, ir.Reference) and not param.type.const for param in function.params):
        return None
    given = [*values, *scope.names.values()]
    return (id(function), scope.parent, *map(templates.identity, given))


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
    m.reached.add(function.span[:2])
    caller, breaks, continues = m.frame, m.breaks, m.continues
    with templates.inside(m, scope):
        result = resolve(m, function.result)
    mark = m.mark()
    m.frame = frame = Frame(function, scope, caller, span, mark)
    frame.this, frame.result = this, result
    if outer:
        frame.locals.update(outer.locals)
    m.depth += 2
    m.breaks = m.continues = None
    try:
        for param, cell in zip(function.params, cells, strict=True):
            frame.locals[param.slot] = cell
            assumptions.apply_to_variable(m, param.name)
        m.run(function.body)
    finally:
        m.frame, m.breaks, m.continues = caller, breaks, continues
        m.depth -= 2
    exits = frame.returns.exits
    if not exits:
        return m.unknown()
    if m.live:
        exits.append(m.leave(mark))
    return control.join(m, mark, exits, total=m.aborts == mark.aborts) or m.unknown()


def _worth_running(m: Machine, callee: Callee, args: Sequence[Argument], span: ir.Span, this: Obj | None) -> bool:
    function = callee.function
    frame: Frame | None = m.frame
    active = 0
    while frame and frame.caller:
        active += frame.function is function
        frame = frame.caller
    if active > 1 or (active and not function.template):
        return False
    traits = m.program.derived(function, syntax.traits)
    if m.launch and traits.is_float_math and all(arg.cell.value is m.data for arg in args):
        m.reached.add(function.span[:2])
        return False
    if function.kind == "kernel" or traits.is_small:
        return True
    if not m.launch and function.result == ir.VOID and not (traits.needs_caller or traits.only_checks):
        # It is analysed on its own, unless this caller knows something that it does not.
        if this is None and not any(_is_filled(arg.cell.value) or _is_guarded(m, arg.cell.value) for arg in args):
            return False
    return m.may_repeat((span[:2], function.span[:2], widths(callee.scope), m.launch), 1 if function.result == ir.VOID else 3)


def _is_filled(value: Value) -> bool:
    """A struct of the caller's own, which it has written numbers to, or which the callee may be there to fill."""
    if isinstance(value, Ptr) and value.target.origin.fast:
        return any(_is_filled(cell.value) for cell in value.target.cells.values())
    if not isinstance(value, Obj) or value.origin.source == "outside" or not isinstance(value.type, Class):
        return False
    numbers = (cell.value.term for cell in value.cells.values() if isinstance(cell.value, Num))
    return bool(value.type.record) and (not value.cells or any(not isinstance(term, Symbol) for term in numbers))


def _is_guarded(m: Machine, value: Value) -> bool:
    """Whether the path has tested a size of this tensor against a 32-bit limit."""
    obj = value.target if isinstance(value, Ptr) else value
    tests = (test for known in m.path for test in control.limit_comparisons(known.term))
    return isinstance(obj, Obj) and any(m.roots(test.symbols) & obj.origin.root for test in tests)


def widths(scope: Scope) -> tuple[object, ...]:
    """The template arguments that can decide how wide an index is."""
    kinds = (
        value.type if isinstance(value, Num) and value.type == ir.Int(1, False) else value
        for value in scope.names.values()
    )
    return tuple(kind for kind in kinds if isinstance(kind, ir.Int) and kind.bits >= 32)


def _parameter(m: Machine, function: ir.Function, at: int, kind: CType, args: Sequence[Argument], scope: Scope) -> Cell:
    param = function.params[at]
    if param.storage == "pack":
        values = (conversions.stored(m, arg.cell.value, ir.AUTO, arg.span) for arg in args[at:])
        return m.cell(Pack(tuple(values)), ir.UNKNOWN, param.name)
    if at >= len(args):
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
        value = memory.copy(received(m, value, kind, span, param.name), m.clock)
    return m.cell(value, kind if kind != ir.AUTO else type_of(value), param.name)


def outside(m: Machine, param: ir.Variable, kind: CType) -> Value:
    """A parameter of a function whose caller we do not see."""
    origin = m.fresh(kind, param.name, "outside", m.site(param.span)).origin
    return memory.initial(m, kind, origin, 0)


def received(m: Machine, value: Value, kind: CType, span: ir.Span, name: str) -> Value:
    """Convert implicitly, which may call a constructor."""
    if isinstance(kind, Class) and kind.record and isinstance(value, Num):
        # A copy constructor would ask for the same conversion again.
        if m.visits["converting", kind]:
            return m.unknown()
        m.visits["converting", kind] += 1
        built = construct(m, kind, [Argument(m.cell(value, ir.UNKNOWN), span)], span)
        m.visits["converting", kind] -= 1
        return built
    if isinstance(value, Obj) and value.type == ir.AUTO and isinstance(kind, Class):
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
        return conversions.convert(m, first or arithmetic.literal(m, 0), kind, span)
    if len(args) == 1 and isinstance(first, Obj) and isinstance(kind, Class):
        is_same = isinstance(first.type, Class) and first.type.name == kind.name
        if is_same or (kind is DIM3 and first.type == ir.UNKNOWN and first.origin.source == "opaque"):
            return memory.copy(conversions.convert(m, first, kind, span), m.clock)
    if kind is DIM3:
        return conversions.make_dim3(m, [(arg.cell.value, arg.span) for arg in args])
    if isinstance(kind, Class) and kind.record:
        return _construct_record(m, kind, kind.record, args, span, fields)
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
    items.origin.fast = True
    element = memory.element_type(kind)
    for at, (cell, where) in enumerate(args[:64]):
        value = received(m, cell.value, element if element != ir.UNKNOWN else ir.AUTO, where, "")
        items.cells[fields[at] if at < len(fields) else m.terms.const(at)] = m.cell(value, element)
    return items


def _construct_record(
    m: Machine, kind: Class, record: ir.Record, args: list[Argument], span: ir.Span, fields: Sequence[str]
) -> Value:
    constructors = Overloads(record.name, tuple(f for f in record.methods if f.name == record.name), (), kind)
    obj = m.fresh(kind, record.name, "zero" if args and not constructors.candidates else "opaque")
    if templates.too_deep(m):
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
    for name, (cell, where) in zip(fields or [item.name for item in members], args, strict=False):
        own = memory.field_type(m, kind, name) or ir.UNKNOWN
        obj.cells[name] = m.cell(memory.copy(received(m, cell.value, own, where, name), m.clock), own, name)
    return obj


def _is_constant(m: Machine, value: Value) -> bool:
    if isinstance(value, Num):
        return memory.mentions_only_constants(m, value.term)
    return isinstance(value, Obj) and value.origin.source == "constant"


def unknown_call(
    m: Machine,
    name: str,
    args: Sequence[Argument],
    result: CType,
    span: ir.Span,
    this: Obj | None = None,
    *,
    seen: bool = False,
) -> Value:
    """Code that we do not follow: it may use its pointers, call its lambdas, and fill what it is handed."""
    symbols = hints = 0
    for cell, where in args:
        value = cell.value
        if isinstance(value, Num):
            symbols |= value.term.symbols
            if value.term is m.terms.zero and cell.name and not m.launch and not seen:
                m.write(
                    cell,
                    Num(
                        memory.opaque(m, value.type if isinstance(value.type, ir.Int) else None, cell.name), value.type
                    ),
                )
        elif isinstance(value, Ptr):
            memory.access(m, value, where)
            pointee = value.target.cells.get(m.terms.zero)
            if pointee and value.target.origin.fast and (isinstance(pointee.value, Num) or pointee.type is DIM3):
                m.write(pointee, memory.initial(m, pointee.type, m.unknown(pointee.name).origin, pointee.born))
        elif isinstance(value, Obj):
            hints |= value.origin.root | value.origin.hints
            if isinstance(value.type, Indirect) and value.origin.source == "opaque" and not m.launch and not seen:
                # An array that is filled for us, as from a file.
                value.origin.source, value.origin.root = "outside", m.new_root()
            if value.type is DIM3 and cell.name and not m.launch and not seen:
                m.write(cell, Obj(DIM3, m.unknown(cell.name).origin, cell.born))
        elif isinstance(value, Closure):
            mark = m.mark()
            call_value(m, value, [], span)
            m.rewind(mark)
    if m.launch and not seen:
        m.launch.escaped |= symbols
    if isinstance(result, ir.Float):
        return m.data
    origin = m.unknown(f"{name}(…)").origin
    origin.span = m.site(span)
    if m.launch and this is None and args and all(_is_constant(m, arg.cell.value) for arg in args):
        origin.source = "constant"
    origin.depends = m.roots(symbols) if not m.launch else 0
    origin.hints = hints | (this.origin.root if this else 0)
    return memory.initial(m, result if result not in (ir.AUTO, ir.VOID) else ir.UNKNOWN, origin, m.clock)
