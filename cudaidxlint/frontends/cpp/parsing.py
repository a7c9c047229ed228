"""Hands the drafts to clang, after a prelude that declares a stand-in for every name that they use."""

from __future__ import annotations

import re
from bisect import bisect_right
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager
from functools import partial

from cudaidxlint.errors import LintError
from cudaidxlint.frontends.cpp import drafts, libclang, limits
from cudaidxlint.frontends.cpp.branches import FOR_HIP
from cudaidxlint.frontends.cpp.drafts import Draft, MainFile
from cudaidxlint.frontends.cpp.headers import FALLBACKS, STUBS, Headers, stub
from cudaidxlint.frontends.cpp.libclang import Translation
from cudaidxlint.frontends.cpp.shapes import KEYWORDS, words
from cudaidxlint.source.tokens import Tokens
from cudaidxlint.workspace.compile_commands import NARROW_LONG

MAIN = "/cudaidxlint/main.cc"
PRELUDE = "/cudaidxlint/prelude.h"

_ARGUMENTS = (
    *("-xc++", "-std=c++20", "-nostdinc", "-undef", "-fno-builtin", "-w"),
    *("-ferror-limit=0", "-fno-spell-checking", "-fbracket-depth=800", "-fconstexpr-steps=10000"),
    *("-fno-access-control", "-Wno-c++11-narrowing", "-fno-caret-diagnostics", "-fcxx-exceptions", "-include", PRELUDE),
)
_PLATFORMS = {32: "--target=x86_64-w64-windows-gnu", 64: "--target=x86_64-unknown-none-elf"}
_RESERVED = KEYWORDS | words("decltype operator static_cast reinterpret_cast const_cast dynamic_cast typeof")
_PLAIN = re.compile(r"(?!__builtin|__VA_|__has_)[A-Za-z_$][\w$]*", re.ASCII)
_UNDECLARED = re.compile(r"(use of undeclared identifier|unknown type name) '(\w+)'")


class Parser:
    def __init__(self, path: str, headers: Headers, target: str, defines: Sequence[str]) -> None:
        self._path = path
        self._headers = headers
        self._numbers = {each: number for number, each in enumerate(headers.drafts, 1) if each != path}
        self.paths = {drafts.file_name(number): path for path, number in self._numbers.items()} | {MAIN: path}
        """The real files, by the names under which clang reads their drafts."""
        self._files = {drafts.file_name(0): b""}
        for header, number in self._numbers.items():
            self._files[drafts.file_name(number)] = headers.drafts[header].render(partial(self._number, header))
        self._defines = [f"__TARGET_{target.upper()}", *defines]
        self.is_release = "NDEBUG" in [define.partition("=")[0] for define in defines] and "!NDEBUG" not in defines
        self.long_bits = 32 if NARROW_LONG in defines else 64

    def _number(self, includer: str, include: str) -> int:
        return self._numbers.get(self._headers.resolve(includer, include), 0)

    def _parse(
        self, draft: Draft, stand_ins: str, assumed: Sequence[str], record: bool = False
    ) -> AbstractContextManager[Translation]:
        """Each namespace lets the declarations inside it hide those outside."""
        own = frozenset().union(draft.defaults, *(self._headers.drafts[path].defaults for path in self._headers.paths))
        yielded = own & self._headers.drafts[FALLBACKS].macros.keys()
        lines = [
            stand_ins,
            _define("__TARGET_HIP" if FOR_HIP in assumed else self._defines[0]),
            f"#define __SIZEOF_LONG__ {self.long_bits // 8}",
            "namespace __stubs {",
            *(drafts.include_line(self._numbers[name]) for name in STUBS),
            *(f"#undef {name}" for name in sorted(yielded)),
            *map(_define, (*self._defines[1:], *assumed)),
            "namespace __file {",
            *(drafts.include_line(self._numbers[path]) for path in self._headers.forced),
        ]
        prelude = stub("marks.h") + "\n".join(lines).encode(errors="surrogateescape") + b"\n"
        main = draft.render(partial(self._number, self._path)) + b"\n;}}\n"
        arguments = (_PLATFORMS[self.long_bits], *_ARGUMENTS)
        return libclang.parse(MAIN, arguments, {**self._files, PRELUDE: prelude, MAIN: main}, record)

    def skipped(self, draft: Draft, offsets: Mapping[int, int], assumed: Sequence[str]) -> list[tuple[int, int]]:
        """The ranges of parts that the preprocessor leaves out, given a draft of the directives alone."""
        conditions = [text for text in draft.texts if "if" in drafts.keyword(text.lstrip())]
        if not conditions:
            return []
        limits.check_expansion(Tokens.of(" ".join(conditions).replace("#", " ")), self._headers)
        numbers, starts = list(offsets), list(offsets.values())
        with self._parse(draft, "", assumed, record=True) as translation:
            ranges = translation.skipped()
        return sorted(
            (numbers[bisect_right(starts, a) - 1], numbers[bisect_right(starts, b - 1) - 1]) for a, b in ranges
        )

    @contextmanager
    def parse(self, main: MainFile, assumed: Sequence[str]) -> Iterator[Translation]:
        """Names that only token pasting spells are learnt from clang's errors, at the price of another parse."""
        values, types = set(main.words), set(main.draft.types)
        blanks: dict[str, bool] = {}
        for _, macro in self._headers.reached(main.words):
            blanks |= {name: takes for name, takes in macro.attributes.items() if name not in self._headers.macro_names}
            values |= macro.words
            types |= macro.types
        for draft in self._headers.drafts.values():
            types |= draft.types
        missing_macros = "".join(f"\n#define {name}{'(...)' * takes}" for name, takes in blanks.items())
        for last in (False, False, True):
            with self._parse(main.draft, _stand_ins(types, values - types) + missing_macros, assumed) as translation:
                errors = [message for _, message in translation.errors()]
                if any("nesting level exceeded" in message for message in errors):
                    raise LintError("its macros nest brackets too deeply")
                missing = [found.groups() for message in errors if (found := _UNDECLARED.match(message))]
                new_types = {name for cause, name in missing if "type" in cause} - types
                new_values = {name for _, name in missing if not name.startswith("__")} - values - types
                if last or not (new_types or new_values):
                    yield translation
                    return
            types |= new_types
            values |= new_values


def _define(option: str) -> str:
    if option[:1] == "!":
        return f"#undef {option[1:]}\n"
    name, sign, value = " ".join(option.splitlines()).partition("=")
    return f"#define {name} {value if sign else 1}\n"


def _stand_ins(types: Iterable[str], values: Iterable[str]) -> str:
    """A reserved name may be one of clang's keywords, so it gets a declaration that can fail alone."""
    lines = []
    for head, tail, names in (("typedef __unknown", "", types), ("auto", "=__dep", values)):
        usable = sorted(name + tail for name in names if name not in _RESERVED and _PLAIN.fullmatch(name))
        lines += [f"{head} {name};" for name in usable if name[0] == "_"]
        lines.append(f"{head} {','.join(name for name in usable if name[0] != '_')};")
    return "\n".join(lines)
