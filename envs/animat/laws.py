"""Damped springs and one-sided drag, in float32, for a vector of bonds or faces at a time.

`alone` fills a vector from one body, and `abreast` from one part of each of several bodies. Both add the same
forces in the same order and take semi-implicit Euler steps, so they give the same bits.
"""

from ...core import helper
from ...core.maths import greatest
from ...core.simd import Vector, sqrt

MASS, STIFFNESS, DAMPING = 0.05, 325.0, 2.0
SUBSTEPS, DT = 4, 0.0025
"""Of a millisecond. Stability needs 12 (STIFFNESS DT^2 + 2 DAMPING DT) / MASS < 4, and it is 2.9."""
TINY = 1e-12
"""Keeps a bond of no length, or a face of no area, from dividing by zero."""

type Triple = tuple[Vector, Vector, Vector]


@helper
def dot(first: Triple, second: Triple) -> Vector:
    return first[0] * second[0] + first[1] * second[1] + first[2] * second[2]


@helper
def tension(square: Vector, parting: Vector, rest_length: Vector) -> Vector:
    """Per unit of length. The first two are the bond's dot products with itself and its rate of change."""
    square = greatest(square, TINY)
    length = sqrt(square)
    return ((length - rest_length) * length + DAMPING / STIFFNESS * parting) * (STIFFNESS / square)


@helper
def face_normal(first_diagonal: Triple, second_diagonal: Triple) -> Triple:
    """Its length is twice the face's area."""
    (ax, ay, az), (bx, by, bz) = first_diagonal, second_diagonal
    return ay * bz - az * by, az * bx - ax * bz, ax * by - ay * bx


@helper
def drag(square: Vector, advance: Vector, density: float) -> Vector:
    """A corner's quarter of -density S max(0, v.n) n / 2, per unit of `face_normal`.

    The first two are that normal's dot products with itself and with the sum of the corners' velocities.
    """
    return (-density / 64) * greatest(advance, 0.0) / sqrt(greatest(square, TINY))


@helper
def kept_speed(friction: float) -> float:
    return 1.0 - friction * DT / MASS
