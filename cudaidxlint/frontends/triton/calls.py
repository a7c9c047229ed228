"""Calls: a library's function by its table, and a project's by running its body in place."""

from __future__ import annotations

import ast
from dataclasses import replace

from cudaidxlint import limits
from cudaidxlint.frontends.triton import (
    branches,
    conditions,
    effects,
    frameworks,
    language,
    launches,
    numbers,
    python,
    statements,
    syntax,
    tensors,
)
from cudaidxlint.frontends.triton.context import Context, Returned
from cudaidxlint.frontends.triton.modules import Def, own_statements
from cudaidxlint.frontends.triton.values import (
    DATA,
    Arguments,
    Class,
    Data,
    Decorator,
    Either,
    Element,
    External,
    Foreign,
    Function,
    Launcher,
    Method,
    Number,
    Pointer,
    Scope,
    Sizes,
    Spread,
    Value,
)
from cudaidxlint.workspace.library import PythonEntry


def call(cx: Context, callee: Value, args: Arguments) -> Value:
    if (query := _query(cx, callee, args)) is None:
        return _call(cx, callee, args)
    if query not in cx.answers:
        with cx.using(out=cx.prologue, known={}):
            cx.answers[query] = numbers.hold(cx, _call(cx, callee, args))
    return cx.answers[query]


def _query(cx: Context, callee: Value, args: Arguments) -> object:
    """A global function that takes nothing and only gives a result asks about the machine. It has one answer."""
    if cx.in_kernel or cx.takes_all or args.positional or args.keywords or args.is_open:
        return None
    if not isinstance(callee, Function) or callee.scope.parent or callee.args or callee.keywords:
        return callee if isinstance(callee, External) and not cx.meaning(callee.name) and "." in callee.name else None
    traits = syntax.traits(callee.node)
    return callee.node if traits.has_result and not (traits.checks or callee.node in cx.record.launchers) else None


def _call(cx: Context, callee: Value, args: Arguments) -> Value:
    match callee:
        case External(name) if name in python.FUNCTIONS:
            return python.FUNCTIONS[name](cx, args)
        case External(name) if entry := cx.meaning(name):
            return _listed(cx, entry, args)
        case Function():
            return _function(cx, callee, args)
        case Method():
            return _method(cx, callee.receiver, callee.name, args)
        case Launcher():
            return launches.launch(cx, callee, args)
        case Either():
            return branches.each(cx, callee, lambda side: call(cx, side, args))
        case Decorator():
            return _decorate(args.get(0), callee)
        case Class():
            return _instance(cx, callee, args)
        case Element() if cx.in_kernel:
            return language.convert(cx, args.get(0), callee)
    return _unseen(cx, args)


def _unseen(cx: Context, args: Arguments) -> Value:
    """What is handed only a kernel is taken to wrap it."""
    if cx.in_kernel:
        return language.unfollowed(cx, args)
    first = args.get(0)
    return first if isinstance(first, Function) and first.is_kernel and len(args.positional) == 1 else cx.unknown()


def _listed(cx: Context, entry: PythonEntry, args: Arguments) -> Value:
    match entry.means:
        case "real":
            return DATA
        case "same":
            return args.get(0, "input", next(iter(args.keywords.values()), None))
        case "ceiling":
            return numbers.ceiling(cx, args.get(0, "x"), args.get(1, "div", args.keywords.get("y")))
        case "power of two":
            return numbers.power_of_two(cx, args.get(0, "n"))
        case "jit":
            return _decorate(args.get(0), Decorator(None)) if args.positional else Decorator(None)
        case "tuner":
            return Decorator((args.node, cx.scope))
        case "configuration":
            return args.get(0, "kwargs")
        case "allocate":
            return frameworks.allocate(cx, args, entry)
        case "tensor":
            return frameworks.fresh(cx, args, entry)
        case "assume" if entry.of == "debug":
            conditions.expect(cx, "mask" in args.keywords or conditions.truth(cx, args.get(0, "cond")))
            return None
        case "assume" | "pointer type":
            return language.HANDLERS[entry.means](cx, args)
    if not cx.in_kernel:
        return frameworks.apply(cx, entry, args)
    return language.HANDLERS.get(entry.means, language.unfollowed)(cx, args)


def _decorate(function: Value, decorator: Decorator) -> Value:
    if not isinstance(function, Function):
        return function
    tunings = (decorator.tuning,) if decorator.tuning else ()
    return replace(function, is_kernel=True, wrappers=tunings + function.wrappers)


def _method(cx: Context, receiver: Value, name: str, args: Arguments) -> Value:
    with_receiver = replace(args, positional=[receiver, *args.positional])
    if isinstance(receiver, Function) and name == "run" and "grid" in args.keywords:
        return launches.launch(cx, Launcher(receiver, args.keywords["grid"], cx.span), args)
    if cx.in_kernel and isinstance(receiver, Number | Pointer | Data | Foreign | int | float):
        entry = cx.meaning(f"{launches.LANGUAGE}.{name}")
        if name in ("load", "store") and not isinstance(args.get(0, "offsets"), tuple):
            # Only a descriptor, which takes offsets, has these methods for global memory.
            return DATA
        return _listed(cx, entry, with_receiver) if entry else language.unfollowed(cx, with_receiver)
    if isinstance(receiver, Foreign) and (entry := cx.meaning("." + name)):
        return frameworks.apply(cx, entry, with_receiver)
    return python.method(cx, receiver, name, args)


def _instance(cx: Context, kind: Class, args: Arguments) -> Value:
    """A class without a constructor of its own takes its fields in the order of their annotations."""
    made = Foreign(kind.node.name, cx.span, owner=kind)
    made.parts["is made"] = True
    body = kind.node.body
    if not any(isinstance(node, Def) and node.name == "__init__" for node in body):
        fields = [
            node.target.id for node in body if isinstance(node, ast.AnnAssign) and isinstance(node.target, ast.Name)
        ]
        given = dict(zip(fields, args.positional, strict=False)) | args.keywords
        for name, value in given.items():
            made.parts["part", name] = numbers.hold(cx, value)
            if name in fields:
                made.parts["part", fields.index(name)] = made.parts["part", name]
    return made


def _function(cx: Context, function: Function, args: Arguments) -> Value:
    node = function.node
    if not _is_worth_running(cx, function):
        if cx.in_kernel:
            cx.lose()
        else:
            effects.skip_call(cx, function, args)
        return _unseen(cx, args)
    scope, since = Scope(function.scope.module, function.scope), len(cx.written)
    given = bind(cx, function, args)
    if isinstance(node, Def):
        cx.record.entered.add(node)
        if function.is_kernel:
            cx.inlined[scope.module.span(node)] = None
    given = {name: numbers.hold(cx, value) for name, value in given.items()}
    with cx.using(span=scope.module.span(node)):
        scope.names = {name: numbers.hold(cx, value, name) for name, value in given.items()}
    with cx.using(scope=scope, stack=[*cx.stack, node]):
        if isinstance(node, ast.Lambda):
            return cx.eval(node.body)
        way = statements.in_turn(cx, [lambda: cx.run(node.body), lambda: Returned(True, None, dict(cx.known))])
    if any(isinstance(each, ast.Return) and each is not node.body[-1] for each in own_statements(node.body)):
        effects.forget_fields(cx, since)
    if not isinstance(way, Returned):
        return cx.unknown()
    cx.known = dict(way.known)
    return way.value


def _is_worth_running(cx: Context, function: Function) -> bool:
    """A public function that launches is judged on its own, for any arguments."""
    node, traits = function.node, syntax.traits(function.node)
    if node in cx.stack or traits.yields:
        return False
    if cx.in_kernel or isinstance(node, ast.Lambda) or function.scope.is_entry:
        return len(cx.stack) < limits.DEEPEST
    is_own = function.scope.module is cx.home
    if len(cx.stack) > limits.PYTHON_CALLS:
        return False
    if traits.launches or node in cx.record.launchers:
        return is_own and not syntax.is_public(node)
    is_small = traits.size <= limits.PYTHON_FUNCTION * (4 if is_own or cx.takes_all else 1)
    return is_small and (traits.has_result or traits.checks)


def bind(cx: Context, function: Function, args: Arguments) -> dict[str, Value]:
    """The value of each parameter. One that gets none is unknown."""
    node, parameters = function.node, syntax.parameters(function.node)
    keywords = function.keywords | args.keywords
    names = [each.arg for each in (*node.args.posonlyargs, *node.args.args)]
    positional = _counted(cx, [*function.args, *args.positional], [name for name in names if name not in keywords])
    is_cut = any(isinstance(value, Spread) for value in positional)
    positional = positional[: next((at for at, v in enumerate(positional) if isinstance(v, Spread)), None)]
    bound = dict(zip(names, positional, strict=False))
    for parameter, default in parameters:
        name = parameter.arg
        if name in keywords:
            bound[name] = keywords.pop(name)
        elif name not in bound and default and not (is_cut or args.is_open):
            with cx.using(scope=function.scope):
                bound[name] = cx.eval(default)
        elif name not in bound:
            bound[name] = cx.unknown(name)
    if node.args.vararg:
        bound[node.args.vararg.arg] = (*positional[len(names) :], *[Spread(cx.unknown())] * is_cut)
    if node.args.kwarg:
        bound[node.args.kwarg.arg] = cx.unknown() if args.is_open else keywords
    return bound


def _counted(cx: Context, values: list[Value], names: list[str]) -> list[Value]:
    """Gives `*x.stride()` as many items as there are parameters left for it. Several share those equally."""
    spreads = [value.source for value in values if isinstance(value, Spread)]
    if not spreads or not all(isinstance(source, Sizes) for source in spreads):
        return values
    length, rest = divmod(len(names) - len(values) + len(spreads), len(spreads))
    if rest or not 0 < length <= limits.PYTHON_RANK:
        return values
    found: list[Value] = []
    for value in values:
        is_spread = isinstance(value, Spread)
        found += [tensors.size_at(cx, value.source, at) for at in range(length)] if is_spread else [value]
    return found
