"""The genome: a plan of six genes, and a PCGP chromosome for each evolved function. All are from 0 to 1.

It is an array of rows of five. The first two hold the plan, if it is evolved, and the chromosomes follow.
"""

from collections.abc import Mapping
from functools import cached_property
from hashlib import blake2b
from typing import Any, NamedTuple

import numpy as np

from ...core import Array, InputError
from ...core.compiler.jit import get_entry_point
from ...core.errors import naming
from ...core.streams import STREAM
from ..cgp import ProgramGenomes
from ..cgp.decoding import BROKEN, INSTRUCTION, Program
from ..cgp.equations import Graph
from ..cgp.genome import GENES, HEADER
from ..cgp.mutation import Mutation, mutate, new_marks
from ..encoding.operators import Brood
from ..genomes import GenomeSpace, finite_numbers, read_only
from .anatomy import FUNCTIONS, MOST_OUTPUTS, NAMES, PLAN, SIGNATURES
from .function_set import Plan
from .start import wired_graph

PLAN_GENES, PLAN_ROWS = 6, 2
LEVELS, FLOORS = np.array([10, 10, 5, 1, 10, 3]), np.array([1, 1, 0, 0, 0, 0])
UNITS, OFFSETS = np.array([5, 5, 1, 1, 2, 1]), np.array([0, 0, 0, 0, 0, 2])
"""A field of the plan is `offset + unit * max(floor, round(levels * gene))`, in the order of `PLAN`."""


class Chromosome(NamedTuple):
    function: int
    space: ProgramGenomes
    rows: slice
    start: Graph | None
    """The active program of a genome that is made from a vector."""


class Decoded(NamedTuple):
    program: Program
    plans: Array
    broken: Array


class BrainGenomes(GenomeSpace):
    """`plan` is None if it is evolved. As a vector, a genome is the plan's genes, then each chromosome's."""

    def __init__(
        self,
        plan: Plan | None,
        spaces: Mapping[int, ProgramGenomes],
        mutation: Mutation,
        part_rate: float,
        wired: bool,
    ) -> None:
        self._plan, self._mutation, self._part_rate = plan, mutation, part_rate
        self._plan_genes, self._rows = (0, 0) if plan else (PLAN_GENES, PLAN_ROWS)
        self._parts = [] if plan else [slice(0, PLAN_ROWS)]
        self.chromosomes: list[Chromosome] = []
        for function, space in spaces.items():
            self._parts.append(rows := slice(self._rows, self._rows + space.shape[0]))
            with naming("the wired start"):
                start = wired_graph(SIGNATURES[function], space.encoding) if wired else None
            self.chromosomes.append(Chromosome(function, space, rows, start))
            self._rows = rows.stop
        self.max_nodes = max((space.max_nodes for space in spaces.values()), default=0)
        super().__init__(self._plan_genes + sum(space.size for space in spaces.values()), 0.0, 1.0)

    @property
    def shape(self) -> tuple[int, ...]:
        return (self._rows, GENES)

    def from_vectors(self, vectors: Array) -> Array:
        genomes, first = np.zeros((len(vectors), *self.shape)), self._plan_genes
        self._genes_of_plan(genomes)[:] = vectors[:, :first]
        for _, space, rows, start in self.chromosomes:
            genomes[:, rows] = space.from_vectors(vectors[:, first : first + space.size])
            first += space.size
            if start:
                for genome in genomes:
                    start.write_into(genome[rows], space.nodes, np.random.default_rng(0))
        return genomes

    def decode(self, genomes: Array) -> Decoded:
        GenomeSpace.check(self, genomes)
        shape = len(genomes), FUNCTIONS
        instructions = np.empty((*shape, self.max_nodes), INSTRUCTION)
        lengths, outputs = np.zeros(shape, np.int64), np.zeros((*shape, MOST_OUTPUTS), np.uint32)
        for function, space, rows, _ in self.chromosomes:
            own = space.decode(genomes[:, rows])
            instructions[:, function], lengths[:, function] = own.instructions, own.lengths
            outputs[:, function, : space.encoding.outputs] = own.outputs
        broken = (lengths == BROKEN).any(axis=1) | np.isnan(self._genes_of_plan(genomes)).any(axis=1)
        lengths[broken] = 0  # The interpreter would take a broken program's length for a huge one.
        program = Program(
            *(part.reshape(lengths.size, *part.shape[2:]) for part in (instructions, lengths, outputs))
        )
        return Decoded(program, self._plans(genomes).view(PLAN)[:, 0], broken)

    def plan_of(self, genome: Array) -> Plan:
        return Plan(**dict(zip(Plan.model_fields, self._plans(genome[None])[0].tolist(), strict=True)))

    def program_keys(self, genomes: Array) -> list[int]:
        keys = [space.program_keys(genomes[:, rows]) for _, space, rows, _ in self.chromosomes]
        facts = np.column_stack([self._plans(genomes).astype(np.uint64), *np.array(keys, np.uint64)])
        return [int.from_bytes(blake2b(row.tobytes(), digest_size=8).digest()) for row in facts]

    def to_json(self, genome: Array) -> Any:
        plan = {} if self._plan else {"plan": self._genes_of_plan(genome[None])[0].tolist()}
        return plan | {
            NAMES[each.function]: each.space.to_json(genome[each.rows]) for each in self.chromosomes
        }

    def from_json(self, stored: Any) -> Array:
        names = ["plan"] * (self._plan is None) + [NAMES[each.function] for each in self.chromosomes]
        if not isinstance(stored, dict) or set(stored) != set(names):
            raise InputError(f"the genome must hold {', '.join(names) or 'nothing'}, and no more")
        genome, plan = np.zeros(self.shape), finite_numbers(stored.get("plan", []))
        if plan.shape != (self._plan_genes,):
            raise InputError(f"the plan must have {PLAN_GENES} genes")
        self._genes_of_plan(genome[None])[0] = plan
        for function, space, rows, _ in self.chromosomes:
            with naming(NAMES[function]):
                genome[rows] = space.from_json(stored[NAMES[function]])
        self.check(genome[None])
        return genome

    def check(self, genomes: Array) -> None:
        super().check(genomes)
        genes = [self._genes_of_plan(genomes)]
        for _, space, rows, _ in self.chromosomes:
            space.check(genomes[:, rows])
            genes.append(genomes[:, rows][:, :HEADER])
        if any(((part < 0) | (part > 1)).any() for part in genes):
            raise InputError("genes must be from 0 to 1")

    def check_room(self, count: int) -> None:
        """Programs take less memory than their genomes, which the optimiser limits."""

    def vary(self, brood: Brood, seed: int) -> None:
        """A child with a mate takes each part whole from either parent. Then every child is mutated."""
        generator, shape = np.random.Generator(np.random.SFC64(seed)), (len(brood.children), len(self._parts))
        is_mates = (generator.random(shape) < 0.5) & (brood.mates[:, None] >= 0)
        for part, rows in enumerate(self._parts):
            takers = np.flatnonzero(is_mates[:, part])
            brood.children[takers, rows] = brood.parents[brood.mates[takers], rows]
        chosen = generator.random(shape) < self._part_rate
        chosen[np.arange(shape[0]), generator.integers(shape[1], size=shape[0])] = True
        self._mutate_parts(brood.children, chosen, generator)

    def _mutate_parts(self, genomes: Array, chosen: Array, generator: np.random.Generator) -> None:
        """A plan has one gene redrawn, and a chromosome goes through PCGP's own mutation."""
        if self._plan is None:
            mutants, chosen = np.flatnonzero(chosen[:, 0]), chosen[:, 1:]
            genes = generator.integers(PLAN_GENES, size=len(mutants))
            self._genes_of_plan(genomes)[mutants, genes] = generator.random(len(mutants))
        stream = generator.integers(2**64, size=1, dtype=np.uint64).view(STREAM)[0]
        before, marks = read_only(genomes.copy()), new_marks(self._rows)
        for mutant, index in np.argwhere(chosen).tolist():
            _, space, rows, _ = self.chromosomes[index]
            self._mutate(
                space.encoding, self._mutation, before[mutant, rows], genomes[mutant, rows], marks, stream
            )

    @cached_property
    def _mutate(self) -> Any:
        space = self.chromosomes[0].space
        blank, scratch = np.zeros(space.shape), (new_marks(1), np.zeros(1, STREAM)[0])
        return get_entry_point(mutate, space.encoding, self._mutation, read_only(blank), blank, *scratch)

    def _genes_of_plan(self, genomes: Array) -> Array:
        return genomes.reshape(len(genomes), self._rows * GENES)[:, : self._plan_genes]

    def _plans(self, genomes: Array) -> Array:
        if self._plan:
            return np.tile(np.array([value for _, value in self._plan], np.int64), (len(genomes), 1))
        genes = np.fmin(np.fmax(self._genes_of_plan(genomes), 0.0), 1.0)
        return OFFSETS + UNITS * np.maximum(FLOORS, np.rint(LEVELS * genes).astype(np.int64))
