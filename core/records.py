"""A reward for beating one's own record speed (section 6.1.4 of Dennis Wilson's thesis).

A task can give it, and an agent can work it out for itself from the distance that it gains.
"""

import numpy as np

from .compiler.jit import Record, helper

INTERVAL_MS = 100
WARM_UP, FADING, GAIN, LEAST_RECORD = 10, 0.99, 10.0, 1e-6

RECORD = np.dtype([("speed", np.float64), ("intervals", np.int64)])


@helper
def start_record(record: Record) -> None:
    record.speed, record.intervals = 0.0, 0


@helper
def record_reward(record: Record, speed: float) -> float:
    """Call it after each interval, with the distance gained in it. The record then fades a little."""
    reward = 0.0
    record.intervals += 1
    if record.intervals > WARM_UP and speed > record.speed:
        if record.speed > LEAST_RECORD:
            reward = GAIN * (speed - record.speed) / record.speed
        record.speed = speed
    record.speed *= FADING
    return reward
