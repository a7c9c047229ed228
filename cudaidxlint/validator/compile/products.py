"""What a build gives, and how it fails."""

from __future__ import annotations

import re
import subprocess
from pathlib import Path
from typing import NamedTuple, TypeAlias

from cudaidxlint.validator.toolkit import child_environment

_SECONDS = 900


class Module(NamedTuple):
    """A kernel in machine code."""

    cubin: bytes
    symbol: str
    pack: str
    """The kernel that lays out its arguments."""
    watched: bytes = b""
    """The same with the watchdog, if the case asks for one."""


class Library(NamedTuple):
    """A shared library that exports `cudaidxlint_call`."""

    path: str
    registers: int
    """The most that any of its kernels uses."""


class Executable(NamedTuple):
    """It takes the values of a size, and prints what host code computes from them."""

    path: str


Program: TypeAlias = Module | Library | Executable


class BuildError(Exception):
    """The message is the compiler's first error, unless its cause is known."""

    def __init__(self, log: str, cause: str | None = None) -> None:
        lines = log.strip().splitlines() or ["the compiler failed"]
        first = next((line for line in lines if re.search(r"\b(error|fatal)\b", line)), lines[0])
        super().__init__(cause or first.strip())
        self.log = log

    def errors(self, *, in_instances: bool = True) -> list[tuple[str, int, str]]:
        """The file, line and text of each. One in a template's instance is in code that is really used."""
        found = re.findall(r"^(\S.*?)\((\d+)\): (?:catastrophic )?error[^:]*: (.*)((?:\n .*)*)", self.log, re.M)
        return [(path, int(n), text) for path, n, text, more in found if in_instances or "detected during" not in more]


class MissingCompiler(Exception):
    pass


def run_compiler(
    command: list[str], folder: Path | None = None, request: bytes = b""
) -> subprocess.CompletedProcess[bytes]:
    try:
        return subprocess.run(
            command, input=request, cwd=folder, env=child_environment(), capture_output=True, timeout=_SECONDS
        )
    except subprocess.TimeoutExpired:
        raise BuildError(f"the compiler took more than {_SECONDS} s") from None
    except OSError as error:
        raise BuildError(f"cannot run {command[0]}: {error.strerror}") from None


def compile_in(folder: Path, command: list[str]) -> str:
    """What the compiler said."""
    done = run_compiler(command, folder)
    log = (done.stdout + done.stderr).decode(errors="replace")
    if done.returncode:
        raise BuildError(log)
    return log
