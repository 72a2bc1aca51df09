"""The ship's compass and laser beams. Beams are cast in float32, from the ship as origin."""

import math
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from ...core import Array, Block, Record, helper, kernel
from ...core.compiler.intrinsics import allocate_on_stack, count_trailing_zeros
from ...core.compiler.vectors import as_bits
from ...core.geometry import enter_circle, rotate
from ...core.maths import clip, greatest, least, sin_cos
from ...core.simd import (
    WIDTH,
    Vector,
    as_float32,
    as_float64,
    load,
    magnitude,
    padded,
    positions,
    store,
    where,
)
from .course import BAND_HEIGHT, BANDS, on_leaf

if TYPE_CHECKING:
    from .task import ShipEscape

MAX_BEAMS = 360
BEAM_CAPACITY = padded(MAX_BEAMS)
MASK_BITS = 64
MARGIN = 1e-4
"""Times a rock's distance, it is far above the rounding error in how near a beam passes to the rock."""


class Beams(NamedTuple):
    sines: Array
    cosines: Array
    """Of each beam's angle from the heading."""
    x: Array
    y: Array
    reach: Array
    """The distance to the nearest obstacle found so far, or the laser's range."""


@helper
def beam_angle(world: ShipEscape, beam: Vector) -> Vector:
    """Radians anticlockwise from the heading."""
    return (beam - 0.5 * (world.beams - 1)) * world.beam_spacing


@helper
def _cast_at_walls(world: ShipEscape, ship: Record, x: Vector, y: Vector) -> Vector:
    to_side = where(x > 0.0, as_float32(world.width - ship.x), -ship.x) / x
    reach = where((x > 0.0) | (x < 0.0), least(to_side, world.laser_range), world.laser_range)
    to_line = where(y > 0.0, as_float32(ship.gate_y - ship.y), ship.rear_wall_y - ship.y) / y
    blocked = (y < 0.0) | ((y > 0.0) & (to_line >= 0.0) & on_leaf(world, ship, ship.x + to_line * x))
    return greatest(where(blocked, least(to_line, reach), reach), 0.0)  # A crash can end beyond a wall.


@helper
def _aim(world: ShipEscape, ship: Record, beams: Beams) -> None:
    for first in range(0, world.beams, WIDTH):
        x, y = rotate(ship.heading_x, ship.heading_y, load(beams.sines, first), load(beams.cosines, first))
        store(beams.x, first, x)
        store(beams.y, first, y)
        store(beams.reach, first, _cast_at_walls(world, ship, x, y))


@helper
def _find_rocks_near_beams(world: ShipEscape, ship: Record, beams: Beams, start: int, stop: int) -> np.uint64:
    """One bit for each rock from `start`, set for all that a beam hits and for few others.

    The fan is symmetric, so each rock is mirrored to its left half.
    """
    course, bits = ship.course, np.uint64(0)
    for first in range(start, stop, WIDTH):
        x, y = as_float32(load(course.x, first) - ship.x), as_float32(load(course.y, first) - ship.y)
        ahead, left = (
            x * ship.heading_x + y * ship.heading_y,
            magnitude(y * ship.heading_x - x * ship.heading_y),
        )
        miss = as_float32(math.inf)
        for beam in range((world.beams + 1) // 2):
            miss = least(magnitude(left * beams.cosines[beam] - ahead * abs(beams.sines[beam])), miss)
        radius = as_float32(load(course.radius, first))
        is_near = (miss <= radius + MARGIN * (magnitude(ahead) + left + 1.0)) & (radius > 0.0)
        bits |= as_bits(is_near) << np.uint64(first - start)
    return bits


@helper
def _cast_at_rocks(world: ShipEscape, ship: Record, beams: Beams) -> None:
    course, rock_count = ship.course, BANDS * world.rocks_per_band
    # No beam reaches past the rear wall, unless a crash has put the ship there, and no rock lies below 0.
    lowest = max(min(ship.rear_wall_y, ship.y) - world.rock_radius - 1.0, 0.0)
    first_rock = max(math.floor(lowest * (1.0 / BAND_HEIGHT)) - course.first_band, 0) * world.rocks_per_band
    for start in range(first_rock & -WIDTH, rock_count, MASK_BITS):
        bits = _find_rocks_near_beams(world, ship, beams, start, min(start + MASK_BITS, rock_count))
        while bits:
            rock = np.uint64(start + count_trailing_zeros(bits))
            bits &= bits - np.uint64(1)
            centre = as_float32(course.x[rock] - ship.x), as_float32(course.y[rock] - ship.y)
            radius = as_float32(course.radius[rock])
            for first in range(0, world.beams, WIDTH):
                direction = load(beams.x, first), load(beams.y, first)
                store(
                    beams.reach,
                    first,
                    enter_circle(centre, radius * radius, direction, load(beams.reach, first)),
                )


@kernel
def observe(world: ShipEscape, ships: Array, block: Block, lanes: Array) -> None:
    beams = Beams(
        allocate_on_stack(BEAM_CAPACITY),
        allocate_on_stack(BEAM_CAPACITY),
        allocate_on_stack(BEAM_CAPACITY),
        allocate_on_stack(BEAM_CAPACITY),
        allocate_on_stack(BEAM_CAPACITY),
    )
    for first in range(0, world.beams, WIDTH):
        sine, cosine = sin_cos(beam_angle(world, as_float64(positions(beams.x)) + first))
        store(beams.sines, first, sine)
        store(beams.cosines, first, cosine)
    for lane in lanes:
        ship = ships[lane]
        block.observations[0, lane] = clip(0.5 * (1.0 + ship.heading_x), 0.0, 1.0)
        block.observations[1, lane] = clip(0.5 * (1.0 + ship.heading_y), 0.0, 1.0)
        _aim(world, ship, beams)
        _cast_at_rocks(world, ship, beams)
        for first in range(0, world.beams, WIDTH):
            store(beams.reach, first, load(beams.reach, first) / world.laser_range)
        for beam in range(world.beams):
            block.observations[2 + beam, lane] = beams.reach[beam]
