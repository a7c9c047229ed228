"""Collects the declarations of the main file into a unit."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import NamedTuple

from cudaidxlint.frontends.cpp import declarations, kinds, libclang, phrases, shapes
from cudaidxlint.frontends.cpp.context import Context
from cudaidxlint.frontends.cpp.libclang import Cursor
from cudaidxlint.frontends.cpp.symbols import Symbols
from cudaidxlint.ir import nodes as ir
from cudaidxlint.source.tokens import Tokens

_NAMESPACE, _SCOPED_ENUM = "__space_", "__scope_"


class Placed(NamedTuple):
    cursor: Cursor
    scope: tuple[str, ...] = ()
    internal: bool = False
    scoped: bool = False


def members(parent: Placed) -> Iterator[Placed]:
    """The declarations in a namespace and in those inside it."""
    for cursor in libclang.children(parent.cursor):
        if cursor.kind == kinds.NAMESPACE:
            name = libclang.spelling(cursor)
            scope = parent.scope + (name.removeprefix(_SCOPED_ENUM).removeprefix(_NAMESPACE),) * (
                name not in ("", "__file")
            )
            yield from members(Placed(cursor, scope, parent.internal or not name, name.startswith(_SCOPED_ENUM)))
        elif cursor.kind == kinds.LINKAGE:
            yield from members(parent._replace(cursor=cursor))
        else:
            yield Placed(cursor, *parent[1:])


def unit(path: str, context: Context, symbols: Symbols, root: Cursor) -> ir.Unit:
    placed = [each for c in libclang.children(root) for each in _top(c)]
    for cursor, scope, _, scoped in placed:
        if cursor.kind == kinds.VARIABLE or cursor.kind in kinds.ALIASES:
            symbols.add(cursor, scope, scoped)
    functions: list[ir.Function] = []
    instances: list[ir.Instantiation] = []
    aliases, variables = [], []
    for cursor, scope, internal, scoped in placed:
        if scoped or not context.spans.in_main(cursor):
            continue
        libclang.load_tree(cursor)
        context.scope.path = scope
        if cursor.kind in kinds.FUNCTIONS:
            functions += filter(None, [declarations.function(context, cursor, internal)])
        elif cursor.kind in kinds.RECORDS and libclang.is_definition(cursor):
            declarations.record(context, cursor, internal)
        elif cursor.kind in kinds.ALIASES or cursor.kind == kinds.ALIAS_TEMPLATE:
            aliases.append(declarations.alias(context, cursor, bind=False))
        elif text := declarations.notes_of(cursor).get("instance"):
            instances += filter(None, [_instantiation(context, text, context.spans.of(cursor), functions)])
        elif cursor.kind == kinds.VARIABLE:
            variables.append(declarations.variable(context, cursor, local=False))
    free = _attach(functions + context.friends, context.records)
    return ir.Unit(path, free, tuple(context.records), tuple(aliases), tuple(variables), tuple(instances))


def _top(cursor: Cursor) -> Iterator[Placed]:
    """Stray braces can close our namespaces early, and leave the rest of the file outside of them."""
    if cursor.kind in (kinds.NAMESPACE, kinds.LINKAGE):
        name = libclang.spelling(cursor)
        yield from members(Placed(cursor, (name.removeprefix(_NAMESPACE),) * (name not in ("", "__stubs"))))
    elif cursor.kind in kinds.FUNCTIONS or cursor.kind in kinds.RECORDS:
        yield Placed(cursor)


def _attach(functions: list[ir.Function], records: list[ir.Record]) -> tuple[ir.Function, ...]:
    """Moves the methods that are defined outside their class into it, and returns the other functions."""
    places: dict[str, list[int]] = {}
    for index, record in enumerate(records):
        places.setdefault(f"{record.scope}::{record.name}".lstrip(":"), []).append(index)
    free = []
    for function in functions:
        indices = places.get(function.scope, [])
        fields = records[indices[0]].fields if indices else ()
        if function.name == function.scope.rpartition(":")[2]:
            function = declarations.with_field_types(function, fields)
        if indices:
            records[indices[0]] = records[indices[0]]._replace(methods=(*records[indices[0]].methods, function))
        else:
            free.append(function)
    return tuple(free)


def _instantiation(context: Context, text: str, span: ir.Span, functions: list[ir.Function]) -> ir.Instantiation | None:
    tokens = phrases.tokens_of(re.sub(r"^\s*template", "", text))
    head = shapes.head(tokens, 0, tokens.count)
    if not head.names:
        return None
    name = tokens.join(*head.names[-1])
    if tokens.texts[head.end] != "(":
        kind = phrases.read_type(name, context.scope, span)
        return ir.Instantiation(kind, span) if isinstance(kind, ir.Named) else None
    phrase = phrases.Phrase(name, context.scope, span)
    parts = phrase.attempt(phrase.parts)
    named = context.scope.value(parts, span) if parts else None
    if not isinstance(named, ir.Global):
        return None
    given = [
        _parameter_type(context, tokens, *each, span)
        for each in shapes.split(tokens, head.end + 1, tokens.partner[head.end], True)
    ]
    for function in functions:
        if function.name == named.name.rpartition(":")[2] and len(function.params) == len(given):
            return ir.Instantiation(named._replace(args=_deduced(function, named.args, given)), span)
    return ir.Instantiation(named, span)


def _parameter_type(context: Context, tokens: Tokens, start: int, end: int, span: ir.Span) -> ir.Type:
    head = shapes.head(tokens, start, end)
    named = len(head.names) > 1 - head.scalar
    return phrases.read_type(tokens.join(start, head.names[-1][0] if named else head.end), context.scope, span)


def _deduced(
    function: ir.Function, written: tuple[ir.Type | ir.Expr, ...], given: list[ir.Type]
) -> tuple[ir.Type | ir.Expr, ...]:
    found: dict[str, ir.Type | ir.Expr] = {}
    pairs: list[tuple[ir.Type | ir.Expr, ir.Type | ir.Expr]] = [
        (p.type, t) for p, t in zip(function.params, given, strict=True)
    ]
    for pattern, actual in pairs:
        match pattern, actual:
            case (ir.Pointer(inner), ir.Pointer(other)) | (ir.Reference(inner), ir.Reference(other)):
                pairs.append((inner, other))
            case ir.Named(_, args), ir.Named(_, others) if args:
                pairs += zip(args, others, strict=False)
            case ((ir.Named(name, (), None) | ir.Global(name)), _):
                found.setdefault(name, actual)
    rest = function.template[len(written) :]
    return (*written, *(found.get(each.name) or each.default or ir.UNKNOWN for each in rest if not each.pack))
