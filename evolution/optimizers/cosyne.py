"""Cooperative synapse neuroevolution (Gomez, Schmidhuber and Miikkulainen 2008)."""

import numpy as np
from numpy.random import Generator

from ...core import Array, setting
from .weight_search import Mutating, WatchedSearch, pair_off


class Cosyne(WatchedSearch):
    """Each weight evolves in a subpopulation of its own, and a network takes one value from each.

    The top quarter of the networks breed, by crossover within each neuron, and their mutated children replace
    the worst. The other networks' weights are then shuffled within each subpopulation.
    """

    class Options(Mutating):  # pyright: ignore[reportIncompatibleVariableOverride]
        population: int = Mutating.with_default("population", 40)
        mutation: float = setting(0.3, "Chance that a child's weight changes.", ge=0, le=1)
        offspring: float = setting(0.5, "Share of the networks that children replace.", gt=0, le=0.75)
        elite: float = setting(0.05, "Share of the networks, the best, that are not shuffled.", ge=0, le=0.25)
        restart_after: int = setting(
            0, "If not 0, start afresh after this many generations without a record.", ge=0, le=10**9
        )

    def _next_generation(self, fitness: Array, ranking: Array, generator: Generator) -> Array:
        if self._stagnates(fitness[ranking[0]], self.options.restart_after):
            self.record = np.float64(-np.inf)
            return self._first_generation(generator)
        vectors, size = self.vectors[ranking], len(ranking)
        born, kept = max(1, round(self.options.offspring * size)), round(self.options.elite * size)
        first, second = pair_off(max(2, round(size / 4)), born, generator)
        children = self._crossed(vectors[first], vectors[second], generator)
        vectors[-born:] = self._mutated(children, self.options.mutation, generator)
        vectors[kept:-born] = generator.permuted(vectors[kept:-born], axis=0)
        return vectors
