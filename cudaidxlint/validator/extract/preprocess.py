"""Follow includes and conditionals, and leave macros as they were written."""

from __future__ import annotations

import os
from collections.abc import Callable, Mapping, Sequence
from functools import lru_cache
from typing import NamedTuple

from cudaidxlint.validator.extract.macros import Macro, define, expand, holds
from cudaidxlint.validator.extract.tokens import Token, tokenize, words


class Files(NamedTuple):
    read: Callable[[str], bytes]
    headers: Sequence[str]
    """The project's files that an `#include` can mean. Others are left out."""


class Preprocessor:
    def __init__(self, files: Files, defines: Mapping[str, str]) -> None:
        self.tokens: list[Token] = []
        """The active code, with its `#define`, `#undef` and `#pragma unroll` lines."""
        self.macros: dict[str, Macro] = {name: define(words(f"# {value}")) for name, value in defines.items()}
        """The last definition of each macro, also of those that were undefined later."""
        self.outside: list[str] = []
        """The included headers that are not the project's."""
        self._defined = dict(self.macros)
        self._files = files
        self._seen: set[str] = set()
        self._unbalanced: set[str] = set()
        self._opener: int | None = None

    def include(self, path: str) -> None:
        if path not in self._seen:
            self._seen.add(path)
            self.feed(self._files.read(path), path)

    def feed(self, content: bytes, path: str) -> None:
        branches: list[bool | None] = []  # For each open `#if`: active, still waiting, or None once it is over.
        for token in _tokenize(content, path):
            if not token.text.startswith("#"):
                if not branches or branches[-1]:
                    self._append(token)
                continue
            name, *rest = words(token.text) or [Token("")]
            if name.text in ("if", "ifdef", "ifndef"):
                branches.append(self._holds(name.text, rest) if all(branches) else None)
            elif name.text in ("elif", "else") and branches:
                branches[-1] = (name.text == "else" or self._holds("if", rest)) if branches[-1] is False else None
            elif name.text == "endif":
                del branches[-1:]
            elif all(branches) and rest:
                self._obey(token, name.text, rest)

    def _append(self, token: Token) -> None:
        """A macro that opens or closes a brace is expanded, since declarations could not be told apart around it."""
        self.tokens.append(token)
        if self._opener is None and token.text in self._unbalanced and token.text in self._defined:
            self._opener = len(self.tokens) - 1
        if self._opener is not None:
            use = self.tokens[self._opener :]
            depth = sum((part.text == "(") - (part.text == ")") for part in use)
            if not depth and (len(use) > 1 or self._defined[use[0].text].parameters is None):
                code = expand(use, self._defined)
                self.tokens[self._opener :] = [
                    use[0]._replace(text=part.text, space=part.space or " ") for part in code
                ]
                self._opener = None

    def _holds(self, directive: str, rest: Sequence[Token]) -> bool:
        if directive == "if":
            return holds(rest, self._defined)
        return (bool(rest) and rest[0].text in self._defined) == (directive == "ifdef")

    def _obey(self, token: Token, directive: str, rest: Sequence[Token]) -> None:
        first = rest[0].text
        if directive == "include":
            name = "".join(part.text for part in rest)[1:-1]
            if header := self._find(name, token.path):
                self.include(header)
            else:
                self.outside.append(name)
            return
        if directive == "define":
            self.macros[first] = self._defined[first] = define(rest[1:])
            if sum((part.text == "{") - (part.text == "}") for part in rest):
                self._unbalanced.add(first)
        elif directive == "undef":
            self._defined.pop(first, None)
        elif (directive, first) != ("pragma", "unroll"):
            return
        self.tokens.append(token)

    def _find(self, name: str, includer: str) -> str | None:
        beside = os.path.normpath(os.path.join(os.path.dirname(includer), name))
        if beside in self._files.headers:
            return beside
        tail = os.sep + os.path.normpath(name).replace(os.pardir + os.sep, "")
        return min((header for header in self._files.headers if header.endswith(tail)), key=len, default=None)


_tokenize = lru_cache(maxsize=1024)(tokenize)
