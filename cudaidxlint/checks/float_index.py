"""An index or a block count that passes through `float` beyond 2^24."""

from cudaidxlint.analysis.interpreter.facts import Step, Use
from cudaidxlint.analysis.interpreter.machine import Machine
from cudaidxlint.analysis.verdicts import place_of
from cudaidxlint.checks.claim import Claim
from cudaidxlint.checks.describe import quote


def claim(m: Machine, step: Step, use: Use) -> Claim | None:
    if step.kind != "float":
        return None
    message = f"{quote(m, place_of(step))} passes through float, which skips integers beyond 2^24"
    return Claim("float-index", message, "rounded to 24 bits")
