"""Lowers loops. A value that a loop carries from turn to turn gets a variable, which is assigned at the body's end."""

from __future__ import annotations

import ast
from collections.abc import Callable
from dataclasses import replace
from functools import partial

from cudaidxlint import limits
from cudaidxlint.frontends.triton import conditions, effects, expressions, numbers, sequences, statements, syntax
from cudaidxlint.frontends.triton.context import Context, Exit, Returned
from cudaidxlint.frontends.triton.values import TURNS, Data, Foreign, Number, Pointer, Range, Spread, Value, is_integer
from cudaidxlint.ir import nodes as ir
from cudaidxlint.ir.integers import BOOL, I32, I64
from cudaidxlint.ir.integers import limits as range_of

_Ending = Callable[[], None]


def for_each(cx: Context, node: ast.For) -> Exit:
    whole = cx.eval(node.iter)
    cx.span = cx.scope.module.span(node.iter)
    known = sequences.items(cx, whole) if not (cx.in_kernel and isinstance(whole, Range)) else (Spread(whole),)
    is_short = len(known) <= (limits.PYTHON_ITEMS if cx.takes_all else limits.PYTHON_TURNS)
    if is_short and sequences.is_plain(known) and not syntax.jumps(node.body):
        return statements.in_turn(cx, [partial(_one_turn, cx, node, item) for item in known])
    if isinstance(whole, Range):
        return _count(cx, node, whole)
    item = Foreign(ast.unparse(node.target), cx.span, isinstance(whole, Foreign) and whole.is_input)
    item = known[0].item or item if len(known) == 1 and isinstance(known[0], Spread) else item
    return _loop(cx, node, lambda: conditions.unsure(cx).expr, lambda: statements.assign(cx, node.target, item))


def _one_turn(cx: Context, node: ast.For, item: Value) -> Exit:
    statements.assign(cx, node.target, item)
    return cx.run(node.body)


def repeat(cx: Context, node: ast.While) -> Exit:
    cx.span = cx.scope.module.span(node.test)

    def condition() -> ir.Expr:
        test = expressions.test(cx, node.test)
        return test.expr if isinstance(test, Number) else numbers.constant(cx, test, BOOL)

    return _loop(cx, node, condition, lambda: None)


def _count(cx: Context, node: ast.For, over: Range) -> Exit:
    """The counter has the common type of the three operands."""
    span, name = cx.span, ast.unparse(node.target)
    start, stop, step = ends = [numbers.hold(cx, numbers.number(cx, end)) for end in (over.start, over.stop, over.step)]
    is_exact = over.is_constant or not cx.in_kernel
    is_long = any(map(numbers.is_long, ends))
    is_guess = any(end.is_guess for end in ends)
    wraps = not (is_exact or is_long or is_guess) and not (step.is_exact and (stop.wide or stop.is_exact))
    if is_exact or is_long:
        counter, moved = (cx.declare(ir.Cast(I64, end.wide or end.expr, span), name) for end in (start, step))
        value = Number(counter, I64, is_exact)
    elif wraps:
        counter, moved = (cx.declare(numbers.narrow(end), name) for end in (start, step))
        value = Number(counter, I32)
    else:
        counter, moved = (cx.declare(ir.Fits(numbers.widest(end), None, span), name) for end in (start, step))
        value = numbers.by_value(cx, counter, is_guess=is_guess)
    value.lanes = TURNS
    if over.is_constant:
        value.expr = ir.Usual(counter, numbers.constant(cx, limits.USUAL_TURNS), span)
        value.is_within_an_item = True
    advance: ir.Expr = ir.Assign("+", counter, moved, span)
    if wraps:
        value.expr = ir.Usual(counter, numbers.constant(cx, range_of(I32)[1] - 2 * limits.MARGIN), span)
    if wraps and (stop.wide or stop.is_exact):
        # A bound that does not fit makes the counter wide too.
        fits = ir.Binary("<=", numbers.widest(stop), numbers.constant(cx, range_of(I32)[1]), span)
        advance = ir.Assume(fits, advance, span)
    falls = over.step < 0 if isinstance(over.step, int) else isinstance(_last_operand(node), ast.UnaryOp)
    test = ir.Binary(">" if falls else "<", counter, numbers.widest(stop), span)
    return _loop(cx, node, lambda: test, lambda: statements.assign(cx, node.target, value), advance)


def _last_operand(node: ast.For) -> ast.expr | None:
    return node.iter.args[2] if isinstance(node.iter, ast.Call) and len(node.iter.args) == 3 else None


def _loop(
    cx: Context,
    node: ast.For | ast.While,
    condition: Callable[[], ir.Expr],
    begin: Callable[[], None],
    advance: ir.Expr | None = None,
) -> Exit:
    span, scope, written = cx.span, cx.scope, syntax.assigned(node.body)
    varying = {*written, *(syntax.names_in(node.target) if isinstance(node, ast.For) else ())}
    steady, since = {}, len(cx.written)
    effects.enter_loop(cx, () if cx.in_kernel else node.body)
    for statement in node.body if not syntax.jumps(node.body) else ():
        found = syntax.increment(statement)
        if found and written[found[0]] == 1 and varying.isdisjoint(syntax.names_in(found[2])):
            steady[found[0]] = (*found[1:], scope.module.span(statement))
    endings = [_carry(cx, name, steady.get(name)) for name in written if name in scope.names]
    after = dict(scope.names)
    body: list[ir.Stmt] = []
    with cx.using(out=body, known=dict(cx.known), fields=dict(cx.fields), span=span):
        test: ir.Expr | None = condition()
        if body and test:
            body.append(ir.If(ir.Unary("!", test, span), (ir.Jump("break", span),), (), span))
            test = None
        begin()
        way = cx.run(node.body)
        for ending in endings:
            ending()
    is_plain = advance is None or isinstance(advance, ir.Assign)
    last = () if advance is None or is_plain else (ir.Eval(advance),)
    cx.out.append(ir.Loop((), test, advance if is_plain else None, (*body, *last), span))
    scope.names = {name: cx.unknown(name) for name in varying} | after
    effects.forget_fields(cx, since)
    return Returned(conditions.unsure(cx), cx.unknown(), {}) if isinstance(way, Returned) else None


def _carry(cx: Context, name: str, step: tuple[str, ast.expr, ir.Span] | None) -> _Ending:
    """Binds the name to its value at the start of any turn. What it gives back moves that on to the next turn."""
    names, old = cx.scope.names, numbers.present(cx.scope.names[name])
    amount = numbers.hold(cx, cx.eval(step[1])) if step and not isinstance(old, Data) else None
    if isinstance(old, Foreign) and is_integer(amount):
        old = numbers.number(cx, old)
    address = old.address if isinstance(old, Number) else old
    endings: list[_Ending] = []
    moved = None
    if isinstance(address, Pointer) and step and not isinstance(amount, Pointer | Data):
        # The sum is kept in the pointer, so it never wraps.
        total = cx.declare(ir.Fits(numbers.constant(cx, 0), None, cx.span))
        each_turn = cx.declare(ir.Fits(numbers.widest(numbers.number(cx, amount)), None, step[2]))
        moved = replace(address, expr=ir.Binary("+", address.expr, total, step[2]), lanes=address.lanes | TURNS)
        endings.append(partial(cx.do, ir.Assign(step[0], total, each_turn, step[2])))
    elif isinstance(address, Pointer):
        moved = address
        endings.append(partial(_touch, cx, name) if isinstance(old, Pointer) else lambda: None)
    if is_integer(old):
        value, ending = _carry_number(cx, name, numbers.number(cx, old), step, amount)
        names[name] = replace(value, address=moved)
        endings.append(ending)
    elif moved or isinstance(old, tuple | dict | str | None):
        names[name] = moved or cx.unknown(name)
    return partial(_all, endings)


def _all(endings: list[_Ending]) -> None:
    for ending in endings:
        ending()


def _touch(cx: Context, name: str) -> None:
    """The next turn uses what this one has added to a pointer."""
    if isinstance(pointer := cx.scope.names.get(name), Pointer):
        cx.do(ir.Unary("*", pointer.expr, cx.span))


def _carry_number(
    cx: Context, name: str, old: Number, step: tuple[str, ast.expr, ir.Span] | None, amount: Value
) -> tuple[Number, _Ending]:
    """It keeps its first type."""
    is_exact = not cx.in_kernel

    def view(value: Value) -> ir.Expr:
        number = numbers.number(cx, value)
        if old.wide or is_exact or numbers.is_long(old):
            return ir.Fits(numbers.widest(number), None if old.wide else old.type, cx.span)
        return numbers.narrow(number)

    variable = cx.declare(view(old), name)
    if old.wide:
        carried = numbers.by_value(cx, variable, is_guess=old.is_guess)
    else:
        carried = Number(variable, I32 if old.is_exact and not is_exact else old.type, is_exact, is_guess=old.is_guess)
    carried.lanes = old.lanes | TURNS
    if step and is_integer(amount) | isinstance(amount, Foreign):
        return carried, partial(cx.do, ir.Assign(step[0], variable, cx.declare(view(amount)), step[2]))
    return carried, lambda: cx.do(ir.Assign("", variable, view(cx.scope.names.get(name)), cx.span))
