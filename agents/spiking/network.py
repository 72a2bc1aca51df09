"""A sparse network under dopamine-modulated STDP: Izhikevich's (2007), with dopamine that has a place.

A millisecond is `run_neurons`, then `dopamine.release` if it is due, then `run_plasticity`.
"""

from typing import NamedTuple

import numpy as np

from ...core import Record, helper
from ...core.simd8 import SIZE, load, store
from .dopamine import Dopamine, new_dopamine, start_dopamine
from .neurons import NOISE, REGULAR, Neurons, fire, integrate, new_neurons, start_neurons
from .sparse import Synapses, new_synapses, settle, start_synapses, transmit

UPDATE_MS = 10
UNMODULATED_GAIN = 0.01
ELIGIBILITY_DECAY = 0.99
LEAST_DECAYED = 0.25
"""Synapses are settled once eligibilities have decayed this far, which bounds the rounding errors."""

CLOCK = np.dtype([("ms", np.int64), ("decayed", np.float64)])


class Network(NamedTuple):
    neurons: Neurons
    synapses: Synapses
    dopamine: Dopamine
    clock: Record


def new_network(lanes: int, neurons: int, synapses: int) -> Network:
    return Network(
        new_neurons(lanes, neurons),
        new_synapses(lanes, neurons, synapses),
        new_dopamine(lanes, neurons),
        np.zeros(lanes, CLOCK),
    )


@helper
def start_network(network: Network, stream: Record) -> None:
    """The caller wires the synapses and places the dopamine."""
    start_neurons(network.neurons, REGULAR, stream)
    start_synapses(network.synapses, network.neurons)
    start_dopamine(network.dopamine)
    network.clock.ms, network.clock.decayed = 0, 1.0


@helper
def run_neurons(network: Network) -> int:
    """Returns how many neurons fired."""
    neurons = network.neurons
    count = fire(neurons)
    transmit(network.synapses, neurons, neurons.fired[:count], network.clock.decayed)
    integrate(neurons, NOISE)
    return count


@helper
def run_plasticity(network: Network, constant_gain: float, dopamine_gain: float, decay: float) -> None:
    """Every `UPDATE_MS`, w gains its eligibility times constant_gain + dopamine_gain (D_i + D_j) / 2."""
    clock, exposure = network.clock, network.synapses.exposure
    clock.ms += 1
    if clock.ms % UPDATE_MS == 0:
        for first in range(0, len(exposure), SIZE):
            gain = constant_gain + dopamine_gain * load(network.dopamine.level, first)
            store(exposure, first, load(exposure, first) + 0.5 * clock.decayed * gain)
        clock.decayed *= decay
        if clock.decayed < LEAST_DECAYED:
            settle(network.synapses, clock.decayed)
            clock.decayed = 1.0
