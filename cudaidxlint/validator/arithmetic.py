"""Exact integer expressions, as `case.toml` writes its sizes."""

from __future__ import annotations

import ast
import operator
from collections.abc import Callable, Mapping

from cudaidxlint.ir.integers import divide

_LARGEST_EXPONENT = 128


def _small(exponent: int) -> int:
    if not 0 <= exponent <= _LARGEST_EXPONENT:
        raise ValueError(f"the exponent {exponent} is out of range")
    return exponent


_OPERATORS: Mapping[type, Callable[[int, int], int]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: divide,
    ast.Mod: lambda a, b: a - divide(a, b) * b,
    ast.Pow: lambda a, b: int(a ** _small(b)),
    ast.LShift: lambda a, b: a << _small(b),
    ast.RShift: operator.rshift,
}


def evaluate(expression: str | int, values: Mapping[str, int]) -> int:
    """Raises ValueError with the cause. Division rounds towards zero, as in C."""
    try:
        return _value(ast.parse(str(expression).strip(), mode="eval").body, values)
    except (SyntaxError, RecursionError):
        raise ValueError(f"{expression!r} is not an expression") from None
    except ZeroDivisionError:
        raise ValueError(f"{expression!r} divides by zero") from None


def _value(node: ast.expr, values: Mapping[str, int]) -> int:
    match node:
        case ast.Constant(value=int(number)):
            return number
        case ast.Name(id=name):
            if name not in values:
                raise ValueError(f"there is no size named {name}")
            return values[name]
        case ast.UnaryOp(op=ast.USub(), operand=operand):
            return -_value(operand, values)
        case ast.BinOp(left=left, op=op, right=right) if type(op) in _OPERATORS:
            return _OPERATORS[type(op)](_value(left, values), _value(right, values))
        case ast.Call(func=ast.Name(id="min" | "max" as name), args=[_, _, *_] as args, keywords=[]):
            return (min if name == "min" else max)(_value(arg, values) for arg in args)
        case ast.Call(func=ast.Name(id="ceil_log2"), args=[arg], keywords=[]):
            return (_value(arg, values) - 1).bit_length()
    raise ValueError(f"{ast.unparse(node)!r} is not integer arithmetic")
