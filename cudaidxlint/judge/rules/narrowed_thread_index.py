"""Arithmetic on the built-ins that is kept in 32 bits."""

from cudaidxlint.judge.claim import Claim, Fault, own_type
from cudaidxlint.judge.describe import quote
from cudaidxlint.judge.inquiry import Inquiry
from cudaidxlint.judge.steps import is_thread_index


def claim(inquiry: Inquiry, fault: Fault) -> Claim | None:
    step, use = fault.step, fault.use
    if not is_thread_index(step) or (use.kind == "offset" and not step.name and step.upstream & inquiry.trace.open):
        return None
    what = f"`{step.name}`" if step.name else quote(inquiry, fault.place)
    message = f"the thread index {what} is kept in {own_type(step)}, and wraps on a large grid"
    return Claim("narrowed-thread-index", message, f"kept in {own_type(step)}")
