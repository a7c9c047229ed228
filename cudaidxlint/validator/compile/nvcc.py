"""Compile real code with nvcc. A result is stored for as long as every file that went into it stands."""

from __future__ import annotations

import os
import re
import shlex
import tempfile
from collections.abc import Sequence
from contextlib import suppress
from functools import cached_property
from pathlib import Path

from cudaidxlint.validator.compile import ptx
from cudaidxlint.validator.compile.products import BuildError, Library, MissingCompiler, compile_in
from cudaidxlint.validator.toolkit import Toolkit
from cudaidxlint.workspace.store import Store, digest, key_of
from cudaidxlint.workspace.versions import version_of

FLAGS = ("-std=c++20", "--extended-lambda", "--expt-relaxed-constexpr", "-w")
_MOST_REGISTERS = 64
"""With the watchdog, a kernel must still fit a block of any size."""
_FIRST_SPECIFIC = 90
"""From this architecture on, some instructions need a build for exactly the card."""


class Nvcc:
    def __init__(self, toolkit: Toolkit, store: Store, scratch: Path) -> None:
        self._toolkit, self._store, self._scratch = toolkit, store, scratch
        self._architecture = f"-arch=sm_{toolkit.architecture}{'a' * (toolkit.architecture >= _FIRST_SPECIFIC)}"

    def kernels(
        self, source: str, name: str, includes: Sequence[Path], options: Sequence[str]
    ) -> tuple[bytes, bytes, list[str]]:
        """The machine code, the same with a watchdog, and the symbols of the harness's kernels."""
        folder, command = self._prepare(source, includes, options)
        key = key_of("nvcc", version_of("validator"), self._version, command, source)
        match self._store.load(key):
            case (read, state, built, log) if state == _state(folder, read):
                pass
            case _:
                built, log = None, ""
                try:
                    built = self._assemble(folder, command)
                except BuildError as error:
                    log = error.log
                # A failure is worth storing if the compiler read all headers, and then blamed the code.
                if (built or BuildError(log).errors()) and (read := _dependencies(folder)):
                    self._store.save(key, (read, _state(folder, read), built, log))
        if not built:
            raise _renamed(log, name)
        cubin, watched, symbols = built
        return cubin, watched, symbols

    def launcher(self, source: str, name: str, includes: Sequence[Path], options: Sequence[str]) -> Library:
        folder, command = self._prepare(source, includes, options)
        command += ["-shared", "-Xcompiler=-fPIC", "-Xptxas=-v", "-Xlinker=--wrap=__cudaPushCallConfiguration"]
        try:
            log = compile_in(folder, [*command, "-o", "program.so"])
        except BuildError as error:
            raise _renamed(error.log, name) from None
        return Library(str(folder / "program.so"), max(map(int, re.findall(r"Used (\d+) registers", log)), default=0))

    @property
    def _command(self) -> list[str]:
        if not self._toolkit.nvcc:
            raise MissingCompiler("needs nvcc, from the CUDA toolkit")
        return shlex.split(self._toolkit.nvcc)

    @cached_property
    def _version(self) -> str:
        return compile_in(self._scratch, [*self._command, "--version"])

    def _prepare(self, source: str, includes: Sequence[Path], options: Sequence[str]) -> tuple[Path, list[str]]:
        """nvcc hands its arguments to a shell, so no name of the user's goes among them."""
        command = [*self._command, *FLAGS, *options, self._architecture, "program.cu"]
        folder = Path(tempfile.mkdtemp(dir=self._scratch))
        (folder / "program.cu").write_text(source, encoding="utf-8")
        for number, include in enumerate([*includes, *map(Path, self._toolkit.spare)]):
            (folder / f"include{number}").symlink_to(include.resolve())
            command.append(f"-Iinclude{number}" if number < len(includes) else f"-Xcompiler=-idirafter,include{number}")
        return folder, command

    def _assemble(self, folder: Path, command: list[str]) -> tuple[bytes, bytes, list[str]]:
        compile_in(folder, [*command, "-ptx", "-o", "plain.ptx", "-MD", "-MF", "program.d"])
        code = (folder / "plain.ptx").read_text(encoding="latin-1")
        (folder / "watched.ptx").write_text(ptx.with_watchdog(code), encoding="latin-1")
        assemble = [*self._command, self._architecture, "-cubin", *(["-G"] if "-G" in command else [])]
        compile_in(folder, [*assemble, "plain.ptx"])
        compile_in(folder, [*assemble, f"-maxrregcount={_MOST_REGISTERS}", "watched.ptx"])
        return (folder / "plain.cubin").read_bytes(), (folder / "watched.cubin").read_bytes(), ptx.symbols(code)


def _dependencies(folder: Path) -> list[str]:
    """Empty if the preprocessor did not get to the end."""
    with suppress(OSError):
        rule = os.fsdecode((folder / "program.d").read_bytes()).partition(" : ")[2]
        return [line.strip().replace("\\ ", " ") for line in rule.split("\\\n")]
    return []


def _state(folder: Path, paths: Sequence[str]) -> list[str]:
    """A file that has gone never looks the same."""
    try:
        return [digest((folder / path).read_bytes()) for path in paths]
    except OSError:
        return [os.urandom(8).hex()]


def _renamed(log: str, name: str) -> BuildError:
    """Headers get the names by which they are included."""
    return BuildError(re.sub(r"\binclude\d+/", "", log).replace("program.cu", name))
