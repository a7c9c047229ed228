"""Edits the uses of macros, whose arguments may be any fragment of code. An unknown macro is judged by its shape."""

from __future__ import annotations

import re

from cudaidxlint.frontends.cpp import repair, repair_declarations, repair_expressions, shapes
from cudaidxlint.frontends.cpp.editor import Editor
from cudaidxlint.frontends.cpp.shapes import STATEMENTS, looks_like_macro
from cudaidxlint.source.tokens import is_word

_OPENS_STATEMENT = shapes.words("if for while do switch try using return")
_DISPATCH = re.compile("DISPATCH|SWITCH|VISIT")
_OF_INDICES = re.compile("(?:^|_)(?:INDEX|INDICES|IDX|ID|OFFSETS?)_?D?TYPES?(?:_|$)")
_ELEMENT_TYPE = re.compile(r"d?type\b", re.IGNORECASE)


def item(editor: Editor, start: int, end: int, place: repair.Place) -> int:
    """A macro that is a statement, a loop head or a declaration by itself. Returns 0 where none stands."""
    tokens, texts = editor.tokens, editor.texts
    name, inside = texts[start], place.kind == "block"
    known = name in editor.around.macros and name not in editor.around.wrappers
    if texts[start + 1] != "(":
        return _bare(editor, start, end, known, inside)
    after = tokens.after(start + 1)
    if inside:
        return _statement(editor, start, after, end, known)
    if not (known or looks_like_macro(name)) or place.scope[-1:] == (name,):
        return 0
    if editor.mode == "header":
        return after
    if known:
        arguments(editor, start + 1)
        return repair_declarations.parameters(editor, after) if texts[after] == "(" else after
    return _unknown_definition(editor, start, after)


def _bare(editor: Editor, start: int, end: int, known: bool, inside: bool) -> int:
    name, following = editor.texts[start : start + 2]
    alone = following in STATEMENTS or (start + 1 == end and editor.mode != "macro") or name in editor.around.complete
    own_line = "\n" in editor.tokens.gaps[start + 1] and is_word(following) and "_" in name
    own_line = own_line and (inside or following in editor.around.macros or "NAMESPACE" in name)
    heads = following == "{" and (known or (inside and repair_expressions.holds_statements(editor, start + 1)))
    likely = known or looks_like_macro(name) or following in _OPENS_STATEMENT
    if not likely or not (alone or own_line or heads):
        return 0
    if not known:
        editor.blank(start, start + 1)
    elif following in STATEMENTS:
        editor.names.attributes[name] = False
    return start + 1


def _statement(editor: Editor, start: int, after: int, end: int, known: bool) -> int:
    texts = editor.texts
    following, likely = texts[after], known or looks_like_macro(texts[start])
    unknown = likely and not known and texts[start] not in editor.around.wrappers
    if unknown and following == ";" and _declares(editor, start, after):
        return after
    complete = is_word(following) or following in ("{", "}", "++", "--") or (after == end and editor.mode != "macro")
    if not (complete and (likely or following == "{")):
        return 0
    if not known and "IF" in texts[start].split("_") and _has_else(editor, after, end):
        editor.out[start] = "if"
        return repair_expressions.group(editor, start + 1)
    repair_expressions.scan(editor, start, after)
    if not known:
        editor.wrap(start, after, *(("while(", ")") if following == "{" else ("", ";")))
    return after


def _has_else(editor: Editor, start: int, end: int) -> bool:
    tokens, texts = editor.tokens, editor.texts
    return texts[start] != "else" and texts[tokens.after(shapes.find(tokens, start, end, (";", "{")))] == "else"


def _declares(editor: Editor, start: int, after: int) -> bool:
    """`ASSIGN(T x, value);` becomes `T x = ASSIGN(value);`."""
    first = next(shapes.split(editor.tokens, start + 2, after - 1), None)
    if first is None or editor.texts[first[1]] != "," or not is_parameter(editor, *first):
        return False
    repair_declarations.declaration(editor, *first, repair.BLOCK)
    repair_expressions.scan(editor, first[1] + 1, after - 1)
    editor.blank(start, start + 2)
    editor.out[first[1]] = f"={editor.texts[start]}("
    return True


def _unknown_definition(editor: Editor, start: int, after: int) -> int:
    """`TEST(a, b) {…}` and `IMPLEMENT(name)(parameters) {…}` define functions. Other such macros are left out."""
    tokens, texts = editor.tokens, editor.texts
    body = tokens.after(after) if texts[after] == "(" else after
    editor.blank(start, after)
    if texts[body] == "{":
        name = "_".join(filter(is_word, texts[start + 2 : after])) or "anonymous"
        editor.out[start] = f"void __AS_FUNCTION({name})" + "()" * (body == after)
        if body > after:
            repair_declarations.parameters(editor, after)
        return body
    return after


def arguments(editor: Editor, opening: int) -> int:
    """The arguments of a call or of a macro, which may also be types, parameters and statements."""
    tokens, texts = editor.tokens, editor.texts
    closing, callee = tokens.partner[opening], texts[opening - 1]
    expanded = callee in editor.around.macros and callee not in editor.around.wrappers
    if not expanded and not looks_like_macro(callee) and not callee.startswith("__builtin_"):
        return repair_expressions.group(editor, opening)
    for start, end in shapes.split(tokens, opening + 1, closing):
        if _opens_statements(editor, start, end, closing):
            repair.block(editor, start, closing)
            if not expanded:
                editor.wrap(start, closing, "({", ";})")
            break
        if not expanded:
            _operand(editor, start, end, callee in editor.around.wrappers)
        elif is_parameter(editor, start, end):
            _parameter(editor, start, end)
        else:
            repair_expressions.scan(editor, start, end)
    if not expanded and (alias := _index_alias(editor, opening)):
        editor.names.types.add(alias)
        editor.wrap(opening - 1, closing + 1, f"({{using {alias}=int;", ";})")
    return tokens.after(opening)


def _index_alias(editor: Editor, opening: int) -> str:
    """The alias of an unknown macro that dispatches on the type of a tensor of indices, and so also on `int`."""
    tokens, texts, callee = editor.tokens, editor.texts, editor.texts[opening - 1]
    if not (_DISPATCH.search(callee) and _OF_INDICES.search(callee)):
        return ""
    given = list(shapes.split(tokens, opening + 1, tokens.partner[opening]))
    if len(given) < 2 or not _ELEMENT_TYPE.search(tokens.join(*given[0])):
        return ""
    body = texts[given[-1][0] : given[-1][1]]
    names = [texts[start] for start, end in given[1:-1] if end == start + 1]
    return next((name for name in (*names, "index_t") if shapes.is_name(name) and name in body), "")


def _opens_statements(editor: Editor, start: int, end: int, closing: int) -> bool:
    """Whether the arguments from this one on are statements, which may hold commas of their own."""
    tokens, texts = editor.tokens, editor.texts
    if (texts[start] in _OPENS_STATEMENT and end > start + 1) or shapes.find(tokens, start, end, (";",)) < end:
        return True
    head = shapes.head(tokens, start, end)
    if len(head.names) + head.scalar < 2 or not head.names:
        return False
    if texts[head.end] == "=":
        return end == closing or shapes.find(tokens, end, closing, (";",)) < closing
    return (bool(head.keywords) or not head.pointer) and shapes.find(tokens, end, closing, (";",)) < closing


def _operand(editor: Editor, start: int, end: int, wrapper: bool) -> None:
    """An argument of a macro that stays a call. What is no expression is quoted, or made into one."""
    tokens, texts = editor.tokens, editor.texts
    head = shapes.head(tokens, start, end)
    whole = head.end == end and (texts[end - 1] in shapes.POINTERS or len(head.names) == 1 - head.scalar)
    whole = whole and (bool(head.names) or head.scalar)
    typed = whole and (bool(head.keywords) or not wrapper or repair_expressions.names_type(editor, *head.names[0]))
    if typed or is_parameter(editor, start, end):
        editor.mark("__AS_NAME", start, end)
    elif texts[start] == "(" and tokens.after(start) == end and repair_expressions.holds_statements(editor, start):
        repair.block(editor, start + 1, end - 1)
        editor.out[start], editor.out[end - 1] = "({", ";})"
    else:
        repair_expressions.scan(editor, start, end)
        if texts[start] == "{" and repair_expressions.holds_statements(editor, start):
            editor.wrap(start, end, "(", ")")


def is_parameter(editor: Editor, start: int, end: int) -> bool:
    """Whether some tokens are a type and a name, and cannot be an expression."""
    texts, macros = editor.texts, editor.around.macros
    if end < start + 2 or not shapes.is_name(texts[end - 1]):
        return False
    if texts[start] in ("typename", "class") and end == start + 2:
        return True
    head = shapes.head(editor.tokens, start, end)
    if head.end < end or len(head.names) + head.scalar != 2 or head.names[-1] != (end - 1, end):
        return False
    if head.keywords:
        return True
    if head.pointer:
        lopsided = bool(editor.tokens.gaps[head.pointer]) != bool(editor.tokens.gaps[end - 1])
        return lopsided and repair_expressions.names_type(editor, *head.names[0])
    return texts[start] not in macros and texts[end - 1] not in macros


def _parameter(editor: Editor, start: int, end: int) -> None:
    if editor.texts[start] in ("typename", "class") and end == start + 2:
        editor.names.types.add(editor.texts[start + 1])
    else:
        repair_declarations.parameter(editor, start, end)


def parameter_list(editor: Editor) -> bool:
    """Edits a macro's body if it is a list of parameters, and says whether it is."""
    tokens = editor.tokens
    if "," not in editor.texts or ";" in editor.texts or "(" in editor.texts[:2]:
        return False
    items = list(shapes.split(tokens, 0, tokens.count, typed=True))
    if sum(is_parameter(editor, *each) for each in items) < 2:
        return False
    for start, end in items:
        _parameter(editor, start, end)
    return True
