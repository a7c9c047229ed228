"""Of all the witnesses of a failure, finds one that looks like a real workload, or tells what rules that out."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

from cudaidxlint.judge.inquiry import Inquiry
from cudaidxlint.judge.shapes import Shapes
from cudaidxlint.judge.witness import Found, Witnesses
from cudaidxlint.limits import EVERYDAY, PLAUSIBLE_SEARCH, POSSIBLE, Shape
from cudaidxlint.solver.network import Network
from cudaidxlint.solver.replay import Replay
from cudaidxlint.solver.search import Values
from cudaidxlint.solver.terms import SIZES, Symbol, Term, exact, subterms
from cudaidxlint.trace.records import Launch


class Cap(NamedTuple):
    term: Term
    most: int
    role: str
    """With a place for the value."""


class Choice(NamedTuple):
    values: Values
    idle: int
    """The sizes that are 1 only because the failure does not depend on them."""
    excess: str
    """What it has that no everyday workload does."""
    is_possible: bool


def most_plausible(inquiry: Inquiry, found: Found, shapes: Shapes, launch: Launch | None) -> Choice:
    """65,536 x 32,769 rather than 1 x 2^31, and no size larger than the failure needs it."""
    values = found.values
    everyday, possible = (list(_caps(found, shapes, launch, shape)) for shape in (EVERYDAY, POSSIBLE))
    if found.remote:
        return Choice(values, 0, _excess(values, possible) or _excess(values, everyday), False)
    witnesses = Witnesses(inquiry, found)
    net = witnesses.net
    unrestricted, is_possible = net.save(), True
    for caps in (everyday, [cap for cap in everyday if isinstance(cap.term, Symbol)], possible):
        if not _excess(values, caps):
            break
        # A search that merely runs out does not make a note.
        fits = net.restrict([(net.place[cap.term], -cap.most, cap.most) for cap in caps if cap.term in net.place])
        better = witnesses.search(PLAUSIBLE_SEARCH) if fits else None
        net.restore(unrestricted)
        if better:
            values = better
            break
        is_possible = fits or caps is not possible
    free = sum(s.symbols for s in values if s.kind in SIZES and net.hi[net.place[s]] > 1)
    values = _lowered(witnesses, found.question.quantity, values) or values
    idle = sum(s.symbols for s, value in values.items() if value <= 1) & free & ~found.question.quantity.symbols
    return Choice(values, idle, _excess(values, possible) or _excess(values, everyday), is_possible)


def _caps(found: Found, shapes: Shapes, launch: Launch | None, shape: Shape) -> Iterator[Cap]:
    factors = added = 0
    sizes = sum(symbol.symbols for symbol in found.values if symbol.kind in SIZES)
    axes = sum(symbol.symbols for symbol in found.values if symbol.kind == "axis")
    for term in subterms([*found.truths, found.question.quantity]):
        if term.op == "mul" and all(arg.degree or arg.symbols & sizes for arg in term.args):
            factors |= sum({arg.symbols for arg in map(exact, term.args) if isinstance(arg, Symbol)})
        elif term.op == "add" and not term.symbols & shapes.moving:
            for part, other in (term.args, term.args[::-1]):
                added |= part.symbols if other.symbols & axes and not part.symbols & axes else 0
    for symbol in found.values:
        named = f" (`{symbol.name}`)".replace("{", "{{").replace("}", "}}")
        if symbol.kind == "input" and symbol.symbols & added:
            yield Cap(symbol, shape.added, "an addend of {:,}" + named)
        if symbol.symbols & shapes.given:
            most = shape.pitch if symbol.position in (-2, -1) else shape.stride
            yield Cap(symbol, most, "a stride of {:,}" + named)
        elif symbol.symbols & shapes.inner:
            yield Cap(symbol, shape.inner, "an inner size of {:,}" + named)
        elif symbol.kind == "axis" or (symbol.kind == "input" and symbol.symbols & factors):
            yield Cap(symbol, shape.rows, "an axis of {:,}" + named)
        elif symbol.kind == "load":
            yield Cap(symbol, shape.loaded, "a loaded value of {:,}" + named)
    known = sum(symbol.symbols for symbol in found.values)
    derived = [Cap(stride, shape.span, "a stride of {:,}") for stride in shapes.strides]
    if launch and launch.span:
        derived.append(Cap(exact(launch.grid[0].term), shape.blocks, "{:,} blocks"))
    # A tensor's count may be large, whatever the code takes it for.
    counts = {symbol for symbol in found.values if symbol.kind == "count"}
    yield from (cap for cap in derived if cap.term.symbols & known and cap.term not in counts)


def _excess(values: Values, caps: list[Cap]) -> str:
    """The cap that the values pass by the most."""
    replay = Replay(values)
    over = [(value / cap.most, cap.role.format(value)) for cap in caps if (value := int(replay(cap.term))) > cap.most]
    return max(over)[1] if over else ""


def _lowered(witnesses: Witnesses, quantity: Term, values: Values) -> Values | None:
    """The search takes round numbers for all sizes, also where the failure needs far less, or none."""
    net = witnesses.net
    sizes = {s: value for s, value in values.items() if s.kind in SIZES and value > 1}
    kept = [(net.place[s], v, v) for s, v in values.items() if s not in sizes and s.kind not in ("derived", "flag")]
    if len(sizes) < 2 or not net.restrict([*kept, *((net.place[s], 1, value) for s, value in sizes.items())]):
        return None
    for size in sizes:
        if size.kind != "count" and not size.symbols & quantity.symbols:
            least = net.lo[net.place[size]]
            if least < sizes[size] // 2:
                _try(net, size, least)
    waiting = [size for size in sizes if size.kind != "count"]
    while waiting:
        largest = max(waiting, key=lambda size: net.hi[net.place[size]])
        if not _try(net, largest, net.hi[net.place[largest]] // 2):
            waiting.remove(largest)
    is_lower = any(net.hi[net.place[size]] <= value // 2 for size, value in sizes.items())
    return witnesses.search(PLAUSIBLE_SEARCH) if is_lower else None


def _try(net: Network, size: Symbol, most: int) -> bool:
    at, saved = net.place[size], net.save()
    if net.lo[at] <= most and net.restrict([(at, 1, most)]):
        return True
    net.restore(saved)
    return False
