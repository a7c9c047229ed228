"""Lowers variables, aliases, functions and classes."""

from __future__ import annotations

import re
from collections.abc import Sequence
from typing import Literal

from cudaidxlint.frontends.cpp import expressions, kinds, libclang, phrases, shapes, statements
from cudaidxlint.frontends.cpp.context import Context
from cudaidxlint.frontends.cpp.libclang import Cursor
from cudaidxlint.frontends.cpp.phrases import Phrase
from cudaidxlint.frontends.cpp.scopes import Part
from cudaidxlint.ir import nodes as ir

_STATIC = 3
_ON_DEVICE = re.compile(r"__device__|[A-Z\d_]*(?:DEVICE|_LAMBDA|_GPU)[A-Z\d_]*")


def notes_of(cursor: Cursor) -> dict[str, str]:
    """What the stubs' attributes say: `global`, `shared`, `name:…` and so on."""
    texts = (libclang.spelling(child) for child in cursor.children if child.kind == kinds.ANNOTATION)
    return {key: value for key, _, value in (text.partition(":") for text in texts)}


def _mark(cursor: Cursor) -> str:
    cursor = expressions.plain(cursor)
    name = libclang.spelling(cursor) if cursor.kind == kinds.CALL else ""
    return name if name in ("__type", "__bound") else ""


def values(cursor: Cursor, spelling: str) -> list[Cursor]:
    """The expressions under a declaration or a cast that are no part of its type."""
    found = [child for child in cursor.children if child.kind in kinds.EXPRESSIONS]
    return [child for child in found if not _mark(child)] if "(" in spelling or "[" in spelling else found


def _type(context: Context, cursor: Cursor, spelling: str, span: ir.Span) -> ir.Type:
    if spelling.endswith("int") and libclang.is_invalid(cursor) and not context.spans.spells(span, "int"):
        return ir.UNKNOWN
    if spelling.endswith("]"):
        bounds = [
            expressions.string(c) for c in cursor.children if c.kind in kinds.EXPRESSIONS and _mark(c) == "__bound"
        ]
        if bounds:
            spelling = spelling.rsplit("[", len(bounds))[0] + "".join(f"[{bound}]" for bound in reversed(bounds))
    return phrases.read_type(spelling, context.scope, span._replace(macro=None))


def variable(context: Context, cursor: Cursor, local: bool = True) -> ir.Variable:
    span, name = context.spans.declaration(cursor), libclang.spelling(cursor)
    spelling = libclang.type_spelling(libclang.type_of(cursor))
    kind = _type(context, cursor, spelling, span)
    given = values(cursor, spelling)
    init = expressions.expression(context, given[-1]) if given else None
    if isinstance(init, ir.Call) and expressions.is_mark(init.callee, "__construct"):
        init = _constructed(kind, init.args, span._replace(macro=None))
    elif isinstance(init, ir.Construct) and init.type == ir.AUTO:
        init = _constructed(kind, (init,), init.span)
    notes = notes_of(cursor)
    storage: Literal["auto", "shared", "static", "pack", "constant"] = "auto"
    if "shared" in notes:
        storage = "shared"
    elif cursor.kind == kinds.PARAMETER:
        storage = "pack" if "pack" in notes else "auto"
    elif local and "constexpr" in notes:
        storage = "constant"
    elif cursor.kind == kinds.VARIABLE and (not local or libclang.storage_class(cursor) == _STATIC):
        storage = "static"
        context.initialisers += [init] if init and not local else []
        if not local and "const" not in spelling and not isinstance(init, ir.Lambda):
            init = None
    name = notes.get("name", name).rpartition(":")[2].strip()
    slot = context.scope.declare(name, span if storage == "constant" else None) if local else -1
    if local and isinstance(kind, ir.Array) and isinstance(init, ir.Construct) and init.args:
        context.lists[slot] = init.args
    return ir.Variable(slot, name, kind, init, span, storage)


def _constructed(kind: ir.Type, args: tuple[ir.Expr, ...], span: ir.Span) -> ir.Expr:
    """The value of `T x(args)` or `T x{args}`."""
    fields: tuple[str, ...] = ()
    if len(args) == 1 and isinstance(args[0], ir.Construct) and args[0].type == ir.AUTO:
        fields, args = args[0].fields, args[0].args
    elif isinstance(kind, ir.Named) and not kind.home and kind.name.endswith("vector") and len(args) < 3:
        # Between parentheses they are not its elements.
        return ir.Construct(kind, args, span, ("count", "value")[: len(args)])
    if (
        len(args) == 1
        and not fields
        and (kind == ir.AUTO or isinstance(kind, (ir.Int, ir.Float, ir.Pointer, ir.Reference)))
    ):
        return args[0]
    return ir.Construct(kind, args, span, fields)


def member_initialiser(context: Context, text: str, args: tuple[ir.Expr, ...], span: ir.Span) -> ir.Expr:
    """`name(args)` after a constructor's colon. `record` gives it the field's type."""
    phrase = Phrase(text, context.scope, span)
    parts = phrase.attempt(phrase.parts) or [Part(text)]
    if len(parts) > 1 or parts[0].args is not None or context.scope.names_type(parts):
        return ir.Construct(context.scope.type(parts), args, span)
    return ir.Assign("", ir.Member(ir.This(span), parts[0].name, span), ir.Construct(ir.AUTO, args, span), span)


def with_field_types(method: ir.Function, fields: Sequence[ir.Variable]) -> ir.Function:
    body = list(method.body)
    for index, statement in enumerate(body):
        match statement:
            case ir.Eval(ir.Assign("", ir.Member(ir.This(), name), ir.Construct(ir.AUTO, args, span)) as assign):
                kind = next((field.type for field in fields if field.name == name), ir.AUTO)
                body[index] = ir.Eval(assign._replace(value=_constructed(kind, args, span)))
    return method._replace(body=tuple(body))


def alias(context: Context, cursor: Cursor, bind: bool = True) -> ir.Alias:
    span = context.spans.declaration(cursor)
    with context.scope.nested():
        template = template_parameters(context, cursor)
        inner = next((child for child in cursor.children if child.kind == kinds.ALIAS), cursor)
        kind = _type(context, inner, libclang.type_spelling(libclang.underlying_type(inner)), span)
    name = libclang.spelling(cursor)
    if bind:
        context.scope.bind(name, kind if isinstance(kind, (ir.Int, ir.Float)) and not template else ir.Named(name))
    return ir.Alias(name, kind, span, template)


def template_parameters(context: Context, cursor: Cursor) -> tuple[ir.TemplateParam, ...]:
    found = []
    for child in cursor.children:
        if child.kind not in (kinds.TYPE_PARAMETER, kinds.VALUE_PARAMETER):
            continue
        name, span = libclang.spelling(child), context.spans.of(child)
        if name.endswith(":auto"):
            continue
        spelling = "" if child.kind == kinds.TYPE_PARAMETER else libclang.type_spelling(libclang.type_of(child))
        given = values(child, spelling)
        text = expressions.string(given[-1]) if given else ""
        read = phrases.read_expression if spelling else phrases.read_type
        default = None if text in ("", "...") else read(text, context.scope, span)
        kind = _type(context, child, spelling, span) if spelling else None
        found.append(ir.TemplateParam(name, kind, default, text == "..."))
        context.scope.bind(name, -1 if spelling else ir.Named(name))
    return tuple(found)


def _parameters(context: Context, cursor: Cursor) -> tuple[ir.Variable, ...]:
    return tuple(variable(context, child) for child in cursor.children if child.kind == kinds.PARAMETER)


def _body(cursor: Cursor) -> Cursor | None:
    return cursor.children[-1] if cursor.children and cursor.children[-1].kind in kinds.STATEMENTS else None


def _written_parameters(context: Context, head: list[str], span: ir.Span) -> tuple[ir.TemplateParam, ...]:
    """Those of a lambda's template, which libclang does not show."""
    if head[:1] != ["["] or "<" not in head:
        return ()
    tokens, found = phrases.tokens_of(" ".join(head)), []
    opening = tokens.after(0)
    after = shapes.angle_end(tokens, opening) if tokens.texts[opening] == "<" else 0
    for start, end in shapes.split(tokens, opening + 1, after - 1, typed=True):
        last = shapes.find(tokens, start, end, ("=",)) - 1
        name, kind = tokens.texts[last], phrases.read_type(tokens.join(start, last), context.scope, span)
        is_type = not isinstance(kind, ir.Int) and tokens.texts[start] != "auto"
        found.append(ir.TemplateParam(name, None if is_type else kind, None, "..." in tokens.texts[start:end]))
        context.scope.bind(name, ir.Named(name) if is_type else -1)
    return tuple(found)


def closure(context: Context, cursor: Cursor) -> ir.Expr:
    span, body, builtin_uses = context.spans.of(cursor), _body(cursor), context.scope.builtin_uses
    head = context.spans.words_between(span.start, context.spans.of(body).start + 1) if body else []
    with context.scope.nested():
        template = _written_parameters(context, head, span)
        params = _parameters(context, cursor)
        written = [child for child in cursor.children if child.kind == kinds.CALL and _mark(child)]
        result = phrases.read_type(expressions.string(written[0]), context.scope, span) if written else ir.AUTO
        lowered = statements.nested(context, body) if body else ()
    context.scope.builtin_uses = builtin_uses
    kind: Literal["device", "both"] = "device" if any(map(_ON_DEVICE.fullmatch, head)) else "both"
    return ir.Lambda(
        ir.Function("", "::".join(context.scope.path), kind, params, result, lowered, span, template), span
    )


def function(context: Context, cursor: Cursor, internal: bool = False) -> ir.Function | None:
    """None for a friend, which goes to the context, and for a prototype, whose default arguments do."""
    scope, span, notes = context.scope, context.spans.of(cursor), notes_of(cursor)
    title = notes.get("name", libclang.spelling(cursor)).removeprefix("friend ")
    with scope.nested():
        template = template_parameters(context, cursor)
        phrase = Phrase(title, scope, span)
        parts = phrase.attempt(phrase.parts) or [Part(title)]
        scope.path += tuple(part.name for part in parts[:-1] if part.name not in scope.path)
        params = _parameters(context, cursor)
        key, body = ("::".join(scope.path), parts[-1].name, len(params)), _body(cursor)
        if body is None:
            context.defaults[key] = params
            return None
        for index, declared in enumerate(context.defaults.get(key, ())):
            params = (
                *params[:index],
                params[index]._replace(init=params[index].init or declared.init),
                *params[index + 1 :],
            )
        converts_to = parts[-1].name.partition("operator ")[2]
        result = phrases.read_type(converts_to or libclang.type_spelling(libclang.result_type(cursor)), scope, span)
        bounds = phrases.read_expression(notes["bounds"], scope, span) if "bounds" in notes else None
        builtin_uses = scope.builtin_uses
        lowered = statements.nested(context, body)
    method = scope.is_class(key[0].rpartition(":")[2])
    if scope.builtin_uses > builtin_uses and not notes.keys() & {"global", "device"}:
        # An unknown macro hid its attribute, or stands for both that and `void`.
        void = result == ir.VOID or (isinstance(result, ir.Named) and shapes.looks_like_macro(result.name))
        notes["global" if void and not method else "device"] = ""
    # The parameters of the class that an outside definition names belong to that class.
    outer = {arg.name for part in parts[:-1] for arg in part.args or () if isinstance(arg, (ir.Named, ir.Global))}
    template = tuple(each for each in template if each.name not in outer)
    internal = internal or (libclang.storage_class(cursor) == _STATIC and not method)
    hidden = "hidden" in notes or scope.is_hidden(parts[-1].name, key[0])
    found = ir.Function(
        *(parts[-1].name, key[0], _kind(notes), params, result, lowered, span),
        *(template, parts[-1].args or (), bounds, internal),
        exported=not (internal or hidden) and ("exported" in notes or scope.is_in_header(parts[-1].name, key[0])),
        inline="inline" in notes or (method and len(parts) == 1),
    )
    if notes.get("name", "").startswith("friend "):
        context.friends.append(found._replace(scope=key[0].rpartition("::")[0]))
        return None
    return found


def _kind(notes: dict[str, str]) -> Literal["host", "device", "both", "kernel"]:
    if "global" in notes:
        return "kernel"
    if "device" in notes:
        return "both" if "host" in notes else "device"
    return "both" if "constexpr" in notes else "host"


def record(context: Context, cursor: Cursor, internal: bool = False) -> ir.Record:
    """Also lists the record in the context, unless it has no name."""
    scope, span = context.scope, context.spans.of(cursor)
    outer = "::".join(scope.path)
    with scope.nested():
        template = template_parameters(context, cursor)
        phrase = Phrase(notes_of(cursor).get("name", ""), scope, span)
        name, specializes = (phrase.attempt(phrase.parts) or [Part("")])[-1]
        bases: list[ir.Type] = []
        while phrase.take(":", ",", "public", "protected", "private", "virtual", "final"):
            bases += filter(None, [phrase.attempt(phrase.type)] if phrase.next != "virtual" else [])
        scope.path += (name,) * bool(name)
        members = [c.children[-1] if c.kind == kinds.FRIEND and c.children else c for c in cursor.children]
        aliases, fields, sealed = [], [], []
        for member in members:
            if member.kind in kinds.ALIASES or member.kind == kinds.ALIAS_TEMPLATE:
                aliases.append(alias(context, member))
            elif member.kind in (kinds.FIELD, kinds.VARIABLE):
                fields.append(variable(context, member, local=False))
                sealed += [fields[-1].name] * ("sealed" in notes_of(member))
            elif member.kind in kinds.RECORDS and libclang.is_definition(member):
                inner = record(context, member, internal)
                fields += () if inner.name else inner.fields
        for field in fields:
            scope.hide(field.name)
        lowered = (function(context, member) for member in members if member.kind in kinds.FUNCTIONS)
        methods = tuple(with_field_types(each, fields) if each.name == name else each for each in lowered if each)
        if internal:
            methods = tuple(each._replace(exported=False) for each in methods)
        declared = scope.prototypes(name)
        results = {(each.name, phrases.read_type(each.result, scope, span)): None for each in declared if each.result}
    found = ir.Record(
        *(name, outer, tuple(fields), methods, span, tuple(aliases), tuple(bases), template, specializes or ()),
        sealed=tuple(sealed),
        prototypes=tuple(dict.fromkeys(each.name for each in declared if each.changes)),
        results=tuple(results),
    )
    if name:
        context.records.append(found)
    return found
