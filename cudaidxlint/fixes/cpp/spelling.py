"""Writes the two edits of which widening is made: a cast round an operand, and another type in its place."""

from __future__ import annotations

import re

from cudaidxlint.fixes.draft import Draft
from cudaidxlint.fixes.splices import Unsure
from cudaidxlint.ir import nodes as ir
from cudaidxlint.source.tokens import Tokens, is_word

_KEYWORDS = frozenset({"unsigned", "signed", "int", "short", "long", "char"})
_QUALIFIERS = frozenset({"const", "volatile", "constexpr"})
POSTFIX = (ir.Const, ir.Builtin, ir.Local, ir.Global, ir.Member, ir.Index, ir.Call)
_REST_OF_MACRO = re.compile(r"(?:\\\r?\n|[^\r\n])*")
_DECLARATOR = re.compile(r"[\w>]\s+(?!return)\w+\s*\(\s*$")
_CLOSING = -(2**62)


def tokens_of(draft: Draft, path: str, start: int, end: int) -> Tokens:
    return Tokens.of(draft.code.text(path)[start:end], start)


def cast(draft: Draft, node: ir.Expr, name: str, *, is_lossless: bool = False) -> None:
    is_macro = not isinstance(node, ir.Builtin) and draft.code.quote(node.span) in draft.code.macros(node.span.path)
    _wrap(draft, node.span, name, isinstance(node, POSTFIX) and not is_macro, is_lossless)


def bracket(draft: Draft, span: ir.Span) -> None:
    draft.replace(span.path, span.start, span.start, "(", rank=span.start - span.end - 1)
    draft.replace(span.path, span.end, span.end, ")", rank=_CLOSING + span.end - span.start + 1)


def _wrap(draft: Draft, span: ir.Span, name: str, is_postfix: bool, is_lossless: bool = False) -> None:
    path, start, end, _ = span
    text = draft.code.text(path)
    style = draft.context.style(path)
    is_bracketed = not is_postfix and text[start - 1] + text[end : end + 1] == "()"
    if is_bracketed and style.before(start - 1) in "=*/%+-([,?:":
        start, end = start - 1, end + 1
        opening, closing = style.cast(name, False)[0][:-1], ""
    else:
        opening, closing = style.cast(name, is_postfix, is_lossless)
        if opening == f"{name}(" and _DECLARATOR.search(text, max(start - 80, 0), start):
            opening = f"static_cast<{name}>("  # `Shape s(int(n));` would declare a function.
    draft.replace(path, start, start, opening, rank=start - end)
    if closing:
        draft.replace(path, end, end, closing, rank=_CLOSING + end - start)


def settle(draft: Draft) -> None:
    """Writes what depends on all the edits together."""
    _drop_spare_casts(draft)
    _make_arguments_agree(draft)


def _drop_spare_casts(draft: Draft) -> None:
    """A later edit may have widened a variable beside the cast, or the one under it."""
    for operand, body, splices in draft.conversions:
        parent, cast_type = body.parent(operand), draft.casts[id(operand)]
        if isinstance(parent, ir.Binary) and parent.op != "<<":
            names = [each for each in (parent.left, parent.right) if each is operand or id(each) not in draft.casts]
        else:
            names = [operand]
        signs = [draft.wide.get(id(body.variables[each.slot])) for each in names if isinstance(each, ir.Local)]
        if isinstance(cast_type, ir.Int) and cast_type.signed in signs and (not cast_type.signed) not in signs:
            for splice in splices:
                draft.splices.pop(splice, None)


def _make_arguments_agree(draft: Draft) -> None:
    """Gives arguments that must agree one type by name, since `long` and `long long` differ though both are wide."""
    paths = {splice.path for splice in draft.splices}
    for arguments, body, signed in draft.agreements:
        is_one_name = len({"long long" in draft.context.style(path).wide(signed) for path in paths}) == 1
        for argument in arguments:
            path = argument.span.path
            is_known = isinstance(argument, ir.Cast) or isinstance(draft.types.of(argument, body), ir.Int)
            has_it = (
                is_known and is_one_name and draft.wide.get(id(argument)) == signed and id(argument) not in draft.casts
            )
            if not has_it and len(arguments) + (draft.wide.get(id(argument)) != signed) > 1:
                cast(draft, argument, draft.wide_name(path, signed))


def cast_in_macro(draft: Draft, operator: ir.Span, signed: bool) -> bool:
    """Casts what stands left of an operator in a `#define`, and tells whether that is in parentheses."""
    text, style = draft.code.text(operator.path), draft.context.style(operator.path)
    start = style.line_start(operator.start)
    while text[max(start - 3, 0) : start].rstrip("\r\n").endswith("\\"):
        start = style.line_start(start - 1 - (text[start - 2] == "\r"))
    tokens = tokens_of(draft, operator.path, start, operator.start)
    first = last = tokens.count - 1
    while first > 2:
        if tokens.texts[first] in (")", "]"):
            first = tokens.partner.get(first, 0)
            is_parameters = first == 3 and not tokens.gaps[first]
            if first < 3 or is_parameters or tokens.texts[first - 1] == ">":
                break
            if first > 3 and is_word(tokens.texts[first - 1]) and tokens.texts[first - 1] != "return":
                first -= 1
                continue
        elif tokens.texts[first - 1] in (".", "->", "::"):
            first -= 2
            continue
        binds_tighter = "*/%~!&" + ("" if text[operator.start] == "*" else "+-")
        if tokens.texts[first - 1] in binds_tighter or (
            tokens.texts[first - 1] == ")" and tokens.partner[first - 1] != 3
        ):
            break
        span = ir.Span(operator.path, tokens.starts[first], tokens.end(last))
        is_bracketed = tokens.texts[first] == "(" and tokens.partner[first] == last
        if is_bracketed and not tokens.gaps[first + 1]:
            span = span._replace(start=span.start + 1, end=span.end - 1)
        _wrap(draft, span, draft.wide_name(operator.path, signed), span.end == tokens.end(last))
        return is_bracketed
    raise Unsure("the arithmetic is written in a macro")


def type_before(tokens: Tokens, name: int) -> tuple[int, int] | None:
    """The bytes of the integer type that stands before a declared name, without its qualifiers."""
    texts, last = tokens.texts, name - 1
    while last >= 0 and (texts[last] in _QUALIFIERS or (texts[last].startswith("__") and is_word(texts[last - 1]))):
        last -= 1
    if last < 0 or not is_word(texts[last]):
        return None
    first = last
    while first > 0 and texts[first] in _KEYWORDS and texts[first - 1] in _KEYWORDS:
        first -= 1
    while first > 0 and texts[first - 1] == "::":
        first -= 2 if first > 1 and is_word(texts[first - 2]) and texts[first - 2] not in _QUALIFIERS else 1
    first -= first > 0 and texts[first - 1] == "typename"
    if ">" in texts[max(first - 1, 0) : first] and texts[first] == "::":
        return None
    if texts[last] in _KEYWORDS and not _KEYWORDS.isdisjoint(texts[max(first - 2, 0) : first]):
        return None if texts[first - 1] in _QUALIFIERS else (tokens.starts[first], tokens.end(last))
    return tokens.starts[first], tokens.end(last)


def declared_type(draft: Draft, variable: ir.Variable) -> ir.Span:
    """Where the type of a declaration's first variable is written."""
    path, start, end, macro = variable.span
    if macro:
        rest = _REST_OF_MACRO.match(draft.code.text(macro.path), macro.start)
        assert rest
        path, start, end = macro.path, macro.start, rest.end()
    tokens = tokens_of(draft, path, start, end)
    texts = tokens.texts[: tokens.count]
    names = [at for at, text in enumerate(texts) if (tokens.texts[at + 1] in "=;" if macro else text == variable.name)]
    if not names or not (found := type_before(tokens, names[0])):
        raise Unsure(f"the type of `{variable.name}` cannot be edited")
    return ir.Span(path, *found)


def retype(draft: Draft, place: ir.Span, signed: bool) -> None:
    name = draft.wide_name(place.path, signed)
    if any(splice[:3] == place[:3] and splice.text != name for splice in draft.splices):
        raise Unsure("one declaration would have to be both signed and unsigned")
    draft.replace(place.path, place.start, place.end, name)


def retype_cast(draft: Draft, node: ir.Cast, signed: bool) -> None:
    path, start, end, macro = node.span
    tokens = tokens_of(draft, path, start, max(min(end, node.operand.span.start), start))
    texts = tokens.texts
    if texts[0] == "static_cast" and ">" in texts:
        found = type_before(tokens, texts.index(">")) if texts.count("<") == 1 else None
    elif texts[0] == "(":
        found = type_before(tokens, tokens.partner[0])
    elif texts[1] == "(" and " " in (name := draft.context.style(path).wide(signed)):
        return draft.replace(path, start, tokens.end(0), f"({name})")
    else:
        opening = next((at for at, text in enumerate(texts) if text in ("(", "{")), 0)
        found = None if " " in draft.context.style(path).wide(signed) else type_before(tokens, opening)
    if macro or not found:
        raise Unsure("the type of a cast cannot be edited")
    return retype(draft, ir.Span(path, *found), signed)
