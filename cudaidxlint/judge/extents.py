"""How far a launch reaches into each of its buffers."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from math import prod
from typing import NamedTuple

from cudaidxlint.ir.nodes import Float, Int
from cudaidxlint.judge.shapes import COORDINATES, moving_symbols
from cudaidxlint.limits import MOST_SIZED_ACCESSES, UNKNOWN_ELEMENT
from cudaidxlint.solver.operators import VALUE, Number
from cudaidxlint.solver.terms import Symbol, Term, Terms, exact, subterms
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
    strided: tuple[Term, ...]
    """The indices that strides from outside multiply."""
    bounds: _Bounds


class Buffers:
    """The global memory that one launch reads and writes."""

    def __init__(self, terms: Terms, launch: Launch) -> None:
        moving = moving_symbols(terms)
        ranked: dict[Buffer, dict[Address, Path]] = {}
        for address, path in sorted(launch.accesses, key=lambda pair: -pair[0].offset.symbols.bit_count()):
            own = ranked.setdefault(address.buffer, {})
            if len(own) < MOST_SIZED_ACCESSES and not address.buffer.is_null:
                own.setdefault(address, path)
        facts = [fact for symbol in terms.members(moving) if symbol.kind == "derived" for fact in symbol.facts]
        everywhere = _bounds(facts, moving)
        bounds: dict[Path, _Bounds] = {}
        self._accesses = []
        for address, path in (pair for own in ranked.values() for pair in own.items()):
            if path not in bounds:
                bounds[path] = everywhere | _bounds([known.term for known in path], moving)
            self._accesses.append(_Access(_views(address, launch), (), bounds[path]))
        self._extents = {
            term: (launch.grid if name == "blockIdx" else launch.block)[axis].term
            for (name, axis), term in launch.builtins.items()
            if name in ("blockIdx", "threadIdx")
        }
        self.limits = 0
        """The symbols that bound an index, or that one is divided by."""
        self.rows = 0
        """Those that bound an index along which the elements are adjacent, where another index picks the row."""
        for limit in (*self._extents.values(), *(t for b in bounds.values() for each in b.values() for t, _ in each)):
            self.limits |= limit.symbols
        self.lengths = self.limits
        """Those that bound one."""
        for term in subterms(access.views[0].offset for access in self._accesses):
            if term.op in ("div", "mod", "magic") and term.args[0].symbols & moving:
                self.limits |= term.args[1].symbols
        strides = sum(s.symbols for s in terms.all_symbols if s.kind in ("stride", "input")) & ~self.limits
        for at, (views, _, known) in enumerate(self._accesses):
            addends = [part for part in _addends(views[0].offset) if part.symbols & moving]
            factors = (arg for part in addends if part.op == "mul" and part.symbols & strides for arg in part.args)
            strided = tuple(arg for arg in factors if arg.symbols & moving and not arg.symbols & strides)
            self._accesses[at] = _Access(views, strided, known)
            if any(part.op == "mul" and part.degree > 1 for part in addends):
                self.rows |= _lengths(addends, known, self._extents, moving)

    def at(self, values: Sizes, failing: Mapping[Term, Number]) -> list[Extent]:
        """Each buffer, as far as the last thread reaches into it. The data is taken to cover the failing index."""
        corners: dict[int, _Corner] = {}
        longest: dict[Buffer, Extent] = {}
        for views, strided, bounds in self._accesses:
            corner = corners.setdefault(id(bounds), _Corner(values, bounds, self._extents, dict(failing)))
            offsets = [max(int(corner(view.offset)), 0) for view in views]
            # A stride that the witness leaves free is at least that of a dense tensor.
            dense = prod(max(int(corner(index)), 0) + 1 for index in strided)
            moves = [max(offset - before, 0) for offset, before in zip(offsets, [*offsets[1:], 0], strict=True)]
            widths = [_width(view.element) for view in views]
            size = max(widths[0] + sum(map(int.__mul__, moves, widths)), dense * widths[-1])
            element = views[-1].element
            extent = Extent(size, size // widths[-1] or 1, isinstance(element, Int) and element.bits >= 32)
            longest[views[-1].buffer] = max(longest.get(views[-1].buffer, extent), extent)
        return list(longest.values())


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


def _lengths(addends: list[Term], bounds: _Bounds, extents: Mapping[Term, Term], moving: int) -> int:
    symbols = 0
    for index in addends:
        if index.op == "mod":
            symbols |= index.args[1].symbols
        elif index.op != "mul":
            for limit in (extents.get(index, index), *(limit for limit, _ in bounds.get(index, ()))):
                symbols |= limit.symbols & ~moving
    return symbols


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
