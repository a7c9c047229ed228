"""What the lowering of one file shares."""

from __future__ import annotations

from cudaidxlint.frontends.cpp.scopes import Scope
from cudaidxlint.frontends.cpp.spans import Spans
from cudaidxlint.ir import nodes as ir
from cudaidxlint.workspace.library import Library


class Context:
    def __init__(self, spans: Spans, scope: Scope, library: Library, *, is_release: bool) -> None:
        self.spans = spans
        self.scope = scope
        self.library = library
        self.is_release = is_release
        """`NDEBUG` is known to be set."""
        self.depth = 0
        self.hoisted: list[ir.Stmt] = []
        """The statements inside the expression at hand, which go before the statement that holds it."""
        self.lists: dict[int, tuple[ir.Expr, ...]] = {}
        """The elements of the local arrays that have a braced initialiser, by slot."""
        self.blocks: dict[object, tuple[tuple[ir.Stmt, ...], int]] = {}
        """Those in the arguments of macros, which nested dispatches copy over and over, with their built-ins' count."""
        self.garbled: set[int] = set()
        """The offsets of code whose parts were lowered, but not what it does with them."""
        self.initialisers: list[ir.Expr] = []
        """Those of the global variables, most of which the IR leaves out."""
        self.records: list[ir.Record] = []
        self.friends: list[ir.Function] = []
        self.defaults: dict[tuple[str, str, int], tuple[ir.Variable, ...]] = {}
        """The parameters of prototypes, by scope, name and count."""
