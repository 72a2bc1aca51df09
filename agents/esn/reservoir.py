"""A reservoir's fixed weights, drawn from a seed in arithmetic that every CPU repeats."""

import math
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from ...core import Array, helper, kernel
from ...core.maths import exp, log
from ...core.streams import STREAM, below, between, start_stream

POWER_STEPS = 400


class Reservoir(NamedTuple):
    """One row per unit. `sources` index the features, which are the inputs and then the units."""

    sources: Array
    weights: Array
    biases: Array
    leak: float


class Recipe(NamedTuple):
    """`Esn` describes each."""

    units: int
    connections: int
    spectral_radius: float
    input_scale: float
    bias_scale: float
    leak: float
    reservoir_seed: int


@helper
def _spectral_radius(sources: Array, weights: Array, state: Array, following: Array) -> float:
    """A settled vector's mean growth in a step. Unlike LAPACK, this gives the same bits everywhere."""
    growth = 0.0
    for step in range(2 * POWER_STEPS):
        square = 0.0
        for unit in range(len(state)):
            following[unit] = 0.0
            for link in range(sources.shape[1]):
                following[unit] += weights[unit, link] * state[sources[unit, link]]
            square += following[unit] * following[unit]
        for unit in range(len(state)):
            state[unit] = following[unit] / math.sqrt(square)
        growth += 0.5 * log(square) if step >= POWER_STEPS else 0.0
    return exp(growth / POWER_STEPS)


@kernel
def _draw(recipe: Recipe, inputs: int, reservoir: Reservoir, streams: Array, states: Array) -> None:
    (sources, weights, biases, _), stream, links = reservoir, streams[0], recipe.connections
    start_stream(stream, recipe.reservoir_seed, 0)
    senses = sources.shape[1] - links
    for unit in range(recipe.units):
        biases[unit] = recipe.bias_scale * between(stream, -1.0, 1.0)
        for link in range(links):
            sources[unit, link], weights[unit, link] = below(stream, recipe.units), between(stream, -1.0, 1.0)
        for sense in range(senses):  # in turn, so that the units share the inputs out evenly
            sources[unit, links + sense] = (unit * senses + sense) % inputs
            weights[unit, links + sense] = recipe.input_scale * between(stream, -1.0, 1.0)
    radius = _spectral_radius(sources[:, :links], weights[:, :links], states[0], states[1])
    for unit in range(recipe.units):
        for link in range(links):
            sources[unit, link] += inputs
            weights[unit, link] *= recipe.spectral_radius / radius


@lru_cache(maxsize=8)
def build_reservoir(recipe: Recipe, inputs: int) -> Reservoir:
    shape = recipe.units, recipe.connections + min(recipe.connections, inputs)
    arrays = np.zeros(shape, np.uint32), np.zeros(shape, np.float32), np.zeros(recipe.units, np.float32)
    reservoir = Reservoir(*arrays, recipe.leak)
    _draw(recipe, inputs, reservoir, np.zeros(1, STREAM), np.ones((2, recipe.units)))
    return reservoir
