"""Short vectors for kernels: `WIDTH` floats that arithmetic and comparisons treat element by element.

A vector usually holds one value from each of a group of lanes. No operation is fused or reordered, so every
processor gives the same bits. Where a vector meets a number, the number takes the vector's type. `where`,
`floor` and the like also take plain numbers, so one formula can serve both.

`WIDTH` is 8 for a user's kernels, always. The package's own kernels are also compiled at 1 for a GPU and at
16 for AVX-512, so their results must not depend on it; `core.simd8` has vectors for those that need 8.
"""

from typing import Any

from .compiler import vectors
from .compiler.target import WIDTH
from .compiler.vectors import any_of, floor, magnitude, power_of_two, smallest, sqrt, where

__all__ = [
    "WIDTH",
    "Vector",
    "any_of",
    "as_float32",
    "as_float64",
    "filled",
    "floor",
    "load",
    "magnitude",
    "padded",
    "positions",
    "power_of_two",
    "smallest",
    "sqrt",
    "store",
    "where",
]

type Vector = Any

load = vectors.make_load(WIDTH)
"""`load(row, start)` is `row[start : start + WIDTH]` of a contiguous row of floats or bools."""
store = vectors.make_store(WIDTH)
"""`store(row, start, value)` is `row[start : start + WIDTH] = value`, rounded to the row's type."""
filled = vectors.make_filled(WIDTH)
"""`filled(like, number)` is a vector of one number, with the element type of the array or vector `like`."""
positions = vectors.make_positions(WIDTH)
"""`positions(like)` is the vector 0, 1, 2, ..., with the element type of the array or vector `like`."""
as_float32 = vectors.make_conversion("float32", WIDTH)
as_float64 = vectors.make_conversion("float64", WIDTH)


def padded(size: int) -> int:
    """`size` rounded up to a multiple of `WIDTH`."""
    return -(-size // WIDTH) * WIDTH
