"""The space of Cartesian programs' genomes."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from ...core import Array, InputError, Settings
from ..genomes import GenomeSpace, finite_numbers
from .decoding import Decoder, Program
from .functions import CLOCKS, Function
from .genome import CHOICE, GENES, HEADER, NODES, POSITION, Encoding, X, arrange


class _Stored(Settings):
    inputs: list[float]
    outputs: list[float]
    nodes: list[list[float]]


def choices_of(names: Sequence[str], functions: Sequence[Function], weights: bool) -> Array:
    """An encoding's `choices`: the named ones of all the functions that an interpreter has."""
    indices = {function.name: index for index, function in enumerate(functions)}

    def choice(name: str) -> tuple[int, bool, bool, bool, bool]:
        reads, is_free = functions[indices[name]].reads, name not in CLOCKS
        return indices[name], reads("x") and is_free, reads("y"), reads("p"), weights and is_free

    return np.array([choice(name) for name in names], CHOICE)


class ProgramGenomes(GenomeSpace):
    """Genomes that start with `nodes` nodes and can hold `max_nodes`.

    As a vector, a genome is its input genes, if it is positional, its output genes and its nodes' genes.
    """

    def __init__(self, encoding: Encoding, nodes: int, max_nodes: int) -> None:
        self.encoding, self.nodes, self.max_nodes = encoding, nodes, max(nodes, max_nodes)
        self._first_node = encoding.outputs + encoding.inputs
        self._input_genes = encoding.inputs if encoding.positional else 0
        self._node_genes = GENES if encoding.positional else POSITION
        super().__init__(self._input_genes + encoding.outputs + nodes * self._node_genes, 0.0, 1.0)
        self._decoder = Decoder(encoding, self.max_nodes)

    @property
    def shape(self) -> tuple[int, ...]:
        return (self._first_node + self.max_nodes + 1, GENES)

    def decode(self, genomes: Array) -> Program:
        GenomeSpace.check(self, genomes)
        return self._decoder.decode(genomes)[0]

    def program_keys(self, genomes: Array) -> list[int]:
        GenomeSpace.check(self, genomes)
        return self._decoder.decode(genomes)[1].tolist()

    def is_blind(self, genome: Array) -> bool:
        return not self.decode(genome[None]).inputs_read(self.encoding.inputs)

    def from_vectors(self, vectors: Array) -> Array:
        inputs, outputs, nodes = np.split(vectors, np.cumsum([self._input_genes, self.encoding.outputs]), 1)
        genomes = np.zeros((len(vectors), *self.shape))
        genes = nodes.reshape(len(vectors), -1, self._node_genes)
        genomes[:, : self.encoding.outputs, X] = outputs
        genomes[:, self._first_node - self._input_genes : self._first_node, POSITION] = inputs
        genomes[:, self._first_node : self._first_node + genes.shape[1], : self._node_genes] = genes
        genomes[:, HEADER, NODES] = genes.shape[1]
        arrange(self.encoding, genomes)
        return genomes

    def to_json(self, genome: Array) -> Any:
        return {
            "inputs": genome[self._first_node - self._input_genes : self._first_node, POSITION].tolist(),
            "outputs": genome[: self.encoding.outputs, X].tolist(),
            "nodes": genome[self._first_node :][: int(genome[HEADER, NODES]), : self._node_genes].tolist(),
        }

    def from_json(self, stored: Any) -> Array:
        if not isinstance(stored, dict):
            raise InputError("a program's genome must hold inputs, outputs and nodes")
        genes = _Stored(**stored)
        if (len(genes.inputs), len(genes.outputs)) != (self._input_genes, self.encoding.outputs):
            raise InputError(f"expected {self._input_genes} input and {self.encoding.outputs} output genes")
        if len(genes.nodes) > self.max_nodes or any(len(node) != self._node_genes for node in genes.nodes):
            raise InputError(f"expected at most {self.max_nodes} nodes, of {self._node_genes} genes each")
        vector = finite_numbers([*genes.inputs, *genes.outputs, *np.ravel(genes.nodes)])
        if vector.min() < 0 or vector.max() > 1:
            raise InputError("a program's genes must be from 0 to 1")
        return self.from_vectors(vector[None])[0]

    def check(self, genomes: Array) -> None:
        super().check(genomes)
        counts = genomes[:, HEADER, NODES]
        if not ((counts >= 0) & (counts <= self.max_nodes)).all():
            raise InputError(f"a genome must have from 0 to {self.max_nodes} nodes")
