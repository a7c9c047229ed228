"""Tells whether an operation may have wrapped in a run that worked, by what becomes of its result."""

from __future__ import annotations

import ast
from collections.abc import Iterator
from typing import Literal

from cudaidxlint.fixes.triton.kernel import Kernel
from cudaidxlint.frontends.triton.syntax import last_name
from cudaidxlint.limits import SMALL

PASSING = frozenset(
    {"where", "minimum", "maximum", "min", "max", "cdiv", "abs", "sum", "cumsum", "multiple_of", "max_contiguous"}
    | {"max_constancy", "reshape", "view", "ravel", "broadcast_to", "expand_dims", "trans", "permute"}
)
"""Their result is as wide as their operand."""
LOOPS = frozenset({"range", "static_range"})
_MASK_AT = {"load": 1, "store": 2, "make_block_ptr": None, "make_tensor_descriptor": None}
DEEPEST = 4
"""Nested helpers that a value is followed into."""

Fate = Literal["index", "data"]
_DATA: tuple[Fate] = ("data",)


def may_have_wrapped(kernel: Kernel, node: ast.expr | ast.AugAssign) -> bool:
    """What is an offset or a loop's bound did not wrap. Of the rest, only a mask and the low bits may change width."""
    op = getattr(node, "op", None)
    operands = [getattr(node, side, None) for side in ("left", "right", "value")]
    literals = [side.value for side in operands if isinstance(side, ast.Constant)]
    is_product = isinstance(op, ast.Mult | ast.LShift)
    if any(isinstance(n, float) or (isinstance(n, int) and n < SMALL and not is_product) for n in literals):
        return False
    return set(_Walk(kernel, set()).result(node, is_product=is_product)) == {"data"}


class _Walk:
    """A product that is divided, shifted or masked may be a hash, wherever it goes next."""

    def __init__(self, kernel: Kernel, seen: set[tuple[ast.AST, bool]], depth: int = 0) -> None:
        self._kernel = kernel
        self._seen = seen
        self._depth = depth

    def result(self, node: ast.expr | ast.AugAssign, *, is_product: bool) -> Iterator[Fate]:
        if (node, is_product) not in self._seen:
            self._seen.add((node, is_product))
            if isinstance(node, ast.AugAssign):
                yield from self._variable(node.target, is_product=is_product)
            else:
                yield from self._use(node, is_product=is_product)

    def _variable(self, target: ast.expr | None, *, is_product: bool) -> Iterator[Fate]:
        if not isinstance(target, ast.Name):
            yield "data"
        elif self._kernel.is_pointer(target):
            yield "index"
        else:
            for read in self._kernel.readers(target):
                yield from self.result(read, is_product=is_product)

    def _use(self, node: ast.expr, *, is_product: bool) -> Iterator[Fate]:
        kernel = self._kernel
        match parent := kernel.parents[node]:
            case ast.BinOp() if kernel.is_pointer(parent):
                yield "index"
            case ast.BinOp(op=op) | ast.AugAssign(op=op):
                is_ring = isinstance(op, ast.Add | ast.Sub | ast.Mult | ast.LShift)
                is_lost = isinstance(op, ast.Div) or (is_product and not is_ring)
                yield from _DATA if is_lost else self.result(parent, is_product=is_product)
            case ast.Compare():
                yield from self.result(parent, is_product=False) if is_product else ()
            case ast.UnaryOp() | ast.Subscript() | ast.IfExp() | ast.BoolOp():
                yield from self.result(parent, is_product=is_product)
            case ast.Assign([target]) | ast.AnnAssign(target):
                yield from self._variable(target, is_product=is_product)
            case ast.Tuple() | ast.List() if isinstance(outer := kernel.parents[parent], ast.Assign):
                targets = dict(zip(parent.elts, getattr(outer.targets[0], "elts", ()), strict=False))
                yield from self._variable(targets.get(node), is_product=is_product)
            case ast.Tuple() | ast.List() if last_name(self._call(parent) or node) in _MASK_AT:
                yield "index"
            case _ if call := self._call(node):
                yield from self._argument(call, node, is_product=is_product)
            case _ if not isinstance(parent, ast.If | ast.While | ast.Assert | ast.Expr):
                yield "data"

    def _call(self, argument: ast.expr) -> ast.Call | None:
        parent = self._kernel.parents[argument]
        call = self._kernel.parents[parent] if isinstance(parent, ast.keyword | ast.Attribute) else parent
        return call if isinstance(call, ast.Call) else None

    def _argument(self, call: ast.Call, node: ast.expr, *, is_product: bool) -> Iterator[Fate]:
        name, keyword = last_name(call), getattr(self._kernel.parents[node], "arg", "")
        at = call.args.index(node) if node in call.args else -1
        kind = last_name([node, *call.args, *(each.value for each in call.keywords)][-1])
        is_access = name in _MASK_AT or name.startswith("atomic_")
        if name in LOOPS or (is_access and (at == 0 or keyword in ("pointer", "base"))):
            yield "index"
        elif is_access:
            yield from () if keyword == "mask" or at == _MASK_AT.get(name, 2) else _DATA
        elif name in ("to", "cast") and kind in ("int32", "uint32"):
            return
        elif (name in PASSING and (name, at) != ("where", 0)) or (name in ("to", "cast") and kind == "int64"):
            yield from self.result(call, is_product=is_product)
        elif self._depth < DEEPEST and (found := self._kernel.receiver(call, node)):
            helper, reads = found
            for read in reads:
                yield from _Walk(helper, self._seen, self._depth + 1).result(read, is_product=is_product)
        elif name not in ("assume", "device_assert"):
            yield "data"
