"""An index or a block count that passes through `float` beyond 2^24."""

from cudaidxlint.engine.facts import Step, Use
from cudaidxlint.engine.machine import Machine
from cudaidxlint.judge.claim import Claim
from cudaidxlint.judge.describe import quote
from cudaidxlint.judge.verdicts import place_of


def claim(m: Machine, step: Step, use: Use) -> Claim | None:
    if step.kind != "float":
        return None
    message = f"{quote(m, place_of(step))} passes through float, which skips integers beyond 2^24"
    return Claim("float-index", message, "rounded to 24 bits")
