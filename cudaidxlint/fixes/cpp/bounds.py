"""Whether a widened value provably still fits its old type, from types, remainders and the tests on its path."""

from __future__ import annotations

from collections.abc import Iterator
from math import inf

from cudaidxlint.fixes.body import Body
from cudaidxlint.fixes.cpp.signs import Negative, negative
from cudaidxlint.fixes.draft import Draft
from cudaidxlint.fixes.inference import callee_name, is_narrow
from cudaidxlint.ir import nodes as ir
from cudaidxlint.ir.integers import I32, limits

_SHRINKING = ("/", "%", ">>")
_MIRRORED = {"<": ">", "<=": ">=", ">": "<", ">=": "<="}
_NEGATED = {"<": ">=", "<=": ">", ">": "<=", ">=": "<"}


def fits(draft: Draft, node: ir.Expr, body: Body) -> bool:
    """If so, the draft notes the 32-bit values that the proof rests on."""
    kind = draft.types.of(node, body)
    proof = _Proof(draft, body)
    if proof.most(node) > limits(kind if isinstance(kind, ir.Int) and kind.bits <= 32 else I32)[1]:
        return False
    draft.assumed_narrow.update(proof.narrow)
    return True


def cannot_wrap(draft: Draft, node: ir.Binary, body: Body) -> bool:
    """Whether the operands are too small for the operator's old type to overflow."""
    kind = draft.types.of(node, body)
    return isinstance(kind, ir.Int) and _Proof(draft, body).computed(node) <= limits(kind)[1]


def is_tested_above(node: ir.Expr, body: Body) -> bool:
    """Whether it is a variable that every path here has found to be less than something."""
    if not isinstance(node, ir.Local) or node.slot not in body.variables:
        return False
    return any(
        not any(body.may_run_between(write, test, node) for write in body.assignments(node.slot))
        for test, truth in _tests(node, body)
        for bound, _ in _upper_bounds(test, truth, node.slot)
        if not isinstance(bound, ir.Const) or bound.value < 2**31
    )


class _Proof:
    def __init__(self, draft: Draft, body: Body) -> None:
        self.narrow: set[int] = set()
        self._draft = draft
        self._body = body
        self._open: set[int] = set()

    def most(self, node: ir.Expr) -> float:
        """A bound on the magnitude of what the edited code computes."""
        draft, kind = self._draft, self._draft.types.of(node, self._body)
        found = self.computed(node)
        if not isinstance(kind, ir.Int) or not is_narrow(kind) or id(node) in draft.context.outgrown:
            return found
        if id(node) in draft.wide and id(node) not in draft.kept:
            return found
        self.narrow.add(id(node))
        return min(found, limits(kind)[1])

    def computed(self, node: ir.Expr) -> float:
        match node:
            case ir.Const(value):
                return abs(value)
            case ir.Builtin(name, axis):
                return 1024 if name in ("threadIdx", "blockDim") else 65535 if axis else 2**31 - 1
            case ir.Binary("+", left, right):
                return self.most(left) + self.most(right)
            case ir.Binary("-", left, right) if not self._wraps(node):
                is_plain = max(self._negative(left), self._negative(right)) < Negative.LIKELY
                return max(self.most(left), self.most(right)) if is_plain else self.most(left) + self.most(right)
            case ir.Binary("*", left, right):
                return max(self.most(left), 1) * max(self.most(right), 1)
            case ir.Binary("/", left, right) if not self._wraps(left):
                return _divided(self.most(left), right.value if isinstance(right, ir.Const) else 1)
            case ir.Binary(">>", left, right) if not self._wraps(left):
                return _divided(self.most(left), 2 ** min(right.value, 64) if isinstance(right, ir.Const) else 1)
            case ir.Binary("%", left, right):
                return min(self.most(left), self.most(right))
            case ir.Binary("&", _, ir.Const(mask)) if mask >= 0:
                return mask
            case ir.Choice(_, then, otherwise):
                return max(self.most(then), self.most(otherwise))
            case ir.Cast(ir.Int(), operand) if not self._wraps(node):
                return self.most(operand)
            case ir.Call(_, args) if args and callee_name(node) in ("min", "max"):
                return (min if callee_name(node) == "min" else max)(map(self.most, args))
            case ir.Local(slot) if slot in self._body.variables and slot not in self._open:
                self._open.add(slot)
                found = self._variable(node)
                self._open.remove(slot)
                return found
        return inf

    def _negative(self, node: ir.Expr) -> Negative:
        return negative(self._draft.types, node, self._body)

    def _wraps(self, node: ir.Expr) -> bool:
        kind = self._draft.types.of(node, self._body)
        return not (isinstance(kind, ir.Int) and kind.signed) and self._negative(node) is Negative.LIKELY

    def _variable(self, use: ir.Local) -> float:
        body = self._body
        variable = body.variables[use.slot]
        if id(variable) not in self._draft.wide and is_narrow(self._draft.types.of(use, body)):
            return inf
        if self._draft.context.is_aliased(variable, body):
            return inf
        growing = [write for write in body.assignments(use.slot) if not _shrinks(write)]
        found = self.most(variable.init) if variable.init and not growing and not body.is_parameter(variable) else inf
        for test, truth in _tests(use, body):
            for bound, is_strict in _upper_bounds(test, truth, use.slot):
                if not any(body.may_run_between(write, test, use) for write in growing):
                    found = min(found, self.most(bound) - is_strict)
        return found


def _divided(most: float, divisor: float) -> float:
    return most if most == inf else most // max(abs(divisor), 1)


def _shrinks(write: ir.Assign) -> bool:
    match write:
        case ir.Assign("", ir.Local(slot), ir.Binary(op, ir.Local(other))):
            return slot == other and op in _SHRINKING
    return write.op in _SHRINKING


def _tests(use: ir.Local, body: Body) -> Iterator[tuple[ir.Expr, bool]]:
    """The conditions that were tested on every path to a use, with their outcomes."""
    if any(isinstance(node, ir.Label) for node in body.nodes):
        return
    inner: object = use
    for outer in body.ancestors(use):
        blocks: tuple[tuple[object, ...], ...] = ()
        match outer:
            case ir.If(condition, then, otherwise):
                blocks = (then, otherwise)
                if inner is not condition:
                    yield condition, any(each is inner for each in then)
            case ir.Choice(condition, then) if inner is not condition:
                yield condition, inner is then
            case ir.Binary("&&" | "||" as op, left) if inner is not left:
                yield left, op == "&&"
            case ir.Loop(condition=condition, body=statements):
                blocks = (statements,)
                if condition and outer.test_first and any(each is inner for each in statements):
                    yield condition, True
            case ir.Function(body=statements) | ir.ForEach(body=statements) | ir.Case(body=statements):
                blocks = (statements,)
        for block in blocks:
            position = next((at for at, each in enumerate(block) if each is inner), 0)
            for earlier in block[:position]:
                if isinstance(earlier, ir.If) and earlier.then and isinstance(earlier.then[-1], ir.Return | ir.Jump):
                    yield earlier.condition, False
        if isinstance(outer, ir.Function) and body.assignments(use.slot):
            return  # A lambda may run later.
        inner = outer


def _upper_bounds(test: ir.Expr, truth: bool, slot: int) -> Iterator[tuple[ir.Expr, bool]]:
    match test:
        case ir.Unary("!", operand):
            yield from _upper_bounds(operand, not truth, slot)
        case ir.Binary(op, left, right) if op == ("&&" if truth else "||"):
            yield from (*_upper_bounds(left, truth, slot), *_upper_bounds(right, truth, slot))
        case ir.Binary(op, left, right) if op in _NEGATED:
            op = op if truth else _NEGATED[op]
            for value, relation, bound in ((left, op, right), (right, _MIRRORED[op], left)):
                if isinstance(value, ir.Local) and value.slot == slot and relation[0] == "<":
                    yield bound, relation == "<"
