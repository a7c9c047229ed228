"""Takes C++20's constraints out of the tokens. They only select among overloads, and compute nothing."""

from __future__ import annotations

from collections.abc import Sequence

from cudaidxlint.frontends.cpp import shapes
from cudaidxlint.source.tokens import Pieces, Tokens

_BEFORE_OPERAND = shapes.words("( = && || ! , ? : { return and or not requires")
_JOINING = shapes.words("&& || and or")


def unconstrained(pieces: Pieces, chosen: Sequence[int]) -> Tokens:
    """A `requires` clause goes. Of a `requires` expression the keyword stays, for an unknown truth."""
    tokens = Tokens(pieces, chosen)
    texts = tokens.texts
    if "requires" not in texts:
        return tokens
    kept: list[int] = []
    index = 0
    for start in [index for index, text in enumerate(texts) if text == "requires"]:
        if start >= index:
            is_value = texts[start - 1] in _BEFORE_OPERAND
            kept += chosen[index : start + is_value]
            index = _expression_end(tokens, start) if is_value else _clause_end(tokens, start)
    return Tokens(pieces, [*kept, *chosen[index:]])


def _expression_end(tokens: Tokens, keyword: int) -> int:
    body = tokens.after(keyword + 1) if tokens.texts[keyword + 1] == "(" else keyword + 1
    return tokens.after(body) if tokens.texts[body] == "{" else keyword + 1


def _clause_end(tokens: Tokens, index: int) -> int:
    texts = tokens.texts
    while True:
        index += 1 + (texts[index + 1] in ("!", "not"))
        if texts[index] == "requires":
            index = _expression_end(tokens, index)
        elif texts[index] in ("(", "true", "false"):
            index = tokens.after(index)
        else:
            index = shapes.name_end(tokens, index, typed=True)
        if texts[index] not in _JOINING:
            return index
