"""The rules' names and descriptions, from `rules/`."""

from __future__ import annotations

from collections.abc import Collection
from functools import cache
from typing import NamedTuple

from cudaidxlint.workspace.levels import Level
from cudaidxlint.workspace.library import data_folder


class Rule(NamedTuple):
    name: str
    level: Level
    """The usual one. Each finding has its own."""
    summary: str
    explanation: str
    wrong: str
    right: str


UNUSED_SUPPRESSION = Rule(
    "unused-suppression",
    "warning",
    "A comment suppresses a finding that is not there.",
    "The code was mended or has moved, and the comment would now hide the next bug on its line. Remove it, or move it "
    "to the line on which the finding starts.",
    "int t = threadIdx.x;  // cudaidxlint: ignore[narrowed-thread-index] one block\n",
    "int t = threadIdx.x;\n",
)
INVALID_COMMENT = Rule(
    "invalid-comment",
    "warning",
    "A comment addresses the linter in a way that it does not understand.",
    "Such a comment has no effect. After `cudaidxlint:` stands `ignore[rule]`, `ignore-next-line[rule]`, "
    "`ignore-file[rule]`, or `assume` and a fact such as `head_size <= 512`.",
    "// cudaidxlint: ignore[late-widenning] at most 1,000 rows\n",
    "// cudaidxlint: ignore[late-widening] at most 1,000 rows\n",
)
COMMENT_RULES = {rule.name: rule for rule in (INVALID_COMMENT, UNUSED_SUPPRESSION)}


@cache
def rule_names() -> tuple[str, ...]:
    return (*sorted(path.stem for path in data_folder("rules").glob("*.toml")), *COMMENT_RULES)


def load_rule(name: str) -> Rule:
    import tomli

    if name in COMMENT_RULES:
        return COMMENT_RULES[name]
    return Rule(**tomli.loads((data_folder("rules") / f"{name}.toml").read_text(encoding="utf-8")))


def unknown(what: str, name: str, valid: Collection[str]) -> str:
    """The message for a mistyped name."""
    from difflib import get_close_matches

    nearest = get_close_matches(name[:100].lower(), valid, n=1, cutoff=0)
    return f"unknown {what} {name[:100]!r}; the nearest is {nearest[0]!r}"
