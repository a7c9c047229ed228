"""An offset into global memory that is computed or kept in 32 bits. It takes what no other rule claims."""

from cudaidxlint.engine.facts import Step, Use
from cudaidxlint.engine.machine import Machine
from cudaidxlint.judge.claim import Claim, computed_type
from cudaidxlint.judge.describe import quote
from cudaidxlint.judge.verdicts import place_of


def claim(m: Machine, step: Step, use: Use) -> Claim | None:
    verb = "computed in" if step.kind == "arithmetic" else "cut to"
    what = "offset" if use.kind == "offset" else "index"
    message = f"the {what} {quote(m, place_of(step))} is {verb} {computed_type(step)}, and grows with the data"
    return Claim("offset-overflow", message, f"{verb} {computed_type(step)}")
