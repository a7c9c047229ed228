"""Finds what a name stands for: in the scopes around it, through imports, and in classes."""

from __future__ import annotations

import ast
import builtins
import os
from dataclasses import replace

from cudaidxlint.frontends.triton import numbers, syntax
from cudaidxlint.frontends.triton.context import Context
from cudaidxlint.frontends.triton.modules import Binding, Def, Import, bindings_of
from cudaidxlint.frontends.triton.values import (
    DATA,
    Class,
    Element,
    External,
    Foreign,
    Function,
    Package,
    Scope,
    Value,
)
from cudaidxlint.ir import nodes as ir

MISSING = object()


def lookup(cx: Context, name: str) -> Value:
    scope: Scope | None = cx.scope
    while scope:
        if (value := _within(cx, scope, name)) is not MISSING:
            return value
        scope = scope.parent
    return External(name) if hasattr(builtins, name) else cx.unknown(name)


def _within(cx: Context, scope: Scope, name: str) -> Value:
    if name in scope.shared:
        return cx.unknown(name)
    if name not in scope.names and name in scope.bindings:
        # A definition that leads back to itself finds this.
        scope.names[name] = cx.unknown(name)
        with cx.using(scope=scope, out=cx.prologue, in_kernel=False, known={}, takes_all=False, forced={}):
            scope.names[name] = _bound(cx, name, scope.bindings[name])
    if name in scope.names:
        return scope.names[name]
    for star in scope.bindings.get("*", ()) if not hasattr(builtins, name) else ():
        if isinstance(star, Import):
            scope.names[name] = MISSING
            with cx.using(scope=scope):
                value = imported(cx, star._replace(name=name))
            if not isinstance(value, External | Foreign) or (isinstance(value, External) and cx.meaning(value.name)):
                scope.names[name] = value
                return value
    return MISSING


def _bound(cx: Context, name: str, bindings: list[Binding]) -> Value:
    """Of several bindings, a definition or an import is the real one, and the others are stand-ins for it."""
    definitions = [each for each in bindings if isinstance(each, Def | ast.ClassDef)]
    imports = [each for each in bindings if isinstance(each, Import)]
    last = bindings[-1]
    if definitions:
        value = define(cx, definitions[-1])
        if isinstance(last, ast.Call) and name in syntax.names_in(last):
            cx.scope.names[name] = value
            return cx.eval(last)
        return value
    if imports:
        return imported(cx, imports[0])
    if isinstance(last, ast.Attribute) and len(bindings) > 1 and isinstance(value := cx.eval(last), External):
        # They choose among a library's functions for one job.
        return value
    if len(bindings) == 1 and isinstance(last, ast.expr):
        value = numbers.hold(cx, cx.eval(last), name)
        # What starts empty is there to be filled.
        return cx.unknown(name) if isinstance(value, dict | tuple) and not value else value
    return cx.unknown(name)


def imported(cx: Context, what: Import) -> Value:
    top = what.module.partition(".")[0]
    is_library = not what.level and cx.meaning(top) is not None
    stem = None if is_library else cx.modules.locate(cx.scope.module.path, what.module, what.level)
    if stem is None:
        return external(cx, ".".join(filter(None, (what.module, what.name))))
    return of_package(cx, Package(stem), what.name) if what.name else Package(stem)


def of_package(cx: Context, package: Package, name: str) -> Value:
    inner = os.path.join(package.stem, name)
    module = cx.modules.load(package.stem)
    if module is not None:
        own = module.bindings.get(name, [None])[0]
        is_submodule = isinstance(own, Import) and not own.module and own.name == name
        if not is_submodule and (value := _within(cx, cx.module_scope(module), name)) is not MISSING:
            return value
    return Package(inner) if cx.modules.exists(inner) else external(cx, f"{os.path.basename(package.stem)}.{name}")


def external(cx: Context, name: str) -> Value:
    """A name from a library. The tables may give it a value."""
    entry = cx.meaning(name) or cx.meanings.get("*." + name.rpartition(".")[2])
    match entry and entry.means:
        case "alias" if entry:
            return External(entry.of)
        case "integer type" if entry:
            return Element(ir.Int(entry.bits, entry.signed))
        case "real type" if entry:
            return Element(ir.Float(entry.bits))
        case "real constant":
            return DATA
    return External(name)


def define(cx: Context, node: Def | ast.ClassDef) -> Value:
    if isinstance(node, ast.ClassDef):
        return Class(node, cx.scope)
    if not any(_compiles(cx, node, decorator) for decorator in node.decorator_list):
        return Function(node, cx.scope)
    return Function(node, cx.scope, True, tuple((d, cx.scope) for d in node.decorator_list if isinstance(d, ast.Call)))


def _compiles(cx: Context, function: Def, decorator: ast.expr) -> bool:
    """Whether it is Triton's `jit`, or a project's wrapper of that around code in Triton's language."""
    name = syntax.last_name(decorator)
    spellings = [name, *(each.name for each in cx.scope.module.bindings.get(name, ()) if isinstance(each, Import))]
    if not any("jit" in spelling for spelling in spellings):
        return False
    if _means(cx, decorator.func if isinstance(decorator, ast.Call) else decorator) == "jit":
        return True
    calls = (node.func for node in ast.walk(function) if isinstance(node, ast.Call))
    modules = cx.scope.module.bindings
    dotted = (
        f for f in calls if isinstance(f, ast.Attribute) and isinstance(f.value, ast.Name) and f.value.id in modules
    )
    return any(_means(cx, callee) in ("program id", "load", "store", "lanes") for callee in dotted)


def _means(cx: Context, node: ast.expr) -> str:
    value = cx.eval(node)
    entry = cx.meaning(value.name) if isinstance(value, External) else None
    return entry.means if entry else ""


def class_scope(cx: Context, kind: Class) -> Scope:
    if kind.node not in cx.scopes:
        cx.scopes[kind.node] = Scope(kind.scope.module, kind.scope, bindings=bindings_of(kind.node.body))
    return cx.scopes[kind.node]


def of_class(cx: Context, kind: Class, name: str, instance: Foreign | None = None) -> Value:
    """A method, bound as Python would, or a class's constant."""
    seen: list[ast.AST] = []
    waiting = [kind]
    while waiting:
        holder = waiting.pop(0)
        if holder.node in seen:
            continue
        seen.append(holder.node)
        scope = class_scope(cx, holder)
        if name in scope.bindings:
            return _bind(_within(cx, scope, name), kind, instance)
        with cx.using(scope=holder.scope):
            bases = [cx.eval(base) for base in holder.node.bases if not isinstance(base, ast.Subscript | ast.Call)]
        waiting += [base for base in bases if isinstance(base, Class)]
    return MISSING


def _bind(value: Value, kind: Class, instance: Foreign | None) -> Value:
    if not isinstance(value, Function):
        # An instance may have been given another value than its class's default.
        return MISSING if instance else value
    if value.is_kernel or syntax.has_decorator(value.node, "staticmethod"):
        return value
    if syntax.has_decorator(value.node, "classmethod"):
        return replace(value, args=(kind,))
    return replace(value, args=(instance,)) if instance else value
