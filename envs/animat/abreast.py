"""The mechanics of `WIDTH` bodies side by side, which takes as long as that of two or three, one by one.

Each number in a cell's vector becomes a vector, with an element for each body. The spare one after the
position holds half the cell's scale.
"""

from typing import NamedTuple

import numpy as np

from ...core import Array, Record, helper, kernel, simd8
from ...core.compiler.vectors import load_like, store_vector
from ...core.simd import WIDTH, Vector, as_float32, filled, store
from ...core.simd8 import SIZE
from .laws import DT, MASS, SUBSTEPS, Triple, dot, drag, face_normal, kept_speed, tension
from .mesh import GROUP_STRIDE, Mesh

SCALE, VELOCITY, FORCE = 3, 4, 7
"""Offsets in a cell's vectors, which start with its position. Forces are zero between substeps."""


class Cells(NamedTuple):
    values: Array
    zero: Vector
    """Its width is the number of members that move."""


def new_work(mesh: Mesh) -> Array:
    return np.zeros(len(mesh.clusters) * GROUP_STRIDE * WIDTH, np.float32)


@helper
def enter(cells: Array, group: Array, work: Array) -> None:
    """Take these lanes' rows of `cells`. Spare members are single points, which feel no force."""
    for cell in range(cells.shape[1] // SIZE):
        values = work[cell * GROUP_STRIDE * WIDTH :]
        for component in range(GROUP_STRIDE):
            store(values, component * WIDTH, 0.0)
        for member, lane in enumerate(group):
            for component in range(FORCE):
                values[np.uint64(component * WIDTH + member)] = cells[lane, cell * SIZE + component]


@helper
def leave(cells: Array, group: Array, work: Array) -> None:
    for cell in range(cells.shape[1] // SIZE):
        values = work[cell * GROUP_STRIDE * WIDTH :]
        for member, lane in enumerate(group):
            for component in range(FORCE):
                if component != SCALE:
                    cells[lane, cell * SIZE + component] = values[np.uint64(component * WIDTH + member)]


@helper
def set_scales(mesh: Mesh, scales: Array, member: int, work: Array) -> None:
    for cell, cluster in enumerate(mesh.clusters):
        work[np.uint64((cell * GROUP_STRIDE + SCALE) * WIDTH + member)] = np.float32(0.5) * scales[cluster]


@helper
def _load(cells: Cells, index: int) -> Vector:
    return load_like(cells.values, index * WIDTH, cells.zero)


@helper
def _read(cells: Cells, index: int) -> Triple:
    return _load(cells, index), _load(cells, index + 1), _load(cells, index + 2)


@helper
def _write(cells: Cells, index: int, triple: Triple) -> None:
    store_vector(cells.values, index * WIDTH, triple[0])
    store_vector(cells.values, (index + 1) * WIDTH, triple[1])
    store_vector(cells.values, (index + 2) * WIDTH, triple[2])


@helper
def _plus(first: Triple, second: Triple) -> Triple:
    return first[0] + second[0], first[1] + second[1], first[2] + second[2]


@helper
def _minus(first: Triple, second: Triple) -> Triple:
    return first[0] - second[0], first[1] - second[1], first[2] - second[2]


@helper
def _times(triple: Triple, factor: Vector) -> Triple:
    return triple[0] * factor, triple[1] * factor, triple[2] * factor


@helper
def _add_force(cells: Cells, cell: int, force: Triple) -> None:
    _write(cells, cell + FORCE, _plus(_read(cells, cell + FORCE), force))


@helper
def _measure_bond(bond: Record, cells: Cells) -> tuple[Triple, Triple]:
    """Its span, and the arguments of `tension`."""
    span = _minus(_read(cells, bond.end), _read(cells, bond.hub))
    parting = dot(span, _minus(_read(cells, bond.end + VELOCITY), _read(cells, bond.hub + VELOCITY)))
    scale = _load(cells, bond.hub + SCALE) + _load(cells, bond.end + SCALE)
    return span, (dot(span, span), parting, scale * bond.length)


@helper
def _pull_bonds(bonds: Array, cells: Cells) -> None:
    """A software pipeline, so that the CPU has other work while it waits for a root."""
    zero = cells.zero
    total = zero, zero, zero
    span, terms = _measure_bond(bonds[1], cells)
    pulled_span, share = total, zero
    for index in range(np.uint64(len(bonds) - 2)):
        force = _times(pulled_span, share)
        pulled_span, share = span, tension(*terms)
        span, terms = _measure_bond(bonds[index + np.uint64(2)], cells)
        bond = bonds[index]
        _write(cells, bond.end + FORCE, _minus(_read(cells, bond.end + FORCE), force))
        total = _plus(total, force)
        if bond.ends_star:
            _add_force(cells, bond.hub, total)
            total = zero, zero, zero


@helper
def _measure_face(corners: Array, face: int, cells: Cells) -> tuple[Triple, Vector, Vector]:
    """The arguments of `drag` after the face's normal."""
    first = np.uint64(4 * face)
    p, q, r, s = (
        corners[first],
        corners[first + np.uint64(1)],
        corners[first + np.uint64(2)],
        corners[first + np.uint64(3)],
    )
    normal = face_normal(_minus(_read(cells, r), _read(cells, p)), _minus(_read(cells, s), _read(cells, q)))
    speed = _plus(
        _plus(_read(cells, p + VELOCITY), _read(cells, r + VELOCITY)),
        _plus(_read(cells, q + VELOCITY), _read(cells, s + VELOCITY)),
    )
    return normal, dot(normal, normal), dot(normal, speed)


@helper
def _drag_faces(corners: Array, cells: Cells, density: float) -> None:
    """A software pipeline of three stages, one face apart."""
    face_count, zero = len(corners) // 4, cells.zero
    force, (normal, square, advance) = (zero, zero, zero), _measure_face(corners, 0, cells)
    for face in range(face_count + 1):
        share = drag(square, advance, density)
        for corner in range(4):
            _add_force(cells, corners[np.uint64(4 * max(face - 1, 0) + corner)], force)
        force = _times(normal, share)
        normal, square, advance = _measure_face(corners, min(face + 1, face_count - 1), cells)


@helper
def _move(mesh: Mesh, cells: Cells, density: float, friction: float) -> None:
    zero, kept = cells.zero, filled(cells.zero, kept_speed(friction))
    for _ in range(SUBSTEPS):
        _pull_bonds(mesh.group_bonds, cells)
        _drag_faces(mesh.group_faces, cells, density)
        for cell in range(0, len(cells.values) // WIDTH, GROUP_STRIDE):
            velocity = _plus(
                _times(_read(cells, cell + VELOCITY), kept), _times(_read(cells, cell + FORCE), DT / MASS)
            )
            _write(cells, cell + VELOCITY, velocity)
            _write(cells, cell, _plus(_read(cells, cell), _times(velocity, DT)))
            _write(cells, cell + FORCE, (zero, zero, zero))


@kernel
def move(mesh: Mesh, work: Array, member_count: int, density: float, friction: float) -> None:
    """One millisecond. A group that fits in half of an AVX-512 vector is quicker in that half."""
    if member_count <= SIZE < WIDTH:
        _move(mesh, Cells(work, simd8.as_float32(0.0)), density, friction)
    else:
        _move(mesh, Cells(work, as_float32(0.0)), density, friction)
