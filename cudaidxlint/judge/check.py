"""Applies every rule to one trace."""

from __future__ import annotations

from collections.abc import Iterator

from cudaidxlint.judge import step_finding, verdicts
from cudaidxlint.judge.inquiry import Inquiry
from cudaidxlint.judge.merge import STATUSES
from cudaidxlint.judge.outcomes import Candidate, Status
from cudaidxlint.judge.rules import capped_grid, hip_thread_limit, launch_limit, stale_loop_state, wrong_guard
from cudaidxlint.trace.flags import ALONG_X
from cudaidxlint.trace.records import Step

Operations = dict[str, dict[tuple[int, int], Status]]


def check(inquiry: Inquiry, operations: Operations, tried: verdicts.Tried) -> Iterator[Candidate]:
    if not inquiry.trace.is_gpu_code:
        return
    reported = 0
    found: list[Candidate] = []
    for step, status, failure in verdicts.judge(inquiry, tried):
        for operation in step.operations:
            path, start, end, _ = operation.span
            known = operations.setdefault(path, {})
            known[start, end] = max(known.get((start, end), status), status, key=STATUSES.index)
        if status == "reported":
            reported |= step.bit
        if failure:
            found.append(step_finding.failed(inquiry, failure))
        elif inquiry.options.strict and (status == "undecided" or (status == "proved" and _is_narrowed_builtin(step))):
            found.append(step_finding.doubted(inquiry, step))
    refused = launch_limit.check(inquiry, reported)
    yield from refused
    # An extent that the hardware refuses at 65536 need not be reported for what happens to it at 2^32.
    extents = {candidate.finding.location[:3] for candidate in refused}
    yield from (c for c in found if c.finding.rule != "dim3-narrowing" or c.finding.location[:3] not in extents)
    for launched in inquiry.trace.launches:
        yield from hip_thread_limit.check(inquiry, launched)
        yield from capped_grid.check(inquiry, launched)
        yield from stale_loop_state.check(inquiry, launched)
        yield from wrong_guard.check(inquiry, launched)


def _is_narrowed_builtin(step: Step) -> bool:
    return verdicts.is_thread_index(step) and bool(step.flags & ALONG_X) and any(op.op == "*" for op in step.operations)
