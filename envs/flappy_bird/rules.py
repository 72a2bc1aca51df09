"""Flappy Bird's rules."""

from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from ...core import Array, Block, helper, kernel
from ...core.maths import clip
from ...core.simd import WIDTH, Vector, any_of, as_float64, load, store, where
from ...core.streams import STREAM, between, normal, start_stream

if TYPE_CHECKING:
    from .task import FlappyBird

WORLD_WIDTH = 5.0
BIRD_X = 0.1
SPAWN_X = 5.1
MAX_GATES = 32
NO_GATE = np.inf


class Birds(NamedTuple):
    y: Array
    velocity: Array
    scroll_speed: Array
    next_gate_in: Array
    stream: Array
    gates: Array
    gate_x: Array
    """(MAX_GATES, lanes): left edges, oldest first, then NO_GATE."""
    opening_bottom: Array


def allocate(lanes: int) -> Birds:
    return Birds(
        *(np.zeros(lanes) for _ in range(4)),
        stream=np.zeros(lanes, STREAM),
        gates=np.zeros(lanes, np.uint32),
        gate_x=np.full((MAX_GATES, lanes), NO_GATE),
        opening_bottom=np.zeros((MAX_GATES, lanes)),
    )


@helper
def _fly(world: FlappyBird, y: Any, velocity: Any, acceleration: Any) -> tuple[Any, Any]:
    velocity = velocity + world.dt * acceleration
    return y + velocity * world.dt, velocity


@helper
def _crashes(world: FlappyBird, birds: Birds, first: int) -> Vector:
    y, gate_x, bottom = (
        load(birds.y, first),
        load(birds.gate_x[0], first),
        load(birds.opening_bottom[0], first),
    )
    at_gate = (gate_x <= BIRD_X) & (gate_x + world.gate_width >= BIRD_X)
    return (
        (y <= world.floor) | (y >= world.ceiling) | (at_gate & ((y < bottom) | (y > bottom + world.opening)))
    )


@helper
def _add_gate(world: FlappyBird, birds: Birds, lane: int) -> None:
    gate, stream = birds.gates[lane], birds.stream[lane]
    birds.gate_x[gate, lane] = SPAWN_X
    birds.opening_bottom[gate, lane] = between(stream, 0.0, 1.0 - world.opening)
    birds.gates[lane] += 1
    birds.next_gate_in[lane] = world.gate_spacing + world.gate_spacing_sd * normal(stream)


@helper
def _drop_passed_gates(world: FlappyBird, birds: Birds, lane: int) -> None:
    while birds.gate_x[0, lane] < -2.0 * world.gate_width:
        birds.gates[lane] -= 1
        for gate in range(birds.gates[lane]):
            birds.gate_x[gate, lane] = birds.gate_x[gate + 1, lane]
            birds.opening_bottom[gate, lane] = birds.opening_bottom[gate + 1, lane]
        birds.gate_x[birds.gates[lane], lane] = NO_GATE


@helper
def _scroll(world: FlappyBird, birds: Birds, first: int) -> Vector:
    """Move the gates, and return how far."""
    speed = load(birds.scroll_speed, first)
    distance = speed * world.dt
    next_gate_in = load(birds.next_gate_in, first) - distance
    store(birds.scroll_speed, first, speed + world.speed_gain * world.dt)
    store(birds.next_gate_in, first, next_gate_in)
    if any_of(next_gate_in <= 0.0):
        for lane in range(first, first + WIDTH):
            if birds.next_gate_in[lane] <= 0.0 and birds.gates[lane] < MAX_GATES:
                _add_gate(world, birds, lane)
    for gate in range(MAX_GATES):
        gate_x = load(birds.gate_x[gate], first)
        if not any_of(gate_x < NO_GATE):
            break
        store(birds.gate_x[gate], first, gate_x - distance)
    if any_of(load(birds.gate_x[0], first) < -2.0 * world.gate_width):
        for lane in range(first, first + WIDTH):
            _drop_passed_gates(world, birds, lane)
    return distance


@helper
def _observation(world: FlappyBird, y: Any, gate_x: Any, opening_bottom: Any) -> tuple[Any, Any, Any]:
    in_view = gate_x < NO_GATE
    opening_height = where(in_view, opening_bottom + 0.5 * world.opening, 0.0)
    return (
        clip(y, 0.0, 1.0),
        opening_height,
        where(in_view, gate_x / WORLD_WIDTH, 1.0),
    )  # A crash can leave the world.


@kernel
def reset(world: FlappyBird, birds: Birds, block: Block, lanes: Array) -> None:
    """The state after a first step without a flap, in which the first gate appears."""
    for lane in lanes:
        start_stream(birds.stream[lane], block.seeds[lane], 0)
        birds.y[lane], birds.velocity[lane] = _fly(world, 0.5, 0.0, -world.gravity)
        birds.scroll_speed[lane] = world.start_speed + world.speed_gain * world.dt
        birds.gate_x[: birds.gates[lane], lane], birds.gates[lane] = NO_GATE, 0
        _add_gate(world, birds, lane)
        birds.gate_x[0, lane] -= world.start_speed * world.dt
        seen = _observation(world, birds.y[lane], birds.gate_x[0, lane], birds.opening_bottom[0, lane])
        for entry, value in enumerate(seen):
            block.observations[entry, lane] = value


@kernel
def step(world: FlappyBird, birds: Birds, block: Block, lanes: Array) -> None:
    for first in range(0, len(birds.y), WIDTH):
        flaps = load(block.actions[0], first) > 0.0
        acceleration = where(flaps, as_float64(world.flap_acceleration), -world.gravity)
        y, velocity = _fly(world, load(birds.y, first), load(birds.velocity, first), acceleration)
        store(birds.y, first, y)
        store(birds.velocity, first, velocity)
        store(block.terminated, first, _crashes(world, birds, first))
        store(block.rewards, first, _scroll(world, birds, first))
        seen = _observation(world, y, load(birds.gate_x[0], first), load(birds.opening_bottom[0], first))
        for entry, values in enumerate(seen):
            store(block.observations[entry], first, values)
