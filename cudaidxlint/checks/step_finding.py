"""Builds the finding for a 32-bit step: its rule, its level, its cause and the path that leads to it."""

from __future__ import annotations

from cudaidxlint.analysis.interface import Candidate
from cudaidxlint.analysis.interpreter.facts import Step, Use
from cudaidxlint.analysis.interpreter.machine import Machine
from cudaidxlint.analysis.solver.replay import Replay
from cudaidxlint.analysis.solver.terms import SIZES
from cudaidxlint.analysis.verdicts import Failure, culprits, is_product, is_thread_index, place_of
from cudaidxlint.checks import (
    describe,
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
from cudaidxlint.checks.claim import Claim
from cudaidxlint.findings.model import Finding, Label, Level, Witness
from cudaidxlint.ir.nodes import Span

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
    "bound": "decides this test",
}


def _claim(m: Machine, step: Step, use: Use) -> Claim:
    return next(claim for rule in _RULES if (claim := rule(m, step, use)))


def failed(m: Machine, failure: Failure) -> Candidate:
    step, use, found = failure
    claim, level = _claim(m, step, use), _level(failure)
    flow = [*describe.origin(m, found.values)]
    launch = describe.launch(m, use.launch, found.values)
    own = describe.label(m, place_of(step), claim.label if claim.place is None else "goes wrong here")
    if claim.place:
        flow.append(describe.label(m, claim.place, claim.label))
    flow += [*launch, own] if step.launch else [own, *launch]
    if use.span[:3] != place_of(step)[:3]:
        flow.append(describe.label(m, use.span, _USED_AS[use.kind]))
    candidate = _candidate(m, step, use, claim, level, _witness(m, failure), tuple(flow))
    return candidate._replace(remoteness=max(found.values.values(), default=0))


def doubted(m: Machine, step: Step) -> Candidate:
    """For `--strict`: a step without a proof, or a thread index in 32 bits whatever the launch."""
    use = step.uses[0] if step.uses else Use("offset", step.node, step.path, place_of(step), step.frame, step.launch)
    claim = _claim(m, step, use)
    what = describe.quote(m, place_of(step))
    message = (
        f"the thread index {what} has 32 bits" if is_thread_index(step) else f"{what} is not proved to fit 32 bits"
    )
    return _candidate(m, step, use, claim._replace(message=message, place=None), "warning", None, ())


def _level(failure: Failure) -> Level:
    step, use, found = failure
    is_sum = step.kind == "arithmetic" and not is_product(step) and any(op.op != "=" for op in step.operations)
    if found.remote or (is_sum and use.kind != "counter" and not is_thread_index(step)):
        return "note"
    expects_more = any(
        s.kind in SIZES and value >> 31 and s.wraps and s.wraps.bits > 32 for s, value in found.values.items()
    )
    return "error" if step.wide or step.kind == "narrowing" or expects_more else "warning"


def _witness(m: Machine, failure: Failure) -> Witness:
    step, use, found = failure
    exact, hardware = Replay(found.values), Replay(found.values, hardware=True)
    shown = use.value if step.kind in ("divider", "float") else step.node
    expected, actual = int(exact(shown)), int(hardware(shown))
    subject = step.name if step.name and shown is step.node else "the value"
    if shown is use.value:
        subject = "the quotient" if step.kind == "divider" else f"the {'extent' if use.kind == 'launch' else use.kind}"
    return describe.witness(found.values, step.node, f"{subject} is {actual} instead of {expected}", actual, expected)


def _candidate(
    m: Machine, step: Step, use: Use, claim: Claim, level: Level, witness: Witness | None, flow: tuple[Label, ...]
) -> Candidate:
    locate = m.program.sources.locate
    place = claim.place or place_of(step)
    related: tuple[Label, ...] = ()
    holder = describe.function_of(step.frame)
    function = holder.function.name if holder else ""
    if claim.place:
        around = (f.function for f in describe.frames(step.frame) if f.function.name and _holds(f.function.span, place))
        function = next((outer.name for outer in around), function)
    statement = step.statement.span if _holds(step.statement.span, place) else place
    cause = (place.path, statement.start, "")
    if place.macro and claim.place is None and (is_thread_index(step) or claim.rule == "narrow-loop-counter"):
        # The macro's own text is at fault, not what this use passes to it.
        related = (describe.label(m, place, "used here"),)
        place, function = place.macro, ""
        cause = (place.path, locate(place).line, "macro")
    elif claim.rule == "dim3-narrowing":
        cause = (place.path, locate(place).line, "launch")
    elif level == "note" and holder and claim.rule == "narrowed-size":
        cause = (holder.function.span.path, holder.function.span.start, "notes")
    kernel = (use.launch.name if use.launch else "") or (holder.function.name if holder else "")
    steps = tuple(locate(operation.span) for operation in culprits(step))
    finding = Finding(
        claim.rule, level, claim.message, locate(place), claim.label, function, witness, flow, related, (kernel,), steps
    )
    return Candidate(finding, cause, 0, describe.files(step.frame, use.frame) | {place.path})


def _holds(outer: Span, inner: Span) -> bool:
    return outer.path == inner.path and outer.start <= inner.start < outer.end
