"""The multiply-and-shift dividers of the library tables."""

from __future__ import annotations

from collections.abc import Sequence

from cudaidxlint.engine import conversions, fast_division, fitting, memory
from cudaidxlint.engine.machine import Machine
from cudaidxlint.engine.values import Argument, Class, Num, Obj, Ptr, Value
from cudaidxlint.ir import nodes as ir
from cudaidxlint.ir.integers import U32, spell
from cudaidxlint.trace.flags import FOREIGN
from cudaidxlint.workspace.library import (
    DividerEntry,
)

_DIVISOR = "divisor"


def function(m: Machine, divider: DividerEntry, dividend: Argument, span: ir.Span) -> Value:
    return fast_division.divide_fast(m, _word(m, dividend), None, divider.max, m.site(span))


def method(m: Machine, name: str, obj: Obj, args: Sequence[Argument], span: ir.Span) -> Value | None:
    if isinstance(obj.type, Class) and (divider := _divider(m, obj.type)) and args:
        if name in divider.dividend_last:
            return _divide_into(m, obj, divider, args, span)
        if name in divider.methods:
            return _divide_method(m, name, obj, divider, args, span)
    return None


def construct(m: Machine, kind: Class, args: Sequence[Argument]) -> Value | None:
    if (divider := _divider(m, kind)) and args:
        obj = m.fresh(kind, kind.name, "opaque")
        divisor = _word(m, args[0]) if _is_narrow(kind, divider) else fitting.settled(m, args[0].cell.value)
        m.use(divisor, "divider", args[0].span)
        obj.cells[_DIVISOR] = m.cell(divisor, ir.UNKNOWN)
        return obj
    return None


def _divider(m: Machine, kind: Class) -> DividerEntry | None:
    return m.library.divider.get(kind.name) if kind.record is None else None


def _is_narrow(kind: Class, divider: DividerEntry) -> bool:
    if not kind.args:
        return True
    return isinstance(kind.args[0], ir.Int) and spell(kind.args[0]) not in divider.exact_for


def _word(m: Machine, arg: Argument) -> Num:
    return fitting.settled(m, conversions.convert(m, arg.cell.value, U32, arg.span))


def _divide(m: Machine, obj: Obj, divider: DividerEntry, arg: Argument, span: ir.Span) -> tuple[Num, Num]:
    assert isinstance(obj.type, Class)
    terms = m.terms
    divisor = terms.within(fitting.settled(m, memory.field(m, obj, _DIVISOR).value).term, 1, 1 << 63)
    if _is_narrow(obj.type, divider):
        dividend = _word(m, arg)
        quotient = fast_division.divide_fast(m, dividend, divisor, divider.max, m.site(span))
    else:
        dividend = fitting.settled(m, arg.cell.value)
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
        return _divide_method(m, "divmod", obj, divider, args, span)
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
            cell = m.cell(part, ir.UNKNOWN)
            both.cells[key] = both.cells[m.terms.const(at)] = pair.value.cells[m.terms.const(at)] = cell
        return both
    return quotient if "div" in lowered else remainder


def divide_by(m: Machine, op: str, dividend: Value, obj: Obj, span: ir.Span, where: ir.Span) -> Value | None:
    """`n / divider` and `n % divider`."""
    divider = _divider(m, obj.type) if isinstance(obj.type, Class) else None
    if divider is None:
        return None
    return _divide(m, obj, divider, Argument(m.cell(dividend, ir.UNKNOWN), where), span)[op == "%"]
