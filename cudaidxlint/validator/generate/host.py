"""Take a finding in host code to its result: its arithmetic is compiled, and run before and after the fix."""

from __future__ import annotations

from contextlib import suppress
from functools import partial
from math import prod
from typing import Any

from cudaidxlint.ir.integers import I64, wrap
from cudaidxlint.solver.replay import Replay
from cudaidxlint.solver.search import Values
from cudaidxlint.solver.terms import Term, subterms
from cudaidxlint.source.places import Location
from cudaidxlint.trace.hardware import MOST_BLOCKS, MOST_THREADS, most_threads
from cudaidxlint.trace.site import Site
from cudaidxlint.validator.bench import Bench, Pending, Result
from cudaidxlint.validator.case import ABOVE, BAD, BELOW, FIXED
from cudaidxlint.validator.casefile import VERSION, read_case
from cudaidxlint.validator.compile.products import BuildError, MissingCompiler, Program
from cudaidxlint.validator.generate.excerpt import FUNCTION, Excerpt
from cudaidxlint.validator.generate.forms import Origin
from cudaidxlint.validator.generate.keeping import keep
from cudaidxlint.validator.generate.spelling import Unmakeable
from cudaidxlint.validator.generate.subjects import Project, Subject
from cudaidxlint.validator.judge import Judgement, Trial
from cudaidxlint.validator.trial import Programs, Version, try_case

_RIGHT = "cudaidxlint_right"


def start(subject: Subject, project: Project, bench: Bench) -> Pending:
    site = subject.sites[0]
    try:
        quantity, limit = (site.quantity, None) if site.step else _refused(site, subject.finding.location)
        site = site._replace(quantity=quantity)
        excerpt = Excerpt(site, subject.finding, project)
        sizes = {size: _size(excerpt, values, limit) for size, values in _values(site, limit).items()}
    except Unmakeable as error:
        result = subject.result(Judgement("cannot run", f"cannot make {error}"))._replace(on_host=True)
        return Pending(subject.name, lambda: result)
    entry = {"name": FUNCTION, "arguments": list(excerpt.inputs), "limit" if limit else "expect": _RIGHT}
    data = {"version": VERSION, **subject.about(subject.finding.function), "host": entry, "sizes": sizes}
    origin = Origin(excerpt.path, project, bench.toolkit)
    built = bench.compilers.submit(_build, data, excerpt, origin, subject.is_fixed, bench)
    return Pending(subject.name, lambda: _result(subject, data, *built.result(), bench))


def _refused(site: Site, place: Location) -> tuple[Term, int]:
    """The extent that the hardware refuses, and the most that it may be."""
    assert site.launch
    replay, block = Replay(site.values), site.launch.block
    for extent, most in zip((*site.launch.grid, *block), (*MOST_BLOCKS, *most_threads(["cuda"])), strict=True):
        if extent.term is site.quantity and replay(extent.term) > most:
            return extent.term, most
    threads = prod(int(replay(extent.term)) for extent in block)
    for extent in (each for each in block if each.site and each.site[:2] == (place.path, place.start_byte)):
        if 0 < (most := MOST_THREADS * int(replay(extent.term)) // max(threads, 1)) < replay(extent.term):
            return extent.term, most
    raise Unmakeable("a test of this limit, which no single extent of the launch breaks")


def _values(site: Site, limit: int | None) -> dict[str, Values]:
    """For the control, the largest input is halved until no step in the value wraps."""
    value = site.step.node if site.step else site.quantity
    own = [symbol for symbol in site.values if symbol.symbols & value.symbols]
    # The other sizes may have checks of their own.
    below = start = {s: n if s in own else min(n, max(int(s.lo), 1)) for s, n in site.values.items()}
    while True:
        exact, hardware = Replay(below), Replay(below, hardware=True)
        if all(exact(term) == hardware(term) for term in subterms([value])) and exact(value) <= (limit or 2**31 - 1):
            break
        largest = max((s for s in own if below[s] > max(s.lo, 1)), key=below.__getitem__, default=None)
        if largest is None:
            raise Unmakeable("a small size at which the arithmetic is right")
        below = below | {largest: max(below[largest] // 2, int(largest.lo))}
    if below == start:
        raise Unmakeable("a size at which this step alone gives a wrong value")
    return {BELOW: below, ABOVE: dict(site.values)}


def _size(excerpt: Excerpt, values: Values, limit: int | None) -> dict[str, int]:
    replay = Replay(values)
    size = {name: wrap(int(replay(reading.term)), I64) for name, reading in excerpt.inputs.items()}
    return size | {_RIGHT: limit or wrap(int(replay(excerpt.value)), I64)}


def _build(
    data: dict[str, Any], excerpt: Excerpt, origin: Origin, is_fixed: bool, bench: Bench
) -> tuple[dict[str, str], dict[str, Program], str]:
    """The texts and the programs of the versions, and why the bad one has no program."""
    case = read_case(data, bench.scratch, False)
    texts = {BAD: excerpt.program(origin, BAD)}
    try:
        programs = {BAD: bench.builder.program(case, BAD, texts[BAD])}
    except BuildError as error:
        return texts, {}, f"its arithmetic does not compile apart from its function: {error}"
    except MissingCompiler as error:
        return texts, {}, str(error)
    # A fix can lie elsewhere, or lean on more of the function than the excerpt has.
    if is_fixed and (fixed := excerpt.program(origin, FIXED)) != texts[BAD]:
        with suppress(BuildError):
            programs[FIXED], texts[FIXED] = bench.builder.program(case, FIXED, fixed), fixed
    return texts, programs, ""


def _result(
    subject: Subject, data: dict[str, Any], texts: dict[str, str], built: dict[str, Program], error: str, bench: Bench
) -> Result:
    case = read_case(data, bench.scratch, FIXED in built)
    trials: list[Trial] = []
    if error or bench.choices.compile_only:
        judgement = Judgement("cannot run" if error else "compiled", error)
    else:
        versions = [Version(name, "bad" if name == BAD else "fixed", program) for name, program in built.items()]
        unoptimised = partial(bench.builder.program, case, BAD, texts[BAD], optimise=False)
        judgement, trials = try_case(case, Programs(versions, None, unoptimised), bench)
    files = {name: text.encode() for name, text in texts.items()}
    kept = bench.choices.keep and keep(
        bench, subject.stem(subject.finding.function), data, files, None if error else case
    )
    return subject.result(judgement)._replace(case=case, trials=tuple(trials), on_host=True, kept=kept)
