"""Macro expansion, and the conditions of `#if`."""

from __future__ import annotations

import operator
import re
from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

from cudaidxlint.ir.integers import divide
from cudaidxlint.validator.extract.tokens import Token, closer

_MOST_TOKENS = 100_000
_Binary = Callable[[int, int], int]
_LEVELS: Sequence[Mapping[str, _Binary]] = (
    {"||": lambda a, b: bool(a or b)},
    {"&&": lambda a, b: bool(a and b)},
    {"|": operator.or_},
    {"^": operator.xor},
    {"&": operator.and_},
    {"==": operator.eq, "!=": operator.ne},
    {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge},
    {"<<": lambda a, b: a << b % 64, ">>": lambda a, b: a >> b % 64},
    {"+": operator.add, "-": operator.sub},
    {"*": operator.mul, "/": lambda a, b: b and divide(a, b), "%": lambda a, b: b and a - divide(a, b) * b},
)
_UNARY: Mapping[str, Callable[[int], int]] = {
    "!": operator.not_,
    "-": operator.neg,
    "+": operator.pos,
    "~": lambda a: -a - 1,
}


class ExtractionError(Exception):
    """The message says why the kernel cannot be taken out."""


class Macro(NamedTuple):
    parameters: tuple[str, ...] | None
    body: tuple[Token, ...]


def define(parts: Sequence[Token]) -> Macro:
    """From what follows the name in a `#define`."""
    if not parts or parts[0].text != "(" or parts[0].space:
        return Macro(None, tuple(parts))
    end = closer(parts, 0)
    names = ("__VA_ARGS__" if part.text == "..." else part.text for part in parts[1:end] if part.text != ",")
    return Macro(tuple(names), tuple(parts[end + 1 :]))


def expand(tokens: Sequence[Token], macros: Mapping[str, Macro], active: frozenset[str] = frozenset()) -> list[Token]:
    result: list[Token] = []
    position = 0
    while position < len(tokens):
        token = tokens[position]
        macro = None if token.text in active else macros.get(token.text)
        position += 1
        if macro and macro.parameters is None:
            result += expand(macro.body, macros, active | {token.text})
        elif macro and position < len(tokens) and tokens[position].text == "(":
            end = closer(tokens, position)
            result += expand(_substitute(macro, tokens[position + 1 : end]), macros, active | {token.text})
            position = end + 1
        else:
            result.append(token)
        if len(result) > _MOST_TOKENS:
            raise ExtractionError(f"the macro {token.text} expands to more than {_MOST_TOKENS:,} tokens")
    return result


def _substitute(macro: Macro, inside: Sequence[Token]) -> list[Token]:
    parameters = macro.parameters or ()
    arguments: list[list[Token]] = [[]]
    depth = 0
    for token in inside:
        depth += (token.text == "(") - (token.text == ")")
        if token.text == "," and not depth and len(arguments) < len(parameters):
            arguments.append([])
        else:
            arguments[-1].append(token)
    values = dict(zip(parameters, arguments + [[]] * len(parameters), strict=False))
    result: list[Token] = []
    for token in macro.body:
        value = values.get(token.text, [token])
        before = result[-1].text if result else ""
        if before == "#":
            result[-1] = Token('""')
        elif before == "##" and value and len(result) > 1 and result[-2].text != ",":
            result[-2:] = [Token(result[-2].text + value[0].text), *value[1:]]
        else:
            result[len(result) - (before == "##") :] = value
    return result


def holds(condition: Sequence[Token], macros: Mapping[str, Macro]) -> bool:
    """Names that are no macros count as 0, with their arguments."""
    text = " ".join(token.text for token in condition)
    text = re.sub(r"\bdefined (?:\( (\w+) \)|(\w+))", lambda m: str(int((m[1] or m[2]) in macros)), text)
    text = " ".join(token.text for token in expand([Token(word) for word in text.split()], macros))
    pending = re.sub(r"\b(?!true\b)[A-Za-z_]\w*(?: \([^()]*\))?", "0", text).replace("> >", ">>").split()[::-1]
    return bool(_choice(pending))


def _choice(pending: list[str]) -> int:
    value = _binary(pending, 0)
    if pending[-1:] != ["?"]:
        return value
    pending.pop()
    then = _choice(pending)
    del pending[-1:]
    otherwise = _choice(pending)
    return then if value else otherwise


def _binary(pending: list[str], level: int) -> int:
    if level == len(_LEVELS):
        return _operand(pending)
    value = _binary(pending, level + 1)
    while pending and pending[-1] in _LEVELS[level]:
        value = _LEVELS[level][pending.pop()](value, _binary(pending, level + 1))
    return value


def _operand(pending: list[str]) -> int:
    word = pending.pop() if pending else "0"
    if word in _UNARY:
        return _UNARY[word](_operand(pending))
    if word == "(":
        value = _choice(pending)
        del pending[-1:]
        return value
    digits = word.replace("'", "").rstrip("uUlL")
    try:
        return int(digits, 8 if re.fullmatch(r"0[0-7]+", digits) else 0)
    except ValueError:
        return word == "true"
