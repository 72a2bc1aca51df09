"""A small spiking network whose genome is the weights from the inputs, the synapses and the thresholds."""

from typing import NamedTuple

import numpy as np

from ...core import Array, Block, Controller, InputError, helper, kernel
from ...core.compiler.intrinsics import lane_of
from ...core.simd8 import SIZE, load, padded, store
from ...core.streams import STREAM, start_stream
from ..genomes import GenomeSpace, read_only
from ..random import AGENT_BRANCH
from .dense import count_below, drive
from .neurons import (
    FAST,
    MAX_NEURONS,
    SPIKE_TRACE,
    Neurons,
    clear,
    fire,
    flushed,
    integrate,
    new_neurons,
    start_neurons,
)

RATE_DECAY = 0.9
"""Per millisecond, of the sum of spikes that is read as an output. That sum averages 1 at 100 Hz."""


class Dynamics(NamedTuple):
    window_ms: int
    input_current: float
    spike_current: float
    idle_current: float
    noise: float


class Program(NamedTuple):
    dynamics: Dynamics
    hidden: int
    genomes: Array


class Memory(NamedTuple):
    """One row per lane. Weights are currents, source by source, each with whole vectors of targets."""

    streams: Array
    neurons: Neurons
    sensing: Array
    synapses: Array
    idle: Array
    rates: Array
    zero_or_nan: Array
    """NaN if a gene is not finite."""


@helper
def _unpack(genes: Array, sources: int, targets: int, scale: float, weights: Array) -> None:
    for source in range(sources):
        for target in range(targets):
            weights[source * (len(weights) // sources) + target] = scale * genes[source * targets + target]


@kernel
def _reset(program: Program, memories: Memory, block: Block, lanes: Array) -> None:
    dynamics, inputs, hidden = program.dynamics, len(block.observations), program.hidden
    count = hidden + len(block.actions)
    for lane in lanes:
        memory, genome = lane_of(memories, lane), program.genomes[block.genomes[lane]]
        _unpack(genome, inputs, hidden, dynamics.input_current, memory.sensing)
        _unpack(genome[inputs * hidden :], hidden, count, dynamics.spike_current, memory.synapses)
        for neuron, threshold in enumerate(genome[-count:]):
            memory.idle[neuron] = dynamics.idle_current - dynamics.input_current * threshold
        memories.zero_or_nan[lane] = 0.0
        for gene in genome:
            memories.zero_or_nan[lane] += 0.0 * gene
        start_stream(memory.streams, block.seeds[lane], AGENT_BRANCH)
        start_neurons(memory.neurons, FAST, memory.streams)
        clear(memory.rates)


@kernel
def _act(program: Program, memories: Memory, block: Block, lanes: Array) -> None:
    for lane in lanes:
        memory, inputs = lane_of(memories, lane), block.observations[:, lane]
        neurons, rates, sensed = memory.neurons, memory.rates, len(memory.sensing) // len(inputs)
        for first in range(0, len(rates), SIZE):
            current = load(memory.idle, first)
            for entry in range(len(inputs) if first < sensed else 0):
                current += load(memory.sensing, entry * sensed + first) * inputs[entry]
            store(neurons.steady, first, current)
        clear(neurons.spikes)
        for _ in range(program.dynamics.window_ms):
            fired = neurons.fired[: fire(neurons)]
            drive(memory.synapses, 0, neurons, fired[: count_below(fired, program.hidden)])
            for first in range(0, len(rates), SIZE):
                has_fired = load(neurons.trace, first) >= SPIKE_TRACE
                store(rates, first, flushed(RATE_DECAY * load(rates, first)) + has_fired)
            integrate(neurons, program.dynamics.noise)
        fault = memory.zero_or_nan + 0.0 * neurons.steady[0]
        for output in range(len(block.actions)):
            block.actions[output, lane] = rates[program.hidden + output] - 1.0 + fault


class EvolvedNetwork(Controller):
    reset, act = _reset, _act

    def __init__(self, inputs: int, hidden: int, outputs: int, dynamics: Dynamics) -> None:
        self._inputs, self._hidden, self._count, self._dynamics = inputs, hidden, hidden + outputs, dynamics
        if self._count > MAX_NEURONS:
            raise InputError(f"{self._count:,} neurons are past the limit of {MAX_NEURONS:,}")
        self.space = GenomeSpace(inputs * hidden + (hidden + 1) * self._count)

    def split(self, genome: Array) -> tuple[Array, Array, Array]:
        sensing, synapses, thresholds = np.split(genome, [self._inputs * self._hidden, -self._count])
        return sensing.reshape(self._inputs, -1), synapses.reshape(self._hidden, -1), thresholds

    def decode(self, genomes: Array) -> Program:
        self.space.check(genomes)
        return Program(self._dynamics, self._hidden, read_only(genomes))

    def allocate(self, lanes: int) -> Memory:
        count = padded(self._count)
        sizes = self._inputs * padded(self._hidden), self._hidden * count, count, count
        sensing, synapses, idle, rates = (np.zeros((lanes, size), np.float32) for size in sizes)
        neurons = new_neurons(lanes, count)
        return Memory(np.zeros(lanes, STREAM), neurons, sensing, synapses, idle, rates, np.zeros(lanes))
