"""Gives each 32-bit step of an execution its outcome: proved, reported or undecided."""

from __future__ import annotations

from collections.abc import Iterator

from cudaidxlint.judge import doubts, exemptions
from cudaidxlint.judge.doubts import Doubt
from cudaidxlint.judge.inquiry import Inquiry
from cudaidxlint.judge.outcomes import Status
from cudaidxlint.judge.questions import ask
from cudaidxlint.judge.steps import Failure, Verdict, is_product, is_thread_index
from cudaidxlint.judge.witness import Found
from cudaidxlint.limits import MOST_DOUBTS, MOST_SEARCHES
from cudaidxlint.solver.replay import Replay
from cudaidxlint.solver.terms import Symbol, Term, bits, exact
from cudaidxlint.trace.conditions import tests_a_limit
from cudaidxlint.trace.imprecision import Reason
from cudaidxlint.trace.records import Step

_USES = ("divider", "offset", "counter", "allocation", "launch", "stored", "escape", "dispatch", "bound")
"""The most telling first."""

Tried = dict[object, tuple[Status, Doubt | None, int]]
"""For each step that earlier contexts did not prove: the worst outcome, and the number of those contexts."""


def judge(inquiry: Inquiry, tried: Tried) -> Iterator[Verdict]:
    trace, reported = inquiry.trace, 0
    for position in bits(trace.used | trace.open if inquiry.omissions else trace.used):
        step = trace.steps[position]
        if not step.bit & trace.used:
            # Its use may be among what was left out.
            if (
                step.name
                and not step.call.is_covered
                and (doubt := doubts.omission(inquiry, step._replace(statement=step.call.function.span)))
            ):
                yield Verdict(step, "undecided", None, doubt)
            continue
        if step.kind == "untyped" and not step.uses:
            continue
        verdict = _in_context(inquiry, step, tried, reported) if step.uses else Verdict(step, "proved")
        if verdict.status == "proved" and (doubt := doubts.omission(inquiry, step)):
            verdict = Verdict(step, "undecided", None, doubt)
        if verdict.status == "reported":
            reported |= step.bit
        if not (verdict.doubt and step.call.is_covered):
            yield verdict


def _in_context(inquiry: Inquiry, step: Step, tried: Tried, reported: int) -> Verdict:
    key = (step.operations[-1].span, step.type, step.launch and step.launch.name, step.call.is_covered)
    status, doubt, contexts = tried.get(key, ("undecided", None, 0))
    if contexts >= MOST_DOUBTS:
        return Verdict(step, status, None, doubt)
    verdict = _judge_step(inquiry, step, reported)
    if verdict.status != "proved":
        is_final = verdict.status == "reported" and not (verdict.failure and verdict.failure.found.remote)
        worst = ("reported", None) if status == "reported" else (verdict.status, verdict.doubt)
        tried[key] = *worst, MOST_DOUBTS if is_final else contexts + 1
    return verdict


def _judge_step(inquiry: Inquiry, step: Step, reported: int) -> Verdict:
    if doubt := inquiry.forbids_witnesses(step):
        verdict = _decide(inquiry, step, (), wants_witness=False)
        return verdict if verdict.status == "proved" else Verdict(step, "undecided", None, Doubt(doubt))
    follows = step.kind == "arithmetic" and bool(step.upstream & reported) and not step.counts
    if follows and not is_product(step):
        is_safe = _decide(inquiry, step, (), wants_witness=False).status == "proved"
        return Verdict(step, "proved" if is_safe else "reported")
    verdict = _decide(inquiry, step, (), wants_witness=True)
    if verdict.failure and (exempt := exemptions.of_witness(inquiry, verdict.failure)):
        return Verdict(step, "undecided", None, exempt)
    if follows and verdict.failure and not _own_product_is_large(verdict.failure):
        return Verdict(step, "reported")
    if verdict.failure is None and step.launch and step.wide and is_thread_index(step):
        # The kernel is written for 64-bit sizes, and only another bug, on the host, keeps them from it.
        others = (inquiry.trace.steps[at] for at in bits(reported & ~step.upstream))
        masks = tuple(other.node for other in others if other.launch is None and _narrows_a_count(other))
        unmasked = _decide(inquiry, step, masks, wants_witness=True) if masks else verdict
        if unmasked.failure and not unmasked.failure.found.remote:
            return unmasked
    return verdict


def _narrows_a_count(step: Step) -> bool:
    source = exact(step.node)
    return step.kind == "narrowing" and not (isinstance(source, Symbol) and source.kind == "axis")


def _own_product_is_large(failure: Failure) -> bool:
    """If not, the step only adds a little to a value that is already reported."""
    replay, half = Replay(failure.found.values), failure.step.node.range[1] // 2
    return any(op.op in ("*", "<<") and abs(replay(op.term)) > half for op in failure.step.operations)


def _decide(inquiry: Inquiry, step: Step, released: tuple[Term, ...], *, wants_witness: bool) -> Verdict:
    best: Failure | None = None
    doubt: Doubt | None = None
    proved, searches = True, MOST_SEARCHES
    for use in sorted(step.uses, key=lambda use: _USES.index(use.kind)):
        exempt = exemptions.of_use(inquiry, step, use) if wants_witness else None
        matters = wants_witness and searches > 0 and not exempt
        if not matters and not proved:
            continue
        result = ask(inquiry, step, use, released, wants_witness=matters)
        if result != "proved":
            proved, searches = False, searches - matters
            doubt = Doubt(Reason.UNKNOWN_CONDITION) if result == "blocked" else exempt
        if isinstance(result, Found) and (best is None or not result.remote):
            best = Failure(step, use, result)
            if not result.remote:
                break
    if best is None and not proved and wants_witness and step.launch is None:
        best = _on_the_host(inquiry, step)
    if best:
        return Verdict(step, "reported", best)
    if proved and step.more_uses:
        proved = ask(inquiry, step, step.uses[0]._replace(path=()), released, wants_witness=False) == "proved"
    if proved:
        return Verdict(step, "proved")
    return Verdict(step, "undecided", None, doubt or doubts.explanation(inquiry, step))


def _on_the_host(inquiry: Inquiry, step: Step) -> Failure | None:
    """A size that is wrong on the host, and is used, does harm however tangled its way to that use."""
    for use in step.uses:
        if (use.launch or step.kind == "narrowing") and not exemptions.of_use(inquiry, step, use):
            host = use.launch.path if use.launch else use.path
            own = (known for known in host if known.term.symbols & step.node.symbols and known.term.branches < 2)
            guards = (
                known
                for known in use.path
                if known.role in ("dispatch", "example") or (known.role == "guard" and tests_a_limit(known.term))
            )
            result = ask(inquiry, step, use._replace(path=(*own, *guards), value=step.node), (), wants_witness=True)
            return Failure(step, use, result) if isinstance(result, Found) else None
    return None
