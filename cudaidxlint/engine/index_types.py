"""The index types that a template is likely to get, where no instantiation is in sight."""

from __future__ import annotations

import re

from cudaidxlint.engine.entries import Entry
from cudaidxlint.engine.program import Program
from cudaidxlint.workspace.lexical import as_narrow_type

_INDEX_TYPE = re.compile("(?i)idx|index|size|offset|extent|count|vertex|edge|nnz")


def narrow_by_convention(program: Program, entry: Entry) -> tuple[str, ...]:
    """The entry's index type parameters that have no value, but whose names other files give to a 32-bit type."""
    function, owner, instances = entry
    params = (
        ()
        if instances or function.kind not in ("host", "kernel")
        else (*function.template, *(owner.template if owner else ()))
    )
    unbound = (p.name for p in params if p.type is None and p.default is None and _INDEX_TYPE.search(p.name))
    return tuple(name for name in unbound if set(program.sources.definers(as_narrow_type(name))) - {function.span.path})
