"""The state of lowering one entry function: the IR so far, the scope, and what is known on the current path."""

from __future__ import annotations

import ast
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from cudaidxlint import limits
from cudaidxlint.frontends.triton.modules import Module, Modules
from cudaidxlint.frontends.triton.values import DATA, Arguments, Foreign, Number, Scope, Spread, Symbol, Value
from cudaidxlint.ir import nodes as ir
from cudaidxlint.ir.integers import BOOL, I64
from cudaidxlint.workspace.library import PythonEntry


class TooLarge(Exception):
    pass


class Split(Exception):
    """A compile-time choice decides a value's width, so the kernel must be lowered once for each side."""

    def __init__(self, choice: object, doubtful: bool | None) -> None:
        self.choice = choice
        self.doubtful = doubtful
        """The narrow side, if we cannot tell at which sizes it is taken."""


class Returned(NamedTuple):
    """A block has returned from an inlined function, always or under a condition."""

    when: Value
    value: Value
    known: dict[object, object]


class Dead:
    """A block never reaches its end, and the IR says so."""


DEAD = Dead()
Exit = Returned | Dead | None


class Handlers(NamedTuple):
    """They come from `api`, so that modules which recurse into each other need no import cycle."""

    evaluate: Callable[[Context, ast.expr], Value]
    run: Callable[[Context, Sequence[ast.stmt]], Exit]
    call: Callable[[Context, Value, Arguments], Value]


@dataclass
class Record:
    """What the entries of one file have covered between them."""

    launchers: set[ast.AST] = field(default_factory=set)
    """The functions that launch, themselves or through a private function."""
    entered: set[ast.AST] = field(default_factory=set)
    launches: dict[ast.Call, bool] = field(default_factory=dict)
    """For each launch, whether its kernel was found."""
    tunings: dict[ast.Call, dict[str, list[Value]]] = field(default_factory=dict)
    slots: int = 0


class Context:
    def __init__(
        self, home: Module, modules: Modules, meanings: Mapping[str, PythonEntry], record: Record, handlers: Handlers
    ) -> None:
        self.home = home
        self.modules = modules
        self.meanings = meanings
        self.record = record
        self._handlers = handlers
        self.scopes: dict[object, Scope] = {}
        self.scope = self.module_scope(home)
        self.span = ir.Span(home.path, 0, 0)
        """Of the expression or statement at hand."""
        self.out: list[ir.Stmt] = []
        self.prologue: list[ir.Stmt] = []
        """Computes the globals."""
        self.answers: dict[object, Value] = {}
        self.symbols: list[Symbol] = []
        self.known: dict[object, object] = {}
        """The truth of conditions, and the ranks, layouts and types of tensors, and the lane of each length."""
        self.fields: dict[tuple[Foreign, str], Value] = {}
        self.written: list[tuple[Foreign, str]] = []
        """The fields that any path has assigned, in order."""
        self.changed: dict[int, tuple[Value, Scope | None]] = {}
        """The lists and dictionaries that are out of date, by identity, and the scope that has their new value."""
        self.tensors: dict[Foreign, None] = {}
        """Those whose sizes the code has asked for."""
        self.stack: list[ast.AST] = []
        self.inlined: dict[ir.Span, None] = {}
        self.lost: list[ir.Span] = []
        self.in_kernel = False
        self.has_loaded = self.has_reals = False
        self.instead: dict[int, ir.Stmt] = {}
        """For the variable that holds a load: the bare access, which stands in where no index needs the value."""
        self.forced: dict[object, bool] = {}
        """The compile-time choices that this copy of the kernel is for."""
        self.most_choices = limits.KERNEL_CHOICES
        self.takes_all = False
        """Only the possible items of lists matter, so a choice between two lists is both."""
        self.inner_axes: set[int] = set()
        """Those of the grid that count heads, channels or the like."""
        self.guesses_the_grid = False
        """The kernel has a launch, or a test of its sizes, that we cannot follow."""
        self.spent = 0

    def eval(self, node: ast.expr) -> Value:
        if isinstance(node, ast.Name | ast.Constant):
            return self._current(self._handlers.evaluate(self, node))
        self.spent += 1
        if self.spent > limits.PYTHON_EXPRESSIONS:
            raise TooLarge
        outer, self.span = self.span, self.scope.module.span(node)
        value = self._handlers.evaluate(self, node)
        self.span = outer
        self.has_reals |= value is DATA
        return self._current(value)

    def _current(self, value: Value) -> Value:
        if id(value) not in self.changed or self.changed[id(value)][1] is self.scope:
            return value
        return (Spread(self.unknown()),) if isinstance(value, tuple) else self.unknown()

    def run(self, body: Sequence[ast.stmt]) -> Exit:
        return self._handlers.run(self, body)

    def call(self, callee: Value, args: Arguments) -> Value:
        return self._handlers.call(self, callee, args)

    def module_scope(self, module: Module) -> Scope:
        if module.path not in self.scopes:
            self.scopes[module.path] = Scope(module, bindings=module.bindings)
        return self.scopes[module.path]

    @contextmanager
    def using(self, **state: Any) -> Iterator[None]:
        """Sets some attributes for a while."""
        outer = {name: getattr(self, name) for name in state}
        vars(self).update(state)
        try:
            yield
        finally:
            vars(self).update(outer)

    def slot(self) -> int:
        self.record.slots += 1
        return self.record.slots

    def declare(self, init: ir.Expr, name: str = "") -> ir.Local:
        slot = self.slot()
        self.out.append(ir.Variable(slot, name, ir.AUTO, init, self.span))
        return ir.Local(slot, name, init.span)

    def do(self, expr: ir.Expr) -> None:
        self.out.append(ir.Eval(expr))

    def symbol(
        self, name: str, kind: ir.InputKind, least: int | None = None, most: int | None = None, usual: int | None = None
    ) -> Number:
        symbol = Symbol(self.slot(), name, kind, BOOL if kind == "flag" else I64, self.span, least, most, usual)
        self.symbols.append(symbol)
        number = Number(ir.Local(symbol.slot, name, self.span), symbol.type, is_exact=True, symbols=(symbol,))
        if kind == "flag":
            number.is_unsure = True
            number.if_true, number.if_false = ((symbol.slot, True),), ((symbol.slot, False),)
        return number

    def flag(self, name: str = "condition") -> Number:
        return self.symbol(name, "flag")

    def unknown(self, name: str = "") -> Foreign:
        return Foreign(name or self.text(), self.span)

    def text(self) -> str:
        """The code at hand, as a name for its value."""
        return self.scope.module.quote(self.span)

    def lose(self) -> None:
        """The code at hand may compute an index or an address in a way that does not reach the IR."""
        self.lost.append(self.span)

    def meaning(self, name: str) -> PythonEntry | None:
        """The entry for a dotted name, or else for its library's names that end alike, such as `torch.*.empty`."""
        found = self.meanings.get(name)
        if found is None and name.count(".") > 1:
            return self.meanings.get(f"{name.partition('.')[0]}.*.{name.rpartition('.')[2]}")
        return found
