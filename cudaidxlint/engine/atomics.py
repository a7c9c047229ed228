"""What an atomic counter hands out."""

from __future__ import annotations

from cudaidxlint.engine import fitting, memory
from cudaidxlint.engine.machine import Machine
from cudaidxlint.engine.values import Num, Ptr, Value
from cudaidxlint.ir.nodes import Int, Span
from cudaidxlint.solver.terms import Term, exact
from cudaidxlint.trace.conditions import is_position
from cudaidxlint.trace.flags import FOREIGN


def slot(m: Machine, counter: Ptr, amount: Value, span: Span) -> Num | None:
    """The result of adding to one 32-bit counter for the whole grid. If every item before this one added too, it is
    their number.
    """
    kind, terms = memory.element_type(counter.target.type), m.terms
    if not (isinstance(kind, Int) and kind.bits == 32) or counter.target.origin.fast or counter.offset.symbols:
        return None
    item = _item(m)
    if item is None or not isinstance(amount, Num) or amount.term.hi < 1:
        return None
    memory.access(m, counter, span)
    # Where one thread adds for many, the amount is for them all.
    is_shared = any(known.term.op == "eq" for known in m.state.path[len(m.launch.path) if m.launch else 0 :])
    each = amount.term if amount.term.op == "const" and not is_shared else terms.one
    total = fitting.folded(m, Num(terms.make("mul", item, each), kind, 0, FOREIGN), kind, span, "*")
    other = Num(memory.opaque(m, kind, "slot", 0), kind, 0, FOREIGN)
    either = memory.merge(m, terms.symbol("in order", "flag", 0, 1), total, other)
    return either if isinstance(either, Num) else None


def _item(m: Machine) -> Term | None:
    """The position that the kernel last held below a bound."""
    for known in reversed(m.state.path[len(m.launch.path) if m.launch else 0 :]):
        strict = known.term.op == "not"
        test = known.term.args[0] if strict else known.term
        if test.op == "le" and is_position(m.terms, position := test.args[strict]) and exact(position).op != "const":
            return position
    return None
