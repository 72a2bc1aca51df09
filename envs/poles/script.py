"""A rule for the poles: linear feedback, with hidden velocities taken from the last two observations."""

from typing import NamedTuple

import numpy as np

from ...core import Array, Block, kernel
from ...core.maths import clip
from .physics import DT
from .rules import VELOCITY_UNIT, World

GAINS = {
    1: ((0.91, 2.1), (30.13, 7.72)),
    2: ((-0.71, -1.77), (-44.11, -11.71), (36.96, 3.04)),
}
"""Newtons per unit of offset and of speed, for the cart and each pole. They are linear-quadratic
regulators for the default constants."""
MEMORY = np.dtype([("offsets", np.float64, max(GAINS) + 1)])


class Rule(NamedTuple):
    world: World
    gains: Array


@kernel
def reset(rule: Rule, memory: Array, block: Block, lanes: Array) -> None:
    """The first step of an episode reads no memory."""


@kernel
def act(rule: Rule, memory: Array, block: Block, lanes: Array) -> None:
    world = rule.world
    for lane in lanes:
        observation, last, force = block.observations[:, lane], memory[lane].offsets, 0.0
        for part in range(len(rule.gains)):
            unit = world.angle_limit if part else world.position_limit
            if world.shows_velocity:
                offset, speed = unit * observation[2 * part], VELOCITY_UNIT * observation[2 * part + 1]
            else:
                offset = unit * observation[part]
                speed = (offset - last[part]) / DT if block.steps[lane] else 0.0
            last[part] = offset
            force += rule.gains[part, 0] * offset + rule.gains[part, 1] * speed
        block.actions[0, lane] = clip(force / world.force, -1.0, 1.0)
