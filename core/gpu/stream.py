"""A CUDA stream with its device buffers, which stay allocated from one generation to the next."""

import math
import time
from collections.abc import Hashable
from contextlib import suppress
from threading import Event
from typing import Any, NamedTuple

import numpy as np

from ..compiler.bindings import RAISED, Binding, encode_leaves
from ..compiler.jit import Array
from ..compiler.module import Module
from ..polling import wait_for_change
from ..rollout import Stopped
from .driver import DeviceError, Gpu

STATUS, DONE, STOP = range(3)
"""Indices of the control words. `DONE` is 1 on the device, so its copy shows that earlier work is done."""
CONTROL_WORDS = 3
SPIN_SECONDS = 0.02
"""A longer wait sleeps, for a fiftieth of its length so far at a time."""
MAX_SLEEP_SECONDS = 0.02


class DeviceArray(NamedTuple):
    address: int
    shape: tuple[int, ...]


class Stream:
    """Use one per thread. A buffer is named by a key, and is overwritten by the next use of that key."""

    def __init__(self, gpu: Gpu) -> None:
        gpu.bind_thread()
        self.gpu, self._stream, self._stop_stream = gpu, gpu.create_stream(), gpu.create_stream()
        self._buffers: dict[Hashable, tuple[int, int]] = {}
        self._resident: dict[Hashable, tuple[Array, DeviceArray]] = {}
        self._control = gpu.allocate_pinned(CONTROL_WORDS)
        self._host_control, self._device_control = self._control.ctypes.data, gpu.allocate(8 * CONTROL_WORDS)
        self.stop_address = self._device_control + 8 * STOP
        self._is_clean = False

    def begin(self) -> None:
        """Call it before each sequence of work that ends with `wait`."""
        self.gpu.bind_thread()
        if not self._is_clean:
            for stream in (self._stream, self._stop_stream):
                self.gpu.synchronize(stream)
            self._control[:] = 0, 1, 0
            self.gpu.copy(self._device_control, self._host_control, 8 * CONTROL_WORDS, self._stream)
            self.gpu.synchronize(self._stream)
        self._is_clean = False

    def allocate(self, key: Hashable, shape: tuple[int, ...], itemsize: int) -> DeviceArray:
        address, capacity = self._buffers.get(key, (0, 0))
        if (byte_count := max(1, math.prod(shape) * itemsize)) > capacity:
            if self._buffers.pop(key, None):
                self.gpu.free(address)
            # Programs grow a little at a time, and freeing waits for the whole device.
            capacity = byte_count + min(byte_count // 2, 2**24)
            address = self.gpu.allocate(capacity)
            self._buffers[key] = address, capacity
        return DeviceArray(address, shape)

    def upload(self, key: Hashable, array: Array, is_constant: bool = False) -> DeviceArray:
        """`array` is contiguous. A constant one is copied only once."""
        if (resident := self._resident.get(key)) and resident[0] is array:
            return resident[1]
        self._resident.pop(key, None)
        result = self.allocate(key, array.shape, array.itemsize)
        if array.size:
            self.gpu.copy(result.address, array.ctypes.data, array.nbytes, self._stream)
        if is_constant:
            self._resident[key] = array, result
        return result

    def download(self, source: DeviceArray, destination: Array) -> None:
        """`destination` is contiguous."""
        self.gpu.copy(destination.ctypes.data, source.address, destination.nbytes, self._stream)
        self.gpu.synchronize(self._stream)

    def launch(
        self, function: Any, module: Module, thread_count: int, leaves: list[tuple[Binding, Any]]
    ) -> None:
        workspace = self._initialize_workspace(module, thread_count)
        header = thread_count, self._device_control + 8 * STATUS, workspace
        self.gpu.launch(function, np.array([*header, *encode_leaves(leaves)], np.uint64), self._stream)

    def _initialize_workspace(self, module: Module, thread_count: int) -> int:
        """For every launch: stack arrays start afresh, and a `reset` may clear only what they list."""
        if not (size := module.workspace_size):
            return 0
        self.allocate("workspace", (thread_count,), size)
        address, filled = self.upload("workspace", module.allocate_workspace()).address, 1
        while filled < thread_count:
            count = min(filled, thread_count - filled)
            self.gpu.copy(address + filled * size, address, count * size, self._stream)
            filled += count
        return address

    def wait(self, stop: Event) -> bool:
        """Wait for the launched kernels. False if one raised an exception."""
        self._control[DONE], began, done = 0, time.perf_counter(), self._control[DONE:]
        self.gpu.copy(self._host_control, self._device_control, 8 * (DONE + 1), self._stream)
        try:
            while not wait_for_change(done, 0) and not self.gpu.is_idle(self._stream):
                while (elapsed := time.perf_counter() - began) > SPIN_SECONDS:
                    if stop.is_set() or self.gpu.is_idle(self._stream):
                        break
                    time.sleep(min(elapsed / 50, MAX_SLEEP_SECONDS))
                if stop.is_set():
                    raise Stopped
        except Stopped, KeyboardInterrupt, SystemExit:
            self._control[STOP] = 1
            self.gpu.copy(self.stop_address, self._host_control + 8 * STOP, 8, self._stop_stream)
            raise
        self.gpu.synchronize(self._stream)
        self._is_clean = self._control[STATUS] != RAISED
        return self._is_clean

    def close(self) -> None:
        with suppress(DeviceError):  # After a fault, every call fails and the memory is gone already.
            self.gpu.bind_thread()
            for stream in (self._stream, self._stop_stream):
                self.gpu.synchronize(stream)
                self.gpu.destroy_stream(stream)
            for address in (self._device_control, *(address for address, _ in self._buffers.values())):
                self.gpu.free(address)
            self.gpu.free_pinned(self._control)
