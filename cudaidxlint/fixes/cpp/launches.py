"""What a kernel's launches must be like for a stride loop to change nothing below the cap."""

from __future__ import annotations

from collections.abc import Iterator

from cudaidxlint.fixes.body import Body
from cudaidxlint.fixes.code import last_name
from cudaidxlint.fixes.cpp import declarations
from cudaidxlint.fixes.draft import Draft
from cudaidxlint.fixes.goals import Goal
from cudaidxlint.fixes.splices import Unsure
from cudaidxlint.ir import nodes as ir
from cudaidxlint.ir.walk import walk


def _launches(draft: Draft, goal: Goal) -> Iterator[tuple[Body, ir.Launch, ir.Global]]:
    for launcher in map(draft.code.body, draft.code.around(goal.place.path, goal.place.start)):
        for node in launcher.nodes:
            is_named = isinstance(node, ir.Launch) and isinstance(node.kernel, ir.Global)
            if is_named and goal.kernels == (last_name(node.kernel.name),):
                yield launcher, node, node.kernel


def capped_kernel(draft: Draft, goal: Goal) -> Body:
    found = {id(each.function): each for *_, name in _launches(draft, goal) for each in draft.code.functions(name)}
    if len(found) != 1 or not goal.axis:
        raise Unsure("the cap does not belong to one kernel")
    body = draft.code.body(found.popitem()[1])
    _require_one_grid(draft, body.function, goal)
    return body


def _require_one_grid(draft: Draft, kernel: ir.Function, goal: Goal) -> None:
    """Another launch may count on the kernel to stop where its grid ends."""
    code, launches = draft.code, [launch for _, launch, _ in _launches(draft, goal)]
    is_one = len({code.quote(each.grid.span) for each in launches}) == 1
    paths = {kernel.span.path, goal.place.path, *(code.mentions(kernel.name) if draft.context.thorough else ())}
    for path in sorted(paths):
        for start, role, _ in declarations.mentions(draft.context.style(path).code, kernel.name):
            is_known = any(each.span.path == path and each.span.start <= start < each.span.end for each in launches)
            if not is_one or (role != "declaration" and not is_known):
                raise Unsure(f"`{kernel.name}` is also launched with another grid")


def require_meant_to_cover(draft: Draft, goal: Goal, kernel: Body, bound: ir.Expr) -> None:
    """A grid that rounds down, or is sized by another count, may leave the rest to other code."""
    slots = {each.slot for each in walk(bound) if isinstance(each, ir.Local)}
    for body, launch, _ in _launches(draft, goal):
        grid = list(_sources(launch.grid, body, set()))
        given = [
            arg for param, arg in zip(kernel.function.params, launch.args or (), strict=False) if param.slot in slots
        ]
        counts = {each.slot for arg in given for each in _sources(arg, body, set()) if isinstance(each, ir.Local)}
        if counts and counts.isdisjoint(each.slot for each in grid if isinstance(each, ir.Local)):
            raise Unsure("the grid is not sized by the count that the kernel tests")
        for each in grid:
            match each:
                case ir.Binary("/" | ">>", ir.Local(slot)) if slot in counts and not _is_sum(body.parent(each)):
                    raise Unsure("the grid is rounded down, so that other code may do the rest")


def _is_sum(node: object) -> bool:
    return isinstance(node, ir.Binary) and node.op == "+"


def _sources(node: ir.Expr, body: Body, seen: set[int]) -> Iterator[object]:
    """The nodes of an expression, and of whatever its variables are given."""
    for each in walk(node):
        yield each
        if isinstance(each, ir.Local) and each.slot not in seen:
            seen.add(each.slot)
            parts = (body.parent(body.parent(use)) for use in body.uses[each.slot])
            writes = (*body.assignments(each.slot), *(part for part in parts if isinstance(part, ir.Assign)))
            for value in (body.variables[each.slot].init, *(write.value for write in writes)):
                yield from _sources(value, body, seen) if value else ()
