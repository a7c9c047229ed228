"""Arithmetic on the built-ins that is kept in 32 bits."""

from cudaidxlint.engine.facts import Step, Use
from cudaidxlint.engine.machine import Machine
from cudaidxlint.judge.claim import Claim, own_type
from cudaidxlint.judge.describe import quote
from cudaidxlint.judge.verdicts import is_thread_index, place_of


def claim(m: Machine, step: Step, use: Use) -> Claim | None:
    if not is_thread_index(step) or (use.kind == "offset" and not step.name and step.upstream & m.open):
        return None
    what = f"`{step.name}`" if step.name else quote(m, place_of(step))
    message = f"the thread index {what} is kept in {own_type(step)}, and wraps on a large grid"
    return Claim("narrowed-thread-index", message, f"kept in {own_type(step)}")
