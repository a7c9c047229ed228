"""Lowers clang's statements."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence

from cudaidxlint.frontends.cpp import declarations, expressions, kinds, libclang
from cudaidxlint.frontends.cpp.context import Context
from cudaidxlint.frontends.cpp.libclang import Cursor
from cudaidxlint.ir import nodes as ir

Body = tuple[ir.Stmt, ...]


def nested(context: Context, cursor: Cursor) -> Body:
    """A statement or a block, in a scope of its own."""
    scope, start = context.scope, context.spans.argument(cursor) if cursor.kind == kinds.BLOCK else None
    key = None if start is None else (start, scope.meanings())
    if key in context.blocks:
        body, builtin_uses = context.blocks[key]
        scope.builtin_uses += builtin_uses
        return body
    builtin_uses = scope.builtin_uses
    expressions.deeper(context, 3)
    with scope.nested():
        body = _sequence(context, cursor.children if cursor.kind == kinds.BLOCK else [cursor])
    context.depth -= 3
    if key:
        context.blocks[key] = body, scope.builtin_uses - builtin_uses
    return body


def _sequence(context: Context, cursors: Sequence[Cursor]) -> Body:
    outer, body = context.hoisted, list[ir.Stmt]()
    context.hoisted = body
    cases = set()
    for cursor in cursors:
        if (case := _dispatch_case(context, cursor)) in cases:
            continue
        if case:
            cases.add(case)
        if cursor.kind in kinds.EXPRESSIONS:
            lowered = _evaluate(context, cursor)
        else:
            lowered = _LOWERINGS.get(cursor.kind, _inner)(context, cursor)
        body += lowered
    context.hoisted = outer
    return tuple(body)


def _dispatch_case(context: Context, cursor: Cursor) -> ir.Span | None:
    """The code that a stub's `case` macro runs. It is the same for every element type, so once is enough."""
    if cursor.kind != kinds.BLOCK or len(cursor.children) != 2 or cursor.children[0].kind != kinds.DECLARATIONS:
        return None
    marker = cursor.children[0].children[:1]
    if not marker or marker[0].kind != kinds.TYPEDEF or libclang.spelling(marker[0]) != "__case":
        return None
    inner = cursor.children[1]
    while inner.kind != kinds.LAMBDA and inner.children:
        inner = inner.children[-1 if inner.kind == kinds.BINARY else 0]
    return context.spans.of(inner)


def _inner(context: Context, cursor: Cursor) -> Body:
    """What follows a label or an attribute."""
    return _sequence(context, [child for child in cursor.children if 100 <= child.kind < 300])


def _evaluate(context: Context, cursor: Cursor) -> Body:
    value = expressions.expression(context, cursor)
    match value:
        case ir.Global("__return"):
            return (ir.Return(None, value.span),)
        case ir.Assign("", ir.Global("__return"), result):
            return (ir.Return(result, value.span._replace(macro=None)),)
        case ir.Binary(",", ir.Assign("", ir.Global("__return"), first), result):
            return ir.Eval(first), ir.Return(result, value.span)
    return (ir.Eval(ir.Abort(value.span) if _ends_fatally(context, value) else value),)


def _ends_fatally(context: Context, value: ir.Expr) -> bool:
    """The statement writes a message to a temporary whose destructor then stops the program."""
    match value:
        case ir.Construct(ir.Named(name)) | ir.Cast(ir.Named(name)) | ir.Call(ir.Global(name)):
            return context.scope.is_fatal(name)
        case ir.Binary("&", ir.Construct(args=()) | ir.Call(args=()), inner):
            return _ends_fatally(context, inner)
        case ir.Binary("<<", inner) | ir.Member(inner) | ir.Call(ir.Member(inner)):
            return _ends_fatally(context, inner)
    return False


def _declarations(context: Context, cursor: Cursor) -> Body:
    body: list[ir.Stmt] = []
    variables = [child for child in cursor.children if child.kind == kinds.VARIABLE]
    if len(variables) > 0 and libclang.type_spelling(libclang.type_of(variables[0])) == "__unpack":
        *others, last = (declarations.variable(context, child) for child in variables)
        return (ir.Unpack((*others, last._replace(init=None)), last.init or ir.Opaque((), last.span)),)
    for child in cursor.children:
        if child.kind == kinds.VARIABLE:
            body.append(declarations.variable(context, child))
        elif child.kind in kinds.ALIASES and libclang.spelling(child) != "__case":
            body.append(declarations.alias(context, child))
        elif child.kind in kinds.RECORDS:
            declarations.record(context, child, internal=True)
    return tuple(body)


def _head(context: Context, cursors: Sequence[Cursor]) -> tuple[Body, ir.Expr]:
    """The initialiser and the variable that may stand before a condition, and the condition."""
    *before, condition = cursors
    body = _sequence(context, [cursor for cursor in before if cursor.kind != kinds.VARIABLE])
    body += tuple(declarations.variable(context, cursor) for cursor in before if cursor.kind == kinds.VARIABLE)
    return body, expressions.expression(context, condition)


def _if(context: Context, cursor: Cursor) -> Body:
    children = cursor.children
    count = 1 + (children[0].kind not in kinds.EXPRESSIONS or len(children) > 3)
    count += children[1].kind in (kinds.VARIABLE, kinds.DECLARATIONS) and count > 1
    with context.scope.nested():
        before, condition = _head(context, children[:count])
        then, *otherwise = (nested(context, child) for child in children[count:])
    return *before, ir.If(condition, then, otherwise[0] if otherwise else (), context.spans.of(cursor))


def _while(context: Context, cursor: Cursor) -> Body:
    with context.scope.nested():
        before, condition = _head(context, cursor.children[:-1])
        body = nested(context, cursor.children[-1])
    return (ir.Loop(before, condition, None, body + before, context.spans.of(cursor)),)


def _leaves(body: Body) -> bool:
    """Whether a `break` or `continue` belongs to the loop that has this body."""
    return any(
        (isinstance(each, ir.Jump) and each.kind != "goto")
        or (isinstance(each, ir.If) and _leaves(each.then + each.otherwise))
        or (isinstance(each, ir.Try) and _leaves(sum(each.handlers, each.body)))
        for each in body
    )


def _do(context: Context, cursor: Cursor) -> Body:
    body, condition = nested(context, cursor.children[0]), expressions.expression(context, cursor.children[1])
    if isinstance(condition, ir.Const) and not condition.value and not _leaves(body):
        return body
    return (ir.Loop((), condition, None, body, context.spans.of(cursor), test_first=False),)


def _for(context: Context, cursor: Cursor) -> Body:
    *clauses, last = cursor.children
    span = context.spans.of(cursor)
    if len(clauses) < 3 and (not clauses or clauses[0].kind != kinds.DECLARATIONS):
        # A macro supplied the clauses, or clang dropped one, so their places are not known.
        context.garbled.add(span.start)
        return (ir.Loop(_sequence(context, clauses), ir.Opaque((), span), None, nested(context, last), span),)
    with context.scope.nested():
        init = _sequence(context, clauses[:1])
        values = [expressions.expression(context, each) for each in clauses[1:] if each.kind in kinds.EXPRESSIONS]
        body = nested(context, last)
    first = init[-1] if init else None
    if isinstance(first, (ir.Variable, ir.Unpack)):
        match first.init:
            case ir.Call(ir.Global("__range"), (items,)):
                return (_for_each(context, first, items, body, span),)
    missing = [ir.Opaque((), span, ir.Int(1, False))] * 2
    condition, step = (None if _is_absent(value) else value for value in (values + missing)[:2])
    init = tuple(each for each in init if not (isinstance(each, ir.Eval) and _is_absent(each.expr)))
    return (ir.Loop(init, condition, step, body, span),)


def _is_absent(value: ir.Expr) -> bool:
    return isinstance(value, ir.Opaque) and not value.parts and value.type == ir.VOID


def _for_each(context: Context, head: ir.Variable | ir.Unpack, items: ir.Expr, body: Body, span: ir.Span) -> ir.Stmt:
    if isinstance(head, ir.Variable):
        return ir.ForEach(head._replace(init=None), items, body, span)
    item = ir.Variable(context.scope.declare(""), "", ir.AUTO, None, span)
    return ir.ForEach(item, items, (head._replace(init=ir.Local(item.slot, "", span)), *body), span)


def _labelled(cursors: Sequence[Cursor]) -> Iterator[tuple[list[Cursor], list[Cursor]]]:
    """Each run of labels with its statements."""
    labels: list[Cursor] = []
    run: list[Cursor] = []
    for cursor in cursors:
        while cursor.kind in (kinds.CASE, kinds.DEFAULT) and cursor.children:
            if run:
                yield labels, run
                labels, run = [], []
            labels.append(cursor)
            cursor = cursor.children[-1]
        run.append(cursor)
    if run:
        yield labels, run


def _switch(context: Context, cursor: Cursor) -> Body:
    last, cases = cursor.children[-1], []
    with context.scope.nested():
        before, value = _head(context, cursor.children[:-1])
        for labels, run in _labelled(last.children if last.kind == kinds.BLOCK else [last]):
            values = [
                expressions.expression(context, each.children[0]) if each.kind == kinds.CASE else None
                for each in labels
            ]
            body = _sequence(context, run)
            if values or body:
                # Statements without a label follow one that clang dropped.
                cases.append(ir.Case(tuple(values) or (ir.Opaque((), value.span),), body))
    if len(cases) == 1 and cases[0].labels == (None,) and isinstance(value, ir.Opaque) and not _leaves(cases[0].body):
        return *before, *cases[0].body
    return *before, ir.Switch(value, tuple(cases), context.spans.of(cursor))


def _try(context: Context, cursor: Cursor) -> Body:
    body = nested(context, cursor.children[0])
    handlers = tuple(nested(context, handler.children[-1]) for handler in cursor.children[1:])
    return (ir.Try(body, handlers, context.spans.of(cursor)),)


def _label(context: Context, cursor: Cursor) -> Body:
    return ir.Label(libclang.spelling(cursor), context.spans.of(cursor)), *_inner(context, cursor)


def _goto(context: Context, cursor: Cursor) -> Body:
    label = libclang.spelling(cursor.children[0]) if cursor.kind == kinds.GOTO and cursor.children else ""
    return (ir.Jump("goto", context.spans.of(cursor), label),)


def _return(context: Context, cursor: Cursor) -> Body:
    value = expressions.expression(context, cursor.children[0]) if cursor.children else None
    return (ir.Return(value, context.spans.of(cursor)),)


_LOWERINGS: dict[int, Callable[[Context, Cursor], Body]] = {
    kinds.BLOCK: nested,
    kinds.DECLARATIONS: _declarations,
    kinds.IF: _if,
    kinds.WHILE: _while,
    kinds.DO: _do,
    kinds.FOR: _for,
    kinds.SWITCH: _switch,
    kinds.TRY: _try,
    kinds.LABEL: _label,
    kinds.RETURN: _return,
    kinds.BREAK: lambda context, cursor: (ir.Jump("break", context.spans.of(cursor)),),
    kinds.CONTINUE: lambda context, cursor: (ir.Jump("continue", context.spans.of(cursor)),),
    kinds.GOTO: _goto,
    kinds.COMPUTED_GOTO: _goto,
}
