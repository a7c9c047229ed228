"""Chooses the files of a large project in which the named ones' callers and callees are sought."""

from __future__ import annotations

import os
from collections.abc import Iterator, Set
from itertools import chain

from cudaidxlint.limits import INCLUDERS_SCANNED, NEIGHBOURS_SCANNED
from cudaidxlint.workspace.includes import IncludeGraph
from cudaidxlint.workspace.index import Index, Stamps
from cudaidxlint.workspace.store import Store


def indexed(root: str, files: Set[str], wanted: Set[str], store: Store) -> Index:
    """The wanted files are among the `files`."""
    stamps = Stamps(files)
    wanted = wanted & stamps.keys()
    own = stamps.size(wanted)
    if stamps.size(stamps) <= 2 * own + NEIGHBOURS_SCANNED:
        return Index.of(root, stamps, store)
    glance = Index.of_includes(root, stamps, store)
    graph = IncludeGraph(glance, ())
    chosen: set[str] = set()

    def take(path: str) -> int:
        """With what it includes. Gives the bytes that this adds."""
        new = [path] if path in stamps and path not in chosen else []
        chosen.update(new)
        for current in new:
            new += (more := [each for each in set(graph.direct(current)) if each in stamps and each not in chosen])
            chosen.update(more)
        return stamps.size(new)

    for path in wanted:
        take(path)
    # What `x.cu` defines is declared in `x.h`, and the other way round.
    stems = set(map(_stem, wanted))
    starts = sorted(path for path in chosen if _stem(path) in stems)
    twins = {os.path.splitext(path)[0] for path in chosen}
    sources = (path for path in glance.files if os.path.splitext(path)[0] in twins)
    for candidates, budget in (
        (chain(sources, _includers(starts, glance, graph, stamps)), INCLUDERS_SCANNED + own),
        (_neighbours(wanted, stamps), NEIGHBOURS_SCANNED),
    ):
        for path in candidates:
            if (budget := budget - take(path)) < 0:
                break
    return Index.of(root, stamps, store, chosen)


def _stem(path: str) -> str:
    return os.path.basename(path).partition(".")[0]


def _includers(level: list[str], index: Index, graph: IncludeGraph, stamps: Stamps) -> Iterator[str]:
    """The direct ones first, and of those the smallest, since generated files are large."""
    including: dict[str, list[str]] = {}
    for path in index.files:
        for include in index.scan(path).includes:
            including.setdefault(include[1:].rpartition("/")[2], []).append(path)
    seen = set(level)
    while level:
        named = {path for name in set(map(os.path.basename, level)) for path in including.get(name, ())} - seen
        level = [path for path in named if not seen.isdisjoint(graph.direct(path))]
        level.sort(key=lambda path: (stamps.size([path]), path))
        seen.update(level)
        yield from level


def _neighbours(wanted: Set[str], stamps: Stamps) -> list[str]:
    """They may declare a function for themselves. Those that are fewest folders away come first."""
    distances: dict[str, int] = {}
    for folder in set(map(os.path.dirname, wanted)):
        distance = 0
        while distance < distances.get(folder, distance + 1):
            distances[folder] = distance
            folder, distance = os.path.dirname(folder), distance + 1

    def distance_of(folder: str) -> int:
        if folder not in distances:
            above = os.path.dirname(folder)
            distances[folder] = distance_of(above) + 1 if above != folder else 0
        return distances[folder]

    return sorted(stamps, key=lambda path: (distance_of(path.rpartition(os.sep)[0]), stamps.size([path]), path))
