"""The analysis's types, as C++ and as elements of buffers."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping
from typing import NamedTuple

from cudaidxlint.ir import nodes as ir
from cudaidxlint.ir.integers import BOOL, spell
from cudaidxlint.solver.replay import Replay
from cudaidxlint.trace.values import Binding, Callable, Number, Pack, Pointer, Struct, Type
from cudaidxlint.validator.case import ELEMENTS

_REALS = {16: "__half", 32: "float", 64: "double"}
_LANES = {"char": "int8", "short": "int16", "int": "int32", "long": "int64", "longlong": "int64"}
_LANES |= {"float": "float32", "double": "float64", "half": "float16", "bfloat16": "bfloat16", "fp8": "uint8"}
_VECTOR = re.compile(rf"(?:_*nv)?_*u?({'|'.join(_LANES)})x?([1-4]?)(?:_e\dm\d)?", re.IGNORECASE)


class Unmakeable(Exception):
    """The message says what a case would need, and cannot be made."""


class Layout(NamedTuple):
    element: str
    """A key of `ELEMENTS`."""
    bytes: int


def layout(kind: Type) -> Layout:
    """A type that we do not know is taken for `float`, as it is in template arguments."""
    parts = list(_parts(kind)) or [Layout("uint8", 1)]
    elements = {part.element for part in parts}
    alignment = max(ELEMENTS[element].bytes for element in elements)
    size = 0
    for part in parts:
        size += -size % ELEMENTS[part.element].bytes + part.bytes
    return Layout(elements.pop() if len(elements) == 1 else "uint8", size + -size % alignment)


def _parts(kind: Type) -> Iterator[Layout]:
    if isinstance(kind, ir.Int):
        name = "bool" if kind == BOOL else f"{'' if kind.signed else 'u'}int{min(kind.bits, 64)}"
        yield Layout(name, max(kind.bits // 8, 1))
    elif isinstance(kind, ir.Float):
        yield Layout(f"float{kind.bits}" if kind.bits in _REALS else "uint8", kind.bits // 8)
    elif isinstance(kind, Pointer):
        raise Unmakeable("a buffer of pointers")
    elif isinstance(kind, Struct) and kind.is_visible:
        for field, count in kind.fields:
            one = layout(field)
            yield one._replace(bytes=one.bytes * count)
    elif isinstance(kind, Struct) and (vector := _VECTOR.fullmatch(kind.name)):
        name = _LANES[vector[1].lower()]
        yield Layout(name, ELEMENTS[name].bytes * int(vector[2] or 1))
    else:
        yield Layout("float32", 4)


def kernel_name(kernel: ir.Function, bound: Mapping[str, Binding], replay: Replay) -> str:
    arguments = [_argument(parameter, bound.get(parameter.name, ir.UNKNOWN), replay) for parameter in kernel.template]
    return _qualified(kernel.scope, kernel.name) + _angles(arguments)


def _argument(parameter: ir.TemplateParam, binding: Binding, replay: Replay) -> str:
    if isinstance(parameter.type, ir.Named) and not isinstance(binding, Callable | Pack):
        number = int(replay(binding.term)) if isinstance(binding, Number) else 0
        return (
            str(number)
            if isinstance(binding, Number) and not parameter.type.home
            else f"{parameter.type.name}({number})"
        )
    return _spelled(binding, replay)


def _spelled(binding: Binding, replay: Replay) -> str:
    match binding:
        case ir.Int():
            return spell(binding)
        case ir.Float():
            return _REALS.get(binding.bits, "__nv_fp8_e4m3")
        case ir.Special():
            return "void" if binding == ir.VOID else "float"
        case Pointer():
            return _spelled(binding.to, replay) + "*"
        case Struct():
            return _qualified(binding.scope, binding.name) + _angles([_spelled(arg, replay) for arg in binding.args])
        case Number():
            number = int(replay(binding.term))
            return str(bool(number)).lower() if binding.type == BOOL else str(number)
        case Pack():
            return ", ".join(_spelled(value, replay) for value in binding.items)
        case Callable() if binding.name:
            name = _qualified(binding.scope, binding.name)
            return name + _angles([_spelled(arg, replay) for arg in binding.args])
    raise Unmakeable("a template argument that has no name, such as a lambda")


def _qualified(scope: str, name: str) -> str:
    return "::".join(part for part in [*scope.split("::"), name] if part.isidentifier())


def _angles(arguments: list[str]) -> str:
    return f"<{', '.join(filter(None, arguments))}>" if arguments else ""
