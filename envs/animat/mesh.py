"""A body laid out for the kernels. A cell is one vector, so its place is `SIZE` times its number."""

import heapq
from functools import cache
from typing import NamedTuple

import numpy as np

from ...core import Array
from ...core.simd8 import SIZE, padded
from .shapes import Shape, build_body

POSITION, VELOCITY = slice(0, 3), slice(4, 7)
"""The parts of a cell's vector."""
GROUP_STRIDE = 10
"""The vectors that `abreast` keeps for each cell."""
BOND = np.dtype([("hub", np.uint32), ("end", np.uint32), ("length", np.float32), ("ends_star", np.uint32)])


class Mesh(NamedTuple):
    """Bonds come in stars of `SIZE` with one end in common. Padding joins a cell to itself."""

    cells: Array
    """At rest."""
    clusters: Array
    hubs: Array
    spokes: Array
    lengths: Array
    faces: Array
    group_bonds: Array
    group_faces: Array
    """These two serve `abreast`, with `GROUP_STRIDE` times each cell's number. The bonds have no padding,
    but for one at the start and two at the end, which fill and drain a pipeline."""


def _stars(bonds: Array, cells: int) -> tuple[list[int], list[list[int]]]:
    """Cells take turns, the one with fewest bonds first, and leave what fills no star to later neighbours."""
    unclaimed: list[set[int]] = [set() for _ in range(cells)]
    for first, second in bonds.tolist():
        unclaimed[first].add(second)
        unclaimed[second].add(first)
    waiting, stars = set(range(cells)), []
    while waiting:
        hub = min(waiting, key=lambda cell: (len(unclaimed[cell]), cell))
        waiting.remove(hub)
        own = unclaimed[hub]
        ends = sorted(own, key=lambda end: (end in waiting, -(len(unclaimed[end]) % SIZE), end))
        count = max(padded(len(own - waiting)), len(own) // SIZE * SIZE)
        ends = (ends + [hub] * SIZE)[:count]
        for end in ends:
            own.discard(end)
            unclaimed[end].discard(hub)
        stars += [(hub, ends[first : first + SIZE]) for first in range(0, count, SIZE)]
    stars.sort()
    return [hub for hub, _ in stars], [ends for _, ends in stars]


def _order_for_locality(faces: Array) -> Array:
    """The faces with neighbours together, as far as that keeps the order of the faces around each cell."""
    successors, blocker_counts, latest = [list[int]() for _ in faces], [0] * len(faces), dict[int, int]()
    for face, corners in enumerate(faces.tolist()):
        for earlier in {latest[cell] for cell in corners if cell in latest}:
            successors[earlier].append(face)
            blocker_counts[face] += 1
        latest |= dict.fromkeys(corners, face)
    ready, order = (
        sorted((faces[face].max(), face) for face in range(len(faces)) if not blocker_counts[face]),
        [],
    )
    while ready:
        order.append(face := heapq.heappop(ready)[1])
        for later in successors[face]:
            blocker_counts[later] -= 1
            if not blocker_counts[later]:
                heapq.heappush(ready, (faces[later].max(), later))
    return faces[order]


def _list_bonds(hubs: Array, spokes: Array, lengths: Array) -> Array:
    stars, indices = np.nonzero(spokes != hubs[:, None])
    bonds = np.zeros(len(stars) + 3, BOND)
    real = bonds[1:-2]
    real["hub"], real["end"] = GROUP_STRIDE * hubs[stars], GROUP_STRIDE * spokes[stars, indices]
    real["length"], real["ends_star"] = lengths[stars * SIZE + indices], np.diff(stars, append=-1) != 0
    return bonds


@cache
def build_mesh(shape: Shape) -> Mesh:
    body = build_body(shape)
    cells = np.zeros((len(body.cells), SIZE), np.float32)
    cells[:, POSITION] = body.cells
    hubs, spokes = map(np.array, _stars(body.bonds, len(cells)))
    # Rounded just as the kernel rounds, so that a body at rest feels no force at all.
    x, y, z = (cells[spokes, POSITION] - cells[hubs, None, POSITION]).reshape(-1, 3).T
    faces = np.pad(body.faces, ((0, -len(body.faces) % SIZE), (0, 0)))
    faces = faces.reshape(SIZE, -1, 4).swapaxes(0, 1)  # Neighbours in turn would wait for each other's sums.
    lengths = np.sqrt(x * x + y * y + z * z)
    tables = (
        SIZE * hubs,
        SIZE * spokes,
        SIZE * faces,
        GROUP_STRIDE * _order_for_locality(faces.reshape(-1, 4)),
    )
    bonds = _list_bonds(hubs, spokes, lengths)
    hubs, spokes, faces, group_faces = (table.astype(np.uint16).ravel() for table in tables)
    return Mesh(
        cells.ravel(), body.clusters.astype(np.uint16), hubs, spokes, lengths, faces, bonds, group_faces
    )
