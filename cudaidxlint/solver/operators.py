"""What each operator of a term computes, on numbers and on intervals.

Integer operators are exact: they never wrap. Division rounds towards zero as in C, and dividing by zero counts as
dividing by one, so that every operator is total. Truth values are 0 and 1.
"""

import math
import operator
from collections.abc import Callable
from typing import Any, TypeAlias

from cudaidxlint.ir.integers import divide

Number: TypeAlias = Any
"""An `int`, or a `float` in the few terms that pass through floating point."""
Interval: TypeAlias = tuple[Number, Number]

FAR = 1 << 200
EVERYTHING = (-FAR, FAR)


def divider_limit(divisor: int) -> int:
    """The first dividend that 32-bit add-and-shift division gets wrong: d * 2^(32 - ceil(log2 d))."""
    divisor = min(max(divisor, 1), 1 << 31)
    return divisor << (32 - (divisor - 1).bit_length())


def add_and_shift(dividend: int, divisor: int) -> int:
    """The quotient that such a divider computes."""
    divisor = min(max(divisor, 1), 1 << 31)
    shift = (divisor - 1).bit_length()
    magic = (((1 << shift) - divisor) << 32) // divisor + 1
    dividend %= 1 << 32
    return (((dividend * magic >> 32) + dividend) % (1 << 32)) >> shift


def _shift(amount: int) -> int:
    return min(max(amount, 0), 64)


def _product(a: Number, b: Number) -> Number:
    """It stops at `FAR`, or each squaring would double its length."""
    product = a * b
    return FAR if product > FAR else -FAR if product < -FAR else product


VALUE: dict[str, Callable[..., Number]] = {
    "add": operator.add,
    "sub": operator.sub,
    "mul": _product,
    "div": lambda a, b: divide(a, b or 1),
    "magic": lambda a, b: divide(a, b or 1),
    "mod": lambda a, b: a - (b or 1) * divide(a, b or 1),
    "min": min,
    "max": max,
    "pow2": lambda a: 1 << _shift(a),
    "shr": lambda a, b: a >> _shift(b),
    "band": operator.and_,
    "bor": operator.or_,
    "xor": operator.xor,
    "le": lambda a, b: int(a <= b),
    "eq": lambda a, b: int(a == b),
    "not": lambda a: 1 - a,
    "and": operator.and_,
    "or": operator.or_,
    "ite": lambda c, a, b: a if c else b,
    "limit": divider_limit,
    "single": lambda a: a,
    "fadd": operator.add,
    "fsub": operator.sub,
    "fmul": _product,
    "fdiv": lambda a, b: a / (b or 1),
    "sqrt": lambda a: math.sqrt(max(a, 0)),
    "ceil": math.ceil,
    "floor": math.floor,
    "trunc": math.trunc,
}


def _mul(al: Number, ah: Number, bl: Number, bh: Number) -> Interval:
    if al >= 0 and bl >= 0:
        most = ah * bh
        return (al * bl, most) if most < FAR else (min(al * bl, FAR), FAR)
    corners = (al * bl, al * bh, ah * bl, ah * bh)
    return max(min(corners), -FAR), min(max(corners), FAR)


def _div(al: int, ah: int, bl: int, bh: int) -> Interval:
    if bl < 0:
        if bl == bh:
            return divide(ah, bl), divide(al, bl)
        most = max(-al, ah)
        return -most, most
    bl, bh = bl or 1, bh or 1
    return (al // bh if al >= 0 else -(-al // bl)), (ah // bl if ah >= 0 else -(-ah // bh))


def _mod(al: int, ah: int, bl: int, bh: int) -> Interval:
    if al >= 0 and bl > 0 and (bl < bh or al // bl != ah // bl):
        return (al, ah) if ah < bl else (0, ah if ah < bh else bh - 1)
    if bl == bh:
        period = abs(bl) or 1
        if al == ah:
            return (VALUE["mod"](al, bl),) * 2
        if al >= 0 and al // period == ah // period:
            return al % period, ah % period
    elif al >= 0 and ah < bl:
        return al, ah
    most = max(-bl, bh, 1) - 1
    return max(min(al, 0), -most), min(max(ah, 0), most)


def _shr(al: int, ah: int, bl: int, bh: int) -> Interval:
    bl, bh = _shift(bl), _shift(bh)
    return min(al >> bl, al >> bh), max(ah >> bl, ah >> bh)


def _bitwise(op: str) -> Callable[[int, int, int, int], Interval]:
    def interval(al: int, ah: int, bl: int, bh: int) -> Interval:
        if al == ah and bl == bh:
            return (VALUE[op](al, bl),) * 2
        if op == "band" and (al >= 0 or bl >= 0):
            return 0, min(ah if al >= 0 else FAR, bh if bl >= 0 else FAR)
        top = 1 << max(-al, ah, -bl, bh).bit_length()
        if al >= 0 and bl >= 0:
            return (max(al, bl) if op == "bor" else 0), min(top - 1, ah + bh)
        return -top, top - 1

    return interval


def _equal(al: Number, ah: Number, bl: Number, bh: Number) -> Interval:
    if ah < bl or bh < al:
        return 0, 0
    return int(al == ah == bl == bh), 1


def _ite(cl: int, ch: int, al: Number, ah: Number, bl: Number, bh: Number) -> Interval:
    if cl == ch:
        return (al, ah) if cl else (bl, bh)
    return min(al, bl), max(ah, bh)


def _fdiv(al: Number, ah: Number, bl: Number, bh: Number) -> Interval:
    if bl == 0 and isinstance(bh, int):
        bl, bh = 1, bh or 1
    if bl <= 0 <= bh:
        return EVERYTHING
    corners = (al / bl, al / bh, ah / bl, ah / bh)
    return min(corners), max(corners)


def _rising(op: str) -> Callable[[Number, Number], Interval]:
    return lambda lo, hi: (VALUE[op](lo), VALUE[op](hi))


INTERVAL: dict[str, Callable[..., Interval]] = {
    "add": lambda al, ah, bl, bh: (al + bl, ah + bh),
    "sub": lambda al, ah, bl, bh: (al - bh, ah - bl),
    "mul": _mul,
    "div": _div,
    "magic": _div,
    "mod": _mod,
    "min": lambda al, ah, bl, bh: (min(al, bl), min(ah, bh)),
    "max": lambda al, ah, bl, bh: (max(al, bl), max(ah, bh)),
    "shr": _shr,
    "le": lambda al, ah, bl, bh: (int(ah <= bl), int(al <= bh)),
    "eq": _equal,
    "not": lambda lo, hi: (1 - hi, 1 - lo),
    "and": lambda al, ah, bl, bh: (al & bl, ah & bh),
    "or": lambda al, ah, bl, bh: (al | bl, ah | bh),
    "ite": _ite,
    "limit": lambda lo, hi: (divider_limit(lo),) * 2 if lo == hi else ((1 << 31) + 2, 1 << 32),
    "fmul": _mul,
    "fdiv": _fdiv,
    **{op: _bitwise(op) for op in ("band", "bor", "xor")},
    **{op: _rising(op) for op in ("pow2", "single", "sqrt", "ceil", "floor", "trunc")},
}
INTERVAL["fadd"], INTERVAL["fsub"] = INTERVAL["add"], INTERVAL["sub"]
