"""The one tokenizer of C++. Text is decoded as Latin-1, so that an offset counts bytes."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from functools import cache
from itertools import accumulate

from cudaidxlint.errors import LintError

MAX_NESTING = 250

_COMMENT = r"//[^\r\n]*(?:(?<=[^\x81-\xfe]\\)\r?\n[^\r\n]*)*|/\*(?s:.*?)(?:\*/|\Z)"
_STRING = r'"[^"\\\r\n]*(?:\\\r?(?s:.)[^"\\\r\n]*)*"?'
_RAW_STRING = r"""R"(?:\((?s:.*?)(?:\)"|\Z)|[^\s()\\"]{1,16}\((?s:.*?)(?:\)[^\s()\\"]{1,16}"|\Z))"""
_CHARACTER = r"'(?:[^'\\\r\n]|\\.){1,12}'"
_PROSE = rf"""{_COMMENT}|{_RAW_STRING}|{_STRING}|'\\?"'"""
_WORD = r"[\w$\x80-\xff]"
_PASTE = rf"(?:[\s\\]*\#\#[\s\\]*{_WORD}+)*"
_DIRECTIVE = rf"""\#(?:[^\r\n/\\"']+|\\[ \t]*\r?\n|{_COMMENT}|{_STRING}|'\\?"'|[/\\"'])*"""
_PATTERN = rf"""(?=[^\s\\])([(),;{{}}\[\]]
    |(?:u8|[uUL])?{_RAW_STRING}
    |[A-Za-z_$\x80-\xff]{_WORD}*{_PASTE}
    |\.?\d(?:[eEpP][+-]|'?\w|\.)*{_PASTE}
    |{_COMMENT}|{_STRING}|{_CHARACTER}
    |%s
    |<<[ ]?<|::|->\*?|\.\.\.|\.\*|&&|\|\||\+\+|--|<<=?|<=>|[-+*/%%&|^<>=!]=|[^\s\\])"""
_CLOSERS = {")": "(", "]": "[", "}": "{"}
_BRACKETS = frozenset("()[]{}")
_WORD_START = frozenset("abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ_$" + "".join(map(chr, range(128, 256))))
_PADDING = [""] * 8


def is_word(text: str) -> bool:
    return text[:1] in _WORD_START


@cache
def _token(whole_file: bool) -> re.Pattern[str]:
    """Compiled on first use, since a run that the cache answers cuts nothing."""
    return re.compile(_PATTERN % (_DIRECTIVE if whole_file else r"\#\#"), re.VERBOSE | re.ASCII)


def comments(content: bytes) -> Iterator[tuple[int, int]]:
    """The range of each comment."""
    return (found.span() for found in re.finditer(_PROSE.encode(), content) if found[0][:1] == b"/")


def without_prose(content: bytes) -> bytes:
    """With one blank for each comment and string. It is many times quicker than cutting the text into tokens."""
    return re.sub(_PROSE.encode(), b" ", content)


def blanked(text: str) -> str:
    """With blanks over its comments, strings and characters, so that all offsets hold."""
    return re.sub(rf"{_PROSE}|(?<![\dA-Fa-f]){_CHARACTER}", lambda found: " " * len(found[0]), text)


def next_code(content: bytes, offset: int) -> int:
    """The offset of the first token from here on that is no comment."""
    gap = re.compile(rf"(?:[\s\\]+|{_COMMENT})*".encode()).match(content, offset)
    return gap.end() if gap else offset


def cut(source: bytes) -> Pieces:
    """A whole file. A backslash that ends a line of GBK or Shift JIS is half of a character, and continues nothing."""
    text = re.sub(rb"\\(?<=[\x81-\xfe]\\)(?=\r?\n)", b" ", source).decode("latin-1")
    return Pieces("   " + text[3:] if text.startswith("\xef\xbb\xbf") else text, whole_file=True)


class Pieces:
    """A text cut into alternating gaps and tokens. A comment is one token, and so is a whole directive."""

    def __init__(self, text: str, offset: int = 0, whole_file: bool = False) -> None:
        self.parts: list[str] = _token(whole_file).split(text)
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
        if index not in self.partner:
            return index + 1
        return max(min(self.partner[index], self.count - 1), index) + 1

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
