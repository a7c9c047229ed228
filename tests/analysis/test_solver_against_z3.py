"""Seeded questions about index arithmetic at its real sizes, put both to our solver and to Z3."""

import random
from collections import Counter

import pytest
import z3

from cudaidxlint.solver.bounds import Prover
from cudaidxlint.solver.network import Network
from cudaidxlint.solver.replay import Replay
from cudaidxlint.solver.search import Search
from cudaidxlint.solver.terms import Symbol, Terms, subterms

QUESTIONS = 60
INT_MAX = 2**31 - 1
Z3_STEPS = 60_000
"""Z3's own count of work, which unlike a time limit gives the same answers on every machine."""


def quotient(a, b):
    """C's, for a positive divisor."""
    return z3.If(a >= 0, a / b, -(-a / b))


MEANINGS = {
    "add": lambda a, b: a + b,
    "sub": lambda a, b: a - b,
    "mul": lambda a, b: a * b,
    "div": quotient,
    "mod": lambda a, b: a - b * quotient(a, b),
    "min": lambda a, b: z3.If(a < b, a, b),
    "max": lambda a, b: z3.If(a < b, b, a),
    "shr": lambda a, b: a / 2 ** b.as_long(),
    "band": lambda a, b: a % (b.as_long() + 1),
    "le": lambda a, b: z3.If(a <= b, 1, 0),
    "not": lambda a: 1 - a,
    "ite": lambda c, a, b: z3.If(c == 1, a, b),
    "fit": lambda a: a,
}


class Question:
    """Can an offset exceed `INT_MAX`, where indices lie below their sizes and some guards hold?"""

    def __init__(self, rng):
        self.rng = rng
        self.terms = terms = Terms()
        self.sizes = [terms.symbol(name, "input", 1, rng.choice([1024, 65535, INT_MAX])) for name in ("rows", "cols")]
        self.indices = [terms.symbol(name, "counter", 0, INT_MAX) for name in ("row", "col")]
        self.truths = [terms.less(index, size) for index, size in zip(self.indices, self.sizes, strict=True)]
        if rng.random() < 0.6:
            limit = terms.const(INT_MAX + rng.choice([-1, 0, 1, 2, 2**31]))
            self.truths.append(terms.make("le", terms.make("mul", *self.sizes), limit, fold=False))
        row, col = (self.varied(index) for index in self.indices)
        self.offset = terms.make("add", terms.make("mul", row, self.varied(self.sizes[1])), col)
        self.most = terms.const(INT_MAX)
        self.truths.append(terms.less(self.most, self.offset, fold=False))

    def varied(self, term):
        rng, terms = self.rng, self.terms
        match rng.choice(["", "", "", "add", "sub", "mul", "div", "mod", "min", "max", "shr", "band", "ite", "fit"]):
            case "":
                return term
            case "shr":
                return terms.make("shr", term, terms.const(rng.randint(1, 5)))
            case "band":
                return terms.make("band", term, terms.const(2 ** rng.randint(3, 20) - 1))
            case "ite":
                return terms.choose(terms.less(*self.indices), self.varied(term), term)
            case "fit":
                narrowed = terms.within(terms.make("mul", term, terms.const(4)), -INT_MAX - 1, INT_MAX)
                self.truths.append(terms.make("le", narrowed, terms.const(INT_MAX), fold=False))
                return narrowed
            case op:
                return terms.make(op, term, rng.choice([*self.sizes, terms.const(rng.choice([1, 2, 3, 256]))]))

    def our_answer(self):
        """None for a proof, else the values that were found, if any."""
        net = Network(self.truths, [self.offset, self.most])
        if not net.start() or Prover(net).at_most(self.offset, self.most):
            return None
        return Search(net, self.offset, lambda values: all(map(Replay(values), self.truths))).run(2000) or {}

    def z3_answer(self, values):
        solver, meaning = z3.Solver(), {}
        solver.set(rlimit=Z3_STEPS)
        for term in subterms(self.truths):
            if isinstance(term, Symbol):
                meaning[term] = z3.IntVal(values[term]) if values else z3.Int(term.name)
            else:
                args = [meaning[arg] for arg in term.args]
                meaning[term] = MEANINGS[term.op](*args) if args else z3.IntVal(term.lo)
            if term.op in ("symbol", "fit"):
                solver.add(term.range[0] <= meaning[term], meaning[term] <= term.range[1])
        return str(solver.check(*(meaning[truth] == 1 for truth in self.truths)))


@pytest.mark.parametrize("seed", range(2))
def test_z3_confirms_every_witness_and_breaks_no_proof(seed):
    rng, outcomes = random.Random(seed), Counter()
    for _ in range(QUESTIONS):
        question = Question(rng)
        values = question.our_answer()
        if values is None:
            outcomes[theirs := question.z3_answer({})] += 1
            assert theirs != "sat", question.truths
        elif values:
            outcomes["sat"] += 1
            assert question.z3_answer(values) == "sat", (question.truths, values)
    assert min(outcomes["sat"], outcomes["unsat"]) > QUESTIONS // 4, outcomes
