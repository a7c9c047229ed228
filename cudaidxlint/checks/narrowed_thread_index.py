"""Arithmetic on the built-ins that is kept in 32 bits."""

from cudaidxlint.analysis.interpreter.facts import Step, Use
from cudaidxlint.analysis.interpreter.machine import Machine
from cudaidxlint.analysis.verdicts import is_thread_index, place_of
from cudaidxlint.checks.claim import Claim, own_type
from cudaidxlint.checks.describe import quote


def claim(m: Machine, step: Step, use: Use) -> Claim | None:
    if not is_thread_index(step) or (use.kind == "offset" and not step.name and step.upstream & m.open):
        return None
    what = f"`{step.name}`" if step.name else quote(m, place_of(step))
    message = f"the thread index {what} is kept in {own_type(step)}, and wraps on a large grid"
    return Claim("narrowed-thread-index", message, f"kept in {own_type(step)}")
