"""Edits to LLVM IR that make the NVPTX back end's code exact, safe and fast.

Each takes a module's text and returns the new text, since llvmlite cannot edit instructions.
"""

import math
import re
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils

from .jit import compile_kernel, kernel

TRIPLE = "nvptx64-nvidia-cuda"
INEXACT_INTRINSIC = re.compile(r"llvm\.(a?(?:sin|cos|tan)h?|atan2|sincos|exp\d*|log\d*|pow)\.")
LARGE_MEMSET = re.compile(
    r"@llvm\.memset\.p0\.i64\(ptr [^%,]*align (?P<alignment>\d+) [^%,]*(?P<pointer>%[^,]+), "
    r"i8 0, i64 (?P<size>\d{3,}), i1 false\)"
)


@kernel
def compute_remainder(dividend: float, divisor: float) -> float:
    """C's `fmod`. Each subtraction is exact, since it at least halves the remainder."""
    remainder, modulus = abs(dividend), abs(divisor)
    if not (remainder < math.inf and modulus > 0.0):
        return math.nan
    while remainder >= modulus:
        multiple = modulus
        while 2.0 * multiple <= remainder:
            multiple *= 2.0
        remainder -= multiple
    return math.copysign(remainder, dividend)


def define_remainders() -> tuple[ir.Module, Any]:
    """The functions that `replace_remainders` calls, and the compile result that those call."""
    module, compiled = ir.Module(), compile_kernel(compute_remainder, (0.0, 0.0))
    context, pair = compiled.target_context, (types.float64, types.float64)
    callee_type = context.call_conv.get_function_type(types.float64, pair)
    callee = ir.Function(module, callee_type, compiled.fndesc.llvm_func_name)
    for number in (types.float32, types.float64):
        value_type = context.get_value_type(number)
        function = ir.Function(
            module, ir.FunctionType(value_type, [value_type] * 2), f"remainder_{value_type}"
        )
        builder = ir.IRBuilder(function.append_basic_block())
        operands = [context.cast(builder, operand, number, types.float64) for operand in function.args]
        _, result = context.call_conv.call_function(builder, callee, types.float64, pair, operands)
        builder.ret(context.cast(builder, result, types.float64, number))
    return module, compiled


def replace_remainders(text: str) -> str:
    """The GPU's `frem` divides and truncates, which is not exact."""
    return re.sub(r"= frem (\w+) ([^,]+), ([^,\n]+)", r"= call \1 @remainder_\1(\1 \2, \1 \3)", text)


def is_misaligned(dtype: np.dtype[Any], offset: int = 0) -> bool:
    """Whether a packed record holds an array off its natural boundary, where numba assumes it to be."""
    for field, field_offset, *_ in (dtype.fields or {}).values():
        start = math.gcd(offset, field_offset, dtype.itemsize)
        if (field.shape and start % field.base.alignment) or is_misaligned(field.base, start):
            return True
    return False


def forget_alignment(text: str) -> str:
    """A GPU faults on a misaligned access. LLVM infers again the alignments that it can prove."""
    return re.sub(r"^(\s+(?:store|\S+ = load) (?!atomic).*, align )\d+", r"\g<1>1", text, flags=re.MULTILINE)


def define_zero_words() -> ir.Module:
    """The function that `widen_memsets` calls."""
    module, word = ir.Module(), ir.IntType(32)
    signature = ir.FunctionType(ir.VoidType(), [word.as_pointer(), ir.IntType(64)])
    function = ir.Function(module, signature, "zero_words")
    builder = ir.IRBuilder(function.append_basic_block())
    with cgutils.for_range(builder, function.args[1]) as loop:
        builder.store(word(0), builder.gep(function.args[0], [loop.index]))
    builder.ret_void()
    return module


def widen_memsets(text: str) -> str:
    """The back end zeroes a large block one byte at a time."""

    def replace_call(match: re.Match[str]) -> str:
        word_count, rest = divmod(int(match["size"]), 4)
        is_aligned = int(match["alignment"]) >= 4 and not rest
        return f"@zero_words(ptr {match['pointer']}, i64 {word_count})" if is_aligned else match[0]

    return LARGE_MEMSET.sub(replace_call, text)
