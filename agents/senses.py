"""From observations to a network's inputs: frame history, then scaling."""

from typing import NamedTuple

import numpy as np

from ..core import Array, helper, kernel
from ..core.maths import clip
from ..core.simd import WIDTH, load, store, where


class Scaling(NamedTuple):
    """input = (feature - offset) * gain, kept within the limit. The arrays are float32."""

    offsets: Array
    gains: Array
    limit: np.float32


class Senses(NamedTuple):
    features: Array
    """The observation, then its change in the last step, in the step before, and so on."""
    fresh: Array
    """Set for a lane that has no earlier frame."""
    inputs: Array


def new_senses(lanes: int, inputs: int) -> Senses:
    features, scaled = np.zeros((2, inputs, lanes), np.float32)
    return Senses(features, np.ones(lanes, np.bool_), scaled)


@helper
def _remember(senses: Senses, observations: Array, first: int) -> None:
    size, features, fresh = len(observations), senses.features, load(senses.fresh, first)
    for entry in range(len(features) - 1, 2 * size - 1, -1):
        store(features[entry], first, where(fresh, 0.0, load(features[entry - size], first)))
    for entry in range(size):
        now = load(observations[entry], first)
        store(features[size + entry], first, where(fresh, 0.0, now - load(features[entry], first)))
        store(features[entry], first, now)
    store(senses.fresh, first, False)


@helper
def sense_lanes(scaling: Scaling, senses: Senses, observations: Array, lane_count: int) -> None:
    has_history = len(senses.inputs) > len(observations)
    features = senses.features if has_history else observations
    for first in range(0, lane_count, WIDTH):
        if has_history:
            _remember(senses, observations, first)
        for entry in range(len(features)):
            scaled = (load(features[entry], first) - scaling.offsets[entry]) * scaling.gains[entry]
            store(senses.inputs[entry], first, clip(scaled, -scaling.limit, scaling.limit))


@kernel
def sense(scaling: Scaling, senses: Senses, observations: Array) -> None:
    sense_lanes(scaling, senses, observations, len(senses.fresh))
