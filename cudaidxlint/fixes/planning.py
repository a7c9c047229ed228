"""Chooses the edit for a finding."""

from __future__ import annotations

from collections.abc import Collection

from cudaidxlint.fixes.code import Code
from cudaidxlint.fixes.draft import Draft
from cudaidxlint.fixes.goals import Goal
from cudaidxlint.fixes.languages import fixer_for
from cudaidxlint.fixes.splices import Unsure
from cudaidxlint.ir.nodes import Span


def plan(draft: Draft, goal: Goal, *, unsafe: bool, first: int = 0) -> int:
    """Adds the first remedy that applies, and gives its position. Raises `Unsure` with the first one's obstacle."""
    obstacles = []
    for position, remedy in list(enumerate(fixer_for(goal).remedies.get(goal.rule, ())))[first:]:
        try:
            with draft.atomically() as mark:
                remedy(draft, goal)
                if not unsafe and len(draft.cautions) > mark.cautions:
                    raise Unsure(draft.cautions[-1])
                if not draft.splices:
                    raise Unsure("")
                return position
        except Unsure as error:
            obstacles.append(str(error))
        except RecursionError:
            obstacles.append("the value passes through too many steps")
    raise Unsure(obstacles[0] if obstacles else "")


def cost_of(divisions: Collection[Span], code: Code) -> str:
    first = " ".join(code.quote(min(divisions, key=lambda span: span[:3])).split())
    subject = f"`{first}` and {len(divisions) - 1} more now divide" if len(divisions) > 1 else f"`{first}` now divides"
    return f"{subject} in 64 bits, which costs a GPU time and registers"
