"""Chooses the fixer for a file's language. Drafts, the second analysis and the writing are the same for all."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from functools import cache
from typing import NamedTuple

from cudaidxlint.fixes.cpp import guards, resets, steps, strides, suggestions
from cudaidxlint.fixes.draft import Context, Draft
from cudaidxlint.fixes.goals import Goal
from cudaidxlint.workspace.scripts import is_python


class Fixer(NamedTuple):
    remedies: Mapping[str, tuple[Callable[[Draft, Goal], None], ...]]
    """For each rule, in the order in which they are tried. A remedy adds its edits to the draft, with a caution if
    they are not safe, or raises `Unsure`."""
    suggest: Callable[[Context, Goal], tuple[str, str]]
    """What to do by hand where there is no edit, and the code."""


_CPP = Fixer(
    {
        "narrowed-thread-index": (steps.widen,),
        "late-widening": (steps.widen,),
        "offset-overflow": (steps.widen,),
        "narrow-loop-counter": (steps.widen,),
        "host-size-overflow": (steps.widen,),
        "unguarded-divmod32": (steps.widen,),
        "narrowed-size": (steps.widen, guards.guard),
        "dim3-narrowing": (guards.guard, steps.widen),
        "launch-limit": (guards.guard,),
        "capped-grid": (strides.stride,),
        "stale-loop-state": (resets.reset,),
    },
    suggestions.suggest,
)


@cache
def _triton() -> Fixer:
    from cudaidxlint.fixes.triton import suggestions, widening

    widened = (rule for rule, remedies in _CPP.remedies.items() if steps.widen in remedies)
    return Fixer(dict.fromkeys(widened, (widening.widen,)), suggestions.suggest)


def fixer_for(goal: Goal) -> Fixer:
    return _triton() if is_python(goal.place.path) else _CPP
