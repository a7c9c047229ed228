"""Widens parameters and results. Every mention of the function must be its one definition or a direct call."""

from __future__ import annotations

import re

from cudaidxlint.fixes.body import Body
from cudaidxlint.fixes.cpp import declarations, sources, spelling
from cudaidxlint.fixes.cpp.widening import Reach, Value, Widening
from cudaidxlint.fixes.splices import Unsure
from cudaidxlint.ir import nodes as ir


def parameter(w: Widening, function: ir.Function, body: Body, variable: ir.Variable, reach: Reach) -> None:
    if id(variable) in w.draft.wide:
        return sources.variable(w, variable, body, reach)
    if isinstance(variable.type, ir.Named) and variable.type.name in body.template_parameters():
        raise Unsure(f"the type of `{variable.name}` is a template parameter")
    calls, is_complete = _calls(w, function, body)
    _note_signature(w, function, is_complete)
    sources.variable(w, variable, body, reach)
    position = next(at for at, each in enumerate(function.params) if each is variable)
    for user, call in calls:
        if call.args and position < len(call.args):
            sources.receives_elsewhere(w, call.args[position], user, w.types.resolve(variable.type, body))
    return None


def result(w: Widening, function: ir.Function, body: Body) -> None:
    path, start, end, macro = function.span
    tokens = spelling.tokens_of(w.draft, path, start, function.params[0].span.start if function.params else end)
    names = [at for at in range(tokens.count) if tokens.texts[at : at + 2] == [function.name, "("]]
    found = spelling.type_before(tokens, names[0]) if names and not macro else None
    if not found or w.draft.code.text(path)[found[0] : found[1]] == "auto":
        raise Unsure("the function's result type cannot be edited")
    signed = not isinstance(function.result, ir.Int) or function.result.signed
    spelling.retype(w.draft, ir.Span(path, *found), signed)
    w.draft.summary.append(f"return 64 bits from `{function.name}`")
    _follow_result(w, function, body, signed)
    for value in _results(function, body):
        sources.receives_elsewhere(w, value, body, function.result)


def deduces_result(w: Widening, function: ir.Function) -> bool:
    head = _head(w, function)
    is_deduced = not function.name or bool(re.search(r"\bauto\b[^(]*\(", head))
    return function.result == ir.AUTO or (is_deduced and not re.search(r"->(?!\s*(?:auto|decltype\s*\(\s*auto))", head))


def returns_tried_type(w: Widening, function: ir.Function) -> bool:
    return isinstance(function.result, ir.Named) and function.result.name in w.types.bindings


def deduced_result(w: Widening, value: Value, function: ir.Function) -> None:
    node, body, _ = value

    def widen() -> None:
        if len(_results(function, body)) > 1 or "decltype" in _head(w, function):
            raise Unsure("the function deduces its result from several returns")
        sources.receives_elsewhere(w, node, body, w.types.of(node, body))
        _follow_result(w, function, body, w.is_signed(node, body), w.types.of(node, body))

    if id(function) in w.draft.wide:
        return
    if value.reach is Reach.PASSES:
        widen()
    elif w.fits(node, body) or not w.optionally(function, widen):
        w.keep(value, f"the function deduces its result from {w.quote(node)}")


def _results(function: ir.Function, body: Body) -> list[ir.Expr]:
    returns = (each for each in body.nodes if isinstance(each, ir.Return) and body.holder(each) is function)
    return [each.value for each in returns if each.value]


def _follow_result(w: Widening, function: ir.Function, body: Body, signed: bool, old: ir.Type | None = None) -> None:
    calls, is_complete = _calls(w, function, body)
    if not is_complete:
        raise Unsure(f"`{function.name}` is also called in code that was not analysed")
    _note_signature(w, function, is_complete)
    w.draft.wide[id(function)] = signed
    for user, call in calls:
        if old:
            w.types.assume(call, old)
        w.flow(call, user, Reach.WHOLE, signed)


def _note_signature(w: Widening, function: ir.Function, is_complete: bool) -> None:
    """The change is safe only if no code that we have not followed can call the function."""
    code, path = w.draft.code, function.span.path
    if is_complete and function.name:
        is_template = bool(function.template) and code.is_private(path) and list(code.mentions(function.name)) == [path]
        is_complete = is_template or (function.internal and code.is_private(path))
    if not is_complete:
        w.draft.cautions.append(f"it changes the signature of `{function.name}`")


def _calls(w: Widening, function: ir.Function, body: Body) -> tuple[list[tuple[Body, ir.Call | ir.Launch]], bool]:
    """The calls in the IR, and whether the text has no others. Raises `Unsure` if anything else depends on its type."""
    if not function.name:
        return _calls_of_lambda(function, body), True
    name, paths = function.name, _users(w, function, body)
    if name.startswith("operator"):
        if body.record is None or w.draft.code.quote(body.record.span).count(name) != 1:
            raise Unsure(f"`{name}` is declared more than once")
        return list(w.types.calls(function, body, paths)), False
    written = set()
    for path in paths:
        for start, role, _ in declarations.mentions(w.draft.context.style(path).code, name):
            is_own = path == function.span.path and 0 <= start - function.span.start < len(_head(w, function))
            if role == "call" and not is_own:
                written.add((path, start))
            elif not is_own and not (body.record and name == body.record.name):
                how = "declared more than once" if role == "declaration" else "also used other than by a direct call"
                raise Unsure(f"`{name}` is {how}")
    if function.specializes or (function.scope and f"::{name}" in _head(w, function)):
        raise Unsure(f"`{name}` is declared more than once")
    if body.record and name in body.record.prototypes:
        raise Unsure(f"`{name}` is declared more than once")
    calls = list(w.types.calls(function, body, paths))
    spans = [call.span for _, call in calls]
    return calls, all(any(path == s.path and s.start <= at < s.end for s in spans) for path, at in written)


def _calls_of_lambda(function: ir.Function, body: Body) -> list[tuple[Body, ir.Call | ir.Launch]]:
    holder = body.parent(body.parent(function))
    if isinstance(holder, ir.Call) and holder.callee is body.parent(function):
        return [(body, holder)]
    if isinstance(holder, ir.Variable) and holder.type == ir.AUTO:
        users = [(use, body.parent(use)) for use in body.uses[holder.slot]]
        calls = [user for use, user in users if isinstance(user, ir.Call) and user.callee is use]
        if len(calls) == len(users):
            return [(body, call) for call in calls]
    raise Unsure("the lambda is handed to other code, which depends on its type")


def _users(w: Widening, function: ir.Function, body: Body) -> list[str]:
    """The files whose mentions of the name may mean this function."""
    code, path, head = w.draft.code, function.span.path, _head(w, function)
    is_own = function.internal or function.inline or bool(body.record)
    if re.search(r"\b(?:virtual|override)\b", head):
        raise Unsure(f"`{function.name}` is virtual")
    if code.is_source(path) and not is_own and (function.kind == "host" or function.exported):
        raise Unsure(f"other files may declare `{function.name}`")
    if function.kind == "kernel" and re.search(r'extern\s*"C"', code.text(path)[: function.span.start + len(head)]):
        raise Unsure(f"`{function.name}` may be launched by its name, with packed arguments")
    if not w.draft.context.thorough:
        return [path]
    word = body.record.name if body.record and function.name.startswith("operator") else function.name
    return code.users(word, path) if is_own else sorted({path, *code.mentions(word)})


def _head(w: Widening, function: ir.Function) -> str:
    return w.draft.context.style(function.span.path).code[function.span.start : function.span.end].partition("{")[0]
