"""AGRN genomes.

A genome is an array of rows of three numbers. The first row is beta, delta and the number of proteins.
Each later row is one protein's identifier, enhancer and inhibitor tags: inputs, then outputs, then
regulators. Rows past the last protein are zero.
"""

from typing import Any, NamedTuple

import numpy as np

from ...core import Array, InputError, Settings
from ..genomes import GenomeSpace, finite_numbers

HEADER, FIRST_PROTEIN = 0, 1
BETA, DELTA, PROTEINS = range(3)
IDENTIFIER, ENHANCER, INHIBITOR = range(3)
INTEGER_TAG_RANGE = 32.0


class Encoding(NamedTuple):
    """What all genomes of a run share."""

    inputs: int
    outputs: int
    integer_tags: bool
    tag_range: float
    beta_range: tuple[float, float]
    delta_range: tuple[float, float]


class _Stored(Settings):
    beta: float
    delta: float
    tags: list[tuple[float, float, float]]


class AgrnGenomes(GenomeSpace):
    """Genomes with up to `max_regulators` regulators.

    As a vector, a genome has exactly `regulators` of them, and each gene is a share of its range.
    """

    def __init__(self, encoding: Encoding, regulators: int, max_regulators: int) -> None:
        self.encoding, self.regulators = encoding, regulators
        self._fixed = encoding.inputs + encoding.outputs
        self._most = self._fixed + max_regulators
        size = 2 + 3 * (self._fixed + regulators)
        # Equal tags cancel, so the middle of the ranges is a network with no links: start off it.
        super().__init__(size, 0.0, 1.0, start=0.25 + 0.5 * (np.arange(size) * 0.6180339887498949 % 1.0))

    @property
    def shape(self) -> tuple[int, ...]:
        return (FIRST_PROTEIN + self._most, 3)

    def from_vectors(self, vectors: Array) -> Array:
        encoding, proteins = self.encoding, self._fixed + self.regulators
        genomes = np.zeros((len(vectors), *self.shape))
        for gene, (low, high) in ((BETA, encoding.beta_range), (DELTA, encoding.delta_range)):
            genomes[:, HEADER, gene] = np.minimum(low + vectors[:, gene] * (high - low), high)
        genomes[:, HEADER, PROTEINS] = proteins
        tags = vectors[:, 2:].reshape(-1, proteins, 3)
        if encoding.integer_tags:
            tags = np.minimum(np.floor(tags * (encoding.tag_range + 1)), encoding.tag_range)
        genomes[:, FIRST_PROTEIN : FIRST_PROTEIN + proteins] = tags
        return genomes

    def to_json(self, genome: Array) -> Any:
        beta, delta, proteins = genome[HEADER].tolist()
        return {"beta": beta, "delta": delta, "tags": genome[FIRST_PROTEIN:][: int(proteins)].tolist()}

    def from_json(self, stored: Any) -> Array:
        if not isinstance(stored, dict):
            raise InputError("an AGRN genome must hold beta, delta and tags")
        genes = _Stored(**stored)
        self._check_counts(np.array([len(genes.tags)]))
        tags = finite_numbers(genes.tags)
        if tags.min() < 0 or tags.max() > self.encoding.tag_range:
            raise InputError(f"tags must be from 0 to {self.encoding.tag_range:g}")
        genome = np.zeros(self.shape)
        genome[HEADER] = genes.beta, genes.delta, len(tags)
        genome[FIRST_PROTEIN : FIRST_PROTEIN + len(tags)] = tags
        return genome

    def check(self, genomes: Array) -> None:
        super().check(genomes)
        self._check_counts(genomes[:, HEADER, PROTEINS])

    def _check_counts(self, counts: Array) -> None:
        if not ((self._fixed <= counts) & (counts <= self._most)).all():
            raise InputError(f"a genome must have from {self._fixed} to {self._most} proteins")
