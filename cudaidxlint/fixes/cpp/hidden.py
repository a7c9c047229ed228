"""Finds the uses of a variable that the IR lacks: in `sizeof`, in `static_assert`, or in skipped or lost code."""

from __future__ import annotations

import re
from itertools import pairwise

from cudaidxlint.fixes.body import Body
from cudaidxlint.fixes.cpp import macros
from cudaidxlint.fixes.draft import Draft
from cudaidxlint.fixes.inference import COMPARISONS
from cudaidxlint.fixes.splices import Unsure
from cudaidxlint.ir import nodes as ir

_CAPTURES = re.compile(r"(?<![\w\])\s])\s*\[[\w\s,&=*]*\]\s*(?:[({]|mutable|__\w+)|\breturn\s*\[[\w\s,&=*]*\]")
_SUM = re.compile(r"[\w\s+*.()]*")
_PLAIN_TEST = re.compile(r"\s*(?:<|>=)\s*[\w.]+\s*(?:[);]|&&|\|\|)")


def require_all_seen(draft: Draft, variable: ir.Variable, body: Body) -> None:
    """Every word in its scope that spells its name must be a use that we can follow, or a plain subscript or test."""
    path, name = variable.span.path, variable.name
    code = draft.context.style(path).code
    start, end = _scope_start(code, variable, body), _scope_end(code, variable, body)
    words = [m.start() for m in re.compile(rf"(?<![\w.]){re.escape(name)}\b(?!\s*::)").finditer(code, start, end)]
    words = [at for at in words if code[at - 2 : at] not in ("->", "::")]
    for at in words:
        if asker := next((word for word in macros.enclosing(code, at) if macros.asks_type(draft, path, word)), ""):
            raise Unsure(f"`{asker}` depends on the type of `{name}`")
    if asker := macros.asking_about(draft, path, code[start:end], name):
        raise Unsure(f"`{asker}` depends on the type of `{name}`")
    for use in body.uses[variable.slot]:
        if (other := _unsettled_macro(draft, use, body)) and use.span.start in words:
            raise Unsure(f"`{name}` is given to `{other}`, which has another definition under an `#if`")
    seen = {node.span.start for node in body.nodes if isinstance(node, ir.Local) and node.name == name}
    for twin in body.variables.values():
        if twin.name == name:
            seen.update([at for at in words if twin.span.start <= at < twin.span.end][:1])
    for at in words:
        if at not in seen and not _is_harmless(draft, body, code, at, at + len(name)):
            raise Unsure(f"`{name}` is also used in code that was not analysed, such as under another `#if`")


def _unsettled_macro(draft: Draft, use: ir.Local, body: Body) -> str:
    """A macro with several definitions that gets the value as a number, and not inside an address or a test."""
    path, code = use.span.path, draft.context.style(use.span.path).code
    names = [word for word in macros.enclosing(code, use.span.start) if macros.has_variants(draft, path, word)]
    node: ir.Expr = use
    while names and isinstance(parent := body.parent(node), ir.Binary | ir.Index | ir.Cast) and not parent.span.macro:
        is_test = isinstance(parent, ir.Binary) and parent.op in COMPARISONS
        if is_test or isinstance(parent, ir.Index) or isinstance(draft.types.of(parent, body), ir.Pointer):
            return ""
        node = parent
    return names[0] if names else ""


def require_one_meaning(draft: Draft, kind: ir.Span) -> None:
    """An alias that another build gives another type is the project's own switch."""
    name = draft.code.quote(kind).rpartition("::")[2]
    if not name.isidentifier() or re.fullmatch(r"int|unsigned|short|auto|u?int\d+_t", name):
        return
    definition = rf"(?:typedef[^;]*\b{name}\s*;|using\s+{name}\s*=[^;]*;|#\s*define\s+{name}\b.*)"
    for path in (kind.path, *draft.code.unit(kind.path).includes):
        if name in draft.code.text(path):
            code = draft.context.style(path).code
            for one, other in pairwise(re.finditer(definition, code)):
                if one[0].split() != other[0].split() and re.search(r"#\s*el", code[one.end() : other.start()]):
                    raise Unsure(f"`{name}` is another type under another `#if`")


def _scope_start(code: str, variable: ir.Variable, body: Body) -> int:
    """An earlier branch of an `#if` may declare it too."""
    directives = list(re.compile(r"#\s*(if|el|endif)").finditer(code, body.function.span.start, variable.span.start))
    if directives and directives[-1][1] == "el":
        return next((each.start() for each in reversed(directives) if each[1] == "if"), body.function.span.start)
    return variable.span.start


def _scope_end(code: str, variable: ir.Variable, body: Body) -> int:
    parent = body.parent(variable)
    if isinstance(parent, ir.Loop) and any(each is variable for each in parent.init):
        return parent.span.end
    end = body.function.span.end
    if body.is_parameter(variable):
        return body.holder(variable).span.end
    depth = 0
    for brace in re.compile(r"[{}]|#\s*if").finditer(code, variable.span.end, end):
        if brace[0][0] == "#":
            break  # Its branches need not balance their braces.
        depth += 1 if brace[0] == "{" else -1
        if depth < 0:
            return brace.start()
    return end


def _is_harmless(draft: Draft, body: Body, code: str, start: int, end: int) -> bool:
    for node in body.nodes:
        # The front end drops the message of a check, and a launch's stream and bytes of shared memory.
        if isinstance(node, ir.Guard | ir.Abort | ir.Launch) and node.span.start <= start < node.span.end:
            text = draft.code.quote(node.span)
            if isinstance(node, ir.Launch):
                return (
                    "<<<" in text and code[start - 1] != "&" and macros.enclosing(code, start)[:1] in ([], ["sizeof"])
                )
            is_thrown = bool(re.fullmatch(r"throw[\s(]+", code[node.span.start : start]))
            return not is_thrown and not re.search(r"%\w|[{}]", text) and len(macros.enclosing(code, start)) <= 1
    opening, closing = code.rfind("[", 0, start), code.find("]", end)
    if any(
        found.start() <= start < found.end() for found in _CAPTURES.finditer(code, max(opening - 40, 0), closing + 40)
    ):
        return True
    offset = code[opening + 1 : closing]
    if opening >= 0 and closing >= 0 and _SUM.fullmatch(offset) and not re.search(r"\w\s*\(", offset):
        return True
    return bool(_PLAIN_TEST.match(code, end)) and code[:start].rstrip().endswith(("(", "&&", "||", ";"))
