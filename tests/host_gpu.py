"""A replacement for the CUDA driver that runs the GPU's width-1 modules on the CPU.

Streams are asynchronous, fresh memory holds garbage, and every copy is checked against the allocations.
"""

import ctypes
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np

from evolarium.core.compiler.module import CpuFunction, Module
from evolarium.core.compiler.target import get_cpu_target
from evolarium.core.gpu.driver import DeviceError, DeviceMemoryError


class HostStream(ThreadPoolExecutor):
    def __init__(self):
        super().__init__(1)
        self.last = self.submit(int)

    def enqueue(self, function, *arguments):
        self.last = self.submit(function, *arguments)


class HostGpu:
    name, target = "host", get_cpu_target()._replace(width=1)

    def __init__(self):
        self.memory_limit, self.max_launches = 2**30, float("inf")
        self.allocations, self.pinned, self.thread_counts, self.launching_threads = {}, {}, [], set()
        self.uploaded_bytes = 0

    def bind_thread(self):
        pass

    def load_function(self, code):
        return CpuFunction(Module(code, [], 0, 0, []))

    def get_free_bytes(self):
        return 2**30

    def allocate(self, byte_count):
        if sum(map(len, list(self.allocations.values()))) + byte_count > self.memory_limit:
            raise DeviceMemoryError("cuMemAlloc returned CUDA_ERROR_OUT_OF_MEMORY")
        raw = np.full(byte_count + 256, 0xA5, np.uint8)
        block = raw[-raw.ctypes.data % 256 :][:byte_count]
        self.allocations[block.ctypes.data] = block
        return block.ctypes.data

    def free(self, address):
        del self.allocations[address]

    def allocate_pinned(self, word_count):
        words = np.full(word_count, -7, np.int64)
        self.pinned[words.ctypes.data] = words
        return words

    def free_pinned(self, words):
        del self.pinned[words.ctypes.data]

    def create_stream(self):
        return HostStream()

    def destroy_stream(self, stream):
        stream.shutdown()

    def _is_known(self, address, byte_count):
        for start, block in (self.allocations | self.pinned).items():
            if start <= address < start + block.nbytes:
                assert address + byte_count <= start + block.nbytes
                return True
        return False

    def copy(self, destination, source, byte_count, stream):
        is_download = not self._is_known(destination, byte_count)
        if not self._is_known(source, byte_count):  # The driver stages pageable memory before it returns.
            assert not is_download
            source = ctypes.string_at(source, byte_count)
            self.uploaded_bytes += byte_count
        stream.enqueue(ctypes.memmove, destination, source, byte_count)
        if is_download:
            self.synchronize(stream)

    def launch(self, function, words, stream):
        if len(self.thread_counts) >= self.max_launches:
            raise DeviceError("cuLaunchKernel returned CUDA_ERROR_ILLEGAL_ADDRESS")
        self.thread_counts.append(int(words[0]))
        self.launching_threads.add(threading.get_ident())
        stream.enqueue(lambda words: function.call(words.ctypes.data), words.copy())

    def is_idle(self, stream):
        return stream.last.done()

    def synchronize(self, stream):
        stream.last.result()
