"""Random systems over three tiny symbols, each compared with a trial of every assignment."""

import random
from itertools import product

import pytest

from cudaidxlint.solver.bounds import Prover
from cudaidxlint.solver.network import Network
from cudaidxlint.solver.operators import FAR, VALUE
from cudaidxlint.solver.replay import Replay
from cudaidxlint.solver.terms import Terms

SYSTEMS = 100
OPERATORS = ["add", "sub", "mul", "div", "mod"] * 3 + ["min", "max", "shr", "band", "bor", "xor", "ite", "fit"]


class System:
    def __init__(self, rng):
        self.rng, self.terms = rng, Terms()
        starts = [rng.choice([-3, 0, 0, 1]) for _ in "abc"]
        self.symbols = [self.terms.symbol(n, "input", lo, lo + 4) for n, lo in zip("abc", starts, strict=True)]
        self.numbers = list(self.symbols)
        for _ in range(rng.randint(2, 6)):
            self.numbers.append(self.number())
        self.truths = [self.truth() for _ in range(rng.randint(1, 3))]

    def operand(self):
        return self.rng.choice(self.numbers) if self.rng.random() < 0.8 else self.terms.const(self.rng.randint(-2, 5))

    def number(self):
        op = self.rng.choice(OPERATORS)
        if op == "ite":
            return self.terms.choose(self.truth(), self.operand(), self.operand())
        if op == "fit":
            return self.terms.within(self.rng.choice(self.numbers), -4, 3)
        return self.terms.make(op, self.operand(), self.operand())

    def truth(self):
        roll, terms = self.rng.random(), self.terms
        if roll < 0.2:
            return self.rng.choice([terms.both, terms.either])(self.truth(), self.truth())
        test = terms.make("eq" if roll < 0.35 else "le", self.operand(), self.operand())
        return terms.negate(test) if self.rng.random() < 0.5 else test

    def solutions(self):
        """The assignments that meet the conditions, divide by no zero, and keep every assumption."""
        for point in product(*(range(symbol.lo, symbol.hi + 1) for symbol in self.symbols)):
            replay = Replay(dict(zip(self.symbols, point, strict=True)))
            if all(map(replay, self.truths)):
                values = [replay(number) for number in self.numbers]
                if not replay.broken:
                    yield values


@pytest.mark.parametrize("seed", range(3))
def test_propagation_loses_no_solution(seed):
    rng, refuted = random.Random(seed), 0
    for _ in range(SYSTEMS):
        system = System(rng)
        net = Network(system.truths, system.numbers)
        is_possible = net.start()
        refuted += not is_possible
        for values in system.solutions():
            assert is_possible, system.truths
            for number, value in zip(system.numbers, values, strict=True):
                assert net.lo[net.place[number]] <= value <= net.hi[net.place[number]], (number, system.truths)
    assert 0 < refuted < SYSTEMS


@pytest.mark.parametrize("seed", range(3, 6))
def test_nothing_false_is_proved(seed):
    rng, proved = random.Random(seed), 0
    for _ in range(SYSTEMS):
        system = System(rng)
        net = Network(system.truths, system.numbers)
        if not net.start():
            continue
        prover, solutions = Prover(net), list(system.solutions())
        for _ in range(8):
            small, large = rng.sample(range(len(system.numbers)), 2)
            if prover.at_most(system.numbers[small], system.numbers[large]):
                proved += 1
                claim = (system.numbers[small], system.numbers[large], system.truths)
                assert all(values[small] <= values[large] for values in solutions), claim
    assert proved > SYSTEMS


@pytest.mark.parametrize("op", sorted(set(OPERATORS) - {"ite", "fit"} | {"le", "eq"}))
def test_each_result_keeps_all_its_operands(op):
    boxes = [(-3, -1), (-3, 3), (-2, 0), (0, 1), (0, 4), (1, 4), (2, 2), (3, 7)]
    for first, second in product(boxes, repeat=2):
        terms = Terms()
        a, b = terms.symbol("a", "input", *first), terms.symbol("b", "input", *second)
        result = terms.make(op, a, b, fold=False)
        net = Network([], [result, a, b])
        start = net.save()
        for x, y in product(range(a.lo, a.hi + 1), range(b.lo, b.hi + 1)):
            if y or op not in ("div", "mod"):
                value = VALUE[op](x, y)
                net.restore(start)
                assert net.restrict([(net.place[result], value, value)]), (first, second, x, y)
                for symbol, own in ((a, x), (b, y)):
                    assert net.lo[net.place[symbol]] <= own <= net.hi[net.place[symbol]], (first, second, x, y)


def test_a_row_major_offset_is_below_the_count():
    terms = Terms()
    rows, cols, row, col = (terms.symbol(name, "input", 0, 2**31) for name in ("rows", "cols", "row", "col"))
    offset, count = terms.make("add", terms.make("mul", row, cols), col), terms.make("mul", rows, cols)
    for truths, holds in ([terms.less(row, rows), terms.less(col, cols)], True), ([terms.less(row, rows)], False):
        net = Network(truths, [offset, count])
        assert net.start()
        assert Prover(net).at_most(offset, count) == holds


def test_the_parts_of_an_index_add_up_to_no_more_than_it():
    terms = Terms()
    index, width, height, depth = (terms.symbol(name, "input", 1, 2**31) for name in ("i", "w", "h", "d"))
    plane = terms.make("div", terms.make("div", index, width), height)
    whole = terms.make(
        "add", terms.make("mul", terms.make("div", plane, depth), depth), terms.make("mod", plane, depth)
    )
    offset = terms.make("mul", terms.make("mul", whole, height), width)
    net = Network([], [offset, index])
    assert net.start()
    assert Prover(net).at_most(offset, index)


@pytest.mark.parametrize(("least", "holds"), [(1, True), (0, False)])
def test_a_product_fits_if_a_multiple_of_it_does(least, holds):
    terms = Terms()
    a, b = (terms.symbol(name, "input", 1, 2**31) for name in "ab")
    c, most = terms.symbol("c", "input", least, 2**31), terms.const(2**31)
    part = terms.make("mul", a, b)
    net = Network([terms.make("le", terms.make("mul", terms.make("mul", a, c), b), most)], [part, most])
    assert net.start()
    assert Prover(net).at_most(part, most) == holds


def test_repeated_squaring_keeps_numbers_and_monomials_short():
    terms = Terms()
    power = base = terms.symbol("x", "input", 0, 2**31)
    for _ in range(60):
        power = terms.make("mul", power, power)
    most = terms.const(2**31)
    net = Network([terms.less(most, power)], [power, most])
    assert net.start()
    assert not Prover(net).at_most(power, most)
    assert (Replay({base: 1})(power), Replay({base: 3})(power)) == (1, FAR)
