"""Runs one task: executes its functions, and applies every rule to what they did."""

from __future__ import annotations

import os

from cudaidxlint.driver.tasks import Task
from cudaidxlint.engine.entries import entries, link
from cudaidxlint.engine.execute import execute
from cudaidxlint.findings.model import Label
from cudaidxlint.judge import verdicts
from cudaidxlint.judge.check import Operations, check
from cudaidxlint.judge.inquiry import Inquiry
from cudaidxlint.judge.outcomes import Candidate, Outcome
from cudaidxlint.limits import MOST_EFFORT
from cudaidxlint.workspace.inputs import Options, Sources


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
        if effort > MOST_EFFORT:
            gaps.append(
                Label(sources.locate(start), f"{entry.function.name} was left out, as its file is too much work")
            )
            continue
        try:
            trace = execute(program, options, *entry)
            inquiry = Inquiry(trace, options, sources, has_unseen_launch=start.start in task.mentioned)
            for candidate in check(inquiry, operations, tried):
                finding = candidate.finding
                key = (finding.location, finding.rule, finding.level, finding.kernels, finding.related)
                if options.keeps_traces:
                    candidates[key, len(candidates)] = candidate
                else:
                    candidates.setdefault(key, candidate._replace(site=None))
        except Exception as error:
            if os.environ.get("CUDAIDXLINT_DEBUG"):
                raise
            gaps.append(Label(sources.locate(start), f"the analysis of {entry.function.name} failed: {error!r}"))
            continue
        effort += 10 * trace.statements + inquiry.solving
        reached |= trace.reached
        gaps += (Label(sources.locate(each.place), each.message) for each in trace.imprecisions if each.message)
        if inquiry.ran_out:
            gaps.append(
                Label(sources.locate(start), f"{entry.function.name} leads to too many steps to decide them all")
            )
    return Outcome(tuple(candidates.values()), operations, frozenset(reached), tuple(gaps))
