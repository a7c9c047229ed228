"""Prints the IR as text, for tests and debugging. Every operator is in parentheses, and a local shows its slot."""

from __future__ import annotations

from collections.abc import Iterable, Iterator

from cudaidxlint.ir import nodes as ir


def show_unit(unit: ir.Unit) -> str:
    globals_: tuple[ir.Stmt, ...] = (*unit.aliases, *unit.variables)
    lines = [line for each in globals_ for line in _statement(each)]
    lines += [line for record in unit.records for line in _record(record)]
    lines += [line for function in unit.functions for line in _function(function)]
    lines += [f"instantiate {show(each.of)}" for each in unit.instantiations]
    for name, lost in (("launches", unit.launches.lost), ("builtins", unit.builtins.lost), ("code", unit.lost)):
        if lost:
            lines.append(f"lost {name} on lines {', '.join(map(str, lost))}")
    return "".join(line + "\n" for line in lines)


def show(node: ir.Type | ir.Expr | None) -> str:
    match node:
        case None:
            return ""
        case ir.Int(bits, signed):
            return "bool" if bits == 1 else f"{'i' if signed else 'u'}{bits}"
        case ir.Float(bits):
            return f"f{bits}"
        case ir.Pointer(to):
            return show(to) + "*"
        case ir.Reference(to, const):
            return show(to) + " const" * const + "&"
        case ir.Array(of, length):
            return f"[{show(length)}]{show(of)}"
        case ir.Named(name, args, owner):
            return _qualified(owner, name, args)
        case ir.DeclType(of):
            return f"decltype({show(of)})"
        case ir.Special(name):
            return name
        case _:
            return _expression(node)


def _expression(node: ir.Expr) -> str:
    match node:
        case ir.Const(value, kind):
            return f"{value}" if show(kind) == "i32" else f"{value}:{show(kind)}"
        case ir.Builtin(builtin, axis):
            return f"${builtin}" + ("" if axis is None else "." + "xyz"[axis])
        case ir.Local(slot, name):
            return f"{name}%{slot}"
        case ir.Global(name, _, args, owner, _, declared):
            return "@" + _qualified(owner, name, args) + _typed(declared)
        case ir.This():
            return "this"
        case ir.Member(base, name, _, args, declared):
            return f"{show(base)}.{_qualified(None, name, args)}{_typed(declared)}"
        case ir.Index(base, offset):
            return f"{show(base)}[{show(offset)}]"
        case ir.Unary(op, operand):
            return f"({op}{show(operand)})"
        case ir.Binary(op, left, right):
            return f"({show(left)} {op} {show(right)})"
        case ir.Assign(op, target, assigned, _, postfix):
            return f"({show(target)} {op}= {show(assigned)}{' after' * postfix})"
        case ir.Choice(condition, then, otherwise):
            return f"({show(condition)} ? {show(then)} : {show(otherwise)})"
        case ir.Cast(to, operand):
            return f"cast<{show(to)}>({show(operand)})"
        case ir.Construct(made, values, _, fields):
            items = [f".{field} = {show(each)}" for field, each in zip(fields, values, strict=False)]
            return f"{show(made)}{{{', '.join(items) or _list(values)}}}"
        case ir.Call(callee, values, _, result):
            return f"{show(callee)}({_list(values)}){_typed(result)}"
        case ir.Launch(kernel, grid, block, passed):
            return f"{show(kernel)}<<<{_list((grid, block))}>>>({'?' if passed is None else _list(passed)})"
        case ir.Lambda(function):
            return "\n".join((*_function(function), "end"))
        case ir.SizeOf(of):
            return f"sizeof({show(of)})"
        case ir.Guard(condition):
            return f"guard {show(condition)}"
        case ir.Abort():
            return "abort"
        case ir.Expand(pattern):
            return show(pattern) + "..."
        case ir.Opaque(parts):
            return f"opaque({_list(parts)})"
        case ir.Input(name, source, declared, least, most):
            return f"{source} {name!r}{_typed(declared)}" + f"[{_list((least, most))}]" * bool(least or most)
        case ir.Fits(operand, width, _, is_guess):
            return f"fits<{show(width)}{'?' * is_guess}>({show(operand)})"
        case ir.OffsetOf(pointer):
            return f"offset({show(pointer)})"
        case ir.Fact(about, condition):
            return f"fact of {show(about)}: {show(condition)}"
        case ir.Assume(condition, within):
            return f"assume {show(condition)} in {show(within)}"
        case ir.Usual(operand, highest):
            return f"usually({show(operand)} <= {show(highest)})"


def _list(nodes: Iterable[ir.Type | ir.Expr | None]) -> str:
    return ", ".join([show(node) for node in nodes])


def _typed(kind: ir.Type) -> str:
    return "" if kind == ir.UNKNOWN else ":" + show(kind)


def _qualified(owner: ir.Type | None, name: str, args: tuple[ir.Type | ir.Expr, ...]) -> str:
    return (f"({show(owner)})::" if owner else "") + name + (f"<{_list(args)}>" if args else "")


def _variable(variable: ir.Variable) -> str:
    storage = "" if variable.storage == "auto" else variable.storage + " "
    name = variable.name + (f"%{variable.slot}" if variable.slot >= 0 else "")
    return f"{storage}{name}: {show(variable.type)}" + (f" = {show(variable.init)}" if variable.init else "")


def _template(parameters: tuple[ir.TemplateParam, ...]) -> str:
    texts = [
        each.name
        + "..." * each.pack
        + (f": {show(each.type)}" if each.type else "")
        + f" = {show(each.default)}" * bool(each.default)
        for each in parameters
    ]
    return f"[{', '.join(texts)}]" if texts else ""


def _indented(lines: Iterable[str]) -> list[str]:
    return ["  " + line for text in lines for line in text.split("\n")]


def _block(head: str, body: Iterable[ir.Stmt]) -> list[str]:
    return [head, *_indented(line for statement in body for line in _statement(statement))]


def _statement(statement: ir.Stmt) -> Iterator[str]:
    match statement:
        case ir.Variable():
            yield _variable(statement)
        case ir.Unpack(variables, init):
            yield f"[{', '.join(map(_variable, variables))}] = {show(init)}"
        case ir.Alias(name, kind, _, template):
            yield f"using {name}{_template(template)} = {show(kind)}"
        case ir.Eval(value):
            yield show(value)
        case ir.If(condition, then, otherwise):
            yield from _block(f"if {show(condition)}", then)
            yield from _block("else", otherwise) if otherwise else ()
        case ir.Loop(before, test, step, body, _, test_first):
            start = ", ".join(line for each in before for line in _statement(each))
            yield from _block(f"{'for' if test_first else 'do'} {start}; {show(test)}; {show(step)}".rstrip(), body)
        case ir.ForEach(variable, items, body):
            yield from _block(f"for {_variable(variable)} in {show(items)}", body)
        case ir.Switch(value, cases):
            yield f"switch {show(value)}"
            for case in cases:
                yield from _block("case " + ", ".join(show(label) or "default" for label in case.labels), case.body)
        case ir.Return(result):
            yield f"return {show(result)}".rstrip()
        case ir.Jump(jump, _, label):
            yield f"{jump} {label}".rstrip()
        case ir.Label(name):
            yield name + ":"
        case ir.Try(body, handlers):
            yield from _block("try", body)
            for handler in handlers:
                yield from _block("catch", handler)


def _function(function: ir.Function) -> list[str]:
    name = _qualified(None, "::".join(filter(None, (function.scope, function.name))), function.specializes)
    head = f"{'internal ' * function.internal}{function.kind} {name}" if function.name else "lambda"
    head += f"{_template(function.template)}({', '.join(map(_variable, function.params))}) -> {show(function.result)}"
    return _block(head + (f" bounds {show(function.launch_bounds)}" if function.launch_bounds else ""), function.body)


def _record(record: ir.Record) -> list[str]:
    name = _qualified(None, "::".join(filter(None, (record.scope, record.name))), record.specializes)
    head = f"record {name}{_template(record.template)}" + (f" : {_list(record.bases)}" if record.bases else "")
    methods = _indented(line for method in record.methods for line in _function(method))
    return _block(head, (*record.aliases, *record.fields)) + methods
