"""A check on the host that refuses a size which the code cannot handle."""

from __future__ import annotations

import re

from cudaidxlint.fixes.body import Body
from cudaidxlint.fixes.cpp import callees
from cudaidxlint.fixes.cpp.fates import Fate
from cudaidxlint.fixes.draft import Draft
from cudaidxlint.fixes.goals import Goal, Place, nodes_at
from cudaidxlint.fixes.inference import EXTREMES, callee_name, is_wide
from cudaidxlint.fixes.splices import Unsure
from cudaidxlint.ir import nodes as ir
from cudaidxlint.ir.integers import U32
from cudaidxlint.ir.walk import walk

_AXIS_LIMITS = {"x": "INT32_MAX", "y": "65535", "z": "65535"}
_DEEPEST = 4
_CHECK = re.compile(r"(\w+)\s*\(\s*")


def guard(draft: Draft, goal: Goal) -> None:
    limit = _AXIS_LIMITS.get(goal.axis) if goal.rule == "launch-limit" else "INT32_MAX"
    if limit is None:
        raise Unsure("a block that is too large needs another launch shape")
    for place in goal.steps or (goal.place,):
        refuse(draft, place, limit, is_grid=goal.rule != "narrowed-size")


def refuse(draft: Draft, place: Place, limit: str, *, is_grid: bool = True) -> None:
    body, node = next(nodes_at(draft.code, place), (None, None))
    if body is None or node is None or body.function.kind != "host" or isinstance(node, ir.Variable | ir.Construct):
        raise Unsure("only the launcher can refuse a size")
    size = node.operand if isinstance(node, ir.Cast) else node
    require_one_number(draft, size, body)
    if draft.types.is_class(draft.types.of(size, body), body):
        raise Unsure("the extent is not written here")
    start = _statement(draft, node, body)
    text = " ".join(draft.code.quote(size.span).split())
    if "//" in text or _acts(draft, size, body):
        raise Unsure("the size cannot be computed twice")
    if any(isinstance(p, ir.Local) and body.variables[p.slot].span.start >= start for p in walk(size)):
        raise Unsure("the size is declared in the same statement")
    if not is_grid and _goes_to(draft, node, body) == U32:
        limit = "UINT32_MAX"
    is_loose = isinstance(size, ir.Choice) or (isinstance(size, ir.Binary) and size.op not in "+-*/%")
    check = _check(draft, body, f"({text})" if is_loose else text, limit)
    if limit.endswith("INT32_MAX"):
        draft.require(place.path, "cstdint")
    style = draft.context.style(place.path)
    line = style.line_start(start)
    draft.replace(place.path, line, line, f"{style.indent(start)}{check}{style.newline}", rank=place.start - 2**40)
    draft.cautions.append("it refuses sizes at run time")
    draft.summary.append(f"check first: `{check}`")


def require_one_number(draft: Draft, node: ir.Expr, body: Body) -> None:
    """The low half of a word is no truncated size if the code also takes the high half, or only hashes it."""
    text, fates = draft.code.quote(node.span), draft.context.fates
    if isinstance(node, ir.Local) and is_wide(draft.types.of(node, body)):
        fate = fates.of_variable(body.variables[node.slot], body)
        if Fate.SCRAMBLED in fate and not fate & Fate.INDEX:
            raise Unsure(f"`{text}` may be a seed, of which any 32 bits will do")
    for each in body.nodes if isinstance(node, ir.Local | ir.Member | ir.Index) else ():
        match each:
            case ir.Binary(">>", word, ir.Const(count)) if count >= 32 and draft.code.quote(word.span) == text:
                raise Unsure(f"`{text}` may hold two numbers")


def _acts(draft: Draft, node: ir.Expr | ir.Function, body: Body, depth: int = 0) -> bool:
    """Whether evaluating it may change something. A method that we cannot see is taken for a getter."""
    for part in walk(node):
        if isinstance(part, ir.Lambda) or (isinstance(part, ir.Assign) and not (depth and _is_own(part.target, body))):
            return True
        if isinstance(part, ir.Call) and callee_name(part) not in EXTREMES:
            found = draft.types.callees(part.callee, body)
            if depth > _DEEPEST or (not found and isinstance(part.callee, ir.Global) and not part.args):
                return True
            if any(_acts(draft, each.function, draft.code.body(each), depth + 1) for each in found):
                return True
    return False


def _is_own(target: ir.Expr, body: Body) -> bool:
    variable = body.variables.get(target.slot) if isinstance(target, ir.Local) else None
    return bool(variable and variable.storage == "auto" and not isinstance(variable.type, ir.Reference))


def _goes_to(draft: Draft, node: ir.Expr, body: Body) -> ir.Type:
    """The type that a size is narrowed to."""
    match user := node if isinstance(node, ir.Cast) else body.parent(node):
        case ir.Cast(kind) | ir.Variable(type=kind):
            return draft.types.resolve(kind, body)
        case ir.Assign(target=target):
            return draft.types.of(target, body)
        case ir.Call() | ir.Launch() if (position := callees.position_in(user, node)) is not None:
            found = callees.candidates(draft.types, user, body)
            return callees.parameter(found[0].function, position).type if found else ir.UNKNOWN
    return ir.UNKNOWN


def _statement(draft: Draft, node: ir.Expr, body: Body) -> int:
    """The start of the statement that always evaluates a node, if a line can go before it."""
    style = draft.context.style(node.span.path)
    outermost = node.span
    for outer in body.ancestors(node):
        if isinstance(outer, ir.Call) and callee_name(outer) in EXTREMES:
            raise Unsure("the size is capped, so that it need not be refused")
        if isinstance(outer, ir.Choice) or (isinstance(outer, ir.Binary) and outer.op in ("&&", "||")):
            break
        if isinstance(outer, ir.Variable | ir.Return | ir.Eval):
            start = (outermost if isinstance(outer, ir.Eval) else outer.span).start
            begins_line = style.line_start(start) + len(style.indent(start)) == start
            if begins_line and style.before(start) in ";{}" and body.holder(node).kind != "device":
                return start
            break
        outermost = getattr(outer, "span", outermost)
    raise Unsure("there is no place for a check before this statement")


def _check(draft: Draft, body: Body, size: str, limit: str) -> str:
    """In the form of a check that the function or its file already makes."""
    path = body.function.span.path
    text = draft.code.text(path)
    message = '"' + re.sub(r'["\\%{}]', "", size) + ' is too large"'
    for node in walk((body.function, draft.code.unit(path).functions)):
        if isinstance(node, ir.Guard) and (head := _CHECK.match(text, node.span.start)) and head[1].isupper():
            condition = node.condition.span
            rest = "".join(text[condition.end : node.span.end].split())
            if condition.start == head.end() and "ASSERT" not in head[1] and rest.startswith((")", ',"')):
                return f"{head[1]}({size} <= {limit}{'' if rest == ')' else ', ' + message});"
    if draft.context.style(path).is_c or "noexcept" in draft.code.quote(body.function.span).partition("{")[0]:
        raise Unsure("the function cannot throw, and its file has no check to follow")
    draft.require(path, "stdexcept")
    return f"if ({size} > {limit}) throw std::length_error({message});"
