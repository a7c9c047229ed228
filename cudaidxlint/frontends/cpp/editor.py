"""The edits to one run of tokens, and the marks that they leave for the lowering to find.

`stubs/marks.h` defines the marks. Those in capitals are macros that quote their argument after expanding it.
"""

from __future__ import annotations

from collections.abc import Container, Iterable
from typing import Literal, NamedTuple

from cudaidxlint.source.tokens import Tokens

Kind = Literal["function", "class", "alias", "variable", "field", "method", "noreturn", "formula"]
"""A formula is a constant variable template, which is lowered as a function without parameters."""


class Declared(NamedTuple):
    kind: Kind
    scope: tuple[str, ...]
    type: str = ""
    """The text of a function's result type, or of a variable's type."""
    parameters: str = ""
    """The text of the parameters of a function that is declared without a body."""
    hidden: bool = False
    """A function that its library does not export."""
    defined: bool = False
    """A function with a body."""


class Prototype(NamedTuple):
    """A constructor or a method that its class declares without a body."""

    name: str
    result: str
    changes: bool
    """It is neither const nor static."""


class Names:
    """What a file or a macro declares, and the names that it uses as types."""

    def __init__(self) -> None:
        self.declared: dict[str, list[Declared]] = {}
        self.bases: dict[str, list[str]] = {}
        self.prototypes: dict[str, list[Prototype]] = {}
        """By the name of their class."""
        self.enumerators: dict[str, list[str]] = {}
        self.namespaces: set[str] = set()
        self.attributes: dict[str, bool] = {}
        """The macros that a macro's body uses as attributes or pragmas, and whether they take arguments."""
        self.namespace_aliases: dict[str, str] = {}
        self.types: set[str] = set()
        self.concepts: set[str] = set()

    def declare(self, name: str, kind: Kind, scope: tuple[str, ...], type: str = "") -> None:
        self.declared.setdefault(name, []).append(Declared(kind, scope, type))


class Surroundings(NamedTuple):
    """What the repair may know beyond the tokens."""

    macros: Container[str]
    marked: Container[str]
    """The macros and macro parameters that may expand to a mark, and so are no type until they are quoted."""
    complete: Container[str]
    """The macros that end in a brace or a semicolon."""
    types: Container[str]
    """The names of the classes and aliases in the headers."""
    wrappers: Container[str]
    """The library's guards, aborts and launches, which must stay calls even where they are macros."""
    concepts: Container[str] = ()


class Editor:
    def __init__(self, tokens: Tokens, around: Surroundings, mode: Literal["main", "header", "macro"]) -> None:
        self.tokens = tokens
        self.texts = tokens.texts
        self.around = around
        self.mode = mode
        self.out = list(tokens.texts)
        self.names = Names()
        self.marks: dict[int, int] = {}
        """The last token of each mark, by its first."""
        self.kept: list[range] = []
        """All of a header that clang gets to see."""
        self.c_linkage: list[range] = []
        """The `extern "C"` blocks."""
        self.hidden: list[range] = []
        """The namespaces and classes of hidden visibility."""
        self.sealing = False
        """The members at hand are private, in a class without friends."""
        self.has_friends = False

    def blank(self, start: int, end: int) -> None:
        self.out[start:end] = [" "] * (end - start)

    def wrap(self, start: int, end: int, before: str, after: str) -> None:
        self.out[start] = before + self.out[start]
        self.out[end - 1] += after

    def mark(self, macro: str, start: int, end: int, prefix: str = "") -> None:
        if start < end:
            self.wrap(start, end, f" {macro}({prefix}", ")")
            self.marks[start] = end - 1

    def mark_type(self, start: int, end: int) -> None:
        """A plain name is left to clang, which finds its real declaration or else our stand-in."""
        if end == start + 3 and self.texts[start] == "std" and self.texts[end - 1].endswith("_t"):
            self.blank(start, end - 1)
            start = end - 1
        if end == start + 1 and self.texts[start] not in self.around.marked:
            self.names.types.add(self.texts[start])
        else:
            self.mark("__AS_TYPE", start, end)

    def is_type(self, name: str) -> bool:
        return name in self.names.types or name in self.around.types or name.endswith("_t")

    def spaced(self, indices: Iterable[int]) -> list[str]:
        """Edited tokens, with a blank wherever the source has a gap or a comment. A macro's stay on one line."""
        chosen, gaps, out = self.tokens.chosen, self.tokens.gaps, self.out
        line = " " if self.mode == "macro" else "\n"
        return [
            (line if "\n" in gaps[i] else " ") + out[i] if gaps[i] or chosen[i] - chosen[i - 1] != 2 else out[i]
            for i in indices
        ]
