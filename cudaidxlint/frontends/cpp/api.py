"""Lowers one file to the IR."""

from __future__ import annotations

import gc
import sys
from collections.abc import Mapping
from functools import partial
from types import MappingProxyType
from typing import NamedTuple, cast

from cudaidxlint.errors import LintError
from cudaidxlint.frontends.cpp import (
    branches,
    census,
    constraints,
    drafts,
    escapes,
    limits,
    losses,
    mentions,
    own_checks,
    phrases,
    units,
    variants,
    wrappers,
)
from cudaidxlint.frontends.cpp.branches import Build
from cudaidxlint.frontends.cpp.context import Context
from cudaidxlint.frontends.cpp.drafts import MainFile
from cudaidxlint.frontends.cpp.editor import Surroundings
from cudaidxlint.frontends.cpp.headers import Headers
from cudaidxlint.frontends.cpp.parsing import Parser
from cudaidxlint.frontends.cpp.repair_expressions import BUILTINS
from cudaidxlint.frontends.cpp.scopes import Scope
from cudaidxlint.frontends.cpp.shapes import LAUNCH
from cudaidxlint.frontends.cpp.spans import Spans
from cudaidxlint.frontends.cpp.symbols import Symbols
from cudaidxlint.ir.nodes import Builtin, Launch, Local, Unit, Variable
from cudaidxlint.ir.walk import walk
from cudaidxlint.source.tokens import Pieces, cut
from cudaidxlint.workspace.library import Library
from cudaidxlint.workspace.store import Store

_RECURSION_LIMIT = 20_000
_SLOTS_OF_A_BUILD = 1_000_000


class ParseOptions(NamedTuple):
    include_dirs: tuple[str, ...] = ()
    defines: tuple[str, ...] = ()
    """Each is `NAME` or `NAME=VALUE`."""
    target: str = "cuda"
    overlay: Mapping[str, bytes] = MappingProxyType({})
    """Headers to read in place of those on disk, by absolute path."""
    forced: tuple[str, ...] = ()
    """The headers that are read before the file."""
    store: Store | None = None
    """Where the drafts of headers are shared with other processes."""


def lower(path: str, source: bytes, options: ParseOptions, library: Library) -> Unit:
    """The file need not exist. Raises `LintError` if it cannot be lowered."""
    limit, collecting = sys.getrecursionlimit(), gc.isenabled()
    gc.disable()  # The collector would scan the many nodes over and over, and find nothing.
    sys.setrecursionlimit(max(limit, _RECURSION_LIMIT))
    try:
        return _lower(path, source, options, library)
    except RecursionError:
        raise LintError("its code is nested too deeply") from None
    finally:
        sys.setrecursionlimit(limit)
        if collecting:
            gc.enable()


def _lower(path: str, source: bytes, options: ParseOptions, library: Library) -> Unit:
    pieces = cut(source)
    headers, directives, offsets = _read_headers(path, pieces, options, wrappers.names(library))
    listed = headers.wrappers
    if own := own_checks.expanded(headers, library, lambda: drafts.header(source, listed).names):
        headers, directives, offsets = _read_headers(path, pieces, options, listed - own)
    parser = Parser(path, headers, options.target, options.defines)
    given = [define.partition("=")[0].partition("(")[0] for define in options.defines]
    headers.macro_names.update(given)
    choice = branches.choose(pieces, headers, options.target, given, partial(parser.skipped, directives, offsets))
    first, *others = choice.builds
    unit = _lower_build(source, pieces, parser, headers, first, library, 0)
    for number, build in enumerate(others, 1):
        other = _lower_build(source, pieces, parser, headers, build, library, number * _SLOTS_OF_A_BUILD)
        changed = set(drafts.outside(pieces.code, first.skipped)) ^ set(drafts.outside(pieces.code, build.skipped))
        label = next(define for define in build.defines if define not in first.defines)
        if label == branches.FOR_HIP:
            other, label = variants.for_hip(other), build.defines[-2] if "!" in build.defines[-1] else label
        unit = variants.joined(unit, other, label, [pieces.offsets[part] for part in changed])
    unread = sorted(choice.unread)
    lines = losses.lines(source, (offset for offset, _ in unread))
    return unit._replace(
        skipped_targets=census.skipped_targets(pieces, first.skipped, options.target),
        includes=tuple(sorted(headers.paths)),
        unread=tuple(zip(lines, (define for _, define in unread), strict=True)),
    )


def _read_headers(
    path: str, pieces: Pieces, options: ParseOptions, wrapping: frozenset[str]
) -> tuple[Headers, drafts.Draft, dict[int, int]]:
    """Also returns the draft of the file's directives, and the offset of each in it."""
    included = drafts.includes(pieces)
    headers = Headers(path, options.forced, included, options.include_dirs, options.overlay, wrapping, options.store)
    directives, offsets = drafts.directives_only(pieces, wrapping)
    headers.add_main(path, directives)
    return headers, directives, offsets


def _lower_build(
    source: bytes, pieces: Pieces, parser: Parser, headers: Headers, build: Build, library: Library, first_slot: int
) -> Unit:
    path, wrapping = headers.main, headers.wrappers
    tokens = constraints.unconstrained(pieces, drafts.outside(pieces.code, build.skipped))
    limits.check_length(tokens)
    main = MainFile(pieces, tokens, _surroundings(headers, wrapping))
    headers.add_main(path, main.draft)
    limits.check_expansion(main.tokens, headers)
    unit, rejected, garbled = Unit(path), set[int](), set[int]()
    if main.tokens.count:
        with parser.parse(main, build.defines) as translation:
            symbols = Symbols(main.words, parser.long_bits)
            spans = Spans(path, main, headers, translation, parser.paths)
            context = Context(spans, Scope(headers, symbols, phrases.read_type), library, is_release=parser.is_release)
            context.scope.slots = first_slot
            unit = units.unit(path, context, symbols, translation.root)
            implied = mentions.instantiations(unit, main.tokens, headers, context.scope, context.initialisers)
            unit = unit._replace(instantiations=unit.instantiations + implied)
            rejected = spans.offsets(raw for raw, message in translation.errors() if not losses.is_harmless(message))
            garbled = context.garbled
    launches, builtins, namesakes, spanned, handing = [], [], [], [], []
    for node in walk(unit[1:6]):
        if type(node) in losses.NODES:
            spanned.append(cast(losses.Spanned, node))
        if type(node) in escapes.NODES:
            handing.append(node)
        if isinstance(node, (Local, Variable)):
            if node.name in BUILTINS:
                namesakes.append(node.span)
        elif isinstance(node, Builtin):
            builtins.append(node.span)
        elif isinstance(node, Launch):
            launches.append(node.span)
    counter = census.Counter(main.tokens, source, headers)
    unit = unit._replace(
        launches=counter.count({*LAUNCH, *library.launch}, launches),
        builtins=counter.count(BUILTINS, builtins, namesakes),
    )
    guards = {name for name in wrapping & {*library.guard} if not any(e.defined for _, e in headers.declared(name))}
    lost = losses.lines(source, garbled.union(losses.places(main.tokens, headers, spanned, rejected, guards)))
    counted = {*unit.launches.lost, *unit.builtins.lost}
    unit = unit._replace(lost=tuple(sorted(set(lost) - counted)), escaping=escapes.names(unit, main.tokens, handing))
    return losses.noted_in_functions(unit, source, counted.union(lost))


def _surroundings(headers: Headers, wrapping: frozenset[str]) -> Surroundings:
    macros = [macro for draft in headers.drafts.values() for _, macro in draft.placed]
    marked, complete = {m.name for m in macros if m.marked}, {m.name for m in macros if m.complete}
    types = set[str]().union(*(draft.names.types for draft in headers.drafts.values()))
    concepts = set[str]().union(*(draft.names.concepts for draft in headers.drafts.values()))
    return Surroundings(headers.macro_names, marked, complete, types, wrapping, concepts)
