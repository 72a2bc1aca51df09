"""The ask/tell contract."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from typing import Any, ClassVar

import numpy as np
from numpy.typing import ArrayLike

from ...agents import GenomeSpace
from ...agents.genomes import read_only
from ...core import Array, InputError, Settings, kernel
from ...core.deferred import DeferredArray
from ...core.seeds import checked_seed
from ..layout import require_layout
from ..workers import Workers

CANDIDATES = 4
"""How many of its best genomes a population offers for validation."""
MAX_POPULATION = 10**6
MAX_POPULATION_NUMBERS = 2**28
"""2 GB of genomes."""


class Optimizer(ABC):
    """`ask` gives a population, and `tell` takes its fitness. Keyword arguments are the settings.

    A generation's random numbers depend only on the seed and the generation, and `ask` changes no state.
    So a generation can be dropped at any point, and `state` is all that a checkpoint needs.
    """

    Options: ClassVar[type[Settings]]
    state_names: tuple[str, ...]
    """The attributes, all arrays, that change from one generation to the next."""

    def __init__(self, space: GenomeSpace, *, seed: int = 0, **settings: Any) -> None:
        if space.size == 0:
            raise InputError("there is nothing to optimise: the genome is empty")
        self.space, self.seed, self.generation = space, checked_seed(seed), 0
        self.options: Any = self.Options(**settings)
        self._asked: Array | None = None
        self.workers = Workers(1)
        """Threads for the optimiser's own work. A run lends its own; they change no result."""
        if self.population_size * int(np.prod(space.shape)) > MAX_POPULATION_NUMBERS:
            raise InputError(
                f"{self.population_size:,} genomes of shape {space.shape} exceed the limit of 2 GB"
            )
        self._start()

    @property
    def population_size(self) -> int:
        return self.options.population

    def ask(self) -> Array:
        """The genomes to evaluate, read-only. They stay the same until `tell`."""
        if self._asked is None:
            self._asked = read_only(self._sample())
        return self._asked

    def ask_deferred(self) -> Array | DeferredArray:
        """`ask` for a run, which can leave the sampling to the threads or the GPU that evaluate it."""
        return self.ask()

    def list_deferred_examples(self) -> list[DeferredArray]:
        """One of each kind of array that the optimiser defers, so that their kernels can be compiled."""
        return []

    def tell(self, fitness: ArrayLike) -> None:
        """Take one fitness per genome. NaN and infinite values rank last."""
        if self._asked is None:
            raise InputError("call ask before tell")
        if (given := np.asarray(fitness)).dtype == object and any(value is None for value in given.flat):
            raise InputError("the fitness function returned None; expected a number for each genome")
        values = np.asarray(given, np.float64)
        if values.shape != (len(self._asked),):
            raise InputError(f"expected fitness of shape ({len(self._asked)},), got {values.shape}")
        self._update(rankable(values))
        self.generation, self._asked = self.generation + 1, None

    @abstractmethod
    def candidates(self) -> Array:
        """The genomes that the optimiser believes in, the most promising first."""

    def statistics(self) -> dict[str, float]:
        """Figures about the search, for the log."""
        return {}

    def exhausted(self) -> bool:
        """Whether the search has collapsed, and gives no new genomes."""
        return False

    def state(self) -> dict[str, Array]:
        arrays = {name: np.array(getattr(self, name)) for name in self.state_names}
        return {"generation": np.array(self.generation), **arrays}

    def restore(self, state: Mapping[str, Array]) -> None:
        """Go on from the `state` of an optimiser with the same space, seed and settings."""
        require_layout("optimiser", state, self.state())
        if not 0 <= state["generation"] < 2**62:
            raise InputError("the optimiser's generation is out of range")
        for name in self.state_names:
            setattr(self, name, np.array(state[name], order="C"))
        self.generation, self._asked = int(state["generation"]), None

    def _generator(self) -> np.random.Generator:
        return np.random.Generator(np.random.SFC64([self.seed, self.generation]))

    @abstractmethod
    def _start(self) -> None:
        """Set the attributes in `state_names`. Their shapes must never change."""

    @abstractmethod
    def _sample(self) -> Array: ...

    @abstractmethod
    def _update(self, fitness: Array) -> None:
        """A failed genome's fitness is minus infinity here."""


def rankable(fitness: Array) -> Array:
    is_finite = np.isfinite(fitness)
    return fitness.copy() if is_finite.all() else np.where(is_finite, fitness, -np.inf)


def rank_fairly(fitness: Array, generator: np.random.Generator) -> Array:
    """Indices from best to worst. Equals are shuffled, so that a search drifts across a plateau."""
    return np.lexsort((generator.random(len(fitness)), -fitness))


@kernel
def _average_tied_weights(weights: Array, fitness: Array, ascending: Array, averages: Array) -> None:
    """Overwrites `ascending`, the sorted fitness. The second row of `averages` is scratch space."""
    count, rank = np.uint64(0), 0
    distinct = ascending[::-1]
    while rank < len(fitness):
        start, total, value = rank, 0.0, distinct[rank]
        while rank == start or (rank < len(fitness) and distinct[rank] == value):
            rank, total = rank + 1, total + weights[rank]
        distinct[count], averages[1, count] = value, total / (rank - start)
        count += np.uint64(1)
    for index, value in enumerate(fitness):
        low, size = np.uint64(0), np.uint64(1) if value == distinct[0] else count
        while size > 1:
            half = size >> np.uint64(1)
            low, size = low + half * np.uint64(distinct[low + half] >= value), size - half
        averages[0, index] = averages[1, low]


def share_among_ties(weights: Array, fitness: Array) -> Array:
    """Give each genome the weight of its rank, best first. Equals share theirs, so order decides nothing."""
    averages = np.empty((2, len(fitness)))
    # With many ties, numpy's argsort is ten times slower than its sort.
    _average_tied_weights(weights, fitness, np.sort(fitness), averages)
    return averages[0]


def maximize(
    fitness: Callable[[Array], float], optimizer: Optimizer, *, evaluations: int
) -> tuple[Array, float]:
    """Run whole generations on a function of one genome, and return the best genome seen and its fitness."""
    best, best_fitness, spent = optimizer.ask()[0], -np.inf, 0
    while spent < evaluations and not optimizer.exhausted():
        population = optimizer.ask()
        results = [fitness(genome) for genome in population]
        optimizer.tell(results)
        values = rankable(np.array(results, np.float64))
        spent += len(population)
        if values.max() > best_fitness:
            best, best_fitness = population[values.argmax()], float(values.max())
    return best.copy(), best_fitness
