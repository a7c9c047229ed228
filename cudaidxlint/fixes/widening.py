"""Widens a step, and follows its value through the function to everything that must then be wider too."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from enum import IntEnum
from typing import NamedTuple

from cudaidxlint.fixes import spelling
from cudaidxlint.fixes.body import Body
from cudaidxlint.fixes.draft import Agreement, Draft
from cudaidxlint.fixes.inference import COMPARISONS, is_narrow, is_wide
from cudaidxlint.fixes.signs import may_be_negative
from cudaidxlint.fixes.skipped import has_delicate_use
from cudaidxlint.fixes.splices import Unsure
from cudaidxlint.ir import nodes as ir
from cudaidxlint.ir.integers import U32
from cudaidxlint.ir.walk import walk

GROWING = frozenset({"+", "-", "*", "<<"})


class Reach(IntEnum):
    """Whether a 64-bit value needs its bits."""

    FITS = 0
    MAY_PASS = 1
    PASSES = 2


class Value(NamedTuple):
    node: ir.Expr
    body: Body
    reach: Reach


class Widening:
    """`follow` is told of each expression that has a 64-bit value, and looks at what uses it."""

    def __init__(self, draft: Draft, follow: Callable[[Widening, Value], None], *, eager: bool = False) -> None:
        self.draft = draft
        self.types = draft.types
        self.eager = eager
        """The value is a size that nothing bounds, so that every plain copy of it must be wide."""
        self.steps: set[int] = set()
        """The nodes that the analysis reported, by identity."""
        self._follow = follow
        self._refused: set[int] = set()

    def has_64_bits(self, node: ir.Expr, body: Body) -> bool:
        return id(node) in self.draft.wide or is_wide(self.types.of(node, body))

    def is_signed(self, node: ir.Expr, body: Body) -> bool:
        """After the edits."""
        kind = self.types.of(node, body)
        return self.draft.wide.get(id(node), not isinstance(kind, ir.Int) or kind.signed)

    def flow(self, node: ir.Expr, body: Body, reach: Reach, signed: bool | None = None) -> None:
        """`signed` is given where the edits may have changed the node's type."""
        is_new = signed is not None and not self.has_64_bits(node, body)
        if is_new:
            self.draft.wide[id(node)] = bool(signed)
        if is_new or not any((id(node), more) in self.draft.visited for more in Reach if more >= reach):
            self.draft.visited[id(node), reach] = node.span
            self._follow(self, Value(node, body, reach))

    def optionally(self, subject: object, attempt: Callable[[], None]) -> None:
        """Keeps an edit that only may be needed if it is safe. Where it is needed, the analysis will say so."""
        if id(subject) in self._refused:
            return
        mark = self.draft.mark()
        try:
            attempt()
            if len(self.draft.cautions) == mark.cautions:
                return
        except Unsure:
            pass
        self.draft.undo(mark)
        self._refused.add(id(subject))

    def operation(self, node: ir.Binary, body: Body, reach: Reach, signed: bool | None = None) -> None:
        """Makes an operator compute in 64 bits."""
        if not self.has_64_bits(node, body):
            operands = (node.left,) if node.op == "<<" else (node.left, node.right)
            if not any(self.has_64_bits(operand, body) for operand in operands):
                self._widen_operand(node, operands, body, self._sign_for(node, body) if signed is None else signed)
        self.flow(node, body, reach)

    def _sign_for(self, node: ir.Expr, body: Body) -> bool:
        """Signed, unless the result goes to an unsigned variable and nothing on the way depends on the sign."""
        parent = body.parent(node)
        while isinstance(parent, ir.Binary) and parent.op in ("+", "*", "<<"):
            parent = body.parent(parent)
        if isinstance(parent, ir.Assign):
            kind = self.types.of(parent.target, body)
        else:
            kind = parent.type if isinstance(parent, ir.Variable | ir.Cast) else ir.UNKNOWN
        return not isinstance(kind, ir.Int) or kind.signed

    def _widen_operand(self, node: ir.Binary, operands: tuple[ir.Expr, ...], body: Body, signed: bool) -> None:
        # One cast is needed anyway, and on the innermost product it also holds when the launch changes.
        for operand in operands:
            is_here = isinstance(operand, ir.Binary) and bool(operand.span.macro) == bool(node.span.macro)
            if is_here and isinstance(operand, ir.Binary) and _multiplies(operand):
                return self.operation(operand, body, Reach.FITS, signed)
        written = [each for each in operands if self._is_written(each, node, body)]
        if not written:
            if not node.span.macro:
                raise Unsure("the arithmetic is written in a macro")
            spelling.cast_in_macro(self.draft, node.span.macro, signed)
            self.draft.summary.append("widen the arithmetic in the macro")
            self.keep_sign(node.left, body)
            return self.flow(node.left, body, Reach.FITS, signed)
        operand = min(written, key=_awkwardness)
        if isinstance(operand, ir.Binary) and operand.op in GROWING:
            return self.operation(operand, body, Reach.FITS, signed)
        self.convert(operand, body, signed)
        for copy in self._copies(operand, body):
            self.flow(copy, body, Reach.FITS, signed)
        return None

    def _copies(self, node: ir.Expr, body: Body) -> list[ir.Expr]:
        """A macro's argument stands for each use of its parameter."""
        alike = [each for each in body.at(node.span.start, node.span.end) if type(each) is type(node)]
        return [each for each in alike if each.span == node.span and body.parent(each) not in (None, *alike)] or [node]

    def _is_written(self, operand: ir.Expr, node: ir.Expr, body: Body) -> bool:
        inner, outer = operand.span, node.span
        if not (outer.start <= inner.start and inner.end <= outer.end) or inner[:3] == outer[:3]:
            return False
        for copy in body.at(inner.start, inner.end):
            parent = body.parent(copy)
            if isinstance(parent, ir.Assign) and parent.target is copy:
                return False
        return True

    def convert(self, node: ir.Expr, body: Body, signed: bool) -> None:
        """Writes a cast, or edits the one that is there if it cuts nothing off."""
        draft, mark = self.draft, self.draft.mark()
        if isinstance(node, ir.Cast) and isinstance(node.operand, ir.Builtin) and is_narrow(node.type):
            self.optionally(node, lambda: spelling.retype_cast(draft, node, signed))
        if draft.mark() == mark:
            kind = self.types.of(node, body)
            is_lossless = isinstance(kind, ir.Int) and is_narrow(kind) and (signed or not kind.signed)
            spelling.cast(draft, node, draft.wide_name(node.span.path, signed), is_lossless=is_lossless)
            self.keep_sign(node, body)
        draft.summary.append(f"cast `{draft.code.quote(node.span)}` to {draft.wide_name(node.span.path, signed)}")

    def agree(self, arguments: Sequence[ir.Expr], value: Value) -> None:
        """Notes arguments that must have one type. Which of them need a cast is known only when all is widened."""
        if len(arguments) > 1:
            self.draft.agreements.append(
                Agreement(tuple(arguments), value.body, self.is_signed(value.node, value.body))
            )

    def keep_sign(self, node: ir.Expr, body: Body) -> None:
        """A negative value in `unsigned` comes out right only as long as everything round it wraps at 2^32 too."""
        if self.has_64_bits(node, body) or self.types.of(node, body) != U32 or not may_be_negative(node, body):
            return
        match node:
            case ir.Binary("+" | "-" | "*" | "<<", left, right):
                for operand in (left, right):
                    self.keep_sign(operand, body)
                self.operation(node, body, Reach.FITS, signed=True)
            case ir.Binary("/" | "%" | ">>" | "&"):
                pass
            case _:
                self.draft.cautions.append(f"`{self.draft.code.quote(node.span)}` may rely on wrapping below zero")

    def variable(self, variable: ir.Variable, body: Body, reach: Reach, signed: bool) -> None:
        """Gives a local variable or a parameter 64 bits, with the others of its declaration."""
        if id(variable) not in self.draft.wide:
            if variable.storage not in ("auto", "constant"):
                raise Unsure(f"`{variable.name}` is not an ordinary local variable")
            kind = self.types.resolve(variable.type, body)
            if variable.type == ir.AUTO and variable.init:
                kind = self.types.of(variable.init, body)
            signed = kind.signed or kind.bits < 32 if isinstance(kind, ir.Int) else signed
            declared = self.declared_with(variable, body)
            place = spelling.declared_type(self.draft, declared[0])
            spelling.retype(self.draft, place, signed)
            if variable.span.macro:
                self.draft.cautions.append("it edits a macro")
            self.draft.summary.append(f"declare `{variable.name}` as {self.draft.wide_name(place.path, signed)}")
            copies = [copy for each in declared for copy in body.at(each.span.start, each.span.end)]
            names = {each.name for each in declared}
            for each in copies:
                if isinstance(each, ir.Variable) and each.name in names:
                    self.retyped(each, body, Reach.FITS, signed)
        self.retyped(variable, body, reach, self.draft.wide[id(variable)])

    def retyped(self, variable: ir.Variable, body: Body, reach: Reach, signed: bool) -> None:
        if id(variable) not in self.draft.wide:
            self.draft.wide[id(variable)] = signed
            if variable.init:
                self.keep_sign(variable.init, body)
            if has_delicate_use(self.draft, variable, body):
                self.draft.cautions.append(f"code under another `#if` passes `{variable.name}` on")
            self._for_any_launch(variable, body)
        parents = (body.parent(use) for use in body.uses[variable.slot])
        is_tested = any(isinstance(parent, ir.Binary) and parent.op in COMPARISONS for parent in parents)
        for use in body.uses[variable.slot]:
            is_handed_on = isinstance(body.parent(use), ir.Return | ir.Launch | ir.Construct) and not is_tested
            self.flow(use, body, reach if self.eager or is_handed_on else min(reach, Reach.MAY_PASS), signed)

    def _for_any_launch(self, variable: ir.Variable, body: Body) -> None:
        """Leaves no late widening: none of the grid's size, and none for a macro's uses that were not reported."""
        for value in (variable.init, *(write.value for write in body.assignments(variable.slot))):
            if not isinstance(value, ir.Binary) or not _multiplies(value):
                continue
            if variable.span.macro if value.span.macro else _spans_grid(value):
                self.operation(value, body, Reach.MAY_PASS)

    def declared_with(self, variable: ir.Variable, body: Body) -> list[ir.Variable]:
        """The variables of `int a, b;`."""
        if body.is_parameter(variable) or variable.span.macro:
            return [variable]
        style, parent = self.draft.context.style(variable.span.path), body.parent(variable)
        declared: list[ir.Variable] = []
        for each in body.variables.values():
            if body.parent(each) is not parent:
                continue
            if style.before(each.span.start) not in ",*&":
                if any(other is variable for other in declared):
                    break
                declared = []
            declared.append(each)
        if any(each.type != variable.type for each in declared):
            raise Unsure(f"`{variable.name}` is declared together with a pointer or an array")
        return declared


def _multiplies(node: ir.Expr) -> bool:
    """Whether it is a product with a variable, or a sum of which one is a term."""
    match node:
        case ir.Binary("*", left, right):
            return not all(isinstance(each, ir.Const | ir.Global | ir.SizeOf) for each in (left, right))
        case ir.Binary("+" | "-", left, right):
            return _multiplies(left) or _multiplies(right)
    return False


def _spans_grid(node: ir.Expr) -> bool:
    """Whether it is made of built-ins and constants alone, and grows with the grid's long axis."""
    leaves = [each for each in walk(node) if not isinstance(each, ir.Binary | ir.Const | ir.Global)]
    names = [each[:2] for each in leaves if isinstance(each, ir.Builtin)]
    return len(names) == len(leaves) and not {("blockIdx", 0), ("gridDim", 0)}.isdisjoint(names)


def _awkwardness(operand: ir.Expr) -> int:
    """A cast reads best on a name."""
    if isinstance(operand, ir.Const | ir.SizeOf):
        return 2
    is_cast_to_stay = isinstance(operand, ir.Cast) and not (
        is_narrow(operand.type) and isinstance(operand.operand, ir.Builtin)
    )
    return int(is_cast_to_stay or isinstance(operand, ir.Binary | ir.Choice))
