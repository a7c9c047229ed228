"""A 32-bit product, fold or round-up for a count, a byte size or a grid."""

from cudaidxlint.judge.claim import Claim, Fault, computed_type
from cudaidxlint.judge.describe import quote
from cudaidxlint.judge.inquiry import Inquiry
from cudaidxlint.judge.steps import is_product
from cudaidxlint.trace.conditions import grows
from cudaidxlint.trace.flags import BLOCK


def claim(inquiry: Inquiry, fault: Fault) -> Claim | None:
    step, use = fault.step, fault.use
    if step.kind != "arithmetic":
        return None
    is_size = step.launch is None or (
        use.kind == "bound" and not grows(inquiry.terms, step.node) and not step.flags & BLOCK
    )
    if not is_size or (
        use.kind == "offset"
        and all(other.kind == "offset" for other in step.uses)
        and grows(inquiry.terms, step.node)
        and not step.wide
    ):
        return None
    what = "product" if is_product(step) else "sum"
    message = f"the size {quote(inquiry, fault.place)} is a {what} in {computed_type(step)}, and wraps"
    return Claim("host-size-overflow", message, f"computed as {computed_type(step)}")
