"""Turns symbols, calls and launches into the words and labelled places of a finding."""

from __future__ import annotations

from collections.abc import Iterator

from cudaidxlint.findings.model import Label, Witness
from cudaidxlint.ir.nodes import Span
from cudaidxlint.judge.inquiry import Inquiry
from cudaidxlint.solver.replay import Replay
from cudaidxlint.solver.search import Values
from cudaidxlint.solver.terms import SIZES, Symbol, Term
from cudaidxlint.trace.records import Call, Launch
from cudaidxlint.trace.values import Number

_NOTABLE = 2
"""An input that the failing value is not made of is named from this value up."""
_LONGEST_QUOTE = 48
_STAND_INS = ("load", "constant", "bounded", "opaque", "grid", "threads")


def label(inquiry: Inquiry, span: Span, text: str) -> Label:
    return Label(inquiry.sources.locate(span), text)


def quote(inquiry: Inquiry, span: Span) -> str:
    text = " ".join(inquiry.sources.text(span).split())
    return f"`{text if len(text) <= _LONGEST_QUOTE else text[: _LONGEST_QUOTE - 1] + '…'}`"


def witness(
    values: Values, focus: Term, outcome: str, actual: int | None = None, expected: int | None = None
) -> Witness:
    """Names the inputs, and the coordinates and stand-ins that the failing value is made of."""
    replay = Replay(values)
    replay(focus)
    direct = [(symbol, value) for symbol, value in values.items() if symbol.symbols & replay.read]
    coordinates = [pair for pair in direct if pair[0].kind in ("block", "thread", "counter", "turn")]
    behind = [(s, value) for s, value in values.items() if not s.symbols & replay.read and value >= _NOTABLE]
    sizes = _largest(direct, _STAND_INS, 6) + _largest(behind, ("grid", "threads"), 4)
    return Witness(_named(sizes), _named(coordinates), outcome, actual, expected)


def _named(pairs: list[tuple[Symbol, int]]) -> tuple[tuple[str, int], ...]:
    """Of several values that have one name, the largest tells the most."""
    named: dict[str, int] = {}
    for symbol, value in sorted(pairs, key=lambda pair: pair[0].id):
        named[symbol.name] = max(value, named.get(symbol.name, value))
    return tuple(named.items())


def _largest(pairs: list[tuple[Symbol, int]], kinds: tuple[str, ...], most: int) -> list[tuple[Symbol, int]]:
    chosen = [(symbol, value) for symbol, value in pairs if symbol.kind in SIZES or symbol.kind in kinds]
    return sorted(chosen, key=lambda pair: -pair[1])[:most]


def origin(inquiry: Inquiry, values: Values) -> list[Label]:
    """Where the witness's largest size comes from."""
    sizes = [(value, -s.id, s) for s, value in values.items() if (s.kind in SIZES or s.kind == "load") and s.span]
    if not sizes:
        return []
    value, _, symbol = max(sizes)
    assert symbol.span
    return [label(inquiry, symbol.span, f"{symbol.name} = {value}")] if symbol.span.path[0] != "<" and value > 1 else []


def launch(inquiry: Inquiry, launched: Launch | None, values: Values) -> list[Label]:
    if launched is None or launched.span is None:
        return []
    # A size that the witness leaves free counts as 1, and may divide down to an extent of 0.
    levels = {"block": launched.grid, "thread": launched.block}
    shown = [(unit, extents) for unit, extents in levels.items() if all(Replay(values)(each.term) for each in extents)]
    meant, actual = (
        " of ".join(_shape(extents, unit, Replay(values, hardware=hardware)) for unit, extents in shown)
        for hardware in (False, True)
    )
    text = f"launched with {meant}" if actual == meant else f"should launch {meant}, but asks for {actual}"
    return [label(inquiry, launched.span, text if shown and shown[0][0] == "block" else "launched here")]


def _shape(extents: tuple[Number, ...], unit: str, replay: Replay) -> str:
    numbers = [int(replay(extent.term)) for extent in extents]
    while len(numbers) > 1 and numbers[-1] == 1:
        numbers.pop()
    return f"{' x '.join(map(str, numbers))} {unit}{'s' * (numbers != [1])}"


def calls(call: Call | None) -> Iterator[Call]:
    """From the innermost outwards, without the code that we ship."""
    while call and call.caller:
        if call.function.span.path[0] != "<":
            yield call
        call = call.caller


def function_of(call: Call | None) -> Call | None:
    """The innermost call that is no lambda's."""
    return next((outer for outer in calls(call) if outer.function.name), None)


def function_name(call: Call | None) -> str:
    named = function_of(call)
    return named.function.name if named else ""


def files(*innermost: Call | None) -> frozenset[str]:
    return frozenset(outer.function.span.path for call in innermost for outer in calls(call))
