"""Runs one task: executes its functions, and applies every rule to what they did."""

from __future__ import annotations

import os
from collections.abc import Iterator

from cudaidxlint.driver.tasks import Task
from cudaidxlint.engine.entries import entries, link
from cudaidxlint.engine.execute import execute
from cudaidxlint.engine.facts import Step
from cudaidxlint.engine.machine import CUDA_FILES, Machine
from cudaidxlint.engine.values import ALONG_X
from cudaidxlint.findings.model import Label
from cudaidxlint.judge import step_finding, verdicts
from cudaidxlint.judge.merge import STATUSES
from cudaidxlint.judge.outcomes import Candidate, Outcome, Status
from cudaidxlint.judge.rules import capped_grid, hip_thread_limit, launch_limit, stale_loop_state, wrong_guard
from cudaidxlint.workspace.inputs import Options, Sources

_MOST_EFFORT = 4_000_000
"""A task stops taking on functions after this many steps, well before a worker's time limit would cost it them all."""

Operations = dict[str, dict[tuple[int, int], Status]]


def run_task(task: Task, sources: Sources, options: Options) -> Outcome:
    program = link(sources, options)
    candidates: dict[object, Candidate] = {}
    operations: Operations = {}
    reached: set[tuple[str, int]] = set()
    gaps: list[Label] = []
    tried: verdicts.Tried = {}
    effort = 0
    for entry in entries(program, task.path, task.keys):
        if task.leftovers and entry.function.span[:2] in reached:
            continue
        start = entry.function.span._replace(end=entry.function.span.start)
        if effort > _MOST_EFFORT:
            gaps.append(
                Label(sources.locate(start), f"{entry.function.name} was left out, as its file is too much work")
            )
            continue
        try:
            m = execute(program, options, *entry)
            m.is_launched_elsewhere = entry.function.span.start in task.mentioned
            for candidate in _check(m, operations, tried):
                finding = candidate.finding
                candidates.setdefault(
                    (finding.location, finding.rule, finding.level, finding.kernels, finding.related), candidate
                )
        except Exception as error:
            if os.environ.get("CUDAIDXLINT_DEBUG"):
                raise
            gaps.append(Label(sources.locate(start), f"the analysis of {entry.function.name} failed: {error!r}"))
            continue
        effort += 10 * m.spent + m.solving
        reached |= m.reached
        gaps += (Label(sources.locate(span), text) for span, text in m.gaps.items())
    return Outcome(tuple(candidates.values()), operations, frozenset(reached), tuple(gaps))


def _check(m: Machine, operations: Operations, tried: verdicts.Tried) -> Iterator[Candidate]:
    if not m.launches and not (m.allocates and m.frame.function.span.path.endswith(CUDA_FILES)):
        return
    reported = 0
    found: list[Candidate] = []
    for step, status, failure in verdicts.judge(m, tried):
        for operation in step.operations:
            path, start, end, _ = operation.span
            known = operations.setdefault(path, {})
            known[start, end] = max(known.get((start, end), status), status, key=STATUSES.index)
        if status == "reported":
            reported |= step.bit
        if failure:
            found.append(step_finding.failed(m, failure))
        elif m.options.strict and (status == "undecided" or (status == "proved" and _is_narrowed_builtin(step))):
            found.append(step_finding.doubted(m, step))
    refused = launch_limit.check(m, reported)
    yield from refused
    # An extent that the hardware refuses at 65536 need not be reported for what happens to it at 2^32.
    extents = {candidate.finding.location[:3] for candidate in refused}
    yield from (c for c in found if c.finding.rule != "dim3-narrowing" or c.finding.location[:3] not in extents)
    for launched in m.launches:
        yield from hip_thread_limit.check(m, launched)
        yield from capped_grid.check(m, launched)
        yield from stale_loop_state.check(m, launched)
        yield from wrong_guard.check(m, launched)


def _is_narrowed_builtin(step: Step) -> bool:
    return verdicts.is_thread_index(step) and bool(step.flags & ALONG_X) and any(op.op == "*" for op in step.operations)
