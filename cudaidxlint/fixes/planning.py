"""Chooses the edit for a finding."""

from __future__ import annotations

from collections.abc import Callable, Mapping

from cudaidxlint.fixes.draft import Draft
from cudaidxlint.fixes.goals import Goal
from cudaidxlint.fixes.guards import guard
from cudaidxlint.fixes.resets import reset
from cudaidxlint.fixes.splices import Unsure
from cudaidxlint.fixes.steps import widen
from cudaidxlint.fixes.strides import stride

Remedy = Callable[[Draft, Goal], None]

REMEDIES: Mapping[str, tuple[Remedy, ...]] = {
    "narrowed-thread-index": (widen,),
    "late-widening": (widen,),
    "offset-overflow": (widen,),
    "narrow-loop-counter": (widen,),
    "host-size-overflow": (widen,),
    "unguarded-divmod32": (widen,),
    "narrowed-size": (widen, guard),
    "dim3-narrowing": (guard, widen),
    "launch-limit": (guard,),
    "capped-grid": (stride,),
    "stale-loop-state": (reset,),
}
"""In the order in which they are tried."""


def plan(draft: Draft, goal: Goal, *, unsafe: bool, first: int = 0) -> int:
    """Adds the first remedy that applies, and gives its position. Raises `Unsure` with the first one's obstacle."""
    obstacles = []
    for position, remedy in list(enumerate(REMEDIES.get(goal.rule, ())))[first:]:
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
