"""A rule for ship escape: point up the middle of the corridor, and swerve from what the beams find ahead.

It tracks its own position and speed by dead reckoning, from its own actions.
"""

from typing import TYPE_CHECKING

import numpy as np

from ...core import Array, Block, Record, helper, kernel
from ...core.geometry import length
from ...core.maths import clip, sin_cos
from .rules import FLIGHT, fly, launch
from .sensors import beam_angle

if TYPE_CHECKING:
    from .task import ShipEscape

MEMORY = np.dtype(FLIGHT)
CENTRING = 0.06
"""How far the wanted heading leans towards the middle, per unit away from it."""
CLEARANCE, LOOKAHEAD = 2.0, 14.0
"""A beam that ends this far to the side and this far ahead, or less, makes the ship swerve."""
SWERVE = 1.0
START_SPEED, SPEED_PER_UNIT = 7.5, 0.015
"""Gates grow further apart, so the ship must speed up."""


@helper
def _steering(world: ShipEscape, ship: Record, beams: Array) -> float:
    """Positive for left."""
    steering = ship.heading_x - ship.heading_y * clip(CENTRING * (0.5 * world.width - ship.x), -1.0, 1.0)
    for beam in range(world.beams):
        sine, cosine = sin_cos(beam_angle(world, beam))
        ahead, left = beams[beam] * world.laser_range * cosine, beams[beam] * world.laser_range * sine
        if 0.0 < ahead < LOOKAHEAD and abs(left) < CLEARANCE:
            side = left if left != 0.0 else beams[max(beam - 1, 0)] - beams[min(beam + 1, world.beams - 1)]
            steering -= np.copysign(SWERVE * (1.0 - ahead / LOOKAHEAD), side)
    return steering


@kernel
def reset(world: ShipEscape, ships: Array, block: Block, lanes: Array) -> None:
    for lane in lanes:
        launch(world, ships[lane])


@kernel
def act(world: ShipEscape, ships: Array, block: Block, lanes: Array) -> None:
    turning = sin_cos(world.turn_rate * world.dt)
    for lane in lanes:
        ship = ships[lane]
        steering = _steering(world, ship, block.observations[2:, lane])
        block.actions[0, lane] = 1.0 + (steering > 0.5 * turning[0]) - (steering < -0.5 * turning[0])
        block.actions[1, lane] = (
            length(ship.velocity_x, ship.velocity_y) < START_SPEED + SPEED_PER_UNIT * ship.y
        )
        fly(world, ship, block.actions[:, lane], turning)
