"""What makes a witness unusual, though each of its sizes is within bounds. Each test gives words for it, or none."""

from __future__ import annotations

from typing import NamedTuple

from cudaidxlint.judge.extents import Buffers
from cudaidxlint.judge.footprint import Footprint
from cudaidxlint.judge.shapes import COORDINATES, Shapes
from cudaidxlint.judge.witness import Question
from cudaidxlint.limits import EVERYDAY, LARGE, LARGEST_ELEMENT, LARGEST_TABLE, MARGIN
from cudaidxlint.solver.replay import Replay
from cudaidxlint.solver.search import Values
from cudaidxlint.solver.terms import SIZES, Terms, exact
from cudaidxlint.trace.hardware import MOST_BLOCKS
from cudaidxlint.workspace.quantities import elements_in_words


class Workload(NamedTuple):
    values: Values
    question: Question
    shapes: Shapes
    footprint: Footprint
    buffers: Buffers | None
    terms: Terms


def oddity(workload: Workload) -> str:
    return next(filter(None, (test(workload) for test in _TESTS)), "")


def _nothing_grows(workload: Workload) -> str:
    large = [symbol for symbol, value in workload.values.items() if value > 1]
    sizes = [symbol for symbol in large if symbol.kind in SIZES and symbol.kind != "stride"]
    grows = any(map(workload.shapes.grows, sizes)) or any(symbol.kind in ("load", "grid") for symbol in large)
    return "large inner sizes, whatever the batch" if sizes and not grows else ""


def _too_many_rows(workload: Workload) -> str:
    """A size counts rows, not elements, if it is a factor of the largest buffer, or one of a launch's several."""
    elements = workload.footprint.needs.elements
    lengths = workload.terms.members(workload.buffers.lengths if workload.buffers else 0)
    has_several = sum(symbol.kind in ("input", "axis") for symbol in lengths) > 1
    for symbol, value in workload.values.items():
        is_factor = symbol.kind in ("input", "count") and value < elements // LARGEST_ELEMENT
        if value > EVERYDAY.rows and (is_factor or (symbol.kind == "input" and has_several)):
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
    needs, holds_indices, _ = workload.footprint
    is_large = holds_indices and needs.elements > LARGEST_TABLE
    return f"a table of {elements_in_words(needs.elements)} integers" if is_large else ""


def _no_buffer(workload: Workload) -> str:
    """A value may outgrow the memory if it multiplies one tensor's own sizes, or counts the work of a gather."""
    needs, values, question = workload.footprint.needs, workload.values, workload.question
    factors = [symbol for symbol, value in values.items() if value > 1 and symbol.symbols & question.quantity.symbols]
    is_of_a_tensor = any(set(factors) <= set(sizes) for sizes in workload.shapes.tensors)
    is_of_a_tensor &= all(symbol.kind == "count" or symbol.position is not None for symbol in factors)
    kinds = {symbol.kind for symbol in workload.terms.members(question.quantity.symbols)}
    is_flat = kinds & {"thread", "counter"} and all(symbol.kind in COORDINATES for symbol in factors)
    is_work = is_flat and workload.buffers and workload.buffers.gathers
    value = Replay(values)(question.quantity)
    is_beyond = (needs.bytes or 0) < (value if question.released else min(value, MARGIN)) * 3 // 4
    is_unseen = needs.bytes is None or (is_beyond and not (is_of_a_tensor or is_work))
    return "a size that no visible buffer has" if is_unseen else ""


def _too_many_samples(workload: Workload) -> str:
    """Batches of tokens or rows pass a grid's limit of 65,535. Batches of images or point clouds hardly do."""
    if workload.question.most.lo != MOST_BLOCKS[1] or workload.buffers is None:
        return ""
    inner = workload.shapes.inner & workload.buffers.lengths
    return "that many items of several axes each" if inner.bit_count() > 1 else ""


def _too_thin(workload: Workload) -> str:
    return "very short rows in another buffer" if workload.footprint.is_thin else ""


_TESTS = (
    _nothing_grows,
    _too_many_rows,
    _too_large_a_share,
    _too_large_a_table,
    _no_buffer,
    _too_many_samples,
    _too_thin,
)
