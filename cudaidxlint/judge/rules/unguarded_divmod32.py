"""A 32-bit division of an index that can leave its range."""

from cudaidxlint.judge.claim import Claim, Fault, own_type
from cudaidxlint.judge.describe import quote
from cudaidxlint.judge.inquiry import Inquiry


def claim(inquiry: Inquiry, fault: Fault) -> Claim | None:
    step, use = fault.step, fault.use
    if step.kind == "divider":
        message = "a 32-bit multiply-and-shift divider gets an index that can pass the range in which it is right"
        return Claim("unguarded-divmod32", message, "right for every divisor only below 2^31")
    is_index = any(symbol.kind in ("block", "counter") for symbol in inquiry.terms.members(step.node.symbols))
    if step.kind == "narrowing" and step.divides and (is_index or use.kind == "divider") and step.launch:
        message = f"the index {quote(inquiry, fault.place)} is cut to {own_type(step)} and then divided"
        return Claim("unguarded-divmod32", message, f"converted to {own_type(step)}")
    return None
