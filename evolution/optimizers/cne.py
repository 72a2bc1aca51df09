"""Conventional neuroevolution, as Gomez, Schmidhuber and Miikkulainen (2008) ran it."""

from numpy.random import Generator

from ...core import Array
from .weight_search import Bursting, BurstingSearch


class Cne(BurstingSearch):
    """A genetic algorithm on whole networks, with selection by rank and burst mutation.

    The top quarter mate with networks of a higher rank, and their mutated children replace the worse half.
    """

    Options = Bursting

    def _next_generation(self, fitness: Array, ranking: Array, generator: Generator) -> Array:
        return self._renewed(self.vectors[ranking], fitness[ranking[0]], generator)
