"""The genetic algorithm of section 3.2.5 of Dennis Wilson's thesis."""

import math
from typing import Literal, NamedTuple

import numpy as np

from ...agents.cgp.crossover import CROSSOVERS, POSITIONAL_CROSSOVERS, cross
from ...agents.cgp.mutation import copy_genome, mutate
from ...agents.genomes import read_only
from ...core import Array, InputError, Record, helper, kernel, setting
from ...core.compiler.jit import bind
from ...core.streams import below
from .base import MAX_POPULATION
from .program_search import Breeding, ProgramSearch, ProgramVariation, stream_for

CANDIDATES = 4


class Places(NamedTuple):
    """How many of a generation are made in each way. The rest are copies of tournament winners."""

    elites: int
    crossed: int
    mutants: int


def share_places(size: int, elite: float, crossed: float, mutant: float) -> Places:
    """Shares that overfill the generation are scaled down to fill it."""
    places = Places(*(round(size * share) for share in (elite, crossed, mutant)))
    if sum(places) <= size:
        return places
    elites, children = (math.floor(size * share / (elite + crossed + mutant)) for share in (elite, crossed))
    return Places(elites, children, size - elites - children)


@helper
def _winner(ranking: Array, tournament: int, stream: Record) -> int:
    """The best of genomes drawn without replacement: each draw is among the ranks not drawn yet."""
    best = len(ranking)
    for drawn in range(min(tournament, len(ranking))):
        # Ranks before the best so far are all free, and come first among the free ones.
        best = min(best, below(stream, len(ranking) - drawn))
    return ranking[best]


@kernel
def _breed(
    breeding: Breeding,
    places: Places,
    crossover: int,
    tournament: int,
    generation: int,
    parents: Array,
    ranking: Array,
    children: Array,
) -> None:
    stream, (encoding, mutation, marks) = stream_for(breeding, generation), breeding[:3]
    first_mutant = places.elites + places.crossed
    for index in range(len(children)):
        chosen = ranking[index] if index < places.elites else _winner(ranking, tournament, stream)
        parent, child = parents[chosen], children[index]
        if places.elites <= index < first_mutant:
            couple = parent, parents[_winner(ranking, tournament, stream)]
            cross(encoding, crossover, couple, mutation.start_nodes, child, marks, stream)
        elif first_mutant <= index < first_mutant + places.mutants:
            mutate(encoding, mutation, parent, child, marks, stream)
        else:
            copy_genome(encoding, parent, child)


class Ga(ProgramSearch):
    """A genetic algorithm for cgp, pcgp and mtcgp: elites, children of crossover, mutants and copies.

    Children of crossover are not mutated. Elites and copies are evaluated again only on new episodes.
    """

    class Options(ProgramVariation):  # pyright: ignore[reportIncompatibleVariableOverride]
        population: int = setting(100, "Genomes in a generation.", ge=2, le=MAX_POPULATION)
        tournament: int = setting(3, "Genomes drawn to choose one parent.", ge=1, le=1000)
        crossover: Literal[
            "single-point", "proportional", "random-node", "aligned-node", "output-graph", "subgraph"
        ] = setting("single-point", "How two parents are mixed. The last three are for pcgp.")
        elite_share: float = setting(0.1, "Share of a generation that is the best of the last.", ge=0, le=1)
        crossover_share: float = setting(0.2, "Share made by crossover.", ge=0, le=1)
        mutant_share: float = setting(
            0.7, "Share made by mutation. Tournament winners fill any places left.", ge=0, le=1
        )

    state_names = ("population", "best")

    def _start(self) -> None:
        options, breeding = self.options, self._plan_breeding()
        if options.crossover in POSITIONAL_CROSSOVERS and not breeding.encoding.positional:
            raise InputError(f"the {options.crossover} crossover needs positions: use the agent pcgp")
        shares = options.elite_share, options.crossover_share, options.mutant_share
        places = share_places(options.population, *shares)
        self.population = self._founders()
        self.best = self.population[:CANDIDATES].copy()
        plan = breeding, places, CROSSOVERS.index(options.crossover), options.tournament
        self._breed = bind(_breed, plan, 0, read_only(self.best), np.zeros(0, np.intp), self.best)

    def _sample(self) -> Array:
        return self.population

    def _update(self, fitness: Array) -> None:
        # Among equals the newer genomes, which come later, rank first, so that inactive genes drift.
        parents, ranking = self.ask(), np.argsort(fitness, kind="stable")[::-1].copy()
        self.best, self.population = parents[ranking[:CANDIDATES]], np.zeros(parents.shape)
        self._breed(self.generation, parents, ranking, self.population)

    def candidates(self) -> Array:
        return self.best
