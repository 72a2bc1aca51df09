"""Rules for the signals: the double-angle formula, and a moving average."""

import numpy as np

from ...core import Array, Block, kernel
from ...core.maths import clip

WINDOW = 4
"""One period of the strongest tone that must go."""
MEMORY = np.dtype([("inputs", np.float64, WINDOW)])


@kernel
def reset(doubles: bool, memory: Array, block: Block, lanes: Array) -> None:
    for lane in lanes:
        memory[lane].inputs[:] = 0.0


@kernel
def act(doubles: bool, memory: Array, block: Block, lanes: Array) -> None:
    for lane in lanes:
        level, inputs, total = block.observations[0, lane], memory[lane].inputs, 0.0
        inputs[block.steps[lane] % WINDOW] = level
        for earlier in inputs:
            total += earlier
        block.actions[0, lane] = clip(4.0 * level * (1.0 - level) if doubles else total / WINDOW, 0.0, 1.0)
