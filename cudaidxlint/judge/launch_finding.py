"""Builds the finding of a rule that is about a launch, not about one step."""

from cudaidxlint.engine.facts import Launched
from cudaidxlint.engine.machine import Machine
from cudaidxlint.findings.model import Finding
from cudaidxlint.judge import describe
from cudaidxlint.judge.claim import Claim
from cudaidxlint.judge.outcomes import Candidate
from cudaidxlint.judge.witness import Found
from cudaidxlint.solver.terms import Term
from cudaidxlint.workspace.levels import Level


def candidate(
    m: Machine, launched: Launched, claim: Claim, level: Level, found: Found, quantity: Term, outcome: str
) -> Candidate:
    place = claim.place or launched.span
    assert place
    kernel = launched.kernel
    is_in_kernel = kernel and kernel.span.path == place.path and kernel.span.start <= place.start < kernel.span.end
    holders = (frame.function for frame in describe.frames(launched.frame) if frame.function.name)
    around = next(
        (f.name for f in holders if f.span.path == place.path and f.span.start <= place.start < f.span.end), ""
    )
    function = launched.name if is_in_kernel else around or describe.function_name(launched.frame)
    own = describe.label(m, place, claim.label)
    finding = Finding(
        claim.rule,
        "note" if found.remote else level,
        claim.message,
        own.location,
        claim.label,
        function,
        describe.witness(found.values, quantity, outcome),
        (*describe.origin(m, found.values), own, *describe.launch(m, launched, found.values)),
        kernels=(launched.name or function,),
    )
    files = describe.files(launched.frame) | {place.path} | ({kernel.span.path} if kernel else set())
    return Candidate(finding, (place.path, place.start, "launch"), max(found.values.values(), default=0), files)
