"""A rule for Flappy Bird: flap when that brings the bird's speed nearer to the one that it wants."""

from typing import TYPE_CHECKING

import numpy as np

from ...core import Array, Block, kernel
from ...core.maths import clip
from .rules import BIRD_X, WORLD_WIDTH

if TYPE_CHECKING:
    from .task import FlappyBird

MEMORY = np.dtype([("last_height", np.float64)])
URGENCY = 2.0
"""The speed wanted per unit of distance from the target height."""
MARGIN = 0.1
"""How far the target keeps from the floor and the ceiling."""


@kernel
def reset(world: FlappyBird, memory: Array, block: Block, lanes: Array) -> None:
    for lane in lanes:
        memory[lane].last_height = 0.5


@kernel
def act(world: FlappyBird, memory: Array, block: Block, lanes: Array) -> None:
    for lane in lanes:
        observation = block.observations[:, lane]
        height, opening, gate_x = observation[0], observation[1], observation[2] * WORLD_WIDTH
        velocity = (height - memory[lane].last_height) / world.dt
        memory[lane].last_height = height
        gate_ahead = opening > 0.0 and gate_x + world.gate_width >= BIRD_X
        target = clip(opening, world.floor + MARGIN, world.ceiling - MARGIN) if gate_ahead else 0.5
        shortfall = URGENCY * (target - height) - velocity
        block.actions[0, lane] = shortfall > 0.5 * world.flap_acceleration * world.dt
