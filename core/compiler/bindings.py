"""How a specialised module gets each argument of its kernel.

Arguments are nested tuples, whose leaves are numbers and arrays. Each leaf has a `Binding`. The module's
parameters are 64-bit words: `HEADER_WORDS` of them, then those of each leaf in order.
"""

import struct
from collections.abc import Iterable, Iterator
from enum import Enum, auto
from typing import Any

import numpy as np

from .jit import Array

THREAD_COUNT, STATUS, WORKSPACE = range(3)
HEADER_WORDS = 3
"""The number of threads, the address of the int64 status, and the address of the workspace."""
RAISED = -1
"""The status after a kernel raised an exception. Otherwise it is 1 if the kernel returned True."""


class Binding(Enum):
    CONSTANT = auto()
    """Compiled into the module. A kernel's function pointer becomes a direct call."""
    SCALAR = auto()
    """One word: a float64 for any float, and otherwise an int64."""
    FIXED_ARRAY = auto()
    """One word, the address. The shape is compiled in."""
    ARRAY = auto()
    """The address, then one word for each axis."""
    PRIVATE = auto()
    """An array that each thread has a copy of, which starts with the example's values."""
    THREAD_INDEX = auto()


class UnsupportedError(Exception):
    """These kernels cannot be specialised for the target. The message names the cause."""


def flatten(tree: Any) -> list[Any]:
    """The leaves of nested tuples, depth first."""
    leaves = []
    for item in tree:
        if isinstance(item, tuple):
            leaves += flatten(item)
        else:
            leaves.append(item)
    return leaves


def unflatten(tree: Any, leaves: Iterator[Any]) -> Any:
    """Nested tuples like `tree`, with the next of `leaves` in the position of each leaf."""
    if not isinstance(tree, tuple):
        return next(leaves)
    return getattr(type(tree), "_make", tuple)([unflatten(item, leaves) for item in tree])


def get_order(array: Array) -> Any:
    """The memory order in which a module expects the array. It is numba's, unless that is strided."""
    return "F" if array.flags.f_contiguous and not array.flags.c_contiguous else "C"


def make_contiguous(array: Array) -> Array:
    return array if array.flags.forc else np.ascontiguousarray(array)


def encode_scalar(value: Any) -> int:
    if isinstance(value, float | np.floating):
        return struct.unpack("Q", struct.pack("d", value))[0]
    return int(value) % 2**64


def encode_leaves(leaves: Iterable[tuple[Binding, Any]]) -> list[int]:
    """The words of run-time leaves. Each array is contiguous, and a numpy array or a device's."""
    words = []
    for binding, leaf in leaves:
        if binding is Binding.SCALAR:
            words.append(leaf % 2**64 if type(leaf) is int else encode_scalar(leaf))
        else:
            words.append(leaf.ctypes.data if isinstance(leaf, np.ndarray) else leaf.address)
            if binding is Binding.ARRAY:
                words += leaf.shape
    return words
