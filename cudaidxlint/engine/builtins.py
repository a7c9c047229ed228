"""The hardware's limits on a launch, and the built-in variables within them."""

from __future__ import annotations

from cudaidxlint.engine import templates
from cudaidxlint.engine.machine import Machine
from cudaidxlint.engine.recorder import LaunchDraft
from cudaidxlint.engine.values import Cell, Num, Obj, Scope
from cudaidxlint.ir.integers import BOOL, I32, U32
from cudaidxlint.ir.nodes import Function, Launch
from cudaidxlint.solver.terms import Term, bits
from cudaidxlint.trace.flags import ALONG_X, BLOCK, GRID
from cudaidxlint.trace.hardware import HIP_THREADS, MOST_BLOCKS, MOST_THREADS, most_blocks, most_threads


def any_launch(m: Machine) -> LaunchDraft:
    """Stands for every launch that the hardware accepts."""
    symbol = m.terms.symbol
    grid = [Num(symbol(f"gridDim.{a}", "grid", 1, most), U32) for a, most in zip("xyz", MOST_BLOCKS, strict=True)]
    block = [
        Num(symbol(f"blockDim.{a}", "threads", 1, n), U32)
        for a, n in zip("xyz", most_threads(m.options.targets), strict=True)
    ]
    return LaunchDraft(None, grid, block, m.state.path, None)


def grid_limits(m: Machine, node: Launch) -> tuple[int, int, int]:
    return most_blocks({"hip"} if node.is_for_hip else m.options.targets, node.hip_grid_max)


def assume_legal(m: Machine, launched: LaunchDraft) -> None:
    """A kernel runs only if its launch is accepted."""
    terms = m.terms
    for name, extents, most in (
        ("gridDim", launched.grid, launched.most_blocks),
        ("blockDim", launched.block, most_threads(m.options.targets)),
    ):
        launched.extents[name] = []
        for axis, number, limit in zip("xyz", extents, most, strict=True):
            term = number.term
            if term.hi < 1 or term.lo > limit:
                term = terms.symbol(f"{name}.{axis}", "opaque", 1, limit)
            legal = terms.within(term, 1, limit)
            launched.extents[name].append(legal)
            if legal is not term:
                m.state.assume(terms.make("le", terms.one, term), launched.span)
                m.state.assume(terms.make("le", term, terms.const(limit)), launched.span)
    _limit_block(m, launched, terms.const(MOST_THREADS))
    if "cuda" not in m.options.targets:
        for blocks, threads in zip(launched.extents["gridDim"], launched.extents["blockDim"], strict=True):
            m.state.assume(
                terms.make("le", terms.make("mul", blocks, threads), terms.const(HIP_THREADS)), launched.span
            )


def note_launch(m: Machine, grid: list[Num], block: list[Num], node: Launch) -> None:
    """Keeps what `last_error` tells. Only the limits that a growing size can pass count."""
    terms = m.terms
    most = terms.const(grid_limits(m, node)[1])
    tests = [terms.make("le", extent.term, most) for extent in grid[1:]]
    if "cuda" not in m.options.targets:
        tests.append(terms.make("le", terms.make("mul", grid[0].term, block[0].term), terms.const(HIP_THREADS)))
    m.state.write(m.accepted, Num(terms.all(tests), BOOL))


def last_error(m: Machine) -> Num:
    """Zero only if the last launch was accepted."""
    accepted = m.accepted.value
    assert isinstance(accepted, Num)
    m.state.write(m.accepted, Num(m.terms.one, BOOL))
    return Num(m.terms.negate(m.terms.both(accepted.term, m.terms.symbol("no error", "flag", 0, 1))), I32)


def _limit_block(m: Machine, launched: LaunchDraft, most: Term) -> None:
    x, y, z = launched.extents["blockDim"]
    legal = m.terms.make("le", m.terms.make("mul", m.terms.make("mul", x, y), z), most)
    if legal is not m.terms.zero:
        m.state.assume(legal, None)


def respect_launch_bounds(m: Machine, launched: LaunchDraft, kernel: Function, scope: Scope) -> None:
    if kernel.launch_bounds is not None:
        with templates.inside(m, scope):
            most = m.eval(kernel.launch_bounds)
        if isinstance(most, Num) and most.term.op == "const" and most.term.lo > 0:
            _limit_block(m, launched, most.term)
            threads = launched.extents["blockDim"]
            threads[:] = [t if t.lo > most.term.lo else m.terms.within(t, 1, most.term.lo) for t in threads]


def read(m: Machine, name: str, axis: int) -> Num:
    launched = m.launch
    if launched is None:
        # A function for both host and device, called by the host.
        return Num(m.terms.symbol(f"{name}.{'xyz'[axis]}", "opaque", 0, MOST_BLOCKS[axis]), U32)
    number = launched.builtins.get((name, axis))
    if number is None:
        of_grid = name in ("blockIdx", "gridDim")
        term = launched.extents["gridDim" if of_grid else "blockDim"][axis]
        if name.endswith("Idx"):
            extent, term = term, m.terms.zero
            # A grid that is small only if a narrowing on the host is right must not clear the kernel by itself.
            is_doubtful = (
                of_grid
                and not axis
                and any(m.record.steps[at].kind == "narrowing" for at in bits(launched.grid[0].steps & m.record.open))
            )
            if extent.hi > 1:
                most = MOST_BLOCKS[0] if is_doubtful and extent.hi >> 16 else extent.hi
                term = symbol = m.terms.symbol(f"{name}.{'xyz'[axis]}", "block" if of_grid else "thread", 0, most - 1)
                symbol.facts.append(m.terms.less(symbol, extent))
        flags = (
            (BLOCK if of_grid else 0)
            | (GRID[axis] if name == "gridDim" else 0)
            | (ALONG_X if of_grid and not axis else 0)
        )
        number = launched.builtins[name, axis] = Num(term, U32, 0, flags)
    return number


def read_vector(m: Machine, name: str) -> Obj:
    vector = m.fresh(templates.DIM3, name, "opaque")
    for at, axis in enumerate("xyz"):
        vector.cells[axis] = Cell(read(m, name, at), U32, m.state.clock, axis)
    return vector
