"""The extents of a launch that unseen code has chosen. A proof holds for any. A witness needs ones that are likely."""

from __future__ import annotations

from collections.abc import Sequence
from functools import reduce

from cudaidxlint.engine import builtins
from cudaidxlint.engine.machine import Machine
from cudaidxlint.engine.values import Argument, Num
from cudaidxlint.ir import nodes as ir
from cudaidxlint.ir.walk import walk
from cudaidxlint.limits import LARGEST_TILE, SMALL
from cudaidxlint.solver.terms import Symbol, Term, exact
from cudaidxlint.trace.hardware import MOST_THREADS


def largest_size(m: Machine, args: Sequence[Argument]) -> Term | None:
    numbers = [arg.cell.value for arg in args if isinstance(arg.cell.value, Num)]
    sizes = [number.term for number in numbers if number.term.hi > LARGEST_TILE and type(number.term.hi) is int]
    known = [size for size in sizes if all(symbol.kind != "opaque" for symbol in m.terms.members(size.symbols))]
    return reduce(lambda a, b: m.terms.make("max", a, b), known) if known else None


def expect(m: Machine, kernel: ir.Function, blocks: Num, threads: Num, size: Term | None) -> None:
    """The grid has about a thread for each item. It may be capped if the kernel strides over it."""
    terms = m.terms
    before_last = terms.make("mul", terms.make("sub", blocks.term, terms.one), threads.term)
    m.state.assume(terms.less(before_last, size or terms.one), None, "example")
    if m.program.derived(kernel, _strides):
        m.state.assume(terms.less(blocks.term, terms.const(SMALL)), None, "example")


def _strides(kernel: ir.Function) -> bool:
    return any(isinstance(node, ir.Builtin) and node.name == "gridDim" for node in walk(kernel.body))


def fill_in(
    m: Machine, kernel: ir.Function, grid: list[Num], block: list[Num], args: Sequence[Argument]
) -> tuple[list[Num], list[Num]]:
    """Replaces each extent that is a value which we did not follow."""
    if not any(map(_is_unknown, (*grid, *block))):
        return grid, block
    legal, size = builtins.any_launch(m), largest_size(m, args)
    # A block size from which the grid was computed must stay the same value in both.
    if any(map(_is_unknown, block)) and not any(b.term.symbols & g.term.symbols for b in block for g in grid):
        block = [free if _is_unknown(own) else own for own, free in zip(block, legal.block, strict=True)]
        threads = reduce(lambda a, b: m.terms.make("mul", a, b), (extent.term for extent in block))
        m.state.assume(m.terms.make("le", threads, m.terms.const(max(MOST_THREADS, threads.lo))), None, "example")
    for axis in range(3):
        if _is_unknown(grid[axis]):
            expect(m, kernel, legal.grid[axis], block[axis], None if axis else size)
    return [free if _is_unknown(own) else own for own, free in zip(grid, legal.grid, strict=True)], block


def _is_unknown(extent: Num) -> bool:
    source = exact(extent.term)
    return isinstance(source, Symbol) and source.kind == "opaque" and source.hi > SMALL and not extent.steps
