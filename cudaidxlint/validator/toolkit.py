"""What this machine has: CuPy, its compiler, and a GPU."""

from __future__ import annotations

import os
from pathlib import Path
from typing import NamedTuple

from cudaidxlint.errors import LintError

_INSTALL = "install cudaidxlint with the extra [gpu] for CUDA 12, or [gpu-cuda13] for CUDA 13"
_ANY_ARCHITECTURE = 80
"""What to compile for when nothing will run."""


class Toolkit(NamedTuple):
    cupy: str
    nvrtc: str
    nvcc: str | None
    """Its command line."""
    includes: tuple[str, ...]
    gpu: str | None
    architecture: int


def find_toolkit(*, need_gpu: bool) -> Toolkit:
    try:
        import cupy
        from cuda import pathfinder
    except ImportError:
        raise LintError(f"validate needs CuPy: {_INSTALL}") from None
    gpu, architecture = None, _ANY_ARCHITECTURE
    if need_gpu:
        try:
            properties = cupy.cuda.runtime.getDeviceProperties(0)
        except RuntimeError as error:
            cause = str(error).partition(":")[0]
            raise LintError(
                f"validate needs an NVIDIA GPU and its driver ({cause}); --compile-only needs neither"
            ) from None
        gpu, architecture = properties["name"].decode(), properties["major"] * 10 + properties["minor"]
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
    return Toolkit(cupy.__version__, nvrtc, cupy.cuda.get_nvcc_path(), includes, gpu, architecture)


def child_environment() -> dict[str, str]:
    """CuPy imports NumPy, whose idle threads would otherwise spin in every child."""
    return {**os.environ, "OPENBLAS_NUM_THREADS": "1"}
