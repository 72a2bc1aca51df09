"""The signal tasks' rules: a response is scored against a tape that holds each step's input and target."""

from typing import NamedTuple

import numpy as np

from ...core import Array, Block, Record, helper, kernel

CROSSING_LAG, CROSSING_GAP = 9, 10
TRACE = 512
"""Responses kept, for the picture and for the crossings."""

MOMENT = np.dtype(
    [
        ("input", np.float64),
        ("target", np.float64),
        ("weight", np.float64),
        ("time", np.int32),
        ("crossings_due", np.int32),
    ]
)
"""`time` counts from the segment's start, and is negative in the warm-up. `crossings_due` is 0 except in the
last step of a segment that rewards them."""

LISTENER = np.dtype(
    [
        ("error", np.float64),
        ("crossings", np.int32),
        ("last_crossing", np.int32),
        ("trace", np.float32, TRACE),
    ]
)


class World(NamedTuple):
    tape: Array
    """One moment more than the episode has steps, for the last observation."""
    squared: bool


@kernel
def reset(world: World, listeners: Array, block: Block, lanes: Array) -> None:
    for lane in lanes:
        block.observations[0, lane] = world.tape[0].input


@helper
def _crossing_bonus(listener: Record, moment: Record, step: np.uint64, error: float) -> float:
    """Count the response's crossings of one half. The right number halves the segment's error."""
    if moment.time == 0:
        listener.error, listener.crossings, listener.last_crossing = 0.0, 0, 0
    listener.error += error
    if moment.time - listener.last_crossing > CROSSING_GAP:
        earlier = listener.trace[(step - np.uint64(CROSSING_LAG)) % np.uint64(TRACE)]
        if (earlier >= 0.5) != (listener.trace[step % np.uint64(TRACE)] >= 0.5):
            listener.crossings, listener.last_crossing = listener.crossings + 1, moment.time
    due = moment.crossings_due
    if due and 0 < listener.crossings <= 2 * due:
        return listener.error - listener.error / (2.0 - abs(listener.crossings - due) / due)
    return 0.0


@kernel
def step(world: World, listeners: Array, block: Block, lanes: Array) -> None:
    last = np.uint64(len(world.tape) - 2)
    for lane in lanes:
        now = min(np.uint64(block.steps[lane]), last)
        listener, moment, response = listeners[lane], world.tape[now], block.actions[0, lane]
        listener.trace[now % np.uint64(TRACE)] = response
        miss = abs(moment.target - response)
        if world.squared:
            block.rewards[lane] = 0.0 - moment.weight * miss * miss
        else:
            error = moment.weight * miss
            block.rewards[lane] = _crossing_bonus(listener, moment, now, error) - error
        block.observations[0, lane] = world.tape[now + np.uint64(1)].input
        block.terminated[lane] = now == last
