"""Where a value ends up. That tells an index, whose wrapping is a bug, from a hash, whose wrapping is the point."""

from __future__ import annotations

from collections.abc import Iterable
from enum import Flag, auto

from cudaidxlint.fixes.body import Body
from cudaidxlint.fixes.code import Code, Definition
from cudaidxlint.fixes.cpp import callees
from cudaidxlint.fixes.inference import COMPARISONS, EXTREMES, Types, callee_name, is_wide
from cudaidxlint.ir import nodes as ir
from cudaidxlint.ir.integers import I32, U32
from cudaidxlint.ir.walk import walk

_WIDEST_UNIT = 256
"""An index that is divided by at most this still addresses a large buffer. More leaves a hash's top bits."""
_HASH_FACTOR = 2**14
_WORDS = (ir.Pointer(I32), ir.Pointer(U32))


class Fate(Flag):
    NONE = 0
    OFFSET = auto()
    """It is an address or a size with all its upper bits, so that the program failed if it wrapped."""
    BOUND = auto()
    """It is compared with a size, or divides."""
    REMAINDER = auto()
    """Its remainder or its low bits are an offset."""
    TEST = auto()
    """Any other comparison."""
    SCRAMBLED = auto()
    """Some of its bits are picked out or mixed."""
    CUT = auto()
    """It is stored in 32 bits of memory, as it is or as a term of a sum."""
    DATA = auto()
    INDEX = OFFSET | BOUND


def is_hash_factor(node: ir.Expr) -> bool:
    return isinstance(node, ir.Const) and abs(node.value) > _HASH_FACTOR and bool(node.value % 2)


def _has_large_constant(divisor: ir.Expr, body: Body) -> bool:
    value = (body.value_of(divisor) if isinstance(divisor, ir.Local) else None) or divisor
    return any(isinstance(each, ir.Const) and each.value >= _WIDEST_UNIT**2 for each in walk(value))


class Fates:
    """Follows copies, arithmetic, and calls and returns of visible functions."""

    def __init__(self, code: Code, types: Types) -> None:
        self._code = code
        self._types = types
        self._known: dict[int, Fate] = {}
        self._open: dict[int, Fate] = {}
        """The answers within one question. Those inside a cycle are partial, so that none is kept."""

    def of(self, node: ir.Expr, body: Body) -> Fate:
        if id(node) not in self._known:
            self._open = {}
            self._known[id(node)] = self._of(node, body)
        return self._known[id(node)]

    def of_variable(self, variable: ir.Variable, body: Body) -> Fate:
        fate = Fate.NONE
        for use in body.uses[variable.slot]:
            fate |= self.of(use, body)
        return fate

    def _of(self, node: ir.Expr, body: Body) -> Fate:
        if id(node) not in self._open:
            self._open[id(node)] = Fate.NONE
            self._open[id(node)] = self._use(node, body)
        return self._open[id(node)]

    def _all(self, nodes: Iterable[ir.Expr], body: Body) -> Fate:
        fate = Fate.NONE
        for node in nodes:
            fate |= self._of(node, body)
        return fate

    def _use(self, node: ir.Expr, body: Body) -> Fate:
        match parent := body.parent(node):
            case ir.Index() | ir.Unary("*") | ir.Member():
                return Fate.OFFSET
            case ir.Binary(op, left, right):
                return self._operand(node, op, node is left, right if node is left else left, parent, body)
            case ir.Unary("-" | "+"):
                return self._of(parent, body) & ~Fate.CUT
            case ir.Unary("~"):
                return Fate.SCRAMBLED
            case ir.Choice(condition) if node is not condition:
                return self._of(parent, body)
            case ir.Choice() | ir.If() | ir.Loop() | ir.Switch() | ir.Guard() | ir.Unary("!"):
                return Fate.TEST
            case ir.Cast(kind):
                return self._converted(kind, body) or self._of(parent, body)
            case ir.Variable():
                return self._converted(parent.type, body) or self._all(body.uses[parent.slot], body)
            case ir.Assign("", target) if node is target:
                return Fate.NONE
            case ir.Assign(""):
                return self._assigned(parent, body)
            case ir.Assign(op, target, value):
                return self._operand(node, op, node is target, value if node is target else target, parent, body)
            case ir.Return():
                return self._returned(node, body)
            case ir.Call() | ir.Launch() | ir.Construct():
                return self._passed(node, parent, body)
            case ir.Opaque(span=span) if self._code.quote(span).startswith("new "):
                return Fate.OFFSET
            case ir.Eval():
                return Fate.NONE
        return Fate.DATA

    def of_result(self, operation: ir.Binary | ir.Assign, body: Body) -> Fate:
        """A macro that repeats its argument uses one value in several ways, as with a variable."""
        if isinstance(operation, ir.Binary):
            fate, span = self.of(operation, body), operation.span
            for copy in () if span.macro else body.at(span.start, span.end):
                if isinstance(copy, ir.Binary) and copy.span == span and copy.op == operation.op:
                    fate |= self.of(copy, body)
            return fate
        self._open = {}
        return self._assigned(operation, body)

    def _converted(self, kind: ir.Type, body: Body) -> Fate:
        """Empty if the type passes an index on."""
        kind = self._types.resolve(kind, body)
        if isinstance(kind, ir.Pointer) or callees.is_dim3(kind):
            return Fate.OFFSET
        if isinstance(kind, ir.Int) and kind.bits < 32:
            return Fate.SCRAMBLED
        return Fate.DATA if isinstance(kind, ir.Float) else Fate.NONE

    def _operand(
        self, node: ir.Expr, op: str, is_left: bool, other: ir.Expr, parent: ir.Binary | ir.Assign, body: Body
    ) -> Fate:
        kind = self._types.of(other, body)
        if isinstance(kind, ir.Pointer | ir.Array):
            return Fate.OFFSET
        if isinstance(kind, ir.Float) or (op in ("<<", ">>") and not is_left):
            return Fate.DATA
        if op in COMPARISONS or op in ("&&", "||"):
            is_order = op in ("<", "<=", ">", ">=")
            return Fate.BOUND if is_order and self._is_bound(node, other, parent, body) else Fate.TEST
        if op in ("/", "%") and not is_left:
            return Fate.BOUND
        result = self._of(parent, body) if isinstance(parent, ir.Binary) else self._assigned(parent, body)
        constant = other.value if isinstance(other, ir.Const) else None
        if op in ("+", ",") or (op == "-" and is_left):
            return result
        result &= ~Fate.CUT
        is_mask = op == "&" and not isinstance(other, ir.Unary) and (constant is None or constant < 2**31)
        if op == "%" or is_mask:
            return Fate.SCRAMBLED | (Fate.REMAINDER if result & (Fate.OFFSET | Fate.REMAINDER) else Fate.NONE)
        if (
            (op == ">>" and (constant is None or constant >= _WIDEST_UNIT.bit_length()))
            or (op == "/" and _has_large_constant(other, body))
            or (op == "*" and is_hash_factor(other))
        ):
            return Fate.SCRAMBLED
        return result | Fate.SCRAMBLED if op in ("^", "|", "&", ">>") else result

    def _is_bound(self, node: ir.Expr, other: ir.Expr, test: object, body: Body) -> bool:
        """An unsigned value may as well be a random number that meets a threshold."""
        if isinstance(other, ir.Const):
            return False
        if self._types.of(node, body) != U32 or is_wide(self._types.of(other, body)):
            return True
        text = "".join(self._code.quote(node.span).split())
        twins = (each for each in body.nodes if isinstance(each, ir.Binary) and isinstance(node, ir.Binary))
        return isinstance(body.parent(test), ir.Loop) or any(
            each is not node
            and "".join(self._code.quote(each.span).split()) == text
            and Fate.OFFSET in self._of(each, body)
            for each in twins
        )

    def _assigned(self, assign: ir.Assign, body: Body) -> Fate:
        target, own = (
            assign.target,
            self._of(assign, body) if not isinstance(body.parent(assign), ir.Loop) else Fate.NONE,
        )
        if converted := self._converted(self._types.of(target, body), body):
            # A narrow counter is still a counter.
            return converted if not isinstance(body.parent(assign), ir.Loop) else Fate.BOUND
        array = target.base if isinstance(target, ir.Index) else None
        if isinstance(target, ir.Local) and not isinstance(body.variables[target.slot].type, ir.Reference):
            return own | self._all(body.uses_after(assign, target.slot), body)
        if isinstance(array, ir.Local) and isinstance(body.variables[array.slot].type, ir.Array):
            elements = (body.parent(use) for use in body.uses[array.slot])
            own |= self._all((each for each in elements if isinstance(each, ir.Index)), body)
        if isinstance(target, ir.Member) and callees.is_dim3(self._types.of(target.base, body)):
            return Fate.OFFSET
        return own | (Fate.CUT if self._types.of(target, body) in (I32, U32) else Fate.DATA)

    def _returned(self, node: ir.Expr, body: Body) -> Fate:
        function = body.holder(node)
        fate = self._converted(function.result, body)
        if not fate:
            for user, call in self._types.calls(function, body):
                fate |= self._of(call, user)
        return fate or Fate.DATA

    def _passed(self, node: ir.Expr, user: callees.User, body: Body) -> Fate:
        position = callees.position_in(user, node)
        if position is None or (isinstance(user, ir.Construct) and callees.is_dim3(user.type)):
            return Fate.OFFSET
        name = callee_name(user) if isinstance(user, ir.Call) else ""
        if name in EXTREMES:
            result = self._of(user, body)
            is_capped = name != "max" and any(isinstance(arg, ir.Const) for arg in user.args or ())
            if is_capped and Fate.OFFSET in result and self._types.of(node, body) == U32:
                return Fate.TEST
            return result if name == "max" or not result & Fate.INDEX else (result & ~Fate.OFFSET | Fate.BOUND)
        if definitions := callees.candidates(self._types, user, body):
            fate = Fate.NONE
            for definition in definitions:
                fate |= self._received(definition, position, body)
            return fate
        if callees.TAKES_SIZES.fullmatch(name) or name in callees.CONTAINERS:
            return Fate.OFFSET
        if callees.ATOMIC.fullmatch(name):
            return Fate.CUT if self._types.of((user.args or ())[0], body) in _WORDS else Fate.DATA
        if callees.SHUFFLE.fullmatch(name) or name == "abs":
            return self._of(user, body)
        return Fate.SCRAMBLED | self._of(user, body) & Fate.INDEX if callees.TAKES_BITS.fullmatch(name) else Fate.DATA

    def _received(self, definition: Definition, position: int, caller: Body) -> Fate:
        param = callees.parameter(definition.function, position)
        body = self._code.body(definition) if definition.function.name else caller
        return self._converted(param.type, body) or self._all(body.uses[param.slot], body)
