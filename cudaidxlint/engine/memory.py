"""Objects and pointers. What the code has not written is made up on first use, as symbols."""

from __future__ import annotations

from collections.abc import Iterable

from cudaidxlint.engine import assumptions
from cudaidxlint.engine.machine import Machine
from cudaidxlint.engine.templates import DIM3, inside, lineage, resolve
from cudaidxlint.engine.values import (
    Cell,
    Class,
    Closure,
    CType,
    Either,
    Indirect,
    Num,
    Obj,
    Origin,
    Overloads,
    Ptr,
    Shape,
    Value,
    symbol_of,
)
from cudaidxlint.ir.integers import BOOL, I32, U32, limits
from cudaidxlint.ir.nodes import UNKNOWN, Float, Int, Span, Special
from cudaidxlint.limits import HIGHEST_RANK, LARGEST_TILE, MOST_CASES, MOST_CHOICES, MOST_ITEMS, MOST_OFFSETS, SMALL
from cudaidxlint.solver.terms import Kind, Symbol, Term
from cudaidxlint.trace.flags import FOREIGN
from cudaidxlint.trace.hardware import MOST_BLOCKS
from cudaidxlint.trace.imprecision import Reason
from cudaidxlint.workspace.library import BoundedEntry

ANY_ELEMENT = "*"
_VECTORS = {
    f"{sign}{name}{length}": Int(bits, not sign)
    for sign in ("", "u")
    for name, bits in (("int", 32), ("long", 64), ("longlong", 64))
    for length in "234"
}
_KINDS: dict[str, Kind] = {"outside": "input", "memory": "load", "opaque": "opaque"}


def initial(m: Machine, kind: CType, origin: Origin, born: int) -> Value:
    """The value of something that the code has not written."""
    if isinstance(kind, Int):
        return unwritten_number(m, kind, origin)
    if isinstance(kind, Float):
        return m.data
    if isinstance(kind, Class) and kind.most is not None and kind.most < SMALL and origin.source != "zero":
        return Num(m.terms.symbol(origin.name, "bounded", 0, max(kind.most, 1), origin.span), I32, 0, FOREIGN)
    if isinstance(kind, Indirect) and not kind.array:
        return Ptr(Obj(kind, behind(m, origin), 0), m.terms.zero)
    return Obj(kind, origin, born)


def behind(m: Machine, pointer: Origin) -> Origin:
    """The memory that a pointer of unknown value points to. It holds data, wherever the pointer came from."""
    if pointer.source in ("outside", "memory"):
        return pointer
    return Origin(pointer.name, "memory", pointer.span, pointer.root)


def unwritten_number(m: Machine, kind: Int | None, origin: Origin) -> Num:
    if origin.source == "zero":
        return Num(m.terms.zero, kind)
    if kind == BOOL:
        symbol = m.terms.symbol(origin.name, "flag", 0, 1, origin.span)
    elif origin.source == "constant":
        return Num(m.terms.symbol(origin.name, "constant", 0, LARGEST_TILE), kind)
    else:
        most = min(limits(kind)[1], m.options.max_elements) if kind else m.options.max_elements
        symbol = m.terms.symbol(origin.name, _KINDS[origin.source], 0, most, origin.span)
    symbol.wraps, symbol.root, symbol.depends, symbol.hints = kind, origin.root, origin.depends, origin.hints
    if symbol.kind == "opaque":
        m.record.blur(symbol, origin.reason, origin.span or m.statement.span)
    assumptions.apply_to_symbol(m, symbol)
    return Num(symbol, kind, 0, FOREIGN)


def opaque(
    m: Machine,
    kind: Int | None,
    name: str,
    lo: int | None = None,
    hi: int | None = None,
    reason: Reason = Reason.UNKNOWN_VALUE,
) -> Symbol:
    least, most = limits(kind or Int(64, True))
    symbol = m.terms.symbol(
        name,
        "flag" if kind == BOOL else "opaque",
        least if lo is None else max(lo, least),
        most if hi is None else min(hi, most),
    )
    symbol.wraps = kind
    m.record.blur(symbol, reason, m.statement.span)
    return symbol


def forget(m: Machine, cell: Cell, reason: Reason, likely: Value | None = None) -> None:
    """The cell may now hold anything. `likely` is a value that it can really have, and that a witness may use."""
    old = cell.value
    if not isinstance(old, Num):
        if isinstance(old, Obj) and old is not m.data and old.origin.source not in ("outside", "memory"):
            origin = _child(old.origin, old.origin.name, None)
            origin.source, origin.reason = "opaque", reason
            m.state.write(cell, Obj(old.type, origin, cell.born))
    elif isinstance(old.type, Float):
        m.state.write(cell, m.data)
    else:
        least = None if old.type and old.term.lo < 0 else 0
        symbol = opaque(m, old.type, cell.name, least, max(m.options.max_elements, int(old.term.hi)), reason)
        value: Value = Num(symbol, old.type, 0, old.flags | FOREIGN)
        if isinstance(likely, Num):
            value = merge(m, m.terms.symbol("as first seen", "flag", 0, 1), likely, value)
        m.state.write(cell, value)


def _child(parent: Origin, name: str, span: Span | None) -> Origin:
    origin = Origin(name, parent.source, span or parent.span, parent.root)
    origin.depends, origin.hints, origin.fast = parent.depends, parent.hints, parent.fast
    origin.reason = parent.reason
    return origin


def field_type(m: Machine, kind: CType, name: str) -> CType | None:
    if kind is DIM3:
        return U32
    if isinstance(kind, Class) and kind.name in _VECTORS and name in ("x", "y", "z", "w"):
        return _VECTORS[kind.name]
    if isinstance(kind, Class):
        for owner in lineage(m, kind):
            for declared in owner.record.fields if owner.record else ():
                if declared.name == name:
                    with inside(m, owner.scope):
                        return resolve(m, declared.type)
    return None


def field(m: Machine, obj: Obj, name: str, hint: CType = UNKNOWN, span: Span | None = None) -> Cell:
    cell = obj.cells.get(name)
    if cell is None:
        kind = field_type(m, obj.type, name) or hint
        kind = hint if kind == UNKNOWN else kind
        value = obj.origin.made.get(name)
        if value is None:
            value = obj.origin.made[name] = _unwritten_field(m, obj, name, kind, span)
        cell = obj.cells[name] = Cell(copy(value, obj.born), kind, obj.born, name)
    return cell


def _unwritten_field(m: Machine, obj: Obj, name: str, kind: CType, span: Span | None) -> Value:
    origin = obj.origin
    if origin.merged:
        condition, first, second = origin.merged
        return merge(m, condition, field(m, first, name, kind, span).value, field(m, second, name, kind, span).value)
    label = f"{origin.name}.{name}" if origin.name != "this" else name
    if obj.type is DIM3 and origin.source == "outside" and not m.launch:
        # Whoever made it chose a legal launch.
        return Num(m.terms.symbol(label, "grid", 1, MOST_BLOCKS[name != "x"]), U32, 0, FOREIGN)
    if origin.source != "zero" and (known := library_value(m, obj, name, label, kind, span, is_field=True)):
        return known
    value = initial(m, kind, _child(origin, label, span), obj.born)
    record, symbol = obj.type.record if isinstance(obj.type, Class) else None, symbol_of(value)
    if record and name in record.sealed and symbol and symbol.kind == "input" and m.limit_of_field:
        most = m.limit_of_field(m, record, name)
        symbol.hi = symbol.hi if most is None else max(symbol.lo, min(symbol.hi, most))
    return value


def library_value(
    m: Machine, obj: Obj, name: str, label: str, kind: CType, span: Span | None, *, is_field: bool
) -> Value | None:
    """A device attribute, or a tensor's array of sizes, that a library table knows by name."""
    if limit := m.library.find(BoundedEntry, name, (), None if is_field else 0):
        if limit.axes:
            return _per_axis(m, name, limit.axes, Int(limit.bits, limit.signed))
        if not is_field or not isinstance(kind, Indirect | Float):
            return listed(m, name, limit, kind)
    elif (entry := m.library.size.get(name)) and entry.array and not isinstance(kind, Int | Float):
        element = kind.to if isinstance(kind, Indirect) else None
        if isinstance(element, Indirect) or (isinstance(element, Int) and m.launch):
            return None
        sizes = Obj(kind, _child(obj.origin, label, span), obj.born)
        sizes.origin.shape = shape_of(obj)
        sizes.origin.sizes = (
            "count" if entry.kind == "part" else entry.kind,
            element if isinstance(element, Int) else Int(entry.bits, entry.signed),
            entry.innermost_first,
        )
        return sizes
    return None


def _per_axis(m: Machine, name: str, values: tuple[int, ...], kind: Int) -> Obj:
    array = m.fresh(Indirect(kind, array=True), name, "opaque")
    array.origin.fast = True
    array.cells = {m.terms.const(at): m.cell(Num(m.terms.const(value), kind), kind) for at, value in enumerate(values)}
    return array


def listed(m: Machine, name: str, limit: BoundedEntry, kind: CType = UNKNOWN) -> Num:
    most = limit.hip_max if limit.hip_max is not None and "hip" in m.options.targets else limit.max
    return bounded(m, name, limit.min, most, kind if isinstance(kind, Int) else Int(limit.bits, limit.signed))


def bounded(m: Machine, name: str, lo: int, hi: int, kind: Int | None) -> Num:
    key = ("bounded", name, lo, hi)
    if key not in m.memo:
        m.memo[key] = m.terms.const(lo) if lo == hi else m.terms.symbol(name, "bounded", lo, hi)
    return Num(m.memo[key], kind)


def shape_of(obj: Obj) -> Shape:
    obj.origin.shape = obj.origin.shape or Shape()
    return obj.origin.shape


def size(m: Machine, obj: Obj, what: Kind, at: object, kind: Int, label: str, span: Span | None) -> Num:
    """A size of a tensor. Its axes multiply to at most its count."""
    shape = shape_of(obj)
    term = shape.sizes.get((what, at))
    if term is None:
        most = min(limits(kind)[1], m.options.max_elements)
        term = shape.sizes[what, at] = symbol = m.terms.symbol(
            label, "opaque" if shape.is_derived else what, int(what == "axis"), most, span
        )
        symbol.wraps, symbol.root = kind, obj.origin.root
        if isinstance(at, Term) and at.op == "const":
            symbol.position = -1 - at.lo if obj.origin.sizes and obj.origin.sizes[2] else at.lo
        if what == "axis" or at is None:
            symbol.facts = shape.facts
            _relate(m, shape)
        assumptions.apply_to_symbol(m, symbol)
    return Num(m.terms.within(term, 0, limits(kind)[1]), kind, 0, FOREIGN)


def _relate(m: Machine, shape: Shape) -> None:
    count = shape.sizes.get(("count", None))
    if count is None:
        return
    products: dict[object, Term] = {}
    for (what, at), axis in shape.sizes.items():
        if what == "axis" and isinstance(at, Term):
            # An axis counted from the end may be one that was also counted from the start.
            group = (at.lo < 0) if at.op == "const" else at
            products[group] = m.terms.make("mul", products.get(group, m.terms.one), axis)
    shape.facts[:] = [m.terms.make("le", product, count) for product in products.values()]


def element(m: Machine, obj: Obj, at: Term, span: Span | None) -> Cell:
    if obj is m.data:
        return m.temporary(m.data)
    cell = obj.cells.get(at) if at.op == "const" else None
    if cell is not None:
        return cell
    origin = obj.origin
    kind = element_type(obj.type)
    label = f"{origin.name}[{at.lo if at.op == 'const' else at.name if isinstance(at, Symbol) else '…'}]"
    if ANY_ELEMENT in obj.cells:
        return m.temporary(obj.cells[ANY_ELEMENT].value, kind)
    if origin.sizes:
        return m.temporary(size(m, obj, origin.sizes[0], at, origin.sizes[1], label, span), kind)
    if isinstance(kind, Float):
        return m.temporary(m.data, kind)
    if origin.is_list and (functions := [c.value for c in obj.cells.values() if isinstance(c.value, Overloads)]):
        last: Value = functions.pop()
        for other in functions[: MOST_CASES - 1]:
            last = Either(m.terms.symbol("entry", "flag", 0, 1), other, last)
        return m.temporary(last)
    if at.op != "const" and origin.source == "opaque" and isinstance(kind, Indirect) and kind.array:
        # One row stands for all those at positions that we do not know, so what a loop stored there is found again.
        at = m.memo.get("any row") or m.memo.setdefault("any row", m.terms.symbol("row", "opaque", 0, 1))
        if at in obj.cells:
            return obj.cells[at]
    if at.op != "const" and origin.is_list and (entry := _one_of_the_constants(m, obj, label, at)):
        return m.temporary(entry, kind)
    written = [cell.value for cell in obj.cells.values() if isinstance(cell.value, Num) and cell.value.steps]
    if written and at.op != "const":
        return m.temporary(_any_of(m, written), kind)
    value = origin.made.get(at)
    if value is None:
        child = _child(origin, origin.name if isinstance(kind, Class) and at is m.terms.zero else label, span)
        if (origin.source == "zero" and at.op != "const" and obj.cells) or (
            is_cache(obj) and isinstance(kind, Int | Special)
        ):
            child.source = "opaque"
        elif origin.source == "outside" and m.launch and (_is_pointer(obj.type) or not _uniform(m, at)):
            child.source = "memory"
        value = origin.made[at] = initial(m, kind, child, obj.born)
    cell = Cell(copy(value, obj.born), kind, obj.born, label)
    if at.op == "const" or isinstance(value, Obj):
        cell = obj.cells.setdefault(at, cell)
    return cell


def is_cache(obj: Obj) -> bool:
    """A map holds what the program has worked out before, such as an occupancy, and no size from outside."""
    return isinstance(obj.type, Class) and obj.type.record is None and obj.type.name.lower().endswith("map")


def _one_of_the_constants(m: Machine, table: Obj, name: str, at: Term) -> Num | None:
    """An entry of a table that the code writes out, and does not use to gather sums."""
    entries = [cell.value for cell in table.cells.values()]
    values = [int(entry.term.lo) for entry in entries if isinstance(entry, Num) and entry.term.op == "const"]
    kind = element_type(table.type)
    if not (1 < len(values) == len(entries) < MOST_ITEMS and isinstance(kind, Int) and min(values) < max(values)):
        return None
    known = table.origin.made.setdefault(at, Num(m.terms.symbol(name, "bounded", min(values), max(values)), kind))
    return known if isinstance(known, Num) else None


def _any_of(m: Machine, numbers: list[Num]) -> Value:
    """One of the elements of an array, at a position that we do not know."""
    most = max(number.term.hi for number in numbers)
    kind = numbers[0].type if isinstance(numbers[0].type, Int) else None
    value: Value = Num(opaque(m, kind, "element"), kind, 0, FOREIGN)
    for number in [number for number in numbers if number.term.hi == most][:3]:
        value = merge(m, m.terms.symbol("element", "flag", 0, 1), number, value)
    return value


def _is_pointer(kind: CType) -> bool:
    return not (isinstance(kind, Indirect) and kind.array)


def _uniform(m: Machine, at: Term) -> bool:
    return not any(symbol.kind in ("block", "thread") for symbol in m.terms.members(at.symbols))


def element_type(kind: CType) -> CType:
    if isinstance(kind, Indirect):
        return kind.to
    if isinstance(kind, Class) and kind.record is None and kind.args:
        first = kind.args[0]
        rank = next((arg.term.lo for arg in kind.args if isinstance(arg, Num)), 1)
        if isinstance(first, Int | Float | Class | Indirect) and (rank == 1 or kind.name.lower() == "array"):
            return first
        if isinstance(first, Int) and "accessor" in kind.name.lower() and 1 < rank <= HIGHEST_RANK:
            row: CType = first
            for _ in range(int(rank) - 1):
                row = Indirect(row, array=True)
            return row
    return UNKNOWN


def store_anywhere(m: Machine, obj: Obj, value: Value) -> None:
    """A write at an unknown position: any element may now hold the value."""
    if obj is m.data:
        return
    cell = obj.cells.get(ANY_ELEMENT)
    if cell is None:
        kind, other = element_type(obj.type), m.unknown(obj.origin.name)
        earlier = unwritten_number(m, kind, other.origin) if isinstance(kind, Int) else other
        cell = obj.cells[ANY_ELEMENT] = Cell(earlier, UNKNOWN, obj.born, obj.origin.name)
        if any(isinstance(each.value, Num) and each is not cell for each in obj.cells.values()):
            m.scattered.append(obj)
        for key in [key for key in obj.cells if key != ANY_ELEMENT]:
            del obj.cells[key]
    if isinstance(value, Ptr) and not m.launch:
        escape(m, value)
    m.state.write(cell, merge(m, m.terms.symbol("element", "flag", 0, 1), value, cell.value))


def copy(value: Value, born: int) -> Value:
    if not isinstance(value, Obj) or not (value.cells or isinstance(value.type, Class | Indirect)):
        return value
    twin = Obj(value.type, value.origin, born)
    twin.cells = {key: Cell(copy(cell.value, born), cell.type, born, cell.name) for key, cell in value.cells.items()}
    return twin


def address(m: Machine, cell: Cell) -> Ptr:
    holder = m.fresh(Indirect(cell.type), cell.name, "opaque")
    holder.origin.fast = True
    holder.cells[m.terms.zero] = cell
    return Ptr(holder, m.terms.zero)


def access(m: Machine, pointer: Ptr, span: Span) -> None:
    """The pointer is read through, written through, or handed to code that will."""
    escape(m, pointer)
    if m.launch and not pointer.target.origin.fast:
        m.launch.accesses.append((pointer, m.state.path))


def escape(m: Machine, pointer: Ptr) -> None:
    """The pointer goes where we do not follow it, so what was added to it must be right."""
    for offset, where in () if pointer.target.origin.fast else pointer.pending:
        m.use(offset, "offset", where)


def distance(m: Machine, first: Ptr, last: Ptr, span: Span) -> Num:
    """Two pointers that the host is handed bound a count of elements."""
    kind = Int(64, True)
    if (
        not m.launch
        and first.target is not last.target
        and first.target.origin.source == last.target.origin.source == "outside"
    ):
        return size(
            m, last.target, "count", None, kind, f"{last.target.origin.name} - {first.target.origin.name}", m.site(span)
        )
    return Num(opaque(m, kind, "distance", 0), kind)


def as_number(m: Machine, obj: Obj, kind: Int | None = None) -> Num:
    """An object of unknown type, now that the code treats it as an integer."""
    origin = obj.origin
    if obj is m.data:
        if m.launch and kind and kind.bits >= 32:
            # A coordinate that was computed in floating point is data, like an index that is loaded.
            return unwritten_number(m, kind, Origin("a rounded value", "memory", m.statement.span))
        return Num(opaque(m, kind, "data"), kind, 0, FOREIGN)
    key = "bool" if kind == BOOL else "#"
    known = origin.made.get(key)
    if not isinstance(known, Num):
        if origin.merged and kind != BOOL:
            condition, first, second = origin.merged
            term = m.terms.choose(condition, as_number(m, first, kind).term, as_number(m, second, kind).term)
            known = Num(term, None, 0, FOREIGN)
        else:
            known = Num(unwritten_number(m, kind, origin).term, None, 0, FOREIGN)
        origin.made[key] = known
    return known


def _presence(m: Machine, pointer: Value) -> Term | None:
    """What the code has made or fetched itself is not null. What it was handed may be."""
    if isinstance(pointer, Ptr) and pointer.present is not None:
        return pointer.present
    origin = pointer.target.origin if isinstance(pointer, Ptr) else pointer.origin if isinstance(pointer, Obj) else None
    if origin is None or (origin.source == "outside" and not origin.name.endswith(")")):
        return None
    return m.terms.zero if origin.source == "zero" else m.terms.one


def lose_track(m: Machine, variables: Iterable[Cell]) -> None:
    """A pointer or a reference names one of them, and we will not know which a write through it reaches."""
    m.record.omit(Reason.UNKNOWN_VALUE, m.frame.function, m.statement.span)
    for cell in variables:
        forget(m, cell, Reason.UNKNOWN_VALUE, cell.value)


def _variable_at(m: Machine, pointer: Ptr) -> Cell | None:
    """The integer variable whose address it is."""
    is_single = pointer.target.origin.fast and _is_pointer(pointer.target.type)
    cell = pointer.target.cells.get(m.terms.zero) if is_single else None
    return cell if cell and isinstance(cell.type, Int) else None


def merge(m: Machine, condition: Term, first: Value, second: Value) -> Value:
    if first is second:
        return first
    if isinstance(first, Closure | Overloads | Either) or isinstance(second, Closure | Overloads | Either):
        return Either(condition, first, second)
    if isinstance(first, Ptr) or isinstance(second, Ptr):
        pointers = [value for value in (first, second) if isinstance(value, Ptr)]
        main = min(
            pointers,
            key=lambda p: (p.target.origin.source == "zero", p.target.origin.fast, p.target.origin.source == "opaque"),
        )
        if len(variables := list(dict.fromkeys(cell for p in pointers if (cell := _variable_at(m, p))))) > 1:
            lose_track(m, variables)
        pending = dict.fromkeys(part for p in pointers if not p.target.origin.fast for part in p.pending)
        offset = m.terms.choose(condition, pointers[0].offset, pointers[-1].offset)
        sides = [_presence(m, value) for value in (first, second)]
        present = m.terms.choose(condition, sides[0], sides[1]) if sides[0] and sides[1] else None
        return Ptr(main.target, offset, tuple(pending)[-MOST_OFFSETS:], present)
    if first is m.data or second is m.data:
        return m.data
    if isinstance(first, Obj) and isinstance(second, Obj):
        if first.origin is second.origin and not first.cells and not second.cells:
            return first
        main_obj = first if first.origin.source != "opaque" or second.origin.source == "opaque" else second
        kind = first.type if first.type != UNKNOWN else second.type
        both = Obj(kind, _child(main_obj.origin, main_obj.origin.name, None), min(first.born, second.born))
        both.origin.merged = (condition, first, second)
        both.origin.shape, both.origin.sizes = shape_of(main_obj), main_obj.origin.sizes
        return both
    if isinstance(first, Obj) and isinstance(second, Num):
        first = as_number(m, first, second.type if isinstance(second.type, Int) else None)
    elif isinstance(second, Obj) and isinstance(first, Num):
        second = as_number(m, second, first.type if isinstance(first.type, Int) else None)
    if not (isinstance(first, Num) and isinstance(second, Num)):
        return first
    if isinstance(first.type, Float) or isinstance(second.type, Float):
        return m.data
    term = m.terms.choose(condition, first.term, second.term)
    if term.branches > MOST_CHOICES:
        own = first.type or second.type
        symbol = opaque(m, own, "one of many values", term.lo, term.hi)
        symbol.depends = m.roots(term.symbols) if not m.launch else 0
        return Num(symbol, own, first.steps | second.steps, first.flags | second.flags)
    merged = Num(term, first.type or second.type, first.steps | second.steps, first.flags | second.flags)
    merged.site = first.site if first.term.hi >= second.term.hi else second.site
    return merged


def mentions_only_constants(m: Machine, term: Term) -> bool:
    return all(symbol.kind in ("constant", "bounded", "flag") for symbol in m.terms.members(term.symbols))
