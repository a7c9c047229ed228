"""How much device memory a witness implies. It is an estimate, and where it cannot tell, a low one."""

from __future__ import annotations

from functools import cache
from math import prod
from typing import NamedTuple

from cudaidxlint.findings.model import Needs
from cudaidxlint.judge.extents import Buffers, Extent, Sizes
from cudaidxlint.judge.plausible import Choice
from cudaidxlint.judge.shapes import Shapes
from cudaidxlint.limits import FREE_ROWS, FREE_SIZES, SMALL_WORKLOAD, UNKNOWN_ELEMENT, USUAL_WORKLOAD
from cudaidxlint.solver.replay import Replay
from cudaidxlint.solver.terms import SIZES, Symbol, Term, Terms, exact
from cudaidxlint.trace.hardware import MOST_THREADS

_MOST_NAMED = 3
_Assumed = tuple[tuple[Symbol, int], ...]


class Footprint(NamedTuple):
    needs: Needs
    holds_indices: bool = False
    """The largest buffer is of whole-word integers."""


def measure(terms: Terms, choice: Choice, quantity: Term, shapes: Shapes, buffers: Buffers | None) -> Footprint:
    """`quantity` is what grows too large. A row that the witness leaves free is not taken for a single element."""
    values = choice.values
    value = int(Replay(values)(quantity))
    fixed = sum(symbol.symbols for symbol in values) & ~choice.idle
    tensors = [sizes for sizes in shapes.tensors if any(size.symbols & fixed for size in sizes)]
    lengths = (buffers.limits if buffers else 0) | sum(size.symbols for sizes in tensors for size in sizes)
    free = [s for s in terms.members(lengths & ~fixed) if s.kind in ("axis", "input") and s.hi > 1]
    rows = (buffers.rows if buffers else 0) | sum(row.symbols for sizes in tensors for row in _row(sizes))

    def assumed(row: int, other: int) -> _Assumed:
        return tuple((symbol, _nearest(symbol, row if symbol.symbols & rows else other)) for symbol in free)

    @cache
    def extent(more: _Assumed, unread: int) -> Extent:
        sizes = {**values, **dict(more)}
        counts = [_elements(tensor, sizes, unread) for tensor in tensors]
        described = [Extent(count * UNKNOWN_ELEMENT, count) for count in counts]
        return max(_together(buffers.at(sizes, {exact(quantity): value}) if buffers else []), _together(described))

    bare = extent(assumed(1, 1), 1).bytes
    choices, most = (FREE_SIZES, USUAL_WORKLOAD) if bare < SMALL_WORKLOAD else (FREE_ROWS, 2 * FREE_ROWS[0][0] * bare)
    fitting = (pair for pair in choices if choice.is_possible and extent(assumed(*pair), pair[1]).bytes <= most)
    row, other = next(fitting, (1, 1))
    size, elements, holds_indices = extent(assumed(row, other), other)
    largest = max(
        (n for symbol, n in values.items() if symbol.kind in (*SIZES, "grid") and not symbol.symbols & shapes.given),
        default=1,
    )
    # A launch may count through far more work than it has data, as where it writes one row many times.
    is_work = any(symbol.kind in ("block", "counter") for symbol in terms.members(quantity.symbols))
    if elements < max(0 if is_work else abs(value) // MOST_THREADS, min(largest, abs(value)) // 2, 2):
        # What grows is not among the buffers that we see.
        return Footprint(Needs(max(abs(value), largest)))
    raised = sorted(assumed(row, other), key=lambda pair: not pair[0].symbols & rows)
    named = {symbol.name: n for symbol, n in raised if n > 1 and size > 2 * bare}
    return Footprint(Needs(elements, size, tuple(named.items())[:_MOST_NAMED]), holds_indices)


def _row(tensor: tuple[Symbol, ...]) -> list[Symbol]:
    """Its innermost axis, if it has another."""
    placed = [(size.position < 0, size.position, size.id, size) for size in tensor if size.position is not None]
    return [size for _, position, _, size in sorted(placed)[-1:] if position > 0 or position == -1]


def _nearest(symbol: Symbol, value: int) -> int:
    return min(max(value, symbol.lo), symbol.hi)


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
