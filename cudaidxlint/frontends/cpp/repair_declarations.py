"""Edits declarations. Functions and classes get unique names, so clang never overloads or instantiates anything."""

from __future__ import annotations

import re
from collections.abc import Sequence

from cudaidxlint.frontends.cpp import repair, repair_expressions, repair_macros, shapes
from cudaidxlint.frontends.cpp.editor import Declared, Editor, Kind, Prototype
from cudaidxlint.frontends.cpp.shapes import Head, is_name, looks_like_macro, words

_CLASS_KEYS = ("struct", "class", "union", "enum")
_DROPPED = words("typename struct class union enum virtual explicit friend register thread_local consteval constinit")
_FAILURES = words("throw abort exit _Exit terminate")
_INLINE = words("inline __inline __inline__ __forceinline__ constexpr")
_EXPORT = re.compile(r'"C"|"default"|dllexport|[A-Z\d_]*(?:EXPORT|_API|_DLL|_PUBLIC|EXTERN_C)[A-Z\d_]*')
_HIDDEN = re.compile(r'"hidden"|"internal"|[A-Z\d_]+_(?:HIDDEN|NO_EXPORT|LOCAL)[A-Z\d_]*')
_CONDITION = re.compile("ENABLE|REQUIRE|SFINAE|_IF")
_NARROW = re.compile(r"(?:(?:un)?signed|bool|char|short|int|std|u?int(?:8|16|32)_t|[: ])+")
_STANDARD_CONCEPT = re.compile(r"(?:integral|floating_point|_as|_to|_from|able|ible|_iterator|regular)$")
_NO_BODY = (["=", "delete"], ["=", "default"])
_AFTER_VARIABLE = words("= ; , ( { [ :")


def declaration(editor: Editor, start: int, end: int, place: repair.Place) -> int:
    """Returns the index after the declaration that starts here, or 0 if none does."""
    tokens, texts = editor.tokens, editor.texts
    head = shapes.head(tokens, start, end)
    following = texts[head.end] if head.end < end else ""
    for index in range(start, head.end):
        if texts[index] == "[" == texts[index + 1]:
            editor.blank(index, tokens.after(index))
    if head.keywords and (key := next((key for key in _CLASS_KEYS[::-1] if key in head.keywords), "")):
        plain = [a for a, _ in head.names if not looks_like_macro(texts[a]) and texts[a] != "final"]
        if following in ("{", ":") and not head.pointer and len(plain) < 2:
            return _class(editor, head, key, end, place)
        if following == ";" and len(head.names) == 1 and "typedef" not in head.keywords:
            editor.names.types.add(texts[head.names[0][0]])
            return repair.discard(editor, start, end)
    if following == "[" and "auto" in head.keywords and not head.names:
        return _binding(editor, head, end)
    enclosed = following == "(" and texts[head.end + 1] in ("*", "&") and texts[head.end + 3] == ")"
    table = following == "(" and texts[head.end + 1] == "*" and texts[tokens.after(head.end)] == "("
    if (
        table
        and (bracket := shapes.find(tokens, head.end + 1, tokens.partner[head.end], ("[",))) < tokens.partner[head.end]
    ):
        return _function_table(editor, head, bracket - 1, end)
    if (
        enclosed
        and texts[head.end + 4] in ("(", "[")
        and (head.keywords or place.kind != "block" or editor.is_type(texts[start]))
    ):
        return _function_pointer(editor, head, end, place)
    shielded = following == "(" and is_name(texts[head.end + 1]) and texts[head.end + 2 : head.end + 4] == [")", "("]
    if shielded and place.kind != "block" and (head.names or head.scalar):
        editor.out[head.end] = editor.out[head.end + 2] = " "
        named = head._replace(names=[*head.names, (head.end + 1, head.end + 2)], end=head.end + 3)
        return _function(editor, named, end, place)
    if not head.names or head.names[-1][1] != head.end:
        return 0
    if following == "(" and texts[tokens.after(head.end) : tokens.after(head.end) + 2] in _NO_BODY:
        after = min(tokens.after(head.end) + 2, end)
        editor.blank(start, after)
        return after
    if after := _trailing_attribute(editor, head, end):
        editor.blank(head.names[-1][0], after)
        return _variables(editor, head._replace(names=head.names[:-1]), end, place, after)
    typed = head.scalar or len(head.names) > 1
    if following == "(" and _is_function(editor, head, end, place, typed):
        return _function(editor, head, end, place)
    if (
        not typed
        or (following and following not in _AFTER_VARIABLE)
        or (following == "(" and texts[head.end - 1] == ")")
    ):
        return 0
    if place.kind != "block" and texts[start - 1] == ">" and following == "=" and "constexpr" in head.keywords:
        return _formula(editor, head, end, place)
    product = head.pointer and not head.keywords and following != "=" and not editor.is_type(texts[start])
    if product and editor.mode == "macro" and texts[head.end] != ":":
        return 0
    return _variables(editor, head, end, place)


def _trailing_attribute(editor: Editor, head: Head, end: int) -> int:
    """The index after a macro that follows a variable's name, as in `int n UNUSED = 0`, or 0."""
    texts = editor.texts
    if len(head.names) + head.scalar < 3 or ("void" in head.keywords and not head.pointer):
        return 0
    (name, name_end), (macro, _) = head.names[-2:]
    after = editor.tokens.after(head.end) if texts[head.end] == "(" else head.end
    if (
        macro != name_end
        or name_end != name + 1
        or looks_like_macro(texts[name])
        or texts[name] in editor.around.macros
    ):
        return 0
    typed = head.scalar or not looks_like_macro(texts[head.names[-3][0]])
    attribute = looks_like_macro(texts[macro]) and not editor.is_type(texts[name])
    ends = texts[after] in (";", "=") if after < end else texts[head.start - 1] in ("(", ",") and after == head.end
    return after if typed and attribute and ends else 0


def types(editor: Editor, head: Head, names: Sequence[tuple[int, int]], typeless: bool = False) -> str:
    """Tells the type from the macros among a head's names, and returns its text."""
    texts, macros = editor.texts, editor.around.macros
    for keyword in _DROPPED.intersection(head.keywords):
        editor.out[head.keywords[keyword]] = " "
    if (explicit := head.keywords.get("explicit")) is not None and texts[explicit + 1] == "(":
        editor.blank(explicit, editor.tokens.after(explicit + 1))
    candidates = [] if head.scalar or typeless else [name for name in names if not 0 < head.pointer < name[0]]
    plain = [name for name in candidates if not looks_like_macro(texts[name[0]]) or texts[name[0] + 1] in ("<", "::")]
    chosen = (plain or [name for name in candidates if texts[name[0]] not in macros] or candidates or [(0, 0)])[-1]
    for name in names:
        if name == chosen:
            if texts[name[0] + 1] != "(" or texts[name[0]] not in macros:
                editor.mark_type(*name)
        elif texts[name[0]] not in macros or editor.mode == "header":
            editor.blank(*name)
        else:
            editor.names.attributes[texts[name[0]]] = texts[name[0] + 1] == "("
    scalars = " ".join(text for text in texts[head.start : head.end] if text in shapes.SCALARS)
    return (scalars or editor.tokens.join(*chosen)) + "*" * (texts[head.pointer] == "*" and head.pointer > 0)


def _variables(editor: Editor, head: Head, end: int, place: repair.Place, tail: int = 0) -> int:
    """`tail` is where the first declarator goes on, if not straight after its name."""
    tokens, texts, keywords = editor.tokens, editor.texts, head.keywords
    kind = types(editor, head, head.names[:-1])
    if "auto" in keywords and (editor.mode != "header" or "constexpr" not in keywords):
        editor.out[keywords["auto"]] = "__auto"
    if place.kind == "block" and (lasting := keywords.get("extern", keywords.get("thread_local"))) is not None:
        editor.out[lasting] = " " if "static" in keywords else "static"
    if place.kind == "block" and "constexpr" in keywords:
        editor.out[keywords["constexpr"]] = "const " * ("const" not in keywords) + "__CONSTEXPR"
    if place.kind == "class" and editor.mode != "header" and not {"static", "typedef"} & keywords.keys():
        constant = "const" in keywords and (not head.pointer or texts[head.names[-1][0] - 1] == "const")
        editor.out[head.start] = '__NOTE("sealed") ' * (constant or editor.sealing) + editor.out[head.start]
    start, index = head.names[-1]
    if index > start + 1:
        editor.mark("__AS_FUNCTION", start, index)
    while True:
        name = shapes.components(tokens, start, index)[-1]
        if "typedef" in keywords:
            editor.names.types.add(name)
        if place.kind != "block":
            member = place.kind == "class" and "static" not in keywords
            role: Kind = "alias" if "typedef" in keywords else "field" if member else "variable"
            editor.names.declare(name, role, place.scope, kind + "*" * (texts[index] == "["))
        index = _declarator_tail(editor, max(index, tail), end, plain=head.scalar and "auto" not in keywords)
        if index >= end or texts[index] != ",":
            break
        start, index = index + 1, shapes.head(tokens, index, end).end
        while texts[start] in shapes.POINTERS or texts[start] in shapes.QUALIFIERS:
            start += 1
        index = start + 1
    constant = "constexpr" in keywords or ("const" in keywords and "extern" not in keywords)
    wanted = "typedef" in keywords or (constant and not head.pointer and texts[head.end] != "[")
    if wanted and place.kind == "namespace" and texts[head.start - 1] != ">" and texts[index] == ";":
        editor.kept.append(range(head.start, index + 1))
    return index


def _formula(editor: Editor, head: Head, end: int, place: repair.Place) -> int:
    """`template <…> constexpr T name = value;` becomes a function. One with partial specialisations stays unknown."""
    start, after = head.names[-1]
    partial = after > start + 1 and editor.texts[head.start - 2] != "<"
    result = types(editor, head, head.names[:-1])
    name = shapes.components(editor.tokens, start, after)[-1]
    editor.names.declare(name, "variable" if partial else "formula", place.scope, result)
    if editor.mode == "header" or partial:
        return repair.discard(editor, head.start, end)
    stop = repair_expressions.statement(editor, after + 1, end)
    editor.mark("__AS_FUNCTION", start, after)
    editor.out[head.keywords["constexpr"]], editor.out[after] = "__CONSTEXPR", "(){__return="
    if "auto" in head.keywords:
        editor.out[head.keywords["auto"]] = "__auto"
    editor.out[stop if stop < end else end - 1] += ";}"
    return stop


def _declarator_tail(editor: Editor, index: int, end: int, plain: bool) -> int:
    """The bounds and the initialiser."""
    tokens, texts = editor.tokens, editor.texts
    index = _bounds(editor, index, end)
    if index < end and texts[index] in ("(", "{") and not (plain and texts[index] == "{"):
        after = repair_expressions.group(editor, index)
        if not plain:
            editor.wrap(index, after, *(("=__construct", "") if texts[index] == "(" else ("=__construct(", ")")))
        index = after
    elif index < end and texts[index] == ":":
        after = shapes.find(tokens, index, end, (",", ";"))
        editor.blank(index, after)
        index = after
    return repair_expressions.initialiser(editor, index, end)


def _bounds(editor: Editor, index: int, end: int) -> int:
    while index < end and editor.texts[index] == "[":
        after = editor.tokens.after(index)
        if after == index + 2:
            editor.out[index] = "[__AS_BOUND()"
        else:
            editor.mark("__AS_BOUND", index + 1, after - 1)
        index = after
    return index


def _binding(editor: Editor, head: Head, end: int) -> int:
    """`auto [a, b] = c` becomes `__unpack a, b = c`."""
    after = editor.tokens.after(head.end)
    editor.blank(head.start, head.end + 1)
    editor.out[head.start], editor.out[after - 1] = "__unpack ", " "
    return repair_expressions.statement(editor, after, end)


def _function_pointer(editor: Editor, head: Head, end: int, place: repair.Place) -> int:
    """`T (*name)(…)`, `T (*name)[…]` and `T (&name)[…]` become `T* name`."""
    name, after = head.end + 2, shapes.find(editor.tokens, head.end, end, ("=", ";", ","))
    types(editor, head, head.names)
    editor.blank(head.end, after)
    editor.out[name] = "*" + editor.texts[name]
    if "typedef" in head.keywords:
        editor.names.types.add(editor.texts[name])
        editor.names.declare(editor.texts[name], "alias", place.scope)
    return repair_expressions.statement(editor, after, end)


def _function_table(editor: Editor, head: Head, name: int, end: int) -> int:
    """`T (*name[…])(…) = {…}` becomes `auto name = {…}`."""
    after = shapes.find(editor.tokens, head.end, end, ("=", ";", ","))
    editor.blank(head.start, after)
    editor.out[name] = f"const __auto {editor.texts[name]}"
    return repair_expressions.statement(editor, after, end)


def _is_function(editor: Editor, head: Head, end: int, place: repair.Place, typed: bool) -> bool:
    tokens, texts = editor.tokens, editor.texts
    if place.kind != "block":
        return not texts[head.end + 1][:1].isdigit()
    after = tokens.after(head.end)
    returns_nothing = "void" in head.keywords and not head.pointer
    defined = texts[after] in ("{", "const", "noexcept") or (after == end and head.scalar)
    if after == end and not defined:
        items = shapes.split(tokens, head.end + 1, after - 1, typed=True)
        defined = "__device__" in head.keywords or any(repair_macros.is_parameter(editor, *each) for each in items)
    return returns_nothing or (typed and defined) or texts[head.start - 1] == ">"


def _always_fails(editor: Editor, body: int) -> bool:
    """Whether a block throws or ends the program outside any branch, and has no way out before that."""
    tokens, texts, end = editor.tokens, editor.texts, editor.tokens.after(body)
    at = end if "return" in texts[body:end] else body + 1
    while at < end:
        if texts[at] in _FAILURES and texts[at - 1 - 2 * (texts[at - 2 : at] == ["std", "::"])] in ("{", ";", "}"):
            return True
        at = tokens.after(at)
    return False


def _function(editor: Editor, head: Head, end: int, place: repair.Place) -> int:
    tokens, texts, keywords = editor.tokens, editor.texts, head.keywords
    *qualifiers, name = shapes.components(tokens, *head.names[-1])
    scope = place.scope + tuple(qualifiers)
    in_class = place.kind == "class" and "friend" not in keywords
    conversion = name.startswith("operator") and name[8:9].isalpha() and name[8:11] not in ("new", "del")
    typeless = name.lstrip("~") in scope[-1:] and (in_class or bool(qualifiers))
    typeless = not head.scalar and (typeless or len(head.names) == 1 or (conversion and texts[head.end - 1] != name))
    result = types(editor, head, head.names[:-1], typeless)
    tail = tokens.after(head.end)
    stop = shapes.find(tokens, tail, end, ("{", ";", ":", "=") if editor.mode != "macro" else ("{", ";", ":"))
    body = _initialisers_end(editor, stop, end) if texts[stop] == ":" else stop
    defined = body < end and texts[body] == "{"
    hidden = hides(texts[head.start : head.names[-1][0]] + texts[tail:stop])
    hidden = hidden or any(head.start in block for block in editor.hidden)
    if in_class and not defined and scope:
        changes = "static" not in keywords and "const" not in texts[tail:stop] and name[0] != "~"
        editor.names.prototypes.setdefault(scope[-1], []).append(Prototype(name, result, changes))
    if name[0] == "~":
        is_marked = "noreturn" in "".join(texts[head.start : stop]).lower()
        if is_marked or (defined and _always_fails(editor, body)):
            editor.names.declared.setdefault(name, []).append(Declared("noreturn", scope[:-1]))
    if not typeless and not qualifiers and place.kind != "block":
        role: Kind = "method" if in_class and "static" not in keywords else "function"
        returns = "noreturn" not in "".join(texts[head.start : head.names[-1][0]]).lower()
        taken = texts[head.end + 1 : tail - 1]
        listed = " ".join(taken) if not defined and ("&" in taken or "*" in taken) else ""
        entry = Declared(role if returns else "noreturn", scope, result, listed, hidden, defined)
        editor.names.declared.setdefault(name, []).append(entry)
    if editor.mode == "header":
        return tokens.after(body) if defined else body
    has_defaults = shapes.find(tokens, head.end + 1, tail - 1, ("=",)) < tail - 1
    if not defined and body < end and (texts[body] == "=" or not has_defaults):
        after = shapes.find(tokens, body, end, (";",))
        editor.blank(head.start, after)
        return after
    editor.mark("__AS_FUNCTION", *head.names[-1], prefix="friend " * ("friend" in keywords))
    if typeless:
        editor.out[head.names[-1][0]] = " void" + editor.out[head.names[-1][0]]
    if "constexpr" in keywords:
        editor.out[keywords["constexpr"]] = "__CONSTEXPR"
    if not _INLINE.isdisjoint(keywords):
        editor.out[head.start] = '__NOTE("inline") ' + editor.out[head.start]
    if hidden:
        editor.out[head.start] = '__NOTE("hidden") ' + editor.out[head.start]
    elif "static" not in keywords and _is_marked_for_export(editor, head):
        editor.out[head.start] = '__NOTE("exported") ' + editor.out[head.start]
    parameters(editor, head.end)
    arrow = shapes.find(tokens, tail, stop, ("->",))
    editor.blank(tail, arrow)
    editor.mark("__AS_TYPE", arrow + 1, stop)
    if "auto" in keywords and arrow == stop:
        editor.out[keywords["auto"]] = "__auto"
    if not defined:
        return body
    if body > stop:
        _initialisers(editor, stop, body)
    repair.block(editor, body + 1, tokens.partner[body])
    return tokens.after(body)


def hides(texts: Sequence[str]) -> bool:
    """A visibility attribute that keeps a name in its library, or a macro that is named like one."""
    return any(map(_HIDDEN.fullmatch, texts))


def _is_marked_for_export(editor: Editor, head: Head) -> bool:
    """`extern "C"` before it or round it, a visibility attribute, or a macro that is named like one."""
    texts = editor.texts
    return (
        texts[head.start - 1] == '"C"'
        or any(head.start in block for block in editor.c_linkage)
        or any(map(_EXPORT.fullmatch, texts[head.start : head.names[-1][0]]))
    )


def _initialisers_end(editor: Editor, index: int, end: int) -> int:
    texts = editor.texts
    while index < end and texts[index] != ";" and (texts[index] != "{" or texts[index - 1] not in (")", "}", "...")):
        index = editor.tokens.after(index)
    return index


def _initialisers(editor: Editor, colon: int, body: int) -> None:
    """`: a(x), b{y} {` becomes `{ __AS_NAME(=a)(x); __AS_NAME(=b)(y);`."""
    editor.out[colon], editor.out[body] = "{", ";"
    for start, end in shapes.split(editor.tokens, colon + 1, body, typed=True):
        opening = shapes.name_end(editor.tokens, start, typed=True)
        if start < opening < end and editor.texts[opening] in ("(", "{"):
            editor.mark("__AS_NAME", start, opening, "=")
            after = repair_expressions.group(editor, opening)
            editor.blank(after, end)
            editor.out[opening], editor.out[after - 1], editor.out[end] = "(", ")", ";"


def parameters(editor: Editor, opening: int) -> int:
    for start, end in shapes.split(editor.tokens, opening + 1, editor.tokens.partner[opening], typed=True):
        parameter(editor, start, end)
    return editor.tokens.after(opening)


def parameter(editor: Editor, start: int, end: int, in_function: bool = True) -> None:
    tokens, texts = editor.tokens, editor.texts
    if end == start + 1 and (texts[start] == "__VA_ARGS__" or not in_function) and texts[start] in editor.around.macros:
        return
    head = shapes.head(tokens, start, end)
    names, index = head.names, head.end
    if index < end and texts[index] == "(":
        if texts[start] in editor.around.macros and len(names) == 1:
            repair_macros.arguments(editor, index)
            return
        # A pointer to a function, a reference to an array, or an unknown macro round the name.
        inner = [text for text in texts[index : tokens.after(index)] if is_name(text)]
        name, after = inner[-1] if inner else "", shapes.find(tokens, index, end, ("=",))
        pointer = texts[index + 1] in ("*", "&")
        types(editor, head, names[:-1] if not pointer and len(names) > 1 - head.scalar else names)
        editor.blank(index if pointer else start, after)
        name *= pointer or in_function
        editor.out[index], index = f"{'*' if pointer else '__unknown'} {name}", after
    else:
        if _trailing_attribute(editor, head, end):
            editor.blank(*names.pop())
        named = len(names) > 1 - head.scalar and names[-1][1] == names[-1][0] + 1
        types(editor, head, names[:-1] if named else names)
        dots = shapes.find(tokens, start + 1, index, ("...",))
        if dots < index:
            editor.out[dots] = " "
            editor.out[end - 1] += ' __NOTE("pack")' * in_function
    repair_expressions.scan(editor, _bounds(editor, index, end), end)


def template_parameters(editor: Editor, opening: int) -> int:
    """Defaults are quoted, since libclang hides those that are built-in types."""
    tokens, texts = editor.tokens, editor.texts
    after = shapes.angle_end(tokens, opening)
    if not after or editor.mode == "header":
        return after or opening + 1
    for start, end in shapes.split(tokens, opening + 1, after - 1, typed=True):
        if _is_condition(editor, start, end):
            editor.blank(start, end)
            editor.out[start] = "typename=__AS_TYPE(void)"
            continue
        sign = shapes.find(tokens, start, end, ("=",))
        if texts[start] == "template":
            editor.blank(start, shapes.angle_end(tokens, start + 1) or start)
        head = shapes.head(tokens, start, sign)
        qualified = bool(head.names) and head.names[0][1] > head.names[0][0] + 1
        dots = shapes.find(
            tokens, head.start + 1 if texts[start] != "template" else max(start, sign - 2), sign, ("...",)
        )
        is_type = texts[start] in ("typename", "class", "template") and not qualified
        if not is_type and not head.keywords and head.names and _is_constrained(editor, head, after):
            editor.blank(*head.names[0])
            editor.out[start], is_type = "typename ", True
        editor.mark("__AS_TYPE" if is_type else "__AS_NAME", sign + 1, end)
        if is_type:
            if is_name(texts[sign - 1]):
                editor.names.types.add(texts[sign - 1])
        else:
            parameter(editor, start, sign, in_function=False)
        if dots < sign:
            editor.out[dots] = " "
            editor.out[end - 1] += " =__AS_TYPE(...)" if is_type else " =__AS_NAME(...)"
    return after


def _is_condition(editor: Editor, start: int, end: int) -> bool:
    """Whether a template's parameter is a macro that only enables the template."""
    name = editor.texts[start]
    is_whole = looks_like_macro(name) and editor.texts[start + 1] == "(" and editor.tokens.after(start + 1) == end
    return is_whole and (name not in editor.around.macros or bool(_CONDITION.search(name)))


def _is_constrained(editor: Editor, head: Head, declaration: int) -> bool:
    """Whether `X Y` among a template's parameters is a concept and a type, and not a type and a value."""
    tokens, texts = editor.tokens, editor.texts
    *qualifiers, name = shapes.components(tokens, *head.names[0])
    if name in editor.names.concepts or name in editor.around.concepts:
        return True
    if editor.is_type(name) or len(head.names) != 2 or name in editor.around.macros:
        return False
    if qualifiers[-1:] == ["std"] and _STANDARD_CONCEPT.search(name):
        return True
    end = tokens.after(shapes.find(tokens, declaration, tokens.count, ("{", ";")))
    uses = (index for index in range(declaration, end) if texts[index] == texts[head.end - 1])
    return any(is_name(texts[i + 1]) or texts[i + 1] == "::" or texts[i - 1] == "const" for i in uses)


def template(editor: Editor, start: int, end: int, place: repair.Place) -> int:
    """The head of a template, or an explicit instantiation."""
    tokens, texts = editor.tokens, editor.texts
    if texts[start + 1] != "<":
        after = shapes.find(tokens, start, end, (";",))
        editor.mark("__AS_INSTANCE", start, after)
        return after
    after = template_parameters(editor, start + 1)
    if after == start + 3:
        editor.blank(start, after)
    elif texts[after : after + 2] == ["template", "<"] and texts[after + 2] != ">":
        inner = template_parameters(editor, after + 1)
        editor.out[after - 1 : after + 2] = ",", " ", " "
        after = inner
    if texts[after] == "concept":
        editor.names.concepts.add(texts[after + 1])
        stop = min(shapes.find(tokens, after, end, (";",)) + 1, end)
        editor.blank(start, stop)
        return stop
    stop = repair.item(editor, after, end, place) if after < end else after
    complete = texts[stop] == ";" or texts[stop - 1] in (";", "}")
    if complete and editor.out[after].isspace() and "".join(editor.out[after:stop]).isspace():
        editor.blank(start, after)
    return stop


def using(editor: Editor, start: int, end: int, place: repair.Place) -> int:
    tokens, texts = editor.tokens, editor.texts
    stop = shapes.find(tokens, start, end, (";",))
    sign = shapes.find(tokens, start, stop, ("=",))
    if sign == stop or not is_name(texts[start + 1]):
        if texts[start + 1] == "typename":
            editor.names.types.add(texts[stop - 1])
        editor.blank(start, stop)
        return stop
    editor.blank(start + 2, sign)
    editor.names.types.add(texts[start + 1])
    if place.kind != "block":
        editor.names.declare(texts[start + 1], "alias", place.scope)
    if not shapes.SCALARS.issuperset(texts[sign + 1 : stop]):
        editor.mark_type(sign + 1, stop)
    if place.kind == "namespace" and texts[start - 1] != ">" and stop < end:
        editor.kept.append(range(start, stop + 1))
    return stop


def _class(editor: Editor, head: Head, key: str, end: int, place: repair.Place) -> int:
    tokens, texts = editor.tokens, editor.texts
    opening = shapes.find(tokens, head.end, end, ("{", ";"))
    if texts[opening] != "{":
        after = repair.discard(editor, head.start, end)
        if key == "enum" and head.names:
            _as_integer(editor, head, opening, place)
            editor.kept += [range(head.start, after)] * (place.kind == "namespace")
        return after
    closing = tokens.partner[opening]
    names = [name for name in head.names if name[0] > head.keywords[key] and texts[name[0]] != "final"]
    aliased = "typedef" in head.keywords and is_name(texts[closing + 1]) and texts[closing + 2] == ";"
    declares = texts[closing + 1] == "*" or (is_name(texts[closing + 1]) and texts[closing + 2] in _AFTER_VARIABLE)
    title = (closing + 1, closing + 2) if aliased else names[-1] if names else None
    name = shapes.components(tokens, *title)[-1] if title else ""
    if name:
        editor.names.declare(name, "class", place.scope)
        editor.names.types.update((name, *(texts[start] for start, _ in names[-1:])))
    quoted = tokens.join(*title) if title else f"anonymous_{closing * (editor.mode != 'header')}" * declares
    if key == "enum":
        _enum(editor, head, opening, place)
    else:
        bases = list(shapes.split(tokens, head.end + 1, opening, typed=True))
        editor.names.bases[name] = [shapes.components(tokens, *base)[-1] for base in bases]
        editor.hidden += [range(opening, closing)] * hides(texts[head.start : opening])
        outer = editor.sealing, editor.has_friends
        editor.has_friends = "friend" in texts[opening:closing]
        editor.sealing = key == "class" and not editor.has_friends
        repair.block(
            editor, opening + 1, closing, repair.Place("class", place.scope + (name or quoted,) * bool(quoted))
        )
        editor.sealing, editor.has_friends = outer
        editor.blank(head.start, opening)
        editor.out[head.start] = "union" if key == "union" else "struct"
        editor.out[head.start] += f" __AS_CLASS({quoted} {tokens.join(head.end, opening)})" if quoted else " "
    if aliased:
        editor.blank(closing + 1, closing + 2)
    if aliased or not declares:
        return tokens.after(opening) + aliased
    if key != "enum":
        specifiers = " ".join(word for word in ("typedef", "static", "__shared__") if word in head.keywords)
        editor.out[closing] += f"; {specifiers} __AS_TYPE({quoted}) "
    return shapes.find(tokens, _declarator_tail(editor, closing + 2, end, plain=False), end, (";",))


def _as_integer(editor: Editor, head: Head, opening: int, place: repair.Place) -> None:
    """An enum that is wide, or has no enumerators, is a count in a type of its own. It becomes an alias."""
    name, base = editor.texts[head.names[-1][0]], editor.tokens.join(head.end + 1, opening)
    if base and (not _NARROW.fullmatch(base) or editor.texts[opening + 1] == "}"):
        editor.names.types.add(name)
        if place.kind != "block":
            editor.names.declare(name, "alias", place.scope)
        editor.out[head.start] = f"typedef __AS_TYPE({base}) {name}; {editor.out[head.start]}"


def _enum(editor: Editor, head: Head, opening: int, place: repair.Place) -> None:
    """Enumerators become constants, so that one with an unknown value leaves its successors unknown too."""
    tokens, texts = editor.tokens, editor.texts
    closing = tokens.partner[opening]
    scoped = "class" in head.keywords or "struct" in head.keywords
    name = texts[head.names[-1][0]] if head.names else ""
    base = tokens.join(head.end + 1, opening).replace("std::", "") or "auto"
    editor.blank(head.start, opening + 1)
    editor.out[closing] = ";" if texts[closing + 1] == ";" or "typedef" in head.keywords else "; __unknown "
    if scoped and place.kind == "namespace":
        editor.out[head.start], editor.out[closing] = f"namespace __scope_{name}{{", "}" + editor.out[closing]
    if name:
        _as_integer(editor, head, opening, place)
    previous = ""
    for start, end in shapes.split(tokens, opening + 1, closing):
        sign = shapes.find(tokens, start, end, ("=",))
        if start == end or not is_name(texts[start]) or (scoped and place.kind != "namespace"):
            editor.blank(start, min(end + 1, closing))
            continue
        editor.blank(start + 1, sign)
        repair_expressions.scan(editor, sign, end)
        editor.out[start] = f"static constexpr {base} {texts[start]}"
        if sign == end:
            editor.out[start] += f"={previous}+1" if previous else "=0"
        if end < closing:
            editor.out[end] = ";"
        else:
            editor.out[end - 1] += ";"
        previous = texts[start]
        editor.names.enumerators.setdefault(name, []).append(previous)
        if not scoped and place.kind != "block":
            editor.names.declare(previous, "variable", place.scope)
    if place.kind == "namespace":
        editor.kept.append(range(head.start, closing + 1))
        if editor.mode == "header":
            editor.out[closing] = editor.out[closing].replace("__unknown", "")
