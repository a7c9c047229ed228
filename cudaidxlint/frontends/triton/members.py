"""Attributes and subscripts."""

from __future__ import annotations

import ast
from dataclasses import replace

from cudaidxlint.frontends.triton import branches, frameworks, names, numbers, sequences, syntax, tensors
from cudaidxlint.frontends.triton.context import Context
from cudaidxlint.frontends.triton.values import (
    DATA,
    Arguments,
    Class,
    Data,
    Either,
    Element,
    ElementOf,
    External,
    Foreign,
    Function,
    Launcher,
    Method,
    Number,
    Package,
    Pointer,
    Value,
)
from cudaidxlint.ir import nodes as ir
from cudaidxlint.ir.integers import limits as range_of

_NO_CALL = ast.Call(ast.Name(""), [], [])


def attribute(cx: Context, base: Value, name: str) -> Value:
    match base:
        case External():
            return names.external(cx, f"{base.name}.{name}")
        case Foreign():
            return _of_object(cx, base, name)
        case Package():
            return names.of_package(cx, base, name)
        case Either():
            return branches.each(cx, base, lambda side: attribute(cx, side, name))
        case Class():
            found = names.of_class(cx, base, name)
            return cx.unknown() if found is names.MISSING else found
        case Function() if name == "fn":
            return replace(base, wrappers=base.wrappers[1:])
        case Element() | ElementOf():
            return _of_type(cx, base, name)
        case Number() | Pointer() | Data() | int() | float() if name in ("dtype", "type"):
            return _type_of(cx, base)
        case Number() | Pointer() | Data() | int() | float() | str() if name in ("value", "T"):
            return base
        case Number() | Pointer() | Data() if name in ("shape", "numel", "block_shape"):
            return cx.unknown()
    return Method(base, name)


def _of_object(cx: Context, base: Foreign, name: str) -> Value:
    if (base, name) in cx.fields:
        return cx.fields[base, name]
    if base.owner and (found := names.of_class(cx, base.owner, name, base)) is not names.MISSING:
        is_property = syntax.has_decorator(found.node, "property", "cached_property")
        return cx.call(found, Arguments(_NO_CALL, [], {})) if is_property else found
    entry = cx.meaning("." + name)
    if cx.in_kernel and name == "value":
        return base
    if entry and entry.field and (not base.owner or entry.means == "bounded"):
        return frameworks.apply(cx, entry, Arguments(_NO_CALL, [base], {}))
    if entry and not base.owner:
        return Method(base, name)
    return sequences.part(cx, base, name, f"{base.name}.{name}")


def _type_of(cx: Context, value: Value) -> Value:
    pointer = value.address if isinstance(value, Number) else value
    if isinstance(pointer, Pointer):
        return Element(pointer.element, is_pointer=True) if pointer.element else ElementOf(cx.unknown(), True)
    if isinstance(value, Number) and value.type and not value.wide and not value.is_guess:
        return Element(value.type)
    return Element(ir.Float(32)) if isinstance(value, Data | float) else ElementOf(cx.unknown())


def _of_type(cx: Context, kind: Element | ElementOf, name: str) -> Value:
    known = tensors.resolved(cx, kind)
    if name in ("element_ty", "scalar"):
        return Element(known.type) if known else replace(kind, is_pointer=False)
    if known and isinstance(known.type, ir.Int) and name in ("min", "max"):
        return range_of(known.type)[name == "max"]
    if name in ("itemsize", "bits", "primitive_bitwidth"):
        unit = 8 if name == "itemsize" else 1
        return max(known.type.bits // unit, 1) if known else cx.symbol(cx.text(), "bounded", 8 // unit, 64 // unit)
    return cx.unknown()


def subscript(cx: Context, base: Value, key: Value, node: ast.Subscript) -> Value:
    if isinstance(base, Either):
        return branches.each(cx, base, lambda side: subscript(cx, side, key, node))
    if isinstance(base, Function):
        return Launcher(base, key, cx.scope.module.span(node.slice))
    if isinstance(base, Number | Pointer):
        return _with_new_dimensions(base, key if isinstance(key, tuple) else (key,))
    if isinstance(base, Data):
        return base
    if isinstance(base, Foreign | External | Method) and _is_grid(key, node.slice):
        return Launcher(base, key, cx.scope.module.span(node.slice))
    if isinstance(base, Foreign) and (base.is_tensor or isinstance(key, slice | tuple)):
        return _view(cx, base, key if isinstance(key, tuple) else (key,))
    return DATA if isinstance(base, float) else sequences.item(cx, base, key)


def _view(cx: Context, tensor: Foreign, key: tuple[Value, ...]) -> Value:
    if not all(isinstance(part, slice) or part is Ellipsis for part in key):
        return tensors.made(cx, None, tensors.element_of(cx, tensor), is_contiguous=False)
    lengths = {}
    for at, part in enumerate(key):
        if isinstance(part, slice) and (part.start, part.stop) != (None, None):
            place = at - len(key) if any(earlier is Ellipsis for earlier in key[:at]) else at
            size = tensors.axis(cx, tensor, place)
            start, stop = (_position(cx, end, size, other) for end, other in ((part.start, 0), (part.stop, size)))
            lengths[place] = numbers.binary(cx, "-", stop, start)
    return tensors.sliced(cx, tensor, lengths)


def _position(cx: Context, end: Value, size: Value, default: Value) -> Value:
    return default if end is None else numbers.binary(cx, "+", size, end) if isinstance(end, int) and end < 0 else end


def _is_grid(key: Value, node: ast.expr) -> bool:
    """A tuple of sizes in a variable, or a function, is no key of a table."""
    is_sizes = isinstance(key, tuple) and any(isinstance(size, Number) and not numbers.is_truth(size) for size in key)
    return isinstance(key, Function) or (is_sizes and len(key) <= 3 and isinstance(node, ast.Name))


def _with_new_dimensions(block: Number | Pointer, key: tuple[Value, ...]) -> Value:
    kept = [at for at, part in enumerate(reversed(key)) if part is not None]
    lanes = frozenset((slot, kept[place] if 0 <= place < len(kept) else place) for slot, place in block.lanes)
    if isinstance(block, Number) and block.address:
        return replace(block, lanes=lanes, address=_with_new_dimensions(block.address, key))
    return replace(block, lanes=lanes)
