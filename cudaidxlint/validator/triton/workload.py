"""Completes a witness to a whole launch: a grid, every argument, and the length and contents of each buffer."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import NamedTuple

from cudaidxlint.ir.integers import BOOL
from cudaidxlint.ir.nodes import Float, Int
from cudaidxlint.limits import GUESSED_OTHER
from cudaidxlint.solver.network import Network
from cudaidxlint.solver.replay import Replay
from cudaidxlint.solver.terms import Symbol, Term, subterms
from cudaidxlint.trace import values
from cudaidxlint.trace.records import Launch, Trace
from cudaidxlint.validator.triton.excerpt import Unfit

_MOVING = frozenset({"block", "thread", "counter", "turn", "opaque"})
_SMALLEST_TILE = 16
"""Smaller ones do not compile in a matrix product."""
_LONGEST = 1 << 37


class Memory(NamedTuple):
    element: str
    """PyTorch's name for it. Empty for data of a type that we do not know."""
    length: int
    indices: tuple[int, Mapping[int, int]] | None
    """For a table of indices: what fills it, and the elements that differ."""


class Workload(NamedTuple):
    grid: tuple[int, ...]
    arguments: Mapping[str, int | float | Memory | None]

    def __str__(self) -> str:
        numbers = "".join(f", {name} = {value}" for name, value in self.arguments.items() if type(value) is int)
        return f"a grid of {' x '.join(map(str, self.grid))}{numbers}"


def workload(trace: Trace, launch: Launch, given: Mapping[Symbol, int]) -> Workload:
    chosen = _completed(trace, launch, given)
    replay = Replay(chosen)
    arguments: dict[str, int | float | Memory | None] = {}
    for name, value, _ in (argument for argument in launch.arguments if argument.name):
        if isinstance(value, values.Number):
            number = int(replay(value.term))
            arguments[name] = bool(number) if value.type == BOOL else number
        elif isinstance(value, values.Address):
            arguments[name] = None if value.buffer.is_null else _memory(launch, value, chosen)
        else:
            arguments[name] = 1.0
    return Workload(tuple(int(replay(extent.term)) for extent in launch.grid), arguments)


def _completed(trace: Trace, launch: Launch, given: Mapping[Symbol, int]) -> dict[Symbol, int]:
    """The sizes that the witness leaves free get small values that pass the launcher's guards."""
    numbers = [argument.value.term for argument in launch.arguments if isinstance(argument.value, values.Number)]
    terms = [*numbers, *(extent.term for extent in launch.grid), *(address.offset for address, _ in launch.accesses)]
    symbols = [term for term in subterms(terms) if isinstance(term, Symbol)]
    facts = (fact for symbol in symbols if symbol.kind not in ("block", "counter") for fact in symbol.facts)
    truths = [*(known.term for known in launch.path), *facts]
    net = Network(truths, [*terms, *trace.usual], _assumed([*terms, *truths, *trace.usual]))
    sizes = [term for term in net.terms if isinstance(term, Symbol) and term.kind not in _MOVING]
    if not net.start() or not net.restrict([(net.place[s], given[s], given[s]) for s in sizes if s in given]):
        raise Unfit("the launcher's guards refuse the witness")
    for usual in (truth for truth in trace.usual if not truth.symbols & ~sum(size.symbols for size in sizes)):
        _try(net, net.place[usual], 1)
    chosen = dict(given)
    for size in sorted(sizes, key=lambda size: (size.kind != "flag", size.kind in ("stride", "count", "derived"))):
        at = net.place[size]
        if not any(_try(net, at, value) for value in _candidates(size, int(net.lo[at]), int(net.hi[at]))):
            raise Unfit(f"no value of `{size.name}` goes with the witness")
        chosen[size] = int(net.lo[at])
    return chosen


def _assumed(terms: list[Term]) -> list[Term]:
    """The steps that are taken not to wrap, which here they may."""
    return [term for term in subterms(terms) if term.op == "fit"]


def _try(net: Network, at: int, value: int) -> bool:
    saved = net.save()
    if net.restrict([(at, value, value)]):
        return True
    net.restore(saved)
    return False


def _candidates(size: Symbol, lo: int, hi: int) -> Iterator[int]:
    if size.kind == "flag":
        # Without its optional arguments and features, a kernel needs the fewest made-up inputs.
        wanted = int(size.name.endswith("is None"))
    else:
        wanted = {"load": 0, "stride": 1, "bounded": lo}.get(size.kind, _SMALLEST_TILE)
    powers = (1 << exponent for exponent in range(max(lo, 1).bit_length() - 1, 41))
    yield from (value for value in (wanted, lo, *powers, hi) if lo <= value <= hi)


def _memory(launch: Launch, address: values.Address, chosen: Mapping[Symbol, int]) -> Memory:
    buffer, kind = address.buffer, address.element
    offsets = [(each.offset, path) for each, path in launch.accesses if each.buffer is buffer]
    length = 1 + max((_furthest(offset, [k.term for k in path], chosen) for offset, path in offsets), default=0)
    if length > _LONGEST:
        raise Unfit(f"nothing bounds the offsets into `{buffer.name}`")
    element = f"float{max(kind.bits, 16)}" if isinstance(kind, Float) else ""
    if isinstance(kind, Int):
        element = "bool" if kind == BOOL else f"{'int' if kind.signed else 'uint'}{kind.bits}"
    if not buffer.loads or (element and not isinstance(kind, Int)):
        return Memory(element, length, None)
    loaded = [chosen.get(symbol, 0) for symbol in buffer.loads]
    places = [int(Replay(chosen)(offset)) for offset in dict.fromkeys(offset for offset, _ in offsets)]
    own = dict(zip(places, loaded, strict=True)) if len(places) == len(loaded) > 1 else {}
    return Memory(element or "int32", length, (loaded[0], {at: n for at, n in own.items() if 0 <= at < length}))


def _furthest(offset: Term, path: list[Term], chosen: Mapping[Symbol, int]) -> int:
    """The greatest exact value, over all programs and lanes, and whichever way the flags fall."""
    symbols = (term for term in subterms([offset, *path]) if isinstance(term, Symbol) and term.kind in _MOVING)
    truths = [*path, *(fact for symbol in symbols for fact in symbol.facts)]
    net = Network(truths, [offset], _assumed([offset, *truths]))
    most_loaded = max((value for symbol, value in chosen.items() if symbol.kind == "load"), default=0)
    ranges = []
    for term in (term for term in net.terms if isinstance(term, Symbol)):
        if term.kind in ("load", "opaque"):
            ranges.append((net.place[term], 0, max(most_loaded if term.kind == "load" else GUESSED_OTHER, 1)))
        elif term in chosen and term.kind not in (*_MOVING, "flag"):
            ranges.append((net.place[term], chosen[term], chosen[term]))
    is_reached = net.start() and net.restrict(ranges) and net.restrict(ranges)
    return int(min(max(net.hi[net.place[offset]], 0), _LONGEST)) if is_reached else 0
