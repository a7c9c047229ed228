"""One step of host arithmetic as a function of its operands, in the user's own words, before and after the fixes."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from itertools import accumulate

from cudaidxlint.findings.model import Finding
from cudaidxlint.ir import nodes as ir
from cudaidxlint.ir.integers import spell
from cudaidxlint.ir.walk import walk
from cudaidxlint.solver.terms import exact, subterms
from cudaidxlint.trace.records import Reading
from cudaidxlint.trace.site import Site
from cudaidxlint.validator.case import BAD
from cudaidxlint.validator.casefile import RESERVED
from cudaidxlint.validator.compile.harness import definitions
from cudaidxlint.validator.extract.macros import expand
from cudaidxlint.validator.extract.preprocess import Files
from cudaidxlint.validator.extract.tokens import Token, closer, tokenize
from cudaidxlint.validator.generate.forms import Origin
from cudaidxlint.validator.generate.moves import Moves
from cudaidxlint.validator.generate.spelling import Unmakeable
from cudaidxlint.validator.generate.subjects import Project

FUNCTION = "compute"
_OPENING = """#include <algorithm>
#include <climits>
#include <cmath>
#include <cstdint>
#include <limits>
using std::max, std::min;
"""
_SPECIFIERS = frozenset({"static", "constexpr", "mutable", "thread_local", "&"})


class Excerpt:
    def __init__(self, site: Site, finding: Finding, project: Project) -> None:
        step, place = site.step, finding.location
        if step and step.counts:
            raise Unmakeable("a test of a loop on the host")
        self._span = span = step.operations[-1].span if step else ir.Span(place.path, place.start_byte, place.end_byte)
        call = step.call if step else site.launch and site.launch.call
        if not call or span.path not in project.flags:
            raise Unmakeable("an excerpt of arithmetic that lies in a library")
        while call.caller and not (call.function.name and _holds(call.function.span, span)):
            call = call.caller
        self.path, self._step, self._function, self._project = span.path, step, call.function, project
        edited = project.edited.get(span.path)
        self._moves = Moves(project.contents[span.path], edited or project.contents[span.path])
        self._variables = [node for node in walk(call.function) if isinstance(node, ir.Variable)]
        self._destination = self._receiver(site)
        alike = (each.term for each in site.trace.readings if each.span[:3] == span[:3] and not each.is_operand)
        in_macro = [term for term in alike if span.macro and site.quantity in subterms([term])]
        self.value = max(in_macro, key=lambda term: term.id, default=site.quantity)
        """What the excerpt should give. A step in a macro's body can be quoted only with the rest of the macro."""
        self._operands = self._read(site)
        """By their tokens."""
        self._names = {text: _name(text, number) for number, text in enumerate(self._operands)}
        used = {token.text for is_fixed in (False, True) for token in self._code(is_fixed)}
        self.inputs = {name: self._operands[text] for text, name in self._names.items() if name in used}
        if not self.inputs:
            raise Unmakeable("an excerpt of arithmetic whose operands the analysis did not record")

    def program(self, origin: Origin, version: str) -> str:
        is_fixed, contents = version != BAD, origin.files[version]
        files = Files(contents.__getitem__, list(contents))
        macros = origin.surroundings.preprocess(files, {}, definitions(origin.define), origin.roots).macros
        code = expand(self._code(is_fixed), {name: macro for name, macro in macros.items() if name not in self.inputs})
        parameters = ", ".join(f"{self._type_of(name, is_fixed)} {name}" for name in self.inputs)
        body = "".join(token.space + token.text for token in code).encode("latin-1").decode(errors="replace")
        return f"{_OPENING}\nlong long {FUNCTION}({parameters}) {{{body}\n}}\n"

    def _code(self, is_fixed: bool) -> list[Token]:
        step, code = self._step, []
        for condition in self._guards() if is_fixed else ():
            code += [*_tokens("\n  if ("), *condition, *_tokens(") throw 0;")]
        kind = spell(step.type) if step and step.type and (step.kind == "narrowing" or self._destination) else "auto"
        kind = (is_fixed and self._destination and self._edited_type(self._destination)) or kind
        first, *rest = self._with_inputs(tokenize(self._text(self._span, is_fixed)))
        value = [first._replace(space=" "), *rest]
        return [
            *code,
            *_tokens(f"\n  {kind} cudaidxlint_result ="),
            *value,
            *_tokens(";\n  return cudaidxlint_result;"),
        ]

    def _text(self, span: ir.Span, is_fixed: bool) -> bytes:
        return self._moves.now(span.start, span.end) if is_fixed else self._moves.old[span.start : span.end]

    def _read(self, site: Site) -> dict[tuple[str, ...], Reading]:
        """Each name, member and call that the function has evaluated. Those in the step come last, and so count."""
        wanted = {exact(term) for term in subterms([self.value])}
        own = [reading for reading in site.trace.readings if _holds(self._function.span, reading.span)]
        computed = {reading.span[:3] for reading in own if not reading.is_operand}
        inner = [each.span for each in self._step.operations if each.op != "="] if self._step else []
        operands = {}
        for reading in sorted(own, key=lambda each: (_holds(self._span, each.span), exact(each.term) in wanted)):
            text = tuple(token.text for token in tokenize(self._text(reading.span, False)))
            is_literal = not text or not re.match(r"[\w(*]", text[0]) or text[0][0].isdigit()
            hides_step = reading.span[:3] in computed or any(_holds(reading.span, span) for span in inner)
            if not (is_literal or hides_step or isinstance(reading.type, ir.Float)):
                operands[text] = reading
        return operands

    def _with_inputs(self, tokens: Sequence[Token]) -> list[Token]:
        texts, code, position = tuple(token.text for token in tokens), [], 0
        while position < len(tokens):
            is_member = position and texts[position - 1] in (".", "->", "::")
            found = (text for text in self._names if texts[position : position + len(text)] == text and not is_member)
            longest = max(found, key=len, default=None)
            code.append(tokens[position]._replace(text=self._names[longest]) if longest else tokens[position])
            position += len(longest or "1")
        return code

    def _guards(self) -> Iterator[list[Token]]:
        """For each check on known operands that a fix has put before the step, the condition on which it refuses."""
        for start, line in self._moves.new_lines(self._function.span.start, self._span.start):
            tokens, between = tokenize(line), tokenize(self._moves.old[start : self._span.start])
            depths = accumulate(((token.text == "{") - (token.text == "}") for token in between), initial=0)
            if len(tokens) > 3 and tokens[1].text == "(" and min(depths) == 0:
                inside = self._with_inputs(tokens[2 : closer(tokens, 1)])
                ends = (n for n in range(len(inside) - 1) if inside[n].text == "," and inside[n + 1].text[0] == '"')
                condition = inside[: next(ends, None)]
                if not any(token.text in (".", "->", "[") for token in condition):
                    yield condition if tokens[0].text == "if" else [*_tokens("!("), *condition, *_tokens(")")]

    def _receiver(self, site: Site) -> ir.Variable | None:
        """The variable or parameter that the step's value goes to."""
        if not self._step or not self._step.name:
            return None
        declared = [v for v in self._variables if v.name == self._step.name and v.span.start <= self._span.start]
        if declared and (self._step.is_local or _holds(declared[-1].span, self._span)):
            return declared[-1]
        call = site.use.call if site.use else None
        while call:
            if call.caller is self._step.call:
                return next((each for each in call.function.params if each.name == self._step.name), None)
            call = call.caller
        return None

    def _type_of(self, name: str, is_fixed: bool) -> str:
        kind = self.inputs[name].type
        own = name.removesuffix("_") if name.removesuffix("_") in RESERVED else name
        declared = [v for v in self._variables if v.name == own and v.span.start <= self._span.start]
        edited = is_fixed and declared and self._edited_type(declared[-1])
        return edited or (spell(kind) if isinstance(kind, ir.Int) else "int64_t")

    def _edited_type(self, variable: ir.Variable) -> str:
        """Empty if the fixes left its type alone. In `int a, b` the type stands before the first name."""
        path, start, end, _ = variable.span
        old = self._project.contents.get(path, b"")
        moves = self._moves if path == self.path else Moves(old, self._project.edited.get(path, old))
        heads = (re.split(rb"[=,({;]", text)[0] for text in (old[start:end], moves.now(start, end)))
        before, after = ([t.text for t in tokenize(head)[:-1] if t.text not in _SPECIFIERS] for head in heads)
        return " ".join(after) if after != before else ""


def _name(text: tuple[str, ...], number: int) -> str:
    """A plain name stays as it is."""
    words = "_".join(re.findall(r"[A-Za-z0-9]+", " ".join(text)))[:40]
    if len(text) == 1 and text[0].isascii():
        return text[0] + "_" * (text[0] in RESERVED)
    return f"{words if words[:1].isalpha() else 'operand'}_{number}"


def _tokens(text: str) -> list[Token]:
    return tokenize(text.encode())


def _holds(outer: ir.Span, inner: ir.Span) -> bool:
    return outer.path == inner.path and outer.start <= inner.start and inner.end <= outer.end
