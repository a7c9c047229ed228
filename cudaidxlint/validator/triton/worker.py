"""The child process. It is the only importer of Triton and PyTorch."""

from __future__ import annotations

import importlib.util
from collections.abc import Iterator
from functools import cache
from types import SimpleNamespace
from typing import Any

import torch
from triton.compiler.errors import CompilationError

from cudaidxlint.validator.gpu.mapping import MappingError, Range
from cudaidxlint.validator.observation import REFERENCE_FAILS, Damage, Observation
from cudaidxlint.validator.placement import PAGE
from cudaidxlint.validator.runner import serve
from cudaidxlint.validator.triton.job import Job
from cudaidxlint.validator.triton.workload import Memory

_DATA_TYPES = ("float16", "float32", "int8")
"""For buffers of unknown type: the first with which the kernel compiles."""
_CHUNK = 1 << 28


class _Buffer:
    """It starts where its addresses start, so an offset that has turned negative faults."""

    def __init__(self, memory: Memory, data_type: str, number: int) -> None:
        kind = getattr(torch, memory.element or data_type)
        size = (memory.length * kind.itemsize // PAGE + 2) * PAGE
        self._range = Range([(size, 1)])
        interface = {"shape": (size,), "typestr": "|u1", "data": (self._range.address, False), "version": 2}
        self.tensor = torch.as_tensor(SimpleNamespace(__cuda_array_interface__=interface), device="cuda").view(kind)
        self._indices = memory.indices
        self._fill = (
            memory.indices[0] if memory.indices else (number + 9) / 32 if kind.is_floating_point else number + 18
        )

    def reset(self) -> None:
        self.tensor.fill_(self._fill)
        for at, value in self._indices[1].items() if self._indices else ():
            self.tensor[at] = value

    def changed(self) -> int:
        return sum(int((part != self._fill).sum()) for part in self.tensor.split(_CHUNK))

    def close(self) -> None:
        self._range.close()


@cache
def _kernel(path: str, name: str) -> Any:
    spec = importlib.util.spec_from_file_location("kernel", path)
    assert spec and spec.loader
    module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return getattr(module, name)


def _cause(error: BaseException) -> str:
    while error.__cause__:
        error = error.__cause__
    lines = str(error).strip().splitlines() or [repr(error)]
    return f"does not compile: {lines[-1]}" if isinstance(error, CompilationError) else lines[0]


def _compiling_type(job: Job) -> str:
    errors = []
    for data_type in _DATA_TYPES:
        arguments = {
            name: torch.empty(1, dtype=getattr(torch, value.element or data_type), device="cuda")
            for name, value in job.workload.arguments.items()
            if isinstance(value, Memory)
        }
        try:
            _kernel(job.reference or job.program, job.name).warmup(grid=(1,), **{**job.workload.arguments, **arguments})
        except Exception as error:
            errors.append(error)
        else:
            return data_type
    raise errors[0]


def _launch(job: Job, path: str, buffers: dict[str, _Buffer]) -> None:
    for buffer in buffers.values():
        buffer.reset()
    tensors = {name: buffer.tensor for name, buffer in buffers.items()}
    _kernel(path, job.name)[job.workload.grid](**{**job.workload.arguments, **tensors})
    torch.cuda.synchronize()


def _damage(job: Job, buffers: dict[str, _Buffer]) -> Iterator[Damage]:
    """Large buffers are compared by how many of their elements have changed, and small ones also byte by byte."""
    counts = {name: buffer.changed() for name, buffer in buffers.items()}
    copies = {name: buffer.tensor.clone() for name, buffer in buffers.items() if job.compares_bytes}
    _launch(job, job.program, buffers)
    for name, buffer in buffers.items():
        missed = counts[name] - buffer.changed()
        same = torch.isclose(buffer.tensor, copies[name], equal_nan=True) if name in copies else None
        wrong = max(-missed, 0) if same is None else int((~same).sum())
        if missed > 0 or wrong:
            yield Damage(name, max(missed, 0), wrong)


def observe(job: Job) -> Observation:
    buffers: dict[str, _Buffer] = {}
    try:
        data_type = _compiling_type(job)
        for number, (name, value) in enumerate(job.workload.arguments.items()):
            if isinstance(value, Memory):
                buffers[name] = _Buffer(value, data_type, number % 16)
    except MappingError as error:
        return Observation(obstacle=f"the buffers do not fit the GPU: {error}")
    except Exception as error:
        return Observation(obstacle=f"with made-up arguments: {_cause(error)}")
    try:
        _launch(job, job.reference or job.program, buffers)
    except Exception as error:
        text = _cause(error)
        return Observation(obstacle=f"{REFERENCE_FAILS}: {text}") if job.reference else Observation(failure=text)
    try:
        idle = not any(buffer.changed() for buffer in buffers.values())
        seen = Observation(tuple(_damage(job, buffers)) if job.reference else (), idle=idle)
    except Exception as error:
        return Observation(failure=_cause(error))
    for buffer in buffers.values():
        buffer.close()
    return seen


if __name__ == "__main__":
    torch.zeros(1, device="cuda")
    serve(observe)
