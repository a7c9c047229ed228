"""A 64-bit count that is cut to 32 bits on its way into a launch."""

from cudaidxlint.judge.claim import Claim, Fault, own_type, source_type
from cudaidxlint.judge.describe import quote
from cudaidxlint.judge.inquiry import Inquiry
from cudaidxlint.judge.steps import is_extent


def claim(inquiry: Inquiry, fault: Fault) -> Claim | None:
    step = fault.step
    if step.kind != "narrowing" or not any(other.kind == "launch" and is_extent(step, other) for other in step.uses):
        return None
    if any(
        other.kind == "allocation" or (other.kind == "launch" and not is_extent(step, other)) for other in step.uses
    ):
        return None
    message = f"the launch's extent {quote(inquiry, fault.place)} is cut from {source_type(step)} to {own_type(step)}"
    return Claim("dim3-narrowing", message, f"converted to {own_type(step)}")
