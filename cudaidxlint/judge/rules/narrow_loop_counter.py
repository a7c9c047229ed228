"""A 32-bit counter that wraps before it reaches its bound."""

from cudaidxlint.engine.facts import Step, Use
from cudaidxlint.engine.machine import Machine
from cudaidxlint.judge.claim import Claim, own_type


def claim(m: Machine, step: Step, use: Use) -> Claim | None:
    if not step.counts:
        return None
    message = f"the {own_type(step)} counter `{step.name}` wraps before the loop ends"
    return Claim("narrow-loop-counter", message, f"computed as {own_type(step)}")
