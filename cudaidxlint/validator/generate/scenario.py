"""Everything that `case.toml` says about one launch of a kernel."""

from __future__ import annotations

import re
from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple, TypeAlias

from cudaidxlint.ir import nodes as ir
from cudaidxlint.ir.integers import I32, I64, wrap
from cudaidxlint.solver.replay import Replay
from cudaidxlint.solver.search import Values
from cudaidxlint.solver.terms import SIZES, Term, subterms
from cudaidxlint.trace.records import Launch
from cudaidxlint.trace.site import Site
from cudaidxlint.trace.values import Address, Binding, Buffer, Number, Pack, Struct
from cudaidxlint.validator.case import ABOVE, BELOW, ELEMENTS
from cudaidxlint.validator.casefile import RESERVED
from cudaidxlint.validator.generate.arguments import ANY, Leaf, Tensor, declarations, leaves
from cudaidxlint.validator.generate.dividers import shifts_in, with_shifts
from cudaidxlint.validator.generate.extents import Extents, symbols_of
from cudaidxlint.validator.generate.sizes import Sizer
from cudaidxlint.validator.generate.spelling import Guess, Speller, Unmakeable, layout
from cudaidxlint.validator.generate.subjects import Project

Sizes: TypeAlias = dict[str, dict[str, int]]
LAUNCH = [f"{part}_{axis}" for part in ("grid", "block") for axis in "xyz"]
SHARED = "shared_bytes"
TO_DO = "TODO"
"""Stands in a case for what could not be made."""
_SUFFIXES = ("", "_length", "_least", "_period", "_target", "_target_length", *(f"_axis{n}" for n in range(8)))
_MOST_ELEMENTS = 2**48


class Scenario(NamedTuple):
    site: Site
    function: ir.Function
    template: Mapping[str, Binding]
    values: Values
    """At the size `above`."""
    arguments: list[str | dict[str, str]]
    sizes: Sizes
    buffers: dict[str, dict[str, str]]
    missing: str
    """The first thing that could not be made, if any."""
    quicker: Callable[[], Sizes]
    roomier: Callable[[], Sizes]

    @property
    def bytes(self) -> int:
        """At the witness."""
        return sum(ELEMENTS[keys["type"]].bytes * self.sizes[ABOVE][keys["length"]] for keys in self.buffers.values())

    def retry(self, *, was_slow: bool) -> Scenario:
        """Another one for the same build. Raises `Unmakeable` if there is none."""
        if not was_slow:
            return self._replace(sizes=self.roomier())
        # A counter on which blocks wait must start at zero.
        counters = {name for name, keys in self.buffers.items() if keys["type"].endswith(("int32", "int64"))}
        buffers = {name: {"fill": "0", **keys} if name in counters else keys for name, keys in self.buffers.items()}
        return self._replace(sizes=self.quicker(), buffers=buffers)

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
        if isinstance(value, Tensor) and not value.is_pointer:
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
    template = _completed(launched, passed, extents)
    missing = [str(leaf.value) for leaf in passed if isinstance(leaf.value, Unmakeable)]
    shifts = shifts_in(uniform)
    if not shifts and any(term.op == "magic" for term in subterms(address.offset for address, _ in launched.accesses)):
        missing.append("the constants of a multiply-and-shift divider")

    names = _Names()
    names.numbers |= {name: [term] for name, term in zip(LAUNCH, shape, strict=True)}
    if launched.shared and all(s.kind in SIZES for s in site.trace.terms.members(launched.shared.symbols)):
        names.numbers[SHARED] = [launched.shared]
    arguments: list[str | dict[str, str]] = [{} for _ in declarations(launched)]
    for leaf in passed:
        text, fields = names.cpp(leaf), arguments[leaf.position]
        arguments[leaf.position] = {**fields, leaf.field: text} if leaf.field and isinstance(fields, dict) else text

    sizer = Sizer(site, launched, uniform, extents.bytes)
    try:
        launches = sizer.sizes(_widths(site))
    except Unmakeable as error:
        missing.append(str(error))
        launches = {BELOW: {}, ABOVE: dict(site.values)}
    buffers: dict[str, dict[str, str]] = {}

    def written(chosen: Mapping[str, Values]) -> Sizes:
        return {size: _size(with_shifts(values, shifts), names, extents, buffers) for size, values in chosen.items()}

    sizes = written(launches)
    above = sizes[ABOVE]
    endless = (name for name, keys in buffers.items() if above[keys["length"]] > _MOST_ELEMENTS)
    missing += [f"the buffer `{name}`, for which the analysis has no bound" for name in endless]
    try:
        Speller(Replay(launches[ABOVE]), Guess()).kernel(launched.kernel, template)
    except Unmakeable as error:
        missing.insert(0, str(error))
    first = next(iter(missing), "")
    others = (lambda: written(sizer.quicker(launches)), lambda: written(sizer.roomier(launches)))
    return Scenario(site, launched.kernel, template, launches[ABOVE], arguments, sizes, buffers, first, *others)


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


def _widths(site: Site) -> Values:
    """The sizes of the types that the analysis could not see, as they will be compiled."""
    named = ((s, re.fullmatch(r"sizeof\((.*)\)", s.name)) for s in site.trace.terms.all_symbols)
    return {symbol: layout(Struct(found[1])).bytes for symbol, found in named if found}


def _is_data(leaf: Leaf, extents: Extents) -> bool:
    """The analysis takes a value of unknown type for an integer as soon as the code computes with it."""
    is_number = isinstance(leaf.value, Term) and leaf.value.op == "symbol" and not leaf.value.symbols & extents.steering
    return is_number and leaf.type == ir.UNKNOWN


def _completed(launched: Launch, passed: Sequence[Leaf], extents: Extents) -> dict[str, Binding]:
    """The template's arguments. An open type becomes an integer type if all that has it is an index or a bound."""
    assert launched.kernel
    template, places = dict(launched.template), declarations(launched)
    users: dict[str, list[Leaf]] = {}
    for leaf in passed:
        declared = places[leaf.position][0].type
        declared = declared.to if isinstance(declared, ir.Pointer) else declared
        if isinstance(declared, ir.Named) and template.get(declared.name) in (ir.UNKNOWN, ir.VOID) and not leaf.field:
            users.setdefault(declared.name, []).append(leaf)
    for name, own in users.items():
        buffers = [leaf.value.buffer for leaf in own if isinstance(leaf.value, Address)]
        numbers = [leaf.value for leaf in own if isinstance(leaf.value, Term) and leaf.value.symbols & extents.steering]
        if len(numbers) + sum(map(extents.holds_indices, buffers)) == len(own):
            template[name] = I32 if buffers else I64
        else:
            template[name] = ir.UNKNOWN
            extents.reals.update(buffers)
    # The items of a pack convert themselves to whatever the kernel hands them to.
    if any(declared.storage == "pack" for declared in launched.kernel.params):
        items = {leaf.position: _carrier(leaf) for leaf in passed if places[leaf.position][0].storage == "pack"}
        carriers = Pack(tuple(Struct(name, "cudaidxlint") for name in items.values()))
        template |= {each.name: carriers for each in launched.kernel.template if each.pack}
    return template


def _carrier(leaf: Leaf) -> str:
    if isinstance(leaf.value, Address | Tensor):
        return "Address"
    return "Number" if isinstance(leaf.value, Term) else "Null" if leaf.value == "nullptr" else "Any"
