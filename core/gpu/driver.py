"""The calls to the CUDA driver. The driver compiles PTX itself, so no toolkit is needed."""

import ctypes
from functools import cache
from importlib import import_module
from typing import Any

import numpy as np

from ..compiler.entry import ENTRY
from ..compiler.jit import Array
from ..compiler.target import Target, get_cuda_target
from ..errors import InputError
from ..extras import require_extra

MIN_COMPUTE_CAPABILITY = (7, 0)
WARP_SIZE = 32


class DeviceError(OSError):
    """A call to the CUDA driver failed."""


class DeviceMemoryError(DeviceError):
    """The GPU has too little free memory. Unlike other errors, this leaves it usable."""


class Gpu:
    """The first GPU that `CUDA_VISIBLE_DEVICES` leaves, in the primary context, which torch and JAX share."""

    target: Target = get_cuda_target()

    def __init__(self) -> None:
        require_extra("gpu", "cuda.bindings", "The device cuda")
        self._driver: Any = import_module("cuda.bindings.driver")
        try:
            self._call("cuInit", 0)
            self._device = self._call("cuDeviceGet", 0)
            self._context = self._call("cuDevicePrimaryCtxRetain", self._device)
        except (RuntimeError, DeviceError) as error:  # The bindings raise the first if there is no libcuda.
            cause = str(error).partition("\n")[0]
            raise InputError(f"the device cuda needs an NVIDIA GPU and its driver: {cause:.200}") from None
        self.name: str = self._call("cuDeviceGetName", 128, self._device).partition(b"\0")[0].decode()
        capability = tuple(self._get_attribute(f"COMPUTE_CAPABILITY_{part}") for part in ("MAJOR", "MINOR"))
        if capability < MIN_COMPUTE_CAPABILITY:
            raise InputError(
                f"{self.name} has compute capability {capability[0]}.{capability[1]}; expected 7.0 or higher"
            )
        self._multiprocessor_count = self._get_attribute("MULTIPROCESSOR_COUNT")

    def _call(self, name: str, *arguments: Any) -> Any:
        status, *results = getattr(self._driver, name)(*arguments)
        if status:
            error = DeviceMemoryError if status.name == "CUDA_ERROR_OUT_OF_MEMORY" else DeviceError
            raise error(f"{name} returned {status.name}")
        return results[0] if results else None

    def _get_attribute(self, name: str) -> int:
        attribute = getattr(self._driver.CUdevice_attribute, f"CU_DEVICE_ATTRIBUTE_{name}")
        return self._call("cuDeviceGetAttribute", attribute, self._device)

    def bind_thread(self) -> None:
        """Each thread must call this before any other method."""
        self._call("cuCtxSetCurrent", self._context)

    def load_function(self, code: bytes) -> Any:
        ptx = np.frombuffer(code + b"\0", np.uint8)
        return self._call(
            "cuModuleGetFunction", self._call("cuModuleLoadData", ptx.ctypes.data), ENTRY.encode()
        )

    def get_free_bytes(self) -> int:
        return self._call("cuMemGetInfo")

    def allocate(self, byte_count: int) -> int:
        return int(self._call("cuMemAlloc", byte_count))

    def free(self, address: int) -> None:
        self._call("cuMemFree", address)

    def allocate_pinned(self, word_count: int) -> Array:
        """int64 words in host memory that the GPU copies to and from without blocking the host."""
        address = int(self._call("cuMemAllocHost", 8 * word_count))
        return np.frombuffer((ctypes.c_int64 * word_count).from_address(address), np.int64)

    def free_pinned(self, words: Array) -> None:
        self._call("cuMemFreeHost", words.ctypes.data)

    def create_stream(self) -> Any:
        return self._call("cuStreamCreate", self._driver.CUstream_flags.CU_STREAM_NON_BLOCKING.value)

    def destroy_stream(self, stream: Any) -> None:
        self._call("cuStreamDestroy", stream)

    def copy(self, destination: int, source: int, byte_count: int, stream: Any) -> None:
        """Either address may be the host's or the device's."""
        self._call("cuMemcpyAsync", destination, source, byte_count, stream)

    def launch(self, function: Any, words: Array, stream: Any) -> None:
        """`words` are the entry function's parameters, of which the first is the number of threads."""
        thread_count = int(words[0])
        # Small blocks spread a small launch over all multiprocessors, and free their slots early.
        block_size = WARP_SIZE * (1 if thread_count < 512 * self._multiprocessor_count else 4)
        addresses = np.arange(words.ctypes.data, words.ctypes.data + words.nbytes, 8, dtype=np.uint64)
        shape = -(-thread_count // block_size), 1, 1, block_size, 1, 1
        self._call("cuLaunchKernel", function, *shape, 0, stream, addresses.ctypes.data, 0)

    def is_idle(self, stream: Any) -> bool:
        if self._driver.cuStreamQuery(stream)[0].name == "CUDA_ERROR_NOT_READY":
            return False
        self.synchronize(stream)
        return True

    def synchronize(self, stream: Any) -> None:
        self._call("cuStreamSynchronize", stream)


@cache
def get_gpu() -> Gpu:
    """Raises `InputError` with the cause if there is none."""
    return Gpu()
