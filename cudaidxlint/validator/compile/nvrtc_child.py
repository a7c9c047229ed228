"""The child process that calls NVRTC, which can crash on code with errors. Pickles go in on stdin and out on stdout."""

from __future__ import annotations

import pickle
import sys
from collections.abc import Mapping, Sequence

from cupy.cuda import nvrtc


def compile_source(
    source: str, name: str, headers: Mapping[str, str], options: Sequence[str], kernels: Sequence[str]
) -> tuple[bytes, list[str]]:
    """The machine code and the kernels' symbols, or else no code and the log."""
    program = nvrtc.createProgram(
        source, name, [text.encode() for text in headers.values()], [key.encode() for key in headers]
    )
    try:
        for kernel in kernels:
            nvrtc.addNameExpression(program, kernel)
        nvrtc.compileProgram(program, options)
        return nvrtc.getCUBIN(program), [nvrtc.getLoweredName(program, kernel) for kernel in kernels]
    except nvrtc.NVRTCError as error:
        return b"", [nvrtc.getProgramLog(program) or str(error)]


if __name__ == "__main__":
    pickle.dump(compile_source(*pickle.load(sys.stdin.buffer)), sys.stdout.buffer)
