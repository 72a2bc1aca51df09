"""Soft bodies built from cubes: a cell at each corner, and a bond along each edge and face diagonal."""

from collections.abc import Callable
from functools import cache
from itertools import combinations, product
from typing import NamedTuple

import numpy as np

from ...core import Array

REACH = 15
"""No cube lies more than this many sides from the origin."""
CORNERS = np.array(list(product((0, 1), repeat=3)))
SQUARE = np.array([(0, 0), (1, 0), (1, 1), (0, 1)])


class Shape(NamedTuple):
    side: float
    holds: Callable[[Array, Array, Array], Array]
    """Whether the cube centred on x, y, z is part of the body. Up is y."""
    clusters: int


class Body(NamedTuple):
    cells: Array
    """Positions, from the centre of mass."""
    bonds: Array
    faces: Array
    """The surface, as four cells that run anticlockwise when seen from outside."""
    leaders: Array
    """The cell at the heart of each cluster."""
    clusters: Array
    """Each cell's."""


def _in_quadropus(x: Array, y: Array, z: Array) -> Array:
    head = (x**2 + z**2) / 95**2 + (y - 100) ** 2 / 135**2 <= 1
    arms = []
    for along, across in ((abs(x), z), (abs(z), x)):
        outward, upward = along - 60, y - 50
        place = np.clip((275 * outward - 195 * upward) / (275**2 + 195**2), 0, 1)
        square = (outward - 275 * place) ** 2 + (upward + 195 * place) ** 2 + across**2
        arms.append(square <= (55 - 10 * place) ** 2)
    return head | arms[0] | arms[1]


def _in_stingray(x: Array, y: Array, z: Array) -> Array:
    disc = (abs(x) / 120) ** 1.5 + (abs(z + 5) / 100) ** 1.5 <= 1
    tail = (x == 0) & (z >= -185) & (z <= 0)
    belly = (x / 40) ** 2 + ((z - 10) / 75) ** 2 <= 1
    return (y == 0) & (disc | tail) | (y == -14) & belly


QUADROPUS, STINGRAY = Shape(45.0, _in_quadropus, 87), Shape(14.0, _in_stingray, 74)


@cache
def build_body(shape: Shape) -> Body:
    solid = shape.holds(*np.mgrid[(slice(-REACH, REACH + 1),) * 3] * shape.side)
    cubes = np.argwhere(solid)
    points, corners = np.unique((cubes[:, None] + CORNERS).reshape(-1, 3), axis=0, return_inverse=True)
    corners = corners.reshape(len(cubes), len(CORNERS))
    pairs = [pair for pair in combinations(range(8), 2) if abs(CORNERS[pair[0]] - CORNERS[pair[1]]).sum() < 3]
    bonds = np.unique(corners[:, pairs].reshape(-1, 2), axis=0)
    faces = []
    for axis, far in product(range(3), (0, 1)):
        square: Array = np.roll(np.column_stack([np.full(4, far), SQUARE]), axis, axis=1)[:: 1 if far else -1]
        is_bare = ~np.roll(solid, -1 if far else 1, axis)[solid]
        faces.append(corners[is_bare][:, square @ (4, 2, 1)])
    # Whole numbers, so that ties are exact and every platform builds the same body.
    offsets = len(points) * points - points.sum(axis=0)
    leaders, clusters = _spread_clusters(offsets, shape.clusters)
    return Body(offsets * shape.side / len(points), bonds, np.concatenate(faces), leaders, clusters)


def _spread_clusters(offsets: Array, count: int) -> tuple[Array, Array]:
    """The first leader is the cell nearest the centre, and each later one is the farthest from the others."""
    squares = np.square(offsets[:, None] - offsets).sum(axis=2)
    leaders = [np.square(offsets).sum(axis=1).argmin()]
    while len(leaders) < count:
        leaders.append(squares[leaders].min(axis=0).argmax())
    return np.array(leaders), squares[leaders].argmin(axis=0)
