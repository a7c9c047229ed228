"""Device code that the host hands to code which we cannot see: a kernel with its arguments, or a functor over indices.

The models give iterators their meaning through their fields. One with `__index` counts from there, one with
`__base` and `__functor` maps the items of another, and one with `__zipped` walks a tuple of others.
"""

from __future__ import annotations

import re
from collections.abc import Sequence
from itertools import dropwhile

from cudaidxlint.engine import arithmetic, builtins, calls, control, fitting, grids, launches, overloading
from cudaidxlint.engine.machine import Machine
from cudaidxlint.engine.templates import DIM3, type_of
from cudaidxlint.engine.values import Argument, Closure, Either, Num, Obj, Overloads, Ptr, Value
from cudaidxlint.ir import nodes as ir
from cudaidxlint.ir.integers import I64
from cudaidxlint.limits import LARGEST_TILE
from cudaidxlint.solver.terms import Term
from cudaidxlint.trace.flags import BLOCK, FOREIGN
from cudaidxlint.trace.imprecision import Reason

_RUNTIME = re.compile("(cuda|hip|cu)[A-Z]")
"""Those of its functions that launch are in the tables. The others only ask about a kernel."""
_INDEX, _BASE, _FUNCTOR, _ZIPPED = "__index", "__base", "__functor", "__zipped"


def run_handed(m: Machine, name: str, args: Sequence[Argument], span: ir.Span) -> Sequence[Argument]:
    """Returns the arguments, less the functors that it has run."""
    for at, (cell, _) in enumerate(args):
        if isinstance(cell.value, Overloads | Either) and not _RUNTIME.match(name):
            after = [each for arg in args[at + 1 :] for each in launches.unpacked(m, arg.cell.value, arg.span) or [arg]]
            _run_kernel(m, cell.value, [*args[:at], *after], len(after), span)
    functor = next((arg for arg in args if _operator(m, arg.cell.value)), None)
    iterators = [arg.cell.value for arg in args if _start(arg.cell.value)]
    if iterators and not _is_for_host(functor and functor.cell.value, *iterators):
        _run_over_iterators(m, iterators, functor, args, span)
    elif iterators or not (functor and _run_over_count(m, functor, args, span)):
        return args
    return [Argument(m.temporary(m.unknown()), arg.span) if arg is functor else arg for arg in args]


def _run_kernel(m: Machine, kernel: Value, others: list[Argument], following: int, span: ir.Span) -> None:
    """The kernel gets the last arguments. A `dim3` before those is its grid, and its block follows."""
    if isinstance(kernel, Either):
        if control.may_choose(m, kernel, span):
            arms = (
                lambda: _run_kernel(m, kernel.first, others, following, span),
                lambda: _run_kernel(m, kernel.second, others, following, span),
            )
            control.fork(m, kernel.condition, kernel.span or span, arms, "dispatch")
        return
    for function in kernel.candidates if isinstance(kernel, Overloads) else ():
        count = len(function.params)
        passed = others[-count:]
        if function.kind != "kernel" or not 0 < count <= following or not all(map(_fits, function.params, passed)):
            continue
        assert isinstance(kernel, Overloads)
        leading = list(dropwhile(lambda arg: type_of(arg.cell.value) is not DIM3, others[:-count]))
        vectors = [arg for arg in leading[:2] if type_of(arg.cell.value) is DIM3 or _is_a_block(arg.cell.value)]
        if len(vectors) == 2:
            launches.launch_handed(m, kernel, vectors, passed, span)
        elif callee := overloading.choose(m, kernel._replace(candidates=(function,)), passed):
            _run_on_any_grid(m, callee, others, passed, span)
        return


def _is_a_block(value: Value) -> bool:
    return isinstance(value, Num) and 0 < value.term.lo <= value.term.hi <= LARGEST_TILE


def _fits(param: ir.Variable, arg: Argument) -> bool:
    value = arg.cell.value
    if isinstance(param.type, ir.Pointer):
        return not (isinstance(value, Num) and value.term.symbols)
    return not (isinstance(param.type, ir.Int | ir.Float) and isinstance(value, Ptr))


def _run_on_any_grid(
    m: Machine, callee: overloading.Callee, given: list[Argument], passed: list[Argument], span: ir.Span
) -> None:
    size = grids.largest_size(m, given)
    if size is None or not m.budget.may_repeat((span[:2], callee.function.span[:2]), m.state.path):
        m.record.passed_over[callee.function.span[:2]] = Reason.UNKNOWN_CALLER
        return
    mark = m.state.mark()
    m.record.launches.append(launched := builtins.any_launch(m))
    grids.expect(m, callee.function, launched.grid[0], launched.block[0], size)
    launches.run_kernel(m, launched, callee, passed, span)
    m.state.rewind(mark)


def _operator(m: Machine, value: Value) -> ir.Function | None:
    """What runs when a value is called."""
    if isinstance(value, Closure):
        return value.function
    found = overloading.methods(m, value.type, "operator()").candidates if isinstance(value, Obj) else ()
    return found[0] if found and found[0].kind != "host" and found[0].span.path[0] != "<" else None


def _is_for_host(*values: Value | None) -> bool:
    """Whether one is a lambda that is not marked for the device, or an iterator that maps with such a lambda."""
    mapping = (value.cells[_FUNCTOR].value for value in values if isinstance(value, Obj) and _FUNCTOR in value.cells)
    return any(isinstance(value, Closure) and value.function.kind != "device" for value in (*values, *mapping))


def _start(iterator: Value) -> Num | None:
    """The index at which an iterator stands."""
    while isinstance(iterator, Obj) and _BASE in iterator.cells:
        iterator = iterator.cells[_BASE].value
    index = iterator.cells[_INDEX].value if isinstance(iterator, Obj) and _INDEX in iterator.cells else None
    return index if isinstance(index, Num) else None


def _run_over_iterators(
    m: Machine, iterators: list[Value], functor: Argument | None, args: Sequence[Argument], span: ir.Span
) -> None:
    """The items lie between two iterators, or are as many as two pointers or a later integer tell."""
    first, *others = (start for iterator in iterators if (start := _start(iterator)))
    values = [arg.cell.value for arg in args]
    at = next(at for at, value in enumerate(values) if value is iterators[0])
    pointers = [value for value in values if isinstance(value, Ptr)][:2]
    is_pair = bool(others) and values[at + 1] is iterators[1]
    follows_a_pair = not is_pair and len(pointers) == 2 and pointers[0].target is pointers[1].target
    if is_pair and _follows(others[0].term, first.term) and (count := _count(m, args[at::-1], span)):
        # They give where each of so many segments starts, and where it ends.
        end = m.terms.make("add", others[0].term, count)
    elif is_pair:
        m.use(others[0], "allocation", span)
        end = others[0].term
    elif follows_a_pair:
        end = m.terms.make("add", first.term, m.terms.make("sub", pointers[1].offset, pointers[0].offset))
    elif count := _count(m, args[at:], span):
        end = m.terms.make("add", first.term, count)
    else:
        end = m.terms.symbol("the end of the range", "opaque", 0, (1 << 31) - 1)
    function = _operator(m, functor.cell.value) if functor else None
    is_second = follows_a_pair and function is not None and len(function.params) == 2
    _run_over(m, first, end, iterators[0], functor, span, is_second=is_second)


def _follows(second: Term, first: Term) -> bool:
    return second.op == first.op == "const" and second.lo == first.lo + 1


def _count(m: Machine, args: Sequence[Argument], span: ir.Span) -> Term | None:
    for cell, _ in args:
        value = cell.value
        if isinstance(value, Num) and not isinstance(value.type, ir.Float) and value.term.hi > 1:
            number = fitting.settle(m, value)
            m.use(number, "allocation", span)
            return number.term
    return None


def _run_over_count(m: Machine, functor: Argument, args: Sequence[Argument], span: ir.Span) -> bool:
    """A parallel `for`: device code that takes one integer, a count, and no items that the integer could be."""
    function = _operator(m, functor.cell.value)
    if function is None or len(function.params) != 1 or any(isinstance(arg.cell.value, Ptr) for arg in args[2:-1]):
        return False
    is_for_device = function.kind == "device" or (function.kind == "both" and bool(function.name))
    numbers = [arg for arg in args[:-1] if isinstance(arg.cell.value, Num)]
    is_after_items = len(args) > 2 and not isinstance(args[-3].cell.value, Num) and _may_be_items(args[-3].cell.value)
    is_index = isinstance(function.params[0].type, ir.Int) or not args[2:]
    if not is_for_device or not is_index or is_after_items or not (count := _count(m, numbers[::-1], span)):
        return False
    _run_over(m, fitting.literal(m, 0, None), count, None, functor, span)
    return True


def _may_be_items(value: Value) -> bool:
    return isinstance(value, Ptr) or (isinstance(value, Obj) and bool(re.search("begin|data|ptr", value.origin.name)))


def _run_over(
    m: Machine,
    first: Num,
    end: Term,
    iterator: Value | None,
    functor: Argument | None,
    span: ir.Span,
    *,
    is_second: bool = False,
) -> None:
    if end.hi <= first.term.lo or not m.budget.may_repeat(span[:2], m.state.path):
        return

    def body() -> None:
        terms = m.terms
        most = min(end.hi - 1, m.options.max_elements)
        symbol = terms.symbol("the index", "counter", min(first.term.lo, most), most, m.site(span))
        m.state.assume(terms.both(terms.make("le", first.term, symbol), terms.less(symbol, end)), None)
        index = _typed_as(m, Num(symbol, I64, 0, BLOCK | FOREIGN), first, span)
        item = _item(m, iterator, index, span) if iterator else index
        if functor:
            item = _apply(m, functor.cell.value, [m.unknown(), item][not is_second :], span)
        if isinstance(item, Num) and item is not index:
            # What is computed from an index may be an offset, as in a gather.
            m.use(fitting.settle(m, item), "stored", span)

    m.record.launches.append(launched := builtins.any_launch(m))
    launches.run_device_code(m, launched, body)


def _typed_as(m: Machine, index: Num, first: Num, span: ir.Span) -> Num:
    return fitting.to_int(m, index, first.type, span) if isinstance(first.type, ir.Int) else index


def _item(m: Machine, iterator: Value, index: Num, span: ir.Span) -> Value:
    if (
        isinstance(iterator, Obj)
        and _ZIPPED in iterator.cells
        and isinstance(parts := iterator.cells[_ZIPPED].value, Obj)
    ):
        items = m.fresh(parts.type, "tuple", "opaque")
        for key, part in parts.cells.items():
            own = _start(part.value)
            moved = arithmetic.binary(m, "+", own, index, span, (span, span)) if own else m.unknown()
            if own and isinstance(moved, Num):
                moved = _item(m, part.value, _typed_as(m, moved, own, span), span)
            items.cells[key] = m.cell(moved, ir.UNKNOWN)
        return items
    if not (isinstance(iterator, Obj) and _BASE in iterator.cells):
        return index
    return _apply(m, iterator.cells[_FUNCTOR].value, [_item(m, iterator.cells[_BASE].value, index, span)], span)


def _apply(m: Machine, functor: Value, values: list[Value], span: ir.Span) -> Value:
    function = _operator(m, functor)
    rest = [m.unknown() for _ in function.params[len(values) :]] if function else []
    return calls.call_value(m, functor, [Argument(m.cell(v, type_of(v)), span) for v in (*values, *rest)], span)
