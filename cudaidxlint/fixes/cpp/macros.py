"""What macros mean for an edit: which text may be cast, what they do to their arguments, and who else uses them."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import Any

from cudaidxlint.fixes.body import Body
from cudaidxlint.fixes.draft import Draft
from cudaidxlint.fixes.splices import Unsure
from cudaidxlint.ir import nodes as ir

_ASKING = r"sizeof|decltype|_*typeof_*|_*alignof_*|_Generic|__auto_type|_?[sS]tatic_assert|_*asm_*"
_ASKS = re.compile(rf"\b(?:{_ASKING})\b")
_NAME_BEFORE = re.compile(r"(\w+)(?:\s+_*volatile_*)?\s*$")


def enclosing(code: str, at: int) -> list[str]:
    """The words before the open parentheses round an offset, inside its statement. The innermost comes first."""
    words = [word[1]] if (word := _NAME_BEFORE.search(code, max(at - 20, 0), at)) and word[1] == "sizeof" else []
    depth = 0
    for back in range(at - 1, 0, -1):
        if code[back] in ";{}":
            break
        depth += (code[back] == ")") - (code[back] == "(")
        if depth < 0:
            depth = 0
            if word := _NAME_BEFORE.search(code, max(back - 80, 0), back):
                words.append(word[1])
    return words


def _definitions(draft: Draft, path: str, name: str, seen: set[str]) -> Iterator[tuple[list[str], str]]:
    """The parameters and the body of a macro, and of those that it uses."""
    if name not in seen:
        seen.add(name)
        for parameters, text in draft.code.macros(path).get(name, ()):
            yield parameters, text
            for word in re.findall(r"\w+", text):
                yield from _definitions(draft, path, word, seen)


def _asked(text: str) -> set[str]:
    """The words whose type a macro's body depends on."""
    if not _ASKS.search(text):
        return set()
    return {word[0] for word in re.finditer(r"\w+", text) if any(map(_ASKS.fullmatch, enclosing(text, word.start())))}


def asks_type(draft: Draft, path: str, name: str) -> bool:
    """Whether an operator or a macro looks at the type of an argument."""
    if _ASKS.fullmatch(name):
        return "asm" not in name
    definitions = _definitions(draft, path, name, set())
    return any(not _asked(text).isdisjoint(parameters) for parameters, text in definitions)


def has_variants(draft: Draft, path: str, name: str) -> bool:
    return len({"".join(text.split()) for _, text in draft.code.macros(path).get(name, ())}) > 1


def asking_about(draft: Draft, path: str, code: str, variable: str) -> str:
    """A macro in some code that names a variable by itself, to look at its type."""
    for name in sorted(draft.code.macros(path).keys() & set(re.findall(r"\w+", code))):
        if any(variable in _asked(text) - set(own) for own, text in _definitions(draft, path, name, set())):
            return name
    return ""


def _is_quoted(draft: Draft, span: ir.Span) -> bool:
    """Whether a macro may turn the text into a string or paste it."""
    for name in enclosing(draft.context.style(span.path).code, span.start):
        if any("#" in text for _, text in _definitions(draft, span.path, name, set())):
            return True
    return False


def castable(draft: Draft, node: ir.Expr, body: Body) -> list[ir.Expr]:
    """The nodes that a cast round a node's text would wrap: one for each use of a macro's parameter.

    Empty if the text is not the node's own, if it must stay an lvalue, or if a macro looks at its spelling or its type.
    """
    path, start, end, macro = node.span
    code, alike = draft.context.style(path).code, body.at(start, end)
    inner = {id(each) for each in alike}
    roots = [each for each in alike if id(body.parent(each)) not in inner]
    text, outer = code[start:end], getattr(body.parent(node), "span", node.span)
    is_macro = re.split(r"\W", text, maxsplit=1)[0] in draft.code.macros(path)
    if not any(each is node for each in roots) or not (outer.start <= start and end <= outer.end):
        return []
    if (
        not all(_is_twin(each, node) for each in roots)
        or (macro and not is_macro)
        or text.count("(") != text.count(")")
    ):
        return []
    if isinstance(node, ir.Local | ir.Builtin) and not is_macro and not text.startswith(node.name):
        return []
    if (is_macro and not are_used_alike(roots, body)) or any(_is_place(each, body) for each in roots):
        return []
    if getattr(node, "op", "") == "," or any(asks_type(draft, path, word) for word in enclosing(code, start)):
        return []
    is_checked = any(isinstance(each, ir.Guard) for each in body.ancestors(node))
    return [] if not is_checked and _is_quoted(draft, node.span) else roots


def is_castable_alone(draft: Draft, node: ir.Expr, body: Body) -> bool:
    return are_used_alike(castable(draft, node, body), body)


def are_used_alike(copies: list[ir.Expr], body: Body) -> bool:
    """Whether there is one, or a macro repeats the whole of what uses it."""
    users = [body.parent(each) for each in copies]
    if len(set(map(id, users))) < len(users):
        return False
    return bool(users) and all(_is_twin(each, users[0]) and not (len(users) > 1 and _in_macro(each)) for each in users)


def _in_macro(node: Any) -> bool:
    return bool(getattr(node, "span", None) and node.span.macro)


def _is_place(node: ir.Expr, body: Body) -> bool:
    parent = body.parent(node)
    return (isinstance(parent, ir.Assign) and parent.target is node) or (
        isinstance(parent, ir.Unary) and parent.op == "&"
    )


def _is_twin(one: Any, other: Any) -> bool:
    """A repeated block declares its variables again, so that slots may differ."""
    return type(one) is type(other) and all(
        getattr(one, part, None) == getattr(other, part, None) for part in ("name", "op", "span")
    )


def is_one_operand(draft: Draft, node: ir.Binary) -> bool:
    """Whether the left operand of an operator in a macro is a name of the macro's own, or a whole argument."""
    left, code = node.left, draft.context.style(node.span.path).code
    if isinstance(left, ir.Binary | ir.Unary | ir.Choice):
        return False
    if re.split(r"\W", code[left.span.start : left.span.end], maxsplit=1)[0] in draft.code.macros(left.span.path):
        return isinstance(left, ir.Builtin | ir.Local | ir.Member)
    return code[: left.span.start].rstrip()[-1:] in "(," and code[left.span.end :].lstrip()[:1] in "),"


def require_own_declaration(draft: Draft, kind: ir.Span, token: ir.Span) -> None:
    """A type in a macro's body must be no parameter, and declare one variable."""
    code = draft.context.style(token.path).code
    head = list(re.finditer(r"#\s*define\s+\w+(\([^)]*\))?", code[: token.start]))[-1]
    rest = re.sub(r"\([^()]*\)", "", code[kind.end :].partition(";")[0])
    if code[kind.start : kind.end] in re.findall(r"\w+", head[1] or "") or "," in rest:
        raise Unsure("the declaration is written in a macro")


def expansions(draft: Draft, token: ir.Span, body: Body) -> list[tuple[Body, Any]]:
    """The nodes that a token of a `#define` gives rise to, wherever the macro is used."""
    code = draft.code
    name = re.findall(r"#\s*define\s+(\w+)", draft.context.style(token.path).code[: token.start])[-1]
    if not code.is_private(token.path):
        draft.cautions.append(f"it edits the macro `{name}`, which code elsewhere may use")
        if not draft.context.thorough:
            return [(body, node) for node in body.nodes if _comes_from(node, token)]
    found: list[tuple[Body, Any]] = []
    names, pending = {name}, [name]
    while pending:
        word = pending.pop()
        for path in code.users(word, token.path):
            for at, outer in _uses(draft.context.style(path).code, word):
                if outer and outer not in names:
                    names.add(outer)
                    pending.append(outer)
                elif not outer:
                    bodies = map(code.body, code.around(path, at))
                    nodes = [(b, n) for b in bodies for n in b.nodes if _comes_from(n, token) and _covers(n.span, at)]
                    if not nodes:
                        raise Unsure(f"`{word}` is also used in code that was not analysed")
                    found += nodes
    return found


def _comes_from(node: object, token: ir.Span) -> bool:
    span = getattr(node, "span", None)
    return bool(span and span.macro and span.macro[:2] == token[:2])


def _covers(span: ir.Span, at: int) -> bool:
    return span.start <= at < span.end


def _uses(code: str, name: str) -> Iterator[tuple[int, str]]:
    """Each use, with the macro in whose body it stands, if any."""
    directives = list(re.finditer(r"#[ \t]*(\w+)[ \t]*(\w*)(?:\\\r?\n|[^\r\n])*", code))
    for use in re.finditer(rf"\b{name}\b", code):
        directive = next((each for each in directives if each.start() <= use.start() < each.end()), None)
        if not directive:
            yield use.start(), ""
        elif directive[1] == "define" and directive[2] != name:
            yield use.start(), directive[2]
