"""How far a launch reaches into each of its buffers."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping
from functools import reduce
from math import prod
from operator import or_
from typing import NamedTuple

from cudaidxlint.ir.nodes import Float, Int
from cudaidxlint.judge.shapes import COORDINATES, moving_symbols
from cudaidxlint.limits import MOST_SIZED_ACCESSES, UNKNOWN_ELEMENT
from cudaidxlint.solver.operators import VALUE, Number
from cudaidxlint.solver.terms import Symbol, Term, Terms, exact, in_order, subterms
from cudaidxlint.trace.records import Launch, Path
from cudaidxlint.trace.values import Address, Buffer, Pointer, Struct, Type

Sizes = Mapping[Symbol, int]
_Bounds = dict[Term, list[tuple[Term, int]]]
"""For a term, those that it stays below, each by so much."""


class Extent(NamedTuple):
    bytes: int
    elements: int
    holds_indices: bool = False


class _Access(NamedTuple):
    views: tuple[Address, ...]
    """The address, and then those that it was cast from."""
    addends: tuple[Term, ...]
    """The indices of its offset, some of them multiplied, in the order of the source."""
    bounds: _Bounds


class Buffers:
    """The global memory that one launch reads and writes, and the part that each size has in it."""

    def __init__(self, terms: Terms, launch: Launch) -> None:
        self._moving = moving_symbols(terms)
        self._accesses = list(_accesses(terms, launch, self._moving))
        self._extents = {
            term: (launch.grid if name == "blockIdx" else launch.block)[axis].term
            for (name, axis), term in launch.builtins.items()
            if name in ("blockIdx", "threadIdx")
        }
        offsets = [access.views[0].offset for access in self._accesses]
        bounds = (limit for access in self._accesses for each in access.bounds.values() for limit, _ in each)
        divisions = (t for t in subterms(offsets) if t.op in ("div", "mod", "magic") and t.symbols & self._moving)
        self.lengths = _symbols((*self._extents.values(), *bounds))
        """The symbols that bound an index."""
        self.limits = self.lengths | _symbols(division.args[1] for division in divisions)
        """Those, and the symbols that an index is divided by."""
        self.gathers = any(symbol.kind == "load" for symbol in terms.members(_symbols(offsets)))
        """Some offset comes from memory."""
        self.rows = self.later = 0
        """The lengths of the indices along which elements are adjacent, and of those that follow a strided one."""
        self._strides = _symbols(s for s in terms.all_symbols if s.kind in ("stride", "input")) & ~self.limits
        for access in self._accesses:
            if any(part.op == "mul" and part.degree > 1 for part in access.addends):
                self.rows |= self._lengths(access.addends, access.bounds)
            self.later |= self._lengths(self._strided(access)[1:], access.bounds)

    def _strided(self, access: _Access) -> list[Term]:
        """The indices that strides from outside multiply."""
        factors = (
            arg for part in access.addends if part.op == "mul" and part.symbols & self._strides for arg in part.args
        )
        return [exact(arg) for arg in factors if arg.symbols & self._moving and not arg.symbols & self._strides]

    def _lengths(self, indices: Iterable[Term], bounds: _Bounds) -> int:
        limits = []
        for index in indices:
            if index.op == "mod":
                limits.append(index.args[1])
            elif index.op != "mul":
                limits += [self._extents.get(index, index), *(limit for limit, _ in bounds.get(index, ()))]
        return _symbols(limits) & ~self._moving

    def at(self, values: Sizes, failing: Mapping[Term, Number]) -> list[Extent]:
        """Each buffer, as far as the last thread reaches into it. The data is taken to cover the failing index."""
        corners: dict[int, _Corner] = {}
        longest: dict[Buffer, Extent] = {}
        for access in self._accesses:
            views, _, bounds = access
            corner = corners.setdefault(id(bounds), _Corner(values, bounds, self._extents, dict(failing)))
            offsets = [max(int(corner(view.offset)), 0) for view in views]
            # A stride that the witness leaves free is at least that of a dense tensor.
            dense = prod(max(int(corner(index)), 0) + 1 for index in self._strided(access))
            moves = [max(offset - before, 0) for offset, before in zip(offsets, [*offsets[1:], 0], strict=True)]
            widths = [_width(view.element) for view in views]
            size = max(widths[0] + sum(map(int.__mul__, moves, widths)), dense * widths[-1])
            element = views[-1].element
            extent = Extent(size, size // widths[-1] or 1, isinstance(element, Int) and element.bits >= 32)
            longest[views[-1].buffer] = max(longest.get(views[-1].buffer, extent), extent)
        return list(longest.values())


def _symbols(terms: Iterable[Term]) -> int:
    return reduce(or_, (term.symbols for term in terms), 0)


def _accesses(terms: Terms, launch: Launch, moving: int) -> Iterator[_Access]:
    ranked: dict[Buffer, dict[Address, Path]] = {}
    for address, path in sorted(launch.accesses, key=lambda pair: -pair[0].offset.symbols.bit_count()):
        own = ranked.setdefault(address.buffer, {})
        if len(own) < MOST_SIZED_ACCESSES and not address.buffer.is_null:
            own.setdefault(address, path)
    everywhere = _bounds([fact for s in terms.members(moving) if s.kind == "derived" for fact in s.facts], moving)
    bounds: dict[Path, _Bounds] = {}
    for address, path in (pair for own in ranked.values() for pair in own.items()):
        if path not in bounds:
            bounds[path] = everywhere | _bounds([known.term for known in path], moving)
        addends = in_order(part for part in _addends(address.offset) if part.symbols & moving)
        yield _Access(_views(address, launch), tuple(addends), bounds[path])


def _views(address: Address, launch: Launch) -> tuple[Address, ...]:
    views = [address]
    while casts := [cast for view, cast in launch.casts if view is views[-1].buffer]:
        parts = set(subterms([views[-1].offset]))
        cast = max(casts, key=lambda cast: (cast.offset in parts, cast.offset.id))
        if any(cast.buffer is view.buffer for view in views):
            break
        views.append(cast if cast.offset in parts else cast._replace(offset=views[-1].offset))
    return tuple(views)


def _addends(offset: Term) -> Iterator[Term]:
    """Without their constant factors."""
    offset = exact(offset)
    if offset.op == "add" or (offset.op == "mul" and not all(arg.degree for arg in offset.args)):
        for part in offset.args:
            yield from _addends(part)
    else:
        yield offset


def _width(element: Type) -> int:
    match element:
        case Int(bits) | Float(bits):
            return max(bits // 8, 1)
        case Pointer(array=False):
            return 8
        case Struct(fields=fields) if fields:
            return max(sum(_width(kind) * count for kind, count in fields), 1)
    return UNKNOWN_ELEMENT


def _bounds(truths: list[Term], moving: int) -> _Bounds:
    bounds: _Bounds = {}
    for truth in truths:
        for small, large, gap in _comparisons(truth) if truth.symbols & moving else ():
            if small.symbols & moving:
                bounds.setdefault(exact(small), []).append((large, gap))
    return bounds


def _comparisons(truth: Term) -> Iterator[tuple[Term, Term, int]]:
    if truth.op == "and":
        for part in truth.args:
            yield from _comparisons(part)
    elif truth.op in ("le", "eq"):
        yield truth.args[0], truth.args[1], 0
        if truth.op == "eq":
            yield truth.args[1], truth.args[0], 0
    elif truth.op == "not" and truth.args[0].op == "le":
        yield truth.args[0].args[1], truth.args[0].args[0], 1


class _Corner:
    """Evaluates terms with every index as large as its bounds allow. Intervals would inflate `i - i / n * n`."""

    def __init__(self, values: Sizes, bounds: _Bounds, extents: Mapping[Term, Term], known: dict[Term, Number]) -> None:
        self._values, self._bounds, self._extents = values, bounds, extents
        self._known = known

    def __call__(self, term: Term) -> Number:
        if term.op == "const":
            return term.lo
        term = exact(term)
        if (value := self._known.get(term)) is None:
            value = self._known[term] = self._unbounded(term)
            if term not in self._bounds and term not in self._extents:
                return value
            limits = [self(limit) - gap for limit, gap in self._bounds.get(term, ())]
            if term in self._extents:
                limits.append(self(self._extents[term]) - 1)
            is_free = isinstance(term, Symbol) and term.kind in (*COORDINATES, "derived")
            value = self._known[term] = max(value, min(limits)) if is_free else max(min(value, *limits), 0)
        return value

    def _unbounded(self, term: Term) -> Number:
        if isinstance(term, Symbol):
            least = 0 if term.kind in (*COORDINATES, "load") else 1
            return self._values.get(term, min(max(term.lo, least), term.hi))
        if term.op == "ite":
            return self(term.args[1 if self(term.args[0]) else 2])
        if term.op == "mod":
            return min(self(term.args[0]), self(term.args[1]) - 1)
        return VALUE[term.op](*map(self, term.args)) if term.args else term.lo
