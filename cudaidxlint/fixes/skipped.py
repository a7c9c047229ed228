"""Uses of a variable in code that the preprocessor skipped. The IR lacks them, but other builds compile them."""

from __future__ import annotations

import re

from cudaidxlint.fixes.body import Body
from cudaidxlint.fixes.draft import Draft
from cudaidxlint.ir import nodes as ir

_CONDITIONAL = re.compile(r"#\s*if")
_CONTROL = frozenset({"if", "for", "while", "switch", "return", "constexpr"})
_LAST_WORD = re.compile(r"(\w+|>)\s*$")


def has_delicate_use(draft: Draft, variable: ir.Variable, body: Body) -> bool:
    """Whether such code passes it to a function or to `asm`, or takes its address."""
    code, end = draft.context.style(variable.span.path).code, body.function.span.end
    if not (conditional := _CONDITIONAL.search(code, body.function.span.start, end)):
        return False
    seen = [node.span for node in body.nodes if isinstance(node, ir.Local | ir.Variable) and node.name == variable.name]
    name = re.compile(rf"(?<![\w.]){re.escape(variable.name)}\b")
    for found in name.finditer(code, max(variable.span.end, conditional.end()), end):
        is_seen = any(span.start <= found.start() < span.end for span in seen)
        if not is_seen and _is_delicate(draft.code.text(variable.span.path), code, found.start()):
            return True
    return False


def _is_delicate(text: str, code: str, use: int) -> bool:
    if code[use - 1] == "&" and code[use - 2] != "&":
        return True
    depth = 0
    for at in range(use, 0, -1):
        if code[at] in ";{}":
            break
        depth += (code[at] in ")]") - (code[at] in "([")
        if depth < 0:
            word = _LAST_WORD.search(code, max(at - 40, 0), at)
            if code[at] == "[" or (word and word[1] in _CONTROL):
                return False
            if word or text[at - 1] == '"':
                return True
            depth = 0
    return False
