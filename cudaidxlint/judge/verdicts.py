"""Gives each 32-bit step of an execution its outcome: proved, reported or undecided."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

from cudaidxlint.ir.integers import I32, limits
from cudaidxlint.ir.nodes import Span
from cudaidxlint.judge.inquiry import Inquiry
from cudaidxlint.judge.outcomes import Status
from cudaidxlint.judge.witness import Answer, Found, Question, answer
from cudaidxlint.limits import MOST_DOUBTS, MOST_SEARCHES
from cudaidxlint.solver.replay import Replay
from cudaidxlint.solver.terms import Symbol, Term, bits, exact, subterms
from cudaidxlint.trace.conditions import grows, is_a_bound, tests_a_limit
from cudaidxlint.trace.flags import ANY_GRID, BLOCK, FOREIGN, GRID
from cudaidxlint.trace.records import Operation, Path, Step, Use

_USES = ("divider", "offset", "counter", "allocation", "launch", "stored", "bound")
"""The most telling first."""

Tried = dict[object, tuple[Status, int]]
"""For each step that earlier contexts did not prove: the worst outcome, and the number of those contexts."""


class Failure(NamedTuple):
    step: Step
    use: Use
    found: Found

    @property
    def path(self) -> Path:
        return path_to(self.step, self.use)


class Verdict(NamedTuple):
    step: Step
    status: Status
    failure: Failure | None = None
    """None for a reported step that only continues an earlier one."""


def path_to(step: Step, use: Use) -> Path:
    return tuple(dict.fromkeys((*step.path, *use.path)))


def culprits(step: Step) -> list[Operation]:
    """The operations of a step whose intervals leave its type, innermost first."""
    lo, hi = step.node.range
    if step.kind != "arithmetic":
        return list(step.operations)
    large = [op for op in step.operations if op.term.hi > hi or (lo and op.term.lo < lo)]
    return large or [step.operations[-1]]


def place_of(step: Step, found: Found | None = None) -> Span:
    """The operation at fault. A product that stays small at the witness is not to blame, whatever its interval."""
    if found is None or not is_product(step):
        return _first_product(culprits(step))
    replay, operations = Replay(found.values), culprits(step)
    most = step.node.range[1]
    for least in (most, most // 4):
        large = [op for op in operations if abs(replay(op.term)) > least]
        if products := [op for op in large if op.op in ("*", "<<")]:
            return _first_product([products[0], *operations])
    return large[0].span if large else _first_product(operations)


def _first_product(operations: list[Operation]) -> Span:
    """With all its factors. Without a product, the first operation."""
    products = [op.span for op in operations if op.op in ("*", "<<")]
    if not products:
        return operations[0].span
    first = products[0]
    return max((span for span in products if span[:2] == first[:2]), key=lambda span: span.end)


def is_product(step: Step) -> bool:
    return step.kind == "arithmetic" and any(op.op in ("*", "<<") for op in culprits(step))


def is_thread_index(step: Step) -> bool:
    return step.kind == "arithmetic" and bool(step.flags & BLOCK) and not step.flags & FOREIGN


def judge(inquiry: Inquiry, tried: Tried) -> Iterator[Verdict]:
    reported = 0
    for position in bits(inquiry.trace.used):
        step = inquiry.trace.steps[position]
        if not step.bit & inquiry.trace.open or not step.uses:
            yield Verdict(step, "proved")
            continue
        key = (step.operations[-1].span, step.type, step.launch and step.launch.name)
        status, contexts = tried.get(key, ("undecided", 0))
        verdict = Verdict(step, status) if contexts >= MOST_DOUBTS else _judge_step(inquiry, step, reported)
        if verdict.status != "proved":
            is_final = verdict.status == "reported" and not (verdict.failure and verdict.failure.found.remote)
            status = "reported" if verdict.status == "reported" else status
            tried[key] = status, MOST_DOUBTS if is_final else contexts + 1
        if verdict.status == "reported":
            reported |= step.bit
        yield verdict


def _judge_step(inquiry: Inquiry, step: Step, reported: int) -> Verdict:
    follows = step.kind == "arithmetic" and bool(step.upstream & reported) and not step.counts
    if follows and not is_product(step):
        is_safe = _decide(inquiry, step, (), wants_witness=False).status == "proved"
        return Verdict(step, "proved" if is_safe else "reported")
    verdict = _decide(inquiry, step, (), wants_witness=True)
    failure = verdict.failure
    if failure and (_needs_absurd_data(failure) or _guesses_the_grid(inquiry, failure) or _guesses_a_type(failure)):
        return Verdict(step, "undecided")
    if follows and verdict.failure and not _own_product_is_large(verdict.failure):
        return Verdict(step, "reported")
    if verdict.failure is None and step.launch and step.wide and is_thread_index(step):
        # The kernel is written for 64-bit sizes, and only another bug, on the host, keeps them from it.
        others = (inquiry.trace.steps[at] for at in bits(reported & ~step.upstream))
        masks = tuple(other.node for other in others if other.launch is None and _narrows_a_count(other))
        unmasked = _decide(inquiry, step, masks, wants_witness=True) if masks else verdict
        if unmasked.failure and not unmasked.failure.found.remote:
            return unmasked
    return verdict


def _narrows_a_count(step: Step) -> bool:
    source = exact(step.node)
    return step.kind == "narrowing" and not (isinstance(source, Symbol) and source.kind == "axis")


def _guesses_a_type(failure: Failure) -> bool:
    """A counter that wraps only if a bound of unknown type is wider than itself."""
    untyped = (value for s, value in failure.found.values.items() if s.kind in ("input", "load") and s.wraps is None)
    return failure.step.counts and any(value >> 31 for value in untyped)


def _guesses_the_grid(inquiry: Inquiry, failure: Failure) -> bool:
    """A kernel whose launcher exists, though we could not follow it, gets a large grid only if it expects one."""
    step = failure.step
    if not (inquiry.has_unseen_launch and step.launch and step.launch.span is None) or step.wide:
        return False
    own = (
        value
        for s, value in failure.found.values.items()
        if s.symbols & step.node.symbols and s.kind in ("block", "grid")
    )
    return any(value >> 16 for value in own)


def _needs_absurd_data(failure: Failure) -> bool:
    """A sum that wraps only if a loaded 32-bit value is near its maximum. Data mostly has invariants that forbid it."""
    step = failure.step
    loads = (value for s, value in failure.found.values.items() if s.kind == "load" and s.hi >> 32 == 0)
    return step.kind == "arithmetic" and not is_product(step) and any(value >> 30 for value in loads)


def _own_product_is_large(failure: Failure) -> bool:
    """If not, the step only adds a little to a value that is already reported."""
    replay, half = Replay(failure.found.values), failure.step.node.range[1] // 2
    return any(op.op in ("*", "<<") and abs(replay(op.term)) > half for op in failure.step.operations)


def _decide(inquiry: Inquiry, step: Step, released: tuple[Term, ...], *, wants_witness: bool) -> Verdict:
    best: Failure | None = None
    proved, searches = True, MOST_SEARCHES
    for use in sorted(step.uses, key=lambda use: _USES.index(use.kind)):
        matters = wants_witness and searches > 0 and _matters(inquiry, step, use)
        if not matters and not proved:
            continue
        result = _ask(inquiry, step, use, released, wants_witness=matters)
        proved &= result == "proved"
        searches -= matters and result != "proved"
        if isinstance(result, Found) and (best is None or not result.remote):
            best = Failure(step, use, result)
            if not result.remote:
                break
    if best is None and not proved and wants_witness and step.launch is None:
        best = _on_the_host(inquiry, step)
    if best:
        return Verdict(step, "reported", best)
    if proved and step.more_uses:
        proved = _ask(inquiry, step, step.uses[0]._replace(path=()), released, wants_witness=False) == "proved"
    return Verdict(step, "proved" if proved else "undecided")


def _on_the_host(inquiry: Inquiry, step: Step) -> Failure | None:
    """A size that is wrong on the host, and is used, does harm however tangled its way to that use."""
    for use in step.uses:
        if _matters(inquiry, step, use) and (use.launch or step.kind == "narrowing"):
            host = use.launch.path if use.launch else use.path
            own = (known for known in host if known.term.symbols & step.node.symbols and known.term.branches < 2)
            guards = (
                known
                for known in use.path
                if known.role == "dispatch" or (known.role == "guard" and tests_a_limit(known.term))
            )
            result = _ask(inquiry, step, use._replace(path=(*own, *guards), value=step.node), (), wants_witness=True)
            return Failure(step, use, result) if isinstance(result, Found) else None
    return None


def _ask(inquiry: Inquiry, step: Step, use: Use, released: tuple[Term, ...], *, wants_witness: bool) -> Answer:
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
    if result == "undecided" and wants_witness and node.range == limits(I32) and _may_hide_the_sign(step, use):
        beyond = answer(inquiry, question._replace(most=terms.const(2 * node.range[1] + 1)))
        result = beyond if isinstance(beyond, Found) else result
    if result == "undecided" and wants_witness and node.range == limits(I32) and _is_checked(question.path, node):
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


def is_extent(step: Step, use: Use) -> bool:
    """Whether the step's value is itself an extent of the launch, at most clamped."""
    stack = [use.value]
    while stack:
        term = stack.pop()
        if term is step.node:
            return True
        if term.op in ("fit", "min", "max", "ite"):
            stack += term.args
    return False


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


def _any_grid_will_do(inquiry: Inquiry, extent: Term) -> bool:
    """The extent is clamped at both ends, so it stays legal, and the kernels that get it stride over their work."""
    floor = exact(extent)
    if floor.op != "max" or not any(arg.op == "const" and arg.lo >= 1 for arg in floor.args):
        return False
    own = [launched for launched in inquiry.trace.launches if launched.grid[0].term is extent and launched.kernel]
    strides = all(any(run.flags & GRID[0] for run in launched.loops) for launched in own)
    return bool(own) and strides and any(exact(arg).op == "min" for arg in floor.args)


def _matters(inquiry: Inquiry, step: Step, use: Use) -> bool:
    if use.kind == "bound" and not is_a_bound(inquiry.terms, use.value, in_kernel=bool(use.launch), ends_a_loop=True):
        return False
    if use.kind == "launch" and _any_grid_will_do(inquiry, use.value):
        return False
    source = exact(step.node)
    if step.kind == "arithmetic" and isinstance(source, Symbol) and source.kind == "load":
        # A loaded word that is only read with the other sign.
        return False
    is_tally = step.kind == "arithmetic" and not (use.launch or step.counts or is_product(step))
    if is_tally and use.kind in ("bound", "offset") and not tests_a_limit(use.value):
        # The host counts something on the side.
        return False
    if step.kind == "float" and use.kind == "bound":
        return False
    if step.counts and not any(known.term.symbols & step.node.symbols for known in use.path):
        # The data ends this loop, and no size.
        return False
    launched = step.launch
    if launched and launched.span is None and launched.kernel is None:
        # Without a caller we do not know what a helper's integers and pointers are.
        return bool(step.flags & BLOCK) or (step.kind == "divider" and grows(inquiry.terms, step.node, loops=False))
    if step.kind != "arithmetic":
        return True
    if use.kind == "stored":
        return is_product(step) and (step.wide or use.launch is not None)
    is_wide_stride = step.wide and is_product(step) and grows(inquiry.terms, use.value)
    return use.kind != "offset" or bool(step.flags & BLOCK) or grows(inquiry.terms, step.node) or is_wide_stride
