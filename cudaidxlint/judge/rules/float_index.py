"""An index or a block count that passes through `float` beyond 2^24."""

from cudaidxlint.judge.claim import Claim, Fault
from cudaidxlint.judge.describe import quote
from cudaidxlint.judge.inquiry import Inquiry


def claim(inquiry: Inquiry, fault: Fault) -> Claim | None:
    step = fault.step
    if step.kind != "float":
        return None
    message = f"{quote(inquiry, fault.place)} passes through float, which skips integers beyond 2^24"
    return Claim("float-index", message, "rounded to 24 bits")
