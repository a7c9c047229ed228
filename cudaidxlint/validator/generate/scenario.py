"""Everything that `case.toml` says about one site."""

from __future__ import annotations

import json
from collections.abc import Mapping
from functools import reduce
from operator import or_
from typing import NamedTuple

from cudaidxlint.solver.replay import Replay
from cudaidxlint.solver.terms import Term
from cudaidxlint.trace.values import Address, Buffer, Number
from cudaidxlint.validator.case import ABOVE, ELEMENTS
from cudaidxlint.validator.casefile import RESERVED, VERSION
from cudaidxlint.validator.generate.arguments import leaves
from cudaidxlint.validator.generate.extents import Extents
from cudaidxlint.validator.generate.sites import Site
from cudaidxlint.validator.generate.sizes import Sizer
from cudaidxlint.validator.generate.spelling import Unmakeable, kernel_name

REFERENCE = "reference.cu"
_LAUNCH = [f"{part}_{axis}" for part in ("grid", "block") for axis in "xyz"]
_SUFFIXES = ("", "_length", "_least", "_period")
_LOOP_SECONDS = 3
_SHARED_BYTES = 32768
_MOST_ELEMENTS = 2**48


class Scenario(NamedTuple):
    site: Site
    kernel: str
    arguments: list[str | dict[str, str]]
    sizes: dict[str, dict[str, int]]
    buffers: dict[str, dict[str, str]]

    @property
    def bytes(self) -> int:
        """At the witness."""
        return sum(ELEMENTS[keys["type"]].bytes * self.sizes[ABOVE][keys["length"]] for keys in self.buffers.values())


def make_scenario(site: Site) -> Scenario:
    launched = site.launched
    if launched.kernel is None:
        raise Unmakeable("a launch, since no kernel that calls this function is visible")
    passed = leaves(site.inquiry.sources, launched)
    taken = {*RESERVED, *_LAUNCH}
    numbers = dict(zip(_LAUNCH, (number.term for number in (*launched.grid, *launched.block)), strict=True))
    names: dict[Buffer, str] = {}
    arguments: list[str | dict[str, str]] = [{} for _ in launched.arguments]
    for leaf in passed:
        if isinstance(leaf.value, Address):
            origin = leaf.value.buffer
            text = names[origin] = names.get(origin) or _unique(leaf.name, taken)
        elif isinstance(leaf.value, Term):
            numbers[name := _unique(leaf.name, taken)] = leaf.value
            text = name if leaf.is_integer else f"cudaidxlint::Number{{{name}}}"
        else:
            text = leaf.value
        fields = arguments[leaf.position]
        arguments[leaf.position] = {**fields, leaf.field: text} if leaf.field and isinstance(fields, dict) else text

    constants = [value.term for value in launched.template.values() if isinstance(value, Number)]
    uniform = [*numbers.values(), *constants]
    extents = Extents(site, passed, reduce(or_, (term.symbols for term in uniform)))
    launches = Sizer(site, uniform).sizes(extents.bytes)
    sizes: dict[str, dict[str, int]] = {}
    buffers: dict[str, dict[str, str]] = {}
    for size, values in launches.items():
        replay = Replay(values)
        sizes[size] = {name: (int(replay(term)) + 2**63) % 2**64 - 2**63 for name, term in numbers.items()}
        for origin, (element, length, contents) in extents.at(values).items():
            name = names[origin]
            if length > _MOST_ELEMENTS:
                raise Unmakeable(f"the buffer `{name}`, for which the analysis has no bound")
            sizes[size][f"{name}_length"] = length
            buffers[name] = {"type": element, "length": f"{name}_length"}
            if contents:
                sizes[size] |= {f"{name}_least": contents.least, f"{name}_period": contents.period}
                buffers[name]["fill"] = f"{name}_least + i % {name}_period"
    name = kernel_name(launched.kernel, launched.template, Replay(launches[ABOVE]))
    return Scenario(site, name, arguments, sizes, buffers)


def _unique(name: str, taken: set[str]) -> str:
    name = name if name.isascii() else "argument"
    while any(name + suffix in taken for suffix in _SUFFIXES):
        name += "_"
    taken.update(name + suffix for suffix in _SUFFIXES)
    return name


def case_text(scenario: Scenario, title: str, rule: str, source: str, *, has_fix: bool) -> str:
    top: dict[str, object] = {"version": VERSION, "title": title, "rule": rule}
    if has_fix:
        top["reference"] = REFERENCE
    if "atomicAdd" in source:
        narrow = any(keys["type"].endswith("float16") for keys in scenario.buffers.values())
        top["tolerance"] = 0.05 if narrow else 0.001
    kernel: dict[str, object] = {"name": scenario.kernel, "arguments": scenario.arguments}
    kernel |= {"grid": _LAUNCH[:3], "block": _LAUNCH[3:], "loop-limit": _LOOP_SECONDS}
    if "extern __shared__" in " ".join(source.split()):
        kernel["shared"] = _SHARED_BYTES
    tables: dict[str, Mapping[str, object]] = {"[kernel]\n": kernel}
    tables |= {f"[sizes.{size}]\n": values for size, values in scenario.sizes.items()}
    tables |= {f"[buffers.{name}]\n": keys for name, keys in scenario.buffers.items()} or {"[buffers]\n": {}}
    parts = ({"": top} | tables).items()
    return "\n".join(head + "".join(f"{key} = {_toml(v)}\n" for key, v in table.items()) for head, table in parts)


def _toml(value: object) -> str:
    if isinstance(value, list):
        return f"[{', '.join(map(_toml, value))}]"
    if isinstance(value, dict):
        return f"{{{', '.join(f'{_toml(key)} = {_toml(item)}' for key, item in value.items())}}}"
    return json.dumps(value, ensure_ascii=False)
