"""Gives the entries of the library tables their meaning."""

from __future__ import annotations

from collections.abc import Sequence

from cudaidxlint.engine import conventions, dividers, fitting, memory, scans, syntax, templates
from cudaidxlint.engine.machine import Machine
from cudaidxlint.engine.program import holder_of, last_name, owners_of
from cudaidxlint.engine.values import Argument, Class, CType, Num, Obj, Ptr, Value, symbol_of
from cudaidxlint.ir import nodes as ir
from cudaidxlint.ir.integers import BOOL, I32, I64, limits
from cudaidxlint.limits import LARGEST_ALLOCATION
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
        return dividers.function(m, divider, args[0], span)
    allocation = library.find(AllocationEntry, name, owners, len(args))
    if allocation := allocation or library.find(AllocationEntry, holder_of(callee)):
        _note_ranges(m, name, args, span)
        if allocation.sizes:
            given = m.run_handed(m, name, args, span) if m.run_handed and not m.launch else args
            return _allocate(m, name, allocation, given, span)
    return _call(m, name, owners, None, args, span, result) or conventions.rounded_up(m, name, args, result)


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


def method(m: Machine, name: str, obj: Obj, args: Sequence[Argument], span: ir.Span, result: CType) -> Value | None:
    if known := dividers.method(m, name, obj, args, span):
        return known
    return _call(m, name, _classes(m, obj.type), obj, args, span, result) if name in m.library.rows else None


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
    at = fitting.settled(m, args[0].cell.value).term if args else None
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
    return fitting.settle(m, fitting.to_int(m, number, kind, span)) if isinstance(number.type, ir.Int) else number


def construct(m: Machine, kind: Class, args: Sequence[Argument], span: ir.Span) -> Value | None:
    if allocation := m.library.find(AllocationEntry, kind.name):
        _allocate(m, kind.name, allocation, args, span)
        return m.fresh(kind, f"{kind.name}(…)", "opaque")
    return dividers.construct(m, kind, args)
