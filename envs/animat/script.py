"""A gait for either body: a wave of contraction that runs through the clusters."""

from typing import NamedTuple

import numpy as np

from ...core import Array, Block, kernel

MEMORY = np.dtype([("ms", np.int64)])


class Gait(NamedTuple):
    step_ms: int
    period_ms: int
    delays_ms: Array
    """When in the period each cluster contracts."""


@kernel
def reset(gait: Gait, memory: Array, block: Block, lanes: Array) -> None:
    for lane in lanes:
        memory[lane].ms = 0


@kernel
def act(gait: Gait, memory: Array, block: Block, lanes: Array) -> None:
    for lane in lanes:
        for cluster, delay in enumerate(gait.delays_ms):
            block.actions[cluster, lane] = (delay - memory[lane].ms) % gait.period_ms < gait.step_ms
        memory[lane].ms += gait.step_ms
