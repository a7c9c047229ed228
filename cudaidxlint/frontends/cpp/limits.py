"""Refuses, before clang sees it, the code that would exhaust its stack or its memory."""

from __future__ import annotations

from bisect import bisect_left
from collections import Counter
from collections.abc import Sequence

from cudaidxlint.errors import LintError
from cudaidxlint.frontends.cpp.headers import Headers
from cudaidxlint.frontends.cpp.shapes import words
from cudaidxlint.source.tokens import Tokens

MAX_DEPTH = 6000
MAX_CHAIN = 1000
MAX_OPERATORS = 20_000
MAX_EXPANSION = 3_000_000

_TOO_LONG = f"a statement in it has more than {MAX_OPERATORS:,} operators"

# Clang's parser recurses on these, on casts and on prefix operators, and loops over the other operators.
_RECURSIVE = words(": :: = += -= *= /= |= &= ! ~ if for while do switch sizeof throw")
_SIGNS = words("+ - * / % & | ^ << < > <= >= == != && || ++ -- . -> ,")
_COUNTED = _RECURSIVE | _SIGNS | words("( [ { } ] ) ;")
_FIXED = ""


def check_length(tokens: Tokens) -> None:
    """Bounds the depth to which one statement nests without brackets. A braced list is flat, however long."""
    texts = tokens.texts
    outer = [(0, 0, False)]
    chain = signs = 0
    for index in [index for index, text in enumerate(texts) if text in _COUNTED]:
        text = texts[index]
        if text in _RECURSIVE or (text in _SIGNS and texts[index - 1] in _SIGNS and texts[index - 1] != ","):
            chain += 1
        elif text == ",":
            chain, signs = outer[-1][0], outer[-1][1] if outer[-1][2] else signs + 1
        elif text in _SIGNS:
            signs += 1
        elif text in ("(", "[", "{"):
            chain += text == "(" and texts[index - 1] == ")"
            signs += 1
            outer.append((chain, signs, text == "{" and texts[min(tokens.partner[index], tokens.count) - 1] != ";"))
        else:
            if text != ";" and len(outer) > 1:
                chain, signs, _ = outer.pop()
            if text in (";", "}") and texts[index + 1] != "else":
                chain, signs, _ = outer[-1]
        if chain > MAX_CHAIN:
            raise LintError(f"a statement in it nests more than {MAX_CHAIN:,} operators or branches")
        if signs > MAX_OPERATORS:
            raise LintError(_TOO_LONG)


class _Expansion:
    """Sizes in tokens. That of a macro is a fixed part and, for each parameter, how often it is copied."""

    def __init__(self, headers: Headers) -> None:
        self._headers = headers
        self._sizes: dict[str, list[tuple[Sequence[str], Counter[str]]]] = {}

    def of(self, tokens: Tokens, parameters: Sequence[str] = ()) -> Counter[str]:
        names = self._headers.macro_names
        marked = [index for index, text in enumerate(tokens.texts) if text in names or text in parameters]
        return self._range(tokens, marked, parameters, 0, tokens.count)

    def _range(
        self, tokens: Tokens, marked: list[int], parameters: Sequence[str], start: int, end: int
    ) -> Counter[str]:
        size = Counter({_FIXED: end - start})
        while (position := bisect_left(marked, start)) < len(marked) and (index := marked[position]) < end:
            name, start = tokens.texts[index], index + 1
            if name in parameters:
                size[name] += 1
                continue
            formals, body = self._macro(name)
            size[_FIXED] += body[_FIXED]
            if len(body) > 1 and tokens.texts[start] == "(":
                first, closing = start + 1, tokens.partner[start]
                for number, comma in enumerate(_commas(tokens, first, closing)):
                    copies = body[formals[min(number, len(formals) - 1)]]
                    for key, count in self._range(tokens, marked, parameters, first, comma).items():
                        size[key] += count * copies
                    first = comma + 1
                start = closing + 1
        return size

    def _macro(self, name: str) -> tuple[Sequence[str], Counter[str]]:
        """The largest definition. A macro does not expand inside itself."""
        if name not in self._sizes:
            self._sizes[name] = []
            self._sizes[name] = [(m.parameters, self.of(m.tokens, m.parameters)) for _, m in self._headers.macros(name)]
        return max(self._sizes[name], key=lambda size: size[1].total(), default=((), Counter()))

    def is_one_long_expression(self, name: str) -> bool:
        if self._macro(name)[1][_FIXED] <= 4 * MAX_OPERATORS:
            return False
        return all(";" not in macro.tokens.texts for _, macro in self._headers.reached([name]))


def _commas(tokens: Tokens, index: int, end: int) -> list[int]:
    """The ends of a macro's arguments, which only parentheses hold together."""
    ends = []
    while index < end:
        if tokens.texts[index] == ",":
            ends.append(index)
        index = tokens.after(index) if tokens.texts[index] == "(" else index + 1
    return [*ends, end]


def check_expansion(tokens: Tokens, headers: Headers) -> None:
    expansion = _Expansion(headers)
    if expansion.of(tokens)[_FIXED] - tokens.count > MAX_EXPANSION:
        raise LintError(f"its macros expand to more than {MAX_EXPANSION:,} tokens")
    if any(map(expansion.is_one_long_expression, headers.macro_names.intersection(tokens.texts))):
        raise LintError(_TOO_LONG)
