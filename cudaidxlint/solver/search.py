"""Looks for concrete values that satisfy a network: round sizes first, and the last one as small as it can be."""

from collections.abc import Callable, Iterator

from cudaidxlint.limits import LARGEST_ELEMENT
from cudaidxlint.solver.network import Network
from cudaidxlint.solver.terms import SIZES, Symbol, Term

Values = dict[Symbol, int]

_ORDER = {"constant": 0, "bounded": 0, "threads": 0, "opaque": 1, "count": 4, "grid": 5, "load": 6, "derived": 7}
_ORDER |= {"counter": 7, "turn": 8, "block": 9, "thread": 10, "flag": 11}
_FINE_STEPS = 4
_COORDINATES = frozenset({"counter", "turn", "block", "thread"})


def is_power_of_two(symbol: Symbol) -> bool:
    """The size of an element, or a tile's."""
    return (symbol.kind == "bounded" and (symbol.lo, symbol.hi) == (1, LARGEST_ELEMENT)) or symbol.kind == "constant"


class Search:
    """Depth first, with a budget of propagation steps. `accept` has the last word on each full assignment.

    A bad early choice is rarely undone, so a search that is made `anew` takes the sizes in the opposite order.
    """

    def __init__(
        self,
        net: Network,
        goal: Term,
        accept: Callable[[Values], bool],
        odd: int = 0,
        *,
        last: bool = False,
        anew: bool = False,
    ) -> None:
        self._net = net
        self._accept = accept
        self._odd = odd
        """The symbols for which a power of ten is a better guess than a power of two."""
        self._last = last
        """Try the last thread and the last turn of each loop first, not the first that will do."""
        self._raising = goal.symbols & ~goal.inverse
        self._factors = 0
        degree = 2
        for term in net.terms:
            if term.op == "mul" and term.args[1].degree and term.args[0].degree:
                self._factors |= term.symbols
                degree = max(degree, term.degree)
        sizes = [term for term in net.terms if isinstance(term, Symbol) and term.kind in SIZES and term.kind != "count"]
        degree = max(degree, min(5, sum(bool(size.symbols & self._factors) for size in sizes)))
        self._round = 1 << min(12, max(2, 30 // degree))

        def rank(symbol: Symbol) -> tuple[int, int]:
            if symbol.kind in _ORDER:
                return _ORDER[symbol.kind], symbol.id
            tier = 1 if symbol.symbols & odd else 2 if symbol.symbols & goal.symbols else 3
            return tier, symbol.id if anew else -symbol.id

        self._symbols = sorted((term for term in net.terms if isinstance(term, Symbol)), key=rank)
        self._stop = self._refusal_cost = 0
        self._overshot: set[Symbol] = set()

    def run(self, budget: int) -> Values | None:
        values = self._within([], budget)
        for symbol in self._symbols if values and self._overshot else ():
            values = self._shrink(values, symbol, budget) if values and symbol in self._overshot else values
        return values

    def _within(self, caps: list[tuple[int, int, int]], budget: int) -> Values | None:
        net = self._net
        self._stop, self._refusal_cost = net.work + budget, budget // 4
        saved = net.save()
        values = self._assign(0) if net.restrict(caps) else None
        net.restore(saved)
        return values

    def _shrink(self, values: Values, symbol: Symbol, budget: int) -> Values:
        """A size that only worked at its very largest: bisect for the least power of two that will do."""
        lo, hi = 0, values[symbol].bit_length() - 1
        while lo < hi:
            middle = (lo + hi) // 2
            smaller = self._within([(self._net.place[symbol], 0, 1 << middle)], budget)
            values, lo, hi = (smaller, lo, middle) if smaller else (values, middle + 1, hi)
        return self._within([(self._net.place[symbol], 0, (1 << lo) // 2 + 1)], budget) or values

    def _assign(self, done: int) -> Values | None:
        net, symbols = self._net, self._symbols
        while done < len(symbols) and net.lo[at := net.place[symbols[done]]] == net.hi[at]:
            done += 1
        if done == len(symbols):
            values = {symbol: net.lo[net.place[symbol]] for symbol in symbols}
            if self._accept(values):
                return values
            # What propagation cannot see rarely goes away with other values.
            net.work += self._refusal_cost
            return None
        saved = net.save()
        tried = set()
        for value in self._candidates(symbols[done], at):
            if net.work > self._stop:
                break
            if value not in tried and saved[0][at] <= value <= saved[1][at]:
                tried.add(value)
                if net.restrict([(at, value, value)], in_haste=True) and (found := self._assign(done + 1)) is not None:
                    if value == saved[1][at] and len(tried) > 1 and symbols[done].kind in SIZES:
                        self._overshot.add(symbols[done])
                    return found
                net.restore(saved)
        return None

    def _candidates(self, symbol: Symbol, at: int) -> Iterator[int]:
        lo, hi, kind = self._net.lo[at], self._net.hi[at], symbol.kind
        if kind in _COORDINATES:
            yield hi if self._last else max(lo, min(hi, 0))
            yield hi
            yield self._smallest(at)
            return
        if is_power_of_two(symbol):
            powers = [1 << exponent for exponent in range(int(hi).bit_length())]
            yield from (4,) if kind == "bounded" else powers[-1:] if symbol.symbols & self._raising else ()
            yield from powers
            return
        if kind == "threads":
            wanted = 256 if symbol.name.endswith("x") else 1
        elif symbol.symbols & self._odd:
            wanted = 1000
        elif kind == "bounded":
            wanted = 128 if symbol.hi == 1024 else 4 if symbol.lo == 1 else lo
        elif kind in SIZES and kind != "count" and symbol.symbols & self._factors:
            wanted = self._round
        else:
            wanted = 1
        yield (first := min(max(wanted, lo), hi))
        if hi - lo > 1:
            yield (smallest := self._smallest(at))
            yield from (1 << smallest.bit_length(), first + 1)
        yield from (hi, lo)

    def _smallest(self, at: int) -> int:
        """About the least positive upper bound that propagation does not refute.

        Thresholds tend to lie just past a power of two, so it finds the exponent, tries that, and bisects a little.
        """
        net = self._net
        saved = net.save()
        lo, hi = max(net.lo[at], min(net.hi[at], 1)), net.hi[at]
        middle, fine = lo, 0
        while lo < hi and fine <= _FINE_STEPS and net.work <= self._stop:
            if net.restrict([(at, net.lo[at], middle)], in_haste=True):
                lo, hi = max(lo, net.lo[at]), middle
            else:
                lo = middle + 1
            net.restore(saved)
            if hi > 2 * lo > 0:
                middle = 1 << ((lo - 1).bit_length() + (hi - 1).bit_length() - 1) // 2
            else:
                middle, fine = (lo + hi) // 2 if fine else lo, fine + 1
            middle = min(max(middle, lo), hi - 1)
        return int(hi)
