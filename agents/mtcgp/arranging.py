"""Arrays made from the elements of others. Results lie in scratch space, which lasts for one node."""

import numpy as np

from ...core import helper
from ...core.compiler.jit import routine
from ...core.simd import WIDTH
from .values import MATRIX, VECTOR, Heap, Value, ends_of, levels_of, size

SCRATCH_ARRAYS = 4
"""The most that one node builds: two cropped arrays, and the two aligned."""


@helper
def _emit(heap: Heap, level: float, end: int) -> None:
    heap.levels[heap.cursor[0].top], heap.ends[heap.cursor[0].top] = level, end
    heap.cursor[0].top += 1


@helper
def _built(heap: Heap, first: int, rank: int, rows: int, columns: int) -> Value:
    """All that was emitted since the top was at `first`."""
    return Value(heap, first, first, heap.cursor[0].top - first, rank, rows, columns)


@routine
def _copy(x: Value, start: int, stop: int, at: int) -> None:
    """Emit the elements from `start` to before `stop`, as the result's from `at` on."""
    levels, ends, run = levels_of(x), ends_of(x), min(x.heap.cursor[0].hint, x.runs - 1)
    if start < stop:
        while run > 0 and ends[run - 1] > start:
            run -= 1
        while ends[run] <= start:
            run += 1
        top = x.heap.cursor[0].top
        new_levels, new_ends, count = x.heap.levels[top:], x.heap.ends[top:], np.uint64(0)
        for run in range(run, x.runs):  # noqa: B020 - it goes on from there
            new_levels[count], new_ends[count] = levels[run], min(ends[run], stop) - start + at
            count += np.uint64(1)
            if ends[run] >= stop:
                break
        x.heap.cursor[0].top, x.heap.cursor[0].hint = top + np.int64(count), run


@helper
def part(x: Value, start: int, stop: int) -> Value:
    """A vector of the elements from `start` to before `stop`."""
    first, x.heap.cursor[0].hint = x.heap.cursor[0].top, 0
    _copy(x, start, stop, np.int64(0))
    return _built(x.heap, first, VECTOR, 1, stop - start)


@helper
def flattened(x: Value) -> Value:
    return Value(x.heap, x.first_level, x.first_end, x.runs, VECTOR, 1, size(x))


@helper
def full(like: Value, level: float) -> Value:
    _emit(like.heap, level, size(like))
    return _built(like.heap, like.heap.cursor[0].top - 1, like.rank, like.rows, like.columns)


@routine
def joined(x: Value, y: Value) -> Value:
    first = part(x, 0, size(x)).first_level
    _copy(y, np.int64(0), size(y), size(x))
    return _built(x.heap, first, VECTOR, 1, size(x) + size(y))


@routine
def flipped(x: Value) -> Value:
    levels, ends, first = levels_of(x), ends_of(x), x.heap.cursor[0].top
    for run in range(x.runs - 1, -1, -1):
        _emit(x.heap, levels[run], size(x) - (ends[run - 1] if run else 0))
    return _built(x.heap, first, VECTOR, 1, size(x))


@routine
def changes(x: Value) -> Value:
    """Each element but the first, less the one before it."""
    levels, ends, first, done = levels_of(x), ends_of(x), x.heap.cursor[0].top, 0
    for run in range(x.runs):
        if ends[run] - 1 > done:
            _emit(x.heap, 0.0, ends[run] - 1)
        done = ends[run]
        if run + 1 < x.runs:
            _emit(x.heap, levels[run + 1] - levels[run], done)
    return _built(x.heap, first, VECTOR, 1, size(x) - 1)


@routine
def rolled(x: Value, places: int) -> Value:
    """Each row shifted to the right, in a circle."""
    first, moved = x.heap.cursor[0].top, places % x.columns
    for start in range(0, size(x), x.columns):
        cut = start + x.columns - moved
        _copy(x, cut, cut + moved, start)
        _copy(x, start, cut, start + moved)
    return _built(x.heap, first, x.rank, x.rows, x.columns)


@routine
def transposed(x: Value) -> Value:
    if min(x.rows, x.columns, x.runs) == 1:
        return Value(x.heap, x.first_level, x.first_end, x.runs, MATRIX, x.columns, x.rows)
    levels, ends, dense, start = levels_of(x), ends_of(x), x.heap.levels[x.heap.cursor[0].top :], 0
    for run in range(x.runs):
        dense[start : ends[run]], start = levels[run], ends[run]
    x.heap.cursor[0].top += size(x)
    first, level = x.heap.cursor[0].top, dense[0]
    for column in range(x.columns):
        downwards = dense[column :: x.columns]
        for row in range(x.rows):
            if downwards[row] != level:
                _emit(x.heap, level, column * x.rows + row)
                level = downwards[row]
    _emit(x.heap, level, size(x))
    return _built(x.heap, first, MATRIX, x.columns, x.rows)


@routine
def cropped(x: Value, other: Value) -> Value:
    """The part of one array that pairs with another, element by element."""
    rows, columns, first = min(x.rows, other.rows), min(x.columns, other.columns), x.heap.cursor[0].top
    if (rows, columns) == (x.rows, x.columns):
        return Value(x.heap, x.first_level, x.first_end, x.runs, min(x.rank, other.rank), rows, columns)
    for row in range(rows):
        _copy(x, row * x.columns, row * x.columns + columns, row * columns)
    return _built(x.heap, first, min(x.rank, other.rank), rows, columns)


@routine
def aligned(x: Value, y: Value) -> tuple[Value, Value]:
    """Two arrays of one shape, cut into the same runs."""
    heap, x_ends, y_ends, differ = x.heap, ends_of(x), ends_of(y), x.runs != y.runs
    for run in range(0 if differ else x.runs):
        differ |= x_ends[run] != y_ends[run]
    if not differ:
        return x, y
    first = heap.cursor[0].top
    second = first + min(x.runs + y.runs, size(x)) + WIDTH
    x_levels, y_levels, runs, x_run, y_run = levels_of(x), levels_of(y), 0, np.uint64(0), np.uint64(0)
    while x_run < np.uint64(x.runs):
        x_end, y_end = x_ends[x_run], y_ends[y_run]
        heap.levels[first + runs], heap.levels[second + runs] = x_levels[x_run], y_levels[y_run]
        heap.ends[first + runs] = min(x_end, y_end)
        runs, x_run, y_run = runs + 1, x_run + np.uint64(x_end <= y_end), y_run + np.uint64(y_end <= x_end)
    heap.cursor[0].top = second + runs
    shape = x.rank, x.rows, x.columns
    return Value(heap, first, first, runs, *shape), Value(heap, second, first, runs, *shape)
