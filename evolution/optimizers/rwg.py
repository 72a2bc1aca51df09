"""Random weight guessing (Schmidhuber, Hochreiter and Bengio 2001)."""

from numpy.random import Generator

from ...core import Array
from .weight_search import Guessing, WeightSearch


class Rwg(WeightSearch):
    """Draws every network afresh: the baseline that shows whether a task needs any search at all.

    The first network of a generation is the best of the last one, so that the best so far is never lost.
    """

    Options = Guessing

    def _next_generation(self, fitness: Array, ranking: Array, generator: Generator) -> Array:
        vectors = self._guesses(self.population_size, generator)
        vectors[0] = self.best[0]
        return vectors
