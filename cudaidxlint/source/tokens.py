"""Splits source text into tokens. Text is decoded as Latin-1, so that an offset counts bytes."""

from __future__ import annotations

import re
from collections.abc import Sequence
from itertools import accumulate

from cudaidxlint.errors import LintError

MAX_NESTING = 250

_COMMENT = r"//(?:\\\r?\n|[^\r\n])*|/\*[\s\S]*?(?:\*/|\Z)"
_STRING = r'"(?:[^"\\\r\n]|\\\r?[\s\S])*"?'
_WORD = r"[\w$\x80-\xff]"
_PASTE = rf"(?:[\s\\]*\#\#[\s\\]*{_WORD}+)*"
_DIRECTIVE = rf"""\#(?:[^\r\n/\\"']+|\\[ \t]*\r?\n|{_COMMENT}|{_STRING}|'\\?"'|[/\\"'])*"""
_PATTERN = rf"""([(),;{{}}\[\]]
    |(?:u8|[uUL])?R"(?:\([\s\S]*?(?:\)"|\Z)|[^\s()\\"]{{1,16}}\([\s\S]*?(?:\)[^\s()\\"]{{1,16}}"|\Z))
    |[A-Za-z_$\x80-\xff]{_WORD}*{_PASTE}
    |\.?\d(?:[eEpP][+-]|'?\w|\.)*{_PASTE}
    |{_COMMENT}|{_STRING}|'(?:[^'\\\r\n]|\\.){{1,12}}'
    |%s
    |<<[ ]?<|::|->\*?|\.\.\.|\.\*|&&|\|\||\+\+|--|<<=?|<=>|[-+*/%%&|^<>=!]=|[^\s\\])"""
_FILE_TOKEN = re.compile(_PATTERN % _DIRECTIVE, re.VERBOSE | re.ASCII)
_LINE_TOKEN = re.compile(_PATTERN % r"\#\#", re.VERBOSE | re.ASCII)
_CLOSERS = {")": "(", "]": "[", "}": "{"}
_BRACKETS = frozenset("()[]{}")
_WORD_START = frozenset("abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ_$" + "".join(map(chr, range(128, 256))))
_PADDING = [""] * 8


def is_word(text: str) -> bool:
    return text[:1] in _WORD_START


class Pieces:
    """A text cut into alternating gaps and tokens. A comment is one token, and so is a whole directive."""

    def __init__(self, text: str, offset: int = 0, whole_file: bool = False) -> None:
        self.parts: list[str] = (_FILE_TOKEN if whole_file else _LINE_TOKEN).split(text)
        self.offsets = list(accumulate(map(len, self.parts), initial=offset))
        self.code: list[int] = []
        self.directives: list[int] = []
        parts = self.parts
        for number in range(1, len(parts), 2):
            first = parts[number][0]
            if first == "#" and whole_file:
                self.directives.append(number)
            elif first != "/" or parts[number][1:2] not in ("/", "*"):
                self.code.append(number)


class Tokens:
    """Some code tokens of a text. `>` always stands alone, and reading a little past either end gives empty texts."""

    def __init__(self, pieces: Pieces, chosen: Sequence[int]) -> None:
        self.count = len(chosen)
        self.chosen = chosen
        self.texts = [pieces.parts[number] for number in chosen] + _PADDING
        self.starts = [pieces.offsets[number] for number in chosen]
        self.gaps = [pieces.parts[number - 1] for number in chosen] + _PADDING
        self.partner: dict[int, int] = {}
        """Each bracket's counterpart. One that is never closed runs up to the bracket round it, or to the end."""
        self._match()

    @staticmethod
    def of(text: str, offset: int = 0) -> Tokens:
        pieces = Pieces(text, offset)
        return Tokens(pieces, pieces.code)

    def end(self, index: int) -> int:
        return self.starts[index] + len(self.texts[index])

    def after(self, index: int) -> int:
        """The index after a token, or after the whole group that it opens."""
        return max(min(self.partner.get(index, index), self.count - 1), index) + 1

    def join(self, start: int, end: int) -> str:
        return "".join(" " * bool(self.gaps[i]) + self.texts[i] for i in range(start, end)).lstrip()

    def _match(self) -> None:
        texts, partner = self.texts, self.partner
        stack: list[int] = []
        for index in [index for index, text in enumerate(texts) if text in _BRACKETS]:
            opener = _CLOSERS.get(texts[index])
            if opener is None:
                stack.append(index)
                if len(stack) > MAX_NESTING:
                    raise LintError(f"brackets are nested more than {MAX_NESTING} deep")
                continue
            while opener == "{" and stack and texts[stack[-1]] != "{":
                partner[stack.pop()] = index - 1
            if stack and texts[stack[-1]] == opener:
                partner[index] = stack.pop()
                partner[partner[index]] = index
        partner.update(dict.fromkeys(stack, self.count))
