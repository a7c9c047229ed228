"""Everything that `case.toml` says about one launch of a kernel."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from math import prod
from typing import NamedTuple

from cudaidxlint.ir import nodes as ir
from cudaidxlint.ir.integers import I32, I64, wrap
from cudaidxlint.solver.replay import Replay
from cudaidxlint.solver.search import Values
from cudaidxlint.solver.terms import SIZES, Term, subterms
from cudaidxlint.trace.records import Launch
from cudaidxlint.trace.site import Site
from cudaidxlint.trace.values import Address, Binding, Buffer, Number
from cudaidxlint.validator.case import ABOVE, BELOW, ELEMENTS
from cudaidxlint.validator.casefile import RESERVED
from cudaidxlint.validator.generate.arguments import ANY, Leaf, Tensor, leaves
from cudaidxlint.validator.generate.extents import Extents, symbols_of
from cudaidxlint.validator.generate.sizes import Sizer
from cudaidxlint.validator.generate.spelling import Guess, Speller, Unmakeable
from cudaidxlint.validator.generate.subjects import Project

LAUNCH = [f"{part}_{axis}" for part in ("grid", "block") for axis in "xyz"]
SHARED = "shared_bytes"
TO_DO = "TODO"
"""Stands in a case for what could not be made."""
_SUFFIXES = ("", "_length", "_least", "_period", "_target", "_target_length", *(f"_axis{n}" for n in range(8)))
_MOST_ELEMENTS = 2**48
_MOST_BLOCKS, _MOST_THREADS = 2**33, 2**40
"""More would take too long, and the watchdog stops only loops."""


class Scenario(NamedTuple):
    site: Site
    function: ir.Function
    template: Mapping[str, Binding]
    values: Values
    """At the size `above`."""
    arguments: list[str | dict[str, str]]
    sizes: dict[str, dict[str, int]]
    buffers: dict[str, dict[str, str]]
    missing: str
    """The first thing that could not be made, if any."""

    @property
    def bytes(self) -> int:
        """At the witness."""
        return sum(ELEMENTS[keys["type"]].bytes * self.sizes[ABOVE][keys["length"]] for keys in self.buffers.values())

    def kernel(self, guess: Guess) -> str:
        try:
            return Speller(Replay(self.values), guess).kernel(self.function, self.template)
        except Unmakeable:
            return f"{self.function.name}<{TO_DO}>"


class _Names:
    """The names that a case gives to numbers and buffers. All that a table holds at unknown positions share one."""

    def __init__(self) -> None:
        self.numbers: dict[str, list[Term]] = {}
        self.buffers: dict[Buffer, str] = {}
        self._places: dict[tuple[int, str], str] = {}
        self._taken = {*RESERVED, *LAUNCH, SHARED}

    def cpp(self, leaf: Leaf) -> str:
        value = leaf.value
        if isinstance(value, str | Unmakeable):
            return value if isinstance(value, str) else TO_DO
        if isinstance(value, Term):
            self.numbers.setdefault(name := self._name(leaf), []).append(value)
            return name if isinstance(leaf.type, ir.Int) else f"cudaidxlint::Number{{{name}}}"
        buffer = value.buffer if isinstance(value, Address) else value.view.buffer
        name = self.buffers[buffer] = self.buffers.get(buffer) or self._name(leaf)
        if isinstance(value, Tensor):
            return f"cudaidxlint::tensor({name}, {', '.join(f'{name}_axis{n}' for n in range(value.rank))})"
        for inner in buffer.pointers:
            self.buffers.setdefault(inner.buffer, f"{name}_target")
        return name

    def _name(self, leaf: Leaf) -> str:
        if leaf[:2] not in self._places:
            name = leaf.name if leaf.name.isascii() else "argument"
            while any(name + suffix in self._taken for suffix in _SUFFIXES):
                name += "_"
            self._taken.update(name + suffix for suffix in _SUFFIXES)
            self._places[leaf[:2]] = name
        return self._places[leaf[:2]]


def make_scenario(site: Site, project: Project) -> Scenario:
    launched = site.launch
    assert launched and launched.kernel
    passed = leaves(project, launched)
    shape = [number.term for number in (*launched.grid, *launched.block)]
    uniform = [*shape, *(value.term for value in launched.template.values() if isinstance(value, Number))]
    uniform += [leaf.value for leaf in passed if isinstance(leaf.value, Term)]
    uniform += [size for leaf in passed if isinstance(leaf.value, Tensor) for _, size in leaf.value.view.axes]
    extents = Extents(site, launched, passed, symbols_of(uniform))
    passed = [leaf._replace(value=ANY) if _is_data(leaf, extents) else leaf for leaf in passed]
    missing = [str(leaf.value) for leaf in passed if isinstance(leaf.value, Unmakeable)]
    if any(term.op == "magic" for term in subterms(address.offset for address, _ in launched.accesses)):
        missing.append("the constants of a multiply-and-shift divider")

    names = _Names()
    names.numbers |= {name: [term] for name, term in zip(LAUNCH, shape, strict=True)}
    if launched.shared and all(s.kind in SIZES for s in site.trace.terms.members(launched.shared.symbols)):
        names.numbers[SHARED] = [launched.shared]
    arguments: list[str | dict[str, str]] = [{} for _ in launched.arguments]
    for leaf in passed:
        text, fields = names.cpp(leaf), arguments[leaf.position]
        arguments[leaf.position] = {**fields, leaf.field: text} if leaf.field and isinstance(fields, dict) else text

    try:
        launches = Sizer(site, launched, uniform).sizes(extents.bytes)
    except Unmakeable as error:
        missing.append(str(error))
        launches = {BELOW: {}, ABOVE: dict(site.values)}
    buffers: dict[str, dict[str, str]] = {}
    sizes = {size: _size(values, names, extents, buffers) for size, values in launches.items()}
    above, template = sizes[ABOVE], _with_integers(launched, passed, extents)
    endless = (name for name, keys in buffers.items() if above[keys["length"]] > _MOST_ELEMENTS)
    missing += [f"the buffer `{name}`, for which the analysis has no bound" for name in endless]
    blocks, threads = (prod(above[name] for name in LAUNCH[:count]) for count in (3, 6))
    if blocks > _MOST_BLOCKS or threads > _MOST_THREADS:
        missing.append(f"a launch that ends in time: the witness needs {threads:,} threads")
    try:
        Speller(Replay(launches[ABOVE]), Guess()).kernel(launched.kernel, template)
    except Unmakeable as error:
        missing.insert(0, str(error))
    return Scenario(site, launched.kernel, template, launches[ABOVE], arguments, sizes, buffers, [*missing, ""][0])


def _size(values: Values, names: _Names, extents: Extents, buffers: dict[str, dict[str, str]]) -> dict[str, int]:
    """Also enters the buffers that its names are for."""
    replay = Replay(values)
    size = {name: max(wrap(int(replay(term)), I64) for term in terms) for name, terms in names.numbers.items()}
    for origin, (element, length, contents, axes) in extents.at(values).items():
        name = names.buffers[origin]
        size[f"{name}_length"] = min(max(length, size.get(f"{name}_length", 0)), 2**60)
        size |= {f"{name}_axis{axis}": extent for axis, extent in enumerate(axes)}
        keys = buffers.setdefault(name, {"type": element, "length": f"{name}_length"})
        if origin.pointers:
            keys |= {"type": "uint64", "fill": f"&{names.buffers[origin.pointers[0].buffer]}"}
        elif contents:
            size |= {f"{name}_least": contents.least, f"{name}_period": contents.period}
            keys["fill"] = f"{name}_least + i % {name}_period"
    return size


def _is_data(leaf: Leaf, extents: Extents) -> bool:
    """The analysis takes a value of unknown type for an integer as soon as the code computes with it."""
    is_number = isinstance(leaf.value, Term) and leaf.value.op == "symbol" and not leaf.value.symbols & extents.steering
    return is_number and leaf.type == ir.UNKNOWN


def _with_integers(launched: Launch, passed: Sequence[Leaf], extents: Extents) -> dict[str, Binding]:
    """A type that is left open, and that an index or a bound has, becomes an integer type."""
    assert launched.kernel
    template = dict(launched.template)
    for leaf in passed:
        declared, value = launched.kernel.params[leaf.position].type, leaf.value
        if isinstance(declared, ir.Pointer) and isinstance(value, Address) and extents.holds_indices(value.buffer):
            declared, kind = declared.to, I32
        elif isinstance(value, Term) and value.symbols & extents.steering and not leaf.field:
            kind = I64
        else:
            continue
        if isinstance(declared, ir.Named) and template.get(declared.name) == ir.UNKNOWN:
            template[declared.name] = kind
    return template
