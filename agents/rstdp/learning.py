"""How the general controller learns: a linear critic's error is the dopamine that turns STDP into weights."""

import math

import numpy as np

from ...core import Array, helper
from ...core.compiler.intrinsics import allocate_on_stack
from ...core.maths import clip
from ...core.simd import Vector
from ...core.simd8 import SIZE, as_float32, load, store
from ...core.streams import below
from ..spiking.neurons import flushed
from ..spiking.sparse import MAX_WEIGHT
from .brain import Brain, Genes, Program

MAX_DOPAMINE = 5.0


@helper
def track(genes: Genes, entry: int, value: float, experience: float) -> None:
    """Welford's update of an input's mean and variance."""
    share, offset = 1.0 / (experience + 2.0), value - genes.means[entry]
    genes.means[entry] += share * offset
    genes.variances[entry] = (1.0 - share) * (genes.variances[entry] + share * offset * offset)


@helper
def _total(vector: Vector) -> float:
    parts, total = allocate_on_stack(SIZE), 0.0
    store(parts, 0, vector)
    for part in parts:
        total += part
    return total


@helper
def _dot(first: Array, second: Array, size: int) -> float:
    total: Vector = as_float32(0.0)
    for place in range(0, size, SIZE):
        total += load(first, place) * load(second, place)
    return _total(total)


@helper
def _annealing(program: Program, brain: Brain) -> float:
    return max(1.0 - brain.experience[0] / program.settings.annealing_steps, program.settings.final_share)


@helper
def _teach_critic(program: Program, brain: Brain, critic: Array, error: float) -> None:
    """TD(lambda), with the step scaled to the features' size."""
    settings, features, traces = program.settings, brain.features, brain.feature_traces
    size = max(_dot(features, features, len(features)) + 0.001, 0.02)
    change = as_float32(settings.critic_rate * _annealing(program, brain) * error / size)
    for first in range(0, len(features), SIZE):
        trace = flushed(settings.trace_decay * load(traces, first)) + load(features, first)
        store(traces, first, trace)
        store(critic, first, load(critic, first) + change * trace)


@helper
def criticise(program: Program, brain: Brain, genes: Genes, reward: float, terminated: bool) -> None:
    """Set the dopamine from the reward and from the value of the place cells' new spikes."""
    status, spikes, cells, last = brain.status, brain.neurons.spikes, len(brain.features), len(brain.inputs)
    count = as_float32(0.0)
    for first in range(0, cells, SIZE):
        count += load(spikes, first)
    share = 1.0 / max(_total(count), 1.0)
    value = share * _dot(genes.critic, spikes, cells)
    if status.steps:
        error = reward + (0.0 if terminated else program.settings.discount * value) - status.value
        if program.learns:
            brain.experience[0] += 1.0
            genes.variances[last] += (error * error - genes.variances[last]) / min(
                brain.experience[0], program.settings.error_steps
            )
            genes.variances[last] = max(genes.variances[last], 1e-20)
            _teach_critic(program, brain, genes.critic, error)
            value = share * _dot(genes.critic, spikes, cells)
        status.dopamine = clip(
            error / math.sqrt(abs(genes.variances[last]) + 1e-20), -MAX_DOPAMINE, MAX_DOPAMINE
        )
        if program.learns and program.settings.shuffle_dopamine:
            held, slot = brain.held_dopamine, below(status.stream, len(brain.held_dopamine))
            held[slot], status.dopamine = status.dopamine, held[slot]
    status.value = value
    for first in range(0, cells, SIZE):
        store(brain.features, first, share * load(spikes, first))


@helper
def assign_credit(program: Program, brain: Brain, weights: Array) -> None:
    """The dopamine acts on the earlier steps' eligibility, which then takes in this step's STDP."""
    settings, outputs = program.settings, len(brain.credit)
    change = np.float32(settings.learning_rate * _annealing(program, brain) * brain.status.dopamine)
    for first in range(0, outputs, SIZE):
        credit = load(brain.credit, first)
        for place in range(first, len(brain.marks), outputs):
            eligibility = load(brain.eligibility, place)
            store(weights, place, clip(load(weights, place) + change * eligibility, 0.0, MAX_WEIGHT))
            kept = flushed(settings.trace_decay * eligibility)
            store(brain.eligibility, place, kept + credit * load(brain.marks, place))
            store(brain.marks, place, 0.0)
