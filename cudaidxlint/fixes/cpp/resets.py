"""Resets the state of a grid-stride loop for each item."""

from __future__ import annotations

from cudaidxlint.fixes.draft import Draft
from cudaidxlint.fixes.goals import Goal, nodes_at
from cudaidxlint.fixes.splices import Unsure
from cudaidxlint.ir import nodes as ir


def reset(draft: Draft, goal: Goal) -> None:
    """Moves a declaration to the top of the loop that holds all its uses."""
    path, start, end = goal.place
    text, style = draft.code.text(path), draft.context.style(path)
    for body, variable in nodes_at(draft.code, goal.place):
        if not isinstance(variable, ir.Variable) or style.before(start) not in ";{}" or text[end : end + 1] != ";":
            continue
        uses = body.uses[variable.slot]
        loops = [outer for outer in body.ancestors(uses[0]) if isinstance(outer, ir.Loop) and outer.span.start > start]
        if not loops or (opening := _opening_brace(draft, loops[-1])) is None:
            continue
        if not all(opening < use.span.start < loops[-1].span.end for use in uses):
            continue
        line, after = style.line_start(start), text.find(style.newline, end) + len(style.newline)
        is_alone = not style.code[line:start].strip() and not style.code[end + 1 : after].strip()
        moved = text[start:after].rstrip("\r\n") if is_alone else text[start : end + 1]
        draft.replace(path, *((line, after) if is_alone else (start, end + 1)), "")
        first = len(text) - len(style.code[opening + 1 :].lstrip())
        if style.line_start(first) > opening:
            top = text.find(style.newline, opening)
            top = top if not style.code[opening + 1 : top].strip() and "/*" not in text[opening:top] else opening + 1
            draft.replace(path, top, top, f"{style.newline}{style.indent(first)}{moved}")
        else:
            draft.replace(path, first, first, f"{text[start : end + 1]} ", rank=-len(text))
        draft.summary.append(f"declare `{variable.name}` inside the loop")
        draft.cautions.append("it moves a declaration")
        return
    raise Unsure("the declaration cannot be moved into the loop")


def _opening_brace(draft: Draft, loop: ir.Loop) -> int | None:
    code = draft.context.style(loop.span.path).code
    depth = 0
    for at in range(loop.span.start, loop.span.end):
        depth += (code[at] == "(") - (code[at] == ")")
        if code[at] == ")" and depth == 0:
            rest = code[at + 1 : loop.span.end].lstrip()
            return loop.span.end - len(rest) if rest.startswith("{") else None
    return None
