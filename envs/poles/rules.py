"""The pole tasks' starts, observations, rewards and ends."""

import math
from typing import NamedTuple

import numpy as np

from ...core import Array, Block, helper, kernel
from ...core.block import has_live_lane
from ...core.maths import clip, greatest, least
from ...core.simd import WIDTH, as_float64, load, magnitude, store, where
from ...core.streams import STREAM, between, start_stream
from .physics import Motion, Rig, advance

STARTS = {"seeded": 0, "fixed": 1, "grid": 2}
SEEDED, FIXED, GRID = STARTS.values()
START_RANGES = (2.16, 1.35, 3.6 * math.pi / 180, 8.6 * math.pi / 180)
"""Gruau's, to either side of zero: the cart's position and velocity, and the long pole's angle and spin."""
GRID_SHARES = (-0.9, -0.5, 0.0, 0.5, 0.9)
GRID_STARTS = len(GRID_SHARES) ** len(START_RANGES)
VELOCITY_UNIT = 2.0
LEAST_PUSH = 1 / 256
DAMPING_STEPS, DAMPING_WINDOW = 1000, 100

HISTORY = np.dtype(
    [
        ("stream", STREAM),
        ("wobbles", np.float64, DAMPING_WINDOW),
        ("wobble", np.float64),
        ("calm", np.float64),
    ]
)
"""The last steps' wobbles as a ring, their sum, and the second term of the damping fitness."""


class World(NamedTuple):
    rig: Rig
    force: float
    position_limit: float
    angle_limit: float
    shows_velocity: bool
    damping: bool
    start: int
    start_angle: float
    start_spread: float


class Carts(NamedTuple):
    motion: Motion
    history: Array


def allocate(lanes: int) -> Carts:
    return Carts(Motion(*(np.zeros(lanes) for _ in Motion._fields)), np.zeros(lanes, HISTORY))


@helper
def _load(motion: Motion, first: int) -> Motion:
    return Motion(
        load(motion.position, first),
        load(motion.velocity, first),
        load(motion.angle, first),
        load(motion.spin, first),
        load(motion.short_angle, first),
        load(motion.short_spin, first),
    )


@helper
def _as_observed(world: World, motion: Motion) -> Motion:
    """Only a fatal step is clipped."""
    return Motion(
        clip(motion.position * (1.0 / world.position_limit), -1.0, 1.0),
        motion.velocity / VELOCITY_UNIT,
        clip(motion.angle * (1.0 / world.angle_limit), -1.0, 1.0),
        motion.spin / VELOCITY_UNIT,
        clip(motion.short_angle * (1.0 / world.angle_limit), -1.0, 1.0),
        motion.short_spin / VELOCITY_UNIT,
    )


@kernel
def reset(world: World, carts: Carts, block: Block, lanes: Array) -> None:
    motion, stride = carts.motion, 1 if world.shows_velocity else 2
    for lane in lanes:
        history, digits = carts.history[lane], np.int64(block.seeds[lane] % np.uint64(GRID_STARTS))
        history.wobble = history.calm = 0.0
        start_stream(history.stream, block.seeds[lane], 0)
        for variable in motion:
            variable[lane] = 0.0
        if world.start == FIXED:
            motion.angle[lane] = world.start_angle
        else:
            for index in range(len(START_RANGES)):
                digits, digit = divmod(digits, len(GRID_SHARES))
                drawn = world.start_spread * between(history.stream, -1.0, 1.0)
                motion[index][lane] = START_RANGES[index] * (
                    drawn if world.start == SEEDED else GRID_SHARES[digit]
                )
        start = Motion(
            motion.position[lane], motion.velocity[lane], motion.angle[lane], motion.spin[lane], 0.0, 0.0
        )
        seen = _as_observed(world, start)
        for entry in range(len(block.observations)):
            block.observations[entry, lane] = seen[entry * stride]


@helper
def _reward_damping(carts: Carts, block: Block, lanes: Array) -> None:
    """Pay the change in Gruau's fitness, so that the return is that fitness wherever the episode ends."""
    motion = carts.motion
    for lane in lanes:
        if not block.terminated[lane]:
            history, earlier = carts.history[lane], block.steps[lane]
            wobble = abs(motion.position[lane]) + abs(motion.velocity[lane])
            wobble += abs(motion.angle[lane]) + abs(motion.spin[lane])
            place = earlier % DAMPING_WINDOW
            history.wobble += wobble - (history.wobbles[place] if earlier >= DAMPING_WINDOW else 0.0)
            history.wobbles[place] = wobble
            calm = 0.75 / history.wobble if earlier + 1 >= DAMPING_WINDOW else 0.0
            block.rewards[lane] = 0.1 / DAMPING_STEPS + 0.9 * (calm - history.calm)
            history.calm = calm


@kernel
def step(world: World, carts: Carts, block: Block, lanes: Array) -> None:
    stride = 1 if world.shows_velocity else 2
    for first in range(0, len(carts.history), WIDTH):
        if has_live_lane(first, lanes, block):
            action = as_float64(load(block.actions[0], first))
            push = where(action < 0.0, least(action, -LEAST_PUSH), greatest(action, LEAST_PUSH))
            now = advance(world.rig, _load(carts.motion, first), world.force * push)
            for index in range(len(now)):
                store(carts.motion[index], first, now[index])
            tilt = greatest(magnitude(now.angle), magnitude(now.short_angle))
            failed = (tilt > world.angle_limit) | (magnitude(now.position) > world.position_limit)
            store(block.terminated, first, failed)
            store(block.rewards, first, 1.0 - as_float64(failed))
            seen = _as_observed(world, now)
            for entry in range(len(block.observations)):
                store(block.observations[entry], first, seen[entry * stride])
    if world.damping:
        _reward_damping(carts, block, lanes)
