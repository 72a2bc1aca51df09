"""Measures of a grown brain's synapses, taken as an undirected graph."""

from typing import NamedTuple

import numpy as np

from ...core import Array, helper
from ..axons.development import MAX_BRANCHES
from ..axons.synapses import feeds
from ..axons.tissue import INPUT, MAX_INPUTS, OUTPUT

SIDE = 8
NEURONS = SIDE**3
"""Neuron (z * SIDE + y) * SIDE + x is at (x, y, z) / (SIDE - 1)."""
X_MIRROR, Y_MIRROR = SIDE - 1, (SIDE - 1) * SIDE
"""Exclusive or with these mirrors a neuron's number."""
UNCONNECTED_FACTOR = 0.1


class Graph(NamedTuple):
    """Scratch space."""

    degrees: Array
    neighbours: Array
    marks: Array


def new_graph() -> Graph:
    return Graph(
        np.zeros(NEURONS, np.uint32),
        np.zeros((NEURONS, MAX_INPUTS + MAX_BRANCHES), np.uint16),
        np.zeros(NEURONS, np.bool_),
    )


@helper
def _link(somata: Array, graph: Graph) -> None:
    graph.degrees[:] = 0
    for target in range(NEURONS):
        for index in range(somata[target].inputs):
            source = np.int64(somata[target].sources[index])
            if source < target or not feeds(target, somata[source]):  # A pair of synapses is one edge.
                for one, other in ((source, target), (target, source)):
                    graph.neighbours[one, graph.degrees[one]] = other
                    graph.degrees[one] += 1


@helper
def _count_marked(graph: Graph, neuron: int, mirror: int) -> int:
    """How many of a neuron's neighbours have a marked image."""
    count = 0
    for index in range(graph.degrees[neuron]):
        count += graph.marks[graph.neighbours[neuron, index] ^ mirror]
    return count


@helper
def _mark_neighbours(graph: Graph, neuron: int, mark: bool) -> None:
    for index in range(graph.degrees[neuron]):
        graph.marks[graph.neighbours[neuron, index]] = mark


@helper
def _input_reaches_output(somata: Array, reached: Array) -> bool:
    for neuron in range(NEURONS):
        reached[neuron] = somata[neuron].kind == INPUT
    spreading = True
    while spreading:
        spreading = False
        for neuron in range(NEURONS):
            soma = somata[neuron]
            for index in range(soma.inputs):
                if reached[soma.sources[index]] and not reached[neuron]:
                    if soma.kind == OUTPUT:
                        return True
                    reached[neuron] = spreading = True
    return False


@helper
def measure(somata: Array, graph: Graph) -> tuple[float, float]:
    """The share of edges whose mirror image is an edge, over the mirrors in x and y, and the mean local
    clustering coefficient. Both are a tenth as large if no input reaches an output."""
    _link(somata, graph)
    factor = 1.0 if _input_reaches_output(somata, graph.marks) else UNCONNECTED_FACTOR
    graph.marks[:] = False
    ends, mirrored, clustering = 0, 0, 0.0
    for neuron in range(NEURONS):
        degree, closed = np.int64(graph.degrees[neuron]), 0
        _mark_neighbours(graph, neuron, True)
        for mirror in (X_MIRROR, Y_MIRROR):
            mirrored += _count_marked(graph, neuron ^ mirror, mirror)
        for index in range(degree):
            closed += _count_marked(graph, graph.neighbours[neuron, index], 0)
        _mark_neighbours(graph, neuron, False)
        ends += degree
        clustering += closed / max(degree * (degree - 1), 1)
    return factor * mirrored / max(2 * ends, 1), factor * clustering / NEURONS
