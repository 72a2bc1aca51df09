"""The morphogen field for glia on a cubic lattice, which each axis mirrors onto itself.

Split by its parity under the three mirrors, the supply to one eighth of the grid gives that to all of it, for
an eighth of the work. A vector holds the eight parities.
"""

from itertools import product
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from ...core import Array, helper, kernel
from ...core.block import on_own_cache_lines
from ...core.compiler.jit import view
from ...core.simd8 import SIZE, filled, load, store
from .field import (
    CHUNK,
    FourRows,
    compute_supplied,
    flushed,
    interpolate_glia,
    reach,
    transform_chunk,
    weigh_four,
)
from .tissue import EMIT, MORPHOGENS, Tissue

if TYPE_CHECKING:
    from .development import Development

MIRRORS = 8


class Mirrors(NamedTuple):
    """Constants. Image i of a place is mirrored in x, y and z as the bits of i say."""

    signs: Array
    """The Hadamard matrix: each image's sign under each parity."""
    points: Array
    """The images of the grid points in the first eighth. A repeat goes to the first glial cell's
    place, which is overwritten later."""
    glia: Array
    rows: Array
    """For each of those points, one vector of reaches for each row of `glia`."""


def _images(side: int) -> Array:
    """Indices into a cubic lattice (z, y, x): a row of images for each place in its first eighth."""
    lattice, half = np.arange(side**3, dtype=np.uint32).reshape(side, side, side), (side + 1) // 2
    flips = (lattice[::z, ::y, ::x] for z, y, x in product((1, -1), repeat=3))
    return np.column_stack([flipped[:half, :half, :half].ravel() for flipped in flips])


def _coordinates(indices: Array, side: int) -> Array:
    return np.stack(np.unravel_index(indices, (side,) * 3), axis=-1) / (side - 1)


@kernel
def _fill_rows(world: Development, points: Array, glia: Array, signs: Array, rows: Array) -> None:
    for point in range(len(points)):
        for cell in range(len(glia)):
            parities = filled(points, 0.0)
            for image in range(MIRRORS):
                z, y, x = glia[cell, image]
                weight = reach(world, x - points[point, 2], y - points[point, 1], z - points[point, 0])
                parities += filled(points, weight / MIRRORS) * load(signs[image], 0)
            store(rows[point], cell * SIZE, parities)


def plan_mirrors(world: Development, side: int) -> Mirrors:
    """For `side` cubed glia that span the cube, in the order (z, y, x). `side` must be even."""
    points, glia, past_the_grid = _images(world.grid_points), _images(side), world.grid_points**3
    signs = np.array(
        [[(-1) ** (i & j).bit_count() for j in range(MIRRORS)] for i in range(MIRRORS)], np.float32
    )
    rows = np.zeros((-(-len(points) // 4) * 4, len(glia) * SIZE), np.float32)
    _fill_rows(world, _coordinates(points[:, 0], world.grid_points), _coordinates(glia, side), signs, rows)
    images = np.full((len(rows), MIRRORS), past_the_grid, np.uint32)
    distinct = np.unique(points, return_index=True)[1]
    images.flat[distinct] = points.flat[distinct]
    return on_own_cache_lines(Mirrors(signs, images, glia, rows))


@view
def _get_four(rows: Array, first: int) -> FourRows:
    return rows[first], rows[first + 1], rows[first + 2], rows[first + 3]


@helper
def advance_field(
    world: Development, tissue: Tissue, mirrors: Mirrors, emissions: Array, actions: Array, first: int
) -> None:
    """Take the glia's emissions from the columns of `actions` that start at `first`."""
    levels = tissue.levels
    for morphogen in range(MORPHOGENS):
        emitted = actions[EMIT + morphogen, first:]
        for cell in range(len(mirrors.glia)):
            parities = filled(levels, 0.0)
            for image in range(MIRRORS):
                parities += load(mirrors.signs[image], 0) * flushed(emitted[mirrors.glia[cell, image]])
            store(emissions, cell * CHUNK + morphogen * SIZE, parities)
    rows = mirrors.rows
    for point in range(0, len(rows), 4):
        chunks = weigh_four(_get_four(rows, point), emissions, _get_four(rows, min(point + 4, len(rows) - 4)))
        for offset in range(4):
            amounts = transform_chunk(chunks[offset])
            for image in range(MIRRORS):
                target = mirrors.points[point + offset, image]
                store(levels, target * SIZE, compute_supplied(world, levels, target, amounts[image]))
    for glial_cell in range(len(tissue.somata)):
        interpolate_glia(world, tissue, glial_cell)
