"""A 32-bit path that is chosen by the wrong quantity or threshold, or a 32-bit limit that binds the 64-bit path too."""

from collections.abc import Iterator

from cudaidxlint.ir.integers import I32, U32, limits
from cudaidxlint.ir.nodes import Int
from cudaidxlint.judge import describe
from cudaidxlint.judge.claim import Claim, Fault, own_type
from cudaidxlint.judge.inquiry import Inquiry
from cudaidxlint.judge.launch_finding import candidate
from cudaidxlint.judge.outcomes import Candidate
from cudaidxlint.judge.witness import Found, Question, answer
from cudaidxlint.solver.terms import exact, subterms
from cudaidxlint.trace.conditions import limit_test, tests_a_limit
from cudaidxlint.trace.records import Condition, Launch, Step
from cudaidxlint.trace.values import Number


def claim(inquiry: Inquiry, fault: Fault) -> Claim | None:
    step = fault.step
    if (
        all(symbol.kind in ("load", "thread", "flag", "opaque") for symbol in inquiry.terms.members(step.node.symbols))
        and step.kind == "arithmetic"
    ):
        # No test of a size could rule this out.
        return None
    for known in reversed(step.path):
        test = limit_test(known.term)
        if known.role == "dispatch" and known.term.op == "or":
            test = next(filter(None, map(limit_test, known.term.args)), None)
        if test is None or known.span is None:
            continue
        quantity, most = test
        is_too_high = limits(I32)[1] < most <= limits(U32)[1] + 1 and step.node.range[1] < most
        if known.role == "dispatch" or (
            is_too_high and quantity.symbols & _sizes_behind(inquiry, step) and step.kind == "divider"
        ):
            what = "the divider" if step.kind == "divider" else describe.quote(inquiry, fault.place)
            holder = "its range" if step.kind == "divider" else own_type(step)
            message = f"this test admits sizes at which {what} on the 32-bit path passes {holder}"
            return Claim("wrong-guard", message, "chooses the 32-bit path", known.span)
    return None


def _sizes_behind(inquiry: Inquiry, step: Step) -> int:
    launched = step.launch
    return step.node.symbols | (launched.grid[0].term.symbols if launched else 0) | _compared_with(step)


def _compared_with(step: Step) -> int:
    symbols = 0
    for known in step.path:
        if known.term.symbols & step.node.symbols:
            symbols |= known.term.symbols
    return symbols


def check(inquiry: Inquiry, launched: Launch) -> Iterator[Candidate]:
    """A guard that refuses what the 64-bit side of a dispatch was written for."""
    if launched.kernel is None or not any(_is_wide_side(known) for known in launched.path):
        return
    values = (argument.value for argument in launched.arguments)
    wide = {exact(v.term) for v in values if isinstance(v, Number) and isinstance(v.type, Int) and v.type.bits == 64}
    narrowed = 0
    for step in inquiry.trace.steps:
        if step.bit & inquiry.trace.open & inquiry.trace.used and (
            step.launch is launched or step.path == launched.path[: len(step.path)]
        ):
            is_blocks = step.launch is None and any(part.op == "div" for part in subterms([step.node]))
            narrowed |= 0 if is_blocks else step.node.symbols
    for known in launched.path:
        test = limit_test(known.term) if known.role == "guard" and known.span else None
        if test is None or test[1] > limits(U32)[1] or test[0] not in wide or test[0].symbols & narrowed:
            continue
        quantity, most = test
        if any(exact(extent.term) is quantity for extent in launched.grid):
            continue
        found = answer(
            inquiry, Question(quantity, inquiry.terms.const(most), tuple(k for k in launched.path if k is not known))
        )
        if isinstance(found, Found) and known.span:
            message = f"this 32-bit limit also refuses sizes that the 64-bit launch of `{launched.name}` could handle"
            claimed = Claim("wrong-guard", message, "applies to both paths", known.span)
            yield candidate(inquiry, launched, claimed, "warning", found, "{} is refused", quantity)


def _is_wide_side(known: Condition) -> bool:
    return known.role == "dispatch" and tests_a_limit(known.term) and limit_test(known.term) is None
