"""Synapses from each of a network's first neurons to each of a run of targets, `SIZE` targets at a time.

`weights` and `marks` are flat: source by source, a whole number of vectors of targets. The targets are the
network's last neurons.
"""

from ...core import Array, helper
from ...core.simd import any_of
from ...core.simd8 import SIZE, as_float32, load, store
from .neurons import SPIKE_TRACE, Neurons


@helper
def count_below(fired: Array, limit: int) -> int:
    """How many of the neurons that fired, which are in order, are sources."""
    count = 0
    for neuron in fired:
        count += neuron < limit
    return count


@helper
def drive(weights: Array, first_target: int, neurons: Neurons, fired_sources: Array) -> None:
    pulse = neurons.pulse[first_target:]
    for first in range(0, len(pulse), SIZE):
        total = load(pulse, first)
        for source in fired_sources:
            total += load(weights, source * len(pulse) + first)
        store(pulse, first, total)


@helper
def mark(
    marks: Array, first_target: int, depression: float, neurons: Neurons, fired_sources: Array, traced: Array
) -> None:
    """Add STDP's terms, with a potentiation of 1. `traced` lists every source whose trace is not 0."""
    traces = neurons.trace[first_target:]
    for first in range(0, len(traces), SIZE):
        after = load(traces, first)
        for source in fired_sources:
            place = source * len(traces) + first
            store(marks, place, load(marks, place) - depression * after)
        if any_of(after >= SPIKE_TRACE):
            has_fired = as_float32(after >= SPIKE_TRACE)
            for source in traced:
                place = source * len(traces) + first
                store(marks, place, load(marks, place) + has_fired * neurons.trace[source])
