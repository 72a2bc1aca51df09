"""What the classic searches for a fixed network's weights share: RWG, CNE, SANE, ESP and CoSyNE."""

from abc import abstractmethod
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from ...agents.neurons import NeuronGenomes
from ...core import Array, InputError, Settings, setting
from .base import CANDIDATES, MAX_POPULATION, MAX_POPULATION_NUMBERS, Optimizer, rank_fairly

MAX_NOISE = 10.0
"""Cauchy noise is clipped to this many times the weights' first range."""


class Guessing(Settings):
    population: int = setting(100, "Networks evaluated in a generation.", ge=4, le=MAX_POPULATION)
    weight_range: float = setting(
        1.0, "First weights are uniform within this of the start, and within any bounds.", gt=0, le=1e6
    )


class Mutating(Guessing):
    mutation: float = setting(0.4, "Weights that change in each neuron of a child, on average.", ge=0, le=1e6)
    noise: float = setting(0.3, "Scale of the Cauchy noise that changes a weight.", gt=0, le=1e6)


class Bursting(Mutating):
    burst_after: int = setting(
        10,
        "Generations without a record after which the search restarts around its best network.",
        ge=1,
        le=10**9,
    )


class Neurons(NamedTuple):
    """For each gene: its neuron, its place in that neuron, and that neuron's number of genes."""

    owners: Array
    places: Array
    widths: Array


def pair_off(parents: int, children: int, generator: Generator) -> tuple[Array, Array]:
    """Each parent in turn, best first, and a mate of at least its rank. The best one takes the second."""
    first = np.arange(children) % parents
    return first, np.where(first > 0, generator.integers(np.maximum(first, 1)), min(1, parents - 1))


class WeightSearch(Optimizer):
    """A search over vectors. In a space that has no neurons, the whole vector counts as one."""

    state_names: tuple[str, ...] = ("vectors", "best")

    def _start(self) -> None:
        space, reach = self.space, self.options.weight_range
        self._low, self._high = (
            np.maximum(space.low, space.start - reach),
            np.minimum(space.high, space.start + reach),
        )
        owners = space.owners if isinstance(space, NeuronGenomes) else np.zeros(space.size, np.int64)
        order, sizes = np.argsort(owners, kind="stable"), np.bincount(owners)
        places = np.argsort(order) - (np.cumsum(sizes) - sizes)[owners]
        self._neurons, self._neuron_count = Neurons(owners, places, sizes[owners]), len(sizes)
        # Bounds that narrow the first weights narrow the noise alike.
        self._noise_share = (self._high - self._low) / (2 * reach)
        self.vectors = self._first_generation(self._generator())
        self.best = self.vectors[:CANDIDATES].copy()

    def _first_generation(self, generator: Generator) -> Array:
        return self._guesses(self.population_size, generator)

    def _sample(self) -> Array:
        return self.space.from_vectors(self.vectors)

    def _update(self, fitness: Array) -> None:
        # Generation 0's own stream went into the first vectors.
        generator = np.random.Generator(np.random.SFC64([self.seed, self.generation, 1]))
        ranking = rank_fairly(fitness, generator)
        self.best = self.vectors[ranking[:CANDIDATES]]
        self.vectors = self._next_generation(fitness, ranking, generator)

    @abstractmethod
    def _next_generation(self, fitness: Array, ranking: Array, generator: Generator) -> Array:
        """The next `vectors`. `ranking` lists the present ones, best first."""

    def _require_neurons(self, name: str, interchangeable: bool) -> None:
        if not isinstance(self.space, NeuronGenomes) or (interchangeable and not self.space.interchangeable):
            networks = "rnn, or mlp with one hidden layer" if interchangeable else "mlp, rnn or esn"
            raise InputError(f"{name} evolves the neurons of {networks}; use cosyne, cne or cma")

    def _guesses(self, count: int, generator: Generator) -> Array:
        if count * self.space.size > MAX_POPULATION_NUMBERS:
            raise InputError(f"{count:,} vectors of {self.space.size:,} numbers exceed the limit of 2 GB")
        return self._low + (self._high - self._low) * generator.random((count, self.space.size))

    def _noise(self, count: int, generator: Generator) -> Array:
        reach = MAX_NOISE * self.options.weight_range
        return (self.options.noise * generator.standard_cauchy(count)).clip(-reach, reach)

    def _mutated(self, vectors: Array, chance: Array | float, generator: Generator) -> Array:
        """Change each gene with the given chance, in place."""
        rows, genes = np.nonzero(generator.random(vectors.shape) < chance)
        changed = vectors[rows, genes] + self._noise(len(genes), generator) * self._noise_share[genes]
        vectors[rows, genes] = changed.clip(self.space.low[genes], self.space.high[genes])
        return vectors

    def _crossed(self, first: Array, second: Array, generator: Generator) -> Array:
        """One-point crossover within each neuron."""
        owners, places, widths = self._neurons
        cuts, swapped = generator.random((2, len(first), self._neuron_count))[:, :, owners]
        return np.where((places < cuts * (widths - 1)) == (swapped < 0.5), first, second)

    def candidates(self) -> Array:
        return self.space.from_vectors(self.best)

    def restore(self, state: Mapping[str, Array]) -> None:
        super().restore(state)
        for vectors in (self.vectors, self.best):
            if not (np.isfinite(vectors) & (self.space.low <= vectors) & (vectors <= self.space.high)).all():
                raise InputError("the optimiser's weights are not finite, or out of bounds")


class WatchedSearch(WeightSearch):
    """A search that notices when it stagnates."""

    state_names = (*WeightSearch.state_names, "record", "stale")

    def _start(self) -> None:
        self.record, self.stale = np.float64(-np.inf), np.int64(0)
        super()._start()

    def _stagnates(self, best_fitness: float, patience: int) -> bool:
        """Call once a generation. True after each `patience` of them without a record; never for 0."""
        stale = 0 if best_fitness > self.record else self.stale + 1
        stagnant = bool(0 < patience <= stale)
        self.record, self.stale = (
            np.float64(max(self.record, best_fitness)),
            np.int64(0 if stagnant else stale),
        )
        return stagnant


class BurstingSearch(WatchedSearch):
    """A search over a `pool` of vectors, whose better half is kept and whose top quarter breeds the rest.

    When it stagnates, the pool becomes noisy copies of the best network (burst mutation).
    """

    def _renewed(self, pool: Array, best_fitness: float, generator: Generator) -> Array:
        """The pool, which is in order of rank, after breeding or a burst."""
        if self._stagnates(best_fitness, self.options.burst_after):
            pool[:] = self.best[0]
            self._mutated(pool[1:], 1.0, generator)
        else:
            first, second = pair_off(max(2, len(pool) // 4), born := len(pool) // 2, generator)
            children = self._crossed(pool[first], pool[second], generator)
            pool[-born:] = self._mutated(children, self.options.mutation / self._neurons.widths, generator)
        return pool
