"""A trace as text, for tests and for debugging."""

from __future__ import annotations

from collections.abc import Callable, Iterator

from cudaidxlint.ir.integers import spell
from cudaidxlint.ir.nodes import Span
from cudaidxlint.solver.terms import Symbol, Term, bits, exact
from cudaidxlint.trace.records import Launch, Path, Step, Trace
from cudaidxlint.trace.values import Number

_INFIX = {"add": "+", "sub": "-", "mul": "*", "div": "/", "mod": "%", "shr": ">>", "band": "&", "bor": "|", "xor": "^"}
_INFIX |= {"le": "<=", "eq": "==", "and": "&&", "or": "||", "fadd": "+", "fsub": "-", "fmul": "*", "fdiv": "/"}
_DEEPEST = 6

Where = Callable[[Span], str]


def formula(term: Term, depth: int = 0) -> str:
    """In C's notation, without the conversions."""
    term = exact(term)
    if isinstance(term, Symbol) or not term.args:
        return repr(term)
    if depth > _DEEPEST:
        return "…"
    op, args = _INFIX.get(term.op), term.args
    if term.op == "not" and args[0].op in ("le", "eq"):
        op, args = ("<", args[0].args[::-1]) if args[0].op == "le" else ("!=", args[0].args)
    parts = [formula(arg, depth + 1) for arg in args]
    if op is None and term.op != "ite":
        return f"!{parts[0]}" if term.op == "not" else f"{term.op}({', '.join(parts)})"
    text = f" {op} ".join(parts) if op else "{} ? {} : {}".format(*parts)
    return f"({text})" if depth else text


def show(trace: Trace, where: Where) -> str:
    """Only the steps that reach a use are shown."""
    lines = [f"trace of {trace.entry.name}"]
    lines += (_launch(launch, where) for launch in trace.launches)
    lines += (line for at in bits(trace.used) for line in _step(trace, trace.steps[at], where))
    for each in trace.imprecisions:
        touched = ", ".join(symbol.name for symbol in trace.terms.members(each.symbols))
        lines.append(f"imprecision {each.reason.key} at {where(each.place)}" + (f": {touched}" if touched else ""))
    return "\n".join(lines) + "\n"


def _launch(launch: Launch, where: Where) -> str:
    grid, block = (", ".join(formula(number.term) for number in part) for part in (launch.grid, launch.block))
    numbers = (f"{a.name} = {formula(a.value.term)}" for a in launch.arguments if isinstance(a.value, Number))
    place = where(launch.span) if launch.span else "any launch"
    return f"launch {launch.name}({', '.join(numbers)}) at {place}: grid {grid}; block {block}{_given(launch.path)}"


def _step(trace: Trace, step: Step, where: Where) -> Iterator[str]:
    kind = spell(step.type) if step.type else "fits"
    state = "open" if step.bit & trace.open else "closed"
    place = where(step.operations[-1].span)
    yield f"step {step.kind} at {place}, {state}: {kind} {formula(step.node)}{_given(step.path)}"
    for use in step.uses:
        own = tuple(known for known in use.path if known not in step.path)
        yield f"  use {use.kind} at {where(use.span)}: {formula(use.value)}{_given(own)}"


def _given(path: Path) -> str:
    return " if " + " and ".join(formula(known.term) for known in path) if path else ""
