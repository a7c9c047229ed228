"""Interval propagation: narrows every term of a set of conditions, from its operands and from its users.

No solution is ever lost, so an empty interval proves that the conditions cannot all hold.
"""

from __future__ import annotations

from collections import deque
from collections.abc import Callable, Sequence

from cudaidxlint.analysis.solver.operators import EVERYTHING, FAR, INTERVAL, Number
from cudaidxlint.analysis.solver.terms import Term, subterms


class Contradiction(Exception):
    pass


class Network:
    """`released` is the one `fit` whose assumption is in question. Neither it nor a `fit` above it assumes anything."""

    def __init__(self, truths: Sequence[Term], values: Sequence[Term], released: Sequence[Term] = ()) -> None:
        self.terms = terms = subterms([*truths, *values])
        self.place = place = {term: at for at, term in enumerate(terms)}
        self.lo = [term.lo for term in terms]
        self.hi = [term.hi for term in terms]
        self.free = free = set(released)
        self.certain = _always_evaluated([*truths, *values], truths)
        self.work = 0
        self._args = [tuple([place[arg] for arg in term.args]) for term in terms]
        self._watchers: list[list[int]] = [[] for _ in terms]
        self._rules: list[Rule] = []
        self._queue: deque[int] = deque()
        self._queued: set[int] = set()
        self._truths = [place[truth] for truth in truths]
        for at, term in enumerate(terms):
            args = self._args[at]
            rule = _RULES.get(term.op, _forward)
            if args:
                self._watchers[at].append(at)
                for arg in args:
                    self._watchers[arg].append(at)
                if term in free or (free and not free.isdisjoint(term.args)):
                    free.add(term)
                    self.lo[at], self.hi[at] = EVERYTHING
                    if term.op == "fit":
                        rule = _same
                        self.lo[at], self.hi[at] = self.lo[args[0]], self.hi[args[0]]
                    else:
                        _forward(self, at, args)
                elif term.op == "fit" and term in self.certain:
                    rule = _same
            self._rules.append(rule)

    def start(self) -> bool:
        """Assert the conditions. False if they cannot hold."""
        self._queue = deque(at for at, term in enumerate(self.terms) if term.op in ("fit", "div", "mod"))
        self._queued = set(self._queue)
        return self.restrict([(at, 1, 1) for at in self._truths])

    def restrict(self, ranges: Sequence[tuple[int, Number, Number]]) -> bool:
        """Narrow some terms, by place. False on a contradiction, after which the intervals must be restored."""
        queue, queued, rules, args = self._queue, self._queued, self._rules, self._args
        # A cycle such as x < y, y < x narrows by one a round, so stop early: the intervals are valid at any time.
        left = budget = 5 * len(rules) + 60
        try:
            for at, lo, hi in ranges:
                self.narrow(at, lo, hi)
            while queue and left:
                left -= 1
                at = queue.popleft()
                rules[at](self, at, args[at])
                queued.discard(at)
            return True
        except Contradiction:
            return False
        finally:
            self.work += budget - left + 1
            queue.clear()
            queued.clear()

    def narrow(self, at: int, lo: Number, hi: Number) -> None:
        old_lo, old_hi = self.lo[at], self.hi[at]
        if lo <= old_lo:
            if hi >= old_hi:
                return
            lo = old_lo
        elif hi > old_hi:
            hi = old_hi
        if lo > hi:
            raise Contradiction
        self.lo[at], self.hi[at] = lo, hi
        queued = self._queued
        for watcher in self._watchers[at]:
            if watcher not in queued:
                queued.add(watcher)
                self._queue.append(watcher)

    def save(self) -> tuple[list[Number], list[Number]]:
        return self.lo[:], self.hi[:]

    def restore(self, saved: tuple[list[Number], list[Number]]) -> None:
        self.lo, self.hi = saved[0][:], saved[1][:]


def _always_evaluated(roots: Sequence[Term], truths: Sequence[Term]) -> set[Term]:
    """The terms that C evaluates whichever way the choices among them go."""
    seen = set(roots)
    stack = list(seen)
    true = set(truths)
    while stack:
        term = stack.pop()
        lazy = term.op in ("ite", "or") or (term.op == "and" and term not in true)
        for arg in term.args[:1] if lazy else term.args:
            if arg not in seen:
                seen.add(arg)
                stack.append(arg)
    return seen


Rule = Callable[[Network, int, tuple[int, ...]], None]


def _forward(net: Network, z: int, args: tuple[int, ...]) -> None:
    lo, hi = net.lo, net.hi
    net.narrow(z, *INTERVAL[net.terms[z].op](*[end for arg in args for end in (lo[arg], hi[arg])]))


def _same(net: Network, z: int, args: tuple[int, ...]) -> None:
    x, lo, hi = args[0], net.lo, net.hi
    if lo[x] > lo[z] or hi[x] < hi[z]:
        net.narrow(z, lo[x], hi[x])
    if lo[z] > lo[x] or hi[z] < hi[x]:
        net.narrow(x, lo[z], hi[z])


def _saturate(net: Network, z: int, args: tuple[int, ...]) -> None:
    """A `fit` that may not be evaluated assumes nothing of an operand outside its range."""
    x, lo, hi = args[0], net.lo, net.hi
    least, most = net.terms[z].range
    net.narrow(z, min(lo[x], most), max(hi[x], least))
    net.narrow(x, lo[z] if lo[z] > least else -FAR, hi[z] if hi[z] < most else FAR)


def _sum(net: Network, z: int, x: int, y: int) -> None:
    lo, hi = net.lo, net.hi
    least, most = lo[x] + lo[y], hi[x] + hi[y]
    if least > lo[z] or most < hi[z]:
        net.narrow(z, least, most)
    if lo[z] > least or hi[z] < most:
        net.narrow(x, lo[z] - hi[y], hi[z] - lo[y])
        net.narrow(y, lo[z] - hi[x], hi[z] - lo[x])


def _mul(net: Network, z: int, args: tuple[int, ...]) -> None:
    lo, hi, narrow = net.lo, net.hi, net.narrow
    a, b = args
    least, most = _PRODUCT(lo[a], hi[a], lo[b], hi[b])
    zl, zh = lo[z], hi[z]
    if zl > least or zh < most:
        for x, y in ((a, b), (b, a)):
            if lo[y] == 0 and zl > 0:
                narrow(y, 1, FAR)
            yl, yh = lo[y], hi[y]
            if yl > 0:
                least = -FAR if zl <= -FAR else -(-zl // (yh if zl >= 0 else yl))
                most = FAR if zh >= FAR else zh // (yl if zh >= 0 else yh)
                if least > lo[x] or most < hi[x]:
                    narrow(x, least, most)
        least, most = _PRODUCT(lo[a], hi[a], lo[b], hi[b])
    if least > zl or most < zh:
        narrow(z, least, most)


def _div(net: Network, z: int, args: tuple[int, ...]) -> None:
    lo, hi, narrow = net.lo, net.hi, net.narrow
    x, y = args
    ends = _QUOTIENT(lo[x], hi[x], lo[y], hi[y])
    narrow(z, *ends)
    if lo[y] < 0 or (lo[y] and ends == (lo[z], hi[z])):
        return
    zl, zh = lo[z], hi[z]
    narrow(x, zl * (lo[y] or 1) if zl > 0 else -FAR, (zh + 1) * (hi[y] or 1) - 1 if zh >= 0 else -1)
    least = lo[x] // (zh + 1) + 1 if lo[x] > 0 else 1
    narrow(y, least if least > 1 or net.terms[z] in net.certain else 0, hi[x] // zl if zl > 0 else FAR)
    narrow(z, *_QUOTIENT(lo[x], hi[x], lo[y], hi[y]))


def _mod(net: Network, z: int, args: tuple[int, ...]) -> None:
    lo, hi, narrow = net.lo, net.hi, net.narrow
    x, y = args
    narrow(z, *_REMAINDER(lo[x], hi[x], lo[y], hi[y]))
    zl, zh = lo[z], hi[z]
    if zl > 0:
        narrow(x, zl, FAR)
    if lo[y] >= 0 and (zl > 0 or net.terms[z] in net.certain):
        narrow(y, max(zl, 0) + 1, FAR)
    period = lo[y]
    if period == hi[y] > 0 and lo[x] >= 0:
        first, last = lo[x] % period, hi[x] % period
        up = zl - first if first < zl else period - first + zl if first > zh else 0
        down = last - zh if last > zh else last + period - zh if last < zl else 0
        narrow(x, lo[x] + up, hi[x] - down)
    narrow(z, *_REMAINDER(lo[x], hi[x], lo[y], hi[y]))


def _shr(net: Network, z: int, args: tuple[int, ...]) -> None:
    _forward(net, z, args)
    x, y = args
    if 0 <= (amount := net.lo[y]) == net.hi[y] <= 64:
        net.narrow(x, net.lo[z] << amount, (net.hi[z] + 1 << amount) - 1)


def _min(net: Network, z: int, args: tuple[int, ...]) -> None:
    _forward(net, z, args)
    for x, y in (args, args[::-1]):
        net.narrow(x, net.lo[z], net.hi[z] if net.lo[y] > net.hi[z] else FAR)


def _max(net: Network, z: int, args: tuple[int, ...]) -> None:
    _forward(net, z, args)
    for x, y in (args, args[::-1]):
        net.narrow(x, net.lo[z] if net.hi[y] < net.lo[z] else -FAR, net.hi[z])


def _le(net: Network, z: int, args: tuple[int, ...]) -> None:
    lo, hi, narrow = net.lo, net.hi, net.narrow
    x, y = args
    if lo[z]:
        if hi[x] > hi[y]:
            narrow(x, -FAR, hi[y])
        if lo[y] < lo[x]:
            narrow(y, lo[x], FAR)
    elif not hi[z]:
        if lo[x] <= lo[y]:
            narrow(x, lo[y] + 1, FAR)
        if hi[y] >= hi[x]:
            narrow(y, -FAR, hi[x] - 1)
    elif hi[x] <= lo[y]:
        narrow(z, 1, 1)
    elif lo[x] > hi[y]:
        narrow(z, 0, 0)


def _eq(net: Network, z: int, args: tuple[int, ...]) -> None:
    _forward(net, z, args)
    lo, hi = net.lo, net.hi
    if lo[z]:
        _same(net, args[0], args[1:])
    elif not hi[z]:
        for x, y in (args, args[::-1]):
            if lo[y] == hi[y]:
                net.narrow(x, lo[x] + (lo[x] == lo[y]), hi[x] - (hi[x] == lo[y]))


def _not(net: Network, z: int, args: tuple[int, ...]) -> None:
    x = args[0]
    net.narrow(z, 1 - net.hi[x], 1 - net.lo[x])
    net.narrow(x, 1 - net.hi[z], 1 - net.lo[z])


def _ite(net: Network, z: int, args: tuple[int, ...]) -> None:
    lo, hi = net.lo, net.hi
    c, x, y = args
    if lo[c] != hi[c]:
        _forward(net, z, args)
        if hi[x] < lo[z] or lo[x] > hi[z]:
            net.narrow(c, 0, 0)
        elif hi[y] < lo[z] or lo[y] > hi[z]:
            net.narrow(c, 1, 1)
    if lo[c] == hi[c]:
        _same(net, z, (x if lo[c] else y,))


_PRODUCT, _QUOTIENT, _REMAINDER = INTERVAL["mul"], INTERVAL["div"], INTERVAL["mod"]
_RULES: dict[str, Rule] = {
    "add": lambda net, z, args: _sum(net, z, args[0], args[1]),
    "sub": lambda net, z, args: _sum(net, args[0], z, args[1]),
    "mul": _mul,
    "div": _div,
    "magic": _div,
    "mod": _mod,
    "shr": _shr,
    "min": _min,
    "and": _min,
    "max": _max,
    "or": _max,
    "le": _le,
    "eq": _eq,
    "not": _not,
    "ite": _ite,
    "fit": _saturate,
}
