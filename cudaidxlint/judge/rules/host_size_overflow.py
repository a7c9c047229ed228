"""A 32-bit product, fold or round-up for a count, a byte size or a grid."""

from cudaidxlint.engine.control import grows
from cudaidxlint.engine.facts import Step, Use
from cudaidxlint.engine.machine import Machine
from cudaidxlint.engine.values import BLOCK
from cudaidxlint.judge.claim import Claim, computed_type
from cudaidxlint.judge.describe import quote
from cudaidxlint.judge.verdicts import is_product, place_of


def claim(m: Machine, step: Step, use: Use) -> Claim | None:
    if step.kind != "arithmetic":
        return None
    is_size = step.launch is None or (use.kind == "bound" and not grows(m, step.node) and not step.flags & BLOCK)
    if not is_size or (
        use.kind == "offset"
        and all(other.kind == "offset" for other in step.uses)
        and grows(m, step.node)
        and not step.wide
    ):
        return None
    what = "product" if is_product(step) else "sum"
    message = f"the size {quote(m, place_of(step))} is a {what} in {computed_type(step)}, and wraps"
    return Claim("host-size-overflow", message, f"computed as {computed_type(step)}")
