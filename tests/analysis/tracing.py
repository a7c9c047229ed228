"""Runs the engine alone on one file."""

from types import SimpleNamespace

from cudaidxlint.engine.entries import link
from cudaidxlint.engine.execute import execute
from cudaidxlint.frontends.cpp.api import ParseOptions, lower
from cudaidxlint.ir.changes import by_name
from cudaidxlint.workspace.inputs import Options, Table
from cudaidxlint.workspace.library import load_library


def trace_of_last_function(text, path):
    options = Options(load_library())
    unit = lower(path, text.encode(), ParseOptions(), options.library)
    definitions = by_name(unit)
    table = Table(lambda name: definitions.get(name, ()), frozenset())
    sources = SimpleNamespace(unit=lambda _: unit, table=lambda _: table, definers=lambda _: (), facts=lambda _: ())
    return execute(link(sources, options), options, unit.functions[-1], None, ())
