"""Widens a step, and follows its value to everything that must then be wider too, or must keep its old width.

At the sizes at which the program worked, a widened value equals the old one. The exception is an unsigned value below
zero, of which only the low 32 bits agree. Each use must be known to give the same result with such a value. One that
is not gets the old value back through a cast.
"""

from __future__ import annotations

from collections.abc import Callable
from enum import IntEnum
from typing import NamedTuple

from cudaidxlint.fixes.body import Body
from cudaidxlint.fixes.cpp import bounds, macros, spelling
from cudaidxlint.fixes.cpp.fates import Fate
from cudaidxlint.fixes.cpp.signs import Negative, negative
from cudaidxlint.fixes.draft import Draft
from cudaidxlint.fixes.inference import is_narrow, is_wide
from cudaidxlint.fixes.splices import Unsure
from cudaidxlint.ir import nodes as ir


class Reach(IntEnum):
    """Whether a 64-bit value needs its bits."""

    FITS = 0
    MAY_PASS = 1
    """It is computed from the reported value."""
    WHOLE = 2
    """It is the reported value, give or take a term. A test may have bounded it since."""
    PASSES = 3


class Value(NamedTuple):
    node: ir.Expr
    body: Body
    reach: Reach


class Widening:
    """`follow` is told of each expression that has a 64-bit value, and looks at what uses it."""

    def __init__(self, draft: Draft, follow: Callable[[Widening, Value], None], *, eager: bool = False) -> None:
        self.draft = draft
        self.types = draft.types
        self.fates = draft.context.fates
        self.follow = follow
        self.eager = eager
        """The value is a size that nothing bounds, so that every plain copy of it must be wide."""
        self.steps: set[int] = set()
        """The nodes that the analysis reported, by identity."""
        self.trial: ir.Function | None = None
        """The template that is being tried with a wider type, and cannot be edited."""
        self._refused: set[int] = set()

    def quote(self, node: ir.Expr) -> str:
        return f"`{self.draft.code.quote(node.span)}`"

    def is_changed(self, node: ir.Expr) -> bool:
        return id(node) in self.draft.wide

    def type_now(self, node: ir.Expr, body: Body) -> ir.Type:
        """As its user sees it after the edits."""
        if id(node) in self.draft.casts:
            return self.draft.casts[id(node)]
        return ir.Int(64, self.draft.wide[id(node)]) if self.is_changed(node) else self.types.of(node, body)

    def has_64_bits(self, node: ir.Expr, body: Body) -> bool:
        return is_wide(self.type_now(node, body))

    def is_signed(self, node: ir.Expr, body: Body) -> bool:
        kind = self.type_now(node, body)
        return not isinstance(kind, ir.Int) or kind.signed

    def negative(self, node: ir.Expr, body: Body) -> Negative:
        kind = self.types.of(node, body)
        if isinstance(kind, ir.Int) and not kind.signed and bounds.is_tested_above(node, body):
            return Negative.NEVER
        return negative(self.types, node, body)

    def wrapped(self, node: ir.Expr, body: Body) -> Negative:
        """Whether it may have been a negative value in an unsigned type."""
        kind = self.types.of(node, body)
        is_unsigned = isinstance(kind, ir.Int) and is_narrow(kind) and not kind.signed
        return self.negative(node, body) if is_unsigned else Negative.NEVER

    def fits(self, node: ir.Expr, body: Body) -> bool:
        return bounds.fits(self.draft, node, body)

    def flow(self, node: ir.Expr, body: Body, reach: Reach, signed: bool | None = None) -> None:
        """`signed` is given where the edits may have changed the node's type."""
        is_new = signed is not None and not self.is_changed(node) and not is_wide(self.types.of(node, body))
        if is_new:
            self.draft.wide[id(node)] = bool(signed)
        reach = Reach.PASSES if id(node) in self.steps else reach
        if is_new or not any((id(node), more) in self.draft.visited for more in Reach if more >= reach):
            self.draft.visited[id(node), reach] = node.span
            self.follow(self, Value(node, body, reach))

    def optionally(self, subject: object, attempt: Callable[[], None], *, may_cast_back: bool = True) -> bool:
        """Keeps an edit that only may be needed if it is safe. Where it is needed, the analysis will say so."""
        if id(subject) in self._refused:
            return False
        mark = self.draft.mark()
        try:
            attempt()
            after = self.draft.mark()
            if after.cautions == mark.cautions and (may_cast_back or after.kept == mark.kept):
                return True
        except Unsure:
            pass
        self.draft.undo(mark)
        self._refused.add(id(subject))
        return False

    def keep(self, value: Value, why: str) -> None:
        """Gives a use the type that it had. `why` is the obstacle if that cannot be, or would leave the bug."""
        node, body, _ = value
        if Fate.OFFSET in self.fates.of(node, body) and not self.fits(node, body):
            raise Unsure(why)
        self.cast_back(node, body, why)

    def cast_back(self, node: ir.Expr, body: Body, why: str) -> None:
        kind = self.types.of(node, body)
        if not isinstance(kind, ir.Int) or kind.bits < 32:
            raise Unsure(why)
        if id(body.parent(node)) in self.draft.wide and self.wrapped(node, body) >= Negative.MAYBE:
            raise Unsure(why)
        if id(node) not in self.draft.kept:
            name = self.draft.context.style(node.span.path).narrow(kind.signed)
            self.draft.kept.update(dict.fromkeys(map(id, self._cast_one_use(node, body, name, kind, why))))
            self.draft.summary.append(f"keep {self.quote(node)} as {name} where its width matters")

    def give_sign(self, node: ir.Expr, body: Body, signed: bool, why: str) -> None:
        """Gives one use of a widened value the signedness that it needs."""
        if self.is_signed(node, body) != signed:
            self._cast_one_use(node, body, self.draft.wide_name(node.span.path, signed), ir.Int(64, signed), why)

    def _cast_one_use(self, node: ir.Expr, body: Body, name: str, kind: ir.Type, why: str) -> list[ir.Expr]:
        copies = macros.castable(self.draft, node, body)
        if not macros.are_used_alike(copies, body) or id(node) in self.draft.casts:
            raise Unsure(why)
        spelling.cast(self.draft, node, name)
        self.draft.casts.update(dict.fromkeys(map(id, copies), kind))
        return copies
