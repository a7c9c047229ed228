"""Makes one value that covers several, and keeps what they have in common."""

from __future__ import annotations

from collections.abc import Sequence
from functools import reduce
from math import ceil, floor
from operator import or_

from cudaidxlint.engine import memory, templates
from cudaidxlint.engine.machine import Machine
from cudaidxlint.engine.values import TYPES, Binding, Cell, Either, Indirect, Num, Obj, Overloads, Pack, Ptr, Value
from cudaidxlint.ir.nodes import UNKNOWN, Float, Int
from cudaidxlint.limits import DEEPEST_TYPE, MOST_ALTERNATIVES
from cudaidxlint.solver.terms import Term
from cudaidxlint.trace.imprecision import Reason
from cudaidxlint.trace.records import Condition, Path

_WIDEST = 1 << 64


def template_of(function: Overloads) -> object:
    """The same for two names that differ only in constants, or in types that are no index's."""
    widths = tuple(arg if isinstance(arg, Int) and arg.bits >= 32 else None for arg in function.args)
    return function.name, tuple(map(id, function.candidates)), function.owner, widths


class Generaliser:
    """Each sequence has one item from each context. The first context is the example, to which a witness must keep."""

    def __init__(self, m: Machine) -> None:
        self._m = m
        self._terms: dict[tuple[Term, ...], Term] = {}
        self._constants: dict[tuple[int, ...], tuple[Term, int]] = {}
        self._is_example = m.terms.symbol("example", "flag", 0, 1)
        self._example: list[Term] = []

    def term(self, terms: tuple[Term, ...]) -> Term:
        if len(set(terms)) == 1:
            return terms[0]
        if terms not in self._terms:
            self._terms[terms] = self._unlike(terms)
        return self._terms[terms]

    def _unlike(self, terms: tuple[Term, ...]) -> Term:
        made, first = self._m.terms, terms[0]
        if all(term.op == "const" and type(term.lo) is int for term in terms):
            return self._constant([int(term.lo) for term in terms])
        is_alike = all(term.op == first.op and (term.op != "fit" or term.range == first.range) for term in terms)
        if first.args and is_alike:
            args = [self.term(column) for column in zip(*(term.args for term in terms), strict=True)]
            if first.op == "fit":
                return made.fit(args[0], int(first.range[0]), int(first.range[1]), first.wraps)
            return made.make(first.op, *args, fold=False) if len(args) == 2 else made.apply(first.op, *args)
        others = [term for term in dict.fromkeys(terms) if term is not first]
        kept = [term for term in others if term.symbols][:MOST_ALTERNATIVES]
        rest = [term for term in others if term not in kept]
        other = rest.pop() if len(rest) == 1 else self._hull(rest) if rest else kept.pop()
        for term in kept:
            other = made.choose(made.symbol("another call", "flag", 0, 1), term, other)
        return made.choose(self._choice(), first, other)

    def _hull(self, terms: Sequence[Term]) -> Term:
        lo, hi = max(min(term.lo for term in terms), -_WIDEST), min(max(term.hi for term in terms), _WIDEST)
        hull = self._m.terms.symbol("the value in another call", "opaque", floor(lo), ceil(hi))
        self._m.record.blur(hull, Reason.CONTEXTS, self._m.statement.span)
        return hull

    def _constant(self, values: list[int]) -> Term:
        """Constants that differ by the same amount in each context, like N and N - 1, share a symbol."""
        made, key = self._m.terms, tuple(value - values[0] for value in values)
        if key not in self._constants or max(values) == 1:
            symbol = made.symbol("a constant", "flag" if set(values) == {0, 1} else "bounded", min(values), max(values))
            self._example.append(made.make("eq", symbol, made.const(values[0])))
            self._constants.setdefault(key, (symbol, values[0]))
            return symbol
        base, value = self._constants[key]
        return made.make("add", base, made.const(values[0] - value))

    def _choice(self) -> Term:
        self._example.append(self._is_example)
        return self._is_example

    def value(self, values: Sequence[Value], depth: int = 0) -> Value:
        m, first = self._m, values[0]
        if all(value is first for value in values):
            return first
        numbers = [value for value in values if isinstance(value, Num)]
        if len(numbers) == len(values):
            kinds = {number.type for number in numbers}
            if any(isinstance(kind, Float) for kind in kinds):
                return m.data
            steps, flags = (reduce(or_, (getattr(n, name) for n in numbers)) for name in ("steps", "flags"))
            joined = Num(
                self.term(tuple(n.term for n in numbers)), kinds.pop() if len(kinds) == 1 else None, steps, flags
            )
            joined.site = numbers[0].site
            return joined
        pointers = [value for value in values if isinstance(value, Ptr)]
        if len(pointers) == len(values):
            target = self.value([pointer.target for pointer in pointers], depth) if pointers[0].target.cells else None
            offset = self.term(tuple(pointer.offset for pointer in pointers))
            return Ptr(target if isinstance(target, Obj) else pointers[0].target, offset)
        objects = [value for value in values if isinstance(value, Obj)]
        if len(objects) == len(values) and depth < DEEPEST_TYPE:
            return self._object(objects, depth + 1)
        packs = [value.values for value in values if isinstance(value, Pack)]
        if len(packs) == len(values) and len(set(map(len, packs))) == 1:
            return Pack(tuple(map(self.binding, zip(*packs, strict=True))))
        if any(isinstance(value, Overloads | Either) for value in values):
            return self._function(values)
        return m.unknown()

    def _function(self, values: Sequence[Value]) -> Value:
        """Each must still be called. The instances of one template share a run, as when they are called by name."""
        first, *others = values
        named = [value for value in values if isinstance(value, Overloads)]
        if len(named) == len(values) and len(set(map(template_of, named))) == 1:
            return named[0]._replace(args=tuple(map(self.binding, zip(*(each.args for each in named), strict=True))))
        *rest, other = {id(value): value for value in others}.values()
        for value in rest:
            other = Either(self._m.terms.symbol("another call", "flag", 0, 1), value, other)
        return Either(self._choice(), first, other)

    def _object(self, objects: Sequence[Obj], depth: int) -> Value:
        m, first = self._m, objects[0]
        if first is m.data:
            return first
        kind = self.binding([obj.type for obj in objects])
        is_one = all(obj.origin is first.origin for obj in objects)
        joined = Obj(kind if isinstance(kind, TYPES) else first.type, first.origin, m.state.clock)
        if not is_one:
            # What none of them has written is read from the example, or is unknown.
            other = Obj(joined.type, m.unknown(first.origin.name).origin, 0)
            other.origin.reason = Reason.CONTEXTS
            merged = memory.merge(m, self._choice(), first, other)
            joined.origin = merged.origin if isinstance(merged, Obj) else other.origin
        for key in dict.fromkeys(key for obj in objects for key in obj.cells):
            cells = [
                memory.field(m, o, key) if isinstance(key, str) else memory.element(m, o, key, None) for o in objects
            ]
            joined.cells[key] = Cell(
                self.value([cell.value for cell in cells], depth), cells[0].type, joined.born, cells[0].name
            )
        return joined

    def binding(self, bindings: Sequence[Binding]) -> Binding:
        first = bindings[0]
        if len(set(map(templates.identity, bindings))) == 1:
            return first
        values = [binding for binding in bindings if not isinstance(binding, TYPES)]
        if len(values) == len(bindings):
            return self.value(values)
        if all(isinstance(binding, Indirect) for binding in bindings):
            return Indirect(UNKNOWN)
        # Types of one size give the same offsets.
        sizes = {templates.size_of(binding) if isinstance(binding, TYPES) else None for binding in bindings}
        return first if len(sizes) == 1 and None not in sizes else UNKNOWN

    def path(self, paths: Sequence[Path]) -> Path:
        """Ask for it last, since it ends with what singles out the example."""
        own, *others = paths
        by_term = [{known.term for known in path} for path in others]
        by_place = [{(known.span, known.term.op): known.term for known in path} for path in others]
        joined: list[Condition] = []
        for known in own:
            if all(known.term in terms for terms in by_term):
                joined.append(known)
                continue
            alike = [places.get((known.span, known.term.op)) for places in by_place]
            if known.span and known.role != "example" and all(alike):
                truth = self.term((known.term, *filter(None, alike)))
                joined += [known._replace(term=truth)] if truth.symbols else []
            joined.append(known._replace(role="example"))
        return (*joined, *(Condition(truth, None, "example") for truth in dict.fromkeys(self._example)))
