"""Compile device code with NVRTC, which comes with CuPy and has no standard library."""

from __future__ import annotations

import pickle
import sys
from collections.abc import Sequence

from cudaidxlint.validator.compile.products import BuildError, run_compiler
from cudaidxlint.validator.toolkit import Toolkit
from cudaidxlint.workspace.store import Store, key_of

_STANDARD = "array cassert cfloat climits cmath cstddef cstdint limits tuple type_traits utility"
"""CCCL's headers stand in for these."""
_HEADERS = {
    **{
        name: f"#include <cuda/std/{name}>\nnamespace std {{ using namespace ::cuda::std; }}\n"
        for name in _STANDARD.split()
    },
    "algorithm": "namespace std {\n"
    "template <typename T> constexpr const T& min(const T& a, const T& b) { return b < a ? b : a; }\n"
    "template <typename T> constexpr const T& max(const T& a, const T& b) { return a < b ? b : a; }\n"
    "template <typename T> constexpr const T& clamp(const T& x, const T& a, const T& b) { return min(max(x, a), b); }\n"
    "}\n",
    "stdint.h": "#include <cstdint>\n",
    "cuda_runtime.h": "",
    "cstdio": "",
}


def compile_kernels(
    source: str, name: str, kernels: Sequence[str], options: Sequence[str], toolkit: Toolkit, store: Store | None
) -> tuple[bytes, list[str]]:
    """The machine code and the kernels' symbols. NVRTC does not say what it read, so only plain text can be stored."""
    options = [*options, f"-arch=sm_{toolkit.architecture}", "-std=c++20", "-default-device", "-device-int128", "-w"]
    options += [f"-I{folder}" for folder in toolkit.includes]
    request = (source, name.lstrip("-"), _HEADERS, options, list(kernels))
    key = key_of("nvrtc", toolkit.cupy, toolkit.nvrtc, request)
    answer = store and store.load(key)
    if not answer:
        command = [sys.executable, "-m", "cudaidxlint.validator.compile.nvrtc_child"]
        done = run_compiler(command, request=pickle.dumps(request))
        if done.returncode:
            raise BuildError(f"NVRTC crashed with status {done.returncode}")
        answer = pickle.loads(done.stdout)
        if store:
            store.save(key, answer)
    cubin, texts = answer
    if not cubin:
        raise BuildError(texts[0])
    return cubin, texts
