"""Tells the sizes that grow with the data from those that a model fixes, by their part in tensors and offsets."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

from cudaidxlint.solver.terms import Symbol, Term, Terms, exact, subterms
from cudaidxlint.trace.records import Launch

COORDINATES = frozenset({"block", "thread", "counter", "turn"})


class Shapes(NamedTuple):
    tensors: tuple[tuple[Symbol, ...], ...]
    """The axes and the count of each, as far as the code asks for them."""
    moving: int
    """The symbols that differ from thread to thread, or from turn to turn."""
    strides: tuple[Term, ...]
    """What an index is multiplied or divided by on its way into an offset."""
    inner: int
    """The factors of the strides, and the axes other than a tensor's first. In `(b * h + y) * w`: h and w."""
    given: int
    """The strides that come from outside as such."""

    def grows(self, size: Symbol) -> bool:
        """Where axes are counted from the end, any but the last may be the one that the data fills."""
        return not size.symbols & self.inner or (size.position or 0) < -1


def shapes_of(terms: Terms, launch: Launch | None, limits: int, later: int) -> Shapes:
    """`limits` bound an index of the launch, or divide one. `later` bound one that follows a strided index."""
    tensors: dict[int, list[Symbol]] = {}
    for symbol in terms.all_symbols:
        if symbol.kind in ("axis", "count"):
            tensors.setdefault(id(symbol.facts), []).append(symbol)
    moving = moving_symbols(terms)
    strides = tuple(dict.fromkeys(_strides(launch, moving))) if launch else ()
    given = {symbol for symbol in terms.all_symbols if symbol.kind == "stride"}
    inner = {factor for stride in strides for factor in _factors(stride) if factor.kind in ("input", "axis")}
    given |= {factor for factor in inner if factor.kind == "input" and not factor.symbols & limits}
    inner.update(symbol for symbol in terms.members(later) if symbol.kind == "input")
    inner.update(axis for sizes in tensors.values() for axis in _inner_axes(sizes))
    masks = (sum(symbol.symbols for symbol in each) for each in (inner, given))
    return Shapes(tuple(map(tuple, tensors.values())), moving, strides, *masks)


def moving_symbols(terms: Terms) -> int:
    return sum(s.symbols for s in terms.all_symbols if s.kind in COORDINATES or s.kind in ("load", "derived"))


def _inner_axes(sizes: list[Symbol]) -> Iterator[Symbol]:
    positions = {size: size.position for size in sizes if size.position is not None}
    outermost = min((-2, *positions.values()))
    return (axis for axis, position in positions.items() if position and position > outermost)


def _strides(launch: Launch, moving: int) -> Iterator[Term]:
    """A step across the whole grid is none, though it is multiplied like one."""
    grid = {exact(extent.term) for extent in launch.grid if extent.term.symbols}
    for term in subterms(address.offset for address, _ in launch.accesses):
        if term.op in ("mul", "div", "mod", "magic") and term.symbols & moving:
            for stride in map(exact, term.args if term.op == "mul" else term.args[1:]):
                is_fixed = stride.degree and not stride.symbols & moving
                if is_fixed and not any(part in grid and not _is_size(part) for part in subterms([stride])):
                    yield stride


def _is_size(term: Term) -> bool:
    return isinstance(term, Symbol) and term.kind != "grid"


def _factors(term: Term) -> Iterator[Symbol]:
    term = exact(term)
    if isinstance(term, Symbol):
        yield term
    elif term.op in ("mul", "add"):
        for arg in term.args:
            yield from _factors(arg)
    elif term.op in ("div", "shr", "sub") and term.args[1].op == "const":
        yield from _factors(term.args[0])
