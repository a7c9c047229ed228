"""How much device memory a witness implies. It is an estimate, and where it cannot tell, a low one."""

from __future__ import annotations

from functools import cache
from math import prod
from typing import NamedTuple

from cudaidxlint.findings.model import Needs
from cudaidxlint.judge.extents import Buffers, Extent, Sizes
from cudaidxlint.judge.inquiry import Inquiry
from cudaidxlint.judge.plausible import Choice
from cudaidxlint.judge.shapes import Shapes
from cudaidxlint.judge.witness import Question
from cudaidxlint.limits import FREE_ROWS, FREE_SIZES, SMALL_WORKLOAD, UNKNOWN_ELEMENT, USUAL_WORKLOAD
from cudaidxlint.solver.replay import Replay
from cudaidxlint.solver.terms import SIZES, Symbol, exact

_MOST_NAMED = 3


class Footprint(NamedTuple):
    needs: Needs
    holds_indices: bool = False
    """The largest buffer is of whole-word integers."""
    is_thin: bool = False
    """It fits the device only with some rows that are shorter than usual."""


def measure(inquiry: Inquiry, choice: Choice, question: Question, shapes: Shapes, buffers: Buffers | None) -> Footprint:
    """A row that the witness leaves free is not taken for a single element."""
    values, quantity = choice.values, question.quantity
    value = int(Replay(values)(quantity))
    fixed = sum(symbol.symbols for symbol in values) & ~choice.idle
    tensors = [sizes for sizes in shapes.tensors if any(size.symbols & fixed for size in sizes)]
    lengths = (buffers.limits if buffers else 0) | sum(size.symbols for sizes in tensors for size in sizes)
    free = [s for s in inquiry.terms.members(lengths & ~fixed) if s.kind in ("axis", "input") and s.hi > 1]
    rows = (buffers.rows if buffers else 0) | sum(row.symbols for sizes in tensors for row in _row(sizes))

    def assumed(row: int, other: int) -> dict[Symbol, int]:
        return {symbol: min(max(row if symbol.symbols & rows else other, symbol.lo), symbol.hi) for symbol in free}

    @cache
    def touched(more: tuple[tuple[Symbol, int], ...]) -> Extent:
        return _together(buffers.at({**values, **dict(more)}, {exact(quantity): value}) if buffers else [])

    def extent(row: int, other: int) -> Extent:
        more = assumed(row, other)
        counts = [_elements(tensor, {**values, **more}, other) for tensor in tensors]
        return max(touched(tuple(more.items())), _together([Extent(n * UNKNOWN_ELEMENT, n) for n in counts]))

    bare = extent(1, 1).bytes
    is_small = bare < SMALL_WORKLOAD and not question.released
    most = min(USUAL_WORKLOAD, inquiry.options.device_memory) if is_small else 2 * FREE_ROWS[0][0] * bare
    choices = () if not choice.is_possible else FREE_SIZES if is_small else FREE_ROWS
    chosen = usual = next((pair for pair in choices if extent(*pair).bytes <= most), (1, 1))
    # Where the witness has long rows of its own, an assumption about further ones does not put it out of reach.
    if any(n >= FREE_ROWS[0][0] for symbol, n in values.items() if symbol.symbols & rows):
        most = min(most, inquiry.options.device_memory)
        chosen = next((pair for pair in choices if extent(*pair).bytes <= most), (1, 1))
    size, elements, holds_indices = extent(*chosen)
    sizes = (n for symbol, n in values.items() if symbol.kind in (*SIZES, "grid") and not symbol.symbols & shapes.given)
    largest = max(sizes, default=1)
    # What the host reads of a small tensor tells little about the axes that it does not read.
    seen = touched(tuple(assumed(*chosen).items())).elements if is_small else elements
    if seen < max(min(largest, abs(value)) // 2, 2):
        return Footprint(Needs(max(abs(value), largest)))
    raised = sorted(assumed(*chosen).items(), key=lambda pair: not pair[0].symbols & rows)
    named = {symbol.name: n for symbol, n in raised if n > 1 and size > 2 * bare}
    is_thin = size < extent(*usual).bytes
    return Footprint(Needs(elements, size, tuple(named.items())[:_MOST_NAMED]), holds_indices, is_thin)


def _row(tensor: tuple[Symbol, ...]) -> list[Symbol]:
    """Its innermost axis, if it has another."""
    placed = [(size.position < 0, size.position, size.id, size) for size in tensor if size.position is not None]
    return [size for _, position, _, size in sorted(placed)[-1:] if position > 0 or position == -1]


def _together(extents: list[Extent]) -> Extent:
    largest = max(extents, key=lambda each: (each.elements, not each.holds_indices), default=Extent(0, 0))
    return largest._replace(bytes=sum(each.bytes for each in extents))


def _elements(tensor: tuple[Symbol, ...], sizes: Sizes, usual: int) -> int:
    """An axis that is counted from the end may be one that is also counted from the start."""
    count = max((sizes.get(size, 1) for size in tensor if size.kind == "count"), default=1)
    products = [1]
    for is_from_end in (False, True):
        axes = {
            s.position: sizes.get(s, 1) for s in tensor if s.position is not None and (s.position < 0) == is_from_end
        }
        rank = max((-at if is_from_end else at + 1 for at in axes), default=0)
        rank += rank == 1 and not is_from_end
        products.append(prod(axes.values()) * usual ** (rank - len(axes)))
    unplaced = (sizes.get(size, 1) for size in tensor if size.position is None)
    is_counted = count > max(sizes.get(size, 1) if size.kind == "axis" else 1 for size in tensor)
    return count if is_counted else max(*products, *unplaced)
