"""Weighted sums for a group of lanes at once, each lane with weights of its own.

A group's weights are one flat array. For each bundle of `BUNDLE` targets it holds, source by source, one
vector per target. A bundle's sums are independent chains of additions, which the CPU overlaps.
"""

from ..core import Array, helper
from ..core.simd import WIDTH, load, store

BUNDLE = 4
STRIDE = BUNDLE * WIDTH
"""The distance from one source's weight to the next one's."""


def bundled(targets: int) -> int:
    """The next whole number of bundles' worth."""
    return -(-targets // BUNDLE) * BUNDLE


@helper
def first_weight(target: int, max_sources: int, lane: int) -> int:
    """Where a lane's weight from source 0 to this target is, in its group's weights."""
    return target // BUNDLE * max_sources * STRIDE + target % BUNDLE * WIDTH + lane % WIDTH


@helper
def weighted_sums(
    weights: Array, max_sources: int, values: Array, sources: int, starts: Array, sums: Array, targets: int
) -> None:
    """sum = start + each source's value, weighted. `values`, `starts` and `sums` are rows of vectors."""
    for target in range(0, targets, BUNDLE):
        place, at = target * WIDTH, target * max_sources * WIDTH
        a, b = load(starts, place), load(starts, place + WIDTH)
        c, d = load(starts, place + 2 * WIDTH), load(starts, place + 3 * WIDTH)
        is_full = targets - target > 2  # The compiler makes a loop for each case.
        for source in range(sources):
            value = load(values, source * WIDTH)
            a += load(weights, at) * value
            b += load(weights, at + WIDTH) * value
            if is_full:
                c += load(weights, at + 2 * WIDTH) * value
                d += load(weights, at + 3 * WIDTH) * value
            at += STRIDE
        store(sums, place, a)
        store(sums, place + WIDTH, b)
        store(sums, place + 2 * WIDTH, c)
        store(sums, place + 3 * WIDTH, d)


@helper
def gather(rows: Array, first: int, vectors: Array) -> None:
    """Copy a group's part of each row into a row of vectors."""
    for row in range(len(rows)):
        store(vectors, row * WIDTH, load(rows[row], first))


@helper
def scatter(vectors: Array, rows: Array, first: int) -> None:
    for row in range(len(rows)):
        store(rows[row], first, load(vectors, row * WIDTH))
