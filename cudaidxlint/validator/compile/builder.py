"""Compile the versions of a case, each with the compiler that its kind needs."""

from __future__ import annotations

import re
import shlex
import tempfile
from collections.abc import Sequence
from pathlib import Path
from threading import Lock

from cudaidxlint.validator.case import Build, Case, Host, Kernel, Launcher
from cudaidxlint.validator.compile import harness
from cudaidxlint.validator.compile.nvcc import Nvcc
from cudaidxlint.validator.compile.nvrtc import compile_kernels
from cudaidxlint.validator.compile.products import (
    BuildError,
    Executable,
    MissingCompiler,
    Module,
    Program,
    compile_in,
)
from cudaidxlint.validator.toolkit import Toolkit, default_defines
from cudaidxlint.workspace.store import Store


class Builder:
    def __init__(self, toolkit: Toolkit, store: Store, scratch: Path) -> None:
        self._toolkit, self._store, self._scratch = toolkit, store, scratch
        self._nvcc = Nvcc(toolkit, store, scratch)
        self._checks: dict[str, bytes] = {}
        self._locks: dict[str, Lock] = {}

    def checks(self, case: Case) -> bytes:
        if isinstance(case.entry, Host):
            return b""
        source = harness.checks_source(case)
        with self._locks.setdefault(source, Lock()):
            if source not in self._checks:
                self._checks[source] = compile_kernels(source, "case.toml", [], [], self._toolkit, self._store)[0]
        return self._checks[source]

    def program(self, case: Case, name: str, source: str, *, optimise: bool = True) -> Program:
        match case.entry:
            case Kernel():
                return self.modules([case], name, source, optimise=optimise)[0]
            case Launcher() if not self._toolkit.nvcc:
                raise MissingCompiler("needs nvcc, from the CUDA toolkit, to compile its launcher")
            case Launcher() as launcher:
                text = _defines(case.build) + harness.launcher_source(case, launcher, source)
                return self._nvcc.launcher(text, name, self._includes(case, name), [] if optimise else ["-G"])
            case host:
                return self._executable(harness.host_source(case, host, source), name, optimise)

    def modules(self, cases: Sequence[Case], name: str, source: str, *, optimise: bool = True) -> list[Module]:
        """One build for the kernels of several cases, which share their folder and flags."""
        first, options = cases[0], [] if optimise else ["-G"]
        entries = [case.entry for case in cases if isinstance(case.entry, Kernel)]
        text = harness.kernel_source(cases, source, name)
        if first.build:
            text = _defines(first.build) + text + harness.kernel_pointers(entries)
            cubin, watched, symbols = self._nvcc.kernels(text, name, self._includes(first, name), options)
        else:
            has_headers = any(path.suffix not in (".cu", ".toml") for path in first.folder.iterdir())
            is_plain = not has_headers and not re.search(r'#\s*include\s*"', source)
            options += [] if is_plain else [f"-I{first.folder.resolve()}"]
            rest = ([entry.name for entry in entries], options, self._toolkit, self._store if is_plain else None)
            (cubin, symbols), watched = compile_kernels(text, name, *rest), b""
            if any(entry.loop_limit for entry in entries):
                watched = compile_kernels(harness.kernel_source(cases, source, name, watched=True), name, *rest)[0]
        return [
            Module(cubin, symbol, harness.pack_name(number), watched if entry.loop_limit else b"")
            for number, (entry, symbol) in enumerate(zip(entries, symbols, strict=True))
        ]

    def _includes(self, case: Case, name: str) -> list[Path]:
        if not case.build:
            return [case.folder]
        own = case.folder / Path(name).stem
        return [*(own / folder for folder in case.build.include), case.folder, *map(Path, self._toolkit.installed)]

    def _executable(self, source: str, name: str, optimise: bool) -> Executable:
        if not self._toolkit.cxx:
            raise MissingCompiler("needs a C++ compiler for the host; set CXX")
        folder = Path(tempfile.mkdtemp(dir=self._scratch))
        (folder / "program.cpp").write_text(source, encoding="utf-8")
        flags = ["-std=c++17", "-w", "-Wno-narrowing", "-O2" if optimise else "-O0"]
        try:
            compile_in(folder, [*shlex.split(self._toolkit.cxx), *flags, "program.cpp", "-o", "program"])
        except BuildError as error:
            raise BuildError(error.log.replace("program.cpp", name)) from None
        return Executable(str(folder / "program"))


def _defines(build: Build | None) -> str:
    """As text, since nvcc would hand a flag to a shell."""
    if not build:
        return ""
    return harness.definitions([*default_defines(), *build.define]) + "#line 1\n"
