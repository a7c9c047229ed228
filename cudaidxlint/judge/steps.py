"""A step's verdict, and what the rules ask about a step."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

from cudaidxlint.ir.nodes import Span
from cudaidxlint.judge.doubts import Doubt
from cudaidxlint.judge.outcomes import Status
from cudaidxlint.judge.witness import Found
from cudaidxlint.solver.replay import Replay
from cudaidxlint.trace.flags import BLOCK, FOREIGN
from cudaidxlint.trace.records import Launch, Operation, Path, Step, Use
from cudaidxlint.trace.values import Aggregate, Number


class Failure(NamedTuple):
    step: Step
    use: Use
    found: Found

    @property
    def path(self) -> Path:
        return path_to(self.step, self.use)


class Verdict(NamedTuple):
    step: Step
    status: Status
    failure: Failure | None = None
    """None for a reported step that only continues an earlier one."""
    doubt: Doubt | None = None
    """Set for an undecided step."""


def path_to(step: Step, use: Use) -> Path:
    return tuple(dict.fromkeys((*step.path, *use.path)))


def culprits(step: Step) -> list[Operation]:
    """The operations of a step whose intervals leave its type, innermost first."""
    lo, hi = step.node.range
    if step.kind != "arithmetic":
        return list(step.operations)
    large = [op for op in step.operations if op.term.hi > hi or (lo and op.term.lo < lo)]
    return large or [step.operations[-1]]


def place_of(step: Step, found: Found | None = None) -> Span:
    """The operation at fault. A product that stays small at the witness is not to blame, whatever its interval."""
    if found is None or not is_product(step):
        return _first_product(culprits(step))
    replay, operations = Replay(found.values), culprits(step)
    most = step.node.range[1]
    for least in (most, most // 4):
        large = [op for op in operations if abs(replay(op.term)) > least]
        if products := [op for op in large if op.op in ("*", "<<")]:
            return _first_product([products[0], *operations])
    return large[0].span if large else _first_product(operations)


def _first_product(operations: list[Operation]) -> Span:
    """With all its factors. Without a product, the first operation."""
    products = [op.span for op in operations if op.op in ("*", "<<")]
    if not products:
        return operations[0].span
    first = products[0]
    return max((span for span in products if span[:2] == first[:2]), key=lambda span: span.end)


def is_product(step: Step) -> bool:
    return step.kind == "arithmetic" and any(op.op in ("*", "<<") for op in culprits(step))


def is_thread_index(step: Step) -> bool:
    return step.kind == "arithmetic" and bool(step.flags & BLOCK) and not step.flags & FOREIGN


def is_extent(step: Step, use: Use) -> bool:
    """Whether the step's value is itself an extent of the launch, at most clamped."""
    stack = [use.value]
    while stack:
        term = stack.pop()
        if term is step.node:
            return True
        if term.op in ("fit", "min", "max", "ite"):
            stack += term.args
    return False


def numbers_given(launch: Launch) -> Iterator[Number]:
    """To the kernel, as arguments or within them."""
    values = [argument.value for argument in launch.arguments]
    for value in values:
        if isinstance(value, Number):
            yield value
        elif isinstance(value, Aggregate):
            values += (member.value for member in value.members)
