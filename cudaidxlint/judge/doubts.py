"""The one rule for proofs, and the reason that a step is given when it has neither a proof nor a witness."""

from __future__ import annotations

from collections.abc import Callable
from inspect import getdoc
from operator import attrgetter
from typing import NamedTuple

from cudaidxlint.ir.nodes import Span
from cudaidxlint.judge.inquiry import Inquiry
from cudaidxlint.trace.imprecision import Reason
from cudaidxlint.trace.records import Call, Step


class Doubt(NamedTuple):
    reason: Reason
    detail: str = ""
    place: Span | None = None
    exemption: str = ""
    omits: bool = False

    @staticmethod
    def of(exemption: Callable[..., bool], reason: Reason) -> Doubt:
        return Doubt(reason, (getdoc(exemption) or "").partition("\n")[0], None, exemption.__name__)


def omission(inquiry: Inquiry, step: Step) -> Doubt | None:
    """No proof holds for a step whose value or path depends on something that the engine left out."""
    if not inquiry.omissions:
        return None
    symbols = _symbols(step)
    for each in inquiry.omissions:
        if each.symbols & symbols or (each.function and _follows(step, each.function, each.place)):
            return Doubt(each.reason, "", each.place, omits=True)
    return None


def _follows(step: Step, function: Span, place: Span) -> bool:
    """Whether the step runs within a call of the function, after the place."""
    site: Span = step.statement
    call: Call | None = step.call
    while call:
        if call.function.span == function and (site.path != place.path or site.end > place.start):
            return True
        site, call = call.site, call.caller
    return False


def explanation(inquiry: Inquiry, step: Step) -> Doubt:
    """The imprecision nearest to the step's value."""
    if inquiry.ran_out:
        return Doubt(Reason.BUDGET)
    for symbols in (step.node.symbols, _symbols(step)):
        if unknown := max(inquiry.terms.members(symbols & inquiry.imprecise), key=attrgetter("hi", "id"), default=None):
            each = inquiry.imprecision_of[unknown.symbols]
            return Doubt(each.reason, f"The value of `{unknown.name}` is not known.", each.place)
    examples = [known for use in step.uses for known in use.path if known.role == "example" and known.term.op != "le"]
    if any(known.span is None for known in examples):
        return Doubt(Reason.CONTEXTS)
    # One with a place is a check that we only guess at.
    return Doubt(Reason.UNKNOWN_CONDITION if examples else Reason.SOLVER)


def _symbols(step: Step) -> int:
    """Those of the step's value, and of the conditions that bear on it."""
    own = symbols = step.node.symbols
    for path in (step.path, *(use.path for use in step.uses)):
        for known in path:
            symbols |= known.term.symbols if known.term.symbols & own else 0
    return symbols
