"""Where a case's buffers lie: guard bands, and how one that is too large for the card is folded.

    | band | own | one period, again and again | own | band, or spare addresses |

A folded buffer is compared only at its two ends. The offsets that pass 2^31 lie at the far one.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from cudaidxlint.validator.arithmetic import evaluate
from cudaidxlint.validator.case import GUARD, Case

PAGE = 2**21
_ALIGNMENT = 256
_LONGEST_PERIOD = 2**31
_SPARE_PERIOD, _LEAST_SPARE = 127 * PAGE, 2**36
_MOST_ADDRESSES = 2**42
"""Mapping more takes too long, and so would a kernel that sweeps it."""


class NoRoom(Exception):
    """The message says how much is needed."""


class Part(NamedTuple):
    """In elements from the buffer's start."""

    first: int
    length: int


class Placement(NamedTuple):
    allocations: list[tuple[int, int]]
    """The bytes of each, and how often it is mapped in a row."""
    before: int
    """The elements of the guard band before the buffer."""
    own: list[Part]
    """The parts that can be compared."""
    folded: list[Part]
    """One period of the middle, if it is folded."""
    after: Part
    """The guard band, or what is left of the last page and one period of the spare addresses."""

    @property
    def bytes(self) -> int:
        return sum(size for size, _ in self.allocations)


def place(case: Case, size: str, room: int) -> list[Placement]:
    """Folds the largest buffers until all fit the room, together with a copy of what the reference leaves in them."""
    numbers = range(len(case.buffers))
    placed = [_placement(case, size, number, 0) for number in numbers]
    share = room // (2 if case.reference else 1)
    # An odd number of pages, so that offsets which differ by 2^32 never meet the same memory.
    period = max(min(share // (5 * len(placed) or 1), _LONGEST_PERIOD) // PAGE - 1 | 1, 1) * PAGE
    for number in sorted(numbers, key=lambda number: -placed[number].bytes) if case.fold else ():
        if sum(each.bytes for each in placed) > share:
            placed[number] = _placement(case, size, number, period)
    require(sum(each.bytes for each in placed), room)
    if (widest := max((_addresses(each.allocations) for each in placed), default=0)) > _MOST_ADDRESSES:
        raise NoRoom(f"needs a buffer of {widest / 2**40:,.0f} TiB")
    return placed


def require(needed: int, room: int) -> None:
    if needed > room:
        raise NoRoom(f"needs {needed / 2**30:,.1f} GiB of GPU memory, and {room / 2**30:,.1f} GiB are free")


def _placement(case: Case, size: str, number: int, period: int) -> Placement:
    buffer, values = case.buffers[number], case.sizes[size]
    width, length = buffer.element.bytes, evaluate(buffer.length, values)
    before = _rounded(evaluate(buffer.guard, values), _ALIGNMENT)
    total = _rounded((before + length + GUARD) * width, PAGE)
    allocations, own, folded = [(total, 1)], [Part(0, length)], []
    head = _rounded(before * width, PAGE) + period
    if period and (times := ((before + length) * width - head) // period - 1) > 1:
        allocations = [(head, 1), (period, times), (total - head - times * period, 1)]
        start, end = head // width - before, (head + times * period) // width - before
        own, folded = [Part(0, start), Part(end, length - end)], [Part(start, period // width)]
    after = total // width - before - length
    if case.spare:
        allocations.append((_SPARE_PERIOD, _LEAST_SPARE // _SPARE_PERIOD))
        after += _SPARE_PERIOD // width
    return Placement(allocations, before, own, folded, Part(length, after))


def _addresses(allocations: Sequence[tuple[int, int]]) -> int:
    return sum(size * times for size, times in allocations)


def _rounded(number: int, unit: int) -> int:
    return number + -number % unit
