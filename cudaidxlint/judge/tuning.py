"""Tells the integers that only choose how wide a launch is from the sizes of its data."""

from __future__ import annotations

from math import prod

from cudaidxlint.judge.inquiry import Inquiry
from cudaidxlint.judge.steps import Failure, is_thread_index, numbers_given
from cudaidxlint.limits import LARGE, SMALL
from cudaidxlint.solver.terms import SIZES, Symbol, Term, exact
from cudaidxlint.trace.flags import GRID
from cudaidxlint.trace.records import Launch
from cudaidxlint.trace.values import Number


def chosen_block(launch: Launch, extent: Term) -> Symbol | None:
    """A block size that is passed in as it is was chosen as one, unless the kernel also takes it as a size.

    A constant may stand in for it as a default.
    """
    source = exact(extent)
    if source.op == "ite" and len(arms := [exact(arm) for arm in source.args[1:] if arm.op != "const"]) == 1:
        source = arms[0]
    values = (argument.value for argument in launch.arguments)
    is_size = any(isinstance(value, Number) and exact(value.term) in (source, exact(extent)) for value in values)
    return source if isinstance(source, Symbol) and source.kind == "input" and not is_size else None


def absurd_width(inquiry: Inquiry, failure: Failure) -> str:
    """Words for it, if the failure takes no large data, but a width that no caller would choose."""
    width = _narrowed_block(inquiry, failure) or _idle_grid(failure)
    return f"it takes a launch width of {failure.found.values[width]:,} (`{width.name}`)" if width else ""


def _narrowed_block(inquiry: Inquiry, failure: Failure) -> Symbol | None:
    blocks = (chosen_block(launch, extent.term) for launch in inquiry.trace.launches for extent in launch.block)
    return next((block for block in blocks if block is exact(failure.step.node)), None)


def _idle_grid(failure: Failure) -> Symbol | None:
    """The kernel strides over its work, and one integer, which it does not get, gives it far more threads than that.

    A loop's counter is left out, as it can also wrap on a grid that the caller has fitted to the data.
    """
    step, use, found = failure
    launch = step.launch
    if launch is None or not is_thread_index(step) or step.counts or step.wide or use.kind == "offset":
        return None
    if not any(run.flags & GRID[0] for run in launch.loops):
        return None
    widths = launch.grid[0].term.symbols
    for number in numbers_given(launch):
        widths &= ~number.term.symbols
    sizes = {symbol: value for symbol, value in found.values.items() if symbol.kind in SIZES}
    for symbol, value in sizes.items():
        if symbol.kind == "input" and symbol.symbols & widths and value >= SMALL:
            return symbol if prod(max(n, 1) for other, n in sizes.items() if other is not symbol) < LARGE else None
    return None
