"""The arguments that a kernel's decorators supply: an autotuner's configurations, and heuristics."""

from __future__ import annotations

import ast

from cudaidxlint import limits
from cudaidxlint.frontends.triton import conditions, numbers, sequences, syntax
from cudaidxlint.frontends.triton.context import Context
from cudaidxlint.frontends.triton.values import Arguments, Function, Number, Scope, Value, is_static
from cudaidxlint.ir import nodes as ir


def supply(cx: Context, kernel: Function, bound: dict[str, Value], given: set[str]) -> None:
    """`given` are the parameters that the launch itself sets."""
    for call, scope in kernel.wrappers:
        name = syntax.last_name(call)
        named = {keyword.arg: keyword.value for keyword in call.keywords}
        first = next(iter(call.args), None)
        if configurations := named.get("configs", first if "autotune" in name else None):
            if call not in cx.record.tunings:
                cx.record.tunings[call] = _choices(cx, configurations, scope)
            choices = cx.record.tunings[call].items()
            bound |= {key: _one_of(cx, key, values) for key, values in choices if key in bound.keys() - given}
        elif "heuristics" in name and (table := named.get("values", first)):
            with cx.using(scope=scope):
                rules = cx.eval(table)
            for key, rule in rules.items() if isinstance(rules, dict) else ():
                bound[key] = numbers.hold(cx, cx.call(rule, Arguments(call, [dict(bound)], {})))


def _choices(cx: Context, node: ast.expr, scope: Scope) -> dict[str, list[Value]]:
    """The values that each key takes. A value that is no constant is None, and so is one of a list that we lost."""
    with cx.using(scope=scope, out=[], known={}, takes_all=True, span=cx.span):
        match scope.module.bindings.get(node.id) if isinstance(node, ast.Name) else None:
            case [ast.expr() as definition]:
                node = definition
        configurations = sequences.items(cx, cx.eval(node))
    if not all(isinstance(each, dict) for each in configurations):
        return {}
    found: dict[str, list[Value]] = {}
    for configuration in configurations:
        for key, value in configuration.items():
            found.setdefault(key, []).append(value)
    return {key: list(dict.fromkeys(values)) for key, values in found.items() if all(map(is_static, values))}


def _one_of(cx: Context, name: str, values: list[Value]) -> Value:
    if len(values) == 1:
        return values[0]
    if all(isinstance(value, bool) for value in values):
        return cx.flag(name)
    if not all(isinstance(value, int) for value in values):
        return cx.unknown(name)
    chosen = cx.symbol(name, "bounded", min(values), max(values))
    test = conditions.either(cx, [conditions.compare(cx, "==", chosen, value) for value in values])
    if isinstance(test, Number) and len(values) <= limits.PYTHON_CHOICES:
        cx.do(ir.Fact(chosen.expr, test.expr, cx.span))
    return chosen
