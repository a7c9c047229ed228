"""Finds the functions that a name may mean, and picks the one that fits the arguments."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from cudaidxlint.engine import syntax, templates
from cudaidxlint.engine.machine import Machine
from cudaidxlint.engine.program import last_name
from cudaidxlint.engine.templates import resolve, type_of
from cudaidxlint.engine.values import TYPES, Argument, Class, CType, Indirect, Num, Obj, Overloads, Ptr, Scope
from cudaidxlint.ir import nodes as ir
from cudaidxlint.limits import MOST_OVERLOADS, MOST_OVERRUNS
from cudaidxlint.trace.imprecision import Reason


class Callee(NamedTuple):
    function: ir.Function
    scope: Scope


def overloads(m: Machine, node: ir.Global) -> Overloads:
    scope, name = m.frame.scope, last_name(node.name)
    args = templates.arguments(m, node.args)
    owner = resolve(m, node.owner) if node.owner is not None else None
    classes = templates.lineage(m, owner) if isinstance(owner, Class) else [] if owner else templates.owners(m, scope)
    for holder in classes:
        if holder.record and (found := tuple(item for item in holder.record.methods if item.name == name)):
            return Overloads(name, found, args, holder)
    if owner is not None:
        return methods(m, owner, name, args)
    return Overloads(name, m.program.find(ir.Function, node.name, node.homes, scope.path), args)


def of_any_specialisation(m: Machine, node: ir.Global) -> list[Overloads]:
    """What `Format<N>::run` may mean, where `N` is not visible and only the explicit specialisations define it."""
    owner = resolve(m, node.owner) if node.owner is not None else None
    if not (isinstance(owner, Class) and any(isinstance(arg, Num) and arg.term.symbols for arg in owner.args)):
        return []
    records = m.program.find(ir.Record, owner.name, (), m.frame.scope.path)
    kinds = (Class(owner.name, owner.args, each) for each in records if each.specializes and not each.template)
    return [methods(m, kind, last_name(node.name), templates.arguments(m, node.args)) for kind in kinds]


def methods(m: Machine, kind: CType, name: str, args: tuple[object, ...] = ()) -> Overloads:
    if isinstance(kind, Class):
        for holder in templates.lineage(m, kind):
            if holder.record and (found := m.program.methods(holder.record, name)):
                return Overloads(name, found, args, holder)  # type: ignore[arg-type]
    return Overloads(name, ())


def declared_result(m: Machine, kind: CType, name: str) -> CType | None:
    """Of a method that its class declares without a body, if all its overloads agree."""
    for holder in templates.lineage(m, kind) if isinstance(kind, Class) else ():
        if results := [result for own, result in (holder.record.results if holder.record else ()) if own == name]:
            with templates.inside(m, holder.scope):
                return resolve(m, results[0]) if len(results) == 1 else None
    return None


def is_in_vain(m: Machine, function: ir.Function) -> bool:
    """Once several formulas have run out of work, those that are made of further formulas are not begun."""
    if m.budget.overruns < MOST_OVERRUNS:
        return m.budget.is_type_too_costly
    traits: syntax.Traits = m.program.derived(function, syntax.traits)
    return m.budget.is_type_too_costly or (traits.is_formula and traits.has_calls)


def choose(m: Machine, functions: Overloads, args: Sequence[Argument] | None) -> Callee | None:
    """The candidate that fits best. With `args` None, any number of arguments fits."""
    best: tuple[int, Callee] | None = None
    viable = [function for function in functions.candidates if args is None or _takes(function, len(args))]
    if len(viable) > 1 and all(is_in_vain(m, function) for function in viable):
        m.record.passed_over.update(dict.fromkeys((function.span[:2] for function in viable), Reason.BUDGET))
        viable = viable[:1]
    for function in viable[:MOST_OVERLOADS]:
        m.budget.bindings += 1
        has_too_many = len(functions.args) > len(function.template) and not _variadic(function)
        if function.specializes or (has_too_many and (len(viable) > 1 or not function.template)):
            continue
        scope = Scope(function.span.path, function.scope, functions.owner.scope if functions.owner else None)
        templates.bind(function.template, functions.args, scope)
        deduce_arguments(m, function, args or (), scope)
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


def choose_all(m: Machine, functions: Overloads, args: Sequence[Argument] | None) -> list[Callee]:
    """The best candidate, and those that only an unknown element type keeps us from telling apart from it."""
    best = choose(m, functions, args)
    if best is None:
        return []
    pointed = (arg.cell.value.target.type for arg in args or () if isinstance(arg.cell.value, Ptr))
    untyped = (isinstance(arg.cell.value, Obj) and arg.cell.value.type == ir.UNKNOWN for arg in args or ())
    if not any(isinstance(kind, Indirect) and kind.to == ir.UNKNOWN for kind in pointed) and not any(untyped):
        return [best]
    own = best.function
    alike = [f for f in functions.candidates if f is not own and not f.specializes and _integers(f) == _integers(own)]
    # A specialisation whose arguments are deduced looks like a plain function.
    others = (
        choose(m, functions._replace(candidates=(f,), args=functions.args * bool(f.template)), args) for f in alike[:2]
    )
    return [best, *filter(None, others)]


def _integers(function: ir.Function) -> object:
    return function.scope, [param.type if isinstance(param.type, ir.Int) else None for param in function.params]


def _variadic(function: ir.Function) -> bool:
    return any(param.pack for param in function.template)


def _takes(function: ir.Function, count: int) -> bool:
    params = function.params
    if any(param.storage == "pack" for param in params):
        return count >= sum(param.init is None and param.storage != "pack" for param in params)
    # A default may stand on a declaration that we do not see.
    needed = sum(param.init is None for param in params)
    return count <= len(params) and (count >= needed or (count >= max(needed - 2, 3) and function.kind == "host"))


def deduce_arguments(m: Machine, function: ir.Function, args: Sequence[Argument], scope: Scope) -> None:
    if function.template:
        names = {param.name for param in function.template}
        for param, arg in zip(function.params, args, strict=False):
            if param.storage != "pack":
                templates.deduce(param.type, type_of(arg.cell.value), names, scope)
        templates.complete(m, function.template, scope)


def deduced_class(m: Machine, kind: Class, args: Sequence[Argument]) -> Class:
    """A class template that is named without arguments gets them from those of its constructor."""
    record = kind.record
    if record is None or not record.template or any(arg != ir.UNKNOWN for arg in kind.args):
        return kind
    scope, names = Scope("", ""), {param.name for param in record.template}
    lists = [each.params for each in record.methods if each.name == record.name and len(each.params) >= len(args)]
    for param, arg in zip(lists[0] if lists else record.fields, args, strict=False):
        templates.deduce(param.type, type_of(arg.cell.value), names, scope)
    given = tuple(scope.names.get(param.name, ir.UNKNOWN) for param in record.template)
    return templates.instantiate(m, kind.name, [record], given, kind.scope.parent) if scope.names else kind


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
            score += _agreement(_outwardly(m, declared.type), type_of(arg.cell.value))
    return score


def _outwardly(m: Machine, declared: ir.Type) -> CType:
    """Only a class's name counts for the fit, so any one instantiation of it will do."""
    node = declared.to if isinstance(declared, ir.Reference) else declared
    if not (isinstance(node, ir.Named) and node.args and node.owner is None):
        return resolve(m, node)
    kind: CType = m.memo.get(("outwardly", id(node))) or resolve(m, node)
    if isinstance(kind, Class) and kind.name == last_name(node.name):
        m.memo["outwardly", id(node)] = kind
    return kind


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
