"""Finds the functions that a task names, with the class and the instantiation to run each in."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from functools import cache
from typing import NamedTuple

from cudaidxlint.engine.program import Program, last_name
from cudaidxlint.ir import nodes as ir
from cudaidxlint.workspace.inputs import Options, Sources


class Entry(NamedTuple):
    function: ir.Function
    owner: ir.Record | None = None
    instances: tuple[ir.Instantiation, ...] = ()
    """Those that one run covers."""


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
        own = (each for each in unit.instantiations if function.template and last_name(each.of.name) == function.name)
        by_key.setdefault(function.span.start, []).append(Entry(function, None, _fitting(function, own)))
    for record in unit.records:
        given = [each for each in unit.instantiations if record.template and last_name(each.of.name) == record.name][:1]
        for method in record.methods:
            known = tuple(given) if method.kind == "host" and not record.specializes else ()
            by_key.setdefault(method.span.start, []).append(Entry(method, record, known))
    alike: dict[object, list[ir.Instantiation]] = {}
    for instance in unit.instantiations:
        widths = tuple(arg for arg in instance.of.args if isinstance(arg, ir.Int) and arg.bits >= 32)
        alike.setdefault((instance.of.name, widths, len(instance.of.args)), []).append(instance)
    for first, *others in alike.values():
        for key in [each.span.start for each in (first, *others) if each.span.start in keys][:1]:
            for entry in _instantiated(program, first):
                # The first is run exactly, since a join may lose its specialisations.
                joined = [entry._replace(instances=tuple(others))] if _differ_in_values(first, others) else []
                by_key.setdefault(key, []).extend([entry, *joined])
    for key in keys:
        yield from by_key.get(key, ())


def _fitting(function: ir.Function, instances: Iterable[ir.Instantiation]) -> tuple[ir.Instantiation, ...]:
    return tuple(each for each in instances if len(each.of.args) == len(function.template))


def _differ_in_values(first: ir.Instantiation, others: list[ir.Instantiation]) -> bool:
    values = {tuple(arg.value for arg in each.of.args if isinstance(arg, ir.Const)) for each in (first, *others)}
    return len(values) > 1


def _instantiated(program: Program, instance: ir.Instantiation) -> Iterator[Entry]:
    of, path = instance.of, instance.span.path
    if isinstance(of, ir.Global):
        for function in program.find(ir.Function, of.name, of.homes, path):
            if function.kind == "host" and len(function.template) >= len(of.args) > 0:
                yield Entry(function, None, (instance,))
    else:
        for record in program.find(ir.Record, of.name, [of.home] if of.home else [], path):
            if not record.specializes:
                yield from (Entry(method, record, (instance,)) for method in record.methods if method.kind == "host")
