"""Edits expressions so that clang has nothing to look up or check in them, and therefore nothing to drop."""

from __future__ import annotations

from collections.abc import Container

from cudaidxlint.frontends.cpp import repair, repair_declarations, repair_macros, shapes
from cudaidxlint.frontends.cpp.editor import Editor
from cudaidxlint.frontends.cpp.shapes import CASTS, LAUNCH, SCALARS, STATEMENTS, is_name, words
from cudaidxlint.source.tokens import is_word

BUILTINS = ("threadIdx", "blockIdx", "blockDim", "gridDim")

_UNEVALUATED = words("sizeof alignof __alignof__ __alignof typeid noexcept offsetof")
_SPECIAL = words("( [ { . -> :: <<< this new delete typename operator decltype requires ...") | _UNEVALUATED | {"<< <"}
_ARITHMETIC = SCALARS | words("size_t int32_t uint32_t int64_t uint64_t")
_AFTER_NAME = words("( { < ::")
_STATEMENT_END = STATEMENTS - {"template"} | {";"}
_DECLARATOR_END = _STATEMENT_END | {","}


def statement(editor: Editor, start: int, end: int) -> int:
    """Returns the index of the `;`, or of the keyword with which the next statement starts."""
    return scan(editor, start, end, _STATEMENT_END)


def initialiser(editor: Editor, start: int, end: int) -> int:
    return scan(editor, start, end, _DECLARATOR_END)


def scan(editor: Editor, index: int, end: int, stops: Container[str] = ()) -> int:
    texts = editor.texts
    while index < end:
        text = texts[index]
        if text in stops:
            return index
        if text in _SPECIAL:
            index = _special(editor, index, end)
        elif texts[index + 1] in _AFTER_NAME and is_name(text):
            index = _name(editor, index)
        else:
            index += 1
    return end


def _special(editor: Editor, index: int, end: int) -> int:
    tokens, texts = editor.tokens, editor.texts
    text = texts[index]
    if text == "(":
        return _parentheses(editor, index)
    if text == "[":
        return _square(editor, index, end)
    if text == "{":
        return _braces(editor, index)
    if text in (".", "->"):
        return _member(editor, index)
    if text in LAUNCH:
        return _launch(editor, index, end)
    if text == "new":
        return _new(editor, index, end)
    if text in _UNEVALUATED:
        opening = index + 1 + (texts[index + 1] == "...")
        after = tokens.after(opening)
        if texts[opening] == "(" and not _ARITHMETIC.issuperset(texts[opening + 1 : after - 1]):
            editor.mark("__AS_NAME", index, after)
        return after
    if text in ("this", "requires"):
        editor.out[index] = "__this" if text == "this" else "__opaque()"
    elif text == "...":
        # Clang cannot see the packs in a mark, so it sees none at all.
        folded = not (is_word(texts[index - 1]) or texts[index - 1] in (")", "]", ">", "}"))
        if folded or texts[index + 1] in (")", ",", "}"):
            editor.out[index] = "__opaque()" if folded else ",__expand"
    elif text == "typename":
        editor.blank(index, index + 1)
    elif text == "delete":
        after = index + 1 + 2 * (texts[index + 1] == "[")
        editor.blank(index, after)
        return after
    else:
        return _name(editor, index)
    return index + 1


def _name(editor: Editor, start: int) -> int:
    tokens, texts = editor.tokens, editor.texts
    end = shapes.name_end(tokens, start)
    if end == start:
        return start + 1
    if texts[end] == "{" and not holds_statements(editor, end):
        return _braced(editor, start, end, end)
    if texts[start] == "static_cast" and _ARITHMETIC.issuperset(texts[start + 2 : end - 1]):
        return group(editor, end) if texts[end] == "(" else end
    checked = texts[start] in editor.around.wrappers or texts[start].startswith("__builtin_")
    checked = checked or (
        editor.is_type(texts[start]) and texts[start] not in _ARITHMETIC and texts[start] not in editor.around.macros
    )
    if end > start + 1 or (texts[end] == "(" and checked):
        editor.mark("__AS_NAME", start, end)
    if texts[end] == "[" and texts[end - 1] == ">":
        return group(editor, end)
    if texts[end] != "(":
        return end
    if texts[start] in CASTS:
        return group(editor, end)
    return repair_macros.arguments(editor, end)


def _braced(editor: Editor, start: int, end: int, opening: int) -> int:
    """The name of a type, and the list that it is made from."""
    editor.mark("__AS_NAME", start, end, "^")
    after = _braces(editor, opening)
    editor.wrap(opening, after, "(", ")")
    return after


def group(editor: Editor, opening: int) -> int:
    closing = editor.tokens.partner[opening]
    scan(editor, opening + 1, closing)
    return editor.tokens.after(opening)


def names_type(editor: Editor, start: int, end: int) -> bool:
    return editor.is_type(shapes.components(editor.tokens, start, end)[-1])


def _parentheses(editor: Editor, opening: int) -> int:
    tokens, texts = editor.tokens, editor.texts
    closing = tokens.partner[opening]
    following = texts[closing + 1]
    operand = (is_word(following) and following not in STATEMENTS and following not in ("and", "or")) or (
        following[:1].isdigit() or following in ("~", "!", "{")
    )
    if editor.mode == "macro" and following in editor.around.marked and tokens.gaps[closing + 2]:
        # The parameter of `(a) op (b)` is an operator.
        operand = operand and texts[closing + 2] != "("
    pointer = texts[closing - 1] in shapes.POINTERS or texts[closing - 1] in shapes.QUALIFIERS
    if operand or pointer or following in ("(", "-", "&", "*"):
        head = shapes.head(tokens, opening + 1, closing)
        named = head.end == closing and len(head.names) == 1 and not head.scalar
        if named and following == "{" and not head.pointer and not holds_statements(editor, closing + 1):
            # A compound literal, `(T){a, b}`, is `T{a, b}`.
            editor.blank(opening, head.names[0][0])
            editor.blank(head.names[0][1], closing + 1)
            return _braced(editor, *head.names[0], closing + 1)
        if named and (operand or pointer or head.keywords or names_type(editor, *head.names[0])):
            repair_declarations.types(editor, head, head.names)
            return closing + 1
    return group(editor, opening)


def holds_statements(editor: Editor, opening: int) -> bool:
    closing = editor.tokens.partner[opening]
    return editor.texts[opening + 1] in STATEMENTS or shapes.find(editor.tokens, opening + 1, closing, (";",)) < closing


def _braces(editor: Editor, opening: int) -> int:
    if not holds_statements(editor, opening):
        return group(editor, opening)
    repair.block(editor, opening + 1, editor.tokens.partner[opening])
    return editor.tokens.after(opening)


def _member(editor: Editor, dot: int) -> int:
    """`a.b` becomes `a[__dep].b`, whose base has no type that could lack the member.

    libclang does not name a dependent member, so it is quoted wherever the file's own text will not tell it.
    """
    texts = editor.texts
    if texts[dot - 1] in ("{", ","):
        return dot + 2
    start = dot + 1 + (texts[dot + 1] == "template")
    end = shapes.name_end(editor.tokens, start)
    if end > dot + 2 or (end > start and (editor.mode == "macro" or texts[start] in editor.around.macros)):
        editor.mark("__AS_NAME", dot, end)
        editor.wrap(dot, end, "[", "]")
    elif texts[dot - 2] not in (".", "->") and texts[dot - 1] not in ("threadIdx", "blockIdx"):
        editor.out[dot] = "[__dep]."
    return max(end, start)


def _launch(editor: Editor, opening: int, end: int) -> int:
    """`k<<<g, b>>>(a)` becomes `k(__launch, g, b)(a)`."""
    after = shapes.launch_end(editor.tokens, opening, end)
    if not after:
        return opening + 1
    scan(editor, opening + 1, after - 3)
    editor.out[opening] = "(__launch,"
    editor.out[after - 3 : after] = " ", " ", ")"
    return group(editor, after) if editor.texts[after] == "(" else after


def _new(editor: Editor, start: int, end: int) -> int:
    tokens, texts = editor.tokens, editor.texts
    after = shapes.head(tokens, tokens.after(start + 1) if texts[start + 1] == "(" else start + 1, end).end
    if after == start + 1:
        return after
    editor.mark("__AS_NAME", start, after, "[]" * (texts[after] == "["))
    while texts[after] in shapes.OPENERS:
        closed = group(editor, after)
        if texts[after] == "{":
            editor.wrap(after, closed, "(", ")")
        else:
            editor.out[after], editor.out[closed - 1] = "(", ")"
        after = closed
    return after


def _square(editor: Editor, opening: int, end: int) -> int:
    tokens, texts = editor.tokens, editor.texts
    before = texts[opening - 1]
    if is_name(before) or before in (")", "]", "this") or before[:1] == '"':
        if before != "]" and texts[opening - 2] not in (".", "->") and texts[opening + 1] not in ("]", "["):
            editor.out[opening] = "[__dep]["
        return group(editor, opening)
    captures_end = tokens.after(opening)
    body = shapes.find(tokens, captures_end, end, ("{", ";"))
    if texts[body] != "{" and (editor.mode != "macro" or texts[opening + 1] not in ("&", "=", "]")):
        return group(editor, opening)
    _lambda_head(editor, captures_end, body)
    declares = _captures(editor, opening, captures_end - 1, has_body=texts[body] == "{")
    if texts[body] != "{":
        return body
    repair.block(editor, body + 1, tokens.partner[body])
    if declares:
        editor.wrap(opening, tokens.after(body), "({", ";})")
    return tokens.after(body)


def _captures(editor: Editor, opening: int, closing: int, has_body: bool) -> bool:
    """Captures everything by reference. Init-captures become declarations before the lambda: says if there are any."""
    texts, declares = editor.texts, False
    editor.out[opening] = " "
    for start, end in shapes.split(editor.tokens, opening + 1, closing):
        sign = shapes.find(editor.tokens, start, end, ("=",))
        if has_body and sign < end and is_name(texts[sign - 1]) and texts[sign + 1 : end] != [texts[sign - 1]]:
            scan(editor, sign + 1, end)
            editor.wrap(start, end, "__auto ", ";")
            editor.out[end], declares = " ", True
        else:
            editor.blank(start, end + 1)
    editor.out[closing if declares else opening] = "[&]"
    if not declares:
        editor.out[closing] = " "
    return declares


def _lambda_head(editor: Editor, index: int, body: int) -> None:
    tokens, texts = editor.tokens, editor.texts
    while index < body:
        after = tokens.after(index)
        if texts[index] == "<":
            after = repair_declarations.template_parameters(editor, index)
        elif texts[index] == "(" and texts[index - 1] not in ("noexcept", "__attribute__"):
            repair_declarations.parameters(editor, index)
        elif texts[index] == "->":
            editor.out[index] = "->" if texts[index - 1] in (")", "mutable") else "()->"
            editor.mark("__AS_TYPE", index + 1, body)
            return
        else:
            editor.blank(index, after)
        index = after
