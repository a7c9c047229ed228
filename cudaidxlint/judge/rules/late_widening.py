"""32-bit arithmetic whose result is widened only after it has wrapped."""

from cudaidxlint.judge.claim import Claim, Fault, computed_type
from cudaidxlint.judge.describe import quote
from cudaidxlint.judge.inquiry import Inquiry
from cudaidxlint.judge.steps import is_product


def claim(inquiry: Inquiry, fault: Fault) -> Claim | None:
    step = fault.step
    if step.kind != "arithmetic" or not step.widened:
        return None
    what = "product" if is_product(step) else "sum"
    message = f"the 32-bit {what} {quote(inquiry, fault.place)} wraps before it is widened to 64 bits"
    return Claim("late-widening", message, f"computed as {computed_type(step)}")
