"""Dopamine that spreads from a network's centre, and the five parameters that make six learning methods.

The model is that of section 6.1 of Dennis Wilson's thesis.
"""

from typing import Literal, NamedTuple

import numpy as np

from ...core import Array, helper
from ...core.simd8 import SIZE, load, padded, store
from .neurons import Neurons, clear, flushed

MAX_LAG = 10
"""The most dopamine updates that a reward takes to reach a neuron."""


class Method(NamedTuple):
    induced_firing: float
    """The current per unit of dopamine."""
    modulation: float
    """How far dopamine, and not a constant, scales STDP."""
    delay: float
    attenuation: float
    """Of the reward, on its way from the centre to the farthest neuron."""
    absorption: float
    """The share of the dopamine that each update removes."""


MethodName = Literal["STDP", "R-STDP", "DA-STDP", "IF-STDP", "DM-STDP", "IFDM-STDP"]
METHODS: dict[MethodName, Method] = {
    "STDP": Method(0.0, 0.0, 0.0, 0.0, 1.0),
    "R-STDP": Method(0.0, 1.0, 0.0, 0.0, 1.0),
    "DA-STDP": Method(0.0, 1.0, 0.0, 0.0, 0.001),
    "IF-STDP": Method(1.0, 0.0, 1.0, 0.1, 0.001),
    "DM-STDP": Method(0.0, 1.0, 1.0, 0.1, 0.001),
    "IFDM-STDP": Method(1.0, 1.0, 1.0, 0.1, 0.001),
}
"""The thesis's Table 6.2."""
HIGHEST = Method(2.0, 1.0, 1.0, 10.0, 1.0)
"""The thesis searches each parameter from 0 to this."""


class Dopamine(NamedTuple):
    """One row per lane."""

    level: Array
    lag: Array
    """The age of the reward that a neuron gets, from 0 to `MAX_LAG` updates. Fractions interpolate."""
    share: Array
    """How much of that reward it gets."""
    rewards: Array
    """The latest ones, newest first."""


def new_dopamine(lanes: int, neurons: int) -> Dopamine:
    level, lag, share = np.zeros((3, lanes, padded(neurons)), np.float32)
    return Dopamine(level, lag, share, np.zeros((lanes, MAX_LAG + 2), np.float32))


@helper
def start_dopamine(dopamine: Dopamine) -> None:
    """The caller sets `lag` and `share`."""
    clear(dopamine.level)
    dopamine.rewards[:] = 0.0


@helper
def release(dopamine: Dopamine, neurons: Neurons, method: Method, reward: float) -> None:
    """One update: absorb, then add the rewards that arrive. A reward must not be negative."""
    level, rewards, under_way = dopamine.level, dopamine.rewards, reward > 0.0
    for age in range(len(rewards) - 1, 0, -1):
        rewards[age] = rewards[age - 1]
        under_way |= rewards[age] > 0.0
    rewards[0] = reward
    for first in range(0, len(level), SIZE):
        store(level, first, flushed(load(level, first) * (1.0 - method.absorption)))
    if under_way:
        for neuron in range(len(level)):
            age = int(dopamine.lag[neuron])
            arriving = rewards[age] + (dopamine.lag[neuron] - age) * (rewards[age + 1] - rewards[age])
            level[neuron] += dopamine.share[neuron] * arriving
    if method.induced_firing:
        for first in range(0, len(level), SIZE):
            store(neurons.steady, first, load(level, first) * method.induced_firing)
