"""Decides whether something can go wrong on a path: by a proof that it cannot, or by values at which it does."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import reduce
from operator import or_
from typing import Literal, NamedTuple

from cudaidxlint.ir.integers import I32, limits
from cudaidxlint.judge.blocking import is_blocked
from cudaidxlint.judge.inquiry import Inquiry
from cudaidxlint.limits import (
    GUESSED_FACTOR,
    GUESSED_OTHER,
    GUESSED_TILE,
    LARGE,
    LARGEST_FACTOR,
    MARGIN,
    MOST_SOLVING,
    MOST_TERMS,
    QUICK_SEARCH,
    SHORTEST_ROW,
    THOROUGH_SEARCH,
    WITHIN_REACH,
)
from cudaidxlint.solver.bounds import Prover
from cudaidxlint.solver.network import Network
from cudaidxlint.solver.operators import FAR, Number
from cudaidxlint.solver.replay import Replay
from cudaidxlint.solver.search import Search, Values, is_power_of_two
from cudaidxlint.solver.terms import Symbol, Term, exact, subterms
from cudaidxlint.trace.conditions import relevant
from cudaidxlint.trace.records import Condition, Path


class Question(NamedTuple):
    """Can `quantity` exceed `most` (or, with `below`, fall short of it) where `path` holds?"""

    quantity: Term
    most: Term
    path: Path
    below: bool = False
    released: tuple[Term, ...] = ()
    """The assumptions that are in question, and so must not be made."""
    value: Term | None = None
    """If given, a witness must make this differ between exact arithmetic and the hardware's."""
    axes: int = 0
    """The 64-bit inputs that count as one axis of a tensor."""
    last: bool = False
    divisors: int = 0
    """The inputs that should not be powers of two."""


class Found(NamedTuple):
    values: Values
    remote: bool
    question: Question
    truths: tuple[Term, ...]
    """The conditions that the values meet. The last is the failure."""


Answer = Found | Literal["proved", "undecided", "blocked"]
"""`blocked`: there is a witness, but a test that we cannot model may rule it out."""


def answer(inquiry: Inquiry, question: Question, *, wants_witness: bool = True) -> Answer:
    """A witness is remote if none like it meets what is usual."""
    found = _in_any_context(inquiry, question, wants_witness=wants_witness)
    if not inquiry.trace.usual or not isinstance(found, Found) or found.remote:
        return found
    symbols = sum(symbol.symbols for symbol in found.values)
    usual = [
        truth
        for truth in inquiry.trace.usual
        if not truth.symbols & ~symbols or (truth.symbols & symbols and _depends_on(truth, question.released))
    ]
    if all(not truth.symbols & ~symbols for truth in usual) and all(map(Replay(found.values), usual)):
        return found._replace(truths=(*usual, *found.truths))
    path = (*question.path, *(Condition(truth, None) for truth in usual))
    ordinary = _answer(inquiry, question._replace(path=path), wants_witness=True)
    return ordinary if isinstance(ordinary, Found) else found._replace(remote=True)


def _in_any_context(inquiry: Inquiry, question: Question, *, wants_witness: bool) -> Answer:
    """Where several contexts were joined, a proof must cover them all, and a witness must be one of them."""
    general = tuple(known for known in question.path if known.role != "example")
    if len(general) == len(question.path):
        return _answer(inquiry, question, wants_witness=wants_witness)
    if _answer(inquiry, question._replace(path=general), wants_witness=False) == "proved":
        return "proved"
    result = _answer(inquiry, question, wants_witness=True) if wants_witness else "undecided"
    return "undecided" if result == "proved" else result


def _answer(inquiry: Inquiry, question: Question, *, wants_witness: bool) -> Answer:
    terms = inquiry.terms
    small, large = (question.quantity, question.most) if question.below else (question.most, question.quantity)
    goal = terms.less(small, large, fold=False)
    truths = relevant(terms, [known.term for known in question.path], goal.symbols | (question.value or goal).symbols)
    key = (goal, question.released, question.value, frozenset(truths), wants_witness, question[6:])
    known: Answer | None = inquiry.answers.get(key)
    if known is None:
        if inquiry.solving > MOST_SOLVING:
            inquiry.ran_out = True
            return "undecided"
        net = _network(question, [*truths, goal])
        known = inquiry.answers[key] = _solve(inquiry, question, net, [*truths, goal], wants=wants_witness)
        inquiry.solving += net.work + 4 * len(net.terms)
    return "blocked" if isinstance(known, Found) and is_blocked(inquiry, question.path, known.values) else known


def _network(question: Question, truths: Sequence[Term]) -> Network:
    # A goal between two constants is itself one, and no longer holds them.
    return Network(truths, [question.most, question.quantity, question.value or truths[-1]], question.released)


class Witnesses:
    """All the witnesses within reach of a question that has one. Restricting `net` chooses among them."""

    def __init__(self, inquiry: Inquiry, found: Found) -> None:
        self._question = found.question
        self.net = _network(found.question, found.truths)
        self.net.start()
        self._accept = _judge(found.question, found.truths, _doubtful(found.question, self.net))
        self.net.restrict(_caps(inquiry, found.question, self.net, remote=False))

    def search(self, budget: int) -> Values | None:
        return _search(self._question, self.net, self._accept, budget)


def _solve(inquiry: Inquiry, question: Question, net: Network, truths: list[Term], *, wants: bool) -> Answer:
    if not net.start():
        return "proved"
    if len(net.terms) > MOST_TERMS:
        return "undecided"
    out_of_reach: set[bool] = set()
    accept = _judge(question, truths, _doubtful(question, net))
    open_ended = net.save()

    def search(remote: bool, budget: int, *, anew: bool = False) -> Found | None:
        values = None
        if not wants or remote in out_of_reach or not net.restrict(_caps(inquiry, question, net, remote=remote)):
            out_of_reach.add(remote)
        else:
            values = _search(question, net, accept, budget, anew=anew)
        net.restore(open_ended)
        return Found(values, remote, question, tuple(truths)) if values is not None else None

    if found := search(False, QUICK_SEARCH):
        return found
    small, large = (question.most, question.quantity) if question.below else (question.quantity, question.most)
    if Prover(net).at_most(small, large):
        return "proved"
    found = search(False, THOROUGH_SEARCH, anew=True)
    # Where the search within reach was in vain, and not merely impossible, larger sizes almost never help.
    return found or (search(True, THOROUGH_SEARCH) if False in out_of_reach else None) or "undecided"


def _search(
    question: Question, net: Network, accept: Callable[[Values], bool], budget: int, *, anew: bool = False
) -> Values | None:
    search = Search(net, question.quantity, accept, question.divisors, last=question.last, anew=anew)
    return search.run(budget + 8 * len(net.terms))


def _doubtful(question: Question, net: Network) -> int:
    """The unknown values that we keep small, though that makes the quantity larger."""
    unknown = (t for t in net.terms if isinstance(t, Symbol) and t.kind == "opaque")
    return sum(t.symbols for t in unknown if net.lo[net.place[t]] != net.hi[net.place[t]]) & question.quantity.inverse


def _judge(question: Question, truths: Sequence[Term], doubtful: int) -> Callable[[Values], bool]:
    # A wrong value that a later check turns into an error does no harm.
    checks = [known.term for known in question.path if _is_a_check(known) and known.term in truths]

    def accept(values: Values) -> bool:
        if any(value & value - 1 for symbol, value in values.items() if is_power_of_two(symbol)):
            return False
        exact = Replay(values)
        exact(question.quantity)
        if exact.read & doubtful:
            return False
        if not all(map(exact, truths)):
            return False
        hardware = Replay(values, hardware=True)
        is_same = question.value and exact(question.value) == hardware(question.value)
        if question.released and not all(hardware(check) for check in checks):
            return False
        # A divisor that has wrapped to zero does harm, whatever the dividend.
        if is_same and not any(term.op != "fit" and term not in exact.broken for term in hardware.broken):
            return False
        return all(_depends_on(term, question.released) for term in exact.broken)

    return accept


def _is_a_check(known: Condition) -> bool:
    """It ends in an error, or it is there to test whether a conversion kept the value."""
    term = known.term
    return known.is_loud or (term.op == "eq" and exact(term.args[0]) is exact(term.args[1]))


def _depends_on(term: Term, released: Sequence[Term]) -> bool:
    stack, seen = [term], {term}
    while stack and released:
        term = stack.pop()
        if term in released:
            return True
        stack += [arg for arg in term.args if arg not in seen and arg.id >= min(node.id for node in released)]
        seen.update(term.args)
    return False


def _caps(inquiry: Inquiry, question: Question, net: Network, *, remote: bool) -> list[tuple[int, Number, Number]]:
    """What a witness may assume. It must not lean on a large value of something that we merely failed to follow."""
    elements = inquiry.options.max_elements if remote else min(WITHIN_REACH, inquiry.options.max_elements)
    caps: list[tuple[int, Number, Number]] = [(net.place[question.quantity], -elements, elements)]
    for term in subterms([question.value]) if question.value else ():
        if term.op == "mul" and term in net.free and term in net.certain:
            # A wrong value that is multiplied by zero does no harm.
            others = (net.place[arg] for arg in term.args if arg not in net.free)
            caps += [(at, 1, FAR) for at in others if net.lo[at] == 0 < net.hi[at]]
    if not remote:
        caps += _real_shape(inquiry, question, net)
    # A constant that the code divides, such as a row's length by a vector's, is no small one.
    divided = reduce(or_, (term.args[0].symbols for term in net.terms if term.op == "div" and not term.degree), 0)
    for term, at in net.place.items():
        least, most = -FAR, elements
        if isinstance(term, Symbol) and term.kind == "constant" and term.symbols & divided:
            continue
        if isinstance(term, Symbol) and term.kind in ("opaque", "constant"):
            is_factor = term.symbols & question.quantity.symbols
            least = min(0, term.hi)
            most = max(
                term.lo, (GUESSED_FACTOR if term.kind == "opaque" else GUESSED_TILE) if is_factor else GUESSED_OTHER
            )
        elif isinstance(term, Symbol) and term.kind == "counter":
            pass
        elif isinstance(term, Symbol) or (term.op == "fit" and term not in net.free and term in net.certain):
            is_axis = isinstance(term, Symbol) and (
                term.kind in ("axis", "load", "block", "grid") or term.symbols & question.axes
            )
            if not remote and is_axis:
                most = limits(I32)[1] - MARGIN
            elif not remote and term.wraps and term.wraps.bits == 32:
                most = limits(term.wraps)[1] - MARGIN
        elif term.op != "mul" or term.degree < 2 or term not in net.certain:
            continue
        is_pinned = isinstance(term, Symbol) and term.kind == "opaque" and net.lo[at] == net.hi[at] < LARGE
        if most >= term.lo and not is_pinned:
            caps.append((at, least, most))
    return caps


def _real_shape(inquiry: Inquiry, question: Question, net: Network) -> list[tuple[int, Number, Number]]:
    """A witness within reach has no product that one absurd factor overflows, and no count of rows of one element."""
    quantity = question.quantity
    caps: list[tuple[int, Number, Number]] = []
    for symbol in inquiry.terms.members(quantity.symbols):
        at = net.place[symbol]
        if exact(quantity).op == "div" and symbol.symbols & quantity.inverse:
            if question.most.lo >> 30 and _is_an_axis(symbol, question.path) and symbol.hi >= SHORTEST_ROW:
                caps.append((at, SHORTEST_ROW, FAR))
        elif symbol.kind in ("input", "axis") and quantity.degree > 1 and question.released:
            caps.append((at, -FAR, LARGEST_FACTOR))
    return caps


def _is_an_axis(symbol: Symbol, path: Path) -> bool:
    """Or a constant that we cannot see, and that the code requires an axis to equal."""
    pairs = ([exact(arg) for arg in known.term.args] for known in path if known.term.op == "eq")
    equals = (each for pair in pairs if symbol.kind == "constant" and symbol in pair for each in pair)
    return any(isinstance(each, Symbol) and each.kind == "axis" for each in (symbol, *equals))
