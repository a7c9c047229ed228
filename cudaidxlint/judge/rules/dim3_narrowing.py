"""A 64-bit count that is cut to 32 bits on its way into a launch."""

from cudaidxlint.engine.facts import Step, Use
from cudaidxlint.engine.machine import Machine
from cudaidxlint.judge.claim import Claim, own_type, source_type
from cudaidxlint.judge.describe import quote
from cudaidxlint.judge.verdicts import is_extent, place_of


def claim(m: Machine, step: Step, use: Use) -> Claim | None:
    if step.kind != "narrowing" or not any(other.kind == "launch" and is_extent(step, other) for other in step.uses):
        return None
    if any(
        other.kind == "allocation" or (other.kind == "launch" and not is_extent(step, other)) for other in step.uses
    ):
        return None
    message = f"the launch's extent {quote(m, place_of(step))} is cut from {source_type(step)} to {own_type(step)}"
    return Claim("dim3-narrowing", message, f"converted to {own_type(step)}")
