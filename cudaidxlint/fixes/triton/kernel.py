"""One kernel or helper: its syntax, and what its names hold."""

from __future__ import annotations

import ast
from collections.abc import Iterator
from functools import cached_property

from cudaidxlint.fixes.code import Code
from cudaidxlint.fixes.goals import Place
from cudaidxlint.fixes.splices import Unsure
from cudaidxlint.frontends.triton.modules import Def, Module, parse
from cudaidxlint.frontends.triton.syntax import last_name, parameters
from cudaidxlint.ir import nodes as ir
from cudaidxlint.ir.integers import U32
from cudaidxlint.ir.walk import walk
from cudaidxlint.limits import MOST_CALLER_FILES

_RUN_TIME = frozenset({"program_id", "num_programs", "arange", "load"})
_OF_THE_LANGUAGE = _RUN_TIME | {"constexpr", "store", "int64", "int32"}


class Kernel:
    def __init__(self, code: Code, module: Module, node: Def) -> None:
        self.code = code
        self.module = module
        self.node = node
        self.parents = {child: parent for parent in ast.walk(node) for child in ast.iter_child_nodes(parent)}
        self.parameters = {each.arg: each for each, _ in parameters(node)}
        self.reads: dict[str, list[ast.Name]] = {}
        self.writes: dict[str, list[ast.Name]] = {}
        for name in (part for part in self.parents if isinstance(part, ast.Name)):
            (self.writes if isinstance(name.ctx, ast.Store) else self.reads).setdefault(name.id, []).append(name)

    @staticmethod
    def around(code: Code, place: Place) -> Kernel:
        module = parse(place.path, code.text(place.path).encode("latin-1"))
        functions = [
            node for node in module.functions if module.span(node).start <= place.start < module.span(node).end
        ]
        if not functions:
            raise Unsure("the step is not in a kernel")
        return Kernel(code, module, functions[-1])

    def at(self, place: Place) -> ast.expr | ast.stmt | None:
        """The innermost."""
        nodes = (node for node in reversed(self.parents) if isinstance(node, ast.expr | ast.stmt))
        return next((node for node in nodes if self.module.span(node)[1:3] == place[1:]), None)

    def text(self, node: ast.expr | ast.stmt) -> str:
        return self.code.quote(self.module.span(node))

    def ancestors(self, node: ast.AST) -> Iterator[ast.AST]:
        while node in self.parents:
            yield (node := self.parents[node])

    @cached_property
    def language(self) -> str:
        """What the code calls `triton.language`."""
        for node in self.parents:
            if isinstance(node, ast.Attribute) and node.attr in _OF_THE_LANGUAGE and _root(node) not in self._locals:
                return ast.unparse(node.value)
        if "tl" in self.module.bindings:
            return "tl"
        raise Unsure("the file has no name for `triton.language`")

    @property
    def _locals(self) -> set[str]:
        return {*self.writes, *self.parameters}

    def value_of(self, target: ast.Name) -> ast.expr | None:
        """What a plain assignment gives a name."""
        parent = self.parents[target]
        if isinstance(parent, ast.Assign | ast.AnnAssign):
            return parent.value
        outer = self.parents.get(parent)
        if isinstance(parent, ast.Tuple) and isinstance(outer, ast.Assign) and isinstance(outer.value, ast.Tuple):
            return dict(zip(parent.elts, outer.value.elts, strict=False)).get(target)
        return None

    def readers(self, target: ast.Name) -> list[ast.Name]:
        """The reads that the assigned value may reach. The target of `+=` is one."""
        own, writes = self._statement(target), self.writes[target.id]
        block = next(part for _, part in ast.iter_fields(self.parents[own]) if isinstance(part, list) and own in part)
        later = block[block.index(own) + 1 :]
        rewrites = {self._statement(write) for write in writes}
        last = next((each for each in later if each in rewrites and not isinstance(each, ast.For)), None)
        loops = [outer for outer in self.ancestors(target) if isinstance(outer, ast.For | ast.While)]
        span = self.module.span
        start, end = span(loops[-1]).start if loops and not last else span(own).end, span(last or self.node).end
        updates = (write for write in writes if isinstance(self.parents[write], ast.AugAssign))
        return [read for read in (*self.reads.get(target.id, ()), *updates) if start <= span(read).start < end]

    def _statement(self, node: ast.expr) -> ast.stmt:
        return next(outer for outer in self.ancestors(node) if isinstance(outer, ast.stmt))

    def receiver(self, call: ast.Call, argument: ast.expr) -> tuple[Kernel, list[ast.Name]] | None:
        """The helper of this file that gets an argument and does not change it, and its reads of that."""
        callees = [each for each in self.module.functions if each.name == last_name(call)]
        if len(callees) != 1 or not isinstance(call.func, ast.Name):
            return None
        helper = Kernel(self.code, self.module, callees[0])
        names = dict(zip(call.args, helper.parameters, strict=False)) | {k.value: k.arg for k in call.keywords}
        name = names.get(argument)
        return (helper, helper.reads.get(name, [])) if name and name not in helper.writes else None

    def is_unsigned(self, node: ast.expr | ast.stmt) -> bool:
        """Whether it may be computed from a 32-bit unsigned value."""
        waiting: list[ast.AST | None] = [node]
        seen: set[str] = set()
        while waiting:
            for part in ast.walk(waiting.pop() or ast.Pass()):
                if getattr(part, "attr", None) == "uint32" or getattr(part, "value", None) == "u32":
                    return True
                if isinstance(part, ast.Name) and part.id not in seen:
                    seen.add(part.id)
                    waiting += [self.parameters.get(part.id), *map(self.value_of, self.writes.get(part.id, ()))]
        return any("unsigned" in self._kinds.get(name, ()) for name in seen)

    def is_tensor(self, node: ast.expr | None, seen: frozenset[str] = frozenset()) -> bool:
        """Whether it surely has a `to`. An argument need not: Triton makes a constant of one whose value is 1."""
        match node:
            case ast.Call(ast.Attribute(base, "to")) | ast.Subscript(base) | ast.UnaryOp(_, base):
                return self.is_tensor(base, seen)
            case ast.Call():
                return last_name(node) in _RUN_TIME
            case ast.BinOp():
                return self.is_tensor(node.left, seen) or self.is_tensor(node.right, seen)
            case ast.Name(name) if name in self.writes and name not in seen and name not in self.parameters:
                own = [each for each in self.writes[name] if not isinstance(self.parents[each], ast.AugAssign)]
                return all(self.is_tensor(self.value_of(each), seen | {name}) for each in own)
        return False

    def is_constant(self, node: ast.expr) -> bool:
        """Whether the compiler knows it."""
        if isinstance(node, ast.Compare) and isinstance(node.ops[0], ast.Is | ast.IsNot):
            return True
        if isinstance(node, ast.Name) and node.id in self._locals:
            note = self.parameters[node.id].annotation if node.id in self.parameters else None
            return note is not None and "constexpr" in ast.unparse(note)
        parts = (part for part in ast.iter_child_nodes(node) if isinstance(part, ast.expr))
        return not isinstance(node, ast.Call) and all(map(self.is_constant, parts))

    def is_block(self, node: ast.expr) -> bool:
        names = (part.id for part in ast.walk(node) if isinstance(part, ast.Name))
        calls = (last_name(part) for part in ast.walk(node) if isinstance(part, ast.Call))
        return "arange" in calls or any("block" in self._kinds.get(name, ()) for name in names)

    def is_pointer(self, node: ast.expr) -> bool:
        match node:
            case ast.Name(name):
                return "pointer" in self._kinds.get(name, ())
            case ast.BinOp(left, ast.Add() | ast.Sub(), right):
                return self.is_pointer(left) or self.is_pointer(right)
            case ast.Subscript(base):
                return self.is_pointer(base)
        return False

    def is_index(self, name: str) -> bool:
        """Whether the name holds an integer wherever an address depends on it."""
        return "integer" in self._kinds.get(name, ()) and "pointer" not in self._kinds[name]

    @cached_property
    def _kinds(self) -> dict[str, set[str]]:
        """What each name holds in the IR's copies of the function."""
        own = self.module.span(self.node)
        users = [own.path, *(path for path in self.code.mentions(self.node.name) if path != own.path)]
        kinds: dict[str, set[str]] = {}
        for path in users[: MOST_CALLER_FILES["device"]]:
            if not any("pointer" in found for found in kinds.values()):
                self._read_kinds(self.code.unit(path), own, kinds)
        return kinds

    def _read_kinds(self, unit: ir.Unit, own: ir.Span, kinds: dict[str, set[str]]) -> None:
        pointers: set[int] = set()
        blocks: set[int] = set()
        for node in walk(unit.functions):
            if not isinstance(node, ir.Variable):
                continue
            parts = list(walk((node.init,))) if node.init else []
            if _is_address(node.init, pointers):
                pointers.add(node.slot)
            if any(_reads(part, blocks) or (isinstance(part, ir.Input) and part.kind == "thread") for part in parts):
                blocks.add(node.slot)
            name = node.init.name if isinstance(node.init, ir.Input) and node.init.kind == "buffer" else node.name
            if name and node.init and node.span.path == own.path and own.start <= node.span.start < own.end:
                found = kinds.setdefault(name, set())
                found.add("pointer" if node.slot in pointers else "integer")
                found.update(["block"] * (node.slot in blocks))
                found.update("unsigned" for part in parts if getattr(part, "type", None) in (U32, ir.Pointer(U32)))


def _root(node: ast.expr) -> str:
    return _root(node.value) if isinstance(node, ast.Attribute) else getattr(node, "id", "")


def _reads(node: object, slots: set[int]) -> bool:
    return isinstance(node, ir.Local) and node.slot in slots


def _is_address(node: ir.Expr | None, pointers: set[int]) -> bool:
    match node:
        case ir.Input(type=ir.Pointer()) | ir.Cast(type=ir.Pointer()):
            return True
        case ir.Binary("+" | "-", base) | ir.Choice(then=base):
            return _is_address(base, pointers)
    return _reads(node, pointers)
