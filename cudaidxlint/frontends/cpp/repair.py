"""Edits an in-memory copy of the source so that clang keeps every statement, whatever headers are missing.

Clang drops what it cannot check, so the copy leaves it little to check: every class is one arithmetic stand-in, every
function and unknown name is a dependent value, and a qualified or templated name is quoted for us to read back.

    at::Tensor t = in.to<float>();    ->    __AS_TYPE(at::Tensor) t = in[__AS_NAME(.to<float>)]();
    k<T><<<grid, 256>>>(t);           ->    __AS_NAME(k<T>)(__launch, grid, 256)(t);
"""

from __future__ import annotations

import re
from typing import Literal, NamedTuple

from cudaidxlint.frontends.cpp import repair_declarations, repair_expressions, repair_macros, shapes
from cudaidxlint.frontends.cpp.editor import Editor
from cudaidxlint.frontends.cpp.shapes import STATEMENTS, is_name
from cudaidxlint.source.tokens import is_word


class Place(NamedTuple):
    kind: Literal["namespace", "class", "block"]
    scope: tuple[str, ...] = ()


FILE = Place("namespace")
BLOCK = Place("block")

_REGISTERS = {"tid": "threadIdx", "ntid": "blockDim", "ctaid": "blockIdx", "nctaid": "gridDim"}
_READS_A_REGISTER = re.compile(r'"\s*mov\.[usb]32\s+%0,\s*%%?(n?tid|n?ctaid)\.([xyz])\s*;[^%]*"')


def block(editor: Editor, start: int, end: int, place: Place = BLOCK) -> None:
    """A control statement's head is an item of its own, so only brackets make this recurse."""
    while start < end:
        start = max(item(editor, start, end, place), start + 1)


def item(editor: Editor, start: int, end: int, place: Place) -> int:
    tokens, texts = editor.tokens, editor.texts
    text = texts[start]
    if text == ";":
        return start + 1
    if text == "[" == texts[start + 1] and place.kind == "block":
        editor.blank(start, tokens.after(start))
        return tokens.after(start)
    if text in ("_Pragma", "__pragma") and texts[start + 1] == "(":
        editor.blank(start, tokens.after(start + 1))
        return tokens.after(start + 1)
    if text == "export":
        editor.blank(start, start + 1)
        return start + 1
    if text == "{":
        if editor.mode != "header":
            block(editor, start + 1, tokens.partner[start])
        return tokens.after(start)
    if text in STATEMENTS:
        return _keyword(editor, start, end, place)
    if text == "extern" and texts[start + 1][:1] == '"':
        if texts[start + 2] != "{":
            editor.blank(start, start + 2)
            return start + 2
        editor.c_linkage += [range(start, tokens.partner[start + 2])] * (texts[start + 1] == '"C"')
        block(editor, start + 3, tokens.partner[start + 2], place)
        return tokens.after(start + 2)
    if (text, texts[start + 1]) in (("extern", "template"), ("inline", "namespace")):
        editor.blank(start, start + 1)
        return start + 1
    if text == "extern" and texts[start + 1] in editor.around.macros and texts[start + 2] == "(":
        return start + 1
    if is_name(text):
        if texts[start + 1] == ":" and place.kind == "block":
            return start + 2
        if after := repair_macros.item(editor, start, end, place):
            return after
    if after := repair_declarations.declaration(editor, start, end, place):
        return after
    if place.kind == "block":
        return repair_expressions.statement(editor, start, end)
    return discard(editor, start, end)


def discard(editor: Editor, start: int, end: int) -> int:
    """Leaves out everything up to the next `;`, or up to the end of the next braces."""
    after = min(editor.tokens.after(shapes.find(editor.tokens, start, end, (";", "{"))), end)
    editor.blank(start, after)
    return after


def _keyword(editor: Editor, start: int, end: int, place: Place) -> int:
    tokens, texts = editor.tokens, editor.texts
    text = texts[start]
    if text == "namespace":
        return _namespace(editor, start, end, place)
    if text == "using":
        return repair_declarations.using(editor, start, end, place)
    if text == "template":
        return repair_declarations.template(editor, start, end, place)
    if text == "static_assert":
        after = tokens.after(start + 1)
        editor.blank(start, after)
        return after
    if text in ("public", "private", "protected"):
        editor.out[start] = "public"
        editor.sealing = text == "private" and not editor.has_friends
        return start + 2
    if editor.mode == "header":
        return start + 1
    if text == "return":
        editor.out[start] = "__return" if texts[start + 1] in (";", "") else "__return="
        return repair_expressions.statement(editor, start + 1, end)
    if text == "case":
        return repair_expressions.scan(editor, start + 1, end, (":", ";")) + 1
    if text in ("default", "goto"):
        return start + 2
    if text in ("asm", "__asm__", "__asm"):
        return _assembly(editor, start, end)
    return _control(editor, start)


def _control(editor: Editor, start: int) -> int:
    tokens, texts = editor.tokens, editor.texts
    text, opening = texts[start], start + 1
    if text == "if" and "consteval" in texts[opening : opening + 2]:
        after = shapes.find(tokens, opening, tokens.count, ("{",))
        editor.blank(opening, after)
        editor.out[opening] = "(__opaque())"
        return after
    if text == "if" and is_word(texts[opening]) and texts[opening + 1] == "(":
        editor.blank(opening, opening + 1)
        opening += 1
    if texts[opening] != "(" or text in ("else", "do"):
        return opening
    closing = tokens.partner[opening]
    if text == "catch":
        editor.blank(opening + 1, closing)
        editor.out[opening] = "(int"
    elif text == "for":
        _for(editor, opening, closing)
    else:
        semicolon = shapes.find(tokens, opening + 1, closing, (";",))
        if semicolon < closing:
            block(editor, opening + 1, semicolon + 1)
        first = semicolon + 1 if semicolon < closing else opening + 1
        declares = texts[shapes.head(tokens, first, closing).end] == "="
        if not (declares and repair_declarations.declaration(editor, first, closing, BLOCK)):
            repair_expressions.scan(editor, first, closing)
    return tokens.after(opening)


def _for(editor: Editor, opening: int, closing: int) -> None:
    """Fills the empty clauses, which libclang would not tell apart, and turns a range into an initialiser."""
    tokens, texts = editor.tokens, editor.texts
    first = shapes.find(tokens, opening + 1, closing, (";",))
    if first == closing:
        _range(editor, opening + 1, closing)
        return
    block(editor, opening + 1, first + 1)
    if shapes.find(tokens, first + 1, closing, (";",)) == closing and _range(editor, first + 1, closing):
        # `for (a; b : c)` runs once for `a`, as an `if` does.
        editor.out[opening - 1], editor.out[first] = "if", ";true) for("
        return
    repair_expressions.scan(editor, first + 1, closing)
    for index in (opening, first, shapes.find(tokens, first + 1, closing, (";",))):
        if index < closing and texts[index + 1] in (";", ")"):
            editor.out[index] += "__none"


def _range(editor: Editor, start: int, closing: int) -> bool:
    colon = shapes.find(editor.tokens, start, closing, (":",))
    if colon == closing or not repair_declarations.declaration(editor, start, colon, BLOCK):
        return False
    repair_expressions.scan(editor, colon + 1, closing)
    editor.wrap(colon + 1, closing, "__range(", ");;")
    editor.out[colon] = "="
    return True


def _assembly(editor: Editor, start: int, end: int) -> int:
    """Keeps the operands alone: `asm("…" : "=r"(a) : "r"(b))` becomes `((a) = __none, (b), __none)`."""
    tokens, texts = editor.tokens, editor.texts
    opening = shapes.find(tokens, start, end, ("(", ";"))
    if texts[opening] != "(":
        return opening
    editor.blank(start, opening)
    index, closing = opening + 1, tokens.partner[opening]
    register = _READS_A_REGISTER.fullmatch(texts[index])
    output = f"=__AS_NAME({_REGISTERS[register[1]]}.{register[2]})," if register else "=__opaque(),"
    while index < closing:
        after = tokens.after(index)
        if texts[index] == "(" and texts[index - 1][:1] == '"':
            repair_expressions.group(editor, index)
            editor.out[after - 1] += output if texts[index - 1][1] in "=+" else ","
        else:
            editor.blank(index, after)
        index = after
    editor.out[closing] = "__none)"
    return tokens.after(opening)


def _namespace(editor: Editor, start: int, end: int, place: Place) -> int:
    tokens, texts = editor.tokens, editor.texts
    opening = shapes.find(tokens, start, end, ("{", "=", ";"))
    if texts[opening] == "=":
        stop = shapes.find(tokens, opening, end, (";",))
        editor.names.namespace_aliases[texts[start + 1]] = "".join(texts[opening + 1 : stop]).lstrip(":")
    if texts[opening] != "{":
        return discard(editor, start, end)
    closing = tokens.partner[opening]
    editor.kept += range(start, opening + 1), range(closing, closing + 1)
    editor.hidden += [range(opening, closing)] * repair_declarations.hides(texts[start:opening])
    names = tuple(texts[i] for i in range(start + 1, opening) if is_name(texts[i]) and texts[i + 1] != "(")
    editor.names.namespaces.update(names)
    for index in range(start + 1, opening):
        if is_name(texts[index]):
            editor.out[index] = f"__AS_NAMESPACE({texts[index]})" if texts[index + 1] in ("::", "{") else " "
        elif texts[index] != "::":
            editor.out[index] = " "
    block(editor, opening + 1, closing, Place("namespace", place.scope + names))
    return tokens.after(opening)
