"""Lowers one Python file: its launchers, each with the kernels that it launches, and the kernels that are left."""

from __future__ import annotations

import ast
import os
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial

from cudaidxlint.frontends.triton import calls, entries, expressions, statements, syntax
from cudaidxlint.frontends.triton.context import Context, Handlers, Record, TooLarge
from cudaidxlint.frontends.triton.entries import Nesting
from cudaidxlint.frontends.triton.modules import Def, Modules, own_statements, parse
from cudaidxlint.frontends.triton.values import Function
from cudaidxlint.ir import nodes as ir
from cudaidxlint.workspace.library import Library

_HANDLERS = Handlers(expressions.evaluate, statements.run, calls.call)


def lower(path: str, content: bytes, overlay: Mapping[str, bytes], roots: Sequence[str], library: Library) -> ir.Unit:
    """`roots` are further folders to import from. Raises `LintError` if the file is not Python."""
    file = _File(path, content, Modules({**overlay, path: content}, roots), library)
    file.lower_launchers()
    file.lower_kernels()
    return file.unit()


def context_of(path: str, contents: Mapping[str, bytes], library: Library) -> Context:
    """For looking up a file's names. `contents` holds the file, and any others that differ from the disk."""
    return Context(parse(path, contents[path]), Modules(contents), library.python, Record(), _HANDLERS)


def definitions(body: Sequence[ast.stmt], around: Nesting) -> Iterator[tuple[Def, Nesting]]:
    for node in own_statements(body):
        if isinstance(node, Def):
            yield node, around
        if isinstance(node, Def | ast.ClassDef):
            yield from definitions(node.body, (*around, node))


class _File:
    def __init__(self, path: str, content: bytes, modules: Modules, library: Library) -> None:
        self._module = module = parse(path, content)
        self._modules = modules
        self._record = Record()
        self._context = partial(Context, module, modules, library.python, self._record, _HANDLERS)
        self._definitions = dict(definitions(module.tree.body, ()))
        self._functions: list[ir.Function] = []
        self._lost: set[int] = set()
        self._failed: set[ast.AST] = set()
        cx = self._context()
        self._kernels = [
            node
            for node, around in self._definitions.items()
            if node.decorator_list and entries.function_in(cx, node, around).is_kernel
        ]

    def lower_launchers(self) -> None:
        """A private function is seen through its callers in the file, as far as they lead to its launches."""
        hosts = [node for node in self._definitions if node not in self._kernels]
        launchers = {node for node in hosts if syntax.traits(node).launches}
        while more := {
            node
            for private in (each.name for each in launchers if not syntax.is_public(each))
            for node in hosts
            if node not in launchers and private in syntax.traits(node).calls
        }:
            launchers |= more
        self._record.launchers.update(launchers)
        ordered = [node for node in hosts if node in launchers]
        called = {name for node in ordered for name in syntax.traits(node).calls}
        escaping = syntax.escaping(self._module.tree) if ordered else set()

        def is_first(node: Def) -> bool:
            is_nested = any(isinstance(outer, Def) for outer in self._definitions[node])
            is_offered = node.name in escaping or syntax.may_be_registered(node)
            return is_offered or (not is_nested and (syntax.is_public(node) or node.name not in called))

        for node in sorted(ordered, key=lambda node: not is_first(node)):
            is_left = node not in self._record.entered or not self._record.launches.keys() >= {
                *syntax.traits(node).launches
            }
            # A private one stands by, should another file call it.
            build = partial(entries.host, node=node, around=self._definitions[node])
            self._add(node, build, is_spare=not (is_first(node) or is_left))
        script = syntax.traits(self._module.tree)
        if script.launches or any(node.name in script.calls and not is_first(node) for node in ordered):
            self._add(self._module.tree, partial(entries.host, node=self._module.tree, around=()))

    def lower_kernels(self) -> None:
        """Helpers come last, since a kernel may yet call them."""
        called = {name for node in self._kernels for name in syntax.traits(node).calls}
        for node in sorted(self._kernels, key=lambda node: node.name in called):
            if node not in self._record.entered:
                self._add(node, partial(self._alone, node))
            elif node.name not in called:
                # It stands by, should no execution get as far as its launch.
                self._add(node, partial(self._alone, node), is_spare=True)

    def _alone(self, node: Def, cx: Context) -> ir.Function:
        mentions = re.findall(rb"\b%s\b" % re.escape(node.name.encode()), self._module.content)
        kernel = entries.function_in(cx, node, self._definitions[node])
        return entries.alone(cx, kernel, is_launched=len(mentions) > 1)

    def _add(self, node: Def | ast.Module, build: Callable[[Context], ir.Function], *, is_spare: bool = False) -> None:
        cx, record = self._context(), self._record
        before = set(record.entered), dict(record.launches)
        cx.most_choices *= not is_spare or node not in self._kernels
        try:
            function = build(cx)
        except Exception as error:
            if os.environ.get("CUDAIDXLINT_DEBUG") and not isinstance(error, TooLarge):
                raise
            record.entered, record.launches = before
            self._failed.update(() if is_spare else [node])
            return
        if is_spare and function.kind == "host":
            function = function._replace(internal=True)
            record.entered, record.launches = before
        lost = () if is_spare else cx.lost
        self._lost.update(self._module.line(span.start) for span in lost if span.path == self._module.path)
        if function.kind != "host" or record.entered - before[0] or record.launches:
            self._functions.append(function)

    def unit(self) -> ir.Unit:
        record, module = self._record, self._module
        missed = [call for call in self._written_launches() if not record.launches.get(call)]
        seen = sum(record.launches.values()) + len(missed)
        coordinates = {node: _coordinates(node) for node in self._kernels}
        lost = [line for node in self._kernels if node in self._failed for line in coordinates[node]]
        self._lost.update(node.lineno for node in self._kernels if node in self._failed and not coordinates[node])
        return ir.Unit(
            module.path,
            tuple(self._functions),
            launches=ir.Census(seen, tuple(sorted(call.lineno for call in missed))),
            builtins=ir.Census(sum(map(len, coordinates.values())), tuple(lost)),
            includes=tuple(sorted(self._modules.read.keys() - {module.path})),
            lost=tuple(sorted(self._lost)),
        )

    def _written_launches(self) -> Iterator[ast.Call]:
        """Those that an entry took for launches, and those of a global name that is a kernel's."""
        cx = self._context()
        for node in (self._module.tree, *self._definitions):
            for call in syntax.traits(node).launches:
                base = call.func.value if isinstance(call.func, ast.Subscript) else None
                callee = cx.eval(base) if isinstance(base, ast.Name) else None
                if call in self._record.launches or (isinstance(callee, Function) and callee.is_kernel):
                    yield call


def _coordinates(kernel: Def) -> list[int]:
    calls_in = (node for node in ast.walk(kernel) if isinstance(node, ast.Call))
    return [call.lineno for call in calls_in if syntax.last_name(call) in ("program_id", "num_programs")]
