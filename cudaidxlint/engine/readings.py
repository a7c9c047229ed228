"""Notes the integer that each expression of host code gives, so that the validator can compile its arithmetic."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import Any, TypeVar

from cudaidxlint.engine.machine import Machine
from cudaidxlint.engine.values import Cell, Num
from cudaidxlint.ir import nodes as ir
from cudaidxlint.trace.records import Reading

_Result = TypeVar("_Result")
_OPERANDS = (ir.Const, ir.Local, ir.Global, ir.Member, ir.Index, ir.Call, ir.SizeOf)
_OPERATORS = (ir.Unary, ir.Binary, ir.Choice, ir.Cast)


def noting(handlers: Mapping[type, Callable[[Machine, Any], _Result]]) -> dict[type, Callable[[Machine, Any], _Result]]:
    def noted(m: Machine, node: Any) -> _Result:
        result = handlers[type(node)](m, node)
        value = result.value if isinstance(result, Cell) else result
        if not m.launch and isinstance(value, Num):
            m.record.readings.append(Reading(node.span, value.term, value.type, isinstance(node, _OPERANDS)))
        return result

    return {kind: noted if kind in (*_OPERANDS, *_OPERATORS) else handler for kind, handler in handlers.items()}
