"""Widens what other code can see: parameters, results and fields. None of it is safe."""

from __future__ import annotations

import re
from collections.abc import Iterable
from functools import lru_cache

from cudaidxlint.fixes import spelling
from cudaidxlint.fixes.body import Body
from cudaidxlint.fixes.code import Definition
from cudaidxlint.fixes.splices import Unsure
from cudaidxlint.fixes.widening import Reach, Widening
from cudaidxlint.ir import nodes as ir

_STATEMENT_WORDS = frozenset({"return", "else", "do", "define"})


def parameter(
    w: Widening, function: ir.Function, body: Body, variable: ir.Variable, reach: Reach, homes: Iterable[str]
) -> None:
    _require_one_declaration(w, function, body, homes)
    if isinstance(variable.type, ir.Named) and variable.type.name in body.template_parameters():
        raise Unsure(f"the type of `{variable.name}` is a template parameter")
    w.draft.cautions.append(f"it changes the signature of `{function.name or 'a lambda'}`")
    w.variable(variable, body, reach, True)


def result(w: Widening, function: ir.Function, body: Body) -> None:
    _require_one_declaration(w, function, body, ())
    path, start, end, macro = function.span
    tokens = spelling.tokens_of(w.draft, path, start, function.params[0].span.start if function.params else end)
    names = [at for at in range(tokens.count) if tokens.texts[at : at + 2] == [function.name, "("]]
    if macro or not names or not (found := spelling.type_before(tokens, names[0])):
        raise Unsure("the function's result type cannot be edited")
    if w.draft.code.text(path)[found[0] : found[1]] == "auto":
        raise Unsure("the function's result type cannot be edited")
    spelling.retype(w.draft, ir.Span(path, *found), not isinstance(function.result, ir.Int) or function.result.signed)
    w.draft.cautions.append(f"it changes the signature of `{function.name}`")
    w.draft.summary.append(f"return 64 bits from `{function.name}`")
    for user, call in _nodes_near(w, {path}, function.name):
        if isinstance(call, ir.Call) and any(each.function is function for each in w.types.callees(call.callee, user)):
            w.flow(call, user, Reach.MAY_PASS, not isinstance(function.result, ir.Int) or function.result.signed)


def field(w: Widening, target: ir.Expr, body: Body) -> None:
    member = target.base if isinstance(target, ir.Index) else target
    fields = w.types.fields(member, body) if isinstance(member, ir.Member) else []
    if len(fields) != 1:
        raise Unsure(f"`{w.draft.code.quote(target.span)}` has 32 bits, and is no variable or field that we can edit")
    declared = fields[0][1]
    kind = declared.type.of if isinstance(declared.type, ir.Array) else declared.type
    style = w.draft.context.style(declared.span.path)
    if not isinstance(kind, ir.Int) or declared.storage != "auto":
        raise Unsure(f"the type of the field `{declared.name}` cannot be edited")
    if id(declared) in w.draft.wide:
        return
    if style.before(declared.span.start) == "," or not style.code[declared.span.end :].lstrip().startswith(";"):
        raise Unsure(f"the field `{declared.name}` is declared together with others")
    w.draft.wide[id(declared)] = kind.signed
    spelling.retype(w.draft, spelling.declared_type(w.draft, declared), kind.signed)
    w.draft.cautions.append(f"it changes the field `{declared.name}`")
    w.draft.summary.append(f"declare `{declared.name}` as {w.draft.wide_name(declared.span.path, kind.signed)}")
    for user, node in _nodes_near(w, {declared.span.path, target.span.path}, declared.name):
        if isinstance(node, ir.Member) and any(each is declared for _, each in w.types.fields(node, user)):
            read = node if kind is declared.type else user.parent(node)
            if not isinstance(read, ir.Member | ir.Index):
                raise Unsure(f"the array `{declared.name}` is used as a pointer")
            w.flow(read, user, Reach.MAY_PASS, kind.signed)


def _nodes_near(w: Widening, paths: set[str], word: str) -> list[tuple[Body, object]]:
    code = w.draft.code
    definitions: list[Definition] = [each for path in sorted(paths) for each in code.definitions(path)]
    bodies = [code.body(each) for each in definitions if word in code.quote(each.function.span)]
    return [(body, node) for body in bodies for node in body.nodes]


def _require_one_declaration(w: Widening, function: ir.Function, body: Body, homes: Iterable[str]) -> None:
    """A prototype or an explicit instantiation would no longer match."""
    if not function.name:
        return
    path = function.span.path
    is_source = path.endswith((".cu", ".cpp", ".cc", ".cxx", ".hip"))
    is_private = function.internal or body.record or re.search(r"\b(?:inline|constexpr)\b", _head(w, function))
    if function.kind == "host" and is_source and not is_private:
        raise Unsure(f"other files may declare `{function.name}`")
    count = sum(_declarations(w.draft.context.style(other).code, function.name) for other in {path, *homes})
    if count > 1 or function.specializes or (function.scope and "::" + function.name in _head(w, function)):
        raise Unsure(f"`{function.name}` is declared more than once")


@lru_cache(maxsize=64)
def _declarations(code: str, name: str) -> int:
    """A pattern that starts with the name is quick to search for, so the word before it is read backwards."""
    uses = re.finditer(rf"{re.escape(name)}\s*(?:<[^;(){{}}]*>)?[\s\\]*\(", code)
    before = (re.match(r"[\s\\*&]+(\w+)", code[max(use.start() - 400, 0) : use.start()][::-1]) for use in uses)
    return sum(word[1][::-1] not in _STATEMENT_WORDS for word in before if word)


def _head(w: Widening, function: ir.Function) -> str:
    return w.draft.code.quote(function.span).partition("{")[0]
