"""Izhikevich neurons (2003), stepped by 1 ms and `SIZE` at a time.

A step is `fire`, then whatever the spikes do at synapses, then `integrate`.
"""

from typing import NamedTuple

import numpy as np

from ...core import Array, Record, helper
from ...core.compiler.intrinsics import count_trailing_zeros
from ...core.compiler.vectors import as_bits, next_states, signed
from ...core.maths import clip
from ...core.simd import Vector, magnitude, where
from ...core.simd8 import SIZE, as_float32, load, padded, store
from ...core.streams import random_bits

MAX_NEURONS = 2**16 - SIZE
"""A neuron's number fits 16 bits."""
PEAK, RESET, SENSITIVITY = 30.0, -65.0, 0.2
REGULAR, FAST = (0.02, 8.0), (0.1, 2.0)
"""The recovery's rate a and jump d. Excitatory neurons are regular, and inhibitory ones fast."""
NOISE = 6.5
SPIKE_TRACE, TRACE_DECAY = 0.1, 0.95
LEAST_DRIVE, MOST_DRIVE = -150.0, 1000.0
"""Bounds on the current less the recovery. Below the first, steps of half a millisecond diverge."""
NEGLIGIBLE = 1e-12
WORD = 64


class Neurons(NamedTuple):
    """One row per lane. The neurons that pad a row to whole vectors fire like any other, into nothing."""

    potential: Array
    recovery: Array
    trace: Array
    """Of the neuron's last spike, for STDP."""
    pulse: Array
    """The current of this step alone."""
    steady: Array
    """The current of every step."""
    recovery_rate: Array
    recovery_jump: Array
    noise: Array
    """Each neuron's random state."""
    peaked: Array
    """One bit for each neuron that fires in the next step."""
    fired: Array
    """Starts with the neurons that fired in this step, in order."""
    spikes: Array
    """Counts, which the caller clears."""


def new_neurons(lanes: int, count: int) -> Neurons:
    shape = lanes, padded(count)
    floats = {name: np.zeros(shape, np.float32) for name in Neurons._fields}
    return Neurons(**floats)._replace(
        noise=np.zeros(shape, np.uint32),
        peaked=np.zeros((lanes, -(-count // WORD)), np.uint64),
        fired=np.zeros(shape, np.uint16),
    )


@helper
def flushed(values: Vector) -> Vector:
    """A fading value is cut to 0 before it turns denormal and slow."""
    return where(magnitude(values) < NEGLIGIBLE, 0.0, values)


@helper
def clear(row: Array) -> None:
    for first in range(0, len(row), SIZE):
        store(row, first, 0.0)


@helper
def rest(neurons: Neurons) -> None:
    for first in range(0, len(neurons.potential), SIZE):
        store(neurons.potential, first, RESET)
        store(neurons.recovery, first, SENSITIVITY * RESET)
        store(neurons.trace, first, 0.0)
        store(neurons.spikes, first, 0.0)
    neurons.peaked[:] = 0


@helper
def start_neurons(neurons: Neurons, kind: tuple[float, float], stream: Record) -> None:
    """All of one kind, at rest and with no current."""
    for neuron in range(len(neurons.noise)):
        neurons.recovery_rate[neuron], neurons.recovery_jump[neuron] = kind
        neurons.noise[neuron] = random_bits(stream)
    clear(neurons.pulse)
    clear(neurons.steady)
    rest(neurons)


@helper
def fire(neurons: Neurons) -> int:
    """Reset the neurons that have peaked, list them in `fired`, and return how many they are."""
    count = np.uint64(0)
    for word in range(len(neurons.peaked)):
        bits = neurons.peaked[word]
        while bits:
            neuron = np.uint64(word * WORD + count_trailing_zeros(bits))
            bits &= bits - np.uint64(1)
            neurons.potential[neuron], neurons.trace[neuron] = RESET, SPIKE_TRACE
            neurons.recovery[neuron] += neurons.recovery_jump[neuron]
            neurons.spikes[neuron] += np.float32(1.0)
            neurons.fired[count] = neuron
            count += np.uint64(1)
    return int(np.int64(count))


@helper
def _sum_currents(neurons: Neurons, noise: float) -> None:
    """Leave in `pulse` the terms of half a step that do not depend on the potential."""
    noise_gain = as_float32(noise * 2.0**-31)
    for first in range(0, len(neurons.pulse), SIZE):
        states, trace = load(neurons.noise, first), load(neurons.trace, first)
        drive = load(neurons.pulse, first) + load(neurons.steady, first) - load(neurons.recovery, first)
        drive = clip(drive + noise_gain * signed(states), LEAST_DRIVE, MOST_DRIVE)
        store(neurons.pulse, first, 0.5 * drive + 70.0)
        store(neurons.noise, first, next_states(states))
        store(neurons.trace, first, where(trace > NEGLIGIBLE, TRACE_DECAY * trace, 0.0))


@helper
def integrate(neurons: Neurons, noise: float) -> None:
    """Twice v += (0.04 v^2 + 5 v + 140 - u + I) / 2, then u += a (b v - u). I includes uniform noise."""
    _sum_currents(neurons, noise)  # Two short loops overlap better in the CPU than a long one.
    for word in range(len(neurons.peaked)):
        bits, start = np.uint64(0), word * WORD
        for first in range(start, min(start + WORD, len(neurons.potential)), SIZE):
            v, u, drive = (
                load(neurons.potential, first),
                load(neurons.recovery, first),
                load(neurons.pulse, first),
            )
            v = v * (0.02 * v + 3.5) + drive
            v = v * (0.02 * v + 3.5) + drive
            store(neurons.potential, first, v)
            store(neurons.recovery, first, u + load(neurons.recovery_rate, first) * (SENSITIVITY * v - u))
            store(neurons.pulse, first, 0.0)
            bits |= as_bits(v >= PEAK) << np.uint64(first - start)
        neurons.peaked[word] = bits
