"""From clang's locations in the draft back to bytes of the source."""

from __future__ import annotations

import re
from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Mapping
from functools import cached_property

from cudaidxlint.frontends.cpp import libclang
from cudaidxlint.frontends.cpp.drafts import MainFile
from cudaidxlint.frontends.cpp.headers import Headers
from cudaidxlint.frontends.cpp.libclang import IN_MACRO, Cursor, Range, Translation
from cudaidxlint.frontends.cpp.macros import Macro
from cudaidxlint.frontends.cpp.parsing import MAIN
from cudaidxlint.ir.nodes import Span
from cudaidxlint.source.tokens import Tokens

_SPELLED = {"and": "&&", "or": "||"}
_WORD = re.compile(r"[\w$\x80-\xff]+", re.ASCII)
_new = tuple.__new__
"""Twice as quick as a named tuple's constructor, and there is a span for every node."""


class Spans:
    """A span is a range of the main file's tokens, since the draft edits nothing smaller than a token."""

    def __init__(
        self, path: str, main: MainFile, headers: Headers, translation: Translation, paths: Mapping[str, str]
    ) -> None:
        self._path = path
        self._starts = main.starts
        self._marks = main.marks
        self._tokens = main.tokens
        self._headers = headers
        self._translation = translation
        self._paths = paths
        self._base = translation.base
        self._text = "".join(main.draft.texts)
        self._offsets: dict[int, int] = {}

    def in_main(self, cursor: Cursor) -> bool:
        raw = libclang.location(cursor).raw
        return self._offset(raw) >= 0 if raw >= IN_MACRO else 0 <= raw - self._base < len(self._text)

    def _offset(self, raw: int) -> int:
        if raw < IN_MACRO:
            return raw - self._base
        if raw not in self._offsets:
            path, offset = self._translation.place(raw)
            self._offsets[raw] = offset if path == MAIN else -1
        return self._offsets[raw]

    def _index(self, offset: int) -> int:
        return bisect_right(self._starts, offset, 1) - 1

    def argument(self, block: Cursor) -> int | None:
        """Where a block starts that is written out in the argument of a macro."""
        begin = libclang.extent(block).begin
        is_written = begin >= IN_MACRO and self._text.startswith("{", self._offset(begin))
        return self._offset(begin) if is_written else None

    def offsets(self, locations: Iterable[int]) -> set[int]:
        """Where in the source those locations are that lie in the main file."""
        found = (self._offset(raw) for raw in locations)
        return {self._tokens.starts[self._index(offset)] for offset in found if 0 <= offset < len(self._text)}

    def word(self, raw: int) -> str:
        """The identifier, or else the token, that starts at a location."""
        found = _WORD.match(self._text, self._offset(raw))
        if found and (raw < IN_MACRO or not (found[0] in self._headers.macro_names or found[0][:2] == "__")):
            return _decoded(found[0])
        return self.token(raw)

    def name(self, extent: Range) -> tuple[str, Span]:
        """An identifier and its span. Most stand in the file as they are."""
        offset = self._offset(extent.begin)
        index = bisect_right(self._starts, offset, 1) - 1
        text = self._tokens.texts[index]
        unedited = self._text.startswith(text, offset) and extent.end - extent.begin == len(text)
        if unedited and text.isascii() and text not in self._headers.macro_names:
            start = self._tokens.starts[index]
            return text, _new(Span, (self._path, start, start + len(text), None))
        return self.word(extent.begin), self.covering(extent)

    def last_word(self, extent: Range) -> str:
        return _decoded(self._tokens.texts[self._index(self._offset(extent.end) - 1)])

    def token(self, raw: int) -> str:
        return self._translation.token(raw)[0]

    def of(self, cursor: Cursor) -> Span:
        return self.covering(libclang.extent(cursor))

    def covering(self, extent: Range) -> Span:
        return self._span(*self._range(extent))

    def _span(self, first: int, last: int, macro: Span | None = None) -> Span:
        tokens = self._tokens
        return _new(Span, (self._path, tokens.starts[first], tokens.starts[last] + len(tokens.texts[last]), macro))

    def _range(self, extent: Range) -> tuple[int, int]:
        begin, end = extent.begin, extent.end
        if begin < IN_MACRO and end < IN_MACRO:
            first = bisect_right(self._starts, begin - self._base, 1)
            return first - 1, bisect_right(self._starts, end - self._base - 1, first) - 1
        first, offset = self._index(self._offset(begin)), self._offset(end)
        last = self._index(offset - 1)
        if end >= IN_MACRO and _WORD.match(self._text, offset):
            last = self._use_end(self._index(offset))
        return self._balanced(first, last) if first <= last else self._widened(last, first)

    def _use_end(self, index: int) -> int:
        """The last token of the mark or the macro use that starts at a token."""
        if index in self._marks:
            return self._marks[index]
        if self._tokens.texts[index + 1] == "(":
            definitions = self._headers.macros(self._tokens.texts[index])
            if any(macro.takes_arguments for _, macro in definitions):
                return self._tokens.after(index + 1) - 1
        return index

    @cached_property
    def _parents(self) -> list[int]:
        """The parenthesis that directly encloses each token, or -1."""
        parents, stack = [], [-1]
        for index, text in enumerate(self._tokens.texts):
            while len(stack) > 1 and self._tokens.partner[stack[-1]] <= index:
                stack.pop()
            parents.append(stack[-1])
            if text == "(":
                stack.append(index)
        return parents

    def _balanced(self, first: int, last: int) -> tuple[int, int]:
        """Code that starts or ends inside a macro's arguments, and leaves them, spans the whole use."""
        parents = self._parents
        opening, closing = parents[first], parents[last]
        while opening != closing:
            if opening > closing:
                first, opening = max(opening - 1, 0), parents[opening]
            else:
                first, last, closing = (
                    min(first, max(closing - 1, 0)),
                    self._tokens.after(closing) - 1,
                    parents[closing],
                )
        return first, last

    def _widened(self, first: int, last: int) -> tuple[int, int]:
        """The use of the macro whose body holds code between two tokens."""
        start, end = self._balanced(first, max(last, self._use_end(first)))
        whole = self._tokens.texts[start] in self._headers.macro_names and self._use_end(start) == end
        opening = self._parents[start]
        if whole or opening < 1 or self._tokens.texts[opening - 1] not in self._headers.macro_names:
            return start, end
        return opening - 1, self._tokens.after(opening) - 1

    def operator(self, cursor: Cursor, sign: str, left: Cursor, right: Cursor) -> Span:
        """The span of an operator with two operands, which notes where a macro's body spells it."""
        extent, second = libclang.extent(cursor), libclang.extent(right).begin
        first, last = self._range(extent)
        if extent.begin < IN_MACRO and second < IN_MACRO:
            return self._span(first, last)
        before, after = self._range(libclang.extent(left))[1], self._index(self._offset(second))
        parents = self._parents
        while before < after and parents[before] != parents[after]:
            # An operand that is the argument of a macro reaches as far as that macro's use.
            if parents[before] > parents[after]:
                before = max(self._tokens.after(parents[before]) - 1, before + 1)
            else:
                after = parents[after] - 1
        between = "".join(self._tokens.texts[before + 1 : min(after, before + 4)])
        if _SPELLED.get(between, between) == sign or self._tokens.texts[before] == "return":
            return self._span(first, last)
        first, last = self._widened(first, last)
        return self._span(first, last, self._spelled_operator(sign, extent.begin, second, first, last))

    def _spelled(self, raw: int) -> tuple[str, Macro, int] | None:
        """The macro whose body spells the token at a location."""
        name, offset = self._translation.place(self._translation.token(raw)[1])
        path = self._paths.get(name, "")
        found = self._headers.drafts[path].macro_at(offset) if path else None
        return (path, *found) if found else None

    def _spelled_operator(self, sign: str, left: int, right: int, first: int, last: int) -> Span | None:
        """libclang has no location for an operator, so look beside its operands and then in the macros used."""
        sign = ">" if sign == ">>" else sign
        if spelled := self._spelled(right):
            path, macro, index = spelled
            if macro.tokens.texts[index - 1] == sign:
                return _in_body(path, macro, index - 1)
        if spelled := self._spelled(left):
            path, macro, index = spelled
            while index < macro.tokens.count and macro.tokens.texts[index] not in (sign, ")", ";"):
                index = macro.tokens.after(index)
            if macro.tokens.texts[index] == sign:
                return _in_body(path, macro, index)
        used = next((text for text in self._tokens.texts[first : last + 1] if text in self._headers.macro_names), "")
        for path, macro in self._headers.reached([used]):
            if sign in macro.tokens.texts:
                return _in_body(path, macro, macro.tokens.texts.index(sign))
        return None

    def written(self, extent: Range) -> Span:
        """The span of something that starts with a token of its own: a declaration, a cast or a prefix operator."""
        first, last = self._range(extent)
        in_body = extent.begin >= IN_MACRO and self._tokens.texts[first] in self._headers.macro_names
        spelled = self._spelled(extent.begin) if in_body and self._use_end(first) >= last else None
        return self._span(first, last, _in_body(*spelled) if spelled else None)

    def declaration(self, cursor: Cursor) -> Span:
        extent = libclang.extent(cursor)
        span = self.written(extent)
        if span.macro or extent.begin < IN_MACRO:
            return span
        # Its type is an argument or a mark, and then its name may stand in the body.
        spelled = self._spelled(libclang.location(cursor).raw)
        return self._span(*self._widened(*self._range(extent)), _in_body(*spelled)) if spelled else span

    def operator_after(self, first: Range, second: Range | None) -> str:
        """The token between two operands, or after the only one. Nothing where macros hide it on both sides."""
        spelled = self._spelled(second.begin) if second and second.begin >= IN_MACRO else None
        if spelled and (sign := _sign_before(spelled[1].tokens, spelled[2])):
            return sign
        start, last = self._range(first)
        if first.begin >= IN_MACRO and (spelled := self._spelled(first.begin)):
            tokens, index = spelled[1].tokens, spelled[1].tokens.after(spelled[2])
            if index < tokens.count:
                return _sign_at(tokens, index)
        sign = _sign_at(self._tokens, last + 1)
        if sign in (",", ")") and first.begin >= IN_MACRO:
            return self._sign_in_body(start, last)
        return sign

    def _sign_in_body(self, first: int, last: int) -> str:
        """What follows a macro's argument in its body, if that is the same at every use of the parameter."""
        opening = self._parents[first]
        position = sum(
            text == ","
            for i, text in enumerate(self._tokens.texts[opening:first], opening)
            if self._parents[i] == opening
        )
        signs = set()
        for _, macro in self._headers.macros(self._tokens.texts[opening - 1])[:1]:
            name, texts = macro.parameters[min(position, len(macro.parameters) - 1)], macro.tokens.texts
            for index in (index for index, text in enumerate(texts) if text == name):
                signs.add(_sign_at(macro.tokens, index + 1 + (texts[index - 1] == "(" and texts[index + 1] == ")")))
        signs -= {",", ")", "]", ";", ""}
        return signs.pop() if len(signs) == 1 else ""

    def is_single(self, extent: Range, word: str) -> bool:
        """Whether some code is one word, as far as macros let us tell."""
        if extent.end - extent.begin == len(word):
            return True
        first, last = self._range(extent)
        return first == last or self._tokens.texts[first] in self._headers.macro_names

    def spells(self, span: Span, word: str) -> bool:
        first = bisect_right(self._tokens.starts, span.start) - 1
        return word in self._tokens.texts[first : min(first + 4, bisect_right(self._tokens.starts, span.end))]

    def words_between(self, start: int, end: int) -> list[str]:
        """The tokens of the main file between two of its offsets."""
        starts = self._tokens.starts
        return self._tokens.texts[bisect_left(starts, start) : bisect_left(starts, end)]

    def neighbour(self, raw: int, step: int) -> str:
        """The token before or after the one at a location, in the text that spells it."""
        if raw >= IN_MACRO and (spelled := self._spelled(raw)):
            return spelled[1].tokens.texts[spelled[2] + step]
        return self._tokens.texts[self._index(self._offset(raw)) + step]

    def text(self, extent: Range) -> str:
        first, last = self._range(extent)
        return self._tokens.join(first, last + 1)


def _decoded(word: str) -> str:
    return word if word.isascii() else word.encode("latin-1").decode(errors="surrogateescape")


def _in_body(path: str, macro: Macro, index: int) -> Span | None:
    return None if path[0] == "<" else Span(path, macro.tokens.starts[index], macro.tokens.end(index))


def _sign_at(tokens: Tokens, index: int) -> str:
    text = tokens.texts[index]
    shift = text == ">" and tokens.texts[index + 1] in (">", ">=")
    return text + tokens.texts[index + 1] if shift else _SPELLED.get(text, text)


def _sign_before(tokens: Tokens, index: int) -> str:
    shift = tokens.texts[index - 2] == ">" and tokens.texts[index - 1] in (">", ">=")
    return _sign_at(tokens, index - 1 - shift) if index else ""
