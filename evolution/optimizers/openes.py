"""OpenAI's evolution strategy (Salimans et al. 2017): mirrored samples, centred ranks and Adam."""

from typing import Any

import numpy as np

from ...agents.genomes import read_only
from ...core import Array, Settings, helper, setting
from ...core.deferred import DeferredArray, RowKernel
from .base import MAX_POPULATION, Optimizer, share_among_ties
from .bounds import Bounds

FIRST_DECAY, SECOND_DECAY, EPSILON = 0.9, 0.999, 1e-8
NOISE_TABLE = 2**19
PAIRS_PER_SUM = 128
"""The gradient is summed in blocks of this many pairs, and so in one order on every device."""


@helper
def _sample_genome(inputs: Any, row: int, genome: Array, start: int, stride: int) -> None:
    """The first rows add a slice of noise, and the next subtract it. An odd population ends with the mean."""
    mean, noise, offsets = inputs
    sign = 1.0 if row < len(offsets) else -1.0 if row < 2 * len(offsets) else 0.0
    pair_noise = noise[offsets[np.uint32(row) % np.uint32(len(offsets))] :]
    for gene in range(np.uint64(start), np.uint64(len(genome)), np.uint64(stride)):
        genome[gene] = mean[gene] + sign * pair_noise[gene]


@helper
def _sum_noise(inputs: Any, block: int, sums: Array, start: int, stride: int) -> None:
    weights, noise, offsets = inputs
    genes = range(np.uint64(start), np.uint64(len(sums)), np.uint64(stride))
    for gene in genes:
        sums[gene] = 0.0
    for pair in range(block * PAIRS_PER_SUM, min((block + 1) * PAIRS_PER_SUM, len(offsets))):
        weight, pair_noise = weights[pair], noise[offsets[pair] :]
        for gene in genes:
            sums[gene] += weight * pair_noise[gene]


SAMPLE_GENOMES, SUM_NOISE = RowKernel(_sample_genome), RowKernel(_sum_noise)


class OpenEs(Optimizer):
    """OpenAI's evolution strategy: a fixed Gaussian whose mean follows the estimated gradient, by Adam."""

    class Options(Settings):  # pyright: ignore[reportIncompatibleVariableOverride]
        population: int = setting(256, "Genomes in a generation, in mirrored pairs.", ge=2, le=MAX_POPULATION)
        sigma: float = setting(0.1, "Standard deviation of the samples.", gt=0, le=1e6)
        learning_rate: float = setting(0.05, "Adam's step size.", gt=0, le=1e6)
        weight_decay: float = setting(0.0, "The mean shrinks by this times the step size.", ge=0, le=1)

    state_names = ("mean", "first_moment", "second_moment")

    def _start(self) -> None:
        self._bounds = Bounds(self.space)
        self.mean = self._bounds.start()
        self.first_moment, self.second_moment = np.zeros((2, self.space.size))
        # As in the paper, offsets are slices of one table: drawing them anew would cost more than the update.
        self._noise = read_only(
            self._generator().normal(0.0, self.options.sigma, NOISE_TABLE + 4 * self.space.size)
        )
        self._centred_ranks = np.linspace(0.5, -0.5, self.population_size)
        self._is_identity = self._bounds.genomes(point := self.mean[None]) is point
        for example in self.list_deferred_examples():  # This compiles the kernels, before any clock starts.
            np.asarray(example)
        share_among_ties(self._centred_ranks, self._centred_ranks)

    def list_deferred_examples(self) -> list[DeferredArray]:
        return [self._sample_points()[:0], self._weigh_noise(np.zeros(0))[:0]]

    def _sample_points(self) -> DeferredArray:
        size = self.space.size
        self._offsets = self._generator().integers(
            len(self._noise) - size + 1, size=self.population_size // 2
        )
        return DeferredArray(
            SAMPLE_GENOMES, (self.mean, self._noise, self._offsets), range(self.population_size), size
        )

    def _weigh_noise(self, weights: Array) -> DeferredArray:
        blocks = range(-(-len(self._offsets) // PAIRS_PER_SUM))
        return DeferredArray(SUM_NOISE, (weights, self._noise, self._offsets), blocks, self.space.size)

    def _sample(self) -> Array:
        return self._bounds.genomes(np.asarray(self._sample_points()))

    def ask(self) -> Array:
        if isinstance(self._asked, DeferredArray):
            self._asked = None
        return super().ask()

    def ask_deferred(self) -> Array | DeferredArray:
        if self._is_identity and self._asked is None:
            self._asked = self._sample_points()
        return self.ask() if self._asked is None else self._asked

    def _update(self, fitness: Array) -> None:
        options, pairs, time = self.options, len(self._offsets), self.generation + 1
        ranks = share_among_ties(self._centred_ranks, fitness)
        sums = self.workers.compute_array(self._weigh_noise(ranks[:pairs] - ranks[pairs : 2 * pairs]))
        gradient = sums.sum(axis=0) / (2 * pairs * options.sigma**2)
        self.first_moment = FIRST_DECAY * self.first_moment + (1 - FIRST_DECAY) * gradient
        self.second_moment = SECOND_DECAY * self.second_moment + (1 - SECOND_DECAY) * gradient**2
        scale = np.sqrt(self.second_moment / (1 - SECOND_DECAY**time)) + EPSILON
        direction = self.first_moment / (1 - FIRST_DECAY**time) / scale
        self.mean = self.mean + options.learning_rate * (direction - options.weight_decay * self.mean)

    def candidates(self) -> Array:
        return self._bounds.genomes(self.mean[None])
