"""Gives the entries of the library tables their meaning."""

from __future__ import annotations

import re
from collections.abc import Sequence

from cudaidxlint.engine import arithmetic, conversions, memory, scans, syntax, templates
from cudaidxlint.engine.machine import Machine
from cudaidxlint.engine.program import holder_of, last_name, owners_of
from cudaidxlint.engine.values import Argument, Class, CType, Num, Obj, Ptr, Value, symbol_of
from cudaidxlint.ir import nodes as ir
from cudaidxlint.ir.integers import BOOL, I32, I64, U32, limits, spell
from cudaidxlint.limits import LARGEST_ALLOCATION
from cudaidxlint.trace.flags import FOREIGN
from cudaidxlint.workspace.library import (
    AccessorEntry,
    AllocationEntry,
    BoundedEntry,
    DividerEntry,
    PredicateEntry,
    SameShapeEntry,
    SizeEntry,
    is_of_the_runtime,
)

_DIVISOR = "divisor"
_GIVES_ITS_TYPE = re.compile(
    r"item|as|to|cast|value|\w*(?:attr|attribute|argument|option)(?:ordefault)?", re.IGNORECASE
)
_ROUNDS_UP = re.compile(
    "[a-z]*?(?:(?P<quotient>ceildiv(?:ide)?|cdiv|div(?:ide)?(?:up|ceil|round(?:ing)?up(?:safe)?))|roundup(?:safe)?|alignup)"
)


def overrides(m: Machine, definition: ir.Function, count: int) -> bool:
    """A visible definition outranks the tables, unless it is the one that they describe and we could not follow it.

    That is one which asks the device, or which folds over an array of sizes.
    """
    if definition.name not in m.library.rows:
        return False
    use = (definition.name, definition.scope.split("::"), count)
    if m.library.find(BoundedEntry, *use):
        return not all(isinstance(each, ir.Return) and isinstance(each.value, ir.Const) for each in definition.body)
    is_listed = m.library.find(SizeEntry, *use) or m.library.find(PredicateEntry, *use)
    return bool(is_listed and m.program.derived(definition, syntax.traits).has_loop)


def label(m: Machine, name: str, obj: Obj, args: Sequence[Argument], result: Value) -> Value:
    """Where a visible getter just reads a field, the table still tells which kind of size that is."""
    entry, symbol = m.library.find(SizeEntry, name, _classes(m, obj.type), len(args)), symbol_of(result)
    if entry and symbol and symbol.kind == "input" and (args or entry.kind == "count"):
        symbol.kind = "count" if entry.kind == "part" else entry.kind
    return result


def function(m: Machine, node: ir.Call, callee: ir.Global, args: Sequence[Argument], result: CType) -> Value | None:
    library, name, owners, span = m.library, last_name(callee.name), owners_of(callee), node.span
    if name.endswith("DeviceGetAttribute") and len(args) == len(node.args) == 3:
        return _attribute(m, node.args[-2], args, span)
    if (divider := library.find(DividerEntry, name, owners, len(args))) and not divider.methods and args:
        return arithmetic.divide_fast(m, _word(m, args[0]), None, divider.max, m.site(span))
    allocation = library.find(AllocationEntry, name, owners, len(args))
    if allocation := allocation or library.find(AllocationEntry, holder_of(callee)):
        m.record.allocates = True
        _note_ranges(m, name, args, span)
        if allocation.sizes:
            given = m.run_handed(m, name, args, span) if m.run_handed and not m.launch else args
            return _allocate(m, name, allocation, given, span)
    return _call(m, name, owners, None, args, span, result) or _rounded_by_name(m, name, args, result)


def _note_ranges(m: Machine, name: str, args: Sequence[Argument], span: ir.Span) -> None:
    """The second of two pointers into one buffer gives an algorithm its count. A prefix sum may take a number."""
    values = [arg.cell.value for arg in args]
    for first, last, count in zip(values, values[1:], (*values[2:], None), strict=False):
        if m.launch or not (isinstance(first, Ptr) and isinstance(last, Ptr)):
            continue
        for offset, where in last.pending if first.target is last.target else ():
            m.use(offset, "allocation", where)
        if name.endswith("clusiveSum") and isinstance(count, Num):
            end = Ptr(first.target, m.terms.make("add", first.offset, count.term))
            scans.scan(m, [Argument(m.temporary(each), span) for each in (first, end, last)], span)


def _rounded_by_name(m: Machine, name: str, args: Sequence[Argument], result: CType) -> Value | None:
    """An unseen helper that is named like a division which rounds up. It is taken to be right, so it has no step."""
    found = _ROUNDS_UP.fullmatch(name.replace("_", "").lower())
    values = [arg.cell.value for arg in args]
    if not found or len(values) != 2 or not all(isinstance(value, Num | Obj) for value in values):
        return None
    terms, (size, unit) = m.terms, (arithmetic.settled(m, value) for value in values)
    if isinstance(size.type, ir.Float) or isinstance(unit.type, ir.Float) or unit.term.hi < 1:
        return None
    divisor = terms.within(unit.term, 1, unit.term.hi)
    term = terms.make("div", terms.make("add", size.term, terms.make("sub", divisor, terms.one)), divisor)
    term = term if found["quotient"] else terms.make("mul", term, divisor)
    kind = (
        result
        if isinstance(result, ir.Int)
        else size.type
        if size.type == unit.type or unit.term.op == "const"
        else None
    )
    if isinstance(kind, ir.Int):
        term = terms.within(term, *limits(kind))
    return Num(term, kind, size.steps | unit.steps, size.flags | unit.flags)


def method(m: Machine, name: str, obj: Obj, args: Sequence[Argument], span: ir.Span, result: CType) -> Value | None:
    if isinstance(obj.type, Class) and (divider := _divider(m, obj.type)) and args:
        if name in divider.dividend_last:
            return _divide_into(m, obj, divider, args, span)
        if name in divider.methods:
            return _divide_method(m, name, obj, divider, args, span)
    return _call(m, name, _classes(m, obj.type), obj, args, span, result) if name in m.library.rows else None


def asked_type(m: Machine, callee: ir.Member) -> ir.Int | None:
    """An unseen `item<T>()` or `attribute<T>(name)` gives a `T`."""
    if len(callee.args) != 1 or not _GIVES_ITS_TYPE.fullmatch(callee.name):
        return None
    kind = templates.argument(m, callee.args[0])
    return kind if isinstance(kind, ir.Int) else None


def _classes(m: Machine, kind: CType) -> list[str]:
    """A class with its bases, and what it wraps, as an optional or a smart pointer does."""
    if not isinstance(kind, Class):
        return []
    bases = (base for each in templates.lineage(m, kind) for base in (each.record.bases if each.record else ()))
    wrapped = (arg.name for arg in kind.args if isinstance(arg, Class) and not kind.record)
    return [kind.name, *(last_name(base.name) for base in bases if isinstance(base, ir.Named)), *wrapped]


def _call(
    m: Machine, name: str, owners: list[str], obj: Obj | None, args: Sequence[Argument], span: ir.Span, result: CType
) -> Value | None:
    library, use = m.library, (name, owners, len(args))
    if allocation := library.find(AllocationEntry, *use):
        if obj and name.lower().startswith("resize"):
            return _resize(m, obj, args, span)
        return _allocate(m, name, allocation, args, span)
    if limit := library.find(BoundedEntry, *use):
        if limit.argument is not None:
            return _give(m, name, limit, args[limit.argument :], span)
        if limit.axes:
            return memory.library_value(m, obj or m.unknown(), name, name, result, span, is_field=False)
        return memory.listed(m, f"{obj.origin.name}.{name}()" if obj else f"{name}()", limit, result)
    is_method = obj is not None
    if obj is None and args:
        first = args[0].cell.value
        if isinstance(first, Ptr):
            first = memory.element(m, first.target, first.offset, span).value
        obj, args = (first, args[1:]) if isinstance(first, Obj) else (None, args)
    if obj is None or obj is m.data:
        return None
    if library.find(SameShapeEntry, *use) is not None and not isinstance(result, ir.Int):
        twin = m.fresh(obj.type, obj.origin.name, obj.origin.source, obj.origin.span)
        twin.origin.shape, twin.origin.root = memory.shape_of(obj), obj.origin.root
        return twin
    if accessor := library.find(AccessorEntry, *use):
        return _accessor(m, name, obj, accessor.bits, span)
    if predicate := library.find(PredicateEntry, *use):
        return _fits(m, obj, predicate.max, span)
    entry = library.find(SizeEntry, *use)
    if entry is None:
        return None
    text = f"{obj.origin.name}.{name}(%s)" if is_method else f"{name}({obj.origin.name}%s)"
    if entry.array and not args:
        return memory.library_value(m, obj, name, text.replace("%s", ""), ir.UNKNOWN, m.site(span), is_field=False)
    if entry.kind in ("axis", "stride") and not args:
        return None
    at = arithmetic.settled(m, args[0].cell.value).term if args else None
    accessor = library.accessor.get(obj.type.name) if isinstance(obj.type, Class) else None
    kind = result if isinstance(result, ir.Int) else ir.Int(accessor.bits if accessor else entry.bits, entry.signed)
    shown = "" if at is None else str(at.lo) if at.op == "const" else "…"
    if entry.kind == "part":
        return memory.size(m, obj, "count", (name, at), kind, text.replace("%s", shown), m.site(span))
    return memory.size(m, obj, entry.kind, at, kind, text.replace("%s", shown), m.site(span))


def _attribute(m: Machine, asked: ir.Expr, args: Sequence[Argument], span: ir.Span) -> Value | None:
    """The table knows each attribute by its enumerator, which therefore stands for the attribute's value."""
    symbol = symbol_of(args[1].cell.value)
    name = last_name(asked.name) if isinstance(asked, ir.Global) else ""
    name = symbol.name if symbol and name not in m.library.bounded else name
    limit = m.library.bounded.get(name)
    return _give(m, name, limit, args, span) if limit else None


def _give(m: Machine, name: str, limit: BoundedEntry, args: Sequence[Argument], span: ir.Span) -> Value | None:
    """Writes a bounded value through the first of the arguments."""
    pointer = args[0].cell.value if args else None
    if not isinstance(pointer, Ptr):
        return None
    cell = memory.element(m, pointer.target, pointer.offset, span)
    known = memory.listed(m, name, limit)
    own = m.terms.symbol(cell.name or name, "bounded", limit.min, known.term.hi) if known.term.symbols else known.term
    m.state.write(cell, Num(own, known.type))
    return m.unknown()


def _accessor(m: Machine, name: str, tensor: Obj, bits: int, span: ir.Span) -> Value:
    view = m.fresh(Class(name), tensor.origin.name, "memory", tensor.origin.span)
    view.origin.shape, view.origin.root = memory.shape_of(tensor), tensor.origin.root
    if bits == 32:
        count = memory.size(m, tensor, "count", None, I64, f"the count of {tensor.origin.name}", m.site(span))
        m.state.assume(m.terms.make("le", count.term, m.terms.const(limits(I32)[1])), None)
    return view


def _fits(m: Machine, tensor: Obj, most: int, span: ir.Span) -> Value:
    """We follow the count. That the offsets fit too is a condition that we cannot model."""
    terms = m.terms
    count = memory.size(m, tensor, "count", None, ir.Int(64, True), f"the count of {tensor.origin.name}", m.site(span))
    offsets = terms.symbol("offsets fit", "flag", 0, 1)
    offsets.depends, offsets.spares = tensor.origin.root, memory.shape_of(tensor).facts
    return Num(terms.both(terms.make("le", count.term, terms.const(most)), offsets), BOOL)


def _allocate(m: Machine, name: str, entry: AllocationEntry, args: Sequence[Argument], span: ir.Span) -> Obj:
    m.record.calls_the_runtime |= is_of_the_runtime(name)
    result = m.fresh(ir.UNKNOWN, f"{name}(…)", "opaque", m.site(span))
    for at, (cell, where) in enumerate(args):
        value = cell.value
        if isinstance(value, Ptr):
            memory.access(m, value, where)
        is_list = isinstance(value, Obj) and value.origin.is_list
        items = [item.value for item in value.cells.values()] if isinstance(value, Obj) and is_list else [value]
        kind = I32 if entry.int_from is not None and at >= entry.int_from else I64
        sizes = [_as(m, item, kind, where) for item in items if isinstance(item, Num)]
        for size in sizes:
            m.use(size, "allocation", where)
        if len(sizes) == 1 and not is_list and "alloc" in name.lower() and is_of_the_runtime(name):
            # What follows runs only if it has succeeded.
            most = max(LARGEST_ALLOCATION, m.options.max_elements)
            fits = m.terms.make("le", sizes[0].term, m.terms.const(most))
            m.state.assume(fits if fits.hi else m.terms.one, None, "example")
        if is_list and at == 0 and len(sizes) == len(items):
            shape, count = memory.shape_of(result), m.terms.one
            for axis, size in enumerate(sizes):
                shape.sizes["axis", m.terms.const(axis)] = shape.sizes["axis", m.terms.const(axis - len(sizes))] = (
                    size.term
                )
                count = m.terms.make("mul", count, size.term)
            shape.sizes["count", None] = count
    return result


def _resize(m: Machine, tensor: Obj, args: Sequence[Argument], span: ir.Span) -> Value:
    """The tensor's sizes are no longer its caller's. They are those given, or else new."""
    result = _allocate(m, "resize", AllocationEntry(), args, span)
    given = args[0].cell.value if args else None
    if isinstance(given, Obj) and given.origin.sizes:
        tensor.origin.shape = given.origin.shape
    elif tensor.origin.source != "outside":
        tensor.origin.shape = shape = memory.shape_of(result)
        # Extents that were merely copied from somewhere are as free as the original's.
        shape.is_derived = not isinstance(given, Obj) or given.origin.is_list or bool(given.origin.depends)
    return result


def _as(m: Machine, number: Num, kind: ir.Int, span: ir.Span) -> Num:
    return arithmetic.settle(m, arithmetic.to_int(m, number, kind, span)) if isinstance(number.type, ir.Int) else number


def _divider(m: Machine, kind: Class) -> DividerEntry | None:
    return m.library.divider.get(kind.name) if kind.record is None else None


def construct(m: Machine, kind: Class, args: Sequence[Argument], span: ir.Span) -> Value | None:
    if allocation := m.library.find(AllocationEntry, kind.name):
        _allocate(m, kind.name, allocation, args, span)
        return m.fresh(kind, f"{kind.name}(…)", "opaque")
    if (divider := _divider(m, kind)) and args:
        obj = m.fresh(kind, kind.name, "opaque")
        divisor = _word(m, args[0]) if _is_narrow(kind, divider) else arithmetic.settled(m, args[0].cell.value)
        m.use(divisor, "divider", args[0].span)
        obj.cells[_DIVISOR] = m.cell(divisor, ir.UNKNOWN)
        return obj
    return None


def _is_narrow(kind: Class, divider: DividerEntry) -> bool:
    if not kind.args:
        return True
    return isinstance(kind.args[0], ir.Int) and spell(kind.args[0]) not in divider.exact_for


def _word(m: Machine, arg: Argument) -> Num:
    return arithmetic.settled(m, conversions.convert(m, arg.cell.value, U32, arg.span))


def _divide(m: Machine, obj: Obj, divider: DividerEntry, arg: Argument, span: ir.Span) -> tuple[Num, Num]:
    assert isinstance(obj.type, Class)
    terms = m.terms
    divisor = terms.within(arithmetic.settled(m, memory.field(m, obj, _DIVISOR).value).term, 1, 1 << 63)
    if _is_narrow(obj.type, divider):
        dividend = _word(m, arg)
        quotient = arithmetic.divide_fast(m, dividend, divisor, divider.max, m.site(span))
    else:
        dividend = arithmetic.settled(m, arg.cell.value)
        quotient = Num(terms.make("div", dividend.term, divisor), dividend.type, dividend.steps, FOREIGN)
    return quotient, Num(terms.make("mod", dividend.term, divisor), quotient.type, dividend.steps, FOREIGN)


def _write(m: Machine, places: Sequence[Argument], parts: Sequence[Num]) -> None:
    for (cell, where), part in zip(places, parts, strict=False):
        if isinstance(cell.value, Ptr):
            cell = memory.element(m, cell.value.target, cell.value.offset, where)
        m.state.write(cell, conversions.stored(m, part, cell.type, where))


def _divide_into(m: Machine, obj: Obj, divider: DividerEntry, args: Sequence[Argument], span: ir.Span) -> Value:
    """With one place it is the remainder's, and the quotient is the result. With none, both are."""
    if len(args) == 1:
        return _divide_method(m, "divmod", obj, divider, args, span).cells["val"].value  # type: ignore[union-attr]
    quotient, remainder = _divide(m, obj, divider, args[-1], span)
    _write(m, args[-2::-1], (remainder, quotient))
    return quotient


def _divide_method(
    m: Machine, name: str, obj: Obj, divider: DividerEntry, args: Sequence[Argument], span: ir.Span
) -> Value:
    quotient, remainder = _divide(m, obj, divider, args[0], span)
    _write(m, args[1:], (quotient, remainder))
    lowered = name.lower()
    if "div" in lowered and "mod" in lowered:
        both = m.unknown(name)
        pair = both.cells["val"] = m.cell(m.unknown(name), ir.UNKNOWN)
        assert isinstance(pair.value, Obj)
        for at, (key, part) in enumerate((("div", quotient), ("mod", remainder))):
            both.cells[key] = pair.value.cells[m.terms.const(at)] = m.cell(part, ir.UNKNOWN)
        return both
    return quotient if "div" in lowered else remainder


def divide_by(m: Machine, op: str, dividend: Value, obj: Obj, span: ir.Span, where: ir.Span) -> Value | None:
    """`n / divider` and `n % divider`."""
    divider = _divider(m, obj.type) if isinstance(obj.type, Class) else None
    if divider is None:
        return None
    return _divide(m, obj, divider, Argument(m.cell(dividend, ir.UNKNOWN), where), span)[op == "%"]
