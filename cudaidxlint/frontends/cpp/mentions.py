"""Finds the templates that a file instantiates without a call: in registrations, tables, factories and aliases."""

from __future__ import annotations

from bisect import bisect_left
from collections.abc import Iterable, Iterator

from cudaidxlint.frontends.cpp import shapes
from cudaidxlint.frontends.cpp.headers import Headers
from cudaidxlint.frontends.cpp.phrases import Phrase
from cudaidxlint.frontends.cpp.scopes import Scope
from cudaidxlint.ir import nodes as ir
from cudaidxlint.ir.walk import walk
from cudaidxlint.source.tokens import Tokens

_DEEPEST = 4
"""Macros within macros."""
_FACTORIES = shapes.words("new make_unique make_shared")
_UNKNOWN = "__unknown"


def instantiations(
    unit: ir.Unit, tokens: Tokens, headers: Headers, scope: Scope, initialisers: Iterable[ir.Expr]
) -> tuple[ir.Instantiation, ...]:
    """Those that give a template an integer type. `initialisers` are those of the file's global variables."""
    registrations = [each.body for each in unit.functions if each.name == "__registration"]
    unused = [each.type for each in unit.aliases if not each.template and tokens.texts.count(each.name) == 1]
    unused += [base for each in unit.records if tokens.texts.count(each.name) == 1 for base in each.bases]
    start = ir.Span(unit.path, 0, 0)
    named: list[object] = [*unused, *walk((*initialisers, *registrations))]
    scope.path = ()
    for text in dict.fromkeys(_written(unit, tokens, headers)):
        phrase = Phrase(text, scope, start)
        if parts := phrase.attempt(phrase.parts):
            named.append(scope.type(parts) if scope.names_type(parts) else scope.value(parts, start))
    found = {(each.of.name, each.of.args): each.of for each in unit.instantiations}
    explicit = len(found)
    for each in named:
        is_own = isinstance(each, ir.Named | ir.Global) and (each.home if isinstance(each, ir.Named) else each.homes)
        if is_own and isinstance(each, ir.Named | ir.Global) and any(map(_is_index_type, each.args)):
            found.setdefault((each.name, each.args), each)
    # A task names an instantiation by where it starts, so each gets an offset at which no function does.
    end = tokens.end(tokens.count - 1)
    added = list(found.values())[explicit:]
    return tuple(ir.Instantiation(each, ir.Span(unit.path, end + at, end + at)) for at, each in enumerate(added))


def _is_index_type(argument: object) -> bool:
    return isinstance(argument, ir.Int) and argument.bits >= 32


def _written(unit: ir.Unit, tokens: Tokens, headers: Headers) -> Iterator[str]:
    """The names with template arguments in the macro calls between definitions, and those that a factory returns."""
    texts, index = tokens.texts, 0
    spans = [each.span for each in unit.functions if each.name != "__registration"]
    spans += [each.span for each in unit.records]
    ranges = sorted((bisect_left(tokens.starts, span.start), bisect_left(tokens.starts, span.end)) for span in spans)
    for first, after in (*ranges, (tokens.count, 0)):
        for at in range(index, first):
            if texts[at + 1] == "(" and shapes.looks_like_macro(texts[at]):
                call = Tokens.of(tokens.join(at, shapes.find(tokens, at, first, (";", "{"))))
                yield from _in_macros(call, headers, _DEEPEST)
        index = max(index, after)
    for at in [at for at, text in enumerate(texts) if text in _FACTORIES and "return" in texts[max(at - 3, 0) : at]]:
        start = at + 1 + (texts[at + 1] == "<")
        yield tokens.join(start, shapes.name_end(tokens, start, typed=True))


def _in_macros(tokens: Tokens, headers: Headers, depth: int) -> Iterator[str]:
    """Expands the main file's macros roughly. One that is only handed to another gets unknown arguments."""
    texts = tokens.texts
    for at, text in enumerate(texts):
        if texts[at + 1 : at + 2] == ["<"] and any(path[0] != "<" for path, _ in headers.declared(text)):
            yield tokens.join(at, shapes.name_end(tokens, at, typed=True))
        own = [macro for path, macro in headers.macros(text) if path == headers.main] if depth else []
        for macro in own[:1]:
            ranges = shapes.split(tokens, at + 2, tokens.partner[at + 1], typed=True) if texts[at + 1] == "(" else ()
            given = dict.fromkeys(macro.parameters, _UNKNOWN)
            given.update(zip(macro.parameters, (tokens.join(*each) for each in ranges), strict=False))
            body = macro.tokens
            words = (" " * bool(body.gaps[i]) + given.get(word, word) for i, word in enumerate(body.texts))
            yield from _in_macros(Tokens.of("".join(words)), headers, depth - 1)
