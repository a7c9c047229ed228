"""Sizes as people write and read them."""

from __future__ import annotations

import re

from cudaidxlint.errors import LintError

DEVICE_MEMORY = 192 * 10**9
_LARGEST = 2**62
_PREFIXES = "kMGTPE"
_POWER = r"(2|10)\s*(?:\^|\*\*)\s*(\d\d?)|1\s*<<\s*(\d\d?)"
_NUMBER = r"(?:\d{1,3}(?:,\d{3}){1,6}|\d(?:[_']?\d){0,19})(?:\.\d{1,9})?(?:e\+?\d\d?)?"
_SIZE = rf"(?ai)(?:{_POWER}|({_NUMBER}))\s*(?:([{_PREFIXES}])(i)?)?(b)?"
_SLIP = 1024
"""Up to here, a memory without a unit was surely meant as gigabytes."""


def parse_size(text: str) -> int:
    """`G` and `GB` are 10^9, and `Gi` and `GiB` are 2^30."""
    from fractions import Fraction

    if not (found := re.fullmatch(_SIZE, text.strip())):
        raise LintError(f"{text[:60]!r} is not a size such as 2^33, 8G, 80GB or 1e10")
    base, power, shift, number, prefix, binary, _ = found.groups()
    size = Fraction(re.sub("[,_']", "", number)) if number else Fraction(int(base or 2) ** int(power or shift))
    if prefix:
        size *= (1024 if binary else 1000) ** (1 + _PREFIXES.lower().index(prefix.lower()))
    if not 1 <= size <= _LARGEST:
        raise LintError(f"{text!r} is not from 1 to 2^62")
    if size.denominator > 1 and not prefix:
        raise LintError(f"{text!r} is not a whole number; give the unit, as in 1.5G")
    return int(size)


def parse_memory(text: str) -> int:
    if (size := parse_size(text)) <= _SLIP and text.strip()[-1].isdecimal():
        raise LintError(f"{text!r} would be bytes; give the unit, as in 80GB")
    return size


def elements_in_words(count: int) -> str:
    """Such as `65,536` or `2.1 G`."""
    return f"{count:,}" if count < 10**6 else _scaled(count)


def bytes_in_words(count: int) -> str:
    """Such as `8.6 GB`."""
    return f"{count} bytes" if count < 1000 else f"{_scaled(count)}B"


def _scaled(count: int) -> str:
    power = 1
    while power < len(_PREFIXES) and count >= 999.5 * 1000**power:
        power += 1
    value = count / 1000**power
    digits = f"{value:.1f}".removesuffix(".0") if value < 10 else f"{value:,.0f}"
    return f"{digits} {_PREFIXES[power - 1]}"
