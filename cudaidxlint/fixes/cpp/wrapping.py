"""Whether an operation can have wrapped in a program that worked. Only one that cannot is computed in 64 bits."""

from __future__ import annotations

from cudaidxlint.fixes.body import Body
from cudaidxlint.fixes.cpp.fates import Fate, is_hash_factor
from cudaidxlint.fixes.draft import Draft
from cudaidxlint.ir import nodes as ir
from cudaidxlint.ir.integers import I32, U32
from cudaidxlint.ir.walk import walk

_MODEST = 4096
"""With such a term or factor, a result wraps only where the index is large too."""
_HUGE = 2**26


def never_wrapped(draft: Draft, node: ir.Binary | ir.Assign, body: Body) -> bool:
    """A signed operation that wrapped was undefined, so that only code which looks like a hash is left alone. An
    unsigned one is left alone unless it looks like an index."""
    left, right = (node.left, node.right) if isinstance(node, ir.Binary) else (node.target, node.value)
    fate, op = draft.context.fates.of_result(node, body), node.op
    is_mixed, kind = Fate.SCRAMBLED in fate, draft.types.of(node, body)
    if any(isinstance(each, ir.Const) and each.value >= _HUGE for each in (left, right)) and kind == U32:
        return fate == Fate.OFFSET
    if op == "*" and (is_hash_factor(left) or is_hash_factor(right)):
        return Fate.OFFSET in fate and not is_mixed
    if isinstance(kind, ir.Int) and kind.bits < 32:
        return Fate.BOUND in fate
    if Fate.OFFSET in fate or (op != "<<" and numbers_threads(node, body)):
        return True
    is_modest = is_small(right, body) or (op != "<<" and is_small(left, body))
    if op in "+-" and isinstance(node, ir.Assign) and numbers_threads(right, body):
        return kind != U32 or Fate.BOUND in fate
    if kind == U32 or not (isinstance(kind, ir.Int) or is_modest):
        return _unsigned_never_wrapped(draft, node, body, fate, is_modest)
    if op in "+-":
        is_huge = any(isinstance(each, ir.Const) and each.value >= 2**30 for each in (left, right))
        return not is_huge and (is_modest or Fate.BOUND in fate or not is_mixed or Fate.REMAINDER in fate)
    if op == "*" and _feeds_itself(node, body) and (is_mixed or Fate.BOUND not in fate):
        return False
    if op == "*" and (is_modest or _is_block(left, body) or _is_block(right, body)):
        return not is_mixed or Fate.REMAINDER in fate or id(node) in draft.reported
    if is_mixed or (Fate.TEST in fate and Fate.BOUND not in fate and body.function.kind != "host"):
        return False
    return Fate.BOUND in fate or (op == "*" and id(node) in draft.reported)


def _unsigned_never_wrapped(draft: Draft, node: ir.Binary | ir.Assign, body: Body, fate: Fate, is_modest: bool) -> bool:
    operands = (node.left, node.right) if isinstance(node, ir.Binary) else (node.target, node.value)
    if Fate.BOUND in fate and (node.op in "+-" or Fate.SCRAMBLED not in fate):
        return True
    if node.op == "<<" or (Fate.SCRAMBLED in fate and node.op == "*" and Fate.REMAINDER not in fate):
        return False
    is_open = node.op == "*" and any(isinstance(each, ir.Global) for each in operands)
    if is_modest and not is_open and any(_is_plain_index(draft, each, body) for each in operands):
        return True
    # The built-ins make an offset unsigned though all its sizes are signed.
    leaves = (each for each in walk(operands) if isinstance(each, ir.Local | ir.Member | ir.Index | ir.Call | ir.Const))
    has_no_seed = not is_open and all(
        draft.types.of(each, body) == I32 or numbers_threads(each, body) for each in leaves
    )
    return has_no_seed and id(node) in draft.reported and (Fate.SCRAMBLED not in fate or Fate.REMAINDER in fate)


def _is_plain_index(draft: Draft, node: ir.Expr, body: Body) -> bool:
    if isinstance(node, ir.Local):
        return bool(draft.context.fates.of_variable(body.variables[node.slot], body) & Fate.INDEX)
    return isinstance(node, ir.Binary) and node.op in ("/", "%", ">>") and _is_plain_index(draft, node.left, body)


def is_small(node: ir.Expr, body: Body) -> bool:
    match node:
        case ir.Const(value):
            return abs(value) <= _MODEST
        case ir.Builtin(name):
            return name in ("threadIdx", "blockDim")
        case ir.Global(name):
            return (name in body.template_parameters() and not _is_unsigned_parameter(name, body)) or name == "warpSize"
        case ir.Cast(_, operand) | ir.Binary("/" | ">>" | "%", operand):
            return is_small(operand, body)
        case ir.Local():
            return (init := body.value_of(node)) is not None and is_small(init, body)
    return isinstance(node, ir.SizeOf)


def _is_unsigned_parameter(name: str, body: Body) -> bool:
    """Such a one may be a seed."""
    return any(param.name == name and param.type == U32 for param in body.function.template)


def numbers_threads(node: ir.Expr, body: Body) -> bool:
    """Whether it is made of built-ins and small constants alone."""
    match node:
        case ir.Binary("+" | "-" | "*" | "/", left, right):
            return numbers_threads(left, body) and numbers_threads(right, body)
        case ir.Cast(_, operand):
            return numbers_threads(operand, body)
        case ir.Local():
            return (value := body.value_of(node)) is not None and numbers_threads(value, body) and not _is_index(value)
    return isinstance(node, ir.Builtin) or is_small(node, body)


def _is_index(value: ir.Expr) -> bool:
    """A thread's finished index, of which a product is no longer a way to number threads."""
    names = {each.name for each in walk(value) if isinstance(each, ir.Builtin)}
    return {"blockIdx", "threadIdx"} <= names


def _is_block(node: ir.Expr, body: Body) -> bool:
    value = body.value_of(node) if isinstance(node, ir.Local) else node
    return isinstance(value, ir.Builtin) and value.name == "blockIdx"


def _feeds_itself(node: ir.Binary | ir.Assign, body: Body) -> bool:
    """As in `h = h * 31 + c`, where small factors add up."""
    assign = next((each for each in (node, *body.ancestors(node)) if isinstance(each, ir.Assign)), None)
    slot = assign.target.slot if assign and isinstance(assign.target, ir.Local) else None
    return any(isinstance(each, ir.Local) and each.slot == slot for each in walk(node))
