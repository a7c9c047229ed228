"""A 64-bit count that is cut to 32 bits on its way into a launch."""

from cudaidxlint.analysis.interpreter.facts import Step, Use
from cudaidxlint.analysis.interpreter.machine import Machine
from cudaidxlint.analysis.verdicts import is_extent, place_of
from cudaidxlint.checks.claim import Claim, own_type, source_type
from cudaidxlint.checks.describe import quote


def claim(m: Machine, step: Step, use: Use) -> Claim | None:
    if step.kind != "narrowing" or not any(other.kind == "launch" and is_extent(step, other) for other in step.uses):
        return None
    if any(
        other.kind == "allocation" or (other.kind == "launch" and not is_extent(step, other)) for other in step.uses
    ):
        return None
    message = f"the launch's extent {quote(m, place_of(step))} is cut from {source_type(step)} to {own_type(step)}"
    return Claim("dim3-narrowing", message, f"converted to {own_type(step)}")
