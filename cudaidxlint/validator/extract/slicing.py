"""Choose the declarations and macros that a kernel needs, and write them out in their order."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Mapping
from itertools import pairwise
from typing import Literal, NamedTuple, TypeAlias

from cudaidxlint.validator.extract.declarations import Declaration, Splitter
from cudaidxlint.validator.extract.macros import ExtractionError
from cudaidxlint.validator.extract.preprocess import Preprocessor
from cudaidxlint.validator.extract.surroundings import PRELUDE, Surroundings
from cudaidxlint.validator.extract.tokens import words

GivenUp: TypeAlias = dict[tuple[str, ...], Literal["body", "all"]]


class Slice(NamedTuple):
    text: str
    lines: Mapping[int, int]
    """For each line of the text, the position of its last token."""


class Slicer:
    def __init__(self, source: Preprocessor, surroundings: Surroundings, given_up: GivenUp) -> None:
        """Slicers of two versions of a file can share `given_up`."""
        self._tokens = tokens = source.tokens
        self._outside, self._surroundings, self._given_up = source.outside, surroundings, given_up
        self._declarations = declarations = list(Splitter(tokens, source.macros).split(0, len(tokens)))
        self._declared: dict[str, list[Declaration]] = defaultdict(list)
        own = {(d.scope, d.names) for d in declarations if tokens[d.start].path != PRELUDE}
        for declaration in declarations:
            replaced = tokens[declaration.start].path == PRELUDE and (declaration.scope, declaration.names) in own
            for name in () if replaced or declaration.kind in ("host", "kernel") else declaration.names:
                self._declared[name].append(declaration)
        self._directives: dict[str, list[int]] = defaultdict(list)
        for position, token in enumerate(tokens):
            if token.text[0] == "#" and (parts := words(token.text))[0].text != "pragma":
                self._directives[parts[1].text].append(position)
        self._records = {name for d in declarations if d.kind == "record" for name in d.names}
        self._kernels: list[Declaration] = []
        self._kept: list[Declaration] = []

    def cut(self, places: Iterable[tuple[str, int]], also: str) -> Slice:
        """Each kernel is given by a file and a byte in it. `also` is further code whose names must be declared."""
        self._kernels = [self._holder(*place) for place in places]
        # A specialisation needs its template. One whose arguments are deduced has no name but as a plain function.
        for special in [kernel for kernel in self._kernels if self._opens(kernel, "template", "<", ">")]:
            head = (token.text for token in self._tokens[special.start : special.body])
            if any(name in special.names and after == "(" for name, after in pairwise(head)):
                self._kernels[self._kernels.index(special)] = special._replace(start=special.start + 3)
                continue
            earlier = (d for d in self._declarations if d.names == special.names and d.start < special.start)
            templates = (d for d in earlier if self._opens(d, "template") and not self._opens(d, "template", "<", ">"))
            self._kernels += list(templates)[-1:]
        chosen: dict[int, str] = {}
        needed: set[str] = set()
        waiting: list[Declaration] = []
        self._kept = []
        pending = [
            *(word for kernel in self._kernels for word in self._keep(kernel, chosen)),
            "namespace",
            "operator",
            *(word.text for word in words(f"#{also}")),
        ]
        while pending:
            name = pending.pop()
            if name not in needed:
                needed.add(name)
                for position in self._definitions(name):
                    chosen[position] = self._tokens[position].text
                    pending += [word.text for word in words(chosen[position])]
                waiting += self._declared.get(name, ())
            if not pending:
                pending = [word for d in waiting if self._applies(d, needed) for word in self._keep(d, chosen)]
                waiting = [d for d in waiting if d.start not in chosen]
        return self._render(chosen, needed)

    def give_up(self, position: int) -> tuple[str, ...]:
        """Do without the declaration at which the compiler found an error, and return its names.

        A function or record whose head is sound stays declared. So if the kernel does use it, the build fails, and
        never falls back on another overload or specialisation.
        """
        around = [d for d in self._kept if d.start <= position < d.end and d not in self._kernels]
        if not around:
            return ()
        declaration = max(around, key=lambda d: d.start)
        records = [d for d in around if d.kind == "record"]
        if declaration.kind == "other" and records:
            declaration = max(records, key=lambda d: d.start)  # Without a field, it would have another layout.
        self._given_up[self._key(declaration)] = "body" if position > declaration.body else "all"
        return declaration.names or ("",)

    def _holder(self, path: str, offset: int) -> Declaration:
        for declaration in self._declarations:
            first, last = self._tokens[declaration.start], self._tokens[declaration.end - 1]
            if first.path == path and first.offset <= offset <= last.offset:
                return declaration
        raise ExtractionError("the kernel is in a branch of #if that this build leaves out; it may need -D")

    def _opens(self, declaration: Declaration, *texts: str) -> bool:
        return texts == tuple(token.text for token in self._tokens[declaration.start : declaration.start + len(texts)])

    def _key(self, declaration: Declaration) -> tuple[str, ...]:
        """Edits elsewhere do not change it."""
        return (*declaration.scope, *(token.text for token in self._tokens[declaration.start : declaration.end]))

    def _definitions(self, name: str) -> list[int]:
        positions = self._directives.get(name, [])
        return [position for position in positions if self._tokens[position].path != PRELUDE] or positions

    def _applies(self, declaration: Declaration, needed: set[str]) -> bool:
        """An operator, an overload or a specialisation matters only once the records that it is about are in use."""
        name = declaration.names[0]
        head = [token.text for token in self._tokens[declaration.start : declaration.body]]
        if declaration.kind == "other" or name not in head:
            return True
        rest = head[head.index(name) + 1 :]
        if declaration.kind == "record":
            rest = rest[: [*rest, ":"].index(":")]
        elif name != "operator" and len(self._declared[name]) == 1:
            return True
        return self._records.intersection(rest) <= needed

    def _keep(self, declaration: Declaration, chosen: dict[int, str]) -> list[str]:
        """Add a declaration, and return the words in it."""
        if declaration.start in chosen or declaration.kind == "host":
            return []
        if (lost := self._given_up.get(self._key(declaration))) == "all":
            return []
        self._kept.append(declaration)
        # A macro may name a namespace.
        found = [word for part in declaration.frame for word in self._copy(part, chosen) if word in self._directives]
        if lost:
            return found + self._keep_head(declaration, chosen)
        start = declaration.start
        for member in declaration.members:
            found += self._copy(range(start, member.start), chosen) + self._keep(member, chosen)
            start = member.end
        found += self._copy(range(start, declaration.end), chosen)
        if declaration.kind == "record":
            # A case sets the fields of a struct argument one by one, since its host constructor is gone.
            gaps = set(range(declaration.body, declaration.end)).intersection(chosen)
            chosen.update((n, "public") for n in gaps if chosen[n] in ("private", "protected"))
            if any(token.text == "class" for token in self._tokens[declaration.start : declaration.body]):
                chosen[declaration.body] = "{ public:"
        return found

    def _keep_head(self, declaration: Declaration, chosen: dict[int, str]) -> list[str]:
        head = range(declaration.start, declaration.body)
        end = next((position for position in head if self._tokens[position].text == ":"), declaration.body)
        chosen[end] = ";"
        return self._copy(range(declaration.start, end), chosen)

    def _copy(self, positions: Iterable[int], chosen: dict[int, str]) -> list[str]:
        found = []
        for position in positions:
            text = chosen[position] = self._tokens[position].text
            found += [word.text for word in words(text)] if text[0] == "#" else [text]
        return found

    def _render(self, chosen: Mapping[int, str], needed: set[str]) -> Slice:
        parts = [self._surroundings.opening(needed - self._directives.keys(), self._outside)]
        line = parts[0].count("\n") + 1
        lines: dict[int, int] = {}
        starts = {d.start for d in self._kept} | {part.start for d in self._kept for part in d.frame}
        previous = ""
        for position in sorted(chosen):
            text, space = chosen[position].replace("\r", ""), self._tokens[position].space
            annotates = text in ("__device__", "__host__") and previous == "]" and chosen.get(position - 2) != "]"
            if annotates and not self._surroundings.has_nvcc:
                continue  # NVRTC refuses the annotation on a lambda, and does not need it.
            if "\n" not in space and (text[0] == "#" or previous[:1] == "#" or position in starts):
                space = "\n" if previous else ""
            if position in starts and previous == "}" and space == "\n":
                space = "\n\n"
            line += space.count("\n")
            lines[line] = position
            line += text.count("\n")
            parts += [space, text]
            previous = text
        return Slice("".join([*parts, "\n"]).encode("latin-1").decode(errors="replace"), lines)
