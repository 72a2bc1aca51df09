"""The targets that a specialised module is compiled for."""

import os
from functools import cache
from typing import Any, Literal, NamedTuple

import llvmlite.binding as llvm
from numba.core.registry import cpu_target

GENERIC_WIDTH = 8
"""The SIMD width of the generic kernels, and so of every process but a compiling child."""
WIDTH_VARIABLE = "EVOLARIUM_SIMD_WIDTH"
WIDTH = int(os.environ.get(WIDTH_VARIABLE, GENERIC_WIDTH))
"""The SIMD width of this process."""


class Target(NamedTuple):
    kind: Literal["cpu", "cuda"]
    processor: str
    """LLVM's name for it, such as `znver3` or `sm_90`."""
    features: str
    width: int


@cache
def get_cpu_target() -> Target:
    """The processor that numba compiles for, with vectors that fill its registers."""
    context: Any = cpu_target.target_context
    _, processor, features = context.codegen().magic_tuple()
    return Target("cpu", processor, features, 16 if "+avx512f" in features.split(",") else GENERIC_WIDTH)


def get_cuda_target() -> Target:
    """The driver compiles this PTX for any GPU of compute capability 7.0 or higher."""
    return Target("cuda", "sm_70", "+ptx70", 1)


def get_host_cpu_name() -> str:
    return llvm.get_host_cpu_name()
