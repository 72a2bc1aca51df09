"""Making and losing synapses."""

import math
from typing import TYPE_CHECKING

from ...core import Record, helper
from .tissue import NOBODY, Tissue

if TYPE_CHECKING:
    from .development import Development


@helper
def feeds(source: int, target: Record) -> bool:
    found = False
    for index in range(target.inputs):
        found |= target.sources[index] == source
    return found


@helper
def _near(world: Development, coordinate: float, lowest: float, sites: int) -> range:
    """The sites along one axis that are within a synapse's distance."""
    scale, distance = (sites - 1) / (1.0 - lowest), world.synapse_distance
    first, last = (coordinate - lowest - distance) * scale, (coordinate - lowest + distance) * scale
    return range(max(math.ceil(first), 0), min(math.floor(last) + 1, sites))


@helper
def bind(world: Development, tissue: Tissue, cone: Record) -> None:
    """Make a synapse on the nearest neuron in reach that has room and is not below the cone's own."""
    own, sites = tissue.somata[cone.neuron], len(tissue.sites)
    nearest, least = NOBODY, math.inf
    for z in _near(world, cone.z, tissue.census[0].lowest_site, sites):
        for y in _near(world, cone.y, 0.0, sites):
            for x in _near(world, cone.x, 0.0, sites):
                neuron = tissue.sites[z, y, x]
                if neuron == NOBODY:
                    continue
                soma = tissue.somata[neuron]
                square = (soma.x - cone.x) ** 2 + (soma.y - cone.y) ** 2 + (soma.z - cone.z) ** 2
                is_nearer = (square <= world.synapse_distance**2) & (square < least)
                accepts = (soma.inputs < world.max_inputs) & (soma.z >= own.z) & (neuron != cone.neuron)
                if is_nearer & accepts and not feeds(cone.neuron, soma):
                    nearest, least = neuron, square
    cone.target, cone.has_searched = nearest, True
    if nearest != NOBODY:
        target = tissue.somata[nearest]
        target.sources[target.inputs] = cone.neuron
        target.inputs += 1
        tissue.census[0].rewirings += 1


@helper
def release(tissue: Tissue, cone: Record) -> None:
    target = tissue.somata[cone.target]
    target.inputs -= 1
    for index in range(target.inputs):
        if target.sources[index] == cone.neuron:
            target.sources[index] = target.sources[target.inputs]
    tissue.census[0].rewirings += 1
