"""Symbiotic, adaptive neuroevolution, with blueprints (Moriarty 1997)."""

from collections.abc import Mapping

import numpy as np
from numpy.random import Generator

from ...core import Array, InputError, setting
from .base import MAX_POPULATION
from .weight_search import Mutating, WeightSearch, pair_off

BEST_TRIALS = 5
TO_CHILD, TO_STRANGER = 0.5, 0.01
"""Chances that a new blueprint swaps a neuron for one of that neuron's children, or for any other."""


class Sane(WeightSearch):
    """One population of neurons, for an `rnn` or an `mlp` with one hidden layer, and one of blueprints.

    A blueprint lists the neurons of a network. A generation tries every blueprint, and random teams for the
    rest, and the best of both become the next blueprints. A neuron's fitness is the mean of its five best
    networks'. In each population the top quarter breed, and their children replace the worse half.
    """

    class Options(Mutating):  # pyright: ignore[reportIncompatibleVariableOverride]
        population: int = Mutating.with_default("population", 200)
        mutation: float = Mutating.with_default("mutation", 1.0)
        neurons: int = setting(100, "Neurons in their population.", ge=4, le=MAX_POPULATION)
        blueprint_share: float = setting(0.5, "Share of the networks that come from blueprints.", ge=0, le=1)

    state_names = (*WeightSearch.state_names, "pool", "teams")

    def _first_generation(self, generator: Generator) -> Array:
        self._require_neurons("sane", interchangeable=True)
        # Every neuron carries the outputs' biases, as the first one does, and only the first one's count.
        self.pool = self._guesses(self.options.neurons, generator)[:, self._neurons.owners == 0]
        return self._networks(np.zeros((0, self._neuron_count), np.int64), generator)

    def _networks(self, blueprints: Array, generator: Generator) -> Array:
        shape = self.population_size - len(blueprints), self._neuron_count
        self.teams = np.vstack([blueprints, generator.integers(len(self.pool), size=shape)])
        return self.pool[self.teams[:, self._neurons.owners], self._neurons.places]

    def _next_generation(self, fitness: Array, ranking: Array, generator: Generator) -> Array:
        teams = self.teams[ranking]
        heirs = self._breed_neurons(self._rank_neurons(teams, fitness[ranking]), generator)
        blueprints = teams[: max(2, round(self.options.blueprint_share * len(teams)))]
        first, second = pair_off(max(2, len(blueprints) // 4), born := len(blueprints) // 2, generator)
        heads = np.arange(self._neuron_count) < generator.integers(self._neuron_count + 1, size=(born, 1))
        children = np.where(heads, blueprints[first], blueprints[second])
        chances = generator.random(children.shape)
        children = np.where(
            chances < TO_CHILD, heirs[children, generator.integers(2, size=children.shape)], children
        )
        strangers = generator.integers(len(self.pool), size=children.shape)
        blueprints[-born:] = np.where(chances > 1 - TO_STRANGER, strangers, children)
        return self._networks(blueprints, generator)

    def _rank_neurons(self, teams: Array, fitness: Array) -> Array:
        """`teams` are in order of rank. The best one's neurons come first, so that it lives on."""
        size, order = len(self.pool), np.argsort(teams, axis=None, kind="stable")
        neurons, trials = teams.ravel()[order], np.bincount(teams.ravel(), minlength=size)
        counted = np.arange(len(order)) - (np.cumsum(trials) - trials)[neurons] < BEST_TRIALS
        totals = np.bincount(neurons[counted], fitness[order[counted] // teams.shape[1]], size)
        means = np.where(trials > 0, totals / trials.clip(1, BEST_TRIALS), -np.inf)
        means[teams[0]] = np.inf
        return np.argsort(-means, kind="stable")

    def _breed_neurons(self, ranking: Array, generator: Generator) -> Array:
        """Each parent has a crossed child and a copy, both mutated. Returns each neuron's two heirs."""
        count, width = len(ranking) // 4, self.pool.shape[1]
        parents, mates = ranking[:count], ranking[generator.integers(count, size=count)]
        heads = np.arange(width) < generator.integers(1, max(2, width), size=(count, 1))
        children = np.stack(
            [np.where(heads, self.pool[parents], self.pool[mates]), self.pool[parents]], axis=1
        )
        changed = generator.random(children.shape) < self.options.mutation / width
        children[changed] += self._noise(int(changed.sum()), generator)
        heirs = np.tile(np.arange(len(ranking))[:, None], 2)
        heirs[parents] = ranking[-2 * count :].reshape(count, 2)
        self.pool[heirs[parents]] = children
        return heirs

    def restore(self, state: Mapping[str, Array]) -> None:
        super().restore(state)
        if not (self.teams.min() >= 0 and self.teams.max() < len(self.pool) and np.isfinite(self.pool).all()):
            raise InputError("the optimiser's teams do not fit its neurons")
