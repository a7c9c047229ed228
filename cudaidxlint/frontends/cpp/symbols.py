"""The aliases and constants outside of classes, as clang declared and evaluated them."""

from __future__ import annotations

from collections.abc import Container, Sequence
from typing import NamedTuple

from cudaidxlint.frontends.cpp import kinds, libclang
from cudaidxlint.frontends.cpp.libclang import Cursor
from cudaidxlint.frontends.cpp.literals import scalar
from cudaidxlint.ir.integers import wrap
from cudaidxlint.ir.nodes import Float, Int


class Symbol(NamedTuple):
    cursor: Cursor
    scope: tuple[str, ...]
    scoped: bool
    """An enumerator of an `enum class`, the last part of whose scope must be written."""
    long_bits: int

    @property
    def is_alias(self) -> bool:
        return self.cursor.kind in kinds.ALIASES

    def constant(self) -> tuple[int | float, Int | Float] | None:
        declared = libclang.canonical(libclang.type_of(self.cursor))
        if declared.kind not in kinds.ARITHMETIC_TYPES or not libclang.is_const(declared):
            return None
        kind, value = scalar(libclang.type_spelling(declared).split(), self.long_bits), libclang.evaluate(self.cursor)
        if isinstance(kind, Int) and isinstance(value, int) and kind.bits <= 64:
            return wrap(value, kind), kind
        return (value, kind) if isinstance(kind, Float) and isinstance(value, float) else None


class Symbols:
    def __init__(self, words: Container[str], long_bits: int) -> None:
        self.long_bits = long_bits
        self._words = words
        self._symbols: dict[str, list[Symbol]] = {}

    def add(self, cursor: Cursor, scope: tuple[str, ...], scoped: bool) -> None:
        self._symbols.setdefault(libclang.spelling(cursor), []).append(Symbol(cursor, scope, scoped, self.long_bits))

    def find(self, name: str, qualifiers: Sequence[str], scope: tuple[str, ...]) -> Symbol | None:
        """The innermost that is visible, or else the only meaning in the namespaces that the file mentions."""
        if name not in self._symbols:
            return None
        written = () if qualifiers and qualifiers[-1] == "std" else tuple(qualifiers)
        matches = [
            (symbol.scope[: len(symbol.scope) - len(written)], symbol)
            for symbol in self._symbols[name]
            if (symbol.scope[-len(written) :] == written if written else not symbol.scoped)
            and not libclang.is_invalid(symbol.cursor)
        ]
        visible = [match for match in reversed(matches) if scope[: len(match[0])] == match[0]]
        if visible:
            return max(visible, key=lambda match: len(match[0]))[1]
        mentioned = [symbol for outer, symbol in matches if written or outer[-1] in self._words]
        meanings = {(not symbol.is_alias and symbol.constant()) or symbol.scope for symbol in mentioned}
        return mentioned[0] if len(meanings) == 1 else None
