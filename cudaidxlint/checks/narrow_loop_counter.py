"""A 32-bit counter that wraps before it reaches its bound."""

from cudaidxlint.analysis.interpreter.facts import Step, Use
from cudaidxlint.analysis.interpreter.machine import Machine
from cudaidxlint.analysis.solver.terms import Symbol
from cudaidxlint.checks.claim import Claim, own_type


def claim(m: Machine, step: Step, use: Use) -> Claim | None:
    if step.kind != "arithmetic" or use.kind != "counter":
        return None
    counters = (s for s in m.terms.members(step.node.symbols) if s.kind == "counter" and s.name == step.name)
    counter: Symbol | None = next(counters, None)
    if counter is None and step.name and step.flags:
        counter = next(
            (s for s in m.terms.members(step.node.symbols) if s.kind == "counter" and s.span == use.span), None
        )
    if counter is None:
        return None
    message = f"the {own_type(step)} counter `{counter.name}` wraps before the loop ends"
    return Claim("narrow-loop-counter", message, f"computed as {own_type(step)}")
