"""Turns a step and one of its uses into questions for the solver."""

from __future__ import annotations

from cudaidxlint.ir.integers import I32, limits
from cudaidxlint.judge.inquiry import Inquiry
from cudaidxlint.judge.steps import is_extent, path_to
from cudaidxlint.judge.witness import Answer, Found, Question, answer
from cudaidxlint.solver.terms import Symbol, Term, exact, subterms
from cudaidxlint.trace.conditions import tests_a_limit
from cudaidxlint.trace.flags import ANY_GRID
from cudaidxlint.trace.records import Path, Step, Use


def ask(inquiry: Inquiry, step: Step, use: Use, released: tuple[Term, ...], *, wants_witness: bool) -> Answer:
    terms, node = inquiry.terms, step.node
    operand = node.args[0]
    question = Question(operand, terms.const(node.range[1]), path_to(step, use), False, (node, *released), use.value)
    for term in subterms([use.value]):
        if term.op == "mod" and not any(s.kind in ("load", "opaque") for s in terms.members(node.symbols)):
            # What wraps modulo 2^32 is still right modulo a power of two. Data that wraps so is a hash.
            question = question._replace(divisors=question.divisors | term.args[1].symbols)
    if step.kind == "float":
        return _rounds(inquiry, question._replace(released=()), wants_witness=wants_witness)
    if step.kind == "divider" and step.divisor is not None and node.range[1] >= limits(I32)[1]:
        most = terms.make("sub", terms.apply("limit", step.divisor), terms.one)
        # The conversion into the divider's parameter is part of the same fault.
        own = (node, operand) if operand.op == "fit" else (node,)
        question = question._replace(most=most, released=own, divisors=step.divisor.symbols, last=True)
    elif step.counts and not step.flags & ANY_GRID:
        # What one thread or one block counts through is an axis.
        inputs = (
            symbol for known in question.path for symbol in terms.members(known.term.symbols) if _is_plain(symbol)
        )
        question = question._replace(axes=sum({symbol.symbols for symbol in inputs}))
    elif step.kind == "narrowing":
        source = exact(operand)
        if isinstance(source, Symbol) and _is_plain(source) and not _is_count(inquiry, step):
            question = question._replace(axes=source.symbols)
    result = answer(inquiry, question, wants_witness=wants_witness) if operand.hi > question.most.lo else "proved"
    if (
        result in ("undecided", "blocked")
        and wants_witness
        and node.range == limits(I32)
        and _may_hide_the_sign(step, use)
    ):
        beyond = answer(inquiry, question._replace(most=terms.const(2 * node.range[1] + 1)))
        result = beyond if isinstance(beyond, Found) else result
    if (
        result in ("undecided", "blocked")
        and wants_witness
        and node.range == limits(I32)
        and _is_checked(question.path, node)
    ):
        # A check for a negative size passes again once the value has wrapped all the way round.
        beyond = answer(inquiry, question._replace(most=terms.const((1 << 32) + 4095)))
        return beyond if isinstance(beyond, Found) else result
    if result == "proved" and node.range[0] < 0 and operand.lo < node.range[0]:
        return answer(
            inquiry, question._replace(most=terms.const(node.range[0]), below=True), wants_witness=wants_witness
        )
    return result


def _is_checked(path: Path, node: Term) -> bool:
    return node in subterms(known.term for known in path if known.is_loud)


def _may_hide_the_sign(step: Step, use: Use) -> bool:
    """A conversion to unsigned, or a division, can undo the wrap at 2^31, but not the one at 2^32."""
    later = (term for term in subterms([use.value]) if term.id > step.node.id)
    return any(
        term.op in ("div", "mod") or (term.op == "fit" and term.wraps and not term.wraps.signed) for term in later
    )


def _rounds(inquiry: Inquiry, question: Question, *, wants_witness: bool) -> Answer:
    """Past 2^24 a float skips integers, but only some of them change the result, so try several magnitudes."""
    result: Answer = "undecided"
    for exponent in (24, 25, 26, 27, 28, 30, 32):
        for last in (False, True):
            attempt = question._replace(most=inquiry.terms.const(1 << exponent), last=last)
            result = answer(inquiry, attempt, wants_witness=wants_witness)
            if isinstance(result, Found) or not wants_witness:
                return result
            if result == "proved":
                return "proved" if exponent == 24 else "undecided"
    return result


def _is_plain(symbol: Symbol) -> bool:
    """An input that, unlike a `size_t`, does not say by its type that it counts elements."""
    return symbol.kind == "input" and (symbol.wraps is None or symbol.wraps.signed)


def _is_count(inquiry: Inquiry, step: Step) -> bool:
    """A 64-bit input may be an element count or one axis. Only what the code does with it tells."""
    is_expected = any(
        known.role == "dispatch" and known.term.symbols & step.node.symbols and tests_a_limit(known.term)
        for known in step.path
    )
    return is_expected or any(
        use.kind == "allocation"
        or (use.kind == "launch" and not is_extent(step, use))
        or (use.kind == "bound" and _spans_the_grid(inquiry, step, use))
        for use in step.uses
    )


def _spans_the_grid(inquiry: Inquiry, step: Step, use: Use) -> bool:
    """Whether an index over the whole grid is compared with the step's value."""
    if not any(term.op == "le" and exact(step.node) in map(exact, term.args) for term in subterms([use.value])):
        return False
    strided = {run.counter for run in use.launch.loops if run.flags & ANY_GRID} if use.launch else set()
    kinds = {symbol.kind for symbol in inquiry.terms.members(use.value.symbols)}
    return {"block", "thread"} <= kinds or any(c and c.symbols & use.value.symbols for c in strided)
