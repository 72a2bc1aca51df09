"""A specialised module, and loading one that was compiled for this CPU."""

import ctypes
from functools import cache
from itertools import count
from typing import Any, NamedTuple

import llvmlite.binding as llvm
import numpy as np
from numba.core.compiler_lock import global_compiler_lock

from .entry import ALIGNMENT, ENTRY
from .jit import Array

_library_numbers = count()


class Module(NamedTuple):
    code: bytes
    """An object file for a CPU, or PTX."""
    imports: list[str]
    state_size: int
    workspace_size: int
    workspace_values: list[tuple[int, bytes]]
    """See `entry.Entry`."""

    def allocate_workspace(self) -> Array:
        """One thread's private arrays, in their initial state, on cache lines of their own."""
        raw = np.zeros(self.workspace_size + 4 * ALIGNMENT, np.uint8)
        workspace = raw[-raw.ctypes.data % (2 * ALIGNMENT) :][: self.workspace_size]
        for offset, values in self.workspace_values:
            workspace[offset : offset + len(values)] = np.frombuffer(values, np.uint8)
        return workspace


@cache
def _get_jit() -> Any:
    # The default linker maps each section by itself, and aborts if two land more than 2 GB apart.
    return llvm.create_lljit_compiler(use_jit_link=True)


class CpuFunction:
    """A module's entry function. `call(address)` takes the address of its words, and releases the GIL."""

    def __init__(self, module: Module) -> None:
        builder = llvm.JITLibraryBuilder().add_object_img(module.code).add_current_process()
        with global_compiler_lock:
            for name in module.imports:
                if address := llvm.address_of_symbol(name):
                    builder.import_symbol(name, address)
            self._library = builder.export_symbol(ENTRY).link(_get_jit(), f"module{next(_library_numbers)}")
        self.call = ctypes.CFUNCTYPE(None, ctypes.c_void_p)(self._library[ENTRY])
