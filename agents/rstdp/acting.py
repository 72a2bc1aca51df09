"""One step of the general controller: sense, spike, learn from the critic's error, and choose."""

import math

from ...core import Array, Block, helper, kernel
from ...core.compiler.intrinsics import lane_of
from ...core.maths import clip, greatest
from ...core.simd import Vector
from ...core.simd8 import SIZE, as_float32, load, store
from ...core.streams import below, start_stream
from ..random import AGENT_BRANCH
from ..spiking.dense import count_below, drive, mark
from ..spiking.neurons import REGULAR, clear, fire, integrate, rest, start_neurons
from .brain import Brain, Genes, Program
from .learning import assign_credit, criticise, track

INPUT_LIMIT = 3.0
PEAK_CURRENT = 20.0


@kernel
def reset(program: Program, brains: Brain, block: Block, lanes: Array) -> None:
    for lane in lanes:
        brain = lane_of(brains, lane)
        if program.learns:
            clear(brain.marks)
            clear(brain.eligibility)
            clear(brain.feature_traces)
        start_stream(brain.status.stream, block.seeds[lane], AGENT_BRANCH)
        brain.status.steps, brain.status.dopamine = 0, 0.0
        start_neurons(brain.neurons, REGULAR, brain.status.stream)
        brain.neurons.steady[program.settings.place_cells :] = program.settings.output_current


@helper
def _standardise(program: Program, brain: Brain, genes: Genes, observation: Array) -> bool:
    """The inputs are the observation, and perhaps its changes. Returns whether all are finite."""
    size, is_finite = len(observation), True
    for entry in range(len(brain.inputs) - 1, -1, -1):
        if entry < size:
            value = brain.observed[entry] = observation[entry]
        else:
            value = observation[entry - size] - brain.observed[entry - size] if brain.status.steps else 0.0
        is_finite &= math.isfinite(value)
        if program.learns and is_finite:
            track(genes, entry, value, brain.experience[0])
        standard = (value - genes.means[entry]) / math.sqrt(abs(genes.variances[entry]) + 1e-20)
        brain.inputs[entry] = program.gains[entry] * clip(standard, -INPUT_LIMIT, INPUT_LIMIT)
    return is_finite


@helper
def _bell(square: Vector) -> Vector:
    """exp(-square / 2) to within 0.002, as a 256th power, which is several times as fast as `exp`."""
    bell = greatest(1.0 - square * (0.5 / 256), 0.875)
    for _ in range(8):
        bell *= bell
    return bell


@helper
def _excite_place_cells(program: Program, brain: Brain, genes: Genes) -> None:
    cells, currents = program.settings.place_cells, brain.neurons.steady
    for first in range(0, cells, SIZE):
        square = as_float32(0.0)
        for axis in range(len(program.watched)):
            offset = (
                load(genes.centres, axis * cells + first) - brain.inputs[program.watched[axis, first // SIZE]]
            )
            square += offset * offset
        store(currents, first, PEAK_CURRENT * _bell(square))


@helper
def _spike(program: Program, brain: Brain, weights: Array) -> None:
    settings, neurons = program.settings, brain.neurons
    cells, active = settings.place_cells, 0
    rest(neurons)
    clear(brain.received)
    for _ in range(settings.window_ms):
        fired = neurons.fired[: fire(neurons)]
        sources = fired[: count_below(fired, cells)]
        drive(weights, cells, neurons, sources)
        for first in range(0, len(brain.received), SIZE):
            store(brain.received, first, load(brain.received, first) + load(neurons.pulse, cells + first))
        if program.learns:
            for cell in sources:
                brain.active[active] = cell
                active += neurons.spikes[cell] == 1.0
            mark(brain.marks, cells, settings.depression, neurons, sources, brain.active[:active])
        integrate(neurons, settings.noise)


@helper
def _choose(program: Program, brain: Brain, action: Array) -> None:
    """The group with the most spikes acts. Each of several such has the same chance."""
    size, spikes = program.settings.group_size, brain.neurons.spikes[program.settings.place_cells :]
    for entry, choice in enumerate(program.choices):
        best, most, ties = 0, -1.0, 0
        for level in range(choice.count):
            total = 0.0
            for neuron in range(choice.first + level * size, choice.first + (level + 1) * size):
                total += spikes[neuron]
                brain.credit[neuron] = -1.0
            if total >= most:
                most, ties = total, 1 if total > most else ties + 1
                best = level if below(brain.status.stream, ties) == 0 else best
        brain.credit[choice.first + best * size : choice.first + (best + 1) * size] = 1.0
        action[entry] = choice.low + best * (choice.high - choice.low) / (choice.count - 1)


@kernel
def act(program: Program, brains: Brain, block: Block, lanes: Array) -> None:
    for lane in lanes:
        brain = lane_of(brains, lane)
        row, starts = brain.genes if program.learns else program.genomes[block.genomes[lane]], program.starts
        genes = Genes(
            row, row[starts.critic :], row[starts.centres :], row[starts.means :], row[starts.variances :]
        )
        if not _standardise(program, brain, genes, block.observations[:, lane]):
            block.actions[:, lane] = math.nan
            continue
        _excite_place_cells(program, brain, genes)
        _spike(program, brain, genes.weights)
        criticise(program, brain, genes, block.rewards[lane], block.terminated[lane])
        _choose(program, brain, block.actions[:, lane])
        if program.learns:
            assign_credit(program, brain, genes.weights)
        brain.status.steps += 1
