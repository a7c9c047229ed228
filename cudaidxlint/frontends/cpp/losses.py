"""Finds the lines whose code the IR lost or garbled: by clang's errors, and by tokens that no node accounts for."""

from __future__ import annotations

import re
from bisect import bisect_left
from collections.abc import Collection, Iterable, Iterator, Sequence
from itertools import accumulate

from cudaidxlint.frontends.cpp.headers import Headers
from cudaidxlint.frontends.cpp.shapes import words
from cudaidxlint.ir import nodes as ir
from cudaidxlint.source.tokens import Tokens

# The complaints about our stand-ins' types, after which clang keeps the operands.
_HARMLESS = re.compile(
    "__undeclared|called object type|subscripted value|indirection requires|cannot initialize|no viable conversion"
    "|excess elements|invalid operands|invalid argument type|incompatible (pointer|integer|operand|type)"
    "|comparison (between|of distinct)|lvalue reference to|reference to type|binding reference|constant expression"
    "|default initialization of|initialization of non-aggregate|designator in init|non-local lambda|assigning to"
    "|in an anonymous (union|struct)|cannot assign to|not assignable|cannot take the address|requires an initializer"
    "|no return statement"
)
_CONTROL = words("if for switch return")
_ASSIGNMENTS = words("= += -= *= /= %= <<= &= |= ^= ++ --")
_NO_USE = words("[ . -> operator")
_CONTROLLING = frozenset({ir.If, ir.Loop, ir.ForEach, ir.Switch, ir.Return})
_ACCOUNTING = frozenset({ir.Variable, ir.Alias, ir.Assign, ir.Guard, ir.Abort, ir.Construct, ir.Record})
NODES = _CONTROLLING | _ACCOUNTING | {ir.Function}
"""The kinds of node that `places` needs."""

_OUTSIDE, _BODY, _ACCOUNTED, _UNEVALUATED = b"\0", b"\1", b"\2", b"\3"
Spanned = ir.If | ir.Loop | ir.ForEach | ir.Switch | ir.Return | ir.Variable | ir.Function


def is_harmless(error: str) -> bool:
    return _HARMLESS.search(error) is not None


def places(
    tokens: Tokens, headers: Headers, nodes: Sequence[Spanned], rejected: Collection[int], guards: Collection[str]
) -> Iterator[int]:
    """The offsets of the losses, given those of clang's errors."""
    functions = [node.span for node in nodes if isinstance(node, ir.Function)] if rejected else []
    yield from (offset for offset in rejected if any(span.start <= offset < span.end for span in functions))
    controls = {node.span.start for node in nodes if type(node) in _CONTROLLING}
    cover, texts = _cover(tokens, nodes), tokens.texts
    signs = _CONTROL | _ASSIGNMENTS | set(guards)
    lost = []
    for index in [index for index, text in enumerate(texts) if text in signs]:
        start, state = tokens.starts[index], cover[index : index + 1]
        if texts[index] in _CONTROL:
            missing = start not in controls and state != _UNEVALUATED
        elif texts[index - 1] == texts[index + 1] and texts[index + 2] in (",", "]"):
            missing = False  # A lambda captures a variable under its own name.
        elif state == _OUTSIDE:
            missing = texts[index - 1] == "]" and texts[index - 2] != "]"
        else:
            missing = state == _BODY and texts[index - 2] != "namespace" and texts[index - 1] not in _NO_USE
        if missing:
            lost.append(index)
    ignored = list(_ignored_arguments(tokens, headers)) if lost else []
    yield from (tokens.starts[index] for index in lost if not any(index in each for each in ignored))


def _cover(tokens: Tokens, nodes: Iterable[Spanned]) -> bytearray:
    """The state of each token, which the innermost node round it decides."""
    ranges = set()
    for node in nodes:
        if type(node) in _CONTROLLING:
            continue
        first, end = bisect_left(tokens.starts, node.span.start), bisect_left(tokens.starts, node.span.end)
        state = _UNEVALUATED if isinstance(node, (ir.Guard, ir.Abort)) else _ACCOUNTED
        if isinstance(node, ir.Function):
            if tokens.texts[end - 1] != "}":
                continue
            first, state = tokens.partner.get(end - 1, end), _BODY
        ranges.add((first, -end, state))
    cover = bytearray(tokens.count)
    for first, end, state in sorted(ranges):
        cover[first:-end] = state * (-end - first)
    return cover


def _ignored_arguments(tokens: Tokens, headers: Headers) -> Iterator[range]:
    """The uses of the project's macros that expand to nothing but a placeholder, as debugging aids do."""
    idle = {
        macro.name
        for path, macro in headers.reached(set(tokens.texts))
        if path[0] != "<" and macro.takes_arguments and set(macro.parameters).isdisjoint(macro.tokens.texts)
    }
    return (range(index, tokens.after(index + 1)) for index, text in enumerate(tokens.texts) if text in idle)


def noted_in_functions(unit: ir.Unit, source: bytes, lost: Collection[int]) -> ir.Unit:
    """Gives each function the spans of its lost lines."""
    if not lost:
        return unit
    starts = list(accumulate((len(line) + 1 for line in source.split(b"\n")), initial=0))
    spans = [ir.Span(unit.path, starts[line - 1], starts[line] - 1) for line in sorted(lost)]

    def noted(functions: tuple[ir.Function, ...]) -> tuple[ir.Function, ...]:
        return tuple(
            each._replace(lost=tuple(s for s in spans if s.start < each.span.end and each.span.start < s.end))
            for each in functions
        )

    records = tuple(record._replace(methods=noted(record.methods)) for record in unit.records)
    return unit._replace(functions=noted(unit.functions), records=records)


def lines(source: bytes, offsets: Iterable[int]) -> tuple[int, ...]:
    """The line of each offset, in order."""
    found, line, previous = [], 1, 0
    for offset in sorted(offsets):
        line, previous = line + source.count(b"\n", previous, offset), offset
        found.append(line)
    return tuple(found)
