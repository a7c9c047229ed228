"""Chooses the builds to read a file as, so that GPU code under an `#if` is analysed without the project's flags."""

from __future__ import annotations

import re
from bisect import bisect_left
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import NamedTuple

from cudaidxlint.frontends.cpp import drafts
from cudaidxlint.frontends.cpp.headers import Headers
from cudaidxlint.limits import MOST_ARCHITECTURES, MOST_BUILDS_TRIED
from cudaidxlint.source.tokens import Pieces, blanked
from cudaidxlint.workspace.compile_commands import EXACT_FLAGS

Ranges = list[tuple[int, int]]

FOR_HIP = "__HIPCC__"
"""As the first define of a build, it brings all that HIP predefines in place of CUDA's."""

_ARCH = "__CUDA_ARCH__"
_TOOLKIT_13 = ("__CUDACC_VER_MAJOR__=13", "CUDA_VERSION=13000", "CUDART_VERSION=13000")
_USUAL_ARCHITECTURES = (1000, 1200, 750, 600)

_KERNELS = r"__global__|<<\s?<|Launch\w*Kernel|LAUNCH_\w*KERNEL"
_GPU_CODE = re.compile(rf"{_KERNELS}|__device__|[bB]lockIdx|[gG]ridDim")
_INDEX_CODE = re.compile(
    rf"{_KERNELS}|[bB]lockIdx|[gG]ridDim|\[[^\];]*[\w)] ?\* ?[A-Za-z_(]"
    r"|(?:\b(?:int|unsigned|long|auto|\w+_t)|\*) ?\w+ ?=[^;]*[\w)] \* [\w(]"
)
_GRID_CODE = re.compile(r"__global__|[bB]lockIdx")
_AMD = re.compile("HIP|ROCM|__gfx")
_TEST = re.compile(r"(!|\bnot\b)?[\s(]*(?:defined)?[\s(]*\b([A-Za-z_]\w*)\b\s*(?:(>=|>|==|<=|<)\s*(\d+))?")
_CALL = re.compile(r"\b(?!defined\b)(\w+)\([^()]*\)")
_GPU_SWITCH = r"\w*(?:(?:USE|WITH|HAVE|HAS|ENABLED?)_?(?:{0})|(?:{0})_(?:ENABLED?|FOUND|SUPPORT|AVAILABLE))"
_SWITCHES = {"cuda": re.compile(_GPU_SWITCH.format("CUDA|GPU")), "hip": re.compile(_GPU_SWITCH.format("HIP|ROCM|GPU"))}
_NEVER_ASSUMED = re.compile(r"^_|^(defined|true|false)$|HIP|ROCM|DEBUG|TRACE|VERBOSE|DOXYGEN|(^|_)(NO_|DISABLE)")


class Build(NamedTuple):
    defines: tuple[str, ...]
    """Beyond those that were given."""
    skipped: Ranges

    def skips(self, branch: _Branch) -> bool:
        return any(start <= branch.start < end for start, end in self.skipped)


class Choice(NamedTuple):
    builds: list[Build]
    """The first is the main one. The others are for further architectures, and for HIP."""
    unread: list[tuple[int, str]]
    """The offset of each `#if` over GPU code that none of them reads, and a define that would lead there."""


class _Branch(NamedTuple):
    start: int
    end: int
    tests: tuple[tuple[str, bool], ...]
    """The conditions of its group up to its own, each with whether it must hold."""


def choose(
    pieces: Pieces, headers: Headers, target: str, given: Sequence[str], skip: Callable[[Sequence[str]], Ranges]
) -> Choice:
    """`skip` runs the preprocessor with further defines. `given` are the names of the user's own."""
    chooser = _Chooser(pieces, headers, target, given, skip)
    chooser.assume_macros()
    chooser.vary_architecture()
    chooser.vary_target()
    return Choice([chooser.main, *chooser.variants], list(chooser.unread()))


class _Chooser:
    def __init__(
        self,
        pieces: Pieces,
        headers: Headers,
        target: str,
        given: Sequence[str],
        skip: Callable[[Sequence[str]], Ranges],
    ) -> None:
        self._pieces, self._headers, self._target, self._given, self._skip = pieces, headers, target, given, skip
        self._tested = frozenset().union(*(draft.tested for name, draft in headers.drafts.items() if name[0] != "<"))
        self._guesses = EXACT_FLAGS not in given
        switches = filter(_SWITCHES[target].fullmatch, sorted(self._tested - headers.macro_names))
        defines = tuple(name for name in switches if self._guesses and not re.search("^_|NO_|DISABLE", name))
        self.main = Build(defines, skip(defines))
        self.variants: list[Build] = []
        self._tried: set[tuple[str, ...]] = set()
        self._branches = list(_branches(pieces)) if self.main.skipped else []

    def _text(self, numbers: Iterable[int]) -> str:
        parts = self._pieces.parts
        return "".join(" " * bool(parts[number - 1]) + parts[number] for number in sorted(numbers))

    def _active(self, *builds: Build) -> set[int]:
        return set().union(*(drafts.outside(self._pieces.code, build.skipped) for build in builds))

    def _hiding(self, sign: re.Pattern[str]) -> Iterator[_Branch]:
        """The branches that the preprocessor reaches, and that hold code of some kind which no build reads."""
        if not self._branches:
            return
        hidden = sorted(set(self._pieces.code) - self._active(self.main, *self.variants))
        for branch in self._branches:
            if not self.main.skips(branch):
                continue
            inside = hidden[bisect_left(hidden, branch.start) : bisect_left(hidden, branch.end)]
            around = (other for other in self._branches if other.start < branch.start < other.end)
            if sign.search(self._text(inside)) and not any(map(self.main.skips, around)):
                yield branch

    def _trial(self, defines: tuple[str, ...]) -> Build | None:
        if not defines or defines in self._tried or len(self._tried) >= MOST_BUILDS_TRIED:
            return None
        self._tried.add(defines)
        return Build((*self.main.defines, *defines), self._skip((*self.main.defines, *defines)))

    def _wanted(self, branch: _Branch) -> tuple[str, ...]:
        """Defines that nothing in the project gives, and that may lead into a branch."""
        found = {}
        for condition, holds in branch.tests:
            for negated, name, sign, number in _TEST.findall(_CALL.sub(" ", condition)):
                is_free = name not in self._headers.macro_names and not _NEVER_ASSUMED.search(name)
                if is_free and (bool(negated) != holds) != sign.startswith("<"):
                    found[name] = f"{name}={int(number) + (sign in ('>', '<='))}" if sign else name
            for name in _CALL.findall(condition) if holds else ():
                if name == "__has_include" or not (name in self._headers.macro_names or _NEVER_ASSUMED.search(name)):
                    found[name] = f"{name}(...)"
        return tuple(found.values())

    def assume_macros(self) -> None:
        """A macro is taken as defined where that adds GPU code, and hides at most a stand-in for kernels."""
        while self._guesses and any(map(self._assume, list(self._hiding(_GPU_CODE)))):
            pass

    def _assume(self, branch: _Branch) -> bool:
        if (build := self._trial(self._wanted(branch))) is None or build.skips(branch):
            return False
        lost = self._text(self._active(self.main) - self._active(build))
        if lost and (_GPU_CODE.search(lost) or not re.search(_KERNELS, self._raw(branch))):
            return False
        self.main = build
        return True

    def vary_architecture(self) -> None:
        if _ARCH in self._given:
            return
        for branch in list(self._hiding(_INDEX_CODE)):
            for defines in self._architectures(branch):
                if len(self.variants) >= MOST_ARCHITECTURES or branch not in self._hiding(_INDEX_CODE):
                    break
                if build := self._trial(defines):
                    self._keep(build)

    def vary_target(self) -> None:
        """Kernels that a CUDA file has only for HIP are read too, for the AMD architecture that shows most of them."""
        names = sorted(filter(_AMD.search, self._tested))
        if self._target != "cuda" or not (self._guesses and names) or any(map(_AMD.search, self._given)):
            return
        if not any(self._hiding(_GRID_CODE)):
            return
        base = (FOR_HIP, *filter(_SWITCHES["hip"].fullmatch, names))
        architectures = [(name, "!__gfx942__") for name in names if name.startswith("__gfx") and name != "__gfx942__"]
        trials = [Build(own, self._skip(own)) for own in (base + each for each in ((), *architectures[::-1][:3]))]
        for _ in range(MOST_ARCHITECTURES):
            known = self._active(self.main, *self.variants)
            gains = [len(_GRID_CODE.findall(self._text(self._active(each) - known))) for each in trials]
            self.variants += [trials[gains.index(max(gains))]] * any(gains)

    def _keep(self, build: Build) -> None:
        active = self._active(build)
        if not _INDEX_CODE.search(self._text(active - self._active(self.main, *self.variants))):
            return
        if _INDEX_CODE.search(self._text(self._active(self.main) - active)):
            self.variants.append(build)
        else:
            self.main = build

    def _architectures(self, branch: _Branch) -> Iterator[tuple[str, ...]]:
        text = " ".join(condition for condition, _ in branch.tests)
        if self._target == "hip":
            yield from ((name, "!__gfx942__") for name in re.findall(r"__gfx\w+__", text) if name != "__gfx942__")
            return
        numbers = [int(number) for number in re.findall(r"(?<!\d)(?:[5-9]|1\d)\d0(?!\d)", text)]
        numbers += [10 * int(number) for number in re.findall(r"__CUDA_ARCH_FEAT_SM(\d+)", text)]
        names = re.findall(r"\w+", text)
        derived = any(path[0] != "<" for name in names for path, _ in self._headers.macros(name))
        if "__CUDA_ARCH" in text or (derived and _ARCH in self._tested):
            for number in (*numbers, *_USUAL_ARCHITECTURES, *(number - 10 for number in numbers)):
                specific = (f"__CUDA_ARCH_FEAT_SM{number // 10}_ALL", f"__CUDA_ARCH_SPECIFIC__={number}")
                yield f"{_ARCH}={number}", *specific, *(_TOOLKIT_13 if number >= 1000 else ())

    def unread(self) -> Iterator[tuple[int, str]]:
        for branch in self._hiding(_INDEX_CODE):
            wanted = self._wanted(branch) if self._guesses and _GPU_CODE.search(self._raw(branch)) else ()
            if not wanted and _ARCH not in self._given and any(_ARCH in test for test, _ in branch.tests):
                leading = (each for each in self._architectures(branch) if self._leads(each, branch))
                wanted = next(leading, ())
            if wanted:
                yield self._pieces.offsets[branch.start], wanted[0]

    def _raw(self, branch: _Branch) -> str:
        return blanked("".join(self._pieces.parts[branch.start : branch.end]))

    def _leads(self, defines: tuple[str, ...], branch: _Branch) -> bool:
        build = self._trial(defines)
        return build is not None and not build.skips(branch)


def _branches(pieces: Pieces) -> Iterator[_Branch]:
    groups: list[tuple[int, tuple[tuple[str, bool], ...]]] = []
    for number in pieces.directives:
        text = blanked(pieces.parts[number])
        word = drafts.keyword(text)
        failed: tuple[tuple[str, bool], ...] = ()
        if groups and (word.startswith("el") or word == "endif"):
            start, tests = groups.pop()
            yield _Branch(start, number, tests)
            failed = tuple((condition, False) for condition, _ in tests)
        if word.startswith(("if", "el")):
            condition = "!" * word.endswith("ndef") + text.partition(word)[2]
            groups.append((number, (*failed, (condition, True))))
