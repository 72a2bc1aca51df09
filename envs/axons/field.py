"""The morphogen field: reading it between grid points, and the arithmetic of supplying it. It is float32.

Supplying every point from every glial cell would take most of an episode. `lazy_field` supplies only the
points that are read, and `mirrored_field` all of them, eight at a time, where the glia lie symmetrically.
"""

from typing import TYPE_CHECKING, Any, NamedTuple

from ...core import Array, Record, helper
from ...core.compiler.intrinsics import prefetch
from ...core.compiler.jit import Kernel
from ...core.compiler.vectors import make_filled, make_load, make_shuffle, make_store
from ...core.maths import exp, least
from ...core.simd import Vector, sqrt, where
from ...core.simd8 import SIZE, load, store
from .tissue import MORPHOGENS, STEP_MS, Tissue

if TYPE_CHECKING:
    from .development import Development

NEGLIGIBLE = 1e-16
"""Emissions and concentrations are cut to zero here, far below any slope that a cone can sense."""


class Span(NamedTuple):
    """Four grid planes along one axis, as offsets in points. At a wall the outer one repeats the inner."""

    before: int
    low: int
    high: int
    after: int
    share: float
    """How far the place is from `low` towards `high`."""


@helper
def _span(coordinate: float, points: int, stride: int) -> Span:
    scaled = coordinate * (points - 1)
    index = min(int(scaled), points - 2)
    low, high = index * stride, (index + 1) * stride
    before, after = low - stride if index > 0 else low, high + stride if index < points - 2 else high
    return Span(before, low, high, after, scaled - index)


@helper
def spans_around(world: Development, cell: Record) -> tuple[Span, Span, Span]:
    points = world.grid_points
    return _span(cell.x, points, 1), _span(cell.y, points, points), _span(cell.z, points, points * points)


@helper
def _in_plane(levels: Array, plane: int, u: Span, v: Span) -> Vector:
    near = load(levels, (plane + u.low + v.low) * SIZE) * ((1.0 - u.share) * (1.0 - v.share))
    near += load(levels, (plane + u.high + v.low) * SIZE) * (u.share * (1.0 - v.share))
    far = load(levels, (plane + u.low + v.high) * SIZE) * ((1.0 - u.share) * v.share)
    far += load(levels, (plane + u.high + v.high) * SIZE) * (u.share * v.share)
    return near + far


@helper
def level_at(levels: Array, spans: tuple[Span, Span, Span]) -> Vector:
    x, y, z = spans
    low, high = _in_plane(levels, x.low, y, z), _in_plane(levels, x.high, y, z)
    return least(low * (1.0 - x.share) + high * x.share, 1.0)


@helper
def glia_point(world: Development, glial_cell: int) -> int:
    """Where `levels` holds the concentrations at a glial cell."""
    return world.grid_points**3 + glial_cell


@helper
def interpolate_glia(world: Development, tissue: Tissue, glial_cell: int) -> None:
    level = level_at(tissue.levels, spans_around(world, tissue.somata[glial_cell]))
    store(tissue.levels, glia_point(world, glial_cell) * SIZE, level)


@helper
def _slope(levels: Array, along: Span, u: Span, v: Span) -> Vector:
    """Central differences, one-sided at a wall. Subtracting first makes a flat field's slope exactly 0."""
    at_low = _in_plane(levels, along.high, u, v) - _in_plane(levels, along.before, u, v)
    at_high = _in_plane(levels, along.after, u, v) - _in_plane(levels, along.low, u, v)
    low_weight = (1.0 - along.share) * (1.0 if along.before == along.low else 0.5)
    return at_low * low_weight + at_high * (along.share * (1.0 if along.after == along.high else 0.5))


@helper
def gradient_at(levels: Array, spans: tuple[Span, Span, Span]) -> tuple[Vector, Vector, Vector]:
    """The change over one spacing of the grid."""
    x, y, z = spans
    return _slope(levels, x, y, z), _slope(levels, y, x, z), _slope(levels, z, x, y)


@helper
def reach(world: Development, x: Any, y: Any, z: Any) -> Any:
    """The concentration that one step's full emission adds at this offset from a glial cell."""
    return exp(sqrt(x * x + y * y + z * z) * -world.falloff) * (STEP_MS / world.diffusion_ms)


@helper
def retention(world: Development) -> float:
    return 1.0 - STEP_MS / world.absorption_ms


@helper
def flushed(amount: Any) -> Any:
    return where(amount < NEGLIGIBLE, 0.0, amount)


@helper
def compute_supplied(world: Development, levels: Array, point: int, amount: Vector) -> Vector:
    """A grid point's concentrations after one step. Flushing leaves none below 0."""
    return least(1.0, flushed(load(levels, point * SIZE) * retention(world) + amount))


type FourRows = tuple[Array, Array, Array, Array]

CHUNK = MORPHOGENS * SIZE
"""Emissions are kept in chunks: for `SIZE` glia, a vector of each morphogen."""
load_chunk, store_chunk, filled_chunk = make_load(CHUNK), make_store(CHUNK), make_filled(CHUNK)
tile = make_shuffle(*[*range(SIZE)] * MORPHOGENS)
"""`tile(vector, vector)` is a chunk with the vector for each morphogen."""


@helper
def weigh_four(rows: FourRows, emissions: Array, next_rows: FourRows) -> tuple[Vector, ...]:
    """Each row of weights times the emissions, summed over the chunks. Four keep the CPU's adders busy.

    `next_rows` are prefetched, since all rows together do not fit in the cache.
    """
    a = b = c = d = filled_chunk(emissions, 0.0)
    for start in range(0, len(rows[0]), SIZE):
        chunk = load_chunk(emissions, start * MORPHOGENS)
        if start % (2 * SIZE) == 0:
            for row in next_rows:
                prefetch(row, start)
        p, q, r, s = load(rows[0], start), load(rows[1], start), load(rows[2], start), load(rows[3], start)
        a, b, c, d = (
            a + tile(p, p) * chunk,
            b + tile(q, q) * chunk,
            c + tile(r, r) * chunk,
            d + tile(s, s) * chunk,
        )
    return a, b, c, d


@helper
def weigh(row: Array, emissions: Array) -> Vector:
    total = filled_chunk(emissions, 0.0)
    for start in range(0, len(row), SIZE):
        weights = load(row, start)
        total += tile(weights, weights) * load_chunk(emissions, start * MORPHOGENS)
    return total


def _make_halves(size: int) -> tuple[Kernel, Kernel]:
    """Shuffles that take the even and the odd elements of a vector of this size."""
    return make_shuffle(*range(0, size, 2)), make_shuffle(*range(1, size, 2))


(_evens_32, _odds_32), (_evens_16, _odds_16) = _make_halves(32), _make_halves(16)
_evens_8, _odds_8 = make_shuffle(0, 2, 4, 6, 0, 2, 4, 6), make_shuffle(1, 3, 5, 7, 1, 3, 5, 7)


@helper
def sum_chunk(chunk: Vector) -> Vector:
    """Each morphogen's sum, pair by pair, in both halves of a vector."""
    pairs = _evens_32(chunk, chunk) + _odds_32(chunk, chunk)
    quads = _evens_16(pairs, pairs) + _odds_16(pairs, pairs)
    return _evens_8(quads, quads) + _odds_8(quads, quads)


@helper
def _butterfly_8(quads: Vector) -> tuple[Vector, Vector]:
    evens, odds = _evens_8(quads, quads), _odds_8(quads, quads)
    return evens + odds, evens - odds


@helper
def _transform_pairs(pairs: Vector) -> tuple[tuple[Vector, Vector], tuple[Vector, Vector]]:
    evens, odds = _evens_16(pairs, pairs), _odds_16(pairs, pairs)
    return _butterfly_8(evens + odds), _butterfly_8(evens - odds)


@helper
def transform_chunk(chunk: Vector) -> tuple[Vector, ...]:
    """The Hadamard transform of each morphogen's vector. The first result is `sum_chunk`."""
    evens, odds = _evens_32(chunk, chunk), _odds_32(chunk, chunk)
    ((v0, v4), (v2, v6)), ((v1, v5), (v3, v7)) = (
        _transform_pairs(evens + odds),
        _transform_pairs(evens - odds),
    )
    return v0, v1, v2, v3, v4, v5, v6, v7
