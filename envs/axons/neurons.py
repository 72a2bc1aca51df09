"""Conductance-based neurons. Every synapse is excitatory, with weight 1."""

from typing import TYPE_CHECKING

import numpy as np

from ...core import Array, Record, helper
from .tissue import STEP_MS

if TYPE_CHECKING:
    from .development import Development

RESTING_MV, THRESHOLD_MV, REVERSAL_MV, STIMULUS_MV = -70.0, -55.0, 0.0, 20.0
NEGLIGIBLE = 1e-30
"""A fading conductance is cut to zero here, before it turns denormal and slow."""
ONE, WHOLE_STEP = np.uint64(1), np.uint64(2**STEP_MS - 1)


@helper
def place_soma(soma: Record, kind: int, x: float, y: float, z: float) -> None:
    soma.kind, soma.x, soma.y, soma.z = kind, x, y, z
    soma.potential, soma.conductance = RESTING_MV, 0.0
    soma.spikes = soma.stimuli = soma.cones = soma.inputs = 0


@helper
def has_spiked(soma: Record) -> bool:
    """Whether it did in the last step."""
    return soma.spikes & WHOLE_STEP > 0


@helper
def fire(world: Development, somata: Array, awake: Array) -> None:
    """Run the milliseconds of one step. `awake` is scratch space for an index of each soma."""
    leak, retention, count = 1.0 / world.membrane_ms, 1.0 - 1.0 / world.conductance_ms, np.uint64(0)
    for index in range(len(somata)):
        soma = somata[index]
        is_at_rest = (
            (soma.potential == RESTING_MV) & (soma.conductance == 0.0) & (soma.stimuli | soma.inputs == 0)
        )
        soma.spikes <<= np.uint64(STEP_MS * is_at_rest)
        awake[count] = index
        count += np.uint64(not is_at_rest)
    for millisecond in range(STEP_MS):
        for index in awake[:count]:
            soma = somata[index]
            potential = soma.potential + STIMULUS_MV * (soma.stimuli >> millisecond & 1)
            potential += (RESTING_MV - potential + soma.conductance * (REVERSAL_MV - potential)) * leak
            spikes = potential > THRESHOLD_MV
            soma.potential = RESTING_MV if spikes else potential
            soma.spikes = soma.spikes << ONE | np.uint64(spikes)
        for index in awake[:count]:
            soma, arrivals = somata[index], np.uint64(0)
            for source in range(soma.inputs):
                arrivals += somata[soma.sources[source]].spikes & ONE
            kept = soma.conductance * retention if soma.conductance > NEGLIGIBLE else 0.0
            soma.conductance = kept + np.int64(arrivals)
