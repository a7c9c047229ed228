"""What a rule says of a failing step."""

from typing import NamedTuple

from cudaidxlint.ir.integers import spell
from cudaidxlint.ir.nodes import Int, Span
from cudaidxlint.trace.records import Step, Use


class Fault(NamedTuple):
    """What a rule is asked about."""

    step: Step
    use: Use
    place: Span
    """The operation at fault."""


class Claim(NamedTuple):
    rule: str
    message: str
    label: str
    place: Span | None = None
    """Where the edit belongs, if not at the step."""


def own_type(step: Step) -> str:
    return spell(step.type) if step.type else "32 bits"


def computed_type(step: Step) -> str:
    """A run may mix signed and unsigned operations, and then has no one type."""
    return own_type(step) if all(op.type in (None, step.type) for op in step.operations) else "32 bits"


def source_type(step: Step) -> str:
    return spell(step.source) if isinstance(step.source, Int) else "a wider type"
