"""The genomes of dense networks, seen as neurons, for the optimisers that evolve neurons apart."""

from functools import cached_property

import numpy as np

from ..core import Array
from .dense import count_genes
from .genomes import GenomeSpace


class NeuronGenomes(GenomeSpace):
    """The weights of layers of the given (sources, targets). Without `bias`, vectors leave the biases out.

    A neuron is a hidden unit with its incoming weights and its bias. One in the last hidden layer also has
    its outgoing weights, and the first of those has the outputs' biases. With no hidden layer, the outputs
    are the neurons.
    """

    def __init__(self, shapes: list[tuple[int, int]], bias: bool = True) -> None:
        self._shapes, self._bias, self._genes = shapes, bias, count_genes(shapes)
        super().__init__(self._genes if bias else sum(sources * targets for sources, targets in shapes))
        self.interchangeable = len(shapes) == 2
        """Whether any neuron can take any other's place, as in a single hidden layer."""

    @property
    def shape(self) -> tuple[int, ...]:
        return (self._genes,)

    @cached_property
    def _is_weight(self) -> Array:
        return np.concatenate(
            [np.arange((rows + 1) * targets) < rows * targets for rows, targets in self._shapes]
        )

    @cached_property
    def owners(self) -> Array:
        """The neuron that each entry of a vector belongs to."""
        layers, first, units = [], 0, np.zeros(0, np.int64)
        for index, (sources, targets) in enumerate(self._shapes):
            if 0 < index == len(self._shapes) - 1:
                layers.append(np.repeat([*units, units[0]], targets))
            else:
                units, first = first + np.arange(targets), first + targets
                layers.append(np.tile(units, sources + 1))
        owners = np.concatenate(layers)
        return owners if self._bias else owners[self._is_weight]

    def from_vectors(self, vectors: Array) -> Array:
        if self._bias:
            return vectors
        genomes = np.zeros((len(vectors), self._genes))
        genomes[:, self._is_weight] = vectors
        return genomes
