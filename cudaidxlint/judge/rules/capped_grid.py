"""A clamped grid, where neither the kernel nor the host makes up the rest."""

from collections.abc import Iterator

from cudaidxlint.judge.claim import Claim
from cudaidxlint.judge.inquiry import Inquiry
from cudaidxlint.judge.launch_finding import candidate
from cudaidxlint.judge.outcomes import Candidate
from cudaidxlint.judge.witness import Found, Question, answer
from cudaidxlint.limits import MARGIN
from cudaidxlint.solver.terms import SIZES, Term, exact, subterms
from cudaidxlint.trace.flags import ANY_GRID, GRID
from cudaidxlint.trace.hardware import MOST_BLOCKS
from cudaidxlint.trace.records import Launch
from cudaidxlint.trace.values import Number
from cudaidxlint.workspace.levels import Level


def check(inquiry: Inquiry, launched: Launch) -> Iterator[Candidate]:
    if launched.span is None or launched.kernel is None or launched.draws_work:
        return
    for axis, extent in enumerate(launched.grid):
        clamp = _clamp(inquiry, extent.term)
        if clamp is None or ("blockIdx", axis) not in launched.builtins or launched.scaled & GRID[axis]:
            continue
        needed, cap = clamp
        if _is_made_up(inquiry, launched, axis, needed):
            continue
        found = answer(inquiry, Question(needed, cap, launched.path))
        if isinstance(found, Found):
            name = f"grid.{'xyz'[axis]}"
            message = f"{name} is capped, but `{launched.name}` does not stride along it, so work is dropped"
            claim = Claim("capped-grid", message, "capped", extent.site)
            level: Level = "note" if cap.lo > MOST_BLOCKS[0] - MARGIN else "error"
            yield candidate(
                inquiry, launched, claim, level, found, "{} blocks are needed, and only {} run", needed, cap
            )


def _sizes(inquiry: Inquiry, term: Term) -> int:
    return sum(symbol.symbols for symbol in inquiry.terms.members(term.symbols) if symbol.kind in SIZES)


def _clamp(inquiry: Inquiry, extent: Term) -> tuple[Term, Term] | None:
    """The blocks that the data needs, and the cap that does not depend on it."""
    term = exact(extent)
    if term.op == "max" and term.args[1].op == "const":
        term = exact(term.args[0])
    if term.op == "min":
        for needed, cap in (term.args, term.args[::-1]):
            own = _sizes(inquiry, needed) & ~needed.inverse
            is_apart = _divides(needed) and not _divides(cap) and not own & cap.symbols
            if own and (is_apart or not _sizes(inquiry, cap)):
                return _clamp(inquiry, needed) or (needed, cap)
    return None


def _divides(term: Term) -> bool:
    return any(part.op == "div" for part in subterms([term]))


def _is_repeated(inquiry: Inquiry, launched: Launch, needed: Term) -> bool:
    """Whether a loop on the host may be working through the same sizes, a part at a time."""
    symbols = needed.symbols
    for known in launched.path:
        symbols |= known.term.symbols if known.term.symbols & needed.symbols else 0
    return launched.in_loop and any(s.kind in ("counter", "turn", "opaque") for s in inquiry.terms.members(symbols))


def _is_made_up(inquiry: Inquiry, launched: Launch, axis: int, needed: Term) -> bool:
    sizes = _sizes(inquiry, needed) & ~needed.inverse
    if ("gridDim", axis) in launched.builtins and any(run.flags & GRID[axis] for run in launched.loops):
        return True
    if launched.escaped & sizes or _is_repeated(inquiry, launched, needed):
        return True
    if any(at != axis and _sizes(inquiry, other.term) & sizes == sizes for at, other in enumerate(launched.grid)):
        return True
    if any(run.condition.symbols & sizes and not run.flags & ANY_GRID for run in launched.loops):
        return True
    # The host may have told the kernel how many blocks there are, or how much each must do.
    grid = exact(launched.grid[axis].term)
    if grid in subterms([*_numbers(launched), *(run.condition for run in launched.loops)]):
        return True
    # Or another launch takes what is left.
    given = subterms(number for other in inquiry.trace.launches for number in _numbers(other))
    return any(term.op == "sub" and exact(term.args[1]) is grid for term in given)


def _numbers(launched: Launch) -> list[Term]:
    return [argument.value.term for argument in launched.arguments if isinstance(argument.value, Number)]
