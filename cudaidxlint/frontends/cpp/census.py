"""Counts the launches and built-ins in a file's active tokens, and finds those that did not reach the IR."""

from __future__ import annotations

import re
from bisect import bisect_left
from collections.abc import Collection, Iterable, Sequence

from cudaidxlint.frontends.cpp import drafts, losses
from cudaidxlint.frontends.cpp.headers import Headers
from cudaidxlint.frontends.cpp.shapes import KEYWORDS
from cudaidxlint.ir import nodes as ir
from cudaidxlint.source.tokens import Pieces, Tokens, is_word

_HIP = re.compile(r"(!\s*(?:defined)?[\s(]*|ifndef\s+)?\w*(?:HIP|ROCM)")


class Counter:
    def __init__(self, tokens: Tokens, source: bytes, headers: Headers) -> None:
        self._tokens = tokens
        self._source = source
        self._headers = headers
        self._macros = {macro.name for _, macro in headers.reached(set(tokens.texts))}

    def count(self, signs: Collection[str], lowered: Iterable[ir.Span], namesakes: Iterable[ir.Span] = ()) -> ir.Census:
        """A use of a macro that always expands to one of the signs counts once. A namesake is a local variable."""
        tokens, bearing = self._tokens, self._bearing(signs)
        uses = [index for index, text in enumerate(tokens.texts) if text in bearing and _is_use(tokens, index, signs)]
        starts = [tokens.starts[index] for index in uses]
        covered = _within(starts, lowered)
        seen = set(starts) - (_within(starts, namesakes) - covered)
        return ir.Census(len(seen), losses.lines(self._source, seen - covered))

    def _bearing(self, signs: Collection[str]) -> set[str]:
        bearing, size = set(signs), 0
        while size < len(bearing):
            size = len(bearing)
            for name in self._macros - bearing:
                definitions = self._headers.macros(name)
                own = [macro for path, macro in definitions if path[0] != "<"] or [macro for _, macro in definitions]
                if all(_holds(macro.tokens, bearing, signs) for macro in own):
                    bearing.add(name)
        return bearing


def _within(starts: list[int], spans: Iterable[ir.Span]) -> set[int]:
    return {s for span in set(spans) for s in starts[bisect_left(starts, span.start) : bisect_left(starts, span.end)]}


def _is_use(tokens: Tokens, index: int, signs: Collection[str]) -> bool:
    """Not a field of the same name, and not the declaration of a variable or of a launch wrapper."""
    text, before = tokens.texts[index], tokens.texts[index - 1]
    if text not in signs or not is_word(text):
        return before != "operator"
    declared = is_word(before) and (before not in KEYWORDS or before in ("void", "auto", "int"))
    return not declared and before not in (".", "->")


def _holds(tokens: Tokens, bearing: set[str], signs: Collection[str]) -> bool:
    if bearing.isdisjoint(tokens.texts):
        return False
    return any(text in bearing and _is_use(tokens, index, signs) for index, text in enumerate(tokens.texts))


def skipped_targets(pieces: Pieces, skipped: Sequence[tuple[int, int]], target: str) -> tuple[str, ...]:
    """The other target, if a skipped branch that holds code is the one for it."""
    groups: list[bool | None] = []
    for position, number in enumerate(pieces.directives):
        text = pieces.parts[number]
        word = drafts.keyword(text)
        previous = groups.pop() if groups and (word.startswith("el") or word == "endif") else None
        if not word.startswith(("if", "el")):
            continue
        found = _HIP.search(text.partition("/")[0])
        for_hip = not found[1] if found else None if previous is None else not previous
        groups.append(for_hip)
        if for_hip == (target == "cuda") and any(start <= number < end for start, end in skipped):
            later = (
                n for n in pieces.directives[position + 1 :] if drafts.keyword(pieces.parts[n])[:2] in ("el", "en")
            )
            if bisect_left(pieces.code, number) < bisect_left(pieces.code, next(later, len(pieces.parts))):
                return ("hip" if for_hip else "cuda",)
    return ()
