"""How long each buffer must be at one size, and what its index arrays may hold."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from functools import reduce
from math import prod
from operator import or_
from typing import NamedTuple

from cudaidxlint.ir import nodes as ir
from cudaidxlint.ir.integers import limits
from cudaidxlint.solver.replay import Replay
from cudaidxlint.solver.search import Values
from cudaidxlint.solver.terms import Symbol, Term, Terms, subterms
from cudaidxlint.trace.records import Launch, Path
from cudaidxlint.trace.site import Site
from cudaidxlint.trace.values import Address, Buffer, Type
from cudaidxlint.validator.case import ELEMENTS
from cudaidxlint.validator.generate.arguments import Leaf, Tensor
from cudaidxlint.validator.generate.bounds import Bounds
from cudaidxlint.validator.generate.spelling import Layout, layout

_FEW = 16
"""How many different values an index array holds if the kernel only reads through it."""
_ROUNDS = 3
"""How many index arrays may lead through each other."""
_SLACK = 64
"""Elements for what a helper that we do not follow reads behind a pointer."""
_COORDINATES = ("block", "thread", "counter")


class Contents(NamedTuple):
    """Element `i` is `least + i % period`."""

    least: int
    period: int


class Extent(NamedTuple):
    element: str
    length: int
    contents: Contents | None
    axes: tuple[int, ...] = ()
    """Those of a tensor."""


class _Access(NamedTuple):
    buffer: Buffer
    start: Term
    """In bytes."""
    layout: Layout
    path: Path


class Extents:
    def __init__(self, site: Site, launched: Launch, passed: Sequence[Leaf], fixed: int) -> None:
        """`fixed` has the symbols that are the same for every thread."""
        self._site, self._launched, self._terms, self._fixed = site, launched, site.trace.terms, fixed
        self._tensors = {leaf.value.view.buffer: leaf.value for leaf in passed if isinstance(leaf.value, Tensor)}
        addresses = [(leaf.value, leaf.writable) for leaf in passed if isinstance(leaf.value, Address)]
        addresses += [(inner, writable) for outer, writable in addresses for inner in outer.buffer.pointers]
        self._pointers = {address.buffer: address for address, _ in addresses}
        self._types: dict[Buffer, Type] = {buffer: tensor.element for buffer, tensor in self._tensors.items()}
        self._types |= {buffer: address.element for buffer, address in self._pointers.items()}
        self._accesses = self._located(launched.accesses)
        # Inline assembly hides what it reads and writes, but the pointer is cast on the way there.
        seen = {access.buffer for access in self._accesses}
        cast = self._located([(pointer, site.path) for _, pointer in launched.casts])
        self._accesses += [access for access in cast if access.buffer not in seen]
        written = {address.buffer for address, writable in addresses if writable}
        self._scatters = symbols_of(access.start for access in self._accesses if access.buffer in written)
        self.reals: set[Buffer] = set()
        """Those of unknown type that will be compiled as floating-point ones, whatever they steer."""

        subscripts = [term for tensor in self._tensors.values() for axis in tensor.view.subscripts for term in axis]
        tests = {known.term for access in self._accesses for known in access.path}
        bounds = [test for test in tests if any(s.kind in _COORDINATES for s in self._terms.members(test.symbols))]
        starts = [access.start for access in self._accesses]
        self.steering = self._with_facts([site.quantity, *subscripts, *starts, *bounds])
        """The symbols that decide an offset or a bound. Whatever holds one is an integer, even of unknown type."""
        tested = self.steering | self._with_facts(tests)
        self._loads = {
            buffer: [s for s in buffer.loads if s.symbols & (tested if isinstance(kind, ir.Int) else self.steering)]
            for buffer, kind in self._types.items()
        }

    def at(self, values: Values) -> dict[Buffer, Extent]:
        tops = {o: max(values.get(symbol, 1) for symbol in loads) for o, loads in self._loads.items() if loads}
        contents = {origin: Contents(top, 1) for origin, top in tops.items()}
        shapes = self._shapes(values, contents)
        for _ in range(_ROUNDS if tops else 0):
            contents = {o: self._contents(o, values, top, prod(shapes[o])) for o, top in tops.items()}
            shapes = self._shapes(values, contents)
        return {
            o: Extent(self._element(o), prod(shape) + _SLACK, contents.get(o), shape if o in self._tensors else ())
            for o, shape in shapes.items()
        }

    def bytes(self, values: Values) -> int:
        return sum(ELEMENTS[extent.element].bytes * extent.length for extent in self.at(values).values())

    def holds_indices(self, buffer: Buffer) -> bool:
        return bool(self._loads.get(buffer))

    def _with_facts(self, roots: Iterable[Term]) -> int:
        symbols = symbols_of(roots)
        return symbols | symbols_of(fact for symbol in self._terms.members(symbols) for fact in symbol.facts)

    def _located(self, uses: Sequence[tuple[Address, Path]]) -> list[_Access]:
        places = ((self._locate(pointer), pointer, path) for pointer, path in uses)
        return list(dict.fromkeys(_Access(*at, layout(pointer.element), path) for at, pointer, path in places if at))

    def _element(self, origin: Buffer) -> str:
        if self._types[origin] == ir.UNKNOWN and self.holds_indices(origin) and origin not in self.reals:
            return "int32"
        accessed = [access.layout.element for access in self._accesses if access.buffer is origin]
        declared = layout(self._types[origin]).element
        return declared if not accessed or declared not in ("int8", "uint8", "float32") else accessed[0]

    def _locate(self, pointer: Address) -> tuple[Buffer, Term] | None:
        """A pointer's buffer and byte offset. After a cast, its offset goes on in elements of the new type."""
        terms, origin = self._terms, pointer.buffer
        if origin in self._pointers:
            source, place = self._pointers[origin], (origin, terms.zero)
        else:
            parts = {*subterms([pointer.offset]), terms.zero}
            casts = [old for view, old in self._launched.casts if view is origin and old.offset in parts]
            if not casts:
                return None
            source = max(casts, key=lambda old: (old.offset is not terms.zero, old.offset.id))
            if (before := self._locate(source)) is None:
                return None
            place = before
        further, width = _without(terms, pointer.offset, source.offset), terms.const(layout(pointer.element).bytes)
        return place[0], terms.make("add", place[1], terms.make("mul", further, width))

    def _bounds(self, values: Values, ranges: Mapping[Symbol, tuple[float, float]]) -> Bounds:
        return Bounds(self._terms, self._launched, values, self._fixed, ranges)

    def _contents(self, origin: Buffer, values: Values, top: int, length: int) -> Contents:
        """They rise to the witness's value. Where the kernel writes through them, no two are the same."""
        loads = self._loads[origin]
        count = max(length if any(symbol.symbols & self._scatters for symbol in loads) else min(length, _FEW), 1)
        free = self._bounds(values, {})
        uses = [(s, a.path) for s in loads for a in self._accesses if s.symbols & a.start.symbols]
        allowed = max((free.most(symbol, path) for symbol, path in uses), default=count)
        most = min([max(top, min(count - 1, allowed)), *(limits(s.wraps)[1] for s in loads if s.wraps)])
        least = max(most - count + 1, 0)
        return Contents(least, max(most - least + 1, 1))

    def _shapes(self, values: Values, contents: Mapping[Buffer, Contents]) -> dict[Buffer, tuple[int, ...]]:
        ranges = {s: (least, least + count - 1) for o, (least, count) in contents.items() for s in self._loads[o]}
        sure = self._bounds(values, ranges)
        # Where we did not follow a value, its type is all that bounds it. Spare addresses make up for a wrong guess.
        unknown = (s for s in self._terms.all_symbols if s.kind in ("opaque", "load") and not s.symbols & self._fixed)
        guesses = {s: (s.lo, max(s.lo, min(s.hi, max(values.get(s, 0), _FEW)))) for s in unknown}
        guessed = self._bounds(values, guesses | ranges)

        def most(term: Term, path: Path) -> int:
            certain, guess = sure.most(term, path), guessed.most(term, path)
            return certain if certain <= 2 * guess + 2**24 else guess

        ends = dict.fromkeys(self._pointers, 0)
        for buffer, start, accessed, path in self._accesses:
            ends[buffer] = max(ends[buffer], most(start, path) + accessed.bytes)
        shapes: dict[Buffer, tuple[int, ...]] = {
            origin: (-(-end // ELEMENTS[self._element(origin)].bytes),) for origin, end in ends.items()
        }
        replay = Replay(values)
        for buffer, (view, _, rank, _) in self._tensors.items():
            asked = {axis % rank: int(replay(size)) for axis, size in view.axes}
            levels = (*view.subscripts, *[()] * rank)[:rank]
            reached = (max([0, *(most(at, self._site.path) for at in level)]) + 1 for level in levels)
            shapes[buffer] = tuple(asked.get(axis, end) for axis, end in enumerate(reached))
        return shapes


def symbols_of(roots: Iterable[Term]) -> int:
    return reduce(or_, (term.symbols for term in roots), 0)


def _without(terms: Terms, total: Term, part: Term) -> Term:
    """`total - part`, cancelled where that is plain, since intervals would not cancel it."""
    if total is part or part is terms.zero:
        return terms.zero if total is part else total
    if total.op in ("add", "sub"):
        for at, arg in enumerate(total.args[: 2 if total.op == "add" else 1]):
            if part in subterms([arg]):
                return terms.make(total.op, _without(terms, arg, part), total.args[1 - at])
    return terms.make("sub", total, part)
