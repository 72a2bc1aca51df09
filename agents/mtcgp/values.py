"""Scalars, vectors and matrices in compiled code, as runs of equal elements in raster order.

A game's screen has some thirty pixels to a run, and so has most of what is computed from it.
`plain.py` has the same operations on numpy's arrays, for exports.
"""

from typing import NamedTuple

import numpy as np

from ...core import Array, helper
from ...core.compiler.jit import routine, view

SCALAR, VECTOR, MATRIX = range(3)
GRAINS = 2.0**30
"""Sums count in whole grains, this many to 1. So they are exact, and the same in any order and grouping."""
MARGIN = 16
"""Things are not looked for in the outer sixteenths of an array, where a screen has its border and score."""
CURSOR = np.dtype([("scratch", np.int64), ("top", np.int64), ("hint", np.int64)])
"""Where scratch space begins, where it is free, and the run that was last copied."""


class Heap(NamedTuple):
    levels: Array
    """float32: each run's elements."""
    ends: Array
    """int32: the index after each run's last element."""
    cursor: Array


class Value(NamedTuple):
    heap: Heap
    first_level: int
    first_end: int
    runs: int
    rank: int
    rows: int
    columns: int
    """A vector is one row."""


@view
def levels_of(x: Value) -> Array:
    return x.heap.levels[x.first_level : x.first_level + x.runs]


@view
def ends_of(x: Value) -> Array:
    return x.heap.ends[x.first_end : x.first_end + x.runs]


@helper
def rank(x: Value) -> int:
    return x.rank


@helper
def size(x: Value) -> int:
    return x.rows * x.columns


@helper
def grains(number: float) -> np.int32:
    return np.int32(number * GRAINS)


@helper
def raised(deviation: float, order: int) -> float:
    """For the orders 2 to 4."""
    return deviation * deviation * (deviation if order > 2 else 1.0) * (deviation if order > 3 else 1.0)


@routine
def total(x: Value) -> float:
    levels, ends = levels_of(x), ends_of(x)
    summed = np.int64(grains(levels[0])) * ends[0]
    for run in range(1, x.runs):
        summed += np.int64(grains(levels[run])) * np.int32(ends[run] - ends[run - 1])
    return summed / GRAINS


@routine
def moment(x: Value, centre: float, gain: float, order: int) -> float:
    """The mean of ((element - centre) * gain) ** order. The gain must keep the terms within -1 and 1."""
    levels, ends = levels_of(x), ends_of(x)
    summed = np.int64(grains(raised((levels[0] - centre) * gain, order))) * ends[0]
    for run in range(1, x.runs):
        term = grains(raised((levels[run] - centre) * gain, order))
        summed += np.int64(term) * np.int32(ends[run] - ends[run - 1])
    return summed / GRAINS / size(x)


@routine
def extremes(x: Value) -> tuple[float, float]:
    low = high = levels_of(x)[0]
    for level in levels_of(x):
        low, high = min(low, level), max(high, level)
    return np.float64(low), np.float64(high)


@routine
def element(x: Value, index: int) -> float:
    ends, run = ends_of(x), 0
    for other in range(x.runs):
        run += ends[other] <= index
    return np.float64(levels_of(x)[run])


@helper
def from_middle(places: int, count: int, length: int) -> float:
    """The mean of `count` indices that add up to `places`, on a scale from -1 to 1."""
    return (2 * places + count) / (count * length) - 1.0


@routine
def peak(x: Value, sign: float) -> tuple[float, float]:
    """How far across and down the largest elements of `sign * x` lie on average, inside the margin."""
    levels, ends, top, side = levels_of(x), ends_of(x), x.rows // MARGIN, x.columns // MARGIN
    highest, count, columns, rows, run = -np.inf, 0, 0, 0, np.uint64(0)
    for row in range(top, x.rows - top):
        origin, start = row * x.columns, side
        while start < x.columns - side:
            while ends[run] <= origin + start:
                run += np.uint64(1)
            level, stop = sign * levels[run], min(ends[run] - origin, x.columns - side)
            if level > highest:
                highest, count, columns, rows = level, 0, 0, 0
            if level == highest:
                count, rows = count + stop - start, rows + row * (stop - start)
                columns += (start + stop - 1) * (stop - start) // 2
            start = stop
    return from_middle(columns, count, x.columns), from_middle(rows, count, x.rows)
