"""Recognises names and the heads of declarations by their shape alone, as we must where headers are missing."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import NamedTuple

from cudaidxlint.source.tokens import Tokens, is_word


def words(text: str) -> frozenset[str]:
    return frozenset(text.split())


SCALARS = words(
    """void bool char wchar_t char8_t char16_t char32_t short int long signed unsigned float double __int128 _Float16
    auto"""
)
QUALIFIERS = words("const volatile __restrict__ __restrict __volatile__")
SPECIFIERS = QUALIFIERS | words(
    """static extern inline constexpr consteval constinit virtual explicit friend mutable thread_local register typedef
    typename struct class union enum __global__ __device__ __host__ __shared__ __constant__ __managed__ __forceinline__
    __noinline__ __inline__ __inline __grid_constant__ __extension__"""
)
ATTRIBUTES = words(
    """__attribute__ __attribute __declspec alignas __align__ __launch_bounds__ __cluster_dims__ __maxnreg__ _Pragma
    __pragma"""
)
CASTS = words("static_cast reinterpret_cast const_cast dynamic_cast")
STATEMENTS = words(
    """if else for while do switch case default break continue return goto try catch using namespace template
    static_assert asm __asm__ __asm public private protected"""
)
KEYWORDS = (
    SCALARS
    | SPECIFIERS
    | ATTRIBUTES
    | STATEMENTS
    | words(
        """new delete throw sizeof alignof typeid noexcept requires concept this true false nullptr and or not xor compl
        bitand bitor not_eq and_eq or_eq xor_eq export co_await co_return co_yield"""
    )
)
POINTERS = words("* & &&")
OPENERS = words("( [ {")
LAUNCH = ("<<<", "<< <")

_MACRO_LIKE = re.compile(r"[A-Z_][A-Z0-9_]{2,}|__\w+__|_[A-Z]+_\w+")
_NOT_IN_ARGUMENTS = words("; ) ] } += -= *= /= <<<") | {""}
_LOGICAL = words("&& || ? and or =")
_NO_OPERAND = words("; , ) ] } { ? : . == != && || / %") | {*LAUNCH, ""}
_AFTER_PARAMETERS = words("const noexcept override final requires try volatile throw __attribute__")
_LONGEST_ARGUMENT_LIST = 1500


def is_name(text: str) -> bool:
    return is_word(text) and text not in KEYWORDS


def looks_like_macro(text: str) -> bool:
    return _MACRO_LIKE.fullmatch(text) is not None


def angle_end(tokens: Tokens, start: int, sure: bool = True) -> int:
    """The index after the `>` that closes the `<` at `start`, or 0 where that is a comparison."""
    texts, gaps = tokens.texts, tokens.gaps
    depth, index = 1, start + 1
    while index < start + _LONGEST_ARGUMENT_LIST:
        text = texts[index]
        if text in _NOT_IN_ARGUMENTS or (not sure and depth == 1 and text in _LOGICAL):
            return 0
        if text == "<":
            spaced = gaps[index] and gaps[index + 1] and texts[index - 1] != "template"
            depth += is_word(texts[index - 1]) and (not spaced or texts[index + 1] in SCALARS)
        elif text == ">":
            depth -= 1
            if not depth:
                return index + 1
        index = tokens.after(index) if text in OPENERS else index + 1
    return 0


def _arguments_end(tokens: Tokens, start: int, typed: bool) -> int:
    """Like `angle_end`, after a name in an expression or, if `typed`, where a type may stand."""
    texts, gaps = tokens.texts, tokens.gaps
    sure = texts[start - 1] in CASTS or texts[start - 2] == "template" or texts[start - 3] == "std"
    if sure and not gaps[start]:
        return angle_end(tokens, start)
    spaced = gaps[start] and gaps[start + 1] and texts[start + 1] not in SCALARS and texts[start - 1] not in CASTS
    end = angle_end(tokens, start, typed and not spaced) or _lenient_end(tokens, start)
    if not end or typed:
        return end
    following = texts[end]
    if following in ("::", "<<<", "<< <", "{") or texts[end : end + 2] == ["(", ")"]:
        return end
    if not gaps[start] and looks_like_macro(following) and texts[end + 1] == "(":
        return end
    if following == "(" and spaced and _is_argument_list(tokens, end):
        return end
    if following == "(" and texts[start + 2] == "," and texts[start + 1][:1].isupper():
        return end
    operand = is_word(following) and following not in ("and", "or")
    shift = following in (">", ">=") and not gaps[end] and texts[end : end + 3] != [">", ">", ">"]
    prefix = following in ("!", "~") or (following == "-" and not gaps[end + 1])
    padded = following in _NO_OPERAND and gaps[end - 1]
    return 0 if (spaced and not padded) or operand or shift or following[:1].isdigit() or prefix else end


def _lenient_end(tokens: Tokens, start: int) -> int:
    """Arguments with logical operators in them, as in `k<A && B>(x)`, where the spacing tells them from comparisons."""
    texts, end = tokens.texts, angle_end(tokens, start)
    if not end or texts[end] in _NO_OPERAND or (texts[end] == "(" and _is_argument_list(tokens, end)):
        return end
    if tokens.gaps[start] or (tokens.gaps[end - 1] and "\n" not in tokens.gaps[end - 1]):
        return 0
    comparing = texts[start + 1].islower() and texts[start + 1] not in SCALARS and texts[start + 2] != ","
    return end if texts[end] == "::" or (texts[end] == "(" and not comparing) else 0


def _is_argument_list(tokens: Tokens, opening: int) -> bool:
    """Whether some parentheses are empty or hold a comma, as no operand of a comparison does."""
    closing = tokens.partner[opening]
    stop = find(tokens, opening + 1, closing, (",", "<"))
    return closing == opening + 1 or (stop < closing and tokens.texts[stop] == ",")


def launch_end(tokens: Tokens, index: int, end: int) -> int:
    """The index after the `>>>` that closes the `<<<` at an index, or 0."""
    texts = tokens.texts
    while index < end and texts[index] != ";":
        if texts[index : index + 3] == [">", ">", ">"] and texts[index + 3] != ">":
            return index + 3
        index = tokens.after(index)
    return 0


def name_end(tokens: Tokens, start: int, typed: bool = False) -> int:
    """The index after a name with its qualifiers and template arguments, or `start` if none stands there."""
    texts = tokens.texts
    index = start + (texts[start] == "::")
    end = start
    while True:
        index += texts[index] == "~" or (texts[index] == "template" and index > start)
        text = texts[index]
        if text == "operator":
            return _operator_end(tokens, index)
        if not is_name(text):
            return end
        end = tokens.after(index + 1) if text in ("decltype", "__typeof__", "typeof") else index + 1
        if texts[end] == "<":
            end = _arguments_end(tokens, end, typed) or end
        if texts[end] != "::":
            return end
        index = end + 1


def _operator_end(tokens: Tokens, start: int) -> int:
    """Its name runs up to its parameters or, as a macro's argument, up to the end of that."""
    texts, index = tokens.texts, start + (3 if tokens.texts[start + 1] == "(" else 2)
    while index < tokens.count and texts[index] not in ("(", ")", ",", ";"):
        is_template = texts[index] == "<" and (is_name(texts[index - 1]) or texts[index - 1] == ")")
        index = (is_template and angle_end(tokens, index)) or index + 1
    return min(index, tokens.count)


def components(tokens: Tokens, start: int, end: int) -> list[str]:
    """The identifiers of a qualified name."""
    found: list[str] = []
    while start < end:
        text = tokens.texts[start]
        if text == "operator":
            return [*found, "".join(tokens.texts[start:end])]
        if is_name(text):
            found.append("~" * (tokens.texts[start - 1] == "~") + text)
        start = (angle_end(tokens, start) or end) if text == "<" else tokens.after(start)
    return found or [""]


def split(tokens: Tokens, start: int, end: int, typed: bool = False) -> Iterator[tuple[int, int]]:
    """The ranges between the commas that no bracket or template argument list encloses."""
    texts, index = tokens.texts, start
    while index < end:
        if texts[index] == ",":
            yield start, index
            start = index = index + 1
        elif texts[index] == "<" and is_word(texts[index - 1]):
            index = _arguments_end(tokens, index, typed) or index + 1
        elif texts[index] in LAUNCH:
            index = launch_end(tokens, index, end) or index + 1
        else:
            index = tokens.after(index)
    if start < end:
        yield start, end


def find(tokens: Tokens, start: int, end: int, wanted: tuple[str, ...]) -> int:
    """The first of the wanted tokens that no bracket encloses, or `end`."""
    while start < end and tokens.texts[start] not in wanted:
        start = tokens.after(start)
    return min(start, end)


class Head(NamedTuple):
    """The run of specifiers, names and pointer signs with which a declaration starts."""

    start: int
    end: int
    names: list[tuple[int, int]]
    """Its type unless that is built in, any macros, and last the name that it declares."""
    keywords: dict[str, int]
    pointer: int
    """Where the first pointer sign stands, or 0."""

    @property
    def scalar(self) -> bool:
        return not SCALARS.isdisjoint(self.keywords)


def head(tokens: Tokens, start: int, end: int) -> Head:
    texts = tokens.texts
    names: list[tuple[int, int]] = []
    keywords: dict[str, int] = {}
    index, pointer = start, 0
    while index < end:
        text = texts[index]
        if text in SPECIFIERS or text in SCALARS:
            keywords[text] = index
            index += 1 + (text == "extern" and texts[index + 1][:1] == '"')
            index = tokens.after(index) if text == "explicit" and texts[index] == "(" else index
        elif text in ATTRIBUTES:
            index = tokens.after(index + 1)
        elif text == "[" == texts[index + 1]:
            index = tokens.after(index)
        elif index > start and (text in POINTERS or text == "..."):
            pointer = pointer or index
            index += 1
        else:
            after = name_end(tokens, index, typed=True)
            if after == index or after > end or (text == "~" and texts[after] != "("):
                break
            if texts[after] == "(" and after == index + 1 and looks_like_macro(text):
                closed = tokens.after(after)
                named = texts[closed] in ("(", "=") and index > start
                if closed < end and (named or (is_word(texts[closed]) and texts[closed] not in _AFTER_PARAMETERS)):
                    after = closed
            names.append((index, after))
            index = after
    return Head(start, min(index, end), names, keywords, pointer)
