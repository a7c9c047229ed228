"""Evaluates expressions."""

from __future__ import annotations

import ast
from collections.abc import Callable, Iterator, Sequence
from typing import Any

from cudaidxlint import limits
from cudaidxlint.frontends.triton import branches, conditions, members, names, numbers, sequences, statements
from cudaidxlint.frontends.triton.conditions import Truth
from cudaidxlint.frontends.triton.context import Context
from cudaidxlint.frontends.triton.values import (
    DATA,
    Arguments,
    Either,
    Foreign,
    Function,
    Grid,
    Number,
    Scope,
    Sizes,
    Spread,
    Value,
    is_static,
)

OPERATORS: dict[type, str] = {
    **{ast.Add: "+", ast.Sub: "-", ast.Mult: "*", ast.Div: "/", ast.FloorDiv: "//", ast.Mod: "%", ast.Pow: "**"},
    **{ast.LShift: "<<", ast.RShift: ">>", ast.BitAnd: "&", ast.BitOr: "|", ast.BitXor: "^", ast.MatMult: "@"},
}
_COMPARISONS: dict[type, str] = {
    **{ast.Lt: "<", ast.LtE: "<=", ast.Gt: ">", ast.GtE: ">="},
    **{ast.Eq: "==", ast.Is: "==", ast.NotEq: "!=", ast.IsNot: "!="},
}


def evaluate(cx: Context, node: ast.expr) -> Value:
    handler = _HANDLERS.get(type(node))
    return handler(cx, node) if handler else cx.unknown()


def _constant(cx: Context, node: ast.Constant) -> Value:
    return node.value if is_static(node.value) or node.value is Ellipsis else DATA


def _binary(cx: Context, node: ast.BinOp) -> Value:
    return operate(cx, OPERATORS[type(node.op)], cx.eval(node.left), cx.eval(node.right))


def operate(cx: Context, op: str, a: Value, b: Value) -> Value:
    if isinstance(a, tuple | Sizes | dict) or isinstance(b, tuple | Sizes | dict):
        return sequences.operate(cx, op, a, b)
    if op in ("&", "|") and (numbers.is_truth(a) or numbers.is_truth(b)):
        tests = [conditions.truth(cx, a), conditions.truth(cx, b)]
        return conditions.both(cx, tests) if op == "&" else conditions.either(cx, tests)
    tensor = next((side for side in map(numbers.present, (a, b)) if isinstance(side, Foreign) and side.is_tensor), None)
    if tensor and not cx.in_kernel:
        return Foreign(cx.text(), cx.span, is_tensor=True, element=tensor.element)
    return numbers.binary(cx, op, a, b)


def _unary(cx: Context, node: ast.UnaryOp) -> Value:
    match node:
        # Python's division rounds down, so these round up.
        case ast.UnaryOp(ast.USub(), ast.BinOp(ast.UnaryOp(ast.USub(), a), ast.FloorDiv(), b)) if not cx.in_kernel:
            return numbers.ceiling(cx, cx.eval(a), cx.eval(b))
        case ast.UnaryOp(ast.USub(), ast.BinOp(a, ast.FloorDiv(), ast.UnaryOp(ast.USub(), b))) if not cx.in_kernel:
            return numbers.ceiling(cx, cx.eval(a), cx.eval(b))
    value = cx.eval(node.operand)
    if isinstance(node.op, ast.Not) or (isinstance(node.op, ast.Invert) and numbers.is_truth(value)):
        return conditions.negate(cx, conditions.truth(cx, value))
    if isinstance(node.op, ast.UAdd):
        return value
    return operate(cx, "-", 0 if isinstance(node.op, ast.USub) else -1, value)


def test(cx: Context, node: ast.expr) -> Truth:
    """An expression of which only the truth matters."""
    if not isinstance(node, ast.BoolOp):
        return conditions.truth(cx, cx.eval(node))
    is_and, parts = isinstance(node.op, ast.And), []
    with cx.using(known=dict(cx.known), span=cx.scope.module.span(node)):
        for operand in node.values:
            parts.append(part := test(cx, operand))
            if part is (not is_and):
                break
            if isinstance(part, Number):
                cx.known.update(part.if_true if is_and else part.if_false)
        return conditions.both(cx, parts) if is_and else conditions.either(cx, parts)


def _boolean(cx: Context, node: ast.BoolOp) -> Value:
    first, *rest = node.values
    if cx.in_kernel or isinstance(node.op, ast.And) or isinstance(first, ast.Compare | ast.BoolOp | ast.UnaryOp):
        return test(cx, node)
    value = numbers.hold(cx, cx.eval(first))
    other = rest[0] if len(rest) == 1 else ast.copy_location(ast.BoolOp(node.op, rest), node)
    truth = conditions.truth(cx, value)
    if numbers.is_truth(value):
        return conditions.either(cx, [truth, test(cx, other)])
    return branches.pick(cx, truth, lambda: numbers.present(value), lambda: cx.eval(other))


def _compare(cx: Context, node: ast.Compare) -> Value:
    values = [cx.eval(operand) for operand in (node.left, *node.comparators)]
    tests = []
    for op, a, b in zip(node.ops, values, values[1:], strict=False):
        if isinstance(op, ast.In | ast.NotIn):
            found = sequences.contains(cx, b, a)
            tests.append(found if isinstance(op, ast.In) else conditions.negate(cx, found))
        else:
            tests.append(conditions.compare(cx, _COMPARISONS[type(op)], *sequences.comparable(cx, a, b)))
    return conditions.both(cx, tests)


def _choice(cx: Context, node: ast.IfExp) -> Value:
    return branches.pick(cx, test(cx, node.test), lambda: cx.eval(node.body), lambda: cx.eval(node.orelse))


def _items(cx: Context, nodes: Sequence[ast.expr]) -> list[Value]:
    found: list[Value] = []
    for node in nodes:
        found += sequences.items(cx, cx.eval(node.value)) if isinstance(node, ast.Starred) else [cx.eval(node)]
    return found


def _tuple(cx: Context, node: ast.Tuple | ast.List | ast.Set) -> Value:
    made = Grid(_items(cx, node.elts))
    made.spans = tuple(map(cx.scope.module.span, node.elts)) if len(made) == len(node.elts) else ()
    return made


def _dictionary(cx: Context, node: ast.Dict) -> Value:
    made: dict[Value, Value] = {}
    for key, item in zip(node.keys, node.values, strict=True):
        value = cx.eval(item)
        if key is None:
            made |= value if isinstance(value, dict) else {}
        elif is_static(name := cx.eval(key)):
            made[name] = numbers.hold(cx, value)
        else:
            return cx.unknown()
    return made


def _comprehension(cx: Context, node: ast.ListComp | ast.GeneratorExp | ast.SetComp) -> Value:
    made: list[Value] = []
    with cx.using(scope=Scope(cx.scope.module, cx.scope)):
        for is_certain in _turns(cx, node.generators):
            if not is_certain or len(made) > limits.PYTHON_ITEMS:
                return (Spread(cx.unknown()),)
            made.append(cx.eval(node.elt))
    return tuple(made)


def _turns(cx: Context, generators: Sequence[ast.comprehension]) -> Iterator[bool]:
    """Binds the targets for each item in turn, and tells whether that item is certain to be there."""
    if not generators:
        yield True
        return
    first = generators[0]
    for item in sequences.items(cx, cx.eval(first.iter)):
        statements.assign(cx, first.target, cx.unknown() if isinstance(item, Spread) else item)
        kept = conditions.both(cx, [test(cx, condition) for condition in first.ifs])
        if kept is not False:
            is_certain = cx.takes_all or (kept is True and not isinstance(item, Spread))
            yield from (is_certain and inner for inner in _turns(cx, generators[1:]))


def _call(cx: Context, node: ast.Call) -> Value:
    callee = cx.eval(node.func)
    args = Arguments(node, _items(cx, node.args), {})
    for keyword in node.keywords:
        value = cx.eval(keyword.value)
        if keyword.arg:
            args.keywords[keyword.arg] = value
            continue
        while isinstance(value, Either):
            value = value.first if isinstance(value.first, dict) else value.second
        args.keywords |= value if isinstance(value, dict) else {}
        args.is_open |= not isinstance(value, dict)
    result = cx.call(callee, args)
    if isinstance(result, Foreign) and not (cx.in_kernel or result.is_tensor) and result.span == cx.span:
        result.sources = (*args.positional, *args.keywords.values(), _receiver(cx, node.func, callee))
    return result


def _receiver(cx: Context, node: ast.expr, callee: Value) -> Value:
    """What a chain of methods starts from."""
    while isinstance(node, ast.Attribute | ast.Call):
        node = node.value if isinstance(node, ast.Attribute) else node.func
    is_method = isinstance(node, ast.Name) and not isinstance(callee, Function)
    return cx.eval(node) if is_method else None


def _subscript(cx: Context, node: ast.Subscript) -> Value:
    return members.subscript(cx, cx.eval(node.value), cx.eval(node.slice), node)


def _slice(cx: Context, node: ast.Slice) -> Value:
    return slice(*(part and cx.eval(part) for part in (node.lower, node.upper, node.step)))


def _named(cx: Context, node: ast.NamedExpr) -> Value:
    statements.assign(cx, node.target, cx.eval(node.value))
    return cx.scope.names[node.target.id]


_HANDLERS: dict[type, Callable[[Context, Any], Value]] = {
    ast.Constant: _constant,
    ast.Name: lambda cx, node: names.lookup(cx, node.id),
    ast.Attribute: lambda cx, node: members.attribute(cx, cx.eval(node.value), node.attr),
    ast.Subscript: _subscript,
    ast.Slice: _slice,
    ast.BinOp: _binary,
    ast.UnaryOp: _unary,
    ast.BoolOp: _boolean,
    ast.Compare: _compare,
    ast.IfExp: _choice,
    ast.Tuple: _tuple,
    ast.List: _tuple,
    ast.Set: _tuple,
    ast.Dict: _dictionary,
    ast.ListComp: _comprehension,
    ast.GeneratorExp: _comprehension,
    ast.SetComp: _comprehension,
    ast.Call: _call,
    ast.Lambda: lambda cx, node: Function(node, cx.scope),
    ast.NamedExpr: _named,
}
