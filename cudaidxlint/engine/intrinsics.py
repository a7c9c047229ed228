"""What the standard library and the GPU's own functions do to integers."""

from __future__ import annotations

import re
from collections.abc import Sequence
from functools import reduce

from cudaidxlint.engine import (
    arithmetic,
    atomics,
    builtins,
    conversions,
    fast_division,
    fitting,
    floating,
    forgetting,
    memory,
    templates,
)
from cudaidxlint.engine.machine import Machine
from cudaidxlint.engine.program import holder_of, last_name
from cudaidxlint.engine.values import Argument, Class, Closure, Indirect, Num, Obj, Ptr, Value
from cudaidxlint.ir import nodes as ir
from cudaidxlint.ir.integers import I32, I64, U32, U64, limits
from cudaidxlint.limits import HIGHEST_RANK, MOST_ITEMS
from cudaidxlint.trace.flags import FOREIGN
from cudaidxlint.trace.hardware import MOST_BLOCKS_IN_A_CLUSTER, MOST_THREADS
from cudaidxlint.trace.imprecision import Reason

_PASSING = re.compile(
    r"forward|move|as_const|c?ref|proclaim_\w+|\w+_pointer_cast|\w*CHECK_NOTNULL|"
    r"__shfl(_sync)?|__builtin_expect|__builtin_amdgcn_read(first)?lane"
)
_TYPED_EXTREMES = {"u": U32, "ll": I64, "ull": U64}
_LOADING = re.compile(r"__ld(g|ca|cg|cs|lu|cv)|__builtin_nontemporal_load")
_BIT_COUNTS = re.compile(r"__(builtin_)?(popc|popcount|clz|ctz|ffs)(l|ll)?")
_ROUNDING = re.compile(r"(ceil|floor|trunc|round|sqrt)(f?)")
_TO_INTEGER = re.compile(r"__float2(u?)(int|ll)_r([zdun])")
_LAST_ERROR = re.compile(r"(cuda|hip)(Get|PeekAt)LastError")
_MAKE_VECTOR = re.compile(r"make_(u?)(int|longlong|long)([234])")
_LISTS = re.compile(r"^(vector|array|string|map|set)$|[lL]ist$|Ref$|Vector$|Array$|Dim$|Shape$")
"""Containers of tensors or of extents, whose length is no size of the data."""
_REGISTER = re.compile(r"__(?:builtin_amdgcn|nvvm_read_ptx_sreg)_(\w+)_([xyz])")
_REGISTERS = {
    **{"workitem_id": "threadIdx", "workgroup_size": "blockDim", "workgroup_id": "blockIdx"},
    **{"tid": "threadIdx", "ntid": "blockDim", "ctaid": "blockIdx", "nctaid": "gridDim"},
}
_GROUPS = {
    "this_thread_block": "thread_block",
    "this_grid": "grid_group",
    "this_cluster": "cluster_group",
    "tiled_partition": "tile",
}


def is_universal(name: str, count: int) -> bool:
    """Whether a function means the same wherever it is defined."""
    return name in ("min", "max") or (name in ("forward", "move") and count == 1)


def call(m: Machine, callee: ir.Global, args: Sequence[Argument], node: ir.Call) -> Value | None:
    name, span = last_name(callee.name), node.span
    if not args:
        return _without_arguments(m, callee, name)
    first = args[0].cell.value
    if name in ("min", "max", "umin", "umax", "llmin", "llmax", "ullmin", "ullmax", "clamp", "MIN", "MAX"):
        return _extreme(m, callee, name.lower(), args)
    if _PASSING.fullmatch(name):
        first = args[1].cell.value if name.endswith("_sync") and len(args) > 1 else first
        return fitting.settle(m, first) if isinstance(first, Num) and first.chain and name[0] == "_" else first
    if name in ("swap", "exchange") and len(args) == 2:
        (one, _), (other, where) = args
        m.state.write(one, memory.copy(conversions.stored(m, other.value, one.type, where), one.born))
        if name == "swap":
            m.state.write(other, memory.copy(first, other.born))
        return first
    if _LOADING.fullmatch(name) and isinstance(first, Ptr):
        memory.access(m, first, span)
        return memory.element(m, first.target, first.offset, m.site(span)).value
    if name.startswith("atomic") and m.launch and isinstance(first, Ptr):
        m.launch.draws_work |= m.statement.span != span and isinstance(memory.element_type(first.target.type), ir.Int)
        if name.startswith("atomicAdd") and len(args) == 2 and m.statement.span != span:
            return atomics.slot(m, first, args[1].cell.value, span)
    elif name in ("__umulhi", "__mulhi") and len(args) == 2:
        a, b = (fitting.settled(m, conversions.convert(m, c.value, U32, where)) for c, where in args)
        return fast_division.high_product(m, a, b, U32)
    elif name in ("__umul24", "__mul24") and len(args) == 2:
        return _product_of_24_bits(m, args, ir.Int(32, name == "__mul24"), span)
    elif _BIT_COUNTS.fullmatch(name):
        return Num(memory.opaque(m, I32, name, 0, 64), I32, 0, FOREIGN)
    elif name in ("abs", "labs", "llabs") and isinstance(first, Num) and isinstance(first.type, ir.Int):
        number = fitting.settle(m, first)
        negative = m.terms.make("sub", m.terms.zero, number.term)
        return Num(m.terms.make("max", number.term, negative), number.type, number.steps, number.flags)
    elif match := _ROUNDING.fullmatch(name):
        return _round(m, match[1], bool(match[2]), args[0])
    elif match := _TO_INTEGER.fullmatch(name):
        whole = _round(m, {"z": "trunc", "d": "floor", "u": "ceil", "n": "round"}[match[3]], True, args[0])
        return conversions.convert(m, whole, ir.Int(64 if match[2] == "ll" else 32, not match[1]), span)
    elif name in ("__fdividef", "fdividef") and len(args) == 2:
        x, y = (conversions.convert(m, cell.value, ir.Float(32), where) for cell, where in args)
        return (
            arithmetic.binary(m, "/", x, y, span, (args[0].span, args[1].span))
            if isinstance(x, Num) and isinstance(y, Num)
            else m.data
        )
    elif (
        name == "distance" and len(args) == 2 and isinstance(first, Ptr) and isinstance(last := args[1].cell.value, Ptr)
    ):
        return memory.distance(m, first, last, span)
    elif match := _MAKE_VECTOR.fullmatch(name):
        kind = ir.Int(32 if match[2] == "int" else 64, not match[1])
        vector = m.fresh(templates.DIM3 if name == "make_uint3" else Class(name[5:]), name[5:], "opaque")
        for axis, (cell, where) in zip("xyzw", args, strict=False):
            vector.cells[axis] = m.cell(conversions.stored(m, cell.value, kind, where), kind, axis)
        return vector
    elif name in ("make_pair", "make_tuple", "make_coord"):
        items = m.fresh(Class("tuple"), "tuple", "opaque")
        for at, (cell, where) in enumerate(args):
            item = items.cells[m.terms.const(at)] = m.cell(
                conversions.stored(m, cell.value, ir.AUTO, where), ir.UNKNOWN
            )
            if name == "make_pair":
                items.cells[("first", "second")[at % 2]] = item
        return items
    elif name == "get" and isinstance(first, Obj) and callee.args and isinstance(callee.args[0], ir.Const):
        m.referents = [memory.element(m, first, m.terms.const(callee.args[0].value), span)]
        return m.referents[0].value
    elif name in ("accumulate", "reduce") and len(args) >= 3:
        return _fold(m, args, span)
    elif name in _GROUPS:
        return m.fresh(Class(_GROUPS[name], templates.arguments(m, callee.args)), name, "opaque")
    return None


def _without_arguments(m: Machine, callee: ir.Global, name: str) -> Value | None:
    if name in _GROUPS:
        return m.fresh(Class(_GROUPS[name]), name, "opaque")
    if holder_of(callee) in _GROUPS.values():
        return _group(m, Class(holder_of(callee)), name, callee.span)
    if (register := _REGISTER.fullmatch(name)) and register[1] in _REGISTERS:
        return builtins.read(m, _REGISTERS[register[1]], "xyz".index(register[2]))
    if _LAST_ERROR.fullmatch(name):
        return builtins.last_error(m)
    if callee.owner is not None and name in ("max", "min", "lowest"):
        owner = templates.resolve(m, callee.owner)
        if isinstance(owner, Class) and owner.name == "numeric_limits" and owner.args:
            kind = owner.args[0]
            if isinstance(kind, ir.Int):
                return fitting.literal(m, limits(kind)[name == "max"], kind)
            if name == "max" and not isinstance(kind, ir.Float):
                return Num(m.terms.symbol("the type's maximum", "bounded", limits(I32)[1], limits(I64)[1]), None)
            return m.data
    return None


def _extreme(m: Machine, callee: ir.Global, name: str, args: Sequence[Argument]) -> Value | None:
    items = [(cell.value, where) for cell, where in args]
    if len(items) == 1 and isinstance(braced := items[0][0], Obj):
        items = [(cell.value, items[0][1]) for cell in braced.cells.values()]
    if len(items) < 2 or (not any(isinstance(value, Num) for value, _ in items) and m.launch):
        return None
    if any(value is m.data for value, _ in items):
        return m.data
    kind = templates.argument(m, callee.args[0]) if callee.args else _TYPED_EXTREMES.get(name[:-3])
    if isinstance(kind, ir.Int):
        items = [(conversions.convert(m, value, kind, where), where) for value, where in items]
    result, span = items[0]
    for at, (value, where) in enumerate(items[1:]):
        is_max = at == 0 if name == "clamp" else name.endswith("max")
        a, b = fitting.number_of(m, result), fitting.number_of(m, value)
        result = arithmetic.extreme(m, "max" if is_max else "min", a, b, (span, where))
    return result


def _product_of_24_bits(m: Machine, args: Sequence[Argument], kind: ir.Int, span: ir.Span) -> Value:
    factors = []
    for cell, where in args:
        word = fitting.settled(m, conversions.convert(m, cell.value, kind, where))
        factors.append(fitting.to_int(m, fitting.cut_to(m, word, kind._replace(bits=24), where), kind, where))
    return arithmetic.binary(m, "*", factors[0], factors[1], span, (args[0].span, args[1].span))


def _round(m: Machine, op: str, is_single: bool, arg: Argument) -> Value:
    value = arg.cell.value
    if not isinstance(value, Num):
        return m.data
    kind = ir.Float(32) if is_single else value.type if isinstance(value.type, ir.Float) else ir.Float(64)
    real = floating.to_float(m, value, kind, arg.span)
    if not isinstance(real, Num):
        return real
    term = real.term
    if op == "round":
        op, term = "floor", m.terms.make("fadd", term, m.terms.const(0.5), fold=False)
    term = m.terms.apply(op, term)
    if op == "sqrt" and kind.bits == 32:
        term = m.terms.apply("single", term)
    return Num(term, kind, real.steps, real.flags)


def _fold(m: Machine, args: Sequence[Argument], span: ir.Span) -> Value | None:
    """A fold has the type of its first value, however wide its elements are."""
    start, sequence = args[2].cell.value, args[0].cell.value
    if not isinstance(start, Num) or not isinstance(start.type, ir.Int) or not isinstance(sequence, Obj | Ptr):
        return None
    owner = sequence.target if isinstance(sequence, Ptr) else sequence
    element, name = memory.element_type(owner.type), args[0].cell.name or owner.origin.name
    is_wide = isinstance(element, ir.Int) and element.bits == 64 if len(args) == 3 else _adds_in_64_bits(m, args[3])
    if start.term is m.terms.zero and is_wide:
        total = memory.size(m, owner, "count", None, I64, f"the sum of {name}", m.site(span))
        return fitting.folded(m, total, start.type, args[2].span._replace(start=span.start), "+")
    if start.term is not m.terms.one or len(args) < 4:
        return None
    total = memory.size(m, owner, "count", None, I64, f"the product of {name}", m.site(span))
    return fitting.folded(m, total, start.type, args[2].span._replace(start=span.start))


def _adds_in_64_bits(m: Machine, operation: Argument) -> bool:
    """A lambda that takes the sum so far in 64 bits expects a large one."""
    closure = operation.cell.value
    params = closure.function.params if isinstance(closure, Closure) else ()
    kind = templates.resolve(m, params[0].type) if len(params) == 2 else None
    return isinstance(kind, ir.Int) and kind.bits == 64


def method(m: Machine, obj: Obj, name: str, args: Sequence[Argument], span: ir.Span) -> Value | None:
    """The methods of containers, and of cooperative groups."""
    kind = obj.type
    if isinstance(kind, Class) and (kind.name in _GROUPS.values() or kind.name == "thread_block_tile"):
        return _group(m, kind, name, span)
    if name in ("at", "front", "back") and len(args) == (name == "at"):
        last = len(obj.cells) - 1 if _is_written_out(obj) else -1
        at = fitting.settled(m, args[0].cell.value).term if args else m.terms.const(last if name == "back" else 0)
        m.referents = [memory.element(m, obj, at, m.site(span))]
        return m.referents[0].value
    if name in ("fill", "assign", "swap"):
        for changed in (obj, args[0].cell.value if args and name == "swap" else None):
            if isinstance(changed, Obj):
                forgetting.contents(m, changed, Reason.UNKNOWN_CALL)
    if name in ("push_back", "emplace_back") and len(args) == 1:
        cell, where = args[0]
        element = memory.element_type(kind)
        memory.store_anywhere(m, obj, conversions.stored(m, cell.value, element, where, obj.origin.name))
        return m.data
    if args:
        return None
    if name in ("begin", "cbegin") or (name == "data" and isinstance(kind, Class) and kind.name in ("vector", "array")):
        return Ptr(obj, m.terms.zero)
    if name == "size":
        if obj.origin.sizes:
            return memory.bounded(m, f"{obj.origin.name}.size()", 1, HIGHEST_RANK, None)
        if _is_written_out(obj):
            return fitting.literal(m, len(obj.cells), U64)
        element = memory.element_type(kind)
        if isinstance(element, ir.Float) or (isinstance(element, ir.Int) and element.bits < 32):
            return memory.size(m, obj, "count", None, U64, f"{obj.origin.name}.size()", m.site(span))
        if isinstance(kind, Class) and (not _LISTS.search(kind.name) or (kind.name == "array" and not kind.args)):
            return None
        known = obj.origin.made.get("size()")
        if known is None:
            length = memory.opaque(m, U64, f"{obj.origin.name}.size()", 0, m.options.max_elements)
            known = obj.origin.made["size()"] = Num(
                length, U64 if isinstance(kind, Class | Indirect) else None, 0, FOREIGN
            )
        return known
    return None


def _is_written_out(obj: Obj) -> bool:
    """Its elements stand between braces, and none was added. `vector<T>(n)` and `vector<T>(n, x)` look the same."""
    return obj.origin.is_list and memory.ANY_ELEMENT not in obj.cells and 2 < len(obj.cells) < MOST_ITEMS


def _group(m: Machine, kind: Class, name: str, span: ir.Span) -> Value | None:
    def operate(op: str, a: Num, b: Num) -> Num:
        return fitting.number_of(m, arithmetic.binary(m, op, a, b, span, (span, span)))

    def axes(builtin: str, width: ir.Int) -> list[Num]:
        return [fitting.to_int(m, builtins.read(m, builtin, axis), width, span) for axis in range(3)]

    def volume(builtin: str, width: ir.Int) -> Num:
        return reduce(lambda a, b: operate("*", a, b), axes(builtin, width))

    def rank(index: str, extent: str, width: ir.Int) -> Num:
        (x, y, z), (across, down, _) = axes(index, width), axes(extent, width)
        return operate("+", operate("*", operate("+", operate("*", z, down), y), across), x)

    def within_block(number: Num, most: int) -> Num:
        return Num(m.terms.within(number.term, 0, most), U32, 0, number.flags)

    if kind.name == "grid_group":
        blocks, threads = volume("gridDim", U64), volume("blockDim", U64)
        block = rank("blockIdx", "gridDim", U64)
        thread = operate("+", operate("*", block, threads), rank("threadIdx", "blockDim", U64))
        whole = operate("*", blocks, threads)
        return {
            "thread_rank": thread,
            "block_rank": block,
            "num_blocks": blocks,
            "size": whole,
            "num_threads": whole,
        }.get(name)
    if kind.name == "cluster_group":
        ranges = {"num_blocks": (1, MOST_BLOCKS_IN_A_CLUSTER), "block_rank": (0, MOST_BLOCKS_IN_A_CLUSTER - 1)}
        return memory.bounded(m, f"cluster.{name}()", *ranges[name], U32) if name in ranges else None
    vector = {
        "group_index": "blockIdx",
        "thread_index": "threadIdx",
        "group_dim": "blockDim",
        "dim_threads": "blockDim",
    }
    if name in vector:
        return builtins.read_vector(m, vector[name])
    if name not in ("thread_rank", "size", "num_threads", "meta_group_rank", "meta_group_size"):
        return None
    thread = within_block(rank("threadIdx", "blockDim", U64), MOST_THREADS - 1)
    threads = within_block(volume("blockDim", U64), MOST_THREADS)
    if kind.name == "thread_block":
        return thread if name == "thread_rank" else threads
    size = next((arg for arg in kind.args if isinstance(arg, Num)), None) or memory.bounded(m, "tile size", 1, 32, U32)
    if name in ("size", "num_threads"):
        return Num(size.term, U32)
    return operate("%" if name == "thread_rank" else "/", threads if name == "meta_group_size" else thread, size)
