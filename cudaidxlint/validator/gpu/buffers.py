"""A case's buffers on the GPU: filled, and compared with what is right."""

from __future__ import annotations

import ctypes
import struct
from collections.abc import Sequence

from cupy.cuda import driver, runtime

from cudaidxlint.validator.case import Case
from cudaidxlint.validator.compile.harness import checker
from cudaidxlint.validator.gpu.mapping import Range
from cudaidxlint.validator.observation import Damage
from cudaidxlint.validator.placement import PAGE, Part, place, require

_RESERVED = 2**30
"""Bytes left to the driver, for code, stacks and page tables."""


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
        self._case, self._values = case, case.sizes[size]
        self._checks = driver.moduleLoadData(checks)
        self._room = runtime.memGetInfo()[0] - _RESERVED
        self._placed = place(case, size, self._room)
        self._ranges = [Range(placed.allocations) for placed in self._placed]
        self._widths = [buffer.element.bytes for buffer in case.buffers]
        self.addresses = [
            mapped.address + placed.before * width
            for mapped, placed, width in zip(self._ranges, self._placed, self._widths, strict=True)
        ]
        self.folded = tuple(each.name for each, placed in zip(case.buffers, self._placed, strict=True) if placed.folded)
        self._references: dict[tuple[int, Part], int] = {}
        self._pattern = 0
        numbers = [*self._values.values(), *self.addresses]
        self._named = dict(zip([*self._values, *(buffer.name for buffer in case.buffers)], numbers, strict=True))
        self.inputs = struct.pack(f"{len(numbers)}q", *numbers)
        self.device_inputs, self._tally = zeroed(len(self.inputs) + 8), zeroed(16)
        host = ctypes.create_string_buffer(self.inputs)
        runtime.memcpy(self.device_inputs, ctypes.addressof(host), len(self.inputs), runtime.memcpyHostToDevice)

    def fill(self, pattern: int) -> None:
        """The guard bands get a byte pattern. Spare addresses get data, since they may be read."""
        self._pattern = pattern
        for number, placed in enumerate(self._placed):
            for part in (Part(-placed.before, placed.before), *([] if self._case.spare else [placed.after])):
                runtime.memset(self._address(number, part), pattern, part.length * self._widths[number])
            for part in (*placed.own, *placed.folded, *([placed.after] if self._case.spare else [])):
                self._run("fill", number, part)

    def damage(self, tolerance: float) -> tuple[Damage, ...]:
        found = []
        for number, (buffer, placed) in enumerate(zip(self._case.buffers, self._placed, strict=True)):
            missed, wrong = map(
                sum, zip(*(self._count("check", number, p, tolerance) for p in placed.own), strict=True)
            )
            before = sum(self._count("strays", number, Part(-placed.before, placed.before)))
            after = sum(self._count("check" if self._case.spare else "strays", number, placed.after))
            if missed or wrong or before or after:
                found.append(Damage(buffer.name, missed, wrong, before, after))
        return tuple(found)

    def keep_as_right(self, names: Sequence[str]) -> None:
        """From now on, compare these buffers with what they hold at present."""
        numbers = [number for number, buffer in enumerate(self._case.buffers) if buffer.name in names]
        sizes = {(n, part): part.length * self._widths[n] for n in numbers for part in self._placed[n].own}
        require(sum(placed.bytes for placed in self._placed) + sum(sizes.values()), self._room)
        for (number, part), size in sizes.items():
            self._ranges.append(copy := Range([(size + PAGE - size % PAGE, 1)]))
            runtime.memcpy(copy.address, self._address(number, part), size, runtime.memcpyDeviceToDevice)
            self._references[number, part] = copy.address

    def close(self) -> None:
        runtime.deviceSynchronize()
        for mapped in self._ranges:
            mapped.close()

    def _address(self, number: int, part: Part) -> int:
        return self.addresses[number] + part.first * self._widths[number]

    def _count(self, action: str, number: int, part: Part, tolerance: float = 0) -> tuple[int, ...]:
        runtime.memset(self._tally, 0, 16)
        self._run(action, number, part, tolerance)
        return struct.unpack("2Q", download(self._tally, 16))

    def _run(self, action: str, number: int, part: Part, tolerance: float = 0) -> None:
        suffix, ramp = checker(self._case, number)
        least, period, step = [self._named[word] if isinstance(word, str) else word for word in ramp]
        places = (self._address(number, part), self._references.get((number, part), 0), self.device_inputs, self._tally)
        # `Part` in checks.cuh.
        argument = struct.pack("4Q7qd", *places, *part, number, least, period, step, self._pattern, tolerance)
        launch(driver.moduleGetFunction(self._checks, f"{action}_{suffix}"), [4096], [256], [argument])
