"""The thesis's network for a body (section 6.1.4). It is wired for each life, and senses only dopamine."""

import math
from typing import NamedTuple

import numpy as np

from ...core import Array, Block, Controller, InputError, Record, helper, kernel
from ...core.compiler.intrinsics import lane_of
from ...core.maths import exp
from ...core.records import INTERVAL_MS, RECORD, record_reward, start_record
from ...core.streams import STREAM, start_stream, uniform
from ..genomes import GenomeSpace
from ..random import AGENT_BRANCH
from ..spiking.dopamine import HIGHEST, METHODS, Method, MethodName, release
from ..spiking.network import (
    UNMODULATED_GAIN,
    Network,
    new_network,
    run_neurons,
    run_plasticity,
    start_network,
)
from ..spiking.neurons import clear
from ..spiking.sparse import Synapses

INPUTS, HIDDEN, MAX_OUTPUTS = 440, 570, 1000
FIRST_OUTPUT = INPUTS + HIDDEN
CONNECTIVITY, INHIBITORY_SHARE = 0.13, 0.2
STIMULUS, STIMULUS_MS, GROUPS = 45.0, 90, 6
LONGEST_LAG = 9

METHOD = np.dtype([(name, np.float64) for name in Method._fields])
LIFE = np.dtype([("stream", STREAM), ("earned", np.float64), ("record", RECORD)])


class Program(NamedTuple):
    window_ms: int
    eligibility_decay: float
    rewards_records: bool
    distances: Array
    """Each neuron's from the centre, as a share of the largest."""
    methods: Array


class Memory(NamedTuple):
    lives: Array
    networks: Network


@helper
def _wire(synapses: Synapses, neurons: int, stream: Record) -> None:
    count, last = 0, len(synapses.targets) - 1
    for source in range(len(synapses.inhibitory)):
        synapses.inhibitory[source] = uniform(stream) < INHIBITORY_SHARE
        for target in range(neurons if source < neurons else 0):
            synapses.targets[count] = target
            count = min(count + (uniform(stream) < CONNECTIVITY), last)
        synapses.starts[source + 1] = count


@kernel
def _reset(program: Program, memory: Memory, block: Block, lanes: Array) -> None:
    for lane in lanes:
        (life, network), method = lane_of(memory, lane), program.methods[block.genomes[lane]]
        start_stream(life.stream, block.seeds[lane], AGENT_BRANCH)
        start_record(life.record)
        life.earned = 0.0
        _wire(network.synapses, len(program.distances), life.stream)
        start_network(network, life.stream)
        for neuron, distance in enumerate(program.distances):
            network.dopamine.lag[neuron] = LONGEST_LAG * method.delay * distance
            network.dopamine.share[neuron] = method.absorption * exp(-method.attenuation * distance)


@kernel
def _act(program: Program, memory: Memory, block: Block, lanes: Array) -> None:
    for lane in lanes:
        (life, network), method = lane_of(memory, lane), program.methods[block.genomes[lane]]
        neurons, clock = network.neurons, network.clock
        life.earned += block.rewards[lane]
        clear(neurons.spikes)
        for _ in range(program.window_ms):
            if clock.ms % INTERVAL_MS == 0 and clock.ms > 0:
                reward = record_reward(life.record, life.earned) if program.rewards_records else life.earned
                release(network.dopamine, neurons, method, max(reward, 0.0))
                life.earned = 0.0
            if clock.ms % STIMULUS_MS == 0:
                first = clock.ms // STIMULUS_MS % GROUPS * (INPUTS // GROUPS)
                neurons.pulse[first : first + INPUTS // GROUPS] = STIMULUS
            run_neurons(network)
            constant_gain = UNMODULATED_GAIN * (1.0 - method.modulation)
            run_plasticity(network, constant_gain, method.modulation, program.eligibility_decay)
        for output in range(len(block.actions)):
            block.actions[output, lane] = neurons.spikes[FIRST_OUTPUT + output] > 0.0


class Embodied(Controller):
    """A genome holds the parameters in which its method differs from plain STDP, each scaled to [0, 1]."""

    reset, act = _reset, _act

    def __init__(
        self, actuators: Array, method: MethodName, window_ms: int, eligibility_decay: float, records: bool
    ) -> None:
        if len(actuators) > MAX_OUTPUTS:
            raise InputError(
                f"an embodied network drives up to {MAX_OUTPUTS:,} actuators, not {len(actuators):,}"
            )
        radii = np.sqrt(np.square(np.clip(actuators, -1e100, 1e100)).sum(axis=1))
        self.distances = np.concatenate([np.zeros(FIRST_OUTPUT), radii / (radii.max() or 1.0)])
        self._free = np.not_equal(METHODS[method], METHODS["STDP"])
        self.space = GenomeSpace(int(self._free.sum()), 0.0, 1.0)
        self._settings = window_ms, eligibility_decay, records

    def parameters(self, genomes: Array) -> Array:
        """A row of `Method` for each genome. A gene that is not a number counts as 0."""
        self.space.check(genomes)
        rows = np.tile(METHODS["STDP"], (len(genomes), 1))
        rows[:, self._free] = np.clip(np.nan_to_num(genomes), 0, 1) * np.array(HIGHEST)[self._free]
        return rows

    def decode(self, genomes: Array) -> Program:
        return Program(*self._settings, self.distances, self.parameters(genomes).view(METHOD).ravel())

    def allocate(self, lanes: int) -> Memory:
        expected = CONNECTIVITY * len(self.distances) ** 2
        capacity = int(expected + 10 * math.sqrt(expected))
        return Memory(np.zeros(lanes, LIFE), new_network(lanes, len(self.distances), capacity))
