"""Izhikevich's (2007) instrumental conditioning, as in section 6.1.3 of Dennis Wilson's thesis."""

from typing import NamedTuple

import numpy as np

from ..agents.spiking.dopamine import MAX_LAG, Method, release
from ..agents.spiking.network import (
    ELIGIBILITY_DECAY,
    UNMODULATED_GAIN,
    Network,
    new_network,
    run_neurons,
    run_plasticity,
    start_network,
)
from ..agents.spiking.sparse import mean_weight
from ..core import Array, kernel
from ..core.block import on_own_cache_lines
from ..core.compiler.intrinsics import lane_of
from ..core.maths import exp
from ..core.streams import STREAM, below, start_stream

NEURONS, EXCITATORY, SYNAPSES_EACH, GROUP = 1000, 800, 100, 50
TRIAL_MS, LATEST_STIMULUS_MS, RESPONSE_MS, LONGEST_WAIT_MS = 10_000, 1000, 20, 1000
REWARD, LEAST_GAIN = 0.5, 0.002
INPUT, A, B, HIDDEN = range(4)


class Trial(NamedTuple):
    spikes_a: int
    spikes_b: int
    rewarded: bool
    weight_a: float
    """The mean from the inputs to the group, after the trial."""
    weight_b: float
    rate: float
    """Of the whole network, in Hz."""


@kernel
def _start(networks: Network, streams: Array, seed: int, method: Method, distances: Array) -> None:
    network = lane_of(networks, 0)
    start_stream(streams[0], seed, 0)
    start_network(network, streams[0])
    for neuron, distance in enumerate(distances):
        network.dopamine.lag[neuron] = np.ceil(MAX_LAG * method.delay * distance)
        network.dopamine.share[neuron] = exp(-method.attenuation * distance)


@kernel
def _run_trial(
    networks: Network, streams: Array, method: Method, roles: Array, stimulus: float, wanted: int, ms: int
) -> tuple[int, int, bool]:
    network = lane_of(networks, 0)
    onset, wait = below(streams[0], LATEST_STIMULUS_MS), 1 + below(streams[0], LONGEST_WAIT_MS)
    constant_gain = LEAST_GAIN + UNMODULATED_GAIN * (1.0 - method.modulation)
    spikes_a, spikes_b, rewarded = 0, 0, False
    for now in range(-onset, ms - onset):
        if now == 0:
            for neuron in range(NEURONS):
                network.neurons.pulse[neuron] = stimulus * (roles[neuron] == INPUT)
        count = run_neurons(network)
        if 0 <= now <= RESPONSE_MS:
            for neuron in network.neurons.fired[:count]:
                spikes_a += roles[neuron] == A
                spikes_b += roles[neuron] == B
            rewarded = spikes_a > spikes_b if wanted == A else spikes_b > spikes_a
        release(network.dopamine, network.neurons, method, REWARD * (rewarded and now == RESPONSE_MS + wait))
        run_plasticity(network, constant_gain, method.modulation, ELIGIBILITY_DECAY)
    return spikes_a, spikes_b, rewarded


class DistalReward:
    """A random network that is rewarded, up to a second late, when one group outfires the other."""

    def __init__(self, method: Method, seed: int, stimulus: float) -> None:
        self._method, self._stimulus, self._streams = method, float(stimulus), np.zeros(1, STREAM)
        self.network = on_own_cache_lines(new_network(1, NEURONS, NEURONS * SYNAPSES_EACH))
        self._synapses = synapses = self.network.synapses._make(rows[0] for rows in self.network.synapses)
        generator = np.random.default_rng(seed)
        synapses.inhibitory[EXCITATORY:] = True
        synapses.starts[:] = SYNAPSES_EACH * np.arange(NEURONS + 1)
        reach = np.where(synapses.inhibitory, EXCITATORY, NEURONS)[:, None]
        synapses.targets[:] = np.sort(generator.integers(reach, size=(NEURONS, SYNAPSES_EACH))).ravel()
        self._roles = np.full(NEURONS, HIDDEN)
        self._roles[generator.choice(EXCITATORY, (3, GROUP), replace=False)] = [[INPUT], [A], [B]]
        distances = np.sqrt(np.square(generator.uniform(-1, 1, (NEURONS, 3))).sum(axis=1))
        _start(self.network, self._streams, seed, method, distances / distances.max())

    def trial(self, wanted: int, ms: int = TRIAL_MS) -> Trial:
        """`wanted` is the group to reward, `A` or `B`."""
        roles, spikes = self._roles, self.network.neurons.spikes
        spikes[:] = 0
        spikes_a, spikes_b, rewarded = _run_trial(
            self.network, self._streams, self._method, roles, self._stimulus, wanted, ms
        )
        to_a, to_b = (mean_weight(self._synapses, roles == INPUT, roles == group) for group in (A, B))
        return Trial(spikes_a, spikes_b, rewarded, to_a, to_b, float(spikes.mean()) * 1000 / ms)
