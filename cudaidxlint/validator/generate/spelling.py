"""The analysis's types, as C++ and as elements of buffers."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from typing import NamedTuple

from cudaidxlint.ir import nodes as ir
from cudaidxlint.ir.integers import BOOL, spell
from cudaidxlint.solver.replay import Replay
from cudaidxlint.trace.values import Binding, Callable, Number, Pack, Pointer, Struct, Type
from cudaidxlint.validator.case import ELEMENTS
from cudaidxlint.validator.toolkit import frameworks

_LANES = {"char": "int8", "short": "int16", "int": "int32", "long": "int64", "longlong": "int64"}
_LANES |= {"float": "float32", "double": "float64", "half": "float16", "bfloat16": "bfloat16"}
_LANES |= {"fp8": "uint8", "float8": "uint8"}
_VECTOR = re.compile(rf"(?:_*nv)?_*u?({'|'.join(_LANES)})x?([1-4]?)(?:_e\dm\d\w*)?", re.IGNORECASE)


class Unmakeable(Exception):
    """The message says what a case would need, and cannot be made."""


class Layout(NamedTuple):
    element: str
    """A key of `ELEMENTS`."""
    bytes: int


class Guess(NamedTuple):
    """For what the trace does not tell of a template's arguments."""

    open: str = "float"
    half: str = "__half"
    """The analysis does not tell the 16-bit types apart."""


def guesses(available: Collection[str]) -> list[Guess]:
    """In the order in which they are tried. `available` names the frameworks that have their headers."""
    own = [Guess(half) for name in available for half in frameworks()[name].halves]
    return [Guess(), Guess("__half"), Guess("__nv_bfloat16", "__nv_bfloat16"), *own, Guess("int")]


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
        yield Layout(f"float{kind.bits}" if f"float{kind.bits}" in ELEMENTS else "uint8", kind.bits // 8)
    elif isinstance(kind, Pointer):
        yield Layout("uint64", 8)
    elif isinstance(kind, Struct) and kind.is_visible:
        for field, count in kind.fields:
            one = layout(field)
            yield one._replace(bytes=one.bytes * count)
    elif isinstance(kind, Struct) and (vector := _VECTOR.fullmatch(kind.name)):
        name = _LANES[vector[1].lower()]
        yield Layout(name, ELEMENTS[name].bytes * int(vector[2] or 1))
    else:
        yield Layout("float32", 4)


class Speller(NamedTuple):
    replay: Replay
    guess: Guess

    def kernel(self, kernel: ir.Function, bound: Mapping[str, Binding]) -> str:
        arguments = [self._argument(each, bound.get(each.name, ir.UNKNOWN)) for each in kernel.template]
        arguments += map(self._written, kernel.specializes)
        return _qualified(kernel.scope, kernel.name) + _angles(arguments)

    def _written(self, node: ir.Type | ir.Expr) -> str:
        """An argument of an explicit specialisation."""
        if isinstance(node, ir.Named):
            return node.name + _angles([self._written(arg) for arg in node.args])
        if isinstance(node, ir.Const):
            return str(node.value)
        return self._spelled(node if isinstance(node, ir.Int | ir.Float) else ir.UNKNOWN)

    def _argument(self, parameter: ir.TemplateParam, binding: Binding) -> str:
        if isinstance(parameter.type, ir.Named) and not isinstance(binding, Callable | Pack):
            number = int(self.replay(binding.term)) if isinstance(binding, Number) else 0
            return f"cudaidxlint::Number{{{number}}}"
        return self._spelled(binding)

    def _spelled(self, binding: Binding) -> str:
        match binding:
            case ir.Int():
                return spell(binding)
            case ir.Float():
                return {16: self.guess.half, 32: "float", 64: "double"}.get(binding.bits, "__nv_fp8_e4m3")
            case ir.Special():
                return "void" if binding == ir.VOID else self.guess.open
            case Pointer():
                return self._spelled(binding.to) + "*"
            case Struct(name="remove_pointer_t", args=[Pointer() as pointer]):
                return self._spelled(pointer.to)
            case Struct() | Callable() if binding.name:
                scope = binding.scope or ("" if isinstance(binding, Callable) else _home(binding))
                return _qualified(scope, binding.name) + _angles([self._spelled(arg) for arg in binding.args])
            case Number():
                number = int(self.replay(binding.term))
                return str(bool(number)).lower() if binding.type == BOOL else str(number)
            case Pack():
                return ", ".join(map(self._spelled, binding.items))
        raise Unmakeable("a template argument that has no name, such as a lambda")


def _home(kind: Struct) -> str:
    listed = (entry for framework in frameworks().values() for entry in framework.types.items())
    return next((scope for scope, names in listed if not kind.is_visible and kind.name in names.split()), "")


def _qualified(scope: str, name: str) -> str:
    return "::".join(part for part in [*scope.split("::"), name] if part.isidentifier())


def _angles(arguments: Sequence[str]) -> str:
    return f"<{', '.join(filter(None, arguments))}>" if arguments else ""
