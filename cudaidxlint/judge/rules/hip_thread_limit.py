"""A launch with 2^32 threads or more on an axis, which HIP refuses."""

from collections.abc import Iterator

from cudaidxlint.judge.claim import Claim
from cudaidxlint.judge.inquiry import Inquiry
from cudaidxlint.judge.launch_finding import candidate
from cudaidxlint.judge.outcomes import Candidate
from cudaidxlint.judge.witness import Found, Question, answer
from cudaidxlint.trace.hardware import HIP_THREADS, MOST_BLOCKS, MOST_THREADS
from cudaidxlint.trace.records import Launch


def check(inquiry: Inquiry, launched: Launch) -> Iterator[Candidate]:
    if "hip" not in inquiry.options.targets or launched.span is None:
        return
    terms = inquiry.terms
    blocks = [terms.within(extent.term, 1, most) for extent, most in zip(launched.grid, MOST_BLOCKS, strict=True)]
    threads = [terms.within(extent.term, 1, MOST_THREADS) for extent in launched.block]
    total, where = terms.make("mul", blocks[0], threads[0]), "along x"
    if launched.limits_all_axes:
        where = "in all"
        for factor in (*blocks[1:], *threads[1:]):
            total = terms.make("mul", total, factor)
    if total.hi <= HIP_THREADS:
        return
    found = answer(inquiry, Question(total, terms.const(HIP_THREADS), launched.path))
    if isinstance(found, Found):
        message = f"the launch can have 2^32 threads {where}, which HIP refuses"
        claim = Claim("hip-thread-limit", message, "not capped", launched.grid[0].site)
        outcome = f"the launch has {{}} threads {where}, and the kernel does not run"
        yield candidate(inquiry, launched, claim, "warning", found, outcome, total)
