"""GPU memory between unmapped guard ranges, made with the driver's virtual memory calls."""

from __future__ import annotations

import ctypes
import struct
from collections.abc import Sequence
from ctypes import byref, c_uint64
from functools import cache

from cudaidxlint.validator.placement import PAGE

GUARD_RANGE = 2**38
"""The bytes on each side that fault. No 32-bit offset of an element of up to 64 bytes gets past them."""
_DEVICE_MEMORY = struct.pack("4i16x", 1, 0, 1, 0)
"""`CUmemAllocationProp`: pinned, on device 0."""
_READ_WRITE = struct.pack("3i", 1, 0, 3)
"""`CUmemAccessDesc`."""


class MappingError(Exception):
    pass


@cache
def _driver() -> ctypes.CDLL:
    return ctypes.CDLL("libcuda.so.1")


def _call(name: str, *arguments: object) -> None:
    status = getattr(_driver(), name)(*(c_uint64(each) if isinstance(each, int) else each for each in arguments))
    if status:
        text = ctypes.c_char_p()
        _driver().cuGetErrorName(status, byref(text))
        raise MappingError(f"{name} gave {(text.value or b'an error').decode()}")


class Range:
    """Consecutive addresses, over allocations that are each mapped some times in a row. It needs a CUDA context."""

    def __init__(self, allocations: Sequence[tuple[int, int]]) -> None:
        self.size = sum(size * times for size, times in allocations)
        self._mapped: list[tuple[int, int]] = []
        reserved = c_uint64()
        _call("cuMemAddressReserve", byref(reserved), self.size + 2 * GUARD_RANGE, PAGE, 0, 0)
        self.address = end = reserved.value + GUARD_RANGE
        for size, times in allocations:
            handle = c_uint64()
            _call("cuMemCreate", byref(handle), size, _DEVICE_MEMORY, 0)
            for _ in range(times):
                _call("cuMemMap", end, size, 0, handle, 0)
                self._mapped.append((end, size))
                end += size
            _call("cuMemRelease", handle)
        _call("cuMemSetAccess", self.address, self.size, _READ_WRITE, 1)

    def close(self) -> None:
        for address, size in self._mapped:
            _call("cuMemUnmap", address, size)
        _call("cuMemAddressFree", self.address - GUARD_RANGE, self.size + 2 * GUARD_RANGE)
