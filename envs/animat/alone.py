"""The mechanics of one body.

A cell's vector holds its position in the low half and its velocity in the high half. Of a force's vector
only the low half counts.
"""

from typing import NamedTuple

import numpy as np

from ...core import Array, helper, kernel
from ...core.compiler.intrinsics import allocate_on_stack
from ...core.simd import WIDTH, Vector
from ...core.simd8 import SIZE, as_float32, high_halves, load, low_halves, store, store_triples, triples
from .laws import DT, MASS, SUBSTEPS, dot, drag, face_normal, kept_speed, tension
from .mesh import Mesh

SQUARE = SIZE * SIZE


class Work(NamedTuple):
    rest_lengths: Array
    tensions: Array
    forces: Array
    """Zero between substeps."""


def new_work(mesh: Mesh) -> Work:
    """At width 1 `abreast` moves every body, and a GPU thread has no memory to spare."""
    sizes = len(mesh.lengths), len(mesh.lengths), len(mesh.cells)
    return Work(*(np.zeros(size * (WIDTH > 1), np.float32) for size in sizes))


@helper
def set_scales(mesh: Mesh, scales: Array, work: Work) -> None:
    for star in range(len(mesh.hubs)):
        own = scales[mesh.clusters[mesh.hubs[star] // np.uint16(SIZE)]]
        for bond in range(np.uint64(star * SIZE), np.uint64((star + 1) * SIZE)):
            other = scales[mesh.clusters[mesh.spokes[bond] // np.uint16(SIZE)]]
            work.rest_lengths[bond] = mesh.lengths[bond] * (np.float32(0.5) * (own + other))


@helper
def _push(forces: Array, place: int, force: Vector) -> None:
    store(forces, place, load(forces, place) + force)


@helper
def _tensions(mesh: Mesh, cells: Array, rest_lengths: Array, star: int) -> Vector:
    hub, spokes, spans = load(cells, mesh.hubs[star]), mesh.spokes[star * SIZE :], allocate_on_stack(SQUARE)
    for spoke in range(SIZE):
        store(spans, spoke * SIZE, load(cells, spokes[spoke]) - hub)
    span, change = triples(spans)
    return tension(dot(span, span), dot(span, change), load(rest_lengths, star * SIZE))


@helper
def _pull(mesh: Mesh, cells: Array, tensions: Array, star: int, forces: Array) -> None:
    hub, spokes, total = load(cells, mesh.hubs[star]), mesh.spokes[star * SIZE :], as_float32(0.0)
    for spoke in range(SIZE):
        place = spokes[spoke]
        force = (hub - load(cells, place)) * tensions[spoke]
        _push(forces, place, force)
        total -= force
    _push(forces, mesh.hubs[star], total)


@helper
def _drag_faces(mesh: Mesh, cells: Array, density: float, forces: Array) -> None:
    diagonals, speeds = allocate_on_stack(SQUARE), allocate_on_stack(SQUARE)
    for first in range(0, len(mesh.faces), 4 * SIZE):
        corners = mesh.faces[first:]
        for face in range(SIZE):
            p, q = load(cells, corners[4 * face]), load(cells, corners[4 * face + 1])
            r, s = load(cells, corners[4 * face + 2]), load(cells, corners[4 * face + 3])
            store(diagonals, face * SIZE, low_halves(r - p, s - q))
            store(speeds, face * SIZE, (p + r) + (q + s))
        x, y, z = normal = face_normal(*triples(diagonals))
        share = drag(dot(normal, normal), dot(normal, triples(speeds)[1]), density)
        store_triples(speeds, share * x, share * y, share * z)
        for face in range(SIZE):
            for corner in range(4):
                _push(forces, corners[4 * face + corner], load(speeds, face * SIZE))


@kernel
def move(mesh: Mesh, cells: Array, work: Work, density: float, friction: float) -> None:
    """One millisecond. `friction` is a drag on every cell alike."""
    rest_lengths, tensions, forces = work
    zero = as_float32(0.0)
    kept = low_halves(as_float32(1.0), as_float32(kept_speed(friction)))
    for _ in range(SUBSTEPS):
        for star in range(len(mesh.hubs)):
            store(tensions, star * SIZE, _tensions(mesh, cells, rest_lengths, star))
        for star in range(len(mesh.hubs)):
            _pull(mesh, cells, tensions[star * SIZE :], star, forces)
        _drag_faces(mesh, cells, density, forces)
        for place in range(0, len(cells), SIZE):
            cell = load(cells, place) * kept + low_halves(zero, load(forces, place)) * (DT / MASS)
            store(cells, place, cell + high_halves(cell, zero) * DT)
            store(forces, place, zero)
