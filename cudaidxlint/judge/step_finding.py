"""Builds the finding for a 32-bit step: its rule, its level, its cause and the path that leads to it."""

from __future__ import annotations

from typing import TypeGuard

from cudaidxlint.findings.model import Finding, Label, Witness
from cudaidxlint.ir.nodes import Int, Span
from cudaidxlint.judge import describe, reach, tuning
from cudaidxlint.judge.claim import Claim, Fault
from cudaidxlint.judge.doubts import Doubt
from cudaidxlint.judge.exemptions import needs_an_unseen_grid
from cudaidxlint.judge.inquiry import Inquiry
from cudaidxlint.judge.outcomes import Candidate
from cudaidxlint.judge.rules import (
    dim3_narrowing,
    float_index,
    host_size_overflow,
    late_widening,
    narrow_loop_counter,
    narrowed_size,
    narrowed_thread_index,
    offset_overflow,
    unguarded_divmod32,
    wrong_guard,
)
from cudaidxlint.judge.steps import Failure, culprits, is_product, is_thread_index, numbers_given, place_of
from cudaidxlint.solver.replay import Replay
from cudaidxlint.solver.terms import SIZES, Symbol, exact, subterms
from cudaidxlint.source.places import Location
from cudaidxlint.trace.flags import GUESSED
from cudaidxlint.trace.records import Launch, Step, Use
from cudaidxlint.trace.site import Site
from cudaidxlint.workspace.levels import Level

_RULES = (
    float_index.claim,
    wrong_guard.claim,
    unguarded_divmod32.claim,
    narrow_loop_counter.claim,
    dim3_narrowing.claim,
    narrowed_size.claim,
    host_size_overflow.claim,
    late_widening.claim,
    narrowed_thread_index.claim,
    offset_overflow.claim,
)
"""The first that claims a step has it."""

_USED_AS = {
    "offset": "used as an offset",
    "counter": "drives this loop",
    "divider": "divided here",
    "launch": "sizes the launch",
    "allocation": "sizes an allocation or a copy",
    "stored": "kept as a size",
    "escape": "leaves for other code",
    "dispatch": "chooses between kernels",
    "bound": "decides this test",
}


def _claim(inquiry: Inquiry, fault: Fault) -> Claim:
    return next(claim for rule in _RULES if (claim := rule(inquiry, fault)))


def failed(inquiry: Inquiry, failure: Failure) -> Candidate:
    step, use, found = failure
    fault = Fault(step, use, place_of(step, found))
    claim = _claim(inquiry, fault)
    # Unless each block takes one element, 2^31 blocks are some 2^36 elements.
    source = exact(step.node)
    is_per_element = isinstance(source, Symbol) and source.kind == "count"
    level = "note" if claim.rule == "dim3-narrowing" and not is_per_element else _level(failure)
    far = tuning.absurd_width(inquiry, failure) or _behind_a_narrowing(failure)
    level = "note" if far or needs_an_unseen_grid(inquiry, failure) else level
    sized = (
        each for each in inquiry.trace.launches if use.kind == "launch" and use.value in (n.term for n in each.grid)
    )
    launched = use.launch or next(sized, None)
    sizing, offset = launched or _launch_after(inquiry, step), use.value if use.kind == "offset" else None
    values, needs, unusual, level, remoteness = reach.weigh(inquiry, found, sizing, level, offset)
    flow = [*describe.origin(inquiry, values)]
    launch = describe.launch(inquiry, launched, values)
    own = describe.label(inquiry, fault.place, claim.label if claim.place is None else "goes wrong here")
    if claim.place:
        flow.append(describe.label(inquiry, claim.place, claim.label))
    flow += [*launch, own] if step.launch else [own, *launch]
    if use.span[:3] != fault.place[:3] and not (launch and use.kind == "launch"):
        flow.append(describe.label(inquiry, use.span, _USED_AS[use.kind]))
    witness = _witness(inquiry, failure._replace(found=found._replace(values=values)))
    candidate = _candidate(inquiry, fault, claim, level, witness, tuple(flow), _driver(failure))
    site = Site(inquiry.trace, values, failure.path, use.launch, step.node.args[0], step, use)
    finding = candidate.finding._replace(needs=needs, unusual=far or unusual)
    return candidate._replace(finding=finding, remoteness=remoteness, site=site)


def _behind_a_narrowing(failure: Failure) -> str:
    """The kernel gets the size in 32 bits too, so it is sound until the host's narrowing is mended by widening."""
    step, _, found = failure
    if step.launch is None or step.widened:
        return ""
    replay = Replay(found.values)
    cuts = {node for node in found.question.released[1:] if replay(node.args[0]) > node.range[1]}
    narrow = (n.term for n in numbers_given(step.launch) if isinstance(n.type, Int) and n.type.bits <= 32)
    is_behind = is_thread_index(step) and not cuts.isdisjoint(subterms(narrow))
    return "it takes a size that the host has already cut to 32 bits" if is_behind else ""


def _launch_after(inquiry: Inquiry, step: Step) -> Launch | None:
    """One that works on the sizes which the host got wrong."""
    for launch in inquiry.trace.launches:
        terms = (*(extent.term for extent in launch.grid), *(address.offset for address, _ in launch.accesses))
        if step.path == launch.path[: len(step.path)] and any(term.symbols & step.node.symbols for term in terms):
            return launch
    return None


def doubted(inquiry: Inquiry, step: Step, doubt: Doubt | None) -> Candidate:
    """For `--strict`: a step without a proof, or a thread index in 32 bits whatever the launch."""
    use = step.uses[0] if step.uses else Use("offset", step.node, step.path, place_of(step), step.call, step.launch)
    fault = Fault(step, use, place_of(step))
    claim = _claim(inquiry, fault)
    what = describe.quote(inquiry, fault.place)
    message = f"the thread index {what} has 32 bits"
    flow: tuple[Label, ...] = ()
    if doubt:
        message = f"{what} is not proved to fit: {doubt.reason.value} ({doubt.reason.key})"
        flow = (describe.label(inquiry, doubt.place, doubt.reason.value),) if _is_users(doubt.place) else ()
    listed = _candidate(inquiry, fault, claim._replace(message=message, place=None), "warning", None, flow, "")
    # Each is listed on its own, and is no consequence of another.
    location = listed.finding.location
    return listed._replace(cause=(location.path, location.start_byte, "undecided")) if doubt else listed


def _is_users(span: Span | None) -> TypeGuard[Span]:
    return span is not None and span.path[0] != "<"


def _level(failure: Failure) -> Level:
    step, _, found = failure
    is_sum = step.kind == "arithmetic" and not is_product(step) and any(op.op != "=" for op in step.operations)
    if found.remote or step.flags & GUESSED or (is_sum and not step.counts and not is_thread_index(step)):
        return "note"
    return "error" if step.wide or step.kind == "narrowing" or _meets_a_wide_size(failure) else "warning"


def _meets_a_wide_size(failure: Failure) -> bool:
    """Whether the step is computed from, or compared with, a 64-bit size that the witness needs to be large."""
    step, use, found = failure
    near = step.node.symbols
    for known in use.path[len(use.launch.path) if use.launch else 0 :]:
        near |= known.term.symbols if known.term.symbols & step.node.symbols else 0
    return any(
        symbol.symbols & near and symbol.kind in SIZES and value >> 31 and symbol.wraps and symbol.wraps.bits > 32
        for symbol, value in found.values.items()
    )


def _witness(inquiry: Inquiry, failure: Failure) -> Witness:
    step, use, found = failure
    if step.kind in ("divider", "float"):
        shown = use.value
        subject = {"divider": "the quotient", "launch": "the extent", "offset": "the offset"}.get(use.kind, "the size")
    else:
        shown, subject = step.node, step.name or "the result"
    expected, actual = (int(Replay(found.values, hardware=hardware)(shown)) for hardware in (False, True))
    return describe.witness(found.values, step.node, f"{subject} is {actual} instead of {expected}", actual, expected)


def _driver(failure: Failure) -> str:
    """Names what makes the step large. The steps of one function that hang on the same thing have one cause."""
    step, _, found = failure
    replay = Replay(found.values)
    replay(step.node)
    used = [(value, symbol) for symbol, value in found.values.items() if symbol.symbols & replay.read]
    if is_thread_index(step):
        return "grid"
    moving = [
        (value, symbol.name) for value, symbol in used if symbol.kind in ("block", "counter", "load") and value > 1
    ]
    if moving:
        name = max(moving)[1]
        return "grid" if name == "blockIdx.x" else name
    sizes = [symbol for _, symbol in used if symbol.kind in SIZES]
    return "strides" if any(symbol.kind == "stride" for symbol in sizes) else " ".join(sorted(s.name for s in sizes))


def _candidate(
    inquiry: Inquiry,
    fault: Fault,
    claim: Claim,
    level: Level,
    witness: Witness | None,
    flow: tuple[Label, ...],
    driver: str,
) -> Candidate:
    step, use, locate = fault.step, fault.use, inquiry.sources.locate
    place = claim.place or fault.place
    related: tuple[Label, ...] = ()
    holder = describe.function_of(step.call)
    function = holder.function.name if holder else ""
    if claim.place:
        around = (f.function for f in describe.calls(step.call) if f.function.name and _holds(f.function.span, place))
        function = next((outer.name for outer in around), function)
    statement = step.statement if _holds(step.statement, place) else place
    cause = (place.path, statement.start, "")
    if claim.place is None and (macro := _macro_at_fault(step, place)):
        related = (describe.label(inquiry, place, "used here"),)
        place, function = macro, ""
        cause = (place.path, _line_start(locate(place)), "macro")
    elif claim.rule in ("unguarded-divmod32", "wrong-guard"):
        cause = (place.path, _line_start(locate(place)), "divider")
    elif holder and _holds(holder.function.span, place) and driver:
        cause = (place.path, holder.function.span.start, driver)
    kernel = (use.launch.name if use.launch else "") or (holder.function.name if holder else "")
    steps = tuple(locate(operation.span) for operation in culprits(step))
    finding = Finding(
        claim.rule, level, claim.message, locate(place), claim.label, function, witness, flow, related, (kernel,), steps
    )
    return Candidate(finding, cause, 0, describe.files(step.call, use.call) | {place.path})


def _macro_at_fault(step: Step, place: Span) -> Span | None:
    """The place in a `#define`, if its own text is wrong and not what this use passes to it."""
    statement = step.statement
    if place.macro and (is_thread_index(step) or step.counts):
        return place.macro
    own = place.macro or statement.macro
    return own if own and own.path == place.path and statement[:3] == place[:3] else None


def _line_start(location: Location) -> int:
    return location.start_byte - location.column + 1


def _holds(outer: Span, inner: Span) -> bool:
    return outer.path == inner.path and outer.start <= inner.start < outer.end
