"""What makes a witness unusual, though each of its sizes is within bounds. Each test gives words for it, or none."""

from __future__ import annotations

from typing import NamedTuple

from cudaidxlint.judge.footprint import Footprint
from cudaidxlint.judge.shapes import Shapes
from cudaidxlint.judge.witness import Question
from cudaidxlint.limits import EVERYDAY, LARGE, LARGEST_ELEMENT, LARGEST_TABLE, MARGIN
from cudaidxlint.solver.replay import Replay
from cudaidxlint.solver.search import Values
from cudaidxlint.solver.terms import SIZES, exact
from cudaidxlint.workspace.quantities import elements_in_words


class Workload(NamedTuple):
    values: Values
    question: Question
    shapes: Shapes
    footprint: Footprint
    dimensions: int
    """How many sizes bound an index of the launch."""


def oddity(workload: Workload) -> str:
    tests = (_nothing_grows, _too_many_rows, _too_large_a_share, _too_large_a_table, _no_buffer)
    return next(filter(None, (test(workload) for test in tests)), "")


def _nothing_grows(workload: Workload) -> str:
    large = [symbol for symbol, value in workload.values.items() if value > 1]
    sizes = [symbol for symbol in large if symbol.kind in SIZES and symbol.kind != "stride"]
    grows = any(map(workload.shapes.grows, sizes)) or any(symbol.kind in ("load", "grid") for symbol in large)
    return "large inner sizes, whatever the batch" if sizes and not grows else ""


def _too_many_rows(workload: Workload) -> str:
    """A size counts rows, not elements, if it is a factor of the largest buffer, or one of a launch's several."""
    elements = workload.footprint.needs.elements
    for symbol, value in workload.values.items():
        is_factor = symbol.kind in ("input", "count") and value < elements // LARGEST_ELEMENT
        if value > EVERYDAY.rows and (is_factor or (symbol.kind == "input" and workload.dimensions > 1)):
            return f"an axis of {value:,} (`{symbol.name}`)"
    return ""


def _too_large_a_share(workload: Workload) -> str:
    """A count that is divided by a size gives the rows, or the length of one."""
    quantity = exact(workload.question.quantity)
    while quantity.op == "ite":
        quantity = exact(quantity.args[1 if Replay(workload.values)(quantity.args[0]) else 2])
    is_share = quantity.op == "div" and quantity.args[1].degree and Replay(workload.values)(quantity) > LARGE
    return "billions of rows, or of elements in one" if is_share else ""


def _too_large_a_table(workload: Workload) -> str:
    needs, holds_indices = workload.footprint
    is_large = holds_indices and needs.elements > LARGEST_TABLE
    return f"a table of {elements_in_words(needs.elements)} integers" if is_large else ""


def _no_buffer(workload: Workload) -> str:
    """A tensor's own sizes are real, whatever is made of them. Other integers may be flags, or never that large."""
    needs, values, quantity = workload.footprint.needs, workload.values, workload.question.quantity
    kinds = {symbol.kind for symbol, value in values.items() if value > 1 and symbol.symbols & quantity.symbols}
    is_loose = bool(kinds & {"input", "load"}) and not kinds & {"block", "counter"}
    value = Replay(values)(quantity)
    is_beyond = is_loose and (needs.bytes or 0) < (value if workload.question.released else min(value, MARGIN)) // 2
    return "a size that no visible buffer has" if needs.bytes is None or is_beyond else ""
