"""Reads the short texts that libclang gives only as strings: spelled types, and what the marks quote."""

from __future__ import annotations

import re
from collections.abc import Callable
from functools import lru_cache
from typing import TypeVar

from cudaidxlint.frontends.cpp import build, shapes
from cudaidxlint.frontends.cpp.literals import literal, scalar
from cudaidxlint.frontends.cpp.scopes import Part, Scope
from cudaidxlint.frontends.cpp.shapes import CASTS, POINTERS, SCALARS, SPECIFIERS
from cudaidxlint.ir import nodes as ir
from cudaidxlint.ir.integers import U64
from cudaidxlint.source.tokens import Tokens, is_word

_T = TypeVar("_T")
_LEVELS = ("||", "&&", "|", "^", "&", "== !=", "< > <= >=", "<< >>", "+ -", "* / %")
_PRECEDENCE = {sign: level for level, signs in enumerate(_LEVELS, 1) for sign in signs.split()}
_SPELLED = {"and": "&&", "or": "||", "not": "!"}
_STRING = r'"((?:[^"\\]|\\.)*)"'
_MARK = re.compile(
    rf"\[\s*__dep\[\s*{_STRING}\s*\]\s*\](?<=\])|__dep\[\s*{_STRING}\s*\]|decltype\(__type\({_STRING}\)\)"
)
_NOWHERE = ir.Span("<type>", 0, 0)


class _Unreadable(Exception):
    pass


def unquote(text: str) -> str:
    return re.sub(r"\\([\\\"'])", r"\1", text) if "\\" in text else text


def _unmark(found: re.Match[str]) -> str:
    text = unquote(found[found.lastindex or 0]).lstrip("^")
    return f"[{text}]" if found.lastindex == 1 and text[:1] not in ".-" else f" {text}"


@lru_cache(maxsize=8192)
def tokens_of(text: str) -> Tokens:
    """The macros in a quoted text may have left marks of their own in it."""
    replaced = 1
    while replaced:
        text, replaced = _MARK.subn(_unmark, text)
    return Tokens.of(text.replace("[__dep]", ""))


def read_type(text: str, scope: Scope, span: ir.Span = _NOWHERE) -> ir.Type:
    if simple := _simple(text, scope.long_bits):
        base, stars = simple
        kind = scope.type((Part(base),)) if isinstance(base, str) else base
        for _ in range(stars):
            kind = ir.Pointer(kind)
        return kind
    phrase = Phrase(text, scope, span)
    return phrase.attempt(phrase.type, ("",)) or ir.UNKNOWN


@lru_cache(maxsize=8192)
def _simple(text: str, long_bits: int) -> tuple[str | ir.Type, int] | None:
    """A built-in type or a plain name, and the number of pointer signs after it. Most types are no more."""
    words = [word for word in text.replace("*", " ").split() if word not in shapes.QUALIFIERS]
    if words and SCALARS.issuperset(words):
        return scalar(words, long_bits), text.count("*")
    return (words[0], text.count("*")) if len(words) == 1 and words[0].isidentifier() else None


def read_expression(text: str, scope: Scope, span: ir.Span) -> ir.Expr:
    phrase = Phrase(text, scope, span)
    return phrase.attempt(phrase.expression, ("", ",")) or ir.Opaque((), span)


class Phrase:
    """A recursive descent over one text. All of its nodes get the same span."""

    def __init__(self, text: str, scope: Scope, span: ir.Span) -> None:
        self._tokens = tokens_of(text)
        self._texts = self._tokens.texts
        self._scope = scope
        self._span = span
        self._index = 0
        self._limit = self._tokens.count

    @property
    def next(self) -> str:
        return self._texts[self._index] if self._index < self._limit else ""

    def take(self, *texts: str) -> bool:
        found = self.next in texts
        self._index += found
        return found

    def attempt(self, read: Callable[[], _T], followers: tuple[str, ...] | None = None) -> _T | None:
        start, limit = self._index, self._limit
        try:
            result = read()
            if followers is None or self.next in followers:
                return result
        except _Unreadable:
            pass
        self._index, self._limit = start, limit
        return None

    def _list(self, after: int, read: Callable[[], _T], unreadable: _T) -> tuple[_T, ...]:
        """The items from the bracket at hand up to the one before `after`."""
        limit, items = self._limit, []
        for start, end in list(shapes.split(self._tokens, self._index + 1, after - 1, typed=True)):
            self._index, self._limit = start, end
            item = self.attempt(read, ("", "..."))
            items.append(unreadable if item is None else item)
        self._index, self._limit = after, limit
        return tuple(items)

    def _values(self) -> tuple[ir.Expr, ...]:
        return self._list(self._tokens.after(self._index), self.expression, ir.Opaque((), self._span))

    def _one(self) -> ir.Expr:
        values = self._values()
        return values[-1] if values else ir.Opaque((), self._span)

    def arguments(self) -> tuple[ir.Type | ir.Expr, ...] | None:
        after = shapes.angle_end(self._tokens, self._index) if self.next == "<" else 0
        return self._list(after, self.argument, ir.UNKNOWN) if 0 < after <= self._limit else None

    def argument(self) -> ir.Type | ir.Expr:
        return self._type_if_any() or self.expression()

    def _type_if_any(self, guess: bool = True) -> ir.Type | None:
        """The rest of the text, if that is a type."""
        head = shapes.head(self._tokens, self._index, self._limit)
        if head.end < self._limit and head.scalar and (self._texts[head.end] == "[" or "void" in head.keywords):
            self._index = self._limit
            return ir.UNKNOWN
        if head.end < self._limit or len(head.names) > 1 or not (head.names or head.keywords):
            return None
        if not head.keywords and self._texts[head.end - 1] not in POINTERS and self.next != "decltype":
            parts = [Part(name) for name in shapes.components(self._tokens, *head.names[0])]
            if not self._scope.names_type(parts, guess):
                return None
        return self.attempt(self.type, ("",))

    def parts(self, typed: bool = True) -> list[Part]:
        end = min(shapes.name_end(self._tokens, self._index, typed), self._limit)
        parts = []
        while self._index < end:
            self.take("::")
            self.take("template")
            name = "~" * self.take("~") + self.next
            self._index += 1
            if name == "operator" and self._texts[self._index : self._index + 3] == ["(", ")", "<"]:
                name, self._index = "operator()", self._index + 2
            elif name == "operator":
                words = self._texts[self._index : end]
                name += " " + self._tokens.join(self._index, end) if words and is_word(words[0]) else "".join(words)
                self._index = end
            parts.append(Part(name, self.arguments() if self._index < end else None))
            if self.next != "::":
                break
        if not parts:
            raise _Unreadable
        return parts

    def type(self) -> ir.Type:
        keywords: list[str] = []
        kind: ir.Type | None = None
        while self.next in SPECIFIERS or self.next in SCALARS or (kind is None and SCALARS.isdisjoint(keywords)):
            if self.next in SPECIFIERS or self.next in SCALARS:
                keywords.append(self.next)
                self._index += 1
            elif self.take("decltype", "typeof", "__typeof__"):
                kind = ir.AUTO if self._texts[self._index + 1] == "auto" else None
                operand = self._one()
                kind = kind or ir.DeclType(operand)
                for part in self.parts() if self.next == "::" else ():
                    kind = ir.Named(part.name, part.args or (), kind)
            else:
                kind = self._scope.type(self.parts())
        kind, const = kind or scalar(keywords, self._scope.long_bits), "const" in keywords
        while self.next in POINTERS or self.next in SPECIFIERS or self.next in ("...", "restrict"):
            if self.next == "*":
                kind, const = ir.Pointer(kind), False
            elif self.next in POINTERS:
                kind = ir.Reference(kind, const)
            const = const or self.next == "const"
            self._index += 1
        return self._arrays(kind)

    def _arrays(self, kind: ir.Type) -> ir.Type:
        if self.next != "[":
            return kind
        lengths = self._values()
        return ir.Array(self._arrays(kind), lengths[0] if lengths else None)

    def expression(self) -> ir.Expr:
        condition = self._binary(1)
        if not self.take("?"):
            return condition
        then = self.expression()
        if not self.take(":"):
            raise _Unreadable
        return ir.Choice(condition, then, self.expression(), self._span)

    def _binary(self, level: int) -> ir.Expr:
        left = self._unary()
        while True:
            shift = self.next == ">" == self._texts[self._index + 1]
            sign = ">>" if shift else _SPELLED.get(self.next, self.next)
            if _PRECEDENCE.get(sign, 0) < level:
                return left
            self._index += 1 + shift
            left = ir.Binary(sign, left, self._binary(_PRECEDENCE[sign] + 1), self._span)

    def _unary(self) -> ir.Expr:
        sign = _SPELLED.get(self.next, self.next)
        if sign in ("-", "+", "!", "~", "*", "&"):
            self._index += 1
            return ir.Unary(sign, self._unary(), self._span)
        value = self._primary()
        while True:
            if self.next == "(":
                value = ir.Call(value, self._values(), self._span)
            elif self.next == "[":
                value = ir.Index(value, self._one(), self._span)
            elif self.next in (".", "->"):
                value = self.member(value)
            else:
                return value

    def member(self, base: ir.Expr) -> ir.Expr:
        self.take(".", "->")
        self.take("template")
        part = self.parts(typed=self._index <= 2)[-1]
        return build.member(base, part.name, self._span, part.args or ())

    def _primary(self) -> ir.Expr:
        text, span = self.next, self._span
        if constant := literal(text, self._scope.long_bits):
            self._index += 1
            return ir.Const(*constant, span)
        if text == "(":
            return self._parenthesised()
        if self.take("sizeof"):
            return self._size_of()
        if self.take(*CASTS):
            after = shapes.angle_end(self._tokens, self._index) or self._limit
            kinds: tuple[ir.Type, ...] = self._list(after, self.type, ir.UNKNOWN)
            return ir.Cast(kinds[0] if kinds else ir.UNKNOWN, self._one(), span)
        if text in SCALARS or text in ("typename", "decltype"):
            kind = self.type()
            if isinstance(kind, ir.Named) and isinstance(kind.owner, ir.DeclType) and text == "decltype":
                return ir.Global(kind.name, span, kind.args, kind.owner)
            return build.construct(kind, self._values(), span) if self.next in ("(", "{") else ir.Opaque((), span)
        parts = self.parts(typed=shapes.name_end(self._tokens, self._index, typed=True) == self._limit)
        if self.next == "{" or (self.next == "(" and self._scope.names_type(parts)):
            return build.construct(self._scope.type(parts), self._values(), span)
        return self._scope.value(parts, span)

    def _parenthesised(self) -> ir.Expr:
        start, after = self._index, self._tokens.after(self._index)
        kinds = self._list(after, lambda: self._type_if_any(guess=False), None)
        if kinds and kinds[0] and self.next:
            return ir.Cast(kinds[0], self._unary(), self._span)
        self._index = start
        return self._one()

    def _size_of(self) -> ir.Expr:
        pack = self.take("...")
        operands: tuple[ir.Type | ir.Expr, ...] = self._list(self._tokens.after(self._index), self.argument, ir.UNKNOWN)
        if pack or not operands:
            return ir.Opaque((), self._span, U64)
        operand = operands[0]
        if isinstance(
            operand, (ir.Int, ir.Float, ir.Pointer, ir.Reference, ir.Array, ir.Named, ir.DeclType, ir.Special)
        ):
            return build.size_of(operand, self._span)
        return ir.SizeOf(ir.DeclType(operand), self._span)
