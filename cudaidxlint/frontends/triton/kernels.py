"""Lowers a kernel for the arguments of one launch."""

from __future__ import annotations

import ast
from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

from cudaidxlint import limits
from cudaidxlint.frontends.triton import numbers, syntax, tensors
from cudaidxlint.frontends.triton.context import Context, Split
from cudaidxlint.frontends.triton.modules import Def
from cudaidxlint.frontends.triton.pruning import prune, slots
from cudaidxlint.frontends.triton.values import (
    DATA,
    Buffer,
    Data,
    Either,
    Element,
    Foreign,
    Function,
    Number,
    Pointer,
    Ratio,
    Scope,
    Sizes,
    Value,
)
from cudaidxlint.ir import nodes as ir
from cudaidxlint.ir.integers import BOOL, I64
from cudaidxlint.ir.walk import walk


class Lowered(NamedTuple):
    function: ir.Function
    args: tuple[ir.Expr, ...]


def lower(cx: Context, kernel: Function, bound: dict[str, Value]) -> Lowered:
    """Its parameters come first. After them come the host's other values that it depends on, without names."""
    node, module = kernel.node, kernel.scope.module
    assert isinstance(node, Def)
    cx.record.entered.add(node)
    passing = _Passing(cx)
    names = {}
    for parameter, _ in syntax.parameters(node):
        with cx.using(scope=kernel.scope, span=module.span(parameter)):
            names[parameter.arg] = passing.receive(parameter, bound[parameter.arg])
    lost: list[ir.Span] = []
    inlined: dict[ir.Span, None] = {}
    with cx.using(in_kernel=True, has_reals=False, stack=[node], lost=lost, inlined=inlined, span=module.span(node)):
        live: set[int] = set()
        body = prune(_copies(cx, kernel, names, {}), live, cx.instead)
        has_reals = cx.has_reals
    cx.lost += lost
    pairs = passing.parameters(live)
    body = (*passing.lengths(live, has_reals=has_reals), *body)
    own = {part.slot for part in walk(body) if type(part) is ir.Variable} | {variable.slot for variable, _ in pairs}
    span = module.span(node)
    pairs += [(ir.Variable(n, "", ir.AUTO, None, span), ir.Local(n, "", span)) for n in sorted(slots(body) - own)]
    params, args = zip(*pairs, strict=True) if pairs else ((), ())
    function = ir.Function(node.name, "", "kernel", params, ir.VOID, body, span)
    return Lowered(function._replace(lost=tuple(lost), inlined=tuple(inlined)), args)


def _copies(cx: Context, kernel: Function, names: dict[str, Value], forced: dict[object, bool]) -> list[ir.Stmt]:
    """The body, once for each side of the compile-time choices that decide a width."""
    assert isinstance(kernel.node, Def)
    body: list[ir.Stmt] = []
    scope = Scope(kernel.scope.module, kernel.scope, dict(names), is_entry=True)
    span = cx.span
    try:
        with cx.using(scope=scope, out=body, known=dict(cx.known), forced=forced, has_loaded=False, span=span):
            cx.run(kernel.node.body)
    except Split as split:
        sides = []
        for side in (True, False):
            with cx.using(guesses_the_grid=cx.guesses_the_grid or side is split.doubtful):
                sides.append(tuple(_copies(cx, kernel, names, forced | {split.choice: side})))
        return [ir.If(ir.Input("condition", "flag", BOOL, None, None, span), sides[0], sides[1], span)]
    return body


class _Passing:
    """Turns the host's values into the kernel's."""

    def __init__(self, cx: Context) -> None:
        self._cx = cx
        self._passed: list[tuple[ir.Variable, Value]] = []
        self._used: list[tuple[Buffer, ir.Int | ir.Float | None]] = []
        self._buffers: dict[int, tuple[ir.Variable, ir.Expr]] = {}

    def receive(self, parameter: ast.arg, value: Value) -> Value:
        cx, note = self._cx, parameter.annotation
        variable = ir.Variable(cx.slot(), parameter.arg, ir.AUTO, None, cx.span)
        self._passed.append((variable, value))
        text = ast.unparse(note) if note else ""
        if "constexpr" in text:
            return self._constant(variable, value)
        declared = cx.eval(note) if isinstance(note, ast.Attribute | ast.Name | ast.Constant) else None
        if isinstance(declared, str) and (entry := cx.meaning(f"'{declared}'")):
            declared = Element(ir.Int(entry.bits, entry.signed))
        if isinstance(declared, Element) and not declared.is_pointer:
            if isinstance(declared.type, ir.Float):
                return DATA
            number = self._number(variable, numbers.number(cx, value))
            return Number(ir.Fits(number.expr, declared.type, cx.span), declared.type)
        return self._at_run_time(variable, value)

    def _constant(self, variable: ir.Variable, value: Value) -> Value:
        number = value.parts.get("#") if isinstance(value, Foreign) else value
        if isinstance(value, Foreign):
            value.parts["is constant"] = True
        for symbol in number.symbols if isinstance(number, Number) else ():
            numbers.as_constant(symbol)
        return self._number(variable, value) if isinstance(value, Number) and value.type != BOOL else value

    def _number(self, variable: ir.Variable, value: Number) -> Number:
        self._passed[-1] = (variable, value)
        local = ir.Local(variable.slot, variable.name, variable.span)
        return replace(value, expr=local, type=I64)

    def _at_run_time(self, variable: ir.Variable | None, value: Value) -> Value:
        """Without a variable it is a part of an argument."""
        cx = self._cx
        if isinstance(value, Sizes):
            known = tensors.listed(cx, value)
            value = known or tuple(tensors.size_at(cx, value, at) for at in range(limits.PYTHON_RANK))
        if isinstance(value, tuple):
            return tuple(self._at_run_time(None, item) for item in value)
        if isinstance(value, Either) and (value.first is None or value.second is None):
            sides = (
                None if side is None else self._at_run_time(variable, side) for side in (value.first, value.second)
            )
            return Either(value.condition, *sides)  # type: ignore[arg-type]
        if isinstance(value, float):
            return DATA
        if isinstance(value, Ratio | Data):
            # Arithmetic on the host may have made a tensor.
            value = cx.unknown()
        if isinstance(value, Number) and value.type == BOOL:
            return value
        options = _options(value)
        pointer = None
        if any(isinstance(option, Foreign) for option in options):
            pointer = self._buffer(variable, [option for option in options if isinstance(option, Foreign)])
            if any(isinstance(option, Foreign) and option.is_tensor for option in options):
                return pointer
        elif type(value) is not int and not isinstance(value, Number):
            return value
        number = numbers.number(cx, value)
        received = numbers.by_value(cx, (self._number(variable, number) if variable else number).expr)
        if isinstance(value, int) and value >> 31 > 0:
            return Number(number.expr, I64)
        received.address, received.is_inner, received.symbols = pointer, number.is_inner, number.symbols
        return received

    def _buffer(self, variable: ir.Variable | None, options: list[Foreign]) -> Pointer:
        cx, tensor = self._cx, options[0]
        elements = {known and known.type for known in (tensors.resolved(cx, _element(cx, each)) for each in options)}
        element = elements.pop() if len(elements) == 1 else None
        name = variable.name if variable else tensor.name
        source = ir.Input(name, "buffer", ir.Pointer(element or ir.UNKNOWN), None, None, cx.span)
        local = cx.declare(source)
        if variable:
            self._buffers[variable.slot] = (variable._replace(slot=local.slot), local)
        is_one = len(options) == 1
        count = None
        if is_one and tensor.shape and tensor.shape.is_counted and tensors.is_dense(cx, tensor):
            count = numbers.hold(cx, numbers.number(cx, tensors.count(cx, tensor)))
        self._used.append((buffer := Buffer(ir.Local(cx.slot(), "", cx.span)), element or None))
        return Pointer(local, name, element or None, tensor if is_one else None, count, buffer)

    def lengths(self, live: set[int], *, has_reals: bool) -> Iterator[ir.Stmt]:
        """A buffer of indices, or one with fewer dimensions than another, is usually far smaller than the data."""
        used = [(buffer, element) for buffer, element in self._used if buffer.most.slot in live]
        widest = max([1, *(buffer.dimensions for buffer, _ in used)])
        tables = {
            buffer
            for buffer, element in used
            if buffer.holds_indices or element == I64 or not live.isdisjoint(buffer.loads) or buffer.dimensions < widest
        }
        # A kernel without floating point, most of whose buffers are tables, only keeps books.
        keeps_books = not has_reals and 2 * len(tables) > len(used)
        for buffer, _ in used:
            is_table = (keeps_books or buffer in tables) and not buffer.is_filled
            most = ir.Const(limits.USUAL_TABLE if is_table else 1 << 62, I64, buffer.most.span)
            yield ir.Variable(buffer.most.slot, "", ir.AUTO, most, most.span)

    def parameters(self, live: set[int]) -> list[tuple[ir.Variable, ir.Expr]]:
        """Only now can we tell whether an argument of unknown type is a pointer."""
        found = []
        for variable, value in self._passed:
            buffer = self._buffers.get(variable.slot)
            if buffer and (buffer[0].slot in live or not isinstance(value, Number)):
                found.append(buffer)
                variable = variable._replace(name="")
                if variable.slot not in live:
                    continue
            elif buffer and variable.slot not in live:
                value = DATA
            found.append((variable, self._argument(value, variable.span)))
        return found

    def _argument(self, value: Value, span: ir.Span) -> ir.Expr:
        if isinstance(value, Foreign):
            value = value.parts.get("#") or value.parts.get(("is", "true")) or value.default or value
        if isinstance(value, Number):
            return value.expr
        if isinstance(value, int):
            return ir.Const(int(value), BOOL if isinstance(value, bool) else I64, span)
        if value is None:
            return ir.Cast(ir.Pointer(ir.VOID), ir.Const(0, I64, span), span)
        return ir.Const(1.0, ir.Float(32), span)


def _element(cx: Context, tensor: Foreign) -> Value:
    return tensor.element or cx.known.get((tensor, "element"))


def _options(value: Value) -> list[Value]:
    return _options(value.first) + _options(value.second) if isinstance(value, Either) else [value]
