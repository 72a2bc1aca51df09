"""From an AGRN's tags to its weights.

Inputs and regulators are sources; outputs and regulators are targets.
"""

from typing import Any, NamedTuple

import numpy as np

from ...core import Array, helper, kernel
from ...core.maths import exp
from ...core.simd import WIDTH, Vector, filled, load, magnitude, padded, positions, smallest, store, where
from ..genomes import read_only
from .genome import BETA, DELTA, ENHANCER, FIRST_PROTEIN, HEADER, IDENTIFIER, INHIBITOR, PROTEINS, Encoding


class Dynamics(NamedTuple):
    """The equations in use; `Agrn` describes each."""

    affinity: int
    influence: int
    normalization: int
    thesis_maximum: bool


@helper
def _reference_distance(
    dynamics: Dynamics, tag_range: float, tags: Array, tag: int, identifiers: Array
) -> float:
    """The thesis's u_max, over all ordered pairs of proteins."""
    sign = 1.0 if dynamics.thesis_maximum else -1.0
    least = filled(identifiers, np.inf)
    for start in range(0, len(tags), WIDTH):
        for source in range(len(tags)):
            signed = sign * magnitude(tags[source, tag] - load(identifiers, start))
            least = where((positions(identifiers) < len(tags) - start) & (signed < least), signed, least)
    return tag_range - smallest(least) if dynamics.thesis_maximum else -smallest(least)


@helper
def _influence(
    dynamics: Dynamics, tag_range: float, beta: float, reference: float, distance: Vector
) -> Vector:
    if dynamics.affinity == 0:
        affinity = distance * (-beta / tag_range)
    elif dynamics.affinity == 1:
        affinity = beta * (tag_range - distance) - reference
    else:
        affinity = beta * (tag_range - distance - reference)
    # 1 + tanh(A) is the logistic form at 2A, so one exponential serves all three.
    power = exp(affinity * (1.0, -2.0, -1.0)[dynamics.influence])
    return power if dynamics.influence == 0 else 2.0 / (1.0 + power)


@kernel
def _decode(
    encoding: Encoding, dynamics: Dynamics, genomes: Array, identifiers: Array, all_weights: Array
) -> None:
    span, inputs, outputs = encoding.tag_range, encoding.inputs, encoding.outputs
    for index in range(len(genomes)):
        header, weights = genomes[index, HEADER], all_weights[index]
        proteins, beta = int(header[PROTEINS]), header[BETA]
        tags = genomes[index, FIRST_PROTEIN : FIRST_PROTEIN + proteins]
        for protein in range(proteins):
            identifiers[protein] = tags[protein, IDENTIFIER]
        enhancing = _reference_distance(dynamics, span, tags, ENHANCER, identifiers)
        inhibiting = _reference_distance(dynamics, span, tags, INHIBITOR, identifiers)
        for source in range(proteins - outputs):
            protein = tags[source if source < inputs else source + outputs]
            for start in range(0, proteins - inputs, WIDTH):
                targets = load(identifiers, inputs + start)
                rise = _influence(dynamics, span, beta, enhancing, magnitude(protein[ENHANCER] - targets))
                fall = _influence(dynamics, span, beta, inhibiting, magnitude(protein[INHIBITOR] - targets))
                store(weights[source], start, (rise - fall) * (header[DELTA] / proteins))


def decode_weights(encoding: Encoding, dynamics: Dynamics, genomes: Array, dtype: Any) -> Array:
    """Weights times delta / N, as genomes x sources x targets. Entries past a genome's size mean nothing."""
    proteins = int(genomes[:, HEADER, PROTEINS].max())
    weights = np.empty((len(genomes), proteins - encoding.outputs, padded(proteins - encoding.inputs)), dtype)
    _decode(encoding, dynamics, read_only(genomes), np.zeros(proteins + WIDTH, dtype), weights)
    return weights
