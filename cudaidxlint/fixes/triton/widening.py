"""Gives a step 64 bits by a cast of one operand, and follows the wider value to all that it changes."""

from __future__ import annotations

import ast
from collections.abc import Iterator
from contextlib import suppress

from cudaidxlint.fixes.draft import Draft
from cudaidxlint.fixes.goals import Goal
from cudaidxlint.fixes.splices import Unsure
from cudaidxlint.fixes.triton.fates import DEEPEST, LOOPS, PASSING, may_have_wrapped
from cudaidxlint.fixes.triton.kernel import Kernel
from cudaidxlint.frontends.triton.syntax import last_name

_CONVERTING = frozenset(
    {"load", "store", "to", "cast", "full", "assume", "device_assert", "device_print"}
    | {"atomic_add", "atomic_max", "atomic_min", "atomic_xchg"}
)
_NARROW_ONLY = {"make_block_ptr": (3, "offsets"), "advance": (1, "offsets"), "make_tensor_descriptor": (1, "shape")}


def widen(draft: Draft, goal: Goal) -> None:
    if not goal.steps:
        raise Unsure("")
    kernels: dict[ast.AST, Kernel] = {}
    steps = []
    for place in sorted(goal.steps, key=lambda step: (step.path, step.end, -step.start)):
        found = Kernel.around(draft.code, place)
        kernel = kernels.setdefault(found.node, found)
        steps.append((kernel, kernel.at(place)))
    draft.reported.update(id(node) for _, node in steps)
    for kernel, node in steps:
        if id(node) not in draft.wide:
            _Widening(draft, kernel).step(node, [other for _, other in steps])


class _Widening:
    def __init__(self, draft: Draft, kernel: Kernel, depth: int = 0) -> None:
        self._draft = draft
        self._kernel = kernel
        self._depth = depth

    def step(self, node: ast.expr | ast.stmt | None, steps: list[ast.expr | ast.stmt | None]) -> None:
        kernel = self._kernel
        match node:
            case ast.AugAssign(ast.Name(name) as target) | ast.Assign([ast.Name(name) as target]):
                self._every_definition(name)
                self._assigned(target, is_sure=True)
            case ast.Call(_, [*_, ast.Attribute(_, "int32" | "uint32") as kind]) if last_name(node) in ("to", "cast"):
                span = kernel.module.span(kind)
                self._draft.replace(span.path, span.end - len(kind.attr), span.end, "int64")
                self._draft.summary.append(f"{kernel.text(node)[: -len(kind.attr) - 1]}int64)")
                self._flow(node, is_sure=True)
            case ast.Call(_, [first, *_]) if last_name(node) in ("range", "cdiv"):
                self._cast(self._cheapest(first))
            case ast.BinOp():
                operand = self._cheapest(node)
                if not self._at_its_source(operand, steps):
                    self._cast(operand)
            case _:
                raise Unsure("the step is not written where we can edit it")

    def _operands(self, node: ast.expr) -> Iterator[ast.expr]:
        """Those of which a cast makes the whole expression wide."""
        match node:
            case ast.BinOp(left, ast.Add() | ast.Sub() | ast.Mult(), right):
                yield from self._operands(left)
                yield from self._operands(right)
            case ast.BinOp(left, ast.LShift()) | ast.UnaryOp(ast.USub(), left):
                yield from self._operands(left)
            case _:
                yield node

    def _cheapest(self, node: ast.expr) -> ast.expr:
        kernel = self._kernel

        def cost(operand: ast.expr) -> tuple[bool, ...]:
            is_plain = isinstance(operand, ast.Name | ast.Call | ast.Subscript)
            return kernel.is_constant(operand), kernel.is_block(operand), not kernel.is_tensor(operand), not is_plain

        return min(self._operands(node), key=cost)

    def _at_its_source(self, operand: ast.expr, steps: list[ast.expr | ast.stmt | None]) -> bool:
        """A scalar that several steps use is widened once, where it is read, if that changes nothing else."""
        kernel, draft = self._kernel, self._draft
        if not isinstance(operand, ast.Name) or len(writes := kernel.writes.get(operand.id, [])) != 1:
            return False
        source = kernel.value_of(writes[0])
        users = {kernel.parents[read] for read in kernel.reads[operand.id]}.intersection(steps)
        if (
            len(users) < 2
            or not isinstance(source, ast.Call)
            or not kernel.is_tensor(operand)
            or last_name(source) == "to"
        ):
            return False
        with suppress(Unsure), draft.atomically() as mark:
            self._cast(source)
            if len(draft.cautions) > mark.cautions or len(draft.costs) > mark.costs:
                raise Unsure("")
            return True
        return False

    def _cast(self, node: ast.expr) -> None:
        kernel, span = self._kernel, self._kernel.module.span(node)
        if id(node) in self._draft.wide:
            return
        wide = f"{kernel.language}.int64"
        if kernel.is_tensor(node) and isinstance(node, ast.Name | ast.Call | ast.Subscript):
            opening, closing = "", f".to({wide})"
        else:
            opening, closing = f"{kernel.language}.cast(", f", {wide})"
            self._draft.replace(span.path, span.start, span.start, opening, span.start - span.end)
        self._draft.replace(span.path, span.end, span.end, closing, span.end - span.start)
        self._draft.summary.append(opening + kernel.text(node) + closing)
        self._flow(node, is_sure=True)

    def _flow(self, node: ast.expr, *, is_sure: bool) -> None:
        """The node has 64 bits from now on. Unless that is sure, it has them only on some paths."""
        kernel, draft = self._kernel, self._draft
        if (id(node), is_sure) in draft.visited:
            return
        draft.visited[id(node), is_sure] = kernel.module.span(node)
        if is_sure:
            draft.wide[id(node)] = True
        parent = kernel.parents[node]
        if isinstance(parent, ast.Compare | ast.UnaryOp):
            self._keep_the_sign(parent)
        elif isinstance(parent, ast.AugAssign):
            self._operation(parent, parent.op)
        match parent:
            case ast.BinOp() if kernel.is_pointer(parent) or isinstance(parent.op, ast.Div):
                pass
            case ast.BinOp():
                self._operation(parent, parent.op)
                self._flow(parent, is_sure=is_sure)
            case ast.IfExp() if node is not parent.test:
                if not kernel.is_constant(parent.test):
                    self._cast(parent.orelse if node is parent.body else parent.body)
                self._flow(parent, is_sure=False)
            case ast.UnaryOp() | ast.Subscript():
                self._flow(parent, is_sure=is_sure)
            case (
                ast.AugAssign(ast.Name() as target)
                | ast.Assign([ast.Name() as target])
                | ast.AnnAssign(ast.Name() as target)
            ):
                self._assigned(target, is_sure=is_sure)
            case ast.Attribute() if isinstance(call := kernel.parents[parent], ast.Call) and call.func is parent:
                self._argument(call, node, is_sure=is_sure)
            case ast.Tuple() | ast.List():
                self._in_a_tuple(parent, node, is_sure=is_sure)
            case ast.Call() | ast.keyword():
                call = kernel.parents[parent] if isinstance(parent, ast.keyword) else parent
                assert isinstance(call, ast.Call)
                self._argument(call, node, is_sure=is_sure)
            case ast.Compare() | ast.BoolOp() | ast.IfExp() | ast.If() | ast.While() | ast.Assert() | ast.Expr():
                pass
            case _:
                draft.cautions.append(f"`{kernel.text(node)}` then has 64 bits where we do not follow it")

    def _operation(self, node: ast.BinOp | ast.AugAssign, op: ast.operator) -> None:
        kernel = self._kernel
        left, right = (node.left, node.right) if isinstance(node, ast.BinOp) else (node.target, node.value)
        is_hash = isinstance(op, ast.Mult) and any(
            isinstance(side, ast.Constant) and isinstance(side.value, int) and side.value & 1 and side.value >> 19
            for side in (left, right)
        )
        if is_hash or isinstance(op, ast.BitXor):
            self._draft.cautions.append(f"`{kernel.text(node)}` may wrap on purpose")
        elif isinstance(op, ast.FloorDiv | ast.Mod) and not kernel.is_constant(right):
            self._draft.costs[kernel.module.span(node)] = None
        elif isinstance(op, ast.Add | ast.Sub | ast.Mult | ast.LShift):
            self._keep_the_result(node)
        if isinstance(op, ast.Sub):
            self._keep_the_sign(node)

    def _keep_the_result(self, node: ast.expr | ast.AugAssign) -> None:
        if id(node) not in self._draft.reported and may_have_wrapped(self._kernel, node):
            self._draft.cautions.append(f"`{self._kernel.text(node)}` is no offset, and may wrap on purpose")

    def _keep_the_sign(self, node: ast.expr | ast.stmt) -> None:
        if self._kernel.is_unsigned(node):
            self._draft.cautions.append(f"`{self._kernel.text(node)}` is then no longer unsigned")

    def _in_a_tuple(self, items: ast.Tuple | ast.List, node: ast.expr, *, is_sure: bool) -> None:
        holder = self._kernel.parents[items]
        call = self._kernel.parents[holder] if isinstance(holder, ast.keyword) else holder
        match call:
            case ast.Assign([ast.Tuple(targets)]) if len(targets) == len(items.elts):
                if isinstance(target := targets[items.elts.index(node)], ast.Name):
                    return self._assigned(target, is_sure=is_sure)
            case ast.Call() if last_name(call) in (*_NARROW_ONLY, "load", "store"):
                at, keyword = _NARROW_ONLY.get(last_name(call), (0, "offsets"))
                if items in call.args[at : at + 1] or getattr(holder, "arg", "") == keyword:
                    raise Unsure(f"`{self._kernel.text(node)}` is in the {keyword} of a block, which must have 32 bits")
                return None
        return self._draft.cautions.append(f"`{self._kernel.text(node)}` then has 64 bits where we do not follow it")

    def _argument(self, call: ast.Call, node: ast.expr, *, is_sure: bool) -> None:
        kernel, name = self._kernel, last_name(call)
        loop = kernel.parents[call]
        if name in LOOPS and isinstance(loop, ast.For) and isinstance(loop.target, ast.Name):
            self._draft.wide[id(call)] = True
            self._assigned(loop.target, is_sure=is_sure)
        elif name in PASSING:
            is_condition = name == "where" and call.args[:1] == [node]
            if name in ("sum", "cumsum"):
                self._keep_the_result(call)
            if not is_condition:
                self._flow(call, is_sure=is_sure and name != "where")
        elif name not in _CONVERTING or any(keyword.arg == "bitcast" for keyword in call.keywords):
            self._into_a_helper(call, node)

    def _into_a_helper(self, call: ast.Call, node: ast.expr) -> None:
        """The helper is only checked, since it has other callers."""
        kernel, draft = self._kernel, self._draft
        if self._depth < DEEPEST and (found := kernel.receiver(call, node)):
            (helper, reads), before = found, len(draft.splices)
            for read in reads:
                _Widening(draft, helper, self._depth + 1)._flow(read, is_sure=False)
            if len(draft.splices) == before:
                return
        draft.cautions.append(f"`{last_name(call)}` then gets a 64-bit argument")

    def _assigned(self, target: ast.Name, *, is_sure: bool) -> None:
        kernel, name = self._kernel, target.id
        if kernel.is_pointer(target) or (id(target), 2) in self._draft.visited:
            return
        self._draft.visited[id(target), 2] = kernel.module.span(target)
        writes = kernel.writes[name]
        is_only = len(writes) == 1 and name not in kernel.parameters
        must_agree = not is_only and any(self._meets_another(each) for each in writes)
        if must_agree:
            self._every_definition(name)
        updates = [each for each in writes if isinstance(kernel.parents[each], ast.AugAssign)]
        is_sure = must_agree or (is_sure and len(writes) - len(updates) == 1 and target not in updates)
        for read in kernel.reads.get(name, ()):
            if must_agree or (read.lineno, read.col_offset) > (target.lineno, target.col_offset):
                self._flow(read, is_sure=is_sure and name not in kernel.parameters)
        for read in kernel.readers(target):
            if isinstance(change := kernel.parents[read], ast.AugAssign) and change.target is read:
                self._operation(change, change.op)
                self._assigned(read, is_sure=False)
        for update in updates if is_sure else ():
            self._draft.wide[id(kernel.parents[update])] = True

    def _meets_another(self, write: ast.Name) -> bool:
        """Whether a loop carries the variable, or a branch at run time joins its values. It then has one type."""
        kernel = self._kernel
        others = [each for each in kernel.writes[write.id] if each is not write]
        for outer in kernel.ancestors(write):
            if isinstance(outer, ast.If) and not kernel.is_constant(outer.test):
                return True
            if isinstance(outer, ast.For | ast.While) and write is not getattr(outer, "target", None):
                is_unrolled = isinstance(outer, ast.For) and last_name(outer.iter) == "static_range"
                earlier = (each for each in others if each.lineno < outer.lineno and self._is_alive(each, outer))
                if not is_unrolled and (write.id in kernel.parameters or any(earlier)):
                    return True
        return False

    def _is_alive(self, write: ast.Name, later: ast.stmt) -> bool:
        """What a loop defines ends with it."""
        loops = (outer for outer in self._kernel.ancestors(write) if isinstance(outer, ast.For | ast.While))
        return set(loops) <= set(self._kernel.ancestors(later))

    def _every_definition(self, name: str) -> None:
        kernel = self._kernel
        if name in kernel.parameters:
            raise Unsure(f"`{name}` is a parameter that must keep its type")
        if not kernel.is_index(name):
            self._draft.cautions.append(f"`{name}` is taken for an integer")
        for write in kernel.writes[name]:
            if isinstance(kernel.parents[write], ast.AugAssign):
                continue
            if (value := kernel.value_of(write)) is None:
                raise Unsure(f"`{name}` must keep one type, and we cannot widen all its values")
            is_own = any(isinstance(part, ast.Name) and part.id == name for part in self._operands(value))
            if not is_own and id(value) not in self._draft.wide:
                self._cast(self._cheapest(value))
