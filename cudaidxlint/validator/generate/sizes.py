"""Complete a witness to values for a whole launch, and find a smaller and a larger launch of the same shape."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from functools import partial, reduce
from itertools import chain, product
from operator import or_

from cudaidxlint.solver.network import Network
from cudaidxlint.solver.replay import Replay
from cudaidxlint.solver.search import Search, Values
from cudaidxlint.solver.terms import SIZES, Symbol, Term, subterms
from cudaidxlint.trace.conditions import relevant
from cudaidxlint.trace.hardware import MOST_BLOCKS, MOST_THREADS, most_threads
from cudaidxlint.trace.records import Launch
from cudaidxlint.trace.site import Site
from cudaidxlint.validator.case import ABOVE, BELOW, BEYOND
from cudaidxlint.validator.generate.spelling import Unmakeable, layout

_SCALED = SIZES | {"load", "grid"}
_KEPT = frozenset({"constant", "bounded", "threads", "flag", "opaque"})
_BUDGET = 20_000
_SHRINK = 16
"""How much smaller the failing value is at the small size. That is still large enough to be timed."""
_SHRINK_FAR = 2**20
_PAST = 256
"""The largest size grows by one part in this many, so that more than one element goes wrong."""
_SMALL = 64
"""Sizes up to this are not scaled."""
_LARGE = 2**15
_TRIED = (1, 256)
_MOST_VARIED = 8
_WORTHWHILE = 0.8
"""Another witness replaces the finding's own only if it needs less than this share of the memory."""
_AFFORDABLE = 2**35
"""No other witness is sought for one that needs fewer bytes."""
_GRID = 4096
"""The blocks of a kernel whose launch is not visible, unless the witness needs more."""
_BUSY = 2**16
"""Enough threads to keep a card busy."""
_RESIDENT = 64
"""So many blocks run at the same time on a large card."""
_ROOMY = 32
_MOST_SHARED = 96 * 1024
_MOST_BLOCKS, _MOST_THREADS = 2**32 + 2**28, 2**38
"""More would take too long, and the watchdog stops only loops."""


class Sizer:
    def __init__(self, site: Site, launched: Launch, passed: Sequence[Term], cost: Callable[[Values], int]) -> None:
        """`cost` is the memory that some values need."""
        self._cost = cost
        self._site, self._launched, terms = site, launched, site.trace.terms
        self._harmed = site.use.value if site.use else None
        extents = [number.term for number in (*launched.grid, *launched.block)]
        self._passed = [*passed, *extents, *filter(None, [self._harmed])]
        self._quantity, step = site.quantity, site.step
        overflows = step and step.kind != "float" and Replay(site.values)(site.quantity) > step.node.range[1]
        self._limit = step.node.range[1] if step and overflows else None

        times = partial(reduce, partial(terms.make, "mul"))
        self._blocks, self._threads = times(extents[:3]), times(extents)
        limits = [*zip(extents, (*MOST_BLOCKS, *most_threads(["cuda"])), strict=True)]
        limits += [(times(extents[3:]), MOST_THREADS), (self._blocks, _MOST_BLOCKS)]
        limits += [(self._threads, _MOST_THREADS), *([(launched.shared, _MOST_SHARED)] if launched.shared else [])]
        conditions = [terms.make("le", terms.one, extent, fold=False) for extent in extents]
        conditions += [terms.make("le", term, terms.const(most), fold=False) for term, most in limits]
        conditions += [known.term for known in site.path]
        symbols = reduce(or_, (term.symbols for term in (*conditions, *self._passed, self._quantity)))
        self._truths = relevant(terms, conditions, symbols)

    def sizes(self, preferred: Mapping[Symbol, int]) -> dict[str, Values]:
        """`preferred` values replace the witness's where they can."""
        launched, limit = self._launched, self._limit
        witness = {**_inputs(self._site.values), **preferred}
        if launched.span is None and isinstance(blocks := launched.grid[0].term, Symbol):
            witness[blocks] = max(witness.get(blocks, 1), _GRID if ("gridDim", 0) in launched.builtins else 1)
        fewer = ({s: value for s, value in witness.items() if value <= most} for most in (2**16, _SMALL, -1))
        attempts = ({**self._site.values, **witness}, witness, *(fewer if limit else ()))
        above = next(filter(None, (self._complete(wanted, limit) for wanted in attempts)), None)
        if not above:
            raise Unmakeable("a launch at the witness that the card accepts, and that ends in time")
        return self._around(self._busiest(self._leanest(above)) if limit else above)

    def quicker(self, sizes: Mapping[str, Values]) -> dict[str, Values]:
        """For a control that runs too long. Its blocks may be waiting for each other, so all should run at once."""
        terms = self._site.trace.terms
        resident = [terms.make("le", self._blocks, terms.const(_RESIDENT), fold=False)]
        kept = {s: value for s, value in _inputs(sizes[ABOVE]).items() if s.kind != "grid"}
        grid = {s: _RESIDENT for s in sizes[ABOVE] if s.kind == "grid" and s is self._launched.grid[0].term}
        if self._limit and (above := self._complete(kept | grid, self._limit, resident)):
            sizes = {ABOVE: above}
        return {BELOW: self._below(sizes[ABOVE], _SHRINK_FAR), ABOVE: sizes[ABOVE]}

    def roomier(self, sizes: Mapping[str, Values]) -> dict[str, Values]:
        """For a kernel that cannot take the witness's shape: the small sizes become round ones, and the rest follow."""
        wanted = {s: value for s, value in _inputs(sizes[ABOVE]).items() if s.kind not in SIZES}
        own = sorted((s for s in sizes[ABOVE] if s.kind in SIZES), key=lambda s: (sizes[ABOVE][s], s.id))
        wanted |= {s: max(_round(sizes[ABOVE][s]), _ROOMY) for s in own[:-1]}
        if not self._limit or not (above := self._complete(wanted, self._limit)):
            raise Unmakeable("another shape")
        return self._around(above)

    def _around(self, above: Values) -> dict[str, Values]:
        limit = self._limit
        if limit:
            grown = self._aligned(_grown(above, 1))
            above = self._complete(grown, limit) or self._complete(above | grown, limit) or above
        found = {BELOW: self._control(above), ABOVE: above}
        # A fix that only moves the failure from 2^31 to 2^32 is right at the witness.
        if limit and limit < 2**32 - 1 and (beyond := self._complete(self._aligned(_grown(above, 2)), 2**32)):
            found[BEYOND] = beyond
        return found

    def _aligned(self, values: Values) -> Values:
        """Kernels count on sizes and byte strides that suit their widest loads, often without checking."""
        in_bytes = (old.offset.symbols for _, old in self._launched.casts if layout(old.element).bytes == 1)
        strides = reduce(or_, in_bytes, 0)
        return {
            s: value + -value % 16
            if s.kind in SIZES and (value > _SMALL or (s.kind == "stride" and s.symbols & strides))
            else value
            for s, value in values.items()
        }

    def _busiest(self, best: Values) -> Values:
        """A few threads would take minutes to loop over 2^31 elements."""
        terms, most = self._site.trace.terms, max(2 * self._cost(best), _AFFORDABLE)
        if Replay(best)(self._threads) >= _BUSY or not self._launched.loops:
            return best
        shaping = self._threads.symbols
        kept = {s: v for s, v in _inputs(best).items() if s.kind == "constant" or not s.symbols & shaping}
        largest = max(kept.values(), default=0)
        enough = terms.make("le", terms.const(_BUSY), self._threads, fold=False)
        for below in (largest + 1, largest, _SMALL):
            other = self._complete({s: v for s, v in kept.items() if v < below}, self._limit, [enough])
            if other and self._cost(other) <= most:
                return other
        return best

    def _leanest(self, best: Values) -> Values:
        """Try other values for one size at a time, and let the largest make up for it."""
        least = self._cost(best)
        sizes = sorted((s for s in best if s.kind in SIZES), key=lambda symbol: (-best[symbol], symbol.id))
        for symbol, value in product(sizes[1:_MOST_VARIED], _TRIED):
            wanted = {s: v for s, v in _inputs(best).items() if s is not sizes[0]} | {symbol: value}
            other = self._complete(wanted, self._limit) if value != best[symbol] and least > _AFFORDABLE else None
            if other and (needed := self._cost(other)) < least * _WORTHWHILE:
                best, least = other, needed
        return best

    def _control(self, above: Values) -> Values:
        """Guards can keep some sizes large, and then the others must shrink further."""
        first, before = self._below(above, _SHRINK), self._cost(above)
        further = (self._below(above, shrink) for shrink in (_SHRINK**3, _SHRINK_FAR**2))
        smaller = (each for each in chain([first], further) if before < 2**31 or 4 * self._cost(each) <= before)
        return next(smaller, first)

    def _below(self, above: Values, shrink: int) -> Values:
        wanted, direct, factor = _inputs(above), self._quantity.symbols, 1
        while factor < shrink and (largest := max((v for s, v in wanted.items() if s.kind in _SCALED), default=0)) > 1:
            halved = [s for s, value in wanted.items() if s.kind in _SCALED and (value > _SMALL or value == largest)]
            wanted.update((symbol, wanted[symbol] // 2) for symbol in halved)
            factor <<= max(1, min(2, sum(bool(symbol.symbols & direct) for symbol in halved)))
        rounded = {s: _round(value) if s.kind in _SCALED else value for s, value in wanted.items()}
        for attempt in (self._aligned(wanted), rounded, {s: value for s, value in wanted.items() if s.kind in _KEPT}):
            # A template argument is the same at every size.
            if (below := self._complete(attempt, None)) and all(below.get(s, v) == v for s, v in _constants(above)):
                return below
        raise Unmakeable("a small launch that passes the same guards")

    def _complete(self, wanted: Mapping[Symbol, int], exceed: float | None, also: Sequence[Term] = ()) -> Values | None:
        """Values near the wanted ones, which pass every guard and take the failing value beyond a limit."""
        site, terms = self._site, self._site.trace.terms
        truths = [*self._truths, *also]
        if exceed is not None:
            truths.append(terms.less(terms.const(exceed), self._quantity, fold=False))
        own = [site.step.node] if site.step else []
        # Other steps that overflow at the same size are avoided if they can be.
        others = [term for term in subterms([*truths, *self._passed]) if term.op == "fit" and term.wraps]
        for released in (own, own + others):
            net = Network(truths, [*self._passed, self._quantity], released)
            if net.start():
                _pin(net, wanted)
                search = Search(net, self._quantity, partial(self._accept, truths, exceed is not None))
                if (values := search.run(_BUDGET)) is not None:
                    return {**wanted, **values}
        return None

    def _accept(self, truths: Sequence[Term], must_harm: bool, values: Values) -> bool:
        exact, hardware = Replay(values), Replay(values, hardware=True)
        harmed = [*filter(None, [self._harmed]), *(known.term for known in self._site.path)]
        return all(map(exact, truths)) and (not must_harm or any(exact(term) != hardware(term) for term in harmed))


def _inputs(values: Mapping[Symbol, int]) -> Values:
    return {symbol: value for symbol, value in values.items() if symbol.kind in _SCALED | _KEPT}


def _constants(values: Values) -> list[tuple[Symbol, int]]:
    return [(symbol, value) for symbol, value in values.items() if symbol.kind == "constant"]


def _pin(net: Network, wanted: Mapping[Symbol, int]) -> None:
    """Constants first, and then the smallest, so that a total can follow its factors."""
    for symbol in sorted(wanted.keys() & net.place.keys(), key=lambda s: (s.kind not in _KEPT, wanted[s], s.id)):
        at, saved = net.place[symbol], net.save()
        nearest = min(max(wanted[symbol], net.lo[at]), net.hi[at])
        if symbol.kind in SIZES and _SMALL < nearest < wanted[symbol] and nearest < _LARGE:
            nearest = max(_round(nearest), net.lo[at])  # A cap, as from shared memory, leaves an odd row length.
        for least, most in ((nearest, nearest), (nearest // 2, nearest * 2)):
            if net.restrict([(at, least, most)]):
                break
            net.restore(saved)


def _grown(values: Mapping[Symbol, int], factor: int) -> Values:
    """With the largest size, and those that keep in step with it, grown by a factor and a little more."""
    kept = _inputs(values)
    largest = max((value for symbol, value in kept.items() if symbol.kind in _SCALED), default=0)
    grown = factor * (largest + -(-largest // _PAST))
    return {s: grown if s.kind in _SCALED and value == largest else value for s, value in kept.items()}


def _round(value: int) -> int:
    return 1 << value.bit_length() >> 1
