"""Lowers clang's expressions, and reads back the marks that the repair left in them."""

from __future__ import annotations

from collections.abc import Callable, Sequence

from cudaidxlint.errors import LintError
from cudaidxlint.frontends.cpp import build, declarations, kinds, libclang, phrases, statements, wrappers
from cudaidxlint.frontends.cpp.context import Context
from cudaidxlint.frontends.cpp.libclang import Cursor
from cudaidxlint.frontends.cpp.limits import MAX_DEPTH
from cudaidxlint.frontends.cpp.literals import literal
from cudaidxlint.frontends.cpp.phrases import Phrase
from cudaidxlint.frontends.cpp.scopes import Part
from cudaidxlint.frontends.cpp.shapes import CASTS, is_name
from cudaidxlint.ir import nodes as ir
from cudaidxlint.ir.integers import U64
from cudaidxlint.source.tokens import is_word


def expression(context: Context, cursor: Cursor) -> ir.Expr:
    cursor = plain(cursor)
    if cursor.kind == kinds.NAME:
        return _name(context, cursor)
    deeper(context)
    value = _LOWERINGS.get(cursor.kind, _opaque)(context, cursor)
    context.depth -= 1
    return value


def deeper(context: Context, levels: int = 1) -> None:
    context.depth += levels
    if context.depth > MAX_DEPTH:
        raise LintError(f"its code is nested more than {MAX_DEPTH} levels deep")


def plain(cursor: Cursor) -> Cursor:
    """Without the parentheses and the implicit nodes round it."""
    while len(cursor.children) == 1 and (
        cursor.kind == kinds.PARENTHESES
        or (cursor.kind == kinds.UNEXPOSED and libclang.node_class(cursor) not in _REAL)
    ):
        cursor = cursor.children[0]
    return cursor


def _all(context: Context, cursors: Sequence[Cursor]) -> tuple[ir.Expr, ...]:
    values: list[ir.Expr] = []
    for cursor in cursors:
        if cursor.kind in kinds.EXPRESSIONS:
            _append(values, expression(context, cursor))
    return tuple(values)


def _append(values: list[ir.Expr], value: ir.Expr) -> None:
    if values and is_mark(value, "__expand"):
        values[-1] = ir.Expand(values[-1], values[-1].span)
    else:
        values.append(value)


def is_mark(value: ir.Expr, name: str) -> bool:
    return isinstance(value, ir.Global) and value.name == name


def string(cursor: Cursor) -> str:
    """The text of the string literal in a mark."""
    while cursor.kind != kinds.STRING and cursor.children:
        cursor = cursor.children[-1]
    return phrases.unquote(libclang.spelling(cursor)[1:-1])


def _quoted(context: Context, cursor: Cursor) -> str | None:
    """What `__AS_NAME` quotes, if the cursor is that mark."""
    if cursor.kind == kinds.SUBSCRIPT and cursor.children[1].kind == kinds.STRING:
        return string(cursor) if cursor.children[0].kind == kinds.UNEXPOSED else None
    return None


def _opaque(context: Context, cursor: Cursor) -> ir.Expr:
    return ir.Opaque(_all(context, cursor.children), context.spans.of(cursor))


def _literal(context: Context, cursor: Cursor) -> ir.Expr:
    extent = libclang.extent(cursor)
    read = context.spans.word if cursor.kind == kinds.INTEGER else context.spans.token
    text, span = read(extent.begin), context.spans.covering(extent)
    if extent.end - extent.begin > len(text) and cursor.kind == kinds.INTEGER:
        text = context.spans.token(extent.begin)
    constant = literal(text, context.scope.long_bits)
    return ir.Const(*constant, span) if constant else ir.Opaque((), span)


def _name(context: Context, cursor: Cursor) -> ir.Expr:
    return context.scope.name(*context.spans.name(libclang.extent(cursor)))


def _member(context: Context, cursor: Cursor) -> ir.Expr:
    if not cursor.children or cursor.children[0].kind not in kinds.EXPRESSIONS:
        return _name(context, cursor)
    base = expression(context, cursor.children[0])
    extent = libclang.extent(cursor)
    return build.member(base, context.spans.last_word(extent), context.spans.covering(extent))


def _subscript(context: Context, cursor: Cursor) -> ir.Expr:
    if (text := _quoted(context, cursor)) is not None:
        return _named(context, text, context.spans.of(cursor))
    base, offset = cursor.children
    if (
        offset.kind == kinds.UNEXPOSED
        and not offset.children
        and context.spans.word(libclang.extent(offset).begin) == "__dep"
    ):
        return expression(context, base)
    value, span = expression(context, base), context.spans.of(cursor)
    if (text := _quoted(context, offset)) and text[0] in ".-":
        phrase = Phrase(text, context.scope, span)
        return phrase.attempt(lambda: phrase.member(value)) or ir.Opaque((value,), span)
    return ir.Index(value, expression(context, offset), span)


def _named(context: Context, text: str, span: ir.Span) -> ir.Expr:
    phrase = Phrase(text, context.scope, span)
    parts = None if phrase.next == "decltype" else phrase.attempt(phrase.parts, ("",))
    return context.scope.value(parts, span) if parts else phrases.read_expression(text, context.scope, span)


def _call(context: Context, cursor: Cursor) -> ir.Expr:
    children, kind = cursor.children, libclang.node_class(cursor)
    if kind == kinds.DEPENDENT_CONSTRUCTION:
        return _cast(context, cursor)
    if kind in kinds.CONSTRUCTIONS or not children:
        return expression(context, children[0]) if len(children) == 1 else _opaque(context, cursor)
    return _apply(context, children[0], children[2 if kind == kinds.OPERATOR_CALL else 1 :], context.spans.of(cursor))


def _apply(context: Context, callee: Cursor, operands: Sequence[Cursor], span: ir.Span) -> ir.Expr:
    text = _quoted(context, plain(callee))
    if text is None:
        return _invoke(context, expression(context, callee), _all(context, operands), span)
    args, scope = _all(context, operands), context.scope
    if text[:1] == "^":
        return _braced(phrases.read_type(text[1:], scope, span), args, span)
    if text[:2] == "[]":
        return ir.Call(ir.Global("new", span), args, span)
    if text[:1] == "=":
        return declarations.member_initialiser(context, text[1:], args, span)
    phrase = Phrase(text, scope, context.spans.of(callee))
    if phrase.next == "new":
        return ir.Opaque(args, span)
    if phrase.next in CASTS and args:
        return ir.Cast(phrases.read_type(text[text.find("<") + 1 : text.rfind(">")], scope, span), args[0], span)
    if phrase.next == "decltype" and text.endswith(")"):
        return build.construct(phrases.read_type(text, scope, span), args, span)
    parts = None if phrase.next == "decltype" else phrase.attempt(phrase.parts, ("",))
    if parts and parts[-1].name not in context.library.launch and scope.names_type(parts):
        return build.construct(scope.type(parts), args, span)
    named = scope.value(parts, context.spans.of(callee)) if parts else _named(context, text, span)
    return _invoke(context, named, args, span)


def _braced(kind: ir.Type, args: tuple[ir.Expr, ...], span: ir.Span) -> ir.Expr:
    if len(args) == 1 and isinstance(args[0], ir.Construct) and args[0].type == ir.AUTO:
        return build.construct(kind, args[0].args, span, args[0].fields)
    return build.construct(kind, args, span)


def _invoke(context: Context, callee: ir.Expr, args: tuple[ir.Expr, ...], span: ir.Span) -> ir.Expr:
    if isinstance(callee, ir.Call) and len(callee.args) > 2 and is_mark(callee.args[0], "__launch"):
        _, grid, block, *rest = callee.args
        return ir.Launch(wrappers.bare(callee.callee), grid, block, args, span, shared=rest[0] if rest else None)
    if isinstance(callee, ir.Member) and args:
        return ir.Call(callee, args, span, writes=context.scope.writes(callee, len(args)))
    if not isinstance(callee, ir.Global):
        return ir.Call(callee, args, span)
    name = callee.name.rpartition(":")[2]
    if name == "__opaque":
        return ir.Opaque((), span)
    if name == "__builtin_expect" and args:
        return args[0]
    if name in context.library.rows and (special := wrappers.wrapped(context, callee, args, span)):
        return special
    if name.isupper() and not callee.homes and (special := wrappers.guessed(name, args, span)):
        return special
    if name == callee.name and callee.owner is None and context.scope.names_type([Part(name)]):
        return build.construct(context.scope.type([Part(name, callee.args or None)]), args, span)
    result = context.scope.result(callee)
    if result is None:
        return ir.Abort(span)
    return ir.Call(
        callee, args, span, result, context.scope.writes(callee, len(args)), context.scope.narrows(callee, len(args))
    )


def _cast(context: Context, cursor: Cursor) -> ir.Expr:
    span = context.spans.written(libclang.extent(cursor))
    spelling = libclang.type_spelling(libclang.type_of(cursor))
    kind = phrases.read_type(spelling, context.scope, span)
    args = _all(context, declarations.values(cursor, spelling))
    if cursor.kind in (kinds.C_CAST, kinds.STATIC_CAST) and args:
        return ir.Cast(kind, args[-1], span)
    return _braced(kind, args, span)


def _list(context: Context, cursor: Cursor) -> ir.Expr:
    items: list[ir.Expr] = []
    fields = []
    for child in cursor.children:
        designated = child.kind == kinds.UNEXPOSED and libclang.node_class(child) == kinds.DESIGNATED
        if designated:
            dot = libclang.extent(child).begin
            fields.append(context.spans.neighbour(dot, 1))
        _append(items, expression(context, child.children[-1] if designated else child))
    return ir.Construct(ir.AUTO, tuple(items), context.spans.of(cursor), tuple(fields) * (len(fields) == len(items)))


def _unary(context: Context, cursor: Cursor) -> ir.Expr:
    sign = kinds.UNARY_OPERATORS[libclang.unary_operator(cursor)]
    return build.unary(sign, expression(context, cursor.children[0]), context.spans.written(libclang.extent(cursor)))


def _binary(context: Context, cursor: Cursor) -> ir.Expr:
    """Walks down the left operands in a loop, as a long sum nests to the left."""
    spine = []
    while cursor.kind in (kinds.BINARY, kinds.COMPOUND_ASSIGNMENT) and len(cursor.children) == 2:
        spine.append(cursor)
        cursor = plain(cursor.children[0])
    if not spine:
        return _opaque(context, cursor)
    deeper(context, len(spine))
    value = expression(context, cursor)
    for cursor in reversed(spine):
        left, right = cursor.children
        sign = kinds.BINARY_OPERATORS[libclang.binary_operator(cursor)]
        value = build.binary(sign, value, expression(context, right), context.spans.operator(cursor, sign, left, right))
        context.depth -= 1
    return value


def _choice(context: Context, cursor: Cursor) -> ir.Expr:
    span = context.spans.operator(cursor, "?", *cursor.children[:2])
    condition, then, otherwise = _all(context, cursor.children)
    return ir.Choice(condition, then, otherwise, span)


def _unexposed(context: Context, cursor: Cursor) -> ir.Expr:
    kind = libclang.node_class(cursor)
    if kind == kinds.RECOVERY:
        return _recovered(context, cursor)
    if kind == kinds.VALUE_INITIALISATION:
        return _cast(context, cursor)
    if kind == kinds.PARENTHESISED_LIST and len(cursor.children) == 1:
        return expression(context, cursor.children[0])
    return _opaque(context, cursor)


def _recovered(context: Context, cursor: Cursor) -> ir.Expr:
    """Of what it rejects, clang keeps only the operands. The tokens beside them tell the operation."""
    spans, children, extent = context.spans, cursor.children, libclang.extent(cursor)
    if not children:
        name, span = spans.word(extent.begin), spans.covering(extent)
        if is_word(name) and (name[:2] == "__" or spans.is_single(extent, name)):
            return context.scope.name(name, span)
        return phrases.read_expression(spans.text(extent), context.scope, span)
    first = libclang.extent(children[0])
    if len(children) == 1 and first.begin == extent.begin and first.end == extent.end:
        if children[0].kind == kinds.NAME:
            return context.scope.name(*spans.name(extent))
        return expression(context, children[0])
    if first.begin != extent.begin:
        sign = spans.word(extent.begin)
        if sign in kinds.UNARY_OPERATORS and len(children) == 1:
            return build.unary(sign, expression(context, children[0]), spans.written(extent))
        if (
            is_name(sign)
            and context.scope.names_type([Part(sign)], guess=True)
            and spans.neighbour(extent.begin, 1) == "("
        ):
            return _braced(context.scope.type([Part(sign)]), _all(context, children), spans.written(extent))
        return expression(context, children[0]) if len(children) == 1 else _garbled(context, cursor)
    sign = spans.operator_after(first, libclang.extent(children[1]) if len(children) > 1 else None)
    if sign == "(":
        return _apply(context, children[0], children[1:], spans.covering(extent))
    if sign in ("++", "--") and len(children) == 1:
        return build.unary("x" + sign, expression(context, children[0]), spans.covering(extent))
    if sign == "?" and len(children) == 3:
        return _choice(context, cursor)
    if sign and sign in kinds.BINARY_OPERATORS and len(children) == 2:
        left, right = _all(context, children)
        return build.binary(sign, left, right, spans.operator(cursor, sign, *children))
    return _garbled(context, cursor)


def _garbled(context: Context, cursor: Cursor) -> ir.Expr:
    value = _opaque(context, cursor)
    context.garbled.add(value.span.start)
    return value


def _size_of(context: Context, cursor: Cursor) -> ir.Expr:
    value = libclang.evaluate(cursor) if all(c.kind not in kinds.EXPRESSIONS for c in cursor.children) else None
    span = context.spans.of(cursor)
    return ir.Opaque((), span, U64) if value is None else ir.Const(value, U64, span)


def _statement_expression(context: Context, cursor: Cursor) -> ir.Expr:
    body = statements.nested(context, cursor.children[0])
    last = body[-1] if body else None
    context.hoisted += body[:-1] if isinstance(last, ir.Eval) else body
    return last.expr if isinstance(last, ir.Eval) else ir.Opaque((), context.spans.of(cursor))


_REAL = frozenset({kinds.RECOVERY, kinds.PARENTHESISED_LIST, kinds.VALUE_INITIALISATION})
_LOWERINGS: dict[int, Callable[[Context, Cursor], ir.Expr]] = {
    **dict.fromkeys((kinds.INTEGER, kinds.REAL, kinds.CHARACTER, kinds.BOOLEAN), _literal),
    **dict.fromkeys((kinds.C_CAST, kinds.STATIC_CAST, kinds.FUNCTIONAL_CAST, kinds.COMPOUND_LITERAL), _cast),
    **dict.fromkeys((kinds.BINARY, kinds.COMPOUND_ASSIGNMENT), _binary),
    kinds.UNEXPOSED: _unexposed,
    kinds.NAME: _name,
    kinds.MEMBER: _member,
    kinds.CALL: _call,
    kinds.UNARY: _unary,
    kinds.SUBSCRIPT: _subscript,
    kinds.CHOICE: _choice,
    kinds.LIST: _list,
    kinds.SIZEOF: _size_of,
    kinds.STATEMENT_EXPRESSION: _statement_expression,
    kinds.THROW: lambda context, cursor: ir.Abort(context.spans.of(cursor)),
    kinds.LAMBDA: lambda context, cursor: declarations.closure(context, cursor),
}
