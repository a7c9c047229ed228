"""Complete a witness to values for a whole launch, and find a smaller and a larger launch of the same shape."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from functools import partial, reduce
from itertools import product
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
from cudaidxlint.validator.generate.spelling import Unmakeable

_SCALED = SIZES | {"load", "grid"}
_KEPT = frozenset({"constant", "bounded", "threads", "flag", "opaque"})
_BUDGET = 50_000
_SHRINK = 16
"""How much smaller the failing value is at the small size. That is still large enough to be timed."""
_PAST = 256
"""The largest size grows by one part in this many, so that more than one element goes wrong."""
_SMALL = 64
"""Sizes up to this are not scaled."""
_TRIED = (1, 256)
_MOST_VARIED = 10
_WORTHWHILE = 0.8
"""Another witness replaces the finding's own only if it needs less than this share of the memory."""
_GRID = 4096
"""The blocks of a kernel whose launch is not visible, unless the witness needs more."""


class Sizer:
    def __init__(self, site: Site, launched: Launch, passed: Sequence[Term]) -> None:
        self._site, self._launched, terms = site, launched, site.trace.terms
        self._harmed = site.use.value if site.use else None
        extents = [number.term for number in (*launched.grid, *launched.block)]
        self._passed = [*passed, *extents, *filter(None, [self._harmed])]
        self._limits = list(zip(extents, (*MOST_BLOCKS, *most_threads(["cuda"])), strict=True))
        legal = [terms.make("le", reduce(lambda a, b: terms.make("mul", a, b), extents[3:]), terms.const(MOST_THREADS))]
        for extent, most in self._limits:
            legal += [terms.make("le", terms.one, extent), terms.make("le", extent, terms.const(most))]
        conditions = [*legal, *(known.term for known in site.path)]
        self._quantity = site.quantity
        symbols = reduce(or_, (term.symbols for term in (*conditions, *self._passed, self._quantity)))
        self._truths = relevant(terms, conditions, symbols)

    def sizes(self, cost: Callable[[Values], int]) -> dict[str, Values]:
        """`cost` is the memory that some values need."""
        site, step = self._site, self._site.step
        witness = {symbol: value for symbol, value in site.values.items() if symbol.kind in _SCALED | _KEPT}
        if self._launched.span is None and isinstance(blocks := self._launched.grid[0].term, Symbol):
            witness[blocks] = max(witness.get(blocks, 1), _GRID if ("gridDim", 0) in self._launched.builtins else 1)
        limit = step.node.range[1] if step else 0
        overflows = step and step.kind in ("arithmetic", "narrowing") and Replay(site.values)(self._quantity) > limit
        exceed = limit if overflows else None
        above = self._complete({**site.values, **witness}, exceed) or self._complete(witness, exceed)
        if not above:
            raise Unmakeable("a whole launch from the witness")
        if overflows:
            above = self._leanest(above, limit, cost)
            grown = _grown(above, 1)
            above = self._complete(grown, limit) or self._complete(above | grown, limit) or above
        found = {BELOW: self._below(above), ABOVE: above}
        # A fix that only moves the failure from 2^31 to 2^32 is right at the witness.
        if overflows and limit < 2**32 - 1 and (beyond := self._complete(_grown(above, 2), 2**32)):
            found[BEYOND] = beyond
        return found

    def _leanest(self, best: Values, limit: float, cost: Callable[[Values], int]) -> Values:
        """Try other values for one size at a time, and let the largest make up for it."""
        least = cost(best)
        sizes = sorted((s for s in best if s.kind in SIZES), key=lambda symbol: (-best[symbol], symbol.id))
        for symbol, value in product(sizes[1:_MOST_VARIED], _TRIED):
            wanted = {s: v for s, v in best.items() if s.kind in _SCALED | _KEPT and s is not sizes[0]} | {
                symbol: value
            }
            other = self._complete(wanted, limit) if value != best[symbol] else None
            if other and (needed := cost(other)) < least * _WORTHWHILE:
                best, least = other, needed
        return best

    def _below(self, above: Values) -> Values:
        wanted = {symbol: value for symbol, value in above.items() if symbol.kind in _SCALED | _KEPT}
        direct = self._quantity.symbols
        factor = 1
        while factor < _SHRINK and (largest := max((v for s, v in wanted.items() if s.kind in _SCALED), default=0)) > 1:
            halved = [s for s, value in wanted.items() if s.kind in _SCALED and (value > _SMALL or value == largest)]
            wanted.update((symbol, wanted[symbol] // 2) for symbol in halved)
            factor <<= max(1, min(2, sum(bool(symbol.symbols & direct) for symbol in halved)))
        for attempt in (
            _aligned(wanted),
            {s: _round(value) if s.kind in _SCALED else value for s, value in wanted.items()},
        ):
            if below := self._complete(attempt, None):
                return below
        raise Unmakeable("a small launch that passes the same guards")

    def _complete(self, wanted: Mapping[Symbol, int], exceed: float | None) -> Values | None:
        """Values near the wanted ones, which pass every guard and take the failing value beyond a limit."""
        site, terms = self._site, self._site.trace.terms
        truths = list(self._truths)
        if exceed is not None:
            truths.append(terms.less(terms.const(exceed), self._quantity, fold=False))
        own = [site.step.node] if site.step else []
        # Other steps that overflow at the same size are avoided if they can be.
        others = [term for term in subterms([*truths, *self._passed]) if term.op == "fit" and term.wraps]
        for released in (own, own + others):
            net = Network(truths, [*self._passed, self._quantity], released)
            if net.start() and _pin(net, wanted):
                search = Search(net, self._quantity, partial(self._accept, truths, exceed is not None))
                if (values := search.run(_BUDGET)) is not None:
                    return {**wanted, **values}
        return None

    def _accept(self, truths: Sequence[Term], must_harm: bool, values: Values) -> bool:
        exact, harmed = Replay(values), self._harmed
        if must_harm and harmed and exact(harmed) == Replay(values, hardware=True)(harmed):
            return False
        return all(map(exact, truths)) and all(1 <= exact(extent) <= most for extent, most in self._limits)


def _pin(net: Network, wanted: Mapping[Symbol, int]) -> bool:
    """The smallest first, so that a total can follow its factors."""
    for symbol in sorted(wanted.keys() & net.place.keys(), key=lambda symbol: (wanted[symbol], symbol.id)):
        at, saved = net.place[symbol], net.save()
        nearest = min(max(wanted[symbol], net.lo[at]), net.hi[at])
        if not net.restrict([(at, nearest, nearest)]):
            net.restore(saved)
            if not net.restrict([(at, nearest // 2, nearest * 2)]):
                return False
    return True


def _grown(values: Mapping[Symbol, int], factor: int) -> Values:
    """With the largest size, and those that keep in step with it, grown by a factor and a little more."""
    kept = {symbol: value for symbol, value in values.items() if symbol.kind in _SCALED | _KEPT}
    largest = max((value for symbol, value in kept.items() if symbol.kind in _SCALED), default=0)
    grown = factor * (largest + -(-largest // _PAST))
    return _aligned({s: grown if s.kind in _SCALED and value == largest else value for s, value in kept.items()})


def _aligned(values: Values) -> Values:
    """Kernels count on sizes and byte strides that suit their widest loads, often without checking."""
    return {s: value + -value % 16 if s.kind in SIZES and value > _SMALL else value for s, value in values.items()}


def _round(value: int) -> int:
    return 1 << value.bit_length() >> 1
