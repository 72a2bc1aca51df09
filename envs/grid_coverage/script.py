"""A rule for GridCoverage: head for unvisited cells, and give up a direction that changed nothing."""

import numpy as np

from ...core import Array, Block, kernel
from ...core.streams import STREAM, start_stream, uniform
from .rules import WAYS, World

MEMORY = np.dtype(
    [("stream", STREAM), ("way", np.int64), ("blocked", np.uint8, WAYS), ("seen", np.float32, 2 * WAYS + 1)]
)
CAUTION, HABIT, WHIM = 0.3, 0.1, 0.15
"""What obstacles, the last direction and chance count for, beside unvisited cells."""


@kernel
def reset(world: World, memory: Array, block: Block, lanes: Array) -> None:
    for lane in lanes:
        start_stream(memory[lane].stream, block.seeds[lane], 1)
        memory[lane].way, memory[lane].seen[:] = 0, -1.0


@kernel
def act(world: World, memory: Array, block: Block, lanes: Array) -> None:
    for lane in lanes:
        mind, observation, moved = memory[lane], block.observations[:, lane], False
        for entry in range(len(observation)):
            moved |= observation[entry] != mind.seen[entry]
            mind.seen[entry] = observation[entry]
        if moved:
            mind.blocked[:] = False
        elif observation[WAYS + mind.way] > 0.0:
            mind.blocked[mind.way] = True
        best, best_appeal = 0, -np.inf
        for way in range(WAYS):
            appeal = observation[way] - CAUTION * observation[WAYS + way] + HABIT * (way == mind.way)
            appeal += WHIM * uniform(mind.stream) - 2.0 * mind.blocked[way]
            if appeal > best_appeal:
                best, best_appeal = way, appeal
        block.actions[0, lane] = mind.way = best
