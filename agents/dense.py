"""The compiled network of fully connected layers, feed-forward or with a recurrent first layer.

In a genome each layer is its (sources x targets) weights, row by row, then its biases.
"""

from itertools import pairwise
from typing import NamedTuple

import numpy as np

from ..core import Array, Block, Controller, Record, helper, kernel
from ..core.block import has_live_lane
from ..core.maths import greatest, tanh32
from ..core.simd import WIDTH, load, magnitude, store, where
from .genomes import GenomeSpace, read_only
from .weights import STRIDE, bundled, first_weight, gather, scatter, weighted_sums

MAX_UNITS = 4096
LINEAR, TANH, RELU = range(3)
ACTIVATIONS = {"tanh": TANH, "relu": RELU}
NEGLIGIBLE = 1e-30
"""A fading recurrent state is cut to zero here, before it turns denormal and slow."""

LAYER = np.dtype(
    [(name, np.uint32) for name in ("sources", "targets", "activation", "weights", "biases", "values")]
)
"""The last three say where the layer's weights, biases and targets' values start in a group's memory."""


class Program(NamedTuple):
    layers: Array
    recurrent_units: int
    genomes: Array


class Memory(NamedTuple):
    """One row per group of lanes."""

    parameters: Array
    values: Array
    """Vectors: the inputs, the last recurrent state, then each layer's targets."""


def count_genes(shapes: list[tuple[int, int]]) -> int:
    return sum((sources + 1) * targets for sources, targets in shapes)


def split_genome(genome: Array, shapes: list[tuple[int, int]]) -> list[Array]:
    """Each layer as a (sources + 1) x targets matrix whose last row is the biases."""
    ends = np.cumsum([0] + [count_genes([shape]) for shape in shapes])
    return [
        genome[a:b].reshape(-1, targets) for (a, b), (_, targets) in zip(pairwise(ends), shapes, strict=True)
    ]


@kernel
def reset_layers(program: Program, memory: Memory, block: Block, lanes: Array) -> None:
    for lane in lanes:
        genome, gene = program.genomes[block.genomes[lane]], 0
        parameters, values = memory.parameters[lane // WIDTH], memory.values[lane // WIDTH]
        for layer in program.layers:
            for target in range(layer.targets):
                at = layer.weights + first_weight(target, layer.sources, lane)
                for source in range(layer.sources):
                    parameters[at + source * STRIDE] = genome[gene + source * layer.targets + target]
                bias = genome[gene + layer.sources * layer.targets + target]
                parameters[layer.biases + target * WIDTH + lane % WIDTH] = bias
            gene += (layer.sources + 1) * layer.targets
        for unit in range(program.recurrent_units):
            values[(len(block.observations) + unit) * WIDTH + lane % WIDTH] = 0.0


@helper
def _apply(layer: Record, parameters: Array, sources: Array, targets: Array) -> None:
    places = range(0, layer.targets * WIDTH, WIDTH)
    weights, biases = parameters[layer.weights :], parameters[layer.biases :]
    weighted_sums(weights, layer.sources, sources, layer.sources, biases, targets, layer.targets)
    if layer.activation == TANH:
        for place in places:
            store(targets, place, tanh32(load(targets, place)))
    elif layer.activation == RELU:
        for place in places:
            store(targets, place, greatest(0.0, load(targets, place)))


@kernel
def apply_layers(program: Program, memory: Memory, block: Block, lanes: Array) -> None:
    for group in range(len(memory.values)):
        if has_live_lane(group * WIDTH, lanes, block):
            values = sources = memory.values[group]
            gather(block.observations, group * WIDTH, values)
            for layer in program.layers:
                _apply(layer, memory.parameters[group], sources, values[layer.values :])
                sources = values[layer.values :]
            scatter(sources, block.actions, group * WIDTH)
            for place in range(0, program.recurrent_units * WIDTH, WIDTH):
                state = load(values, program.layers[0].values + place)
                state = where(magnitude(state) < NEGLIGIBLE, 0.0, state)
                store(values, len(block.observations) * WIDTH + place, state)


class DenseNetwork(Controller):
    """Layers of the given (sources, targets). The last is linear.

    If `recurrent`, the first layer's sources are the inputs and then its own last state.
    """

    reset, act = reset_layers, apply_layers

    def __init__(self, shapes: list[tuple[int, int]], activation: str, recurrent: bool = False) -> None:
        self._recurrent_units = shapes[0][1] if recurrent else 0
        self._space = GenomeSpace(count_genes(shapes))
        self._layers = np.zeros(len(shapes), LAYER)
        self._parameters, self._values = 0, shapes[0][0] * WIDTH
        for index, (sources, targets) in enumerate(shapes):
            kind = LINEAR if index == len(shapes) - 1 else ACTIVATIONS[activation]
            row = bundled(targets) * WIDTH
            biases = self._parameters + sources * row
            self._layers[index] = sources, targets, kind, self._parameters, biases, self._values
            self._parameters, self._values = biases + row, self._values + row

    def decode(self, genomes: Array) -> Program:
        self._space.check(genomes)
        return Program(self._layers, self._recurrent_units, read_only(genomes))

    def allocate(self, lanes: int) -> Memory:
        return Memory(
            *(np.zeros((lanes // WIDTH, size), np.float32) for size in (self._parameters, self._values))
        )

    def first_layer(self, memory: Memory) -> Array:
        """The values of the first layer's targets in lane 0."""
        return memory.values[0, self._layers[0]["values"] :: WIDTH][: self._layers[0]["targets"]]
