"""32-bit arithmetic whose result is widened only after it has wrapped."""

from cudaidxlint.engine.facts import Step, Use
from cudaidxlint.engine.machine import Machine
from cudaidxlint.judge.claim import Claim, computed_type
from cudaidxlint.judge.describe import quote
from cudaidxlint.judge.verdicts import is_product, place_of


def claim(m: Machine, step: Step, use: Use) -> Claim | None:
    if step.kind != "arithmetic" or not step.widened:
        return None
    what = "product" if is_product(step) else "sum"
    message = f"the 32-bit {what} {quote(m, place_of(step))} wraps before it is widened to 64 bits"
    return Claim("late-widening", message, f"computed as {computed_type(step)}")
