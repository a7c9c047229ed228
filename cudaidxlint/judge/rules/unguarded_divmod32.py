"""A 32-bit division of an index that can leave its range."""

from cudaidxlint.engine.facts import Step, Use
from cudaidxlint.engine.machine import Machine
from cudaidxlint.judge.claim import Claim, own_type
from cudaidxlint.judge.describe import quote
from cudaidxlint.judge.verdicts import place_of


def claim(m: Machine, step: Step, use: Use) -> Claim | None:
    if step.kind == "divider":
        message = "a 32-bit multiply-and-shift divider gets an index that can pass the range in which it is right"
        return Claim("unguarded-divmod32", message, "right for every divisor only below 2^31")
    is_index = any(symbol.kind in ("block", "counter") for symbol in m.terms.members(step.node.symbols))
    if step.kind == "narrowing" and step.divides and (is_index or use.kind == "divider") and step.launch:
        message = f"the index {quote(m, place_of(step))} is cut to {own_type(step)} and then divided"
        return Claim("unguarded-divmod32", message, f"converted to {own_type(step)}")
    return None
