"""Enforced subpopulations (Gomez and Miikkulainen 1999)."""

from collections.abc import Mapping

import numpy as np
from numpy.random import Generator

from ...core import Array, InputError, setting
from .base import MAX_POPULATION
from .weight_search import Bursting, BurstingSearch


class Esp(BurstingSearch):
    """Each neuron of an `mlp`, `rnn` or `esn` evolves in a subpopulation of its own.

    A network takes one neuron from each, and a neuron's fitness is the mean of its networks'. Each
    subpopulation breeds as `cne` does. The first network of a generation is the best of the last one. The
    number of neurons stays the agent's, where the authors also add and remove them.
    """

    class Options(Bursting):  # pyright: ignore[reportIncompatibleVariableOverride]
        population: int = Bursting.with_default("population", 200)
        subpopulation: int = setting(20, "Rivals for each neuron's place.", ge=4, le=MAX_POPULATION)

    state_names = (*BurstingSearch.state_names, "pool", "teams")

    def _first_generation(self, generator: Generator) -> Array:
        self._require_neurons("esp", interchangeable=False)
        if self.options.subpopulation >= self.population_size:
            raise InputError(
                f"esp needs a population larger than its subpopulation of {self.options.subpopulation}, "
                "so that each neuron is tried"
            )
        self.pool = self._guesses(self.options.subpopulation, generator)
        """Row k holds member k of every subpopulation."""
        return self._networks(self._guesses(1, generator)[0], generator)

    def _networks(self, elite: Array, generator: Generator) -> Array:
        """Deal the neurons into teams, each as often as any other."""
        turns = np.arange(self.population_size - 1) % len(self.pool)
        self.teams = generator.permuted(np.tile(turns[:, None], self._neuron_count), axis=0)
        return np.vstack([elite, self._assembled(self.teams)])

    def _assembled(self, teams: Array) -> Array:
        return np.take_along_axis(self.pool, teams[:, self._neurons.owners], axis=0)

    def _next_generation(self, fitness: Array, ranking: Array, generator: Generator) -> Array:
        # A failure counts as the worst result, or one bad neuron would take all its partners with it.
        finite = fitness[np.isfinite(fitness)]
        scores, size = np.maximum(fitness[1:], finite.min() if len(finite) else 0.0), len(self.pool)
        means = [
            np.bincount(team, scores, size) / np.bincount(team, None, size).clip(1) for team in self.teams.T
        ]
        order = np.argsort(np.negative(means), axis=1, kind="stable").T
        self.pool = self._renewed(self._assembled(order), fitness[ranking[0]], generator)
        return self._networks(self.best[0], generator)

    def restore(self, state: Mapping[str, Array]) -> None:
        super().restore(state)
        if not (self.teams.min() >= 0 and self.teams.max() < len(self.pool) and np.isfinite(self.pool).all()):
            raise InputError("the optimiser's teams do not fit its neurons")
