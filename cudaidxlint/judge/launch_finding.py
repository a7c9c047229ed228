"""Builds the finding of a rule that is about a launch, not about one step."""

from cudaidxlint.findings.model import Finding
from cudaidxlint.judge import describe, reach
from cudaidxlint.judge.claim import Claim
from cudaidxlint.judge.inquiry import Inquiry
from cudaidxlint.judge.outcomes import Candidate
from cudaidxlint.judge.witness import Found
from cudaidxlint.solver.replay import Replay
from cudaidxlint.solver.terms import Term
from cudaidxlint.trace.records import Launch
from cudaidxlint.trace.site import Site
from cudaidxlint.workspace.levels import Level


def candidate(
    inquiry: Inquiry, launched: Launch, claim: Claim, level: Level, found: Found, outcome: str, *terms: Term
) -> Candidate:
    """`outcome` has a place for the value of each term. The first is what grows too large."""
    place = claim.place or launched.span
    assert place
    kernel = launched.kernel
    is_in_kernel = kernel and kernel.span.path == place.path and kernel.span.start <= place.start < kernel.span.end
    holders = (call.function for call in describe.calls(launched.call) if call.function.name)
    around = next(
        (f.name for f in holders if f.span.path == place.path and f.span.start <= place.start < f.span.end), ""
    )
    function = launched.name if is_in_kernel else around or describe.function_name(launched.call)
    own = describe.label(inquiry, place, claim.label)
    values, needs, unusual, level, remoteness = reach.weigh(inquiry, found, launched, level)
    finding = Finding(
        claim.rule,
        level,
        claim.message,
        own.location,
        claim.label,
        function,
        describe.witness(values, terms[0], outcome.format(*map(Replay(values), terms))),
        (*describe.origin(inquiry, values), own, *describe.launch(inquiry, launched, values)),
        kernels=(launched.name or function,),
        needs=needs,
        unusual=unusual,
    )
    files = describe.files(launched.call) | {place.path} | ({kernel.span.path} if kernel else set())
    site = Site(inquiry.trace, values, launched.path, launched, terms[0])
    return Candidate(finding, (place.path, place.start, "launch"), remoteness, files, site)
