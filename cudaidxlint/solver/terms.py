"""Terms: the exact value of an expression, over symbols. Equal terms are one object, and each knows its interval.

A `fit` term marks the place where C would wrap. It stands for its operand on the assumption that the operand lies in a
range. That assumption is what a step's own proof or witness is about, so everything downstream may rely on it.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from operator import attrgetter
from typing import Literal, TypeAlias

from cudaidxlint.ir.nodes import Int, Span
from cudaidxlint.solver.operators import INTERVAL, Number

Kind: TypeAlias = Literal[
    "input",  # an integer from outside, of which nothing more is known
    "axis",
    "count",
    "stride",
    "load",  # read from device memory
    "grid",  # the extents of a launch that we do not see
    "threads",
    "block",  # blockIdx
    "thread",  # threadIdx
    "counter",  # a loop variable
    "turn",  # how often a loop has run
    "derived",  # equal to a term, by one of its facts
    "flag",
    "constant",  # a template argument or a constant whose value we do not see
    "bounded",  # a device attribute or the like
    "opaque",  # computed in a way that we do not follow
]
SIZES = frozenset({"input", "axis", "count", "stride"})

_COMMUTATIVE = frozenset({"add", "mul", "min", "max", "eq", "band", "bor", "xor"})
_INVERTING = frozenset({"sub", "div", "shr", "magic", "fsub", "fdiv"})


class Term:
    __slots__ = ("args", "branches", "degree", "hi", "id", "inverse", "lo", "op", "range", "symbols", "wraps")

    def __init__(self, serial: int, op: str, args: tuple[Term, ...], lo: Number, hi: Number) -> None:
        self.id = serial
        self.op = op
        self.args = args
        self.lo = lo
        self.hi = hi
        self.symbols = 0
        """The symbols in it, one bit each."""
        self.inverse = 0
        """Those among them that make it smaller as they grow."""
        self.degree = 0
        """The most sizes that it multiplies together."""
        self.branches = 0
        """How many logical operators and choices it takes to write it out."""
        self.range = (lo, hi)
        """What a `fit` assumes of its operand."""
        self.wraps: Int | None = None
        """The type to which C wraps a `fit`, or that a symbol has."""

    def __repr__(self) -> str:
        return str(self.lo) if self.op == "const" else f"{self.op}({', '.join(map(repr, self.args))})"


class Symbol(Term):
    __slots__ = ("depends", "facts", "hints", "kind", "name", "position", "root", "span", "spares")

    def __init__(self, serial: int, name: str, kind: Kind, lo: int, hi: int, span: Span | None) -> None:
        super().__init__(serial, "symbol", (), lo, hi)
        self.name = name
        self.kind = kind
        self.span = span
        self.facts: list[Term] = []
        """True wherever the symbol is used."""
        self.position: int | None = None
        """Of an axis or its stride: from the outermost, which is 0, or from the innermost, which is -1."""
        self.root = 0
        """The bit of the input that it is part of."""
        self.depends = 0
        """The inputs whose sizes it was computed from, in a way that we do not follow."""
        self.hints = 0
        """The inputs that were merely within reach of that computation."""
        self.spares: list[Term] | None = None
        """If set, the sizes that share these facts are modelled, and it stands for a test of the others."""

    def __repr__(self) -> str:
        return self.name


class Terms:
    """Makes and simplifies the terms of one execution."""

    def __init__(self) -> None:
        self._made: dict[object, Term] = {}
        self._serial = 0
        self.all_symbols: list[Symbol] = []
        self.zero = self.const(0)
        self.one = self.const(1)

    def const(self, value: Number) -> Term:
        key = value if type(value) is int else ("real", value)
        term = self._made.get(key)
        if term is None:
            self._serial += 1
            term = self._made[key] = Term(self._serial, "const", (), value, value)
        return term

    def symbol(self, name: str, kind: Kind, lo: int, hi: int, span: Span | None = None) -> Symbol:
        self._serial += 1
        symbol = Symbol(self._serial, name, kind, lo, max(lo, hi), span)
        symbol.symbols = 1 << len(self.all_symbols)
        symbol.degree = int(hi > 1024 and kind not in ("constant", "bounded", "opaque"))
        self.all_symbols.append(symbol)
        return symbol

    def members(self, symbols: int) -> Iterator[Symbol]:
        return map(self.all_symbols.__getitem__, bits(symbols))

    def make(self, op: str, a: Term, b: Term, *, fold: bool = True) -> Term:
        """Without `fold`, a result that follows from the intervals keeps its operands, for the replay to wrap them."""
        if op in _COMMUTATIVE and (a.op == "const" or (a.id > b.id and b.op != "const")):
            a, b = b, a
        if b.op == "const":
            if (b is self.zero and op in ("add", "sub", "shr", "bor", "xor")) or (
                b is self.one and op in ("mul", "div")
            ):
                return a
        elif a is b and op in ("sub", "le", "eq", "min", "max"):
            return self.zero if op == "sub" else self.one if op in ("le", "eq") else a
        if fold and op in ("min", "max") and (a.hi <= b.lo or b.hi <= a.lo):
            return a if (a.hi <= b.lo) == (op == "min") else b
        term = self._made.get((op, a, b))
        if term is not None:
            return self.const(term.lo) if fold and term.lo == term.hi else term
        lo, hi = INTERVAL[op](a.lo, a.hi, b.lo, b.hi)
        if lo == hi and (fold or not a.symbols | b.symbols):
            return self.const(lo)
        self._serial += 1
        term = self._made[op, a, b] = Term(self._serial, op, (a, b), lo, hi)
        term.symbols = a.symbols | b.symbols
        term.inverse = a.inverse | (b.symbols if op in _INVERTING else b.inverse)
        term.branches = a.branches + b.branches + 1 if op in ("and", "or") else max(a.branches, b.branches)
        term.degree = a.degree + b.degree if op == "mul" else max(a.degree, b.degree)
        return term

    def apply(self, op: str, *args: Term) -> Term:
        """An operator of one or three operands."""
        key = (op, *args)
        term = self._made.get(key)
        if term is None:
            lo, hi = INTERVAL[op](*[end for arg in args for end in (arg.lo, arg.hi)])
            if lo == hi and (op != "single" or abs(lo) <= 1 << 24) and not (op == "not" and args[0].symbols):
                return self.const(lo)
            term = self._made[key] = self._node(op, args, lo, hi)
        return term

    def fit(self, operand: Term, lo: int, hi: int, wraps: Int | None = None) -> Term:
        key = ("fit", operand, lo, hi, wraps)
        term = self._made.get(key)
        if term is None:
            least, most = min(max(operand.lo, lo), hi), max(min(operand.hi, hi), lo)
            term = self._made[key] = self._node("fit", (operand,), least, most)
            term.range, term.wraps = (lo, hi), wraps
        return term

    def within(self, operand: Term, lo: int, hi: int) -> Term:
        """The operand, assumed to lie in a range."""
        return operand if lo <= operand.lo and operand.hi <= hi else self.fit(operand, lo, hi)

    def _node(self, op: str, args: tuple[Term, ...], lo: Number, hi: Number) -> Term:
        self._serial += 1
        term = Term(self._serial, op, args, lo, hi)
        for arg in args:
            term.symbols |= arg.symbols
            term.inverse |= arg.inverse
            term.degree = max(term.degree, arg.degree)
            term.branches += arg.branches
        term.branches += op == "ite"
        return term

    def less(self, a: Term, b: Term, *, fold: bool = True) -> Term:
        return self.negate(self.make("le", b, a, fold=fold))

    def negate(self, truth: Term) -> Term:
        if truth.op == "not":
            return truth.args[0]
        if truth.op == "or":
            return self.both(*map(self.negate, truth.args))
        return self.apply("not", truth)

    def both(self, a: Term, b: Term) -> Term:
        if a is self.zero or b is self.zero or _opposite(a, b):
            return self.zero
        return b if a is self.one or a is b else a if b is self.one else self.make("and", a, b, fold=False)

    def either(self, a: Term, b: Term) -> Term:
        if a is self.one or b is self.one or _opposite(a, b):
            return self.one
        return b if a is self.zero or a is b else a if b is self.zero else self.make("or", a, b, fold=False)

    def all(self, truths: Iterable[Term]) -> Term:
        result = self.one
        for truth in truths:
            result = self.both(result, truth)
        return result

    def choose(self, condition: Term, a: Term, b: Term) -> Term:
        if a is b or condition is self.one:
            return a
        if condition is self.zero:
            return b
        if condition.op == "not":
            condition, a, b = condition.args[0], b, a
        if a is self.one and b is self.zero:
            return condition
        if a is self.zero and b is self.one:
            return self.negate(condition)
        if condition.op == "le":
            small, large = map(exact, condition.args)
            if (small, large) == (exact(a), exact(b)):
                return self.make("min", *condition.args)
            if (small, large) == (exact(b), exact(a)):
                return self.make("max", *condition.args)
        return self.apply("ite", condition, a, b)


def _opposite(a: Term, b: Term) -> bool:
    return (a.op == "not" and a.args[0] is b) or (b.op == "not" and b.args[0] is a)


def exact(term: Term) -> Term:
    """The term without the conversions around it."""
    while term.op == "fit":
        term = term.args[0]
    return term


def bits(mask: int) -> list[int]:
    """The lowest first. They are taken off from the top, so that a long mask shrinks as it goes."""
    found = []
    while mask:
        found.append(top := mask.bit_length() - 1)
        mask ^= 1 << top
    return found[::-1]


def subterms(roots: Iterable[Term]) -> list[Term]:
    """Each once, operands before the terms that use them."""
    seen = set(roots)
    found = list(seen)
    for term in found:
        for arg in term.args:
            if arg not in seen:
                seen.add(arg)
                found.append(arg)
    return in_order(found)


def in_order(terms: Iterable[Term]) -> list[Term]:
    return sorted(terms, key=attrgetter("id"))
