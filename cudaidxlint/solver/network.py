"""Interval propagation: narrows every term of a set of conditions, from its operands and from its users.

No solution is ever lost, so an empty interval proves that the conditions cannot all hold.
"""

from __future__ import annotations

from collections import deque
from collections.abc import Callable, Sequence
from typing import Any, TypeAlias

from cudaidxlint.solver.operators import EVERYTHING, FAR, INTERVAL, Number
from cudaidxlint.solver.terms import Term, subterms

Constraint: TypeAlias = list[Any]
"""A rule, the places of a term and of its first and last operands, and whether it is waiting to run."""
_QUEUED = 4


class Contradiction(Exception):
    pass


class Network:
    """`released` is the one `fit` whose assumption is in question. Neither it nor a `fit` above it assumes anything.

    `lo` and `hi` hold each term's interval at its `place`. A `fit` that is sure to equal its operand shares its place.
    """

    def __init__(self, truths: Sequence[Term], values: Sequence[Term], released: Sequence[Term] = ()) -> None:
        self.terms = terms = subterms([*truths, *values])
        self.place: dict[Term, int] = {}
        self.lo = lo = [term.lo for term in terms]
        self.hi = hi = [term.hi for term in terms]
        self.free = free = set(released)
        self.certain = certain = _always_evaluated([*truths, *values], truths)
        self.work = 0
        self._watchers: list[list[Constraint]] = [[] for _ in terms]
        self._queue: deque[Constraint] = deque()
        self._assumed: list[tuple[int, Number, Number]] = []
        place, watchers = self.place, self._watchers
        for at, term in enumerate(terms):
            place[term], args, op = at, term.args, term.op
            if not args:
                continue
            x, y = place[args[0]], place[args[-1]]
            if is_free := term in free or not free.isdisjoint(args):
                free.add(term)
            if op == "fit" and (is_free or term in certain):
                place[term] = x
                if not is_free:
                    self._assumed.append((x, term.lo, term.hi))
                continue
            if is_free:
                lo[at], hi[at] = EVERYTHING
                _forward(self, at, x, y)
            constraint = [_sum, x, at, y, False] if op == "sub" else [_RULES.get(op, _forward), at, x, y, False]
            watchers[at].append(constraint)
            for arg in args:
                watchers[place[arg]].append(constraint)
            if op in ("fit", "div", "mod"):
                constraint[_QUEUED] = True
                self._queue.append(constraint)
        self._assumed += [(place[truth], 1, 1) for truth in truths]

    def start(self) -> bool:
        """Assert the conditions. False if they cannot hold."""
        return self.restrict(self._assumed)

    def restrict(self, ranges: Sequence[tuple[int, Number, Number]]) -> bool:
        """Narrow some terms, by place. False on a contradiction, after which the intervals must be restored."""
        queue = self._queue
        # A cycle such as x < y, y < x narrows by one a round, so stop early: the intervals are valid at any time.
        left = budget = 3 * len(self.terms) + 40
        try:
            for at, lo, hi in ranges:
                self.narrow(at, lo, hi)
            while queue and left:
                left -= 1
                rule, z, x, y, _ = queue[0]
                rule(self, z, x, y)
                queue.popleft()[_QUEUED] = False
            return True
        except Contradiction:
            return False
        finally:
            self.work += budget - left + 1
            while queue:
                queue.pop()[_QUEUED] = False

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
        for watcher in self._watchers[at]:
            if not watcher[_QUEUED]:
                watcher[_QUEUED] = True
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


def _forward(net: Network, z: int, x: int, y: int) -> None:
    lo, hi, term = net.lo, net.hi, net.terms[z]
    if len(term.args) == 2:
        least, most = INTERVAL[term.op](lo[x], hi[x], lo[y], hi[y])
    else:
        places = [net.place[arg] for arg in term.args]
        least, most = INTERVAL[term.op](*[end for at in places for end in (lo[at], hi[at])])
    if least > lo[z] or most < hi[z]:
        net.narrow(z, least, most)


def _same(net: Network, z: int, x: int) -> None:
    lo, hi = net.lo, net.hi
    if lo[x] > lo[z] or hi[x] < hi[z]:
        net.narrow(z, lo[x], hi[x])
    if lo[z] > lo[x] or hi[z] < hi[x]:
        net.narrow(x, lo[z], hi[z])


def _saturate(net: Network, z: int, x: int, _: int) -> None:
    """A `fit` that may not be evaluated assumes nothing of an operand outside its range."""
    lo, hi = net.lo, net.hi
    least, most = net.terms[z].range
    net.narrow(z, min(lo[x], most), max(hi[x], least))
    net.narrow(x, lo[z] if lo[z] > least else -FAR, hi[z] if hi[z] < most else FAR)


def _sum(net: Network, z: int, x: int, y: int) -> None:
    lo, hi = net.lo, net.hi
    least, most = lo[x] + lo[y], hi[x] + hi[y]
    if least > lo[z] or most < hi[z]:
        net.narrow(z, least, most)
    zl, zh = lo[z], hi[z]
    if zl > least or zh < most:
        if zl - hi[y] > lo[x] or zh - lo[y] < hi[x]:
            net.narrow(x, zl - hi[y], zh - lo[y])
        if zl - hi[x] > lo[y] or zh - lo[x] < hi[y]:
            net.narrow(y, zl - hi[x], zh - lo[x])


def _mul(net: Network, z: int, a: int, b: int) -> None:
    lo, hi = net.lo, net.hi
    least, most = _PRODUCT(lo[a], hi[a], lo[b], hi[b])
    zl, zh = lo[z], hi[z]
    if zl > least or zh < most:
        moved = False
        for x, y in ((a, b), (b, a)):
            if lo[y] == 0 and zl > 0:
                net.narrow(y, 1, FAR)
                moved = True
            yl, yh = lo[y], hi[y]
            if yl > 0:
                first = -FAR if zl <= -FAR else -(-zl // (yh if zl >= 0 else yl))
                last = FAR if zh >= FAR else zh // (yl if zh >= 0 else yh)
                if first > lo[x] or last < hi[x]:
                    net.narrow(x, first, last)
                    moved = True
        if moved:
            least, most = _PRODUCT(lo[a], hi[a], lo[b], hi[b])
    if least > zl or most < zh:
        net.narrow(z, least, most)


def _div(net: Network, z: int, x: int, y: int) -> None:
    lo, hi, narrow = net.lo, net.hi, net.narrow
    least, most = _QUOTIENT(lo[x], hi[x], lo[y], hi[y])
    narrow(z, least, most)
    zl, zh = lo[z], hi[z]
    if lo[y] < 0 or (lo[y] and least == zl and most == zh):
        return
    narrow(x, zl * (lo[y] or 1) if zl > 0 else -FAR, (zh + 1) * (hi[y] or 1) - 1 if zh >= 0 else -1)
    least = lo[x] // (zh + 1) + 1 if lo[x] > 0 else 1
    narrow(y, least if least > 1 or net.terms[z] in net.certain else 0, hi[x] // zl if zl > 0 else FAR)
    narrow(z, *_QUOTIENT(lo[x], hi[x], lo[y], hi[y]))


def _mod(net: Network, z: int, x: int, y: int) -> None:
    lo, hi, narrow = net.lo, net.hi, net.narrow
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


def _shr(net: Network, z: int, x: int, y: int) -> None:
    _forward(net, z, x, y)
    if 0 <= (amount := net.lo[y]) == net.hi[y] <= 64:
        net.narrow(x, net.lo[z] << amount, (net.hi[z] + 1 << amount) - 1)


def _min(net: Network, z: int, x: int, y: int) -> None:
    lo, hi = net.lo, net.hi
    net.narrow(z, min(lo[x], lo[y]), min(hi[x], hi[y]))
    net.narrow(x, lo[z], hi[z] if lo[y] > hi[z] else FAR)
    net.narrow(y, lo[z], hi[z] if lo[x] > hi[z] else FAR)


def _max(net: Network, z: int, x: int, y: int) -> None:
    lo, hi = net.lo, net.hi
    net.narrow(z, max(lo[x], lo[y]), max(hi[x], hi[y]))
    net.narrow(x, lo[z] if hi[y] < lo[z] else -FAR, hi[z])
    net.narrow(y, lo[z] if hi[x] < lo[z] else -FAR, hi[z])


def _le(net: Network, z: int, x: int, y: int) -> None:
    lo, hi, narrow = net.lo, net.hi, net.narrow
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


def _eq(net: Network, z: int, a: int, b: int) -> None:
    lo, hi = net.lo, net.hi
    if lo[z]:
        _same(net, a, b)
        return
    _forward(net, z, a, b)
    if not hi[z]:
        for x, y in ((a, b), (b, a)):
            if lo[y] == hi[y]:
                net.narrow(x, lo[x] + (lo[x] == lo[y]), hi[x] - (hi[x] == lo[y]))


def _not(net: Network, z: int, x: int, _: int) -> None:
    net.narrow(z, 1 - net.hi[x], 1 - net.lo[x])
    net.narrow(x, 1 - net.hi[z], 1 - net.lo[z])


def _ite(net: Network, z: int, c: int, y: int) -> None:
    lo, hi = net.lo, net.hi
    x = net.place[net.terms[z].args[1]]
    if lo[c] != hi[c]:
        net.narrow(z, min(lo[x], lo[y]), max(hi[x], hi[y]))
        if hi[x] < lo[z] or lo[x] > hi[z]:
            net.narrow(c, 0, 0)
        elif hi[y] < lo[z] or lo[y] > hi[z]:
            net.narrow(c, 1, 1)
    if lo[c] == hi[c]:
        _same(net, z, x if lo[c] else y)


_PRODUCT, _QUOTIENT, _REMAINDER = INTERVAL["mul"], INTERVAL["div"], INTERVAL["mod"]
_RULES: dict[str, Callable[[Network, int, int, int], None]] = {
    "add": _sum,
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
