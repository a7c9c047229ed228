"""An offset into global memory that is computed or kept in 32 bits. It takes what no other rule claims."""

from cudaidxlint.judge.claim import Claim, Fault, computed_type
from cudaidxlint.judge.describe import quote
from cudaidxlint.judge.inquiry import Inquiry


def claim(inquiry: Inquiry, fault: Fault) -> Claim | None:
    step, use = fault.step, fault.use
    verb = "computed in" if step.kind == "arithmetic" else "cut to"
    what = "offset" if use.kind == "offset" else "index"
    message = f"the {what} {quote(inquiry, fault.place)} is {verb} {computed_type(step)}, and grows with the data"
    return Claim("offset-overflow", message, f"{verb} {computed_type(step)}")
