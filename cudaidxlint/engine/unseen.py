"""Calls of code that is not followed. It may use its pointers, call its lambdas, and change whatever it can reach.

A function that is not even declared is taken to receive its arguments by value.
"""

from __future__ import annotations

import re
from collections.abc import Callable, Sequence
from typing import NamedTuple, TypeGuard

from cudaidxlint.engine import fitting, forgetting, memory
from cudaidxlint.engine.machine import Machine
from cudaidxlint.engine.templates import DIM3
from cudaidxlint.engine.values import (
    Argument,
    Cell,
    Class,
    Closure,
    CType,
    Indirect,
    Num,
    Obj,
    Origin,
    Ptr,
    Value,
    symbol_of,
)
from cudaidxlint.ir import nodes as ir
from cudaidxlint.trace.conditions import limit_comparisons, tests_a_limit
from cudaidxlint.trace.imprecision import Reason

_DEBUG_ONLY = re.compile("DEBUG|DCHECK")
_READS_INPUT = re.compile(r"f?read|[fs]?scanf|ato(i|ll?)|s(tr)?to(i|u?ll?)")
"""The functions of C and C++ by which a program reads its input."""
_READS_A_RANGE = re.compile(
    r"accumulate|(transform_)?reduce|m(in|ax)_element|(all|any|none)_of|(find|count|copy)(_if|_n)?|equal|distance|size"
)
"""The standard algorithms that leave the range in their first arguments as it is."""
_WITHIN_A_WARP = re.compile("(?i)ballot|vote|match_a|lane|warp|popc")
_PROPERTY = re.compile(
    r"(?i)(sm|cu|core|device|gpu|comm|warp)s?_?count|(num|n)_?(sms?|cus|cores|devices?|gpus?|warps?)|multi_?processor"
    r"|compute_?units|occupancy|active_?blocks|max_?threads|threads_?per|(world|comm|warp|block|tile|dtype|type|item"
    r"|elem(ent)?)_?size|size_?of|(comm|my|local|get)_?rank|device_?(id|index)|alignment"
)
"""The names of functions that tell of the machine or of a type, and not of the data."""


class Call(NamedTuple):
    name: str
    args: Sequence[Argument]
    span: ir.Span
    this: Obj | None
    seen: bool
    writes: Sequence[int]


class _Reach(NamedTuple):
    """What a call is handed."""

    symbols: int
    objects: int
    """The inputs that its objects belong to."""
    pointed: int
    """Those that its pointers point into."""


def call(m: Machine, call: Call, result: CType, run: Callable[[Closure], Value]) -> Value:
    reach, is_blind = _reach(call), not (m.launch or call.seen)
    values = [arg.cell.value for arg in call.args]
    if not call.seen:
        _hand_over_offsets(m, call)
    checked = 0
    for value, (_, where) in zip(values, call.args, strict=True):
        if isinstance(value, Num):
            for comparison in limit_comparisons(value.term):
                checked |= m.roots(comparison.symbols)
        elif isinstance(value, Ptr):
            memory.access(m, value, where)
        elif isinstance(value, Closure):
            answer = _call_back(m, value, run)
            if isinstance(answer, Num) and tests_a_limit(answer.term):
                checked |= reach.pointed | reach.objects
    if checked and is_blind and not _DEBUG_ONLY.search(call.name):
        # Code that is handed a test of a 32-bit limit is likely to enforce it.
        flag = m.terms.symbol("checked", "flag", 0, 1)
        flag.depends = checked
        m.state.assume(flag, None)
    if m.launch and not call.seen:
        m.launch.escaped |= reach.symbols
    _change(m, call, reach)
    if isinstance(result, ir.Float):
        return m.data
    origin = _origin(m, call, reach, f"{call.name}(…)")
    if m.launch and call.this is None and values and all(_is_constant(m, value) for value in values):
        origin.source = "constant"
    kind = result if result not in (ir.AUTO, ir.VOID) else ir.UNKNOWN
    if origin.source != "outside" or call.writes:
        return memory.initial(m, kind, origin, m.state.clock)
    # Like a getter, it gives the same value each time.
    key = ("unseen", call.name, *map(_identity, (call.this, *values)))
    if key not in m.memo:
        m.memo[key] = memory.initial(m, kind, origin, m.state.clock)
    return memory.copy(m.memo[key], m.state.clock)


def _reach(call: Call) -> _Reach:
    symbols = objects = pointed = 0
    for value in (call.this, *(arg.cell.value for arg in call.args)):
        if isinstance(value, Num):
            symbols |= value.term.symbols
        elif isinstance(value, Ptr):
            pointed |= value.target.origin.root
        elif isinstance(value, Obj):
            objects |= value.origin.root | value.origin.hints
    return _Reach(symbols, objects, pointed)


def _identity(value: Value | None) -> object:
    if isinstance(value, Ptr):
        return value.target.origin, value.offset
    return value.term if isinstance(value, Num) else value.origin if isinstance(value, Obj) else id(value)


def _origin(m: Machine, call: Call, reach: _Reach, name: str) -> Origin:
    """What the host reads out of its inputs is a size from outside. What it works out from sizes is not known."""
    origin = Origin(name, "opaque", m.site(call.span))
    origin.reason = Reason.UNKNOWN_CALL
    origin.depends, origin.hints = 0 if m.launch else m.roots(reach.symbols), reach.objects
    inputs = reach.objects | reach.pointed
    is_query = call.name != "?" and tells_of_data(call.name, call.this)
    if inputs and is_query and not (m.launch or call.seen or origin.depends):
        origin.source, origin.root = "outside", inputs
    elif m.launch and not call.seen and call.name != "?" and _finds_a_position(m, call, reach):
        origin.source = "memory"
    elif _reads_input(m, call):
        origin.source, origin.root, origin.depends = "outside", m.new_root(), 0
    return origin


def _finds_a_position(m: Machine, call: Call, reach: _Reach) -> bool:
    """What a kernel works out from a block's index or reads through a pointer is like an index that it loads."""
    if not tells_of_data(call.name, call.this) or _WITHIN_A_WARP.search(call.name):
        return False
    has_block = any(symbol.kind == "block" for symbol in m.terms.members(reach.symbols))
    return has_block or any(isinstance(cell.value, Ptr) and _is_memory(cell.value) for cell, _ in call.args)


def tells_of_data(name: str, this: Obj | None) -> bool:
    return not (_PROPERTY.search(name) or (this and memory.is_cache(this)))


def _reads_input(m: Machine, call: Call) -> bool:
    """The environment holds settings, and not sizes."""
    if m.launch or call.seen or not _READS_INPUT.fullmatch(call.name):
        return False
    texts = (cell.value.target if isinstance(cell.value, Ptr) else cell.value for cell, _ in call.args)
    return not any(isinstance(text, Obj) and "getenv" in text.origin.name for text in texts)


def _hand_over_offsets(m: Machine, call: Call) -> None:
    """A number that follows some memory may be an offset into it. On the host any may be a size."""
    values = (call.this, *(arg.cell.value for arg in call.args))
    first = next((at for at, value in enumerate(values) if _is_memory(value)), len(values))
    # A message only shows its numbers.
    has_text = call.name == "?" or any(isinstance(value, Obj) and value.origin.name == "?(…)" for value in values)
    for cell, where in call.args[first:] if m.launch or has_text else call.args:
        value = cell.value
        for item in (item.value for item in value.cells.values()) if _is_braced(value) else (value,):
            if isinstance(item, Num) and (item.chain or item.steps):
                m.use(fitting.settle(m, item), "escape", where)


def _is_memory(value: Value | None) -> bool:
    obj = value.target if isinstance(value, Ptr) else value
    return isinstance(obj, Obj) and obj.origin.source in ("outside", "memory") and not obj.origin.fast


def _is_braced(value: Value) -> TypeGuard[Obj]:
    return isinstance(value, Obj) and value.origin.is_list


def extract(m: Machine, cell: Cell, span: ir.Span) -> None:
    """`stream >> variable`."""
    m.state.write(cell, memory.initial(m, cell.type, m.fresh(cell.type, cell.name, "outside", span).origin, cell.born))


def _call_back(m: Machine, closure: Closure, run: Callable[[Closure], Value]) -> Value:
    """It may be called any number of times. A second run, from any values, covers the later calls."""
    mark = m.state.mark()
    answer = run(closure)
    changes = m.state.leave(mark).changes if m.state.live else {}
    m.state.rewind(mark)
    numbers = {cell: new for cell, new in changes.items() if isinstance(cell.value, Num) and cell is not m.accepted}
    if numbers:
        for cell in numbers:
            memory.forget(m, cell, Reason.UNKNOWN_CALL)
        run(closure)
        m.state.rewind(mark)
    for cell, new in numbers.items():
        memory.forget(m, cell, Reason.UNKNOWN_CALL, new)
    return answer


def _change(m: Machine, call: Call, reach: _Reach) -> None:
    is_blind = not (m.launch or call.seen)
    if call.this and is_blind:
        _read_attribute(m, call.args)
        call.this.origin.is_list = False
    if call.this and not call.seen:
        forget_what_a_method_writes(m, call.this, call.name)
    for at, (cell, _) in enumerate(call.args):
        value = cell.value
        if _is_array(value) or (isinstance(value, Obj) and at in call.writes):
            _refill(m, call, reach, at, value)
        if isinstance(value, Ptr):
            value = forgetting.unviewed(value)
            _fill(m, value.target, is_blind=is_blind)
            if _is_array(value.target) or isinstance(value.target.type, Class):
                _refill(m, call, reach, at, value.target)
                continue
            pointee = value.target.cells.get(m.terms.zero) if value.target.origin.fast or at in call.writes else None
            if pointee and (
                isinstance(pointee.value, Num) or pointee.type is DIM3 or at in call.writes or _reads_input(m, call)
            ):
                _overwrite(m, call, reach, pointee)
        elif at in call.writes or (is_blind and cell.name and _awaits_a_value(m, value)):
            _overwrite(m, call, reach, cell)
        elif isinstance(value, Obj):
            _fill(m, value, is_blind=is_blind)


def structs_by_address(args: Sequence[Argument]) -> list[int]:
    """The positions of the pointers to local structs, which a function that is not declared may fill."""
    targets = (cell.value.target if isinstance(cell.value, Ptr) else None for cell, _ in args)
    kinds = (memory.element_type(target.type) if target and target.origin.fast else None for target in targets)
    return [at for at, kind in enumerate(kinds) if isinstance(kind, Class) and kind.record]


def _is_array(value: Value) -> TypeGuard[Obj]:
    return isinstance(value, Obj) and isinstance(value.type, Indirect) and value.type.array


def _refill(m: Machine, call: Call, reach: _Reach, position: int, array: Obj) -> None:
    """The elements that are still zero are there to be set."""
    is_source = position > 0 if "memcpy" in call.name.lower() else position < 2 and _READS_A_RANGE.fullmatch(call.name)
    if is_source or array.origin.source in ("outside", "memory") or array.origin.sizes:
        return
    unset = [cell for key, cell in array.cells.items() if not isinstance(key, str) and _awaits_a_value(m, cell.value)]
    forgetting.contents(m, array, Reason.UNKNOWN_CALL)
    for cell in unset:
        _overwrite(m, call, reach, cell)


def _awaits_a_value(m: Machine, value: Value) -> bool:
    """A variable that is handed over while it is zero, or a launch's extents, is there to be set."""
    return value.term is m.terms.zero if isinstance(value, Num) else isinstance(value, Obj) and value.type is DIM3


def _overwrite(m: Machine, call: Call, reach: _Reach, cell: Cell) -> None:
    old = cell.value
    if old is m.data or not isinstance(old, Num | Obj):
        return
    if (
        isinstance(old, Obj)
        and old.type is not DIM3
        and not _reads_input(m, call)
        and (old.cells or old.origin.source in ("outside", "memory"))
    ):
        forgetting.contents(m, old, Reason.UNKNOWN_CALL)
        return
    kind = old.type or ir.UNKNOWN
    origin = _origin(m, call, reach, cell.name)
    is_count = isinstance(old, Num) and isinstance(kind, ir.Int) and kind.bits > 32 and m.roots(old.term.symbols)
    if is_count and not (m.launch or call.seen):
        # A count that goes in and comes out changed is still a count.
        origin.source, origin.root, origin.depends = "outside", m.new_root(), 0
    elif kind is DIM3:
        origin.source = "opaque"
    elif reach.objects and len(call.args) > 3 and not (m.launch or call.seen) and _only_picks(call):
        origin.source, origin.root, origin.depends = "outside", reach.objects, 0
    m.state.write(cell, memory.initial(m, kind, origin, cell.born))


def _only_picks(call: Call) -> bool:
    """Its numbers are of no integer type, so they are choices such as a layout, and it computes nothing from them."""
    has_sizes = any(isinstance(cell.value, Num) and isinstance(cell.type, ir.Int) for cell, _ in call.args)
    return not has_sizes and tells_of_data(call.name, call.this)


def forget_what_a_method_writes(m: Machine, obj: Obj, name: str) -> None:
    """A method that is declared, and not as const, may change any field."""
    if isinstance(obj.type, Class) and obj.type.record and name in obj.type.record.prototypes:
        forgetting.contents(m, obj, Reason.UNKNOWN_CALL)


def _is_constant(m: Machine, value: Value) -> bool:
    if isinstance(value, Num):
        return memory.mentions_only_constants(m, value.term)
    return isinstance(value, Obj) and value.origin.source == "constant"


def _read_attribute(m: Machine, args: Sequence[Argument]) -> None:
    """`attributes.get("name", n)` sets a variable that has no value yet to one from outside."""
    numbers = [cell for cell, _ in args if isinstance(cell.value, Num)]
    symbol = symbol_of(numbers[0].value) if len(numbers) == 1 else None
    if symbol and symbol.kind == "opaque" and not symbol.depends and symbol.name == numbers[0].name:
        cell = numbers[0]
        origin = m.fresh(cell.type, cell.name, "outside", symbol.span).origin
        m.state.write(cell, memory.initial(m, cell.type, origin, 0))


def _fill(m: Machine, obj: Obj, *, is_blind: bool) -> None:
    """An unwritten array that the host hands to unknown code is filled from outside, as from a file."""
    if is_blind and isinstance(obj.type, Indirect) and obj.type.array and obj.origin.source == "opaque":
        obj.origin.source, obj.origin.root = "outside", m.new_root()
