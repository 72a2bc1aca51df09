"""GRNEAT (Cussat-Blanc, Harrington and Pollack 2015), as section 3.1 of Dennis Wilson's thesis uses it."""

from collections.abc import Callable, Mapping
from functools import partial
from itertools import pairwise
from threading import Event, Lock
from typing import Annotated, Self

import numpy as np
from pydantic import Field, model_validator

from ...agents.agrn import AgrnGenomes
from ...agents.agrn.genome import HEADER, PROTEINS
from ...agents.agrn.variation import UNALIGNED_COST, Mutation, new_alignment
from ...core import Array, InputError, Settings, setting
from ...core.block import on_own_cache_lines
from ...core.streams import STREAM
from .base import CANDIDATES, MAX_POPULATION, Optimizer
from .grneat_kernels import PLACE, Breeding, Children, Leaders, breed, found_new_species, join_old_species
from .species import Families, adapt_thresholds, gather_species, offspring_quotas, surviving_species

SECONDS_PER_PAIR = 2e-9
"""A rough cost of comparing two proteins, to judge whether speciation is worth more threads."""
PARTS_PER_THREAD = 16
"""Genomes are unevenly dear to place, so threads draw small parts until none is left."""
THRESHOLD_LIMITS = (0.01, 0.8)
Radius = Annotated[float, Field(ge=THRESHOLD_LIMITS[0], le=THRESHOLD_LIMITS[1])]


class Grneat(Optimizer):
    """A genetic algorithm for AGRNs, with species, aligned crossover and networks that grow.

    Two defects of the authors' program are repaired: its protein distance truncates to 0 for real tags, and
    its cost for an unaligned regulator is 32 times larger for integer tags. Here that cost is the square
    root of 3 for both. Two options bring the defects back. The elite is evaluated again like any other.
    """

    class Options(Settings):  # pyright: ignore[reportIncompatibleVariableOverride]
        population: int = setting(500, "Genomes in a generation.", ge=2, le=MAX_POPULATION)
        tournament: int = setting(3, "Genomes drawn to choose one parent.", ge=1, le=1000)
        crossover: float = setting(
            0.25, "Share of children made by crossover; the rest are mutants.", ge=0, le=1
        )
        add: float = setting(0.5, "Chance that a mutation adds a regulator.", ge=0, le=1)
        delete: float = setting(0.25, "Chance that it deletes one. Otherwise it modifies genes.", ge=0, le=1)
        genes_changed: float = setting(3.0, "Genes that a modification changes, on average.", gt=0)
        small_step_share: float = setting(
            0.5, "Chance that a changed gene is nudged, not redrawn.", ge=0, le=1
        )
        small_step: float = setting(
            0.05, "A nudge's standard deviation, as a share of the range.", gt=0, le=1
        )
        alignment_limit: float = setting(0.15, "Crossover pairs only regulators closer than this.", ge=0)
        threshold: float = setting(
            0.3, "A new species' radius.", ge=THRESHOLD_LIMITS[0], le=THRESHOLD_LIMITS[1]
        )
        threshold_range: tuple[Radius, Radius] = setting(
            THRESHOLD_LIMITS, "The limits of a radius as it changes."
        )
        threshold_step: float = setting(0.01, "A radius's change in a generation.", ge=0, le=1)
        min_species_size: int = setting(15, "Smaller species die out.", ge=1)
        protect_best: bool = setting(
            True, "The species of the generation's best genome survives at any size."
        )
        restart_every: int = setting(
            0,
            "Generations until new founders replace everyone; 0 is never. Only validation keeps the best.",
            ge=0,
        )
        truncated_distance: bool = setting(
            False, "The authors' defect: all proteins with real tags are alike."
        )
        unscaled_cost: bool = setting(
            False, "The authors' defect: an unaligned regulator costs 32 times more with integer tags."
        )

        @model_validator(mode="after")
        def _check_together(self) -> Self:
            if self.add + self.delete > 1:
                raise ValueError("add and delete must sum to 1 at most")
            if not self.threshold_range[0] <= self.threshold <= self.threshold_range[1]:
                raise ValueError("threshold must lie within threshold_range")
            return self

    state_names = ("population", "species", "leaders", "thresholds", "species_count", "best")

    def _start(self) -> None:
        if not isinstance(self.space, AgrnGenomes):
            raise InputError("grneat evolves only agrn genomes; use cma or openes")
        options, size = self.options, self.population_size
        encoding = self.space.encoding
        tag_weight = 0.0 if options.truncated_distance and not encoding.integer_tags else 1.0
        unaligned_cost = UNALIGNED_COST * (encoding.tag_range if options.unscaled_cost else 1.0)
        self._breeding = Breeding(
            encoding=encoding,
            mutation=Mutation(*(getattr(options, name) for name in Mutation._fields)),
            tournament=options.tournament,
            crossover_share=options.crossover,
            alignment_limit=options.alignment_limit,
            alignment=new_alignment(self.space.shape[0], tag_weight, unaligned_cost),
            stream=np.zeros(1, STREAM),
        )
        most_species = min(size, size // options.min_species_size + 1)
        self.leaders, self.thresholds = np.zeros((most_species, *self.space.shape)), np.zeros(most_species)
        self._found()
        self.best = self.population[:CANDIDATES].copy()
        self._speciate(self.population[:0])  # This compiles the kernel, before any clock starts.

    def _found(self) -> None:
        options, generator = self.options, self._generator()
        count = max(1, self.population_size // (2 * options.min_species_size))
        founders = self.space.from_vectors(generator.random((count, self.space.size)))
        self.species_count = np.int64(0)
        # With no species to fill any places, every child is a mutant of some founder.
        nobody = np.zeros(0, np.int64)
        self._breed(Families(nobody, nobody, nobody, np.arange(count)), founders, np.zeros(count), generator)
        self.species[:], self.species_count, self.thresholds[0] = 0, np.int64(1), options.threshold

    @property
    def _age(self) -> int:
        """Generations since the founders."""
        period = self.options.restart_every
        return self.generation % period if period else self.generation

    def _sample(self) -> Array:
        return self.population

    def _update(self, fitness: Array) -> None:
        options, parents = self.options, self.population
        ranking = np.argsort(-fitness, kind="stable")
        self.best = parents[ranking[:CANDIDATES]]
        if self._age + 1 == options.restart_every:
            self._found()
            return
        # The first generation is one species.
        species, thresholds = self._speciate(parents) if self._age else (self.species, self.thresholds[:1])
        sizes = np.bincount(species, minlength=len(thresholds))
        protected = int(species[ranking[0]]) if options.protect_best else None
        survives = surviving_species(sizes, options.min_species_size, protected)
        sizes, thresholds = sizes[survives], thresholds[survives]
        if self._age > 0:
            thresholds = adapt_thresholds(thresholds, sizes, options.threshold_step, options.threshold_range)

        places = np.where(survives, np.cumsum(survives) - 1, -1)
        members, starts, advantage = gather_species(places[species], ranking, fitness)
        quotas = offspring_quotas(advantage, len(parents))

        generator = self._generator()
        leaders = members[starts[:-1] + generator.integers(sizes)]
        self.species_count = np.int64(len(sizes))
        self.leaders[: len(sizes)], self.thresholds[: len(sizes)] = parents[leaders], thresholds
        self._breed(Families(members, starts, quotas, leaders), parents, fitness, generator)

    def _speciate(self, genomes: Array) -> tuple[Array, Array]:
        """Each genome's species, and each species' threshold."""
        count = int(self.species_count)
        room = count + len(genomes)
        leaders = Leaders(np.empty((room, *self.space.shape)), np.full(room, self.options.threshold), count)
        leaders.genomes[:count], leaders.thresholds[:count] = self.leaders[:count], self.thresholds[:count]
        count = found_new_species(self._breeding, genomes, leaders, self._places)
        return self._places["species"], leaders.thresholds[:count]

    def _breed(
        self, families: Families, parents: Array, fitness: Array, generator: np.random.Generator
    ) -> None:
        self._breeding.stream["counter"] = generator.integers(2**63)
        size = self.population_size
        children = Children(np.empty((size, *self.space.shape)), np.empty(size, np.int64))
        self.population, self.species = children
        make = partial(breed, self._breeding, families, parents, fitness, children)
        self._join_old_species(parents, make)

    def _join_old_species(self, alike: Array, make: Callable[[tuple[int, int]], None]) -> None:
        """Place the population, part by part. While one thread makes the next part, the others place theirs.

        `alike` are genomes of about the same size, by which the work is estimated.
        """
        size, leaders = self.population_size, Leaders(self.leaders, self.thresholds, int(self.species_count))
        alignments = np.square(alike[:, HEADER, PROTEINS]).sum() * leaders.old
        threads = self.workers.threads_for(alignments * SECONDS_PER_PAIR)
        pieces = PARTS_PER_THREAD * threads if threads > 1 else 1
        parts, turn = pairwise(size * piece // pieces for piece in range(pieces + 1)), Lock()
        self._places = np.empty(size, PLACE)

        def make_next() -> slice | None:
            with turn:
                if (part := next(parts, None)) is None:
                    return None
                make(part)
                return slice(*part)

        def work(thread: int) -> None:
            own = self._breeding._replace(alignment=on_own_cache_lines(self._breeding.alignment))
            while part := make_next():
                join_old_species(own, self.population[part], leaders, self.species[part], self._places[part])

        self.workers.run(work, threads, Event())

    def candidates(self) -> Array:
        return self.best

    def statistics(self) -> dict[str, float]:
        return {
            "species": int(self.species_count),
            "proteins": float(self.population[:, HEADER, PROTEINS].mean()),
        }

    def restore(self, state: Mapping[str, Array]) -> None:
        super().restore(state)
        count = int(self.species_count)
        if not (1 <= count <= len(self.leaders) and self.species.min() >= 0 and self.species.max() < count):
            raise InputError("the optimiser's species do not add up")
        for genomes in (self.population, self.best, self.leaders[: count if self._age else 0]):
            self.space.check(genomes)
        if self._age:
            self._join_old_species(self.population, make=lambda part: None)
