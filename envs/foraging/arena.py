"""The arena that the foraging tasks share: food on a torus, and a two-wheeled robot that senses it."""

import math
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from ...core import Array, helper, kernel
from ...core.compiler.intrinsics import allocate_on_stack
from ...core.geometry import length, rotate
from ...core.maths import clip, least, sin_cos
from ...core.simd import (
    WIDTH,
    Vector,
    any_of,
    as_float32,
    as_float64,
    floor,
    load,
    magnitude,
    padded,
    sqrt,
    store,
    where,
)
from ...core.streams import STREAM, between, start_stream

if TYPE_CHECKING:
    from .task import Foraging

SENSORS = 8
TRAIL = 601
"""The robot's latest positions are kept for drawing."""
BORDER_SLOPES = (math.sqrt(2) + 1, 1.0, math.sqrt(2) - 1, 0.0, 1 - math.sqrt(2), -1.0, -1 - math.sqrt(2))
"""Tangents of the borders between sectors, from left to right."""
_SECTOR_VECTORS = SENSORS * WIDTH


class Arena(NamedTuple):
    """The lane is the last axis of all but the trail."""

    x: Array
    y: Array
    heading_x: Array
    heading_y: Array
    food_x: Array
    food_y: Array
    uneaten: Array
    eaten: Array
    """How many items the robot has eaten."""
    sensors: Array
    stream: Array
    trail: Array


def allocate(world: Foraging, lanes: int) -> Arena:
    lanes = padded(lanes)
    return Arena(
        *(np.zeros(lanes) for _ in range(4)),
        food_x=np.zeros((world.food, lanes), np.float32),
        food_y=np.zeros((world.food, lanes), np.float32),
        uneaten=np.zeros((world.food, lanes), np.bool_),
        eaten=np.zeros(lanes),
        sensors=np.zeros((SENSORS, lanes), np.float32),
        stream=np.zeros(lanes, STREAM),
        trail=np.zeros((lanes, TRAIL, 2), np.float32),
    )


@helper
def leave_trail(arena: Arena, lane: int, steps: int) -> None:
    place = np.uint64(steps) % np.uint64(TRAIL)
    arena.trail[lane, place, 0], arena.trail[lane, place, 1] = arena.x[lane], arena.y[lane]


@helper
def wrapped(world: Foraging, coordinate: Vector) -> Vector:
    return coordinate - world.arena_size * floor(coordinate * (1.0 / world.arena_size))


@helper
def nearest_offset(world: Foraging, offset: Vector) -> Vector:
    """The shortest way round the torus."""
    return offset - world.arena_size * floor(offset * (1.0 / world.arena_size) + 0.5)


@helper
def drive(world: Foraging, arena: Arena, first: int, left: Vector, right: Vector) -> None:
    """Move a group of robots along the arcs that their wheel speeds give."""
    left, right = as_float64(left) * world.top_speed, as_float64(right) * world.top_speed
    half_turn = (right - left) * (0.5 / world.wheel_base)
    sine, cosine = sin_cos(half_turn)
    chord = 0.5 * (left + right) * where(magnitude(half_turn) > 0.0, sine / half_turn, 1.0)
    along_x, along_y = rotate(load(arena.heading_x, first), load(arena.heading_y, first), sine, cosine)
    store(arena.x, first, wrapped(world, load(arena.x, first) + chord * along_x))
    store(arena.y, first, wrapped(world, load(arena.y, first) + chord * along_y))
    heading_x, heading_y = rotate(along_x, along_y, sine, cosine)
    shrink = 1.0 / length(heading_x, heading_y)
    store(arena.heading_x, first, heading_x * shrink)
    store(arena.heading_y, first, heading_y * shrink)


@helper
def _sight(nearest: Array, ahead: Vector, left: Vector, square: Vector) -> None:
    """Enter an item in its sector. `square` is its squared distance, or infinity where it is not seen."""
    for sector in range(SENSORS - 1):
        inside = left > ahead * BORDER_SLOPES[sector]
        at = sector * WIDTH
        store(nearest, at, least(where(inside, square, np.inf), load(nearest, at)))
        square = where(inside, np.inf, square)
    at = (SENSORS - 1) * WIDTH
    store(nearest, at, least(square, load(nearest, at)))


@kernel
def forage(world: Foraging, arena: Arena, first: int, eats: bool) -> None:
    """A group of robots eats what is in reach, if `eats`, and then reads its sensors."""
    x, y = as_float32(load(arena.x, first)), as_float32(load(arena.y, first))
    heading_x, heading_y = as_float32(load(arena.heading_x, first)), as_float32(load(arena.heading_y, first))
    reach, bite = world.sensor_range**2, world.eating_radius**2 if eats else -1.0
    nearest, eaten = allocate_on_stack(_SECTOR_VECTORS), as_float32(0.0)
    for sector in range(SENSORS):
        store(nearest, sector * WIDTH, np.inf)
    for item in range(world.food):
        to_x = nearest_offset(world, load(arena.food_x[item], first) - x)
        to_y = nearest_offset(world, load(arena.food_y[item], first) - y)
        uneaten = load(arena.uneaten[item], first)
        square, ahead = to_x * to_x + to_y * to_y, to_x * heading_x + to_y * heading_y
        swallowed, seen = uneaten & (square <= bite), uneaten & (square < reach) & (ahead > 0.0)
        if any_of(swallowed | seen):
            eaten += as_float32(swallowed)
            store(arena.uneaten[item], first, uneaten & (square > bite))
            left = to_y * heading_x - to_x * heading_y
            _sight(nearest, ahead, left, where(seen & (square > bite), square, np.inf))
    store(arena.eaten, first, load(arena.eaten, first) + eaten)
    slope = 1.0 / (world.sensor_range - world.eating_radius)
    for sector in range(SENSORS):
        closeness = (world.sensor_range - sqrt(load(nearest, sector * WIDTH))) * slope
        store(arena.sensors[sector], first, clip(closeness, 0.0, 1.0))


@kernel
def lay_out(world: Foraging, arena: Arena, lane: int, seed: int) -> None:
    """Scatter the food, and put the robot at the centre with its sensors read."""
    stream = arena.stream[lane]
    start_stream(stream, seed, 0)
    arena.x[lane] = arena.y[lane] = 0.5 * world.arena_size
    arena.heading_y[lane], arena.heading_x[lane] = sin_cos(between(stream, -math.pi, math.pi))
    for item in range(world.food):
        arena.food_x[item, lane] = between(stream, 0.0, world.arena_size)
        arena.food_y[item, lane] = between(stream, 0.0, world.arena_size)
        arena.uneaten[item, lane] = True
    arena.eaten[lane] = 0.0
    leave_trail(arena, lane, 0)
    forage(world, arena, lane - lane % WIDTH, False)  # The group's other lanes read what they read before.


@kernel
def place_robot(world: Foraging, arena: Arena, pose: tuple[float, float, float, float], steps: int) -> None:
    """Put lane 0's robot where another simulator has moved it, and let it eat and sense there."""
    arena.x[0], arena.y[0], arena.heading_x[0], arena.heading_y[0] = pose
    leave_trail(arena, 0, steps)
    forage(world, arena, 0, True)
