"""A grid or a block that the hardware refuses."""

from collections.abc import Iterator
from functools import partial, reduce
from typing import NamedTuple

from cudaidxlint.ir.nodes import Span
from cudaidxlint.judge.claim import Claim
from cudaidxlint.judge.inquiry import Inquiry
from cudaidxlint.judge.launch_finding import candidate
from cudaidxlint.judge.outcomes import Candidate
from cudaidxlint.judge.tuning import chosen_block
from cudaidxlint.judge.witness import Found, Question, answer
from cudaidxlint.solver.replay import Replay
from cudaidxlint.solver.search import Values
from cudaidxlint.solver.terms import SIZES, Term
from cudaidxlint.trace.hardware import MOST_BLOCKS, MOST_THREADS, most_threads
from cudaidxlint.trace.records import Condition, Launch


class Refusal(NamedTuple):
    candidate: Candidate
    launched: Launch
    extent: Term
    most: int
    values: Values


def check(inquiry: Inquiry, reported: int) -> list[Candidate]:
    """`reported` holds the steps that already have a finding."""
    refusals: list[Refusal] = []
    for refusal in (
        refusal for launched in inquiry.trace.launches for refusal in _refusals(inquiry, launched, reported)
    ):
        # The same size is refused at an earlier launch, and that is where it shows.
        first = next((earlier for earlier in refusals if _precedes(earlier, refusal)), refusal)
        refusals.append(refusal._replace(candidate=refusal.candidate._replace(cause=first.candidate.cause)))
    return [refusal.candidate for refusal in refusals]


def _precedes(earlier: Refusal, later: Refusal) -> bool:
    replay = Replay(later.values)
    is_reached = all(known in later.launched.path for known in earlier.launched.path)
    return earlier.launched is not later.launched and is_reached and replay(earlier.extent) > earlier.most


def _refusals(inquiry: Inquiry, launched: Launch, reported: int) -> Iterator[Refusal]:
    if launched.span is None:
        return
    limits = launched.most_blocks
    for axis, extent, most in zip("xyz", launched.grid, limits, strict=True):
        if most < limits[0] or not extent.steps & reported:
            yield from _exceeds(inquiry, launched, extent.term, most, f"grid.{axis}", extent.site)
    yield from _skipped(inquiry, launched)
    x, y, z = launched.block
    threads = inquiry.terms.make("mul", inquiry.terms.make("mul", x.term, y.term), z.term)
    if not any(chosen_block(launched, extent.term) for extent in launched.block):
        widest = max(launched.block, key=lambda extent: extent.term.hi)
        refused = list(_exceeds(inquiry, launched, threads, MOST_THREADS, "the block", widest.site))
        yield from refused or _exceeds(
            inquiry, launched, z.term, most_threads(inquiry.options.targets)[2], "block.z", z.site
        )


def _skipped(inquiry: Inquiry, launched: Launch) -> Iterator[Refusal]:
    """Almost any grid of two axes can be that large, so it is reported only where that is within reach."""
    terms = inquiry.terms
    extents = [terms.within(each.term, 1, most) for each, most in zip(launched.grid, launched.most_blocks, strict=True)]
    total = reduce(partial(terms.make, "mul"), extents)
    if launched.skips_from is None or total.hi < launched.skips_from:
        return
    found = answer(inquiry, Question(total, terms.const(launched.skips_from - 1), launched.path))
    if isinstance(found, Found) and not found.remote:
        message = f"the grid can have {launched.skips_from} blocks in all, and the launch is then skipped with no error"
        claim = Claim("launch-limit", message, "multiplies with the other extents", launched.grid[0].site)
        outcome = "the grid has {} blocks, and the kernel does not run"
        own = candidate(inquiry, launched, claim, "error", found, outcome, total)
        if own.finding.level != "note":
            # Where a block takes many elements, the witness has made each as small as it could.
            offsets = (address.offset for address, _ in launched.accesses)
            if any(symbol.kind == "thread" for offset in offsets for symbol in terms.members(offset.symbols)):
                own = own._replace(finding=own.finding._replace(level="note"))
            yield Refusal(own, launched, total, launched.skips_from - 1, found.values)


def _with_work(inquiry: Inquiry, launched: Launch, found: Found) -> Found:
    """A witness that slips past a check of the whole grid by leaving another axis empty is remote."""
    terms, known = inquiry.terms, sum(symbol.symbols for symbol in found.values)
    extents = (extent.term for extent in launched.grid if not extent.term.symbols & ~known)
    filled = [Condition(terms.make("le", terms.one, term), None) for term in extents if Replay(found.values)(term) < 1]
    other = answer(inquiry, found.question._replace(path=(*launched.path, *filled))) if filled else found
    return other if isinstance(other, Found) else found._replace(remote=True)


def _exceeds(
    inquiry: Inquiry, launched: Launch, term: Term, most: int, what: str, site: Span | None
) -> Iterator[Refusal]:
    if term.hi <= most:
        return
    if any(symbol.kind == "grid" for symbol in inquiry.terms.members(term.symbols)):
        return
    found = answer(inquiry, Question(term, inquiry.terms.const(most), launched.path))
    if isinstance(found, Found):
        found = _with_work(inquiry, launched, found)
        unit = "blocks" if what.startswith("grid") else "threads"
        claim = Claim(
            "launch-limit", f"{what} can exceed {most} {unit}, and the launch is then refused", f"becomes {what}", site
        )
        outcome = f"{what} has {{}} {unit}, and the kernel does not run"
        own = candidate(inquiry, launched, claim, "note" if most == MOST_BLOCKS[0] else "warning", found, outcome, term)
        finding, remoteness = own.finding, own.remoteness
        if unit == "threads" and not finding.unusual:
            finding, remoteness = finding._replace(unusual="it takes another model, not more data"), remoteness or 1
        # The launches of one function that refuse the same sizes need the same edit.
        sizes = " ".join(sorted(s.name for s in inquiry.terms.members(term.symbols) if s.kind in SIZES))
        cause = (finding.location.path, -1, f"limit {finding.function} {unit} {sizes}")
        yield Refusal(
            own._replace(finding=finding, cause=cause, remoteness=remoteness), launched, term, most, found.values
        )
