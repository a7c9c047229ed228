"""Symbolic bounds: proves what intervals cannot, such as `row * cols + col < rows * cols`.

Terms become polynomials over atoms, and conditions become facts `F <= 0`. To show `P < 0`, cancel one monomial of P
against a fact: for a non-negative K and positive c and d, `d * P - c * K * F` is at least `d * P`. Repeat until the
atoms' intervals settle it.
"""

from collections.abc import Iterator
from heapq import heappop, heappush
from math import prod
from typing import TypeAlias

from cudaidxlint.solver.network import Network
from cudaidxlint.solver.operators import FAR, INTERVAL
from cudaidxlint.solver.terms import Term, exact

Monomial: TypeAlias = tuple[int, ...]
"""The places of its atoms in the network, sorted."""
Polynomial: TypeAlias = dict[Monomial, int]
Used: TypeAlias = tuple[Polynomial, ...]
"""The facts that led to a goal."""

_ONE: Polynomial = {(): 1}
_MOST_MONOMIALS = 24
_MOST_FACTORS = 16
"""Of one monomial. Each squaring doubles them."""
_MOST_ATTEMPTS = 16
_MOST_SPLITS = 2
_WIDEST = 10
_BITS_PER_STEP = 12
"""How much nearer a step must bring a goal, for it to be taken up before those that took fewer."""
_TELLING = frozenset({"fit", "le", "eq", "div", "magic", "mod", "min", "max", "band"})


def _plus(a: Polynomial, b: Polynomial, scale: int = 1) -> Polynomial:
    result = dict(a)
    for monomial, coefficient in b.items():
        total = result.get(monomial, 0) + scale * coefficient
        if total:
            result[monomial] = total
        else:
            result.pop(monomial, None)
    return result


def _times(a: Polynomial, b: Polynomial) -> Polynomial:
    if len(b) == 1:
        [(right, d)] = b.items()
        return {tuple(sorted(left + right)) if right else left: c * d for left, c in a.items()}
    result: Polynomial = {}
    for left, c in a.items():
        for right, d in b.items():
            monomial = tuple(sorted(left + right))
            result[monomial] = result.get(monomial, 0) + c * d
    return {monomial: coefficient for monomial, coefficient in result.items() if coefficient}


def _cofactor(whole: Monomial, part: Monomial) -> Monomial | None:
    rest = list(whole)
    for atom in part:
        if atom not in rest:
            return None
        rest.remove(atom)
    return tuple(rest)


class Prover:
    """Reads its facts from a network in which the conditions have been asserted.

    The opposite of the goal may be among them, as in any proof by contradiction.
    """

    def __init__(self, net: Network) -> None:
        self._net = net
        self._polynomials: dict[Term, Polynomial] = {}
        self._atoms: dict[object, int] = {}
        self._facts: dict[int, list[tuple[Monomial, int, Polynomial]]] = {}
        self._ends: dict[Monomial, tuple[int, int]] = {}
        self._products: list[tuple[Monomial, int]] = []
        for term in net.terms:
            if term.op == "mul" and len(polynomial := self._polynomial(term)) == 1:
                [(monomial, coefficient)] = polynomial.items()
                if coefficient > 0:
                    self._products.append((monomial, net.hi[net.place[term]] // coefficient))
            for fact in self._facts_of(term) if term.op in _TELLING else ():
                newest = max([monomial[-1] for monomial in fact if monomial] or [0])
                for monomial in fact:
                    if monomial:
                        self._facts.setdefault(monomial[-1], []).append((monomial, newest, fact))

    def at_most(self, small: Term, large: Term) -> bool:
        goal = _plus(_plus(self._polynomial(small), self._polynomial(large), -1), _ONE, -1)
        return self._negative(goal)

    def _polynomial(self, term: Term) -> Polynomial:
        known = self._polynomials.get(term)
        if known is None:
            known = self._polynomials[term] = self._expand(term)
        return known

    def _expand(self, term: Term) -> Polynomial:
        net, op = self._net, term.op
        at = net.place[term]
        if net.lo[at] == net.hi[at] and type(net.lo[at]) is int:
            return {(): net.lo[at]} if net.lo[at] else {}
        if op == "fit" and (term in net.certain or term in net.free):
            return self._polynomial(term.args[0])
        if op == "ite" and net.lo[choice := net.place[term.args[0]]] == net.hi[choice]:
            return self._polynomial(term.args[1 if net.lo[choice] else 2])
        if op in ("add", "sub", "mul"):
            a, b = map(self._polynomial, term.args)
            result = _times(a, b) if op == "mul" else _plus(a, b, 1 if op == "add" else -1)
            if len(result) <= _MOST_MONOMIALS and (op != "mul" or max(map(len, result), default=0) <= _MOST_FACTORS):
                return result
        if op in ("div", "magic", "mod", "min", "max"):
            at = self._atoms.setdefault(self._key(op, term), at)
        return {(at,): 1}

    def _key(self, op: str, term: Term) -> object:
        return (op.replace("magic", "div"), *(frozenset(self._polynomial(arg).items()) for arg in term.args))

    def _facts_of(self, term: Term) -> Iterator[Polynomial]:
        net, op = self._net, term.op
        at = net.place[term]
        if op == "fit":
            if term in net.certain and term not in net.free and exact(term).args:
                yield _plus(self._polynomial(term), _ONE, -net.hi[at])
            return
        a, b = map(self._polynomial, term.args)
        if op in ("le", "eq"):
            if net.lo[at]:
                yield _plus(a, b, -1)
                if op == "eq":
                    yield _plus(b, a, -1)
            elif op == "le" and not net.hi[at]:
                yield _plus(_plus(b, a, -1), _ONE)
            return
        own = self._polynomial(term)
        a_lo, b_lo = net.lo[net.place[term.args[0]]], net.lo[net.place[term.args[1]]]
        if op == "max":
            yield from (_plus(a, own, -1), _plus(b, own, -1))
        elif op == "min":
            yield from (_plus(own, a, -1), _plus(own, b, -1))
        elif op == "band":
            yield from (_plus(own, side, -1) for side, least in ((a, a_lo), (b, b_lo)) if least >= 0)
        elif b_lo > 0 and op == "mod":
            quotient = self._atoms.get(self._key("div", term))
            if quotient is not None:
                identity = _plus(_plus(own, _times({(quotient,): 1}, b)), a, -1)
                yield from (identity, _plus({}, identity, -1))
            yield _plus(_plus(own, b, -1), _ONE)
            if a_lo >= 0:
                yield _plus(own, a, -1)
        elif b_lo > 0:
            whole = _times(own, b)
            if a_lo >= 0:
                yield _plus(whole, a, -1)
                yield _plus(own, a, -1)
            yield _plus(_plus(_plus(a, whole, -1), b, -1), _ONE)

    def _most(self, polynomial: Polynomial) -> int:
        lo, hi, product = self._net.lo, self._net.hi, INTERVAL["mul"]
        total = 0
        for monomial, coefficient in polynomial.items():
            ends = self._ends.get(monomial)
            if ends is None:
                ends = (1, 1)
                for atom in monomial:
                    ends = product(*ends, lo[atom], hi[atom])
                if len(monomial) > 1 and ends[0] >= 0:
                    ends = ends[0], min(ends[1], self._as_a_factor(monomial))
                self._ends[monomial] = ends
            total += coefficient * ends[coefficient > 0]
        return total

    def _as_a_factor(self, monomial: Monomial) -> int:
        """The greatest value that a product has as part of a larger one, of which the network knows a bound."""
        lo, least = self._net.lo, FAR
        for whole, most in self._products:
            rest = _cofactor(whole, monomial)
            if rest is not None and all(lo[atom] > 0 for atom in rest):
                least = min(least, most // prod(lo[atom] for atom in rest))
        return least

    def _negative(self, goal: Polynomial, splits: int = _MOST_SPLITS) -> bool:
        if self._most(goal) < 0 or self._weakens(goal, _MOST_ATTEMPTS if splits == _MOST_SPLITS else 4):
            return True
        cases = self._cases(goal) if splits else []
        return bool(cases) and all(self._negative(case, splits - 1) for case in cases)

    def _weakens(self, goal: Polynomial, attempts: int) -> bool:
        """Best first: the goal that its intervals come nearest to settling is the next to be weakened."""
        heap: list[tuple[int, int, int, Polynomial, Used]] = [(0, 0, 1, goal, ())]
        seen: set[object] = set()
        while heap and attempts:
            attempts -= 1
            _, _, scale, goal, used = heappop(heap)
            for fact, factor, weaker in self._cancellations(goal, used):
                if (key := frozenset(weaker.items())) not in seen:
                    seen.add(key)
                    if (most := self._most(weaker)) < 0:
                        return True
                    distance = int(most // (scale * factor)).bit_length() + _BITS_PER_STEP * len(used)
                    heappush(heap, (distance, len(seen), scale * factor, weaker, (*used, fact)))
        return False

    def _cancellations(self, goal: Polynomial, used: Used) -> Iterator[tuple[Polynomial, int, Polynomial]]:
        """The newest atoms go first, against the facts in which they are the newest. Also gives the goal's factor."""
        lo = self._net.lo
        found = []
        for monomial, c in goal.items():
            for atom in set(monomial):
                for part, newest, fact in self._facts.get(atom, ()):
                    d = fact[part]
                    rest = _cofactor(monomial, part) if (c > 0) == (d > 0) else None
                    if rest is None or any(lo[other] < 0 for other in rest):
                        continue
                    found.append(((c < 0, newest > atom, -atom, -len(part)), fact, rest, abs(c), abs(d)))
        found.sort(key=lambda entry: entry[0])
        for (negative, trails, _, _), fact, rest, c, d in found[:_WIDEST]:
            if not ((negative or trails) and any(fact is earlier for earlier in used)):
                scaled = goal if d == 1 else {monomial: d * k for monomial, k in goal.items()}
                weaker = _plus(scaled, _times({rest: 1}, fact) if rest else fact, -c)
                if len(weaker) <= _MOST_MONOMIALS:
                    yield fact, d, weaker

    def _cases(self, goal: Polynomial) -> list[Polynomial]:
        """For an atom that equals one of two terms: the goal with each."""
        for atom in sorted({atom for monomial in goal for atom in monomial}, reverse=True):
            term = self._net.terms[atom]
            if term.op in ("ite", "max") or (term.op == "min" and goal.get((atom,), 0) < 0):
                return [self._substitute(goal, atom, self._polynomial(arm)) for arm in term.args[-2:]]
        return []

    @staticmethod
    def _substitute(goal: Polynomial, atom: int, value: Polynomial) -> Polynomial:
        result: Polynomial = {}
        for monomial, coefficient in goal.items():
            part = {tuple(other for other in monomial if other != atom): coefficient}
            for _ in range(monomial.count(atom)):
                part = _times(part, value)
            result = _plus(result, part)
        return result
