"""What stands in the ship's way: rocks, laid band by band as the ship nears them, and gate leaves."""

import math
from typing import TYPE_CHECKING, Any

import numpy as np

from ...core import Record, helper
from ...core.geometry import length
from ...core.simd import WIDTH, any_of, load, padded, positions
from ...core.streams import STREAM, between, start_stream, uniform

if TYPE_CHECKING:
    from .task import ShipEscape

BAND_HEIGHT = 10.0
BANDS_EACH_WAY = 10
BANDS = 2 * BANDS_EACH_WAY + 1
MAX_ROCKS_PER_BAND = 8
CAPACITY = padded(BANDS * MAX_ROCKS_PER_BAND)

COURSE = np.dtype(
    [
        ("seed", np.uint64),
        ("stream", STREAM),
        ("first_band", np.int64),
        # The rocks of the bands around the ship, lowest band first. Radius 0 marks an empty place.
        ("x", np.float64, CAPACITY),
        ("y", np.float64, CAPACITY),
        ("radius", np.float64, CAPACITY),
    ]
)


@helper
def _band_at(y: float) -> int:
    return math.floor(y / BAND_HEIGHT)


@helper
def _lay_band(world: ShipEscape, course: Record, band: int) -> None:
    """A band depends only on the seed and its number, so it is the same when the ship comes back."""
    start_stream(course.stream, course.seed, band)
    first = (band - course.first_band) * world.rocks_per_band
    for rock in range(first, first + world.rocks_per_band):
        x = y = radius = 0.0
        while band >= 0:
            x = between(course.stream, 0.0, world.width)
            y = (band + uniform(course.stream)) * BAND_HEIGHT
            radius = world.rock_radius * max(world.smallest_rock, uniform(course.stream))
            if length(x - 0.5 * world.width, y) >= radius + world.ship_radius:  # clear of the start
                break
        course.x[rock], course.y[rock], course.radius[rock] = x, y, radius


@helper
def start_course(course: Record, seed: int) -> None:
    course.seed, course.first_band = seed, -2 * BANDS  # no band in view
    course.radius[:] = 0.0


@helper
def follow(world: ShipEscape, course: Record, y: float) -> None:
    """Centre the window of bands on height `y`."""
    old_first, course.first_band = course.first_band, _band_at(y) - BANDS_EACH_WAY
    if course.first_band == old_first:
        return
    offset, rocks = (course.first_band - old_first) * world.rocks_per_band, BANDS * world.rocks_per_band
    # In the order in which no rock is overwritten before it has moved.
    kept = range(rocks - offset) if offset > 0 else range(rocks - 1, -offset - 1, -1)
    for rock in kept:
        source = rock + offset
        course.x[rock], course.y[rock], course.radius[rock] = (
            course.x[source],
            course.y[source],
            course.radius[source],
        )
    for band in range(course.first_band, course.first_band + BANDS):
        if not old_first <= band < old_first + BANDS:
            _lay_band(world, course, band)


@helper
def hits_rock(world: ShipEscape, course: Record, x: float, y: float) -> bool:
    neighbours = 0 if world.reference_rules else 1
    start = (BANDS_EACH_WAY - neighbours) * world.rocks_per_band
    stop, hit = (BANDS_EACH_WAY + neighbours + 1) * world.rocks_per_band, False
    for first in range(start, stop, WIDTH):
        dx, dy, radius = load(course.x, first) - x, load(course.y, first) - y, load(course.radius, first)
        clearance, is_present = (
            radius + world.ship_radius,
            (radius > 0.0) & (positions(radius) < stop - first),
        )
        hit |= any_of(is_present & (dx * dx + dy * dy < clearance * clearance))
    return hit


@helper
def leaf_length(world: ShipEscape, seconds_left: float) -> float:
    return 0.5 * world.width * (1.0 - seconds_left / world.gate_seconds)


@helper
def on_leaf(world: ShipEscape, ship: Record, x: Any) -> Any:
    """Whether the gate's line is closed at x, a number or a vector."""
    leaf = leaf_length(world, ship.seconds_left)
    return (x < leaf) | (x > world.width - leaf)
