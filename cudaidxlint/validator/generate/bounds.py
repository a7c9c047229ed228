"""Bounds a kernel's terms at one size, in exact arithmetic, which is what it computes once it is fixed."""

from __future__ import annotations

from collections.abc import Mapping
from functools import reduce
from operator import or_

from cudaidxlint.solver.network import Network
from cudaidxlint.solver.replay import Replay
from cudaidxlint.solver.search import Values
from cudaidxlint.solver.terms import SIZES, Symbol, Term, Terms, subterms
from cudaidxlint.trace.conditions import relevant
from cudaidxlint.trace.records import Launch, Path

_LONGEST_LOOP = 2**40


class Bounds:
    def __init__(
        self, terms: Terms, launched: Launch, values: Values, fixed: int, ranges: Mapping[Symbol, tuple[float, float]]
    ) -> None:
        """`fixed` has the symbols that are the same for every thread."""
        self._own, self._values, self._fixed, self._ranges = terms, values, fixed, ranges
        replay = Replay(values)
        self._coordinates = {
            term: replay((launched.grid if name == "blockIdx" else launched.block)[axis].term)
            for (name, axis), term in launched.builtins.items()
            if name in ("blockIdx", "threadIdx")
        }
        self._terms = Terms()
        self._known: dict[Term, Term] = {}

    def most(self, term: Term, path: Path) -> int:
        """Negative if the path is never taken."""
        conditions = [known.term for known in path]
        symbols = reduce(or_, (condition.symbols for condition in conditions), term.symbols)
        truths = [self._exact(truth) for truth in relevant(self._own, conditions, symbols)]
        net = Network(truths, [value := self._exact(term)])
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
            if term in self._coordinates:
                hi = self._coordinates[term] - 1
            elif term.kind == "counter" and hi >= 2**30:
                hi = _LONGEST_LOOP
            return terms.symbol(term.name, term.kind, int(lo), int(hi))
        if term.op == "fit":
            return args[0]
        if term.op == "ite":
            return terms.choose(*args)
        if len(args) == 2:
            return terms.make(term.op, *args)
        return terms.apply(term.op, *args) if args else terms.const(term.lo)
