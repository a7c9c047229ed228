"""Every operator's interval holds every value, checked exhaustively at tiny widths."""

from itertools import combinations_with_replacement, product

import pytest

from cudaidxlint.solver.operators import INTERVAL, VALUE, add_and_shift, divider_limit

INTEGERS, TRUTHS, REALS = range(-5, 6), (0, 1), (-2.5, -1.0, -0.25, 0.0, 0.25, 1.0, 1.5, 4.0)
DOMAINS = {
    "not": [TRUTHS],
    "ite": [TRUTHS, range(-2, 3), range(-2, 3)],
    **{op: [TRUTHS] * 2 for op in ("and", "or")},
    **{op: [range(-2, 20)] for op in ("pow2", "limit")},
    **{op: [REALS] for op in ("single", "sqrt", "ceil", "floor", "trunc")},
    **{op: [REALS] * 2 for op in ("fadd", "fsub", "fmul", "fdiv")},
}


@pytest.mark.parametrize("op", sorted(VALUE))
def test_an_interval_holds_every_value(op):
    domains = DOMAINS.get(op, [INTEGERS] * 2)
    values = {point: VALUE[op](*point) for point in product(*domains)}
    for box in product(*(combinations_with_replacement(domain, 2) for domain in domains)):
        lo, hi = INTERVAL[op](*(end for ends in box for end in ends))
        sides = ([x for x in domain if least <= x <= most] for domain, (least, most) in zip(domains, box, strict=True))
        seen = [values[point] for point in product(*sides)]
        assert lo <= min(seen) and max(seen) <= hi, box


@pytest.mark.parametrize(
    ("a", "b", "quotient", "rest"), [(7, 2, 3, 1), (-7, 2, -3, -1), (7, -2, -3, 1), (-7, -2, 3, -1)]
)
def test_division_rounds_towards_zero(a, b, quotient, rest):
    assert (VALUE["div"](a, b), VALUE["mod"](a, b)) == (quotient, rest)


@pytest.mark.parametrize(
    ("divisor", "first"),
    [(3, 3221225472), (7, 3758096384), (10**6, 4096000000), (65537, 2147516416), (2**30 + 1, 2147483650)],
)
def test_the_first_dividend_that_a_fast_divider_gets_wrong(divisor, first):
    assert divider_limit(divisor) == first
    assert add_and_shift(first, divisor) != first // divisor
    assert all(add_and_shift(n, divisor) == n // divisor for n in (*range(50), *range(first - 50, first)))
