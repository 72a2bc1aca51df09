"""Sparse synapses with eligibility traces, which cost time only when a neuron at either end fires.

The rule is that every 10 ms w = clip(w + (g_i + g_j) e, 0, 4) and e *= decay, with g a neuron's gain. In
place of those sweeps, each neuron sums its gains, each times the decay so far, into an exposure. A synapse
holds its eligibility divided by the decay so far, and a base such that

    w = clip(base + eligibility * (the exposures of its two neurons), 0, 4).

Gains are never negative, so between two spikes a weight moves one way, and one clip equals all of them.
"""

from typing import NamedTuple

import numpy as np

from ...core import Array, Record, helper, kernel
from ...core.compiler.intrinsics import clamp_float32
from ...core.simd8 import padded
from .neurons import FAST, NEGLIGIBLE, Neurons, clear

START_WEIGHT, MAX_WEIGHT, INHIBITION = 1.0, np.float32(4.0), np.float32(1.0)
POTENTIATION, DEPRESSION = 1.0, 1.5

SYNAPSE = np.dtype([("base", np.float32), ("eligibility", np.float32)])


class Synapses(NamedTuple):
    """One row per lane. A neuron's synapses are those from its start up to the next neuron's."""

    inhibitory: Array
    """By neuron. Its synapses have a fixed weight."""
    exposure: Array
    starts: Array
    targets: Array
    values: Array
    incoming_starts: Array
    incoming: Array
    """The plastic synapses again, ordered by target."""
    incoming_sources: Array


def new_synapses(lanes: int, neurons: int, capacity: int) -> Synapses:
    neurons = padded(neurons)
    return Synapses(
        inhibitory=np.zeros((lanes, neurons), np.bool_),
        exposure=np.zeros((lanes, neurons), np.float32),
        starts=np.zeros((lanes, neurons + 1), np.uint32),
        targets=np.zeros((lanes, capacity), np.uint16),
        values=np.zeros((lanes, capacity), SYNAPSE),
        incoming_starts=np.zeros((lanes, neurons + 2), np.uint32),
        incoming=np.zeros((lanes, capacity), np.uint32),
        incoming_sources=np.zeros((lanes, capacity), np.uint16),
    )


@helper
def _outgoing(synapses: Synapses, neuron: int) -> range:
    return range(np.uint64(synapses.starts[neuron]), np.uint64(synapses.starts[neuron + 1]))


@helper
def start_synapses(synapses: Synapses, neurons: Neurons) -> None:
    """Set up all the rest from `inhibitory`, `starts` and `targets`."""
    places, count = synapses.incoming_starts, len(synapses.inhibitory)
    places[:] = 0
    clear(synapses.exposure)
    for source in range(count):
        if synapses.inhibitory[source]:
            neurons.recovery_rate[source], neurons.recovery_jump[source] = FAST
        else:
            for index in _outgoing(synapses, source):
                places[synapses.targets[index] + 2] += 1
    for neuron in range(count):
        places[neuron + 2] += places[neuron + 1]
    # A counting sort, in which each neuron's start advances until it is the next one's.
    for source in range(count):
        if not synapses.inhibitory[source]:
            for index in _outgoing(synapses, source):
                synapses.values[index].base, synapses.values[index].eligibility = START_WEIGHT, 0.0
                place = places[synapses.targets[index] + 1]
                synapses.incoming[place], synapses.incoming_sources[place] = index, source
                places[synapses.targets[index] + 1] += 1


@helper
def _weight(synapse: Record, exposure: np.float32) -> np.float32:
    return clamp_float32(synapse.base + synapse.eligibility * exposure, 0.0, MAX_WEIGHT)


@helper
def _mark(synapse: Record, exposure: np.float32, change: np.float32) -> np.float32:
    """Change the eligibility from now on, and return the weight."""
    weight, eligibility = _weight(synapse, exposure), synapse.eligibility + change
    synapse.base, synapse.eligibility = weight - eligibility * exposure, eligibility
    return weight


@helper
def transmit(synapses: Synapses, neurons: Neurons, fired: Array, decayed: float) -> None:
    """Drive the targets of the neurons that fired, and mark the synapses on both sides of them."""
    rise, fall = np.float32(POTENTIATION / decayed), np.float32(-DEPRESSION / decayed)
    exposure, trace, pulse = synapses.exposure, neurons.trace, neurons.pulse
    for neuron in fired:
        own = exposure[neuron]
        if synapses.inhibitory[neuron]:
            for index in _outgoing(synapses, neuron):
                pulse[synapses.targets[index]] -= INHIBITION
        else:
            for index in _outgoing(synapses, neuron):
                target = synapses.targets[index]
                pulse[target] += _mark(synapses.values[index], own + exposure[target], fall * trace[target])
        starts = synapses.incoming_starts
        for place in range(np.uint64(starts[neuron]), np.uint64(starts[neuron + 1])):
            source = synapses.incoming_sources[place]
            _mark(synapses.values[synapses.incoming[place]], own + exposure[source], rise * trace[source])


@helper
def settle(synapses: Synapses, decayed: float) -> None:
    """Bring every synapse up to date, so that exposures restart from 0 and the decay from 1."""
    exposure, factor = synapses.exposure, np.float32(decayed)
    for source in range(len(exposure)):
        if not synapses.inhibitory[source]:
            own = exposure[source]
            for index in _outgoing(synapses, source):
                synapse = synapses.values[index]
                synapse.base = _weight(synapse, own + exposure[synapses.targets[index]])
                left = synapse.eligibility * factor
                synapse.eligibility = left if abs(left) > np.float32(NEGLIGIBLE) else np.float32(0.0)
    clear(exposure)


@kernel
def mean_weight(synapses: Synapses, sources: Array, targets: Array) -> float:
    """Of one lane's plastic synapses between two sets of neurons, each given as one bool per neuron."""
    total, count = 0.0, 0
    for source in range(len(sources)):
        if sources[source] and not synapses.inhibitory[source]:
            for index in _outgoing(synapses, source):
                target = synapses.targets[index]
                if targets[target]:
                    total += _weight(
                        synapses.values[index], synapses.exposure[source] + synapses.exposure[target]
                    )
                    count += 1
    return total / count
