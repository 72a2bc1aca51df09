"""Vectors of exactly 8 elements on every target, for kernels that keep one object in each vector.

The functions are those of `core.simd`, whose other operations take these vectors too.
"""

from .compiler import vectors
from .compiler.jit import Array, helper
from .compiler.vectors import make_shuffle
from .simd import Vector

SIZE = 8

load, store, filled = vectors.make_load(SIZE), vectors.make_store(SIZE), vectors.make_filled(SIZE)
as_float32, as_float64 = vectors.make_conversion("float32", SIZE), vectors.make_conversion("float64", SIZE)


def padded(size: int) -> int:
    """`size` rounded up to a multiple of `SIZE`."""
    return -(-size // SIZE) * SIZE


low_halves = make_shuffle(0, 1, 2, 3, 8, 9, 10, 11)
high_halves = make_shuffle(4, 5, 6, 7, 12, 13, 14, 15)
_low_singles, _high_singles = make_shuffle(0, 8, 1, 9, 4, 12, 5, 13), make_shuffle(2, 10, 3, 11, 6, 14, 7, 15)
_low_pairs, _high_pairs = make_shuffle(0, 1, 8, 9, 4, 5, 12, 13), make_shuffle(2, 3, 10, 11, 6, 7, 14, 15)


@helper
def _first_three_columns(a: Vector, b: Vector, c: Vector, d: Vector) -> tuple[Vector, Vector, Vector]:
    """Of the 4 x 4 matrix in each half."""
    left, right = _low_singles(a, b), _low_singles(c, d)
    third = _low_pairs(_high_singles(a, b), _high_singles(c, d))
    return _low_pairs(left, right), _high_pairs(left, right), third


@helper
def triples(rows: Array) -> tuple[tuple[Vector, Vector, Vector], tuple[Vector, Vector, Vector]]:
    """`SIZE` vectors that hold x, y and z at the start of each half, as x, y and z vectors for each half."""
    x, y, z = _first_three_columns(load(rows, 0), load(rows, 8), load(rows, 16), load(rows, 24))
    p, q, r = _first_three_columns(load(rows, 32), load(rows, 40), load(rows, 48), load(rows, 56))
    low = low_halves(x, p), low_halves(y, q), low_halves(z, r)
    return low, (high_halves(x, p), high_halves(y, q), high_halves(z, r))


@helper
def store_triples(rows: Array, x: Vector, y: Vector, z: Vector) -> None:
    """Write `SIZE` vectors, each of which starts with its own x, y, z and a 0."""
    near, far, zero = _low_singles(x, y), _high_singles(x, y), filled(z, 0.0)
    near_z, far_z = _low_singles(z, zero), _high_singles(z, zero)
    both = (
        _low_pairs(near, near_z),
        _high_pairs(near, near_z),
        _low_pairs(far, far_z),
        _high_pairs(far, far_z),
    )
    for row in range(4):
        store(rows, row * SIZE, both[row])
        store(rows, (row + 4) * SIZE, high_halves(both[row], both[row]))
