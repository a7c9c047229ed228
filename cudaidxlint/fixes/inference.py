"""The types of expressions in the unedited code, as far as they hold for every instantiation."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Mapping

from cudaidxlint.fixes.body import Body
from cudaidxlint.fixes.code import Code, Definition, last_name
from cudaidxlint.ir import nodes as ir
from cudaidxlint.ir.integers import BOOL, I64, U32, U64, common, promote

COMPARISONS = frozenset({"<", "<=", ">", ">=", "==", "!="})
SHIFTS = frozenset({"<<", ">>"})
EXTREMES = frozenset({"min", "max", "clamp"})
FOLDS = frozenset({"accumulate", "reduce"})
_MOST_ALIASES = 8


def is_narrow(kind: ir.Type) -> bool:
    return isinstance(kind, ir.Int) and 1 < kind.bits < 64


def is_wide(kind: ir.Type) -> bool:
    return isinstance(kind, ir.Int) and kind.bits >= 64


def is_deduced(variable: ir.Variable) -> bool:
    return ir.AUTO in (variable.type, getattr(variable.type, "to", None)) and not isinstance(variable.type, ir.Pointer)


def callee_name(call: ir.Call) -> str:
    return last_name(call.callee.name) if isinstance(call.callee, ir.Global | ir.Member) else ""


class Types:
    def __init__(self, code: Code, bindings: Mapping[str, ir.Type] | None = None) -> None:
        self._code = code
        self.bindings = bindings or {}
        """The template parameters that are taken to have a type."""
        self._known: dict[int, ir.Type] = {}
        self._arguments: dict[int, list[tuple[ir.Expr, ...]]] = {}

    def of(self, node: ir.Expr, body: Body) -> ir.Type:
        if id(node) not in self._known:
            self._known[id(node)] = ir.UNKNOWN
            kind = self.resolve(self._infer(node, body), body)
            self._known[id(node)] = self.resolve(kind.to, body) if isinstance(kind, ir.Reference) else kind
        return self._known[id(node)]

    def assume(self, call: ir.Expr, kind: ir.Type) -> None:
        """Notes the result of a call that deduces it. What was inferred without it is inferred again."""
        if self._known.get(id(call), ir.UNKNOWN) == ir.UNKNOWN:
            self._known = {key: each for key, each in self._known.items() if each != ir.UNKNOWN} | {id(call): kind}

    def resolve(self, kind: ir.Type, body: Body) -> ir.Type:
        """Looks through the aliases of the function and its class."""
        aliases = {alias.name: alias for alias in (body.record.aliases if body.record else ())} | body.aliases
        for _ in range(_MOST_ALIASES):
            if not isinstance(kind, ir.Named) or kind.owner or kind.name not in aliases:
                break
            kind = aliases[kind.name].type
        return self.bindings.get(kind.name, kind) if isinstance(kind, ir.Named) and not kind.owner else kind

    def is_class(self, kind: ir.Type, body: Body) -> bool:
        """As opposed to a name that depends on a template parameter, and may be an integer."""
        if not isinstance(kind, ir.Named) or kind.owner or kind.name in body.template_parameters():
            return False
        return not kind.args or any(self._code.records(kind, body.function.span.path))

    def must_be_integer(self, node: ir.Expr | ir.Variable, body: Body) -> bool:
        """For a type that depends on a template parameter: whether some use would not compile with a float."""
        if isinstance(node, ir.Variable):
            return any(self.must_be_integer(use, body) for use in body.uses[node.slot])
        match parent := body.parent(node):
            case ir.Binary("%" | "<<" | ">>" | "&" | "|" | "^") | ir.Index():
                return True
            case ir.Binary("+" | "-" | "*" | "/"):
                return isinstance(self.of(parent, body), ir.Pointer) or self.must_be_integer(parent, body)
            case ir.Assign("+" | "-", target) if target is not node:
                return isinstance(self.of(target, body), ir.Pointer)
            case ir.Variable(type=kind) if not isinstance(kind, ir.Int | ir.Float):
                return self.must_be_integer(parent, body)
        return False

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
            case ir.Lambda(function):
                return [Definition(function, body.record)]
            case ir.Member(base, name):
                return list(self._methods(base, name, body))
            case ir.Local(slot) if slot in body.variables and isinstance(init := body.variables[slot].init, ir.Lambda):
                return [Definition(init.function, body.record)]
        return list(self._methods(callee, "operator()", body))

    def constructors(self, kind: ir.Type, body: Body) -> list[Definition]:
        records = self.classes(kind, body)
        return [Definition(each, record) for record in records for each in record.methods if each.name == record.name]

    def classes(self, kind: ir.Type, body: Body) -> list[ir.Record]:
        """The visible definitions of a type."""
        kind = self.resolve(kind, body)
        is_named = isinstance(kind, ir.Named) and self.is_class(kind, body)
        return (
            list(self._code.records(kind, body.function.span.path)) if is_named and isinstance(kind, ir.Named) else []
        )

    def calls(
        self, function: ir.Function, body: Body, paths: Iterable[str] = ()
    ) -> Iterator[tuple[Body, ir.Call | ir.Launch]]:
        """The calls and launches that may reach a function or a lambda, in its own file unless others are given."""
        code, word = self._code, function.name.partition("(")[0]
        near = (each for path in paths or (function.span.path,) for each in code.definitions(path))
        bodies = [code.body(each) for each in near if word == "operator" or word in code.quote(each.function.span)]
        for user in bodies if function.name else [body]:
            for node in user.nodes:
                if not isinstance(node, ir.Call | ir.Launch):
                    continue
                callee = node.callee if isinstance(node, ir.Call) else node.kernel
                is_named = word in ("", "operator") or last_name(getattr(callee, "name", "")) == word
                if is_named and any(each.function is function for each in self.callees(callee, user)):
                    yield user, node

    def arguments(self, parameter: ir.Variable, body: Body) -> list[ir.Expr]:
        """What the calls in its own file give it."""
        function = body.holder(parameter)
        if id(function) not in self._arguments:
            self._arguments[id(function)] = [call.args or () for _, call in self.calls(function, body)]
        position = next(at for at, each in enumerate(function.params) if each is parameter)
        return [args[position] for args in self._arguments[id(function)] if position < len(args)]

    def constant(self, name: ir.Global) -> ir.Expr | None:
        """The initialiser of a constant that clang did not evaluate, if it cannot lead back to itself."""
        variables = (each for path in {name.span.path, *name.homes} for each in self._code.unit(path).variables)
        found = [each for each in variables if last_name(each.name) == last_name(name.name)]
        if len(found) != 1 or not self.is_const(found[0]):
            return None
        is_earlier = found[0].span.path != name.span.path or found[0].span.end <= name.span.start
        return found[0].init if is_earlier else None

    def is_const(self, variable: ir.Variable) -> bool:
        head = self._code.quote(variable.span).partition("=")[0].rpartition("*")[2]
        return not variable.span.macro and bool(re.search(r"\bconst(?:expr)?\b", head))

    def is_const_method(self, function: ir.Function) -> bool:
        return bool(re.search(r"\)\s*const\b", self._code.quote(function.span).partition("{")[0]))

    def _methods(self, base: ir.Expr, name: str, body: Body) -> Iterator[Definition]:
        for record in self.records(base, body):
            yield from (Definition(method, record) for method in record.methods if method.name == name)

    def _infer(self, node: ir.Expr, body: Body) -> ir.Type:
        match node:
            case ir.Builtin(axis=axis):
                return ir.UNKNOWN if axis is None else U32
            case ir.Local(slot) if variable := body.variables.get(slot):
                return self.of(variable.init, body) if is_deduced(variable) and variable.init else variable.type
            case ir.Member(base):
                owner = self.of(base, body)
                if isinstance(owner, ir.Named) and owner.name == "dim3":
                    return U32
                kind = _agreed([field.type for _, field in self.fields(node, body)])
                return node.type if kind == ir.UNKNOWN else kind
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
                if op == "-" and all(isinstance(each, ir.Pointer | ir.Array) for each in (first, second)):
                    return I64
                return second if op == "," else _result(first, first if op in SHIFTS else second)
            case ir.Choice(_, then, otherwise):
                return _result(self.of(then, body), self.of(otherwise, body))
            case ir.Assign(target=target):
                return self.of(target, body)
            case ir.SizeOf():
                return U64
            case ir.Call(callee, args) if node.type == ir.UNKNOWN:
                if callee_name(node) in EXTREMES and isinstance(callee, ir.Global) and callee.args:
                    return callee.args[0] if isinstance(callee.args[0], ir.Int | ir.Float) else ir.UNKNOWN
                if callee_name(node) in FOLDS and len(args) > 2:
                    return self.of(args[2], body)
                if callee_name(node) in EXTREMES and len(args) == 2:
                    return _result(self.of(args[0], body), self.of(args[1], body))
                return ir.UNKNOWN if isinstance(callee, ir.Global) else self._returned(callee, body)
            case ir.Global(name) if node.type == ir.UNKNOWN:
                parameters = (*body.function.template, *(body.record.template if body.record else ()))
                return next((each.type for each in parameters if each.name == name and each.type), ir.UNKNOWN)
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
