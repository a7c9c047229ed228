"""A 64-bit count or stride that goes into a 32-bit variable, field or parameter."""

from cudaidxlint.engine.facts import Step, Use
from cudaidxlint.engine.machine import Machine
from cudaidxlint.judge.claim import Claim, own_type, source_type
from cudaidxlint.judge.describe import quote
from cudaidxlint.judge.verdicts import place_of


def claim(m: Machine, step: Step, use: Use) -> Claim | None:
    is_conversion = step.kind == "narrowing" or all(operation.op == "=" for operation in step.operations)
    if not is_conversion or (step.launch and step.kind == "narrowing" and _is_offset(m, step, use)):
        return None
    source = source_type(step) if step.kind == "narrowing" else "unsigned int"
    into = f"{own_type(step)} `{step.name}`" if step.name else own_type(step)
    message = f"{quote(m, place_of(step))} is narrowed from {source} to {into}"
    return Claim("narrowed-size", message, f"converted to {own_type(step)}")


def _is_offset(m: Machine, step: Step, use: Use) -> bool:
    """A product that is computed in 64 bits, only to be kept in 32, is `offset-overflow`."""
    value = step.node.args[0]
    is_local = any(cell.name == step.name for cell in step.frame.locals.values())
    return use.kind == "offset" and value.degree > 1 and value.op in ("mul", "add") and is_local
