"""Reads the comments that address the linter: suppressions and facts."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import NamedTuple, TypeAlias

from cudaidxlint.source.dialects import dialect_of
from cudaidxlint.workspace.facts import Fact, parse_fact
from cudaidxlint.workspace.rules import rule_names, unknown

_DIRECTIVE = re.compile(rb"cudaidxlint[ \t]*:[ \t]*([\w-]*)((?:(?!\*/|cudaidxlint[ \t]*:)[^\r\n])*)")
_RULES = re.compile(r"\s*\[([^\]]*)\]")
_VERBS = ("ignore", "ignore-next-line", "ignore-file", "assume")


class Suppression(NamedTuple):
    verb: str
    rules: tuple[str, ...]


class Invalid(NamedTuple):
    message: str


Meaning: TypeAlias = Suppression | Fact | Invalid


class Directive(NamedTuple):
    meaning: Meaning
    start: int
    end: int
    comment: tuple[int, int]
    """The bytes of the comment that holds it."""


def directives_in(path: str, content: bytes) -> Iterator[Directive]:
    if b"cudaidxlint" not in content:
        return
    for comment in dialect_of(path).comments(content):
        for found in _DIRECTIVE.finditer(content, *comment):
            meaning = _meaning(found[1].decode(), found[2].decode(errors="replace"))
            yield Directive(meaning, found.start(), found.start() + len(found[0].rstrip()), comment)


def facts_in(path: str, content: bytes) -> list[Fact]:
    found = directives_in(path, content)
    return [each.meaning._replace(offset=each.comment[0]) for each in found if isinstance(each.meaning, Fact)]


def _meaning(verb: str, rest: str) -> Meaning:
    if verb not in _VERBS:
        return Invalid(unknown("directive", verb, _VERBS))
    if verb == "assume":
        return parse_fact(rest) or Invalid(
            "`assume` needs one fact, such as `head_size <= 512` or `rows * cols < 2^31`"
        )
    listed = _RULES.match(rest)
    rules = tuple(dict.fromkeys(listed[1].replace(",", " ").split())) if listed else ()
    if not rules:
        return Invalid(f"`{verb}` needs the rules in brackets, as in `{verb}[offset-overflow]`")
    for rule in rules:
        if rule not in rule_names():
            return Invalid(unknown("rule", rule, rule_names()))
    return Suppression(verb, rules)
