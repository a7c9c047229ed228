"""What the name of a function that we cannot see tells about its result."""

from __future__ import annotations

import re
from collections.abc import Sequence

from cudaidxlint.engine import fitting, templates
from cudaidxlint.engine.machine import Machine
from cudaidxlint.engine.values import Argument, CType, Num, Obj, Value
from cudaidxlint.ir import nodes as ir
from cudaidxlint.ir.integers import limits

_GIVES_ITS_TYPE = re.compile(
    r"item|as|to|cast|value|\w*(?:attr|attribute|argument|option)(?:ordefault)?", re.IGNORECASE
)
_ROUNDS_UP = re.compile(
    "[a-z]*?(?:(?P<quotient>ceildiv(?:ide)?|cdiv|div(?:ide)?(?:up|ceil|round(?:ing)?up(?:safe)?))|roundup(?:safe)?|alignup)"
)


def asked_type(m: Machine, callee: ir.Member) -> ir.Int | None:
    """An unseen `item<T>()` or `attribute<T>(name)` gives a `T`."""
    if len(callee.args) != 1 or not _GIVES_ITS_TYPE.fullmatch(callee.name):
        return None
    kind = templates.argument(m, callee.args[0])
    return kind if isinstance(kind, ir.Int) else None


def rounded_up(m: Machine, name: str, args: Sequence[Argument], result: CType) -> Value | None:
    """An unseen helper that is named like a division which rounds up. It is taken to be right, so it has no step."""
    found = _ROUNDS_UP.fullmatch(name.replace("_", "").lower())
    values = [arg.cell.value for arg in args]
    if not found or len(values) != 2 or not all(isinstance(value, Num | Obj) for value in values):
        return None
    terms, (size, unit) = m.terms, (fitting.settled(m, value) for value in values)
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
