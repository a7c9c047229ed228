"""Puts a verdict into words, with the facts and the assumptions that it rests on."""

from __future__ import annotations

import os
from collections.abc import Iterator
from functools import reduce
from operator import or_

from cudaidxlint.findings.explanation import Explanation
from cudaidxlint.ir.integers import spell
from cudaidxlint.ir.nodes import Span
from cudaidxlint.judge import describe
from cudaidxlint.judge.inquiry import Inquiry
from cudaidxlint.judge.steps import Verdict, path_to, place_of
from cudaidxlint.solver.terms import Symbol, Term, bits
from cudaidxlint.trace.conditions import relevant
from cudaidxlint.trace.printer import formula
from cudaidxlint.trace.records import Step

_ASSUMED = {
    "input": "an integer from outside",
    "axis": "an axis of a tensor",
    "count": "a count of elements",
    "stride": "a stride",
    "load": "loaded from memory",
    "grid": "any legal launch",
    "threads": "any legal launch",
    "constant": "a compile-time value that is not visible",
    "bounded": "a property of the device, or of a type",
    "opaque": "not followed",
}
_KNOWN = {"block": "from the launch", "thread": "from the launch", "counter": "a loop's counter"}


def explain(inquiry: Inquiry, verdict: Verdict, witness: str) -> Explanation:
    step = verdict.step
    place = place_of(step, verdict.failure.found) if verdict.failure else step.operations[-1].span
    value = step.node.args[0] if step.node.op == "fit" else step.node
    path = (known for use in step.uses for known in path_to(step, use)) if step.uses else step.path
    conditions = {known.term: known for known in path if known.role != "example"}
    truths = relevant(inquiry.terms, list(conditions), value.symbols)
    facts = [(formula(truth), conditions[truth].span if truth in conditions else None) for truth in truths]
    symbols = reduce(or_, (truth.symbols for truth in truths), value.symbols)
    named = list(inquiry.terms.members(symbols))
    facts += [(f"{_range(s)} ({_KNOWN[s.kind]})", None) for s in named if s.kind in _KNOWN]
    return Explanation(
        location=inquiry.sources.locate(place),
        code=describe.quote(inquiry, place),
        status=verdict.status,
        summary=_summary(inquiry, verdict, value, witness),
        reason=verdict.doubt.reason.key if verdict.doubt else "",
        context=" < ".join(call.function.name for call in describe.calls(step.call) if call.function.name),
        facts=tuple(dict.fromkeys(text + _at(inquiry, span) for text, span in facts)),
        assumptions=tuple(dict.fromkeys(_assumptions(inquiry, step, named))),
    )


def _summary(inquiry: Inquiry, verdict: Verdict, value: Term, witness: str) -> str:
    step, doubt = verdict.step, verdict.doubt
    if doubt:
        return f"{doubt.reason.value}{_at(inquiry, doubt.place)}. {doubt.detail}".strip()
    if verdict.status == "reported":
        return witness or "it continues a value that is reported before it"
    holder = spell(step.type) if step.type else "its type"
    if step.bit & inquiry.trace.open:
        return f"{formula(value)} fits {holder} wherever it is used"
    return f"{formula(value)} lies in {value.lo} to {value.hi}, which fits {holder}"


def _assumptions(inquiry: Inquiry, step: Step, symbols: list[Symbol]) -> Iterator[str]:
    yield from (f"{_range(symbol)} ({_ASSUMED[symbol.kind]})" for symbol in symbols if symbol.kind in _ASSUMED)
    for at in bits(step.upstream & inquiry.trace.open):
        span = inquiry.trace.steps[at].operations[-1].span
        yield f"{describe.quote(inquiry, span)} has not wrapped{_at(inquiry, span)}"


def _range(symbol: Symbol) -> str:
    return f"{symbol.lo} <= {symbol.name} <= {symbol.hi}"


def _at(inquiry: Inquiry, span: Span | None) -> str:
    if span is None or span.path[0] == "<":
        return ""
    return f", at {os.path.basename(span.path)}:{inquiry.sources.locate(span).line}"
