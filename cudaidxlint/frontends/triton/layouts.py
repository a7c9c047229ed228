"""Declares the inputs that the code turned out to need, with how they relate, and what is usual for each.

A proof uses only the relations. A finding above a note also needs what is usual: a row-major layout, in which only the
first axis is very long.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from functools import reduce
from math import prod

from cudaidxlint import limits
from cudaidxlint.frontends.triton.context import Context
from cudaidxlint.frontends.triton.pruning import slots
from cudaidxlint.frontends.triton.values import Foreign, Number, Shape
from cudaidxlint.ir import nodes as ir
from cudaidxlint.ir.integers import I64


def inputs(cx: Context, live: set[int]) -> list[ir.Stmt]:
    relations = _Relations(cx.span, live)
    for shape in dict.fromkeys(tensor.shape for tensor in cx.tensors if tensor.shape):
        own = [tensor for tensor in cx.tensors if tensor.shape is shape]
        relations.add_shape(shape, own)
    live |= slots(relations.found)
    declared: list[ir.Stmt] = []
    for symbol in (symbol for symbol in cx.symbols if symbol.slot in live):
        least, most = (None if end is None else ir.Const(end, I64, symbol.span) for end in (symbol.least, symbol.most))
        source = ir.Input(symbol.name, symbol.kind, symbol.type, least, most, symbol.span)
        declared.append(ir.Variable(symbol.slot, "", ir.AUTO, source, symbol.span))
        local = ir.Local(symbol.slot, symbol.name, symbol.span)
        if symbol.usual is not None:
            relations.usual(local, symbol.usual)
        if symbol.usual_least is not None:
            relations.usual(ir.Const(symbol.usual_least, I64, symbol.span), local)
    return [*declared, *map(ir.Eval, relations.found)]


def _usual_axis(at: int, rank: int) -> int:
    if at < 0:
        return limits.USUAL_LAST_AXIS if at == -1 else limits.USUAL_TOKENS
    if at == 0:
        return limits.USUAL_ROWS if rank <= 2 else limits.USUAL_TOKENS if rank == 3 else limits.USUAL_INTEGER
    if rank == 2:
        return limits.USUAL_COLUMNS
    return limits.USUAL_LAST_AXIS if at == 2 == rank - 1 else limits.USUAL_MIDDLE_AXIS


class _Relations:
    def __init__(self, span: ir.Span, live: set[int]) -> None:
        self.found: list[ir.Expr] = []
        self._span = span
        self._live = live

    def add_shape(self, shape: Shape, tensors: list[Foreign]) -> None:
        rank = shape.rank if shape.rank is not None or len(shape.ranks) != 1 else next(iter(shape.ranks))
        axes: dict[int, ir.Expr] = {}
        for at, size in shape.free.items():
            if self._is_live(size) and (same := axes.setdefault(_place(at, rank), size.expr)) is not size.expr:
                self.fact(self._op("==", same, size.expr))
        asked = (*shape.axes, *(at for tensor in tensors for at, _ in tensor.free))
        length = rank or max([0, *asked]) + 1
        for at, axis in axes.items():
            self.usual(axis, _usual_axis(at, length))
        if len(inner := [axis for at, axis in axes.items() if at > 0]) > 2:
            self.usual(self._product(inner), limits.USUAL_STRIDE)
        if length > 2 and len(outer := [axis for at, axis in axes.items() if 0 <= at < length - 1]) > 1:
            self.usual(self._product(outer), limits.USUAL_VECTORS)
        count = shape.count.expr if shape.count and self._is_live(shape.count) else None
        for side in ([a for at, a in axes.items() if at >= 0], [a for at, a in axes.items() if at < 0]):
            if count and side:
                self.fact(self._op("==" if len(side) == rank else "<=", self._product(side), count))
        for tensor in tensors:
            for (at, is_dense), stride in tensor.free.items():
                if self._is_live(stride):
                    ties = list(self._dense(stride.expr, _place(at, rank), axes, rank or stride.symbols[0].rank, count))
                    self._add_stride(tensor, ties, is_dense=is_dense)
                    self._usual_stride(stride.expr, _place(at, rank), axes, length, is_whole=rank is not None)

    def _dense(
        self, stride: ir.Expr, at: int, axes: dict[int, ir.Expr], rank: int | None, count: ir.Expr | None
    ) -> Iterator[ir.Binary]:
        """What holds of a stride in a contiguous tensor."""
        later = [axis for place, axis in axes.items() if place > at and (place < 0) == (at < 0)]
        is_whole = len(later) == (-at - 1 if at < 0 else (rank or 0) - at - 1)
        yield self._op("==" if is_whole else ">=", stride, self._product(later))
        if count and at >= 0:
            earlier = [axis for place, axis in axes.items() if 0 <= place <= at]
            yield self._op("<=", self._product([*earlier, stride]), count)

    def _add_stride(self, tensor: Foreign, ties: list[ir.Binary], *, is_dense: bool) -> None:
        tested = tensor.parts.get(("is", "contiguous"))
        for tie in ties:
            if is_dense:
                self.fact(tie)
                continue
            if tie.op != ">=":
                self.usual(tie.left, tie.right)
            if tie.op != "<=":
                self.usual(tie.right, tie.left)
            if tested and self._is_live(tested):
                self.fact(self._op("||", ir.Unary("!", tested.expr, self._span), tie))

    def _usual_stride(self, stride: ir.Expr, at: int, axes: dict[int, ir.Expr], length: int, *, is_whole: bool) -> None:
        later = range(at + 1, length if at >= 0 else 0)
        rest = 1 if is_whole or at < 0 else limits.USUAL_STRIDE if length == 1 else limits.USUAL_SETTING
        self.usual(stride, min(rest * prod(_usual_axis(place, length) for place in later), limits.USUAL_STRIDE))
        if length == 2:
            self.usual(stride, 2 * limits.USUAL_COLUMNS)
        most = rest * prod(_usual_axis(place, length) for place in later if place not in axes)
        if seen := [axes[place] for place in later if place in axes]:
            self.usual(stride, self._product([*seen, ir.Const(min(most, limits.USUAL_STRIDE), I64, self._span)]))

    def fact(self, condition: ir.Expr) -> None:
        """Its `about` is a sum of its inputs, since no bounds can make a constant of that."""
        own = [ir.Local(slot, "", self._span) for slot in sorted(slots([condition]))]
        self.found.append(ir.Fact(self._fold("+", own), condition, self._span))

    def usual(self, value: ir.Expr, limit: ir.Expr | int) -> None:
        bound = ir.Const(limit, I64, self._span) if isinstance(limit, int) else limit
        self.found.append(ir.Usual(value, bound, self._span))

    def _is_live(self, size: Number) -> bool:
        return size.symbols[0].slot in self._live

    def _op(self, op: str, left: ir.Expr, right: ir.Expr) -> ir.Binary:
        return ir.Binary(op, left, right, self._span)

    def _fold(self, op: str, parts: Iterable[ir.Expr]) -> ir.Expr:
        return reduce(lambda a, b: self._op(op, a, b), parts)

    def _product(self, factors: list[ir.Expr]) -> ir.Expr:
        return self._fold("*", factors or [ir.Const(1, I64, self._span)])


def _place(at: int, rank: int | None) -> int:
    return at % rank if rank else at
