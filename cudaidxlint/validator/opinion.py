"""What the linter says about a case: whether its witness agrees with the threshold, and what `--fix` makes of it."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from cudaidxlint.findings.model import Finding, Witness
from cudaidxlint.validator.arithmetic import evaluate
from cudaidxlint.validator.case import BAD, Case, Threshold


class Opinion(NamedTuple):
    witness: str = ""
    disagreement: str = ""
    fix: tuple[str, str] | None = None
    """The flags with which the linter mends the bad version, and the result."""


def compare(case: Case, threshold: Threshold, findings: Sequence[Finding]) -> Opinion:
    witnesses = [finding.witness for finding in findings if finding.rule == case.rule and finding.witness]
    opinions = [Opinion(str(witness), _disagreement(threshold, witness)) for witness in witnesses]
    none = Opinion(disagreement=f"the linter does not report {case.rule} in {BAD}")
    return min(opinions, key=lambda opinion: bool(opinion.disagreement), default=none)


def _disagreement(threshold: Threshold, witness: Witness) -> str:
    values = dict(witness.sizes)
    try:
        quantity, least = evaluate(threshold.quantity, values), evaluate(threshold.value, values)
    except ValueError as error:
        return f"the threshold cannot be computed from the linter's witness: {error}"
    if least <= quantity <= least * threshold.witness_factor:
        return ""
    where = "below" if quantity < least else f"over {threshold.witness_factor:g} times"
    return f"the linter's witness has {threshold.quantity} = {quantity:,}, which is {where} the threshold of {least:,}"
