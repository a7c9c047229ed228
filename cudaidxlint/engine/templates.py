"""Resolves types, and binds template arguments."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator, Sequence
from typing import Any, TypeVar, cast

from cudaidxlint.engine.machine import Machine
from cudaidxlint.engine.program import last_name
from cudaidxlint.engine.values import TYPES, Binding, Class, CType, Indirect, Num, Obj, Pack, Ptr, Scope, Value
from cudaidxlint.ir import integers
from cudaidxlint.ir.nodes import (
    UNKNOWN,
    Alias,
    Array,
    DeclType,
    Expand,
    Expr,
    Float,
    Global,
    Int,
    Named,
    Pointer,
    Record,
    Reference,
    Special,
    TemplateParam,
    Type,
)
from cudaidxlint.limits import LARGEST_TILE, WORK_FOR_A_TYPE

T = TypeVar("T")

_TYPE_NODES = (Int, Float, Pointer, Reference, Array, Named, DeclType, Special)
_RESOLVED = (Int, Float, Special)
_UNCHANGED = frozenset({"decay", "remove_cv", "remove_const", "remove_reference", "remove_cvref", "type_identity"})
_SCALAR_BYTES = {"char": 1, "short": 2, "half": 2, "bfloat16": 2, "int": 4, "float": 4, "longlong": 8, "double": 8}
_VECTOR = re.compile(rf"(?:u|__|__nv_|nv_)?({'|'.join(_SCALAR_BYTES)})([1-4])")
DIM3 = Class("dim3")


class inside:
    """Evaluate with the names of another scope. It is entered for every call, and a generator would be slow."""

    __slots__ = ("_budget", "_frame", "_outer")

    def __init__(self, m: Machine, scope: Scope) -> None:
        self._frame, self._budget, self._outer = m.frame, m.budget, m.frame.scope
        m.frame.scope = scope
        m.budget.depth += 1

    def __enter__(self) -> None:
        pass

    def __exit__(self, *_: object) -> None:
        self._frame.scope = self._outer
        self._budget.depth -= 1


def resolve(m: Machine, node: Type) -> CType:
    if isinstance(node, _RESOLVED):
        return node
    match node:
        case Named():
            found = _named(m, node)
            return found if isinstance(found, TYPES) else UNKNOWN
        case Pointer():
            return Indirect(resolve(m, node.to))
        case Reference():
            return resolve(m, node.to)
        case Array():
            return Indirect(resolve(m, node.of), array=True)
        case DeclType():
            return _work_out(m, _type_of_operand, node)


def _type_of_operand(m: Machine, node: DeclType) -> CType:
    return type_of(m.eval(node.of))


def _work_out(m: Machine, compute: Callable[[Machine, Any], T], node: Type) -> T | Special:
    return UNKNOWN if m.budget.work_on_type > WORK_FOR_A_TYPE else m.budget.work_out(compute, m, node)


def type_of(value: Value) -> CType:
    if isinstance(value, Ptr):
        return value.target.type
    return (value.type or UNKNOWN) if isinstance(value, Num | Obj) else UNKNOWN


def bound(scope: Scope | None, name: str) -> Binding | None:
    while scope:
        found = scope.names.get(name)
        if found is not None:
            return found
        scope = scope.parent
    return None


def owners(m: Machine, scope: Scope | None) -> Iterator[Class]:
    """The classes whose members are in scope."""
    while scope:
        if scope.owner:
            yield from lineage(m, scope.owner)
        scope = scope.parent


def lineage(m: Machine, kind: Class) -> list[Class]:
    """A class that we can see, and its bases."""
    if kind.record is None:
        return []
    if not kind.record.bases or m.budget.is_too_deep:
        return [kind]
    key = ("lineage", kind)
    if key not in m.memo:
        m.memo[key] = [kind]
        with inside(m, kind.scope):
            bases = [resolve(m, base) for base in kind.record.bases]
            m.memo[key] = [kind, *(older for base in bases if isinstance(base, Class) for older in lineage(m, base))]
    found: list[Class] = m.memo[key]
    return found


def arguments(m: Machine, nodes: Sequence[Type | Expr]) -> tuple[Binding, ...]:
    found: list[Binding] = []
    for node in nodes:
        item = argument(m, node.pattern if isinstance(node, Expand) else node)
        found += item.values if isinstance(item, Pack) else [item]
    return tuple(found)


def argument(m: Machine, node: Type | Expr) -> Binding:
    if isinstance(node, Named):
        return _named(m, node)
    if isinstance(node, Global) and node.owner is None and (known := bound(m.frame.scope, node.name)) is not None:
        return known
    return resolve(m, node) if isinstance(node, _TYPE_NODES) else m.eval(node)


def _named(m: Machine, node: Named) -> Binding:
    """Aliases of aliases would otherwise be resolved over and over. Only a function's scope changes as it runs."""
    scope = m.frame.scope
    known: Binding | None
    if node.owner is None and (known := scope.names.get(node.name)) is not None:
        return known
    if scope.owner is None and scope.names:
        return _work_out(m, _look_up, node)
    key = ("named", id(node), scope if scope.owner or scope.parent else None)
    known = m.memo.get(key)
    if known is None:
        m.memo[key] = UNKNOWN
        known = m.memo[key] = _work_out(m, _look_up, node)
    return known


def _look_up(m: Machine, node: Named) -> Binding:
    scope = m.frame.scope
    name = last_name(node.name)
    if m.budget.is_too_deep:
        return UNKNOWN
    if node.owner is not None:
        owner = resolve(m, node.owner)
        if not isinstance(owner, Class):
            return UNKNOWN
        if owner.record is None and name == "type":
            return _standard(owner.name, owner.args) or UNKNOWN
        return _member_type(m, lineage(m, owner), name, arguments(m, node.args)) or UNKNOWN
    if name in ("dim3", "uint3"):
        return DIM3
    if not node.name.startswith("std::") and (known := bound(scope, name)) is not None:
        return known
    args = arguments(m, node.args)
    if name.endswith("_t") and (standard := _standard(name[:-2], args)):
        return standard
    if (member := _member_type(m, list(owners(m, scope)), name, args)) is not None:
        return member
    homes = [node.home] if node.home else []
    for alias in m.program.find(Alias, node.name, homes, scope.path)[:1]:
        return _alias(m, alias, Scope(alias.span.path, ""), args)
    kind = instantiate(m, name, m.program.find(Record, node.name, homes, scope.path), args, None)
    kind.most = node.most if kind.most is None or node.most is None else max(kind.most, node.most)
    return kind


def _member_type(m: Machine, classes: Sequence[Class], name: str, args: tuple[Binding, ...]) -> CType | None:
    for owner in classes:
        record = cast(Record, owner.record)
        if name == record.name and not args:
            return owner
        for alias in record.aliases:
            if alias.name == name:
                return _alias(m, alias, owner.scope, args)
        nested = m.program.nested(record, name)
        if nested:
            return instantiate(m, name, nested, args, owner.scope)
    return None


def _alias(m: Machine, alias: Alias, scope: Scope, args: tuple[Binding, ...]) -> CType:
    key = ("alias", id(alias), scope if scope.owner else None, tuple(map(identity, args)))
    if key not in m.memo:
        m.memo[key] = (UNKNOWN, args)
        if alias.template:
            scope = Scope(scope.path, scope.namespace, scope)
            bind(alias.template, args, scope)
            complete(m, alias.template, scope)
        with inside(m, scope):
            m.memo[key] = (resolve(m, alias.type), args)
    kind: CType = m.memo[key][0]
    return kind


def _standard(name: str, args: tuple[Binding, ...]) -> CType | None:
    """The standard library's type traits."""
    found: Binding | None = None
    if name == "conditional" and len(args) == 3:
        condition = args[0]
        known = isinstance(condition, Num) and condition.term.op == "const"
        found = args[1 if cast(Num, condition).term.lo else 2] if known else UNKNOWN
    elif name in ("make_signed", "make_unsigned") and args:
        found = Int(args[0].bits, name == "make_signed") if isinstance(args[0], Int) else UNKNOWN
    elif name == "common_type" and len(args) == 2:
        found = integers.common(*args) if isinstance(args[0], Int) and isinstance(args[1], Int) else UNKNOWN  # type: ignore[arg-type]
    elif name == "enable_if" and len(args) == 2:
        found = args[1]
    elif name in _UNCHANGED and args:
        found = args[0]
    return found if isinstance(found, TYPES) else None


def instantiate(
    m: Machine, name: str, records: Sequence[Record], args: tuple[Binding, ...], outer: Scope | None
) -> Class:
    """Picks the specialisation that matches, or else the primary template."""
    key = (name, id(records[0]) if records else 0, tuple(map(identity, args)), outer)
    known: Class | None = m.memo.get(key)
    if known:
        return known
    primaries = [record for record in records if not record.specializes]
    primary = max(primaries, key=lambda record: record.scope in m.frame.scope.namespace, default=None)
    kind = m.memo[key] = Class(name, args, primary)
    kind.scope.parent = outer
    if primary and primary.template:
        bind(primary.template, args, kind.scope)
        complete(m, primary.template, kind.scope)
        kind.args = tuple(kind.scope.names.get(param.name, UNKNOWN) for param in primary.template)
    for record in records:
        if record.specializes:
            special = Class(name, kind.args, record)
            special.scope.parent = outer
            if matches(m, record.specializes, kind.args, record.template, special.scope):
                complete(m, record.template, special.scope)
                m.memo[key] = special
                return special
    return kind


def identity(binding: Binding) -> object:
    if isinstance(binding, Num):
        return binding.term
    if isinstance(binding, Indirect):
        return ("*", identity(binding.to))
    return (type(binding), binding) if isinstance(binding, Int | Float | Special | Class) else id(binding)


def matches(
    m: Machine, patterns: Sequence[Type | Expr], args: Sequence[Binding], params: Sequence[TemplateParam], scope: Scope
) -> bool:
    names = {param.name for param in params}
    for pattern, actual in zip(patterns, args, strict=False):
        deduce(pattern, actual, names, scope)
    with inside(m, scope):
        return all(identity(argument(m, p)) == identity(a) for p, a in zip(patterns, args, strict=False))


def bind(params: Sequence[TemplateParam], args: Sequence[Binding], scope: Scope) -> None:
    for at, (param, arg) in enumerate(zip(params, args, strict=False)):
        scope.names[param.name] = Pack(tuple(args[at:])) if param.pack else arg


def deduce(pattern: Type | Expr, actual: Binding, names: set[str], scope: Scope) -> None:
    match pattern:
        case Reference():
            deduce(pattern.to, actual, names, scope)
        case Pointer() if isinstance(actual, Indirect):
            deduce(pattern.to, actual.to, names, scope)
        case Named() | Global() if pattern.owner is None and pattern.name in names:
            if actual != UNKNOWN:
                scope.names.setdefault(pattern.name, actual)
        case Named() if isinstance(actual, Class) and last_name(pattern.name) == actual.name:
            for part, arg in zip(pattern.args, actual.args, strict=False):
                deduce(part, arg, names, scope)


def complete(m: Machine, params: Sequence[TemplateParam], scope: Scope) -> None:
    """Gives each parameter that is still unbound its default, or leaves it unknown. A value gets its declared type."""
    # A class's bases and members may depend on these, so they must not be looked at yet.
    header = Scope(scope.path, scope.namespace, scope.parent)
    header.names = scope.names
    with inside(m, header):
        for param in params:
            value = scope.names.get(param.name)
            if value is None and param.default is not None and not m.budget.is_too_deep:
                value = argument(m, param.default)
            if param.type is None:
                scope.names[param.name] = UNKNOWN if value is None else value
                continue
            kind = resolve(m, param.type)
            if not isinstance(kind, Int):
                known = value is not None and not isinstance(value, TYPES)
                scope.names[param.name] = (
                    value if known and value is not None else m.fresh(kind, param.name, "constant")
                )
            elif isinstance(value, Num):
                scope.names[param.name] = Num(value.term, kind)
            elif not isinstance(value, Pack):
                scope.names[param.name] = constant(m, param.name, kind)


def constant(m: Machine, name: str, kind: Int | None, args: object = ()) -> Num:
    """A compile-time value that we cannot see. It is taken to be a tile size or the like."""
    key = ("constant", name, kind, args)
    if key not in m.memo:
        is_flag = kind == integers.BOOL
        symbol = m.terms.symbol(name, "flag", 0, 1) if is_flag else m.terms.symbol(name, "constant", 1, LARGEST_TILE)
        m.memo[key] = Num(symbol, kind)
    number: Num = m.memo[key]
    return number


def size_of(kind: CType) -> int | None:
    if isinstance(kind, Int | Float):
        return max(kind.bits // 8, 1)
    if isinstance(kind, Indirect) and not kind.array:
        return 8
    if isinstance(kind, Class) and (vector := _VECTOR.fullmatch(kind.name)):
        return _SCALAR_BYTES[vector[1]] * int(vector[2])
    return None
