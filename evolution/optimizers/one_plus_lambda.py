"""The 1 + lambda evolutionary algorithm, the usual one for Cartesian GP."""

import numpy as np

from ...agents.cgp.mutation import copy_genome, mutate
from ...agents.genomes import read_only
from ...core import Array, kernel, setting
from ...core.compiler.jit import bind
from .base import MAX_POPULATION
from .program_search import Breeding, ProgramSearch, ProgramVariation, stream_for


@kernel
def _breed(breeding: Breeding, generation: int, parents: Array, children: Array) -> None:
    stream, encoding = stream_for(breeding, generation), breeding.encoding
    copy_genome(encoding, parents[0], children[0])
    for child in range(1, len(children)):
        mutate(encoding, breeding.mutation, parents[0], children[child], breeding.marks, stream)


class OnePlusLambda(ProgramSearch):
    """One parent and its mutants, for cgp, pcgp and mtcgp. The first generation is random or `start`.

    A mutant that equals the parent replaces it, so that inactive genes drift. The parent is the first
    genome of each generation, and is evaluated again only on new episodes.
    """

    class Options(ProgramVariation):  # pyright: ignore[reportIncompatibleVariableOverride]
        population: int = setting(6, "1 + lambda: the parent and its mutants.", ge=2, le=MAX_POPULATION)

    state_names = ("parent",)

    def _start(self) -> None:
        breeding = self._plan_breeding()
        self.parent = self._founders()[:1]
        self._breed = bind(_breed, (breeding,), 0, read_only(self.parent), self.parent)

    def _sample(self) -> Array:
        if self.generation == 0:
            return self._founders()
        children = np.zeros((self.population_size, *self.space.shape))
        self._breed(self.generation, read_only(self.parent), children)
        return children

    def _update(self, fitness: Array) -> None:
        last_best = len(fitness) - 1 - int(fitness[::-1].argmax())
        self.parent = self.ask()[last_best : last_best + 1].copy()

    def candidates(self) -> Array:
        return self.parent
