"""The fix that a report shows with each finding. It is planned alone, and not analysed again."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import groupby

from cudaidxlint.findings.model import Edit, Finding, Fix
from cudaidxlint.fixes.code import Code
from cudaidxlint.fixes.cpp import spelling
from cudaidxlint.fixes.draft import Context, Draft
from cudaidxlint.fixes.goals import Goal
from cudaidxlint.fixes.languages import fixer_for
from cudaidxlint.fixes.planning import cost_of, plan
from cudaidxlint.fixes.splices import Unsure, collide
from cudaidxlint.fixes.workspace import Workspace
from cudaidxlint.source.text import SourceCache, decode

_MOST_NAMED = 3


def propose(findings: Sequence[Finding], workspace: Workspace) -> list[Finding]:
    context, sources = Context(Code(workspace, {})), SourceCache(workspace.read)
    return [each._replace(fix=_fix(context, sources, Goal.of(each))) if each.kernels else each for each in findings]


def _fix(context: Context, sources: SourceCache, goal: Goal) -> Fix:
    try:
        plan(draft := Draft(context), goal, unsafe=True)
        while draft.is_outdated():
            plan(draft := Draft(context), goal, unsafe=True)
        spelling.settle(draft)
        if collide(draft.splices):
            raise Unsure("")
    except Unsure as obstacle:
        advice, code = fixer_for(goal).suggest(context, goal)
        return Fix(_readable(f"{advice}{f' (no edit: {obstacle})' if str(obstacle) else ''}:\n{code}"), (), False)
    edits = []
    # Readers of a report need not agree on the order of two insertions at one place.
    for (path, start), splices in groupby(sorted(draft.splices), key=lambda splice: splice[:2]):
        group = list(splices)
        text = _readable("".join(splice.text for splice in group))
        edits.append(Edit(sources(path).locate(start, group[-1].end), text))
    parts = list(dict.fromkeys(" ".join(part.split()) for part in draft.summary))
    if len(parts) > _MOST_NAMED + 1:
        parts[_MOST_NAMED:] = [f"and {len(parts) - _MOST_NAMED} more edits"]
    caution = f" ({' '.join(draft.cautions[0].split())})" if draft.cautions else ""
    cost = f"; {cost_of(draft.costs, context.code)}" if draft.costs else ""
    return Fix(_readable(", ".join(parts) + caution + cost), tuple(edits), not draft.cautions)


def _readable(text: str) -> str:
    return decode(text.encode("latin-1"))
