"""Interval propagation: narrows every term of a set of conditions, from its operands and from its users.

No solution is ever lost, so an empty interval proves that the conditions cannot all hold.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from itertools import islice
from typing import Any, TypeAlias

from cudaidxlint.solver.operators import EVERYTHING, FAR, INTERVAL, Number
from cudaidxlint.solver.terms import Term, in_order

Constraint: TypeAlias = list[Any]
"""A rule, the places of a term and of its first and last operands, and whether it is waiting to run."""
_QUEUED = 4
_FREE_MOVES, _CREEP = 2, 8
"""In haste, an interval that has moved so often tells its users only of a move by this fraction of its width."""


class Contradiction(Exception):
    pass


class Network:
    """`released` is the one `fit` whose assumption is in question. Neither it nor a `fit` above it assumes anything.

    `lo` and `hi` hold each term's interval at its `place`. A `fit` that is sure to equal its operand shares its place.
    """

    def __init__(self, truths: Sequence[Term], values: Sequence[Term], released: Sequence[Term] = ()) -> None:
        self.certain, terms = _evaluated([*truths, *values], truths)
        self.terms = terms
        self.place = place = dict(zip(terms, range(len(terms)), strict=True))
        self.lo = lo = [term.lo for term in terms]
        self.hi = hi = [term.hi for term in terms]
        self.free = free = set(released)
        self.work = 0
        self._watchers: list[list[Constraint]] = [[] for _ in terms]
        self._queue: list[Constraint] = []
        self._moves: list[int] = []
        self._assumed: list[tuple[int, Number, Number]] = []
        certain, watchers, rule_of = self.certain, self._watchers, _RULES.get
        oldest = min((term.id for term in released), default=FAR)
        for at, term in enumerate(terms):
            if not (args := term.args):
                continue
            op, x, y = term.op, place[args[0]], place[args[-1]]
            if is_free := term.id >= oldest and (term in free or not free.isdisjoint(args)):
                free.add(term)
            if op == "fit" and (is_free or term in certain):
                place[term] = x
                if not is_free:
                    self._assumed.append((x, term.lo, term.hi))
                continue
            if is_free:
                lo[at], hi[at] = EVERYTHING
                _forward(self, at, x, y)
            constraint = [_sum, x, at, y, False] if op == "sub" else [rule_of(op, _forward), at, x, y, False]
            watchers[at].append(constraint)
            watchers[x].append(constraint)
            if x != y:
                watchers[y].append(constraint)
            if op == "ite":
                watchers[place[args[1]]].append(constraint)
            elif op in _EAGER:
                constraint[_QUEUED] = True
                self._queue.append(constraint)
        self._assumed += [(place[truth], 1, 1) for truth in truths]

    def start(self) -> bool:
        """Assert the conditions. False if they cannot hold."""
        return self.restrict(self._assumed)

    def restrict(self, ranges: Sequence[tuple[int, Number, Number]], *, in_haste: bool = False) -> bool:
        """Narrow some terms, by place. False on a contradiction, after which the intervals must be restored."""
        queue, done = self._queue, 0
        self._moves = [0] * len(self.terms) if in_haste else []
        try:
            for at, lo, hi in ranges:
                self.narrow(at, lo, hi)
            # A cycle such as x < y, y < x narrows by one a round, so stop early: the intervals are valid at any time.
            for constraint in islice(queue, 3 * len(self.terms) + 40):
                rule, z, x, y, _ = constraint
                rule(self, z, x, y)
                constraint[_QUEUED] = False
                done += 1
            return True
        except Contradiction:
            return False
        finally:
            self.work += done + 1
            for constraint in queue[done:]:
                constraint[_QUEUED] = False
            queue.clear()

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
        if moves := self._moves:
            moves[at] = count = moves[at] + 1
            if count > _FREE_MOVES and (old_hi - hi + lo - old_lo) * _CREEP < hi - lo:
                return
        for watcher in self._watchers[at]:
            if not watcher[_QUEUED]:
                watcher[_QUEUED] = True
                self._queue.append(watcher)

    def save(self) -> tuple[list[Number], list[Number]]:
        return self.lo[:], self.hi[:]

    def restore(self, saved: tuple[list[Number], list[Number]]) -> None:
        self.lo, self.hi = saved[0][:], saved[1][:]


def _evaluated(roots: Sequence[Term], truths: Sequence[Term]) -> tuple[set[Term], list[Term]]:
    """The terms that C evaluates whichever way the choices among them go, and then all terms, operands first."""
    certain = set(roots)
    found = list(certain)
    true = set(truths)
    doubtful: list[Term] = []
    for term in found:
        args = term.args
        if term.op in _LAZY and (term.op != "and" or term not in true):
            doubtful += args[1:]
            args = args[:1]
        for arg in args:
            if arg not in certain:
                certain.add(arg)
                found.append(arg)
    seen = set(certain)
    for term in doubtful:
        if term not in seen:
            seen.add(term)
            doubtful += term.args
    return certain, in_order(seen)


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
    xl, xh = lo[x], hi[x]
    if xl > lo[z] or xh < hi[z]:
        net.narrow(z, xl if xl < most else most, xh if xh > least else least)
    zl, zh = lo[z] if lo[z] > least else -FAR, hi[z] if hi[z] < most else FAR
    if zl > xl or zh < xh:
        net.narrow(x, zl, zh)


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
    al, bl = lo[a], lo[b]
    if al < 0 or bl < 0 or (most := hi[a] * hi[b]) > FAR:
        least, most = _PRODUCT(al, hi[a], bl, hi[b])
    else:
        least = al * bl
    zl, zh = lo[z], hi[z]
    if zl > least or zh < most:
        moved = False
        for x, y in ((a, b), (b, a)):
            if lo[y] == 0 and zl > 0:
                net.narrow(y, 1, FAR)
                moved = True
            yl, yh = lo[y], hi[y]
            if yl > 0:
                first = -(-zl // yh) if zl >= 0 else -FAR if zl <= -FAR else -(-zl // yl)
                last = FAR if zh >= FAR else zh // (yl if zh >= 0 else yh)
                if first > lo[x] or last < hi[x]:
                    net.narrow(x, first, last)
                    moved = True
        if moved:
            least, most = _PRODUCT(lo[a], hi[a], lo[b], hi[b])
    if least > zl or most < zh:
        net.narrow(z, least, most)


def _div(net: Network, z: int, x: int, y: int) -> None:
    lo, hi = net.lo, net.hi
    xl, xh, yl, yh = lo[x], hi[x], lo[y], hi[y]
    least, most = (xl // yh, xh // yl) if xl >= 0 and yl > 0 else _QUOTIENT(xl, xh, yl, yh)
    if least > lo[z] or most < hi[z]:
        net.narrow(z, least, most)
    zl, zh = lo[z], hi[z]
    if yl < 0 or (yl and least == zl and most == zh):
        return
    net.narrow(x, zl * (yl or 1) if zl > 0 else -FAR, (zh + 1) * (yh or 1) - 1 if zh >= 0 else -1)
    least = lo[x] // (zh + 1) + 1 if lo[x] > 0 else 1
    least, most = least if least > 1 or net.terms[z] in net.certain else 0, hi[x] // zl if zl > 0 else FAR
    if least > lo[y] or most < hi[y]:
        net.narrow(y, least, most)
    elif yl == yh:
        return
    net.narrow(z, *_QUOTIENT(lo[x], hi[x], lo[y], hi[y]))


def _mod(net: Network, z: int, x: int, y: int) -> None:
    lo, hi = net.lo, net.hi
    before = lo[x], hi[x], lo[y], hi[y]
    least, most = _REMAINDER(*before)
    if least > lo[z] or most < hi[z]:
        net.narrow(z, least, most)
    zl, zh = lo[z], hi[z]
    if zl > 0:
        net.narrow(x, zl, FAR)
        if lo[y] >= 0:
            net.narrow(y, zl + 1, FAR)
    elif lo[y] == 0 and net.terms[z] in net.certain:
        net.narrow(y, 1, FAR)
    period = lo[y]
    if period == hi[y] > 0 and lo[x] >= 0:
        first, last = lo[x] % period, hi[x] % period
        up = zl - first if first < zl else period - first + zl if first > zh else 0
        down = last - zh if last > zh else last + period - zh if last < zl else 0
        if up or down:
            net.narrow(x, lo[x] + up, hi[x] - down)
    if before != (after := (lo[x], hi[x], lo[y], hi[y])):
        net.narrow(z, *_REMAINDER(*after))


def _shr(net: Network, z: int, x: int, y: int) -> None:
    _forward(net, z, x, y)
    if 0 <= (amount := net.lo[y]) == net.hi[y] <= 64:
        net.narrow(x, net.lo[z] << amount, (net.hi[z] + 1 << amount) - 1)


def _min(net: Network, z: int, x: int, y: int) -> None:
    lo, hi = net.lo, net.hi
    least, most = lo[x] if lo[x] < lo[y] else lo[y], hi[x] if hi[x] < hi[y] else hi[y]
    if least > lo[z] or most < hi[z]:
        net.narrow(z, least, most)
    if least < lo[z] or most > hi[z]:
        net.narrow(x, lo[z], hi[z] if lo[y] > hi[z] else FAR)
        net.narrow(y, lo[z], hi[z] if lo[x] > hi[z] else FAR)


def _max(net: Network, z: int, x: int, y: int) -> None:
    lo, hi = net.lo, net.hi
    least, most = lo[x] if lo[x] > lo[y] else lo[y], hi[x] if hi[x] > hi[y] else hi[y]
    if least > lo[z] or most < hi[z]:
        net.narrow(z, least, most)
    if least < lo[z] or most > hi[z]:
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
    elif hi[a] < lo[b] or hi[b] < lo[a]:
        net.narrow(z, 0, 0)
    elif lo[a] == hi[a] == lo[b] == hi[b]:
        net.narrow(z, 1, 1)
    elif not hi[z]:
        for x, y in ((a, b), (b, a)):
            if lo[y] == hi[y]:
                net.narrow(x, lo[x] + (lo[x] == lo[y]), hi[x] - (hi[x] == lo[y]))


def _not(net: Network, z: int, x: int, _: int) -> None:
    lo, hi = net.lo, net.hi
    if lo[x] or hi[x] < 1:
        net.narrow(z, 1 - hi[x], 1 - lo[x])
    if lo[x] != hi[x]:
        net.narrow(x, 1 - hi[z], 1 - lo[z])


def _ite(net: Network, z: int, c: int, y: int) -> None:
    lo, hi = net.lo, net.hi
    x = net.place[net.terms[z].args[1]]
    if lo[c] != hi[c]:
        least, most = lo[x] if lo[x] < lo[y] else lo[y], hi[x] if hi[x] > hi[y] else hi[y]
        if least > lo[z] or most < hi[z]:
            net.narrow(z, least, most)
        if hi[x] < lo[z] or lo[x] > hi[z]:
            net.narrow(c, 0, 0)
        elif hi[y] < lo[z] or lo[y] > hi[z]:
            net.narrow(c, 1, 1)
    if lo[c] == hi[c]:
        _same(net, z, x if lo[c] else y)


_LAZY = frozenset({"ite", "and", "or"})
_EAGER = frozenset({"fit", "div", "mod"})
"""These tell something of their operands before any condition is asserted."""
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
