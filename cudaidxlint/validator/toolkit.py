"""What this machine has: CuPy, compilers, the headers of frameworks, and a GPU."""

from __future__ import annotations

import glob
import os
import shutil
import sys
import sysconfig
from collections.abc import Mapping, Sequence
from functools import cache
from pathlib import Path
from typing import NamedTuple

import tomli

from cudaidxlint.errors import LintError

_INSTALL = "install cudaidxlint with the extra [gpu] for CUDA 12, or [gpu-cuda13] for CUDA 13"
_ANY_ARCHITECTURE = 80
"""What to compile for when there is no GPU."""


class Framework(NamedTuple):
    """An entry of frameworks.toml."""

    folders: Sequence[str]
    marker: str
    define: Sequence[str]
    headers: Mapping[str, str]
    code: Mapping[str, str]
    types: Mapping[str, str]
    halves: Sequence[str]
    tensors: Sequence[str]

    def lies_in(self, folder: str) -> bool:
        return os.path.isfile(os.path.join(folder, self.marker))


class Toolkit(NamedTuple):
    cupy: str
    nvrtc: str
    nvcc: str | None
    """Its command line."""
    includes: tuple[str, ...]
    """For NVRTC, which has none of its own."""
    gpu: str | None
    architecture: int
    no_gpu: str = ""
    """Why there is none."""
    cxx: str | None = None
    """The command line of the host's compiler."""
    installed: tuple[str, ...] = ()
    """The include folders of the frameworks that are installed."""
    spare: tuple[str, ...] = ()
    """Those of Python and of NVIDIA's wheels, which only make up for what the toolkit lacks."""


@cache
def frameworks() -> Mapping[str, Framework]:
    table = tomli.loads(Path(__file__).with_name("frameworks.toml").read_text(encoding="utf-8"))
    return {package: Framework(**entry) for package, entry in table.items()}


def default_defines() -> list[str]:
    """Those without which the frameworks' headers do not compile."""
    return [define for framework in frameworks().values() for define in framework.define]


def find_toolkit(*, need_gpu: bool) -> Toolkit:
    try:
        import cupy
        from cuda import pathfinder
    except ImportError:
        raise LintError(f"validate needs CuPy: {_INSTALL}") from None
    gpu, architecture, no_gpu = None, _ANY_ARCHITECTURE, ""
    try:
        properties = cupy.cuda.runtime.getDeviceProperties(0)
        gpu, architecture = properties["name"].decode(), properties["major"] * 10 + properties["minor"]
    except RuntimeError as error:
        no_gpu = f"needs an NVIDIA GPU and its driver ({str(error).partition(':')[0]}); --compile-only needs neither"
        if need_gpu:
            raise LintError(f"validate {no_gpu}") from None
    try:
        nvrtc = ".".join(map(str, cupy.cuda.nvrtc.getVersion()))
    except RuntimeError:
        raise LintError(f"CuPy cannot find NVRTC: {_INSTALL}") from None
    bundled = Path(cupy.__file__).parent / "_core/include/cupy/_cccl"
    folders = [
        *(bundled / part for part in ("libcudacxx", "cub", "thrust")),
        pathfinder.find_nvidia_header_directory("cudart"),
    ]
    includes = tuple(str(folder) for folder in folders if folder)
    nvcc, cxx = cupy.cuda.get_nvcc_path(), host_compiler()
    return Toolkit(cupy.__version__, nvrtc, nvcc, includes, gpu, architecture, no_gpu, cxx, *installed_headers())


def host_compiler() -> str | None:
    return os.environ.get("CXX") or next(filter(shutil.which, ("c++", "g++", "clang++")), None)


def installed_headers() -> tuple[tuple[str, ...], tuple[str, ...]]:
    """Searches the active environment too, since a tool like this one often has one of its own."""
    prefixes = filter(None, map(os.environ.get, ("VIRTUAL_ENV", "CONDA_PREFIX")))
    active = [site for prefix in prefixes for site in _below(prefix, "lib/python3*/site-packages")]
    sites = list(dict.fromkeys(map(os.path.abspath, [*sys.path, *active])))
    installed: list[str] = []
    for package, framework in frameworks().items():
        places = ([os.path.join(site, package, folder) for folder in framework.folders] for site in sites)
        installed += next((folders for folders in places if framework.lies_in(folders[0])), [])
    wheels = [folder for site in sites for folder in _below(site, "nvidia/*/include")]
    return tuple(installed), (sysconfig.get_path("include"), *wheels)


def _below(folder: str, pattern: str) -> list[str]:
    return sorted(glob.glob(os.path.join(glob.escape(folder), pattern)))


def child_environment() -> dict[str, str]:
    """CuPy imports NumPy, whose idle threads would otherwise spin in every child. Compilers' errors are read."""
    return {**os.environ, "OPENBLAS_NUM_THREADS": "1", "LC_ALL": "C.UTF-8"}
