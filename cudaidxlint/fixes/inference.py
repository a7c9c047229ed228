"""The types of expressions in the unedited code, as far as they hold for every instantiation."""

from __future__ import annotations

from collections.abc import Iterator

from cudaidxlint.fixes.body import Body
from cudaidxlint.fixes.code import Code, Definition, last_name
from cudaidxlint.ir import nodes as ir
from cudaidxlint.ir.integers import BOOL, U32, U64, common, promote

COMPARISONS = frozenset({"<", "<=", ">", ">=", "==", "!="})
SHIFTS = frozenset({"<<", ">>"})
EXTREMES = frozenset({"min", "max", "clamp"})
_MOST_ALIASES = 8


def is_narrow(kind: ir.Type) -> bool:
    return isinstance(kind, ir.Int) and 1 < kind.bits < 64


def is_wide(kind: ir.Type) -> bool:
    return isinstance(kind, ir.Int) and kind.bits >= 64


def callee_name(call: ir.Call) -> str:
    return last_name(call.callee.name) if isinstance(call.callee, ir.Global | ir.Member) else ""


class Types:
    def __init__(self, code: Code) -> None:
        self._code = code
        self._known: dict[int, ir.Type] = {}

    def of(self, node: ir.Expr, body: Body) -> ir.Type:
        if id(node) not in self._known:
            self._known[id(node)] = ir.UNKNOWN
            kind = self.resolve(self._infer(node, body), body)
            self._known[id(node)] = self.resolve(kind.to, body) if isinstance(kind, ir.Reference) else kind
        return self._known[id(node)]

    def resolve(self, kind: ir.Type, body: Body) -> ir.Type:
        """Looks through the aliases of the function and its class."""
        aliases = {alias.name: alias for alias in (body.record.aliases if body.record else ())} | body.aliases
        for _ in range(_MOST_ALIASES):
            if not isinstance(kind, ir.Named) or kind.owner or kind.name not in aliases:
                break
            kind = aliases[kind.name].type
        return kind

    def is_class(self, kind: ir.Type, body: Body) -> bool:
        """As opposed to a name that depends on a template parameter, and may be an integer."""
        if not isinstance(kind, ir.Named) or kind.owner or kind.name in body.template_parameters():
            return False
        return not kind.args or any(self._code.records(kind, body.function.span.path))

    def records(self, base: ir.Expr, body: Body) -> list[ir.Record]:
        """The classes in which `base.name` or `base->name` looks."""
        if isinstance(base, ir.This):
            return [body.record] if body.record else []
        kind = self.of(base, body)
        kind = kind.to if isinstance(kind, ir.Pointer) else kind
        return list(self._code.records(kind, base.span.path)) if isinstance(kind, ir.Named) else []

    def fields(self, member: ir.Member, body: Body) -> list[tuple[ir.Record, ir.Variable]]:
        records = self.records(member.base, body)
        return [(record, field) for record in records for field in record.fields if field.name == member.name]

    def callees(self, callee: ir.Expr, body: Body) -> list[Definition]:
        """The visible definitions that a call may reach."""
        match callee:
            case ir.Global():
                return self._code.functions(callee)
            case ir.Member(base, name):
                return list(self._methods(base, name, body))
            case ir.Local(slot) if slot in body.variables and isinstance(init := body.variables[slot].init, ir.Lambda):
                return [Definition(init.function, body.record)]
        return list(self._methods(callee, "operator()", body))

    def _methods(self, base: ir.Expr, name: str, body: Body) -> Iterator[Definition]:
        for record in self.records(base, body):
            yield from (Definition(method, record) for method in record.methods if method.name == name)

    def _infer(self, node: ir.Expr, body: Body) -> ir.Type:
        match node:
            case ir.Builtin(axis=axis):
                return ir.UNKNOWN if axis is None else U32
            case ir.Local(slot) if variable := body.variables.get(slot):
                return self.of(variable.init, body) if variable.type == ir.AUTO and variable.init else variable.type
            case ir.Member(base):
                owner = self.of(base, body)
                if isinstance(owner, ir.Named) and owner.name == "dim3":
                    return U32
                return _agreed([field.type for _, field in self.fields(node, body)])
            case ir.Index(base=pointer) | ir.Unary("*", pointer):
                return _element(self.of(pointer, body))
            case ir.Unary(op, operand):
                kind = self.of(operand, body)
                if op in ("&", "!"):
                    return ir.Pointer(kind) if op == "&" else BOOL
                return promote(kind) if isinstance(kind, ir.Int) else kind
            case ir.Binary(op, left, right):
                if op in COMPARISONS or op in ("&&", "||"):
                    return BOOL
                first, second = self.of(left, body), self.of(right, body)
                return second if op == "," else _result(first, first if op in SHIFTS else second)
            case ir.Choice(_, then, otherwise):
                return _result(self.of(then, body), self.of(otherwise, body))
            case ir.Assign(target=target):
                return self.of(target, body)
            case ir.SizeOf():
                return U64
            case ir.Call(callee, args) if node.type == ir.UNKNOWN:
                if callee_name(node) in EXTREMES and len(args) == 2:
                    return _result(self.of(args[0], body), self.of(args[1], body))
                return ir.UNKNOWN if isinstance(callee, ir.Global) else self._returned(callee, body)
            case ir.Const() | ir.Global() | ir.Cast() | ir.Construct() | ir.Call() | ir.Opaque():
                return node.type
        return ir.UNKNOWN

    def _returned(self, callee: ir.Expr, body: Body) -> ir.Type:
        kind = _agreed([each.function.result for each in self.callees(callee, body)])
        return kind if isinstance(kind, ir.Int | ir.Float | ir.Pointer) else ir.UNKNOWN


def _agreed(kinds: list[ir.Type]) -> ir.Type:
    return kinds[0] if kinds and all(kind == kinds[0] for kind in kinds) else ir.UNKNOWN


def _element(kind: ir.Type) -> ir.Type:
    return kind.to if isinstance(kind, ir.Pointer) else kind.of if isinstance(kind, ir.Array) else ir.UNKNOWN


def _result(left: ir.Type, right: ir.Type) -> ir.Type:
    if isinstance(left, ir.Int) and isinstance(right, ir.Int):
        return common(left, right)
    pointers = [kind for kind in (left, right) if isinstance(kind, ir.Pointer | ir.Array)]
    if len(pointers) == 1:
        return ir.Pointer(_element(pointers[0]))
    return next((kind for kind in (left, right) if isinstance(kind, ir.Float)), ir.UNKNOWN)
