"""A 32-bit counter that wraps before it reaches its bound."""

from cudaidxlint.judge.claim import Claim, Fault, own_type
from cudaidxlint.judge.inquiry import Inquiry


def claim(inquiry: Inquiry, fault: Fault) -> Claim | None:
    step = fault.step
    if not step.counts:
        return None
    message = f"the {own_type(step)} counter `{step.name}` wraps before the loop ends"
    return Claim("narrow-loop-counter", message, f"computed as {own_type(step)}")
