"""A 64-bit count or stride that goes into a 32-bit variable, field or parameter."""

from cudaidxlint.judge.claim import Claim, Fault, own_type, source_type
from cudaidxlint.judge.describe import quote
from cudaidxlint.judge.inquiry import Inquiry
from cudaidxlint.trace.records import Step, Use


def claim(inquiry: Inquiry, fault: Fault) -> Claim | None:
    step, use = fault.step, fault.use
    is_conversion = step.kind == "narrowing" or all(operation.op == "=" for operation in step.operations)
    if not is_conversion or (step.launch and step.kind == "narrowing" and _is_offset(step, use)):
        return None
    source = source_type(step) if step.kind == "narrowing" else "unsigned int"
    into = f"{own_type(step)} `{step.name}`" if step.name else own_type(step)
    message = f"{quote(inquiry, fault.place)} is narrowed from {source} to {into}"
    return Claim("narrowed-size", message, f"converted to {own_type(step)}")


def _is_offset(step: Step, use: Use) -> bool:
    """A product that is computed in 64 bits, only to be kept in 32, is `offset-overflow`."""
    value = step.node.args[0]
    return use.kind == "offset" and value.degree > 1 and value.op in ("mul", "add") and step.is_local
