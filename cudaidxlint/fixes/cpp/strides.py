"""Turns a kernel that takes one item a thread or a block into one that strides along an axis."""

from __future__ import annotations

import re
from collections.abc import Iterator

from cudaidxlint.fixes.body import Body
from cudaidxlint.fixes.cpp import launches, sources, uses
from cudaidxlint.fixes.cpp.widening import Reach, Widening
from cudaidxlint.fixes.draft import Draft
from cudaidxlint.fixes.goals import Goal
from cudaidxlint.fixes.inference import EXTREMES, callee_name
from cudaidxlint.fixes.splices import Unsure
from cudaidxlint.ir import nodes as ir
from cudaidxlint.ir.walk import walk

_STEADY = (ir.Local, ir.Member, ir.Const, ir.Global, ir.Cast)
_COLLECTIVE = re.compile(r"sync|shfl|ballot|barrier|activemask|__any|__all")


def stride(draft: Draft, goal: Goal) -> None:
    body, axis = launches.capped_kernel(draft, goal), "xyz".index(goal.axis)
    statements = body.function.body
    starts = [each for each in statements if isinstance(each, ir.Variable) and _reads_block(each, axis)]
    if len(starts) != 1 or not starts[0].init or starts[0].span.macro:
        raise Unsure("the kernel does not keep its item in one variable")
    item = starts[0]
    rest = statements[next(at for at, each in enumerate(statements) if each is item) + 1 :]
    _require_independent_items(draft, body, item, rest, axis)
    path, text = item.span.path, draft.code.text(item.span.path)
    w = Widening(draft, uses.follow)
    assert item.init
    if id(item) in draft.wide or text[item.span.end] != ";":
        raise Unsure(f"the declaration of `{item.name}` cannot be edited")
    signed = sources.sign_of(w, item, body)
    name = draft.wide_name(path, signed)
    if not isinstance(item.type, ir.Int) or item.type.bits < 64:
        sources.retyped(w, item, body, Reach.MAY_PASS, signed)
        if isinstance(item.init, ir.Binary):
            sources.operation(w, item.init, body, Reach.FITS, signed)
    step = f"gridDim.{goal.axis}"
    if _counts_threads(item.init, axis):
        opening, closing = draft.context.style(path).cast(name, True, True)
        step = f"{opening}{step}{closing} * blockDim.{goal.axis}"
    test, bound = _bound(item, rest, body)
    launches.require_meant_to_cover(draft, goal, body, bound)
    header = f"; {item.name} < {draft.code.quote(bound.span)}; {item.name} += {step})"
    draft.replace(path, item.span.start, text.index("=", item.span.start) + 1, f"for ({name} {item.name} =")
    _continue_instead(draft, body, rest, test)
    if test.then and not isinstance(test.then[0], ir.Return):
        draft.replace(path, item.span.end, text.index(")", test.condition.span.end) + 1, header)
    else:
        draft.replace(path, item.span.end, item.span.end + 1, header + " {")
        _enclose(draft, body, item, test)
    draft.summary.append(f"loop over `{item.name}` with a stride of {step}")
    draft.cautions.append("it adds a loop")


def _reads_block(node: tuple[object, ...], axis: int) -> bool:
    return any(
        isinstance(each, ir.Builtin) and each[:2] in (("blockIdx", axis), ("blockIdx", None)) for each in walk(node)
    )


def _counts_threads(index: ir.Expr, axis: int) -> bool:
    """Whether an item is a thread's, as opposed to a block's."""

    def shape(node: ir.Expr) -> object:
        match node:
            case ir.Cast(_, operand):
                return shape(operand)
            case ir.Binary(op, left, right):
                return op, frozenset({shape(left), shape(right)})
        return node.name if isinstance(node, ir.Builtin) and node.axis == axis else None

    threads = ("+", frozenset({("*", frozenset({"blockIdx", "blockDim"})), "threadIdx"}))
    if shape(index) not in (threads, "blockIdx"):
        raise Unsure("the stride of the kernel's index is not plain")
    return shape(index) == threads


def _require_independent_items(
    draft: Draft, body: Body, item: ir.Variable, rest: tuple[ir.Stmt, ...], axis: int
) -> None:
    nodes = list(walk(rest))
    own = {node.slot for node in nodes if isinstance(node, ir.Variable)}
    for variable in body.variables.values():
        is_outer = variable.slot not in own
        is_aggregate = isinstance(variable.type, ir.Array | ir.Named) and not body.is_parameter(variable)
        may_change = is_outer and (body.assignments(variable.slot) or draft.context.is_aliased(variable, body))
        if variable.storage in ("shared", "static") or may_change or (is_outer and is_aggregate):
            raise Unsure(f"`{variable.name}` would carry over from one item to the next")
    seen, pending = {id(body)}, [(body, [each for each in body.function.body if each is not item])]
    while pending:
        inner, statements = pending.pop()
        if _reads_block(tuple(statements), axis):
            raise Unsure("the block's index is read in several places")
        for call in (node for node in walk(tuple(statements)) if isinstance(node, ir.Call)):
            if _COLLECTIVE.search(callee_name(call)):
                raise Unsure("the kernel's threads wait for each other")
            for callee in map(draft.code.body, draft.types.callees(call.callee, inner)):
                if id(callee) not in seen:
                    seen.add(id(callee))
                    pending.append((callee, list(callee.function.body)))


def _alternatives(condition: ir.Expr) -> Iterator[ir.Expr]:
    if isinstance(condition, ir.Binary) and condition.op == "||":
        yield from (*_alternatives(condition.left), *_alternatives(condition.right))
    else:
        yield condition


def _bound(item: ir.Variable, rest: tuple[ir.Stmt, ...], body: Body) -> tuple[ir.If, ir.Expr]:
    """The first test, if it is `if (item >= n) return;` or else `if (item < n)` round all the work."""
    test = next((each for each in rest if not isinstance(each, ir.Variable)), None)
    early = rest[: rest.index(test)] if test else ()
    is_pure = not any(isinstance(each, ir.Assign) or _may_act(each) for each in walk(early))
    if isinstance(test, ir.If) and not test.otherwise and test.then and is_pure:
        returns = len(test.then) == 1 and isinstance(test.then[0], ir.Return)
        for part in _alternatives(test.condition) if returns else (test.condition,) if len(rest) == 1 else ():
            match part:
                case ir.Binary(op, ir.Local(item.slot), bound) if op == (">=" if returns else "<"):
                    names = [body.variables[each.slot] for each in walk(bound) if isinstance(each, ir.Local)]
                    is_plain = all(isinstance(each, _STEADY) or _is_arithmetic(each) for each in walk(bound))
                    if is_plain and not part.span.macro and all(each.span.end <= item.span.start for each in names):
                        return test, bound
    raise Unsure("the kernel does not test its item against a count")


def _may_act(node: object) -> bool:
    return isinstance(node, ir.Call) and callee_name(node) not in EXTREMES


def _is_arithmetic(node: object) -> bool:
    return isinstance(node, ir.Binary) and node.op in "+-*/%"


def _continue_instead(draft: Draft, body: Body, rest: tuple[ir.Stmt, ...], test: ir.If) -> None:
    """A `return` used to end one item. The loop's own test replaces the one that did nothing else."""
    for node in walk(rest):
        if isinstance(node, ir.Return) and body.holder(node) is body.function:
            in_loop = any(isinstance(outer, ir.Loop | ir.ForEach) for outer in body.ancestors(node))
            if in_loop or draft.code.quote(node.span) != "return":
                raise Unsure("the kernel returns from inside a loop or a macro")
            if node is not test.then[0] or len(list(_alternatives(test.condition))) > 1:
                draft.replace(*node.span[:3], "continue")


def _enclose(draft: Draft, body: Body, item: ir.Variable, test: ir.If) -> None:
    """Indents the rest of the kernel, and closes the loop."""
    path, text, style = item.span.path, draft.code.text(item.span.path), draft.context.style(item.span.path)
    indent, closing = style.indent(item.span.start), body.function.span.end - 1
    end = style.line_start(closing)
    if text[end:closing].strip() or end <= item.span.end:
        raise Unsure("the kernel does not end on a line of its own")
    removed = range(0)
    if len(list(_alternatives(test.condition))) == 1:
        start, stop = style.line_start(test.span.start), test.span.end + (text[test.span.end] == ";")
        after = text.index(style.newline, stop) + len(style.newline)
        is_alone = not text[start : test.span.start].strip() and not text[stop:after].strip()
        removed = range(start, after) if is_alone else range(test.span.start, stop)
        draft.replace(path, removed.start, removed.stop, "")
    level = indent[len(style.indent(closing)) :]
    for line in re.compile(r"(?<=\n)(?<!\\\n)(?<!\\\r\n)(?=[ \t]*[^\s#])").finditer(text, item.span.end, end):
        if level and line.start() not in removed:
            draft.replace(path, line.start(), line.start(), level, rank=-len(text))
    draft.replace(path, end, end, f"{indent}}}{style.newline}")
