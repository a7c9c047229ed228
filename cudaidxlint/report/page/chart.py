"""How many findings become live as memory grows. Positions are percentages, so that the chart takes any width."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from itertools import accumulate
from math import log10
from typing import NamedTuple

from cudaidxlint.findings.model import Finding
from cudaidxlint.findings.nearness import memory_of
from cudaidxlint.workspace.levels import LEVELS, Level, at_least

_FIRST, _LAST = 6, 13
"""The axis runs between these powers of ten."""
_COLUMNS = 500
_GPUS = {"T4": 16, "A100": 40, "H100": 80, "MI300X": 192}


class Card(NamedTuple):
    name: str
    bytes: int
    x: float
    live: Counter[Level]


class Chart(NamedTuple):
    areas: list[tuple[Level, str]]
    """The outline of each level together with the graver ones, in the order of painting."""
    sizes: list[tuple[float, int]]
    counts: list[tuple[float, int]]
    cards: list[Card]


def chart(findings: Sequence[Finding]) -> Chart | None:
    sized = [(memory_of(finding.needs), finding.level) for finding in findings if finding.needs]
    if not sized:
        return None
    step = next(unit * 10**power for power in range(9) for unit in (1, 2, 5) if 5 * unit * 10**power >= len(sized))
    top = -(-len(sized) // step) * step
    return Chart(
        [(least, _outline([size for size, level in sized if at_least(level, least)], top)) for least in LEVELS],
        [(_x(10**power), 10**power) for power in range(_FIRST, _LAST, 3)],
        [(100 - 100 * count / top, count) for count in range(0, top + 1, step)],
        [
            Card(name, memory, _x(memory), Counter(level for size, level in sized if size <= memory))
            for name, memory in ((name, gigabytes * 10**9) for name, gigabytes in _GPUS.items())
        ],
    )


def _x(size: int) -> float:
    return round(100 * min(max((log10(max(size, 1)) - _FIRST) / (_LAST - _FIRST), 0), 1), 2)


def _outline(sizes: Sequence[int], top: int) -> str:
    columns = sorted(Counter(round(_x(size) * _COLUMNS / 100) for size in sizes).items())
    totals = accumulate(count for _, count in columns)
    steps = (f"H{100 * x / _COLUMNS:g}V{100 - 100 * n / top:.2f}" for (x, _), n in zip(columns, totals, strict=True))
    return f"M0 100{''.join(steps)}H100V100Z"
