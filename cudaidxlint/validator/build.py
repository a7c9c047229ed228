"""Compile a case: kernels with NVRTC, launchers with nvcc."""

from __future__ import annotations

import pickle
import re
import shlex
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import NamedTuple

from cudaidxlint.validator import harness
from cudaidxlint.validator.case import Case, Kernel
from cudaidxlint.validator.toolkit import Toolkit, child_environment

STANDARD_HEADERS = (
    "array",
    "cassert",
    "cfloat",
    "climits",
    "cmath",
    "cstddef",
    "cstdint",
    "limits",
    "tuple",
    "type_traits",
    "utility",
)
"""NVRTC has no standard library, so CCCL's stands in for these."""

_HEADERS = {
    **{
        name: f"#include <cuda/std/{name}>\nnamespace std {{ using namespace ::cuda::std; }}\n"
        for name in STANDARD_HEADERS
    },
    "algorithm": "namespace std {\n"
    "template <typename T> constexpr const T& min(const T& a, const T& b) { return b < a ? b : a; }\n"
    "template <typename T> constexpr const T& max(const T& a, const T& b) { return a < b ? b : a; }\n}\n",
    "stdint.h": "#include <cstdint>\n",
    "cuda_runtime.h": "",
}
_SECONDS = 300


class BuildError(Exception):
    """The message is the compiler's first error."""

    def __init__(self, log: str) -> None:
        lines = log.strip().splitlines() or ["the compiler failed"]
        super().__init__(next((line for line in lines if re.search(r"\b(error|fatal)\b", line)), lines[0]).strip())
        self.log = log


class MissingCompiler(Exception):
    pass


class Module(NamedTuple):
    """A kernel in machine code, with `cudaidxlint_pack`."""

    cubin: bytes
    symbol: str
    watched: bytes = b""
    """The same with the watchdog, if the case asks for one."""


class Library(NamedTuple):
    """A shared library that exports `cudaidxlint_call`."""

    path: str
    registers: int
    """The most that any of its kernels uses."""


def build_checks(case: Case, toolkit: Toolkit) -> bytes:
    return compile_kernel(harness.checks_source(case), "case.toml", toolkit, [])[0]


def build(
    case: Case, name: str, source: str, toolkit: Toolkit, scratch: Path, *, optimise: bool = True
) -> Module | Library:
    options = [] if optimise else ["-G"]
    entry = case.entry
    if not isinstance(entry, Kernel):
        return _nvcc(harness.launcher_source(case, entry, source), name, toolkit, options, case.folder, scratch)
    options.append(f"-I{case.folder.resolve()}")
    plain = harness.kernel_source(case, entry, source, watched=False)
    module = Module(*compile_kernel(plain, name, toolkit, options, entry.name))
    if entry.loop_limit:
        watched = harness.kernel_source(case, entry, source, watched=True)
        module = module._replace(watched=compile_kernel(watched, name, toolkit, options, entry.name)[0])
    return module


def compile_kernel(source: str, name: str, toolkit: Toolkit, options: list[str], kernel: str = "") -> tuple[bytes, str]:
    """The machine code and the kernel's symbol."""
    options = [*options, f"-arch=sm_{toolkit.architecture}", "-std=c++20", "-default-device", "-device-int128", "-w"]
    options += [f"-I{folder}" for folder in toolkit.includes]
    request = pickle.dumps((source, name.lstrip("-"), _HEADERS, options, kernel))
    done = _run([sys.executable, "-m", "cudaidxlint.validator.nvrtc_child"], request)
    if done.returncode:
        raise BuildError(f"NVRTC crashed with status {done.returncode}")
    cubin, text = pickle.loads(done.stdout)
    if not cubin:
        raise BuildError(text)
    return cubin, text


def _nvcc(source: str, name: str, toolkit: Toolkit, options: list[str], include: Path, scratch: Path) -> Library:
    if not toolkit.nvcc:
        raise MissingCompiler("needs nvcc, from the CUDA toolkit, to compile its launcher")
    folder = Path(tempfile.mkdtemp(dir=scratch))
    # nvcc hands its arguments to a shell, so no name of the user's goes among them.
    (folder / "case").symlink_to(include.resolve())
    (folder / "program.cu").write_text(source, encoding="utf-8")
    command = [
        *shlex.split(toolkit.nvcc),
        *("-Icase", *options, f"-arch=sm_{toolkit.architecture}", "-std=c++20", "-shared", "-Xcompiler=-fPIC"),
        *(
            "--extended-lambda",
            "-Xptxas=-v",
            "-Xlinker=--wrap=__cudaPushCallConfiguration",
            "program.cu",
            "-o",
            "program.so",
        ),
    ]
    done = _run(command, folder=folder)
    log = (done.stdout + done.stderr).decode(errors="replace")
    if done.returncode:
        raise BuildError(log.replace("program.cu", name))
    return Library(str(folder / "program.so"), max(map(int, re.findall(r"Used (\d+) registers", log)), default=0))


def _run(command: list[str], request: bytes = b"", folder: Path | None = None) -> subprocess.CompletedProcess[bytes]:
    try:
        return subprocess.run(
            command, input=request, cwd=folder, env=child_environment(), capture_output=True, timeout=_SECONDS
        )
    except subprocess.TimeoutExpired:
        raise BuildError(f"the compiler took more than {_SECONDS} s") from None
    except OSError as error:
        raise BuildError(f"cannot run {command[0]}: {error.strerror}") from None
