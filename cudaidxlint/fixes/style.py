"""How a file writes casts, 64-bit types and lines, and where it includes headers."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterator
from functools import cache, cached_property

from cudaidxlint.fixes.splices import Splice
from cudaidxlint.source.tokens import blanked

_CPP = re.compile(r"::|<<<|\b(?:template|namespace|class|constexpr|static_cast|__global__|__device__)\b")
_INTEGER = r"(?:std::)?(?:u?int(?:32|64)_t|size_t|ptrdiff_t)|(?:unsigned )?(?:int|long long)|unsigned|float"
_CASTS = {
    "static_cast<{}>(": re.compile(rf"static_cast<\s*(?:{_INTEGER})\s*>"),
    "({})": re.compile(rf"\((?<![\w>]\()\s*(?:{_INTEGER})\s*\)(?=\w|\()"),
    "({}) ": re.compile(rf"\((?<![\w>]\()\s*(?:{_INTEGER})\s*\) (?!const\b)(?=\w|\()"),
    "{}(": re.compile(r"int(?:32_t|64_t)?\((?:(?<=[^\w<]int\()|(?<=_t\())"),
    "{}{{": re.compile(r"(?:int64_t|size_t)\{\w"),
}
_WIDE = re.compile(r"(?:std::)?(?:u?int64_t|size_t|ptrdiff_t)\b|(?:unsigned )?long long\b")
_SIGNED = ("int64_t", "std::int64_t", "long long", "ptrdiff_t", "std::ptrdiff_t")
_UNSIGNED = ("uint64_t", "std::uint64_t", "size_t", "std::size_t", "unsigned long long")
_DIRECTIVE = re.compile(r"\s*(#\s*(\w*)(?:\\\r?\n|[^\r\n])*(?:\r\n|\n|\r)?)")
_GUARD = re.compile(r"\s*#\s*(?:ifndef\s+|if\s*!\s*defined\W+)(\w+)\W*#\s*define\s+\1\b")
_BOM = "\xef\xbb\xbf"


class Style:
    def __init__(self, path: str, text: str, is_c: bool) -> None:
        self._path = path
        self._text = text
        self.code = blanked(text)
        """The text with its comments and literals blanked."""
        self.is_c = is_c or (path.endswith(".h") and ("__cplusplus" in self.code or not _CPP.search(self.code)))
        """C compiles it, or could."""
        ending = re.search(r"\r\n|\n|\r", text)
        self.newline = ending[0] if ending else "\n"
        self._count = cache(lambda pattern: len(re.findall(pattern, self.code)))

    @cached_property
    def _types(self) -> Counter[str]:
        code = self.code
        return Counter(m[0] for m in _WIDE.finditer(code) if not re.match(r"\w", code[m.start() - 1 : m.start()]))

    @cached_property
    def _casts(self) -> list[str]:
        """The commonest first."""
        forms = [form for form in _CASTS if form.startswith("(") or not self.is_c]
        return sorted(forms, key=lambda form: -len(_CASTS[form].findall(self.code)))

    def wide(self, signed: bool) -> str:
        names = [name for name in (_SIGNED if signed else _UNSIGNED) if not (self.is_c and "::" in name)]
        if not self._types and self.mentions(r"\bextern\s+__global__") and not self.mentions("include"):
            return "long long" if signed else "unsigned long long"  # It is compiled at run time, without headers.
        return max(names, key=self._types.__getitem__)

    def narrow(self, signed: bool) -> str:
        names = ("int", "int32_t") if signed else ("unsigned", "unsigned int", "uint32_t")
        return max(names, key=lambda name: self._count(rf"(?<![\w:]){name}\b(?! (?:int|long|char|short)\b)"))

    def cast(self, name: str, is_postfix: bool, is_lossless: bool = False) -> tuple[str, str]:
        """The text before and after an operand. One that is not a postfix expression gets parentheses."""
        usable = (each for each in self._casts if not (each.startswith("{") and " " in name))
        form = next(each for each in usable if is_lossless or not each.endswith("{"))
        if form.endswith(("(", "{")):
            return form.format(name), ")" if form.endswith("(") else "}"
        return (form.format(name), "") if is_postfix else (form.format(name) + "(", ")")

    def mentions(self, pattern: str) -> bool:
        return bool(self._count(pattern))

    def line_start(self, offset: int) -> int:
        return max(self._text.rfind("\n", 0, offset), self._text.rfind("\r", 0, offset)) + 1

    def indent(self, offset: int) -> str:
        line = self._text[self.line_start(offset) : offset]
        return line[: len(line) - len(line.lstrip(" \t"))]

    def before(self, offset: int) -> str:
        """The last character of code before an offset, on a line that is no directive."""
        while offset > 0:
            start = self.line_start(offset)
            line = self.code[start:offset].strip()
            if line and not line.startswith("#"):
                return line[-1]
            offset = start - 1
        return ""

    def include(self, header: str) -> Splice:
        """It goes before the first unconditional include of the file's preamble, or else at the preamble's end."""
        place, is_include = next((each for each in self._places() if each[1]), None) or list(self._places())[-1]
        if (
            is_include
            and (ends := [end for end, _ in self._places() if end > place])
            and '"' in self._text[place : ends[0]]
        ):
            place = ends[0]  # A source file's own header, or a precompiled one, has to stay first.
        return Splice(self._path, place, place, -len(self._text) - 1, f"#include <{header}>{self.newline}")

    def _places(self) -> Iterator[tuple[int, bool]]:
        """The starts of the preamble's unconditional lines, and whether each is an include."""
        position = len(_BOM) if self._text.startswith(_BOM) else 0
        depth = -1 if _GUARD.match(self.code, position) else 0
        if depth == 0:
            comment = re.compile(r"(?:(?://[^\r\n]*|/\*(?:(?!\*/)[\s\S])*\*/[ \t]*)\r?\n)+\r?\n")
            heading = comment.match(self._text, position)
            yield heading.end() if heading else position, False
        while found := _DIRECTIVE.match(self.code, position):
            start = max(self.line_start(found.start(1)), position)
            if depth == 0 and found[2] == "include" and not self._text[start : found.start(1)].strip():
                yield start, True
            depth += found[2].startswith("if") - (found[2] == "endif")
            position = found.end()
            if depth == 0 and not found[2].startswith("if"):
                yield position, False
