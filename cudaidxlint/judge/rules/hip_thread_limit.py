"""A launch with 2^32 threads or more on an axis, which HIP refuses."""

from collections.abc import Iterator
from functools import reduce

from cudaidxlint.judge.claim import Claim
from cudaidxlint.judge.inquiry import Inquiry
from cudaidxlint.judge.launch_finding import candidate
from cudaidxlint.judge.outcomes import Candidate
from cudaidxlint.judge.witness import Found, Question, answer
from cudaidxlint.trace.hardware import HIP_THREADS, MOST_THREADS
from cudaidxlint.trace.records import Launch


def check(inquiry: Inquiry, launched: Launch) -> Iterator[Candidate]:
    if "hip" not in inquiry.options.targets or launched.span is None:
        return
    terms = inquiry.terms
    limits = launched.most_blocks
    blocks = [terms.within(extent.term, 1, most) for extent, most in zip(launched.grid, limits, strict=True)]
    threads = [terms.within(extent.term, 1, MOST_THREADS) for extent in launched.block]
    totals = [terms.make("mul", *pair) for pair in zip(blocks, threads, strict=True)]
    if launched.limits_all_axes:
        totals = [reduce(lambda a, b: terms.make("mul", a, b), totals)]
    # Where CUDA is a target too, its limit on y and z comes long before.
    for axis, total in enumerate(totals[:1] if "cuda" in inquiry.options.targets else totals):
        if total.hi <= HIP_THREADS:
            continue
        found = answer(inquiry, Question(total, terms.const(HIP_THREADS), launched.path))
        if isinstance(found, Found):
            where = "in all" if launched.limits_all_axes else f"along {'xyz'[axis]}"
            message = f"the launch can have 2^32 threads {where}, which HIP refuses"
            claim = Claim("hip-thread-limit", message, "not capped", launched.grid[axis].site)
            outcome = f"the launch has {{}} threads {where}, and the kernel does not run"
            yield candidate(inquiry, launched, claim, "warning", found, outcome, total)
