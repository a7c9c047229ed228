"""Runs one task: executes its functions, and applies every rule to what they did."""

from __future__ import annotations

import os

from cudaidxlint.driver.tasks import Task
from cudaidxlint.engine.entries import entries, link
from cudaidxlint.engine.execute import execute
from cudaidxlint.engine.index_types import narrow_by_convention
from cudaidxlint.findings.model import Label
from cudaidxlint.judge.check import Findings
from cudaidxlint.judge.inquiry import Inquiry
from cudaidxlint.judge.outcomes import Outcome
from cudaidxlint.limits import MOST_EFFORT, STEPS_OF_A_STATEMENT, WORK_FOR_A_KERNEL
from cudaidxlint.trace.imprecision import Reason
from cudaidxlint.workspace.inputs import Options, Sources


def run_task(task: Task, sources: Sources, options: Options) -> Outcome:
    program = link(sources, options)
    program.costs.update(dict.fromkeys(task.spent, WORK_FOR_A_KERNEL))
    findings = Findings(task.explains)
    reached: set[tuple[str, int]] = set()
    passed_over: dict[tuple[str, int], str] = {}
    gaps: list[Label] = []
    effort = 0
    stands_in = Reason[task.stands_in] if task.stands_in else None
    for entry in entries(program, task.path, task.keys):
        name, span = entry.function.name, entry.function.span
        if task.leftovers and span[:2] in reached and span[:2] not in passed_over and span.start not in task.exposed:
            continue
        start = sources.locate(span._replace(end=span.start))
        if effort > MOST_EFFORT:
            gaps.append(Label(start, f"{name} was left out, as its file is too much work"))
            continue
        try:
            trace = execute(program, options, *entry)
            inquiry = Inquiry(
                trace, options, sources, has_unseen_launch=span.start in task.mentioned, stands_in=stands_in
            )
            findings.add(inquiry)
            if not stands_in and (narrow := narrow_by_convention(program, entry)):
                findings.add_guess(Inquiry(execute(program, options, *entry, narrow), options, sources), narrow)
        except Exception as error:
            if os.environ.get("CUDAIDXLINT_DEBUG"):
                raise
            gaps.append(Label(start, f"the analysis of {name} failed: {error!r}"))
            continue
        effort += STEPS_OF_A_STATEMENT * trace.statements + inquiry.solving
        reached |= trace.reached
        passed_over |= {key: reason.name if reason else "" for key, reason in trace.passed_over.items()}
        gaps += (Label(sources.locate(each.place), each.message) for each in trace.imprecisions if each.message)
        if inquiry.ran_out:
            gaps.append(Label(start, f"{name} leads to too many steps to decide them all"))
    return Outcome(
        tuple(findings.candidates.values()),
        findings.operations,
        frozenset(reached),
        tuple(gaps),
        tuple(passed_over.items()),
        tuple(findings.explanations),
        tuple(sorted(program.costs.items())),
    )
