"""How long each buffer must be at one size, and what its index arrays may hold."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from functools import reduce
from operator import or_
from typing import NamedTuple

from cudaidxlint.ir.integers import limits
from cudaidxlint.judge.witness import relevant
from cudaidxlint.solver.network import Network
from cudaidxlint.solver.replay import Replay
from cudaidxlint.solver.search import Values
from cudaidxlint.solver.terms import SIZES, Symbol, Term, Terms, subterms
from cudaidxlint.trace.records import Path
from cudaidxlint.trace.values import Address, Buffer
from cudaidxlint.validator.case import ELEMENTS
from cudaidxlint.validator.generate.arguments import Leaf
from cudaidxlint.validator.generate.sites import Site
from cudaidxlint.validator.generate.spelling import Layout, Unmakeable, layout

_FEW = 16
"""How many different values an index array holds if the kernel only reads through it."""
_ROUNDS = 3
"""How many index arrays may lead through each other."""
_SLACK = 64
"""Elements for what a helper that we do not follow reads behind a pointer."""


class Contents(NamedTuple):
    """Element `i` is `least + i % period`."""

    least: int
    period: int


class Extent(NamedTuple):
    element: str
    length: int
    contents: Contents | None


class _Access(NamedTuple):
    buffer: Buffer
    start: Term
    """In bytes."""
    layout: Layout
    path: Path


class Extents:
    def __init__(self, site: Site, passed: Sequence[Leaf], fixed: int) -> None:
        """`fixed` has the symbols that are the same for every thread."""
        self._site, self._fixed = site, fixed
        self._m = m = site.inquiry
        self._pointers = {leaf.value.buffer: leaf.value for leaf in passed if isinstance(leaf.value, Address)}
        self._accesses = self._located(site.launched.accesses)
        # Inline assembly hides what it reads and writes, but the pointer is cast on the way there.
        seen = {access.buffer for access in self._accesses}
        cast = self._located([(pointer, site.path) for _, pointer in site.launched.casts])
        self._accesses += [access for access in cast if access.buffer not in seen]
        if any(term.op == "magic" for term in subterms(access.start for access in self._accesses)):
            raise Unmakeable("the constants of a multiply-and-shift divider")
        written = {leaf.value.buffer for leaf in passed if isinstance(leaf.value, Address) and leaf.writable}
        self._scatters = reduce(or_, (a.start.symbols for a in self._accesses if a.buffer in written), 0)
        steering = [term for access in self._accesses for term in (access.start, *(c.term for c in access.path))]
        used = reduce(or_, (term.symbols for term in steering), 0)
        used |= reduce(or_, (fact.symbols for symbol in m.terms.members(used) for fact in symbol.facts), 0)
        self._loads = {origin: [s for s in origin.loads if s.symbols & used] for origin in self._pointers}

    def at(self, values: Values) -> dict[Buffer, Extent]:
        tops = {o: max(values.get(symbol, 0) for symbol in loads) for o, loads in self._loads.items() if loads}
        contents = {origin: Contents(top, 1) for origin, top in tops.items()}
        lengths = self._lengths(values, contents)
        for _ in range(_ROUNDS if tops else 0):
            contents = {origin: self._contents(origin, values, top, lengths[origin]) for origin, top in tops.items()}
            lengths = self._lengths(values, contents)
        return {o: Extent(self._element(o), length + _SLACK, contents.get(o)) for o, length in lengths.items()}

    def bytes(self, values: Values) -> int:
        return sum(ELEMENTS[extent.element].bytes * extent.length for extent in self.at(values).values())

    def _located(self, uses: Sequence[tuple[Address, Path]]) -> list[_Access]:
        places = ((self._locate(pointer), pointer, path) for pointer, path in uses)
        return list(dict.fromkeys(_Access(*at, self._layout(pointer), path) for at, pointer, path in places if at))

    def _layout(self, pointer: Address) -> Layout:
        return layout(pointer.element)

    def _element(self, origin: Buffer) -> str:
        accessed = [access.layout.element for access in self._accesses if access.buffer is origin]
        declared = self._pointers[origin]
        is_typed = not accessed or self._layout(declared).element not in ("int8", "uint8", "float32")
        return self._layout(declared).element if is_typed else accessed[0]

    def _locate(self, pointer: Address) -> tuple[Buffer, Term] | None:
        """A pointer's buffer and byte offset. After a cast, its offset goes on in elements of the new type."""
        terms, origin = self._m.terms, pointer.buffer
        if origin in self._pointers:
            source, place = self._pointers[origin], (origin, terms.zero)
        else:
            parts = {*subterms([pointer.offset]), terms.zero}
            casts = [old for view, old in self._site.launched.casts if view is origin and old.offset in parts]
            if not casts:
                return None
            source = max(casts, key=lambda old: (old.offset is not terms.zero, old.offset.id))
            if (before := self._locate(source)) is None:
                return None
            place = before
        further = _without(terms, pointer.offset, source.offset)
        return place[0], terms.make(
            "add", place[1], terms.make("mul", further, terms.const(self._layout(pointer).bytes))
        )

    def _contents(self, origin: Buffer, values: Values, top: int, length: int) -> Contents:
        """They rise to the witness's value. Where the kernel writes through them, no two are the same."""
        loads = self._loads[origin]
        count = max(length if any(symbol.symbols & self._scatters for symbol in loads) else min(length, _FEW), 1)
        free = _Bounds(self._site, values, self._fixed, {})
        uses = [(s, a.path) for s in loads for a in self._accesses if s.symbols & a.start.symbols]
        allowed = max((free.most(symbol, path) for symbol, path in uses), default=count)
        most = min([max(top, min(count - 1, allowed)), *(limits(s.wraps)[1] for s in loads if s.wraps)])
        least = max(most - count + 1, 0)
        return Contents(least, most - least + 1)

    def _lengths(self, values: Values, contents: Mapping[Buffer, Contents]) -> dict[Buffer, int]:
        ranges = {s: (least, least + count - 1) for o, (least, count) in contents.items() for s in self._loads[o]}
        sure = _Bounds(self._site, values, self._fixed, ranges)
        # Where we did not follow a value, its type is all that bounds it. The guard bands then check a guess.
        unknown = (s for s in self._m.terms.all_symbols if s.kind in ("opaque", "load") and not s.symbols & self._fixed)
        guesses = {s: (s.lo, max(s.lo, min(s.hi, max(values.get(s, 0), _FEW)))) for s in unknown}
        guessed = _Bounds(self._site, values, self._fixed, guesses | ranges)
        ends = dict.fromkeys(self._pointers, 0)
        for buffer, start, accessed, path in self._accesses:
            most, guess = sure.most(start, path), guessed.most(start, path)
            most = most if most <= 2 * guess + 2**24 else guess
            ends[buffer] = max(ends[buffer], most + accessed.bytes)
        return {origin: -(-end // ELEMENTS[self._element(origin)].bytes) for origin, end in ends.items()}


class _Bounds:
    """Bounds terms in exact arithmetic, which is what a kernel computes once it is fixed."""

    def __init__(self, site: Site, values: Values, fixed: int, ranges: Mapping[Symbol, tuple[float, float]]) -> None:
        self._m, self._values, self._fixed, self._ranges = site.inquiry, values, fixed, ranges
        launched, replay = site.launched, Replay(values)
        self._blocks = {
            term: replay(launched.grid[axis].term)
            for (name, axis), term in launched.builtins.items()
            if name == "blockIdx"
        }
        self._terms = Terms()
        self._known: dict[Term, Term] = {}

    def most(self, term: Term, path: Path) -> int:
        """Negative if the path is never taken."""
        conditions = [known.term for known in path]
        symbols = reduce(or_, (condition.symbols for condition in conditions), term.symbols)
        truths, value = (
            [self._exact(truth) for truth in relevant(self._m.terms, conditions, symbols)],
            self._exact(term),
        )
        net = Network(truths, [value])
        return int(net.hi[net.place[value]]) if net.start() else -(2**20)

    def _exact(self, root: Term) -> Term:
        for term in () if root in self._known else subterms([root]):
            if term not in self._known:
                self._known[term] = self._rebuilt(term, [self._known[arg] for arg in term.args])
        return self._known[root]

    def _rebuilt(self, term: Term, args: list[Term]) -> Term:
        terms = self._terms
        if isinstance(term, Symbol):
            if term.symbols & self._fixed or term.kind in SIZES | {"constant", "bounded"}:
                return terms.const(self._values.get(term, min(max(term.lo, 1), term.hi)))
            lo, hi = self._ranges.get(term, (term.lo, term.hi))
            # Their own intervals assume that nothing overflows. The grid and the path bound them without that.
            if term in self._blocks:
                hi = self._blocks[term] - 1
            elif term.kind == "counter" and hi >= 2**30:
                hi = self._m.options.max_elements
            return terms.symbol(term.name, term.kind, int(lo), int(hi))
        if term.op == "fit":
            return args[0]
        if term.op == "ite":
            return terms.choose(*args)
        if len(args) == 2:
            return terms.make(term.op, *args)
        return terms.apply(term.op, *args) if args else terms.const(term.lo)


def _without(terms: Terms, total: Term, part: Term) -> Term:
    """`total - part`, cancelled where that is plain, since intervals would not cancel it."""
    if total is part or part is terms.zero:
        return terms.zero if total is part else total
    if total.op in ("add", "sub"):
        for at, arg in enumerate(total.args[: 2 if total.op == "add" else 1]):
            if part in subterms([arg]):
                return terms.make(total.op, _without(terms, arg, part), total.args[1 - at])
    return terms.make("sub", total, part)
