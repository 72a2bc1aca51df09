"""A rule for foraging: stop the inner wheel while the nearest food in sight is not straight ahead."""

from typing import TYPE_CHECKING

import numpy as np

from ...core import Array, Block, kernel
from .arena import SENSORS

if TYPE_CHECKING:
    from .task import Foraging

NO_MEMORY = np.dtype(np.uint8)
AHEAD_LEFT, AHEAD_RIGHT = SENSORS // 2 - 1, SENSORS // 2


@kernel
def reset(world: Foraging, memory: Array, block: Block, lanes: Array) -> None:
    pass


@kernel
def act(world: Foraging, memory: Array, block: Block, lanes: Array) -> None:
    for lane in lanes:
        nearest = AHEAD_LEFT
        for sector in range(SENSORS):
            if block.observations[sector, lane] > block.observations[nearest, lane]:
                nearest = sector
        block.actions[0, lane], block.actions[1, lane] = nearest >= AHEAD_LEFT, nearest <= AHEAD_RIGHT
