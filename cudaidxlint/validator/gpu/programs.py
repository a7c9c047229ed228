"""Start a compiled kernel or launcher on a case's buffers."""

from __future__ import annotations

import ctypes
import struct

from cupy.cuda import driver, runtime

from cudaidxlint.validator.arithmetic import evaluate
from cudaidxlint.validator.case import Case, Kernel
from cudaidxlint.validator.compile.harness import SLOT
from cudaidxlint.validator.compile.products import Library, Module
from cudaidxlint.validator.gpu.buffers import Buffers, download, launch, zeroed
from cudaidxlint.validator.observation import Observation

_CALL = struct.Struct("2Q2i256s")
"""`Call` in launches.cuh."""


class KernelProgram:
    def __init__(self, built: Module, case: Case, size: str, buffers: Buffers, *, watched: bool) -> None:
        kernel, values = case.entry, case.sizes[size]
        assert isinstance(kernel, Kernel)
        self._grid = [evaluate(extent, values) for extent in kernel.grid]
        self._block = [evaluate(extent, values) for extent in kernel.block]
        self._shared = evaluate(kernel.shared, values)

        module = driver.moduleLoadData(built.cubin)
        plain = driver.moduleGetFunction(module, built.symbol)
        self._registers = driver.funcGetAttribute(driver.CU_FUNC_ATTRIBUTE_NUM_REGS, plain)
        self._stopped = 0
        if watched and built.watched:
            module = driver.moduleLoadData(built.watched)
            self._stopped = driver.moduleGetGlobal(module, "cudaidxlint_stopped")
        self._function = driver.moduleGetFunction(module, built.symbol)
        if self._shared < 0:
            most = runtime.deviceGetAttribute(runtime.cudaDevAttrMaxSharedMemoryPerBlockOptin, 0)
            self._shared = most - driver.funcGetAttribute(driver.CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES, self._function)
        driver.funcSetAttribute(self._function, driver.CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES, self._shared)

        slots = zeroed(SLOT * (len(kernel.arguments) + 1))
        pack = driver.moduleGetFunction(module, built.pack)
        launch(pack, [1], [1], [struct.pack("Q", buffers.device_inputs), struct.pack("Q", slots)])
        self._arguments = [download(slots + SLOT * number, SLOT) for number in range(len(kernel.arguments))]

    def start(self) -> None:
        launch(self._function, self._grid, self._block, self._arguments, self._shared)

    def outcome(self) -> Observation:
        return Observation(stopped=bool(self._stopped) and any(download(self._stopped, 4)), registers=self._registers)


class LauncherProgram:
    def __init__(self, built: Library, buffers: Buffers) -> None:
        self._function = ctypes.CDLL(built.path).cudaidxlint_call
        self._inputs = buffers.inputs
        self._registers = built.registers
        self._call = ctypes.create_string_buffer(_CALL.size)

    def start(self) -> None:
        self._function(self._inputs, self._call)

    def outcome(self) -> Observation:
        launches, widest_axis, threw, error, text = _CALL.unpack(self._call.raw)
        message = text.partition(b"\0")[0].decode(errors="replace")
        seen = Observation(widest_axis=widest_axis, registers=self._registers)
        if error:
            return seen._replace(failure=f"launch failed: {message}")
        if threw and launches:
            return seen._replace(failure=f"threw after a launch: {message}")
        return seen._replace(refusal=message if threw else None)
