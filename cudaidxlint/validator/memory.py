"""A case's buffers on the GPU, each between two guard bands. Only the child process imports this."""

from __future__ import annotations

import ctypes
import struct
from collections.abc import Sequence

from cupy.cuda import driver, runtime

from cudaidxlint.validator.arithmetic import evaluate
from cudaidxlint.validator.case import Case
from cudaidxlint.validator.casefile import GUARD
from cudaidxlint.validator.observation import Damage

_ALIGNMENT = 256
_SPARE = 2**28
"""Bytes left to the driver, for code and stacks."""


class NoRoom(Exception):
    """The message says how much is needed."""


def launch(
    function: int, grid: Sequence[int], block: Sequence[int], arguments: Sequence[bytes], shared: int = 0
) -> None:
    slots = [ctypes.create_string_buffer(argument) for argument in arguments]
    pointers = (ctypes.c_void_p * len(slots))(*map(ctypes.addressof, slots))
    shape = [*[*grid, 1, 1][:3], *[*block, 1, 1][:3]]
    driver.launchKernel(function, *shape, shared, 0, ctypes.addressof(pointers), 0)


def download(address: int, size: int) -> bytes:
    host = ctypes.create_string_buffer(size)
    runtime.memcpy(ctypes.addressof(host), address, size, runtime.memcpyDeviceToHost)
    return host.raw


def zeroed(size: int) -> int:
    address: int = runtime.malloc(size)
    runtime.memset(address, 0, size)
    return address


class Buffers:
    def __init__(self, case: Case, size: str, checks: bytes) -> None:
        values = case.sizes[size]
        self._case = case
        self._checks = driver.moduleLoadData(checks)
        self._lengths = [evaluate(buffer.length, values) for buffer in case.buffers]
        self._bands = [-(-evaluate(buffer.guard, values) // _ALIGNMENT) * _ALIGNMENT for buffer in case.buffers]
        self._references = [0] * len(case.buffers)
        self._pattern = 0
        self._held = 0
        widths = [buffer.element.bytes for buffer in case.buffers]
        self._sizes = [(a + b + GUARD) * w for a, b, w in zip(self._bands, self._lengths, widths, strict=True)]
        self._starts = self._allocate(self._sizes)
        self._data = [start + band * w for start, band, w in zip(self._starts, self._bands, widths, strict=True)]
        numbers = [*values.values(), *self._data]
        self.inputs = struct.pack(f"{len(numbers)}q", *numbers)
        self.device_inputs = zeroed(len(self.inputs))
        host = ctypes.create_string_buffer(self.inputs)
        runtime.memcpy(self.device_inputs, ctypes.addressof(host), len(self.inputs), runtime.memcpyHostToDevice)

    def fill(self, pattern: int) -> None:
        self._pattern = pattern
        for number, (start, size) in enumerate(zip(self._starts, self._sizes, strict=True)):
            runtime.memset(start, pattern, size)
            self._run("fill", number)

    def damage(self, tolerance: float) -> tuple[Damage, ...]:
        found = []
        for number, buffer in enumerate(self._case.buffers):
            tally = zeroed(32)
            self._run("check", number, tolerance, tally)
            counts = struct.unpack("4Q", download(tally, 32))
            if any(counts):
                found.append(Damage(buffer.name, *counts))
        return tuple(found)

    def keep_as_right(self, names: Sequence[str]) -> None:
        """From now on, compare these buffers with what they hold at present."""
        numbers = [number for number, buffer in enumerate(self._case.buffers) if buffer.name in names]
        sizes = [self._lengths[number] * self._case.buffers[number].element.bytes for number in numbers]
        for number, size, copy in zip(numbers, sizes, self._allocate(sizes), strict=True):
            runtime.memcpy(copy, self._data[number], size, runtime.memcpyDeviceToDevice)
            self._references[number] = copy

    def _allocate(self, sizes: Sequence[int]) -> list[int]:
        room = self._held + runtime.memGetInfo()[0] - _SPARE
        self._held += sum(sizes)
        if self._held > room:
            raise NoRoom(f"needs {self._held / 2**30:,.1f} GiB of GPU memory, and {room / 2**30:,.1f} GiB are free")
        return [runtime.malloc(size) for size in sizes]

    def _run(self, action: str, number: int, tolerance: float = 0, tally: int = 0) -> None:
        shape = (self._lengths[number], self._bands[number], GUARD, self._pattern)
        arguments = [
            struct.pack("Q", self.device_inputs),
            struct.pack("2Q4q", self._data[number], self._references[number], *shape),
            struct.pack("d", tolerance),
            struct.pack("Q", tally),
        ]
        launch(driver.moduleGetFunction(self._checks, f"{action}_{number}"), [4096], [256], arguments)
