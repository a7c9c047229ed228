"""What a kernel that was cut out gets in place of the headers that are not its project's."""

from __future__ import annotations

import re
from collections.abc import Collection, Mapping, Sequence, Set
from functools import cache
from pathlib import Path
from typing import NamedTuple

import tomli

from cudaidxlint.validator.extract.preprocess import Files, Preprocessor
from cudaidxlint.validator.toolkit import Toolkit, frameworks

PRELUDE = "<prelude>"
_FLAGS = "<flags>"


class Surroundings(NamedTuple):
    has_nvcc: bool
    frameworks: Collection[str] = ()
    """Those whose real headers the compiler will find. The prelude stands in for the others."""

    def preprocess(self, files: Files, predefined: Mapping[str, str], flags: str, roots: Sequence[str]) -> Preprocessor:
        """`flags` are the user's defines, as code."""
        present = [*self.frameworks, *["nvcc"] * self.has_nvcc]
        source = Preprocessor(files, {**predefined, **{f"CUDAIDXLINT_HAS_{name}": "1" for name in present}})
        source.feed(Path(__file__).with_name("prelude.cuh").read_bytes(), PRELUDE)
        source.feed(flags.encode(), _FLAGS)
        for root in roots:
            source.include(root)
        return source

    def opening(self, names: Set[str], included: Sequence[str]) -> str:
        """The lines that declare some names. `included` are the headers from outside that the code asks for."""
        real = [frameworks()[name] for name in self.frameworks]
        headers = [header for header, own in _system_headers().items() if not own or _any(own, names)]
        optional = [header for each in real for header, own in each.headers.items() if _any(own, names)]
        # A library's headers lie in a folder, or start with a word, that its names start with too.
        theirs = {_stem(header) for each in frameworks().values() for header in (*each.headers, *each.code.values())}
        stems = {_stem(name) for name in names} - theirs
        asked = dict.fromkeys(header for header in included if self.has_nvcc and header not in headers)
        optional += [header for header in asked if _stem(header) in stems and re.search(r"[/_]", header)]
        lines = [f"#include <{header}>\n" for header in headers]
        lines += [f"#if __has_include(<{header}>)\n#include <{header}>\n#endif\n" for header in optional]
        return "".join(lines + [f"{code}\n" for each in real for code, own in each.code.items() if _any(own, names)])


def compiler_macros(toolkit: Toolkit) -> dict[str, str]:
    major, minor = map(int, toolkit.nvrtc.split("."))
    macros = dict.fromkeys(["__CUDACC__", "__NVCC__", "__GNUC__", "__linux__"], "1")
    macros |= dict.fromkeys(["CUDA_VERSION", "CUDART_VERSION"], str(major * 1000 + minor * 10))
    macros |= {"__CUDACC_VER_MAJOR__": str(major), "__CUDACC_VER_MINOR__": str(minor), "__cplusplus": "202002L"}
    return macros | {"__CUDA_ARCH__": str(toolkit.architecture * 10)}


def _any(listed: str, names: Set[str]) -> bool:
    return not names.isdisjoint(listed.split())


def _stem(name: str) -> str:
    return re.split(r"[/_.]", name)[0]


@cache
def _system_headers() -> dict[str, str]:
    return tomli.loads(Path(__file__).with_name("headers.toml").read_text(encoding="utf-8"))
