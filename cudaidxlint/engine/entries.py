"""Finds the functions that a task names, with the class and the instantiation to run each in."""

from __future__ import annotations

import re
from collections.abc import Iterator
from functools import cache
from typing import NamedTuple

from cudaidxlint.engine.program import Program
from cudaidxlint.ir import nodes as ir
from cudaidxlint.limits import MOST_INSTANCES
from cudaidxlint.workspace.inputs import Options, Sources


class Entry(NamedTuple):
    function: ir.Function
    owner: ir.Record | None = None
    instance: ir.Instantiation | None = None


def link(sources: Sources, options: Options) -> Program:
    return Program(sources, modelled(options.library.models))


@cache
def modelled(models: tuple[str, ...]) -> frozenset[str]:
    """The names that the models may define, so that they are parsed only if some code needs one."""
    defined = r"^(?:struct (\w+)|(?:constexpr|using) [\w ]*?(\w+) =|[a-zA-Z_][^(\n]*?(\w+)\()"
    return frozenset("".join(names) for names in re.findall(defined, "\n".join(models), re.MULTILINE))


def entries(program: Program, path: str, keys: tuple[int, ...]) -> Iterator[Entry]:
    unit = program.sources.unit(path)
    if unit is None:
        return
    by_key: dict[int, list[Entry]] = {}
    for function in unit.functions:
        by_key.setdefault(function.span.start, []).append(Entry(function))
    for record in unit.records:
        for method in record.methods:
            by_key.setdefault(method.span.start, []).append(Entry(method, record))
    widths: dict[str, set[object]] = {}
    for instance in unit.instantiations:
        seen = widths.setdefault(instance.of.name, set())
        own = tuple(arg for arg in instance.of.args if isinstance(arg, ir.Int) and arg.bits >= 32)
        if own not in seen and len(seen) < MOST_INSTANCES:
            seen.add(own)
            by_key.setdefault(instance.span.start, []).extend(_instantiated(program, instance))
    for key in keys:
        yield from by_key.get(key, ())


def _instantiated(program: Program, instance: ir.Instantiation) -> Iterator[Entry]:
    of, path = instance.of, instance.span.path
    if isinstance(of, ir.Global):
        for function in program.find(ir.Function, of.name, of.homes, path):
            if function.kind == "host" and len(function.template) >= len(of.args) > 0:
                yield Entry(function, None, instance)
    else:
        for record in program.find(ir.Record, of.name, [of.home] if of.home else [], path):
            if not record.specializes:
                yield from (Entry(method, record, instance) for method in record.methods if method.kind == "host")
