"""The compiled parts of a GRNEAT generation: sorting genomes into species, and breeding them."""

import math
from typing import NamedTuple

import numpy as np

from ...agents.agrn.genome import Encoding
from ...agents.agrn.variation import Alignment, Mutation, copy_genome, cross, genome_distance, mutate
from ...core import Array, Record, helper, kernel
from ...core.streams import below
from .species import Families

PLACE = np.dtype([("species", np.int64), ("distance", np.float64)])


class Breeding(NamedTuple):
    encoding: Encoding
    mutation: Mutation
    tournament: int
    crossover_share: float
    alignment_limit: float
    alignment: Alignment
    stream: Array


class Children(NamedTuple):
    genomes: Array
    species: Array
    """That of each one's parent."""


class Leaders(NamedTuple):
    """The first `old` lead the old species. The rest of the arrays is room for new ones."""

    genomes: Array
    thresholds: Array
    old: int


@kernel
def _offer(breeding: Breeding, genome: Array, leaders: Leaders, leader: int, place: Record) -> None:
    """Move a genome to a leader that is within its threshold, and nearer than the genome's leader so far."""
    threshold = leaders.thresholds[leader]
    bound = min(place.distance, threshold)
    distance = genome_distance(breeding.encoding, genome, leaders.genomes[leader], bound, breeding.alignment)
    if distance < threshold and (distance, leader) < (place.distance, place.species):
        place.species, place.distance = leader, distance


@kernel
def join_old_species(
    breeding: Breeding, genomes: Array, leaders: Leaders, hints: Array, places: Array
) -> None:
    """The hint is the parent's species. Its distance rules out most other leaders without aligning."""
    for index in range(len(genomes)):
        place, hint = places[index], hints[index]
        place.species, place.distance = -1, math.inf
        for turn in range(leaders.old):
            _offer(breeding, genomes[index], leaders, hint if turn == 0 else turn - (turn <= hint), place)


@kernel
def found_new_species(breeding: Breeding, genomes: Array, leaders: Leaders, places: Array) -> int:
    """In order, a genome without a species founds one, which later ones may join. Returns the new count."""
    count = leaders.old
    for index in range(len(genomes)):
        for leader in range(leaders.old, count):
            _offer(breeding, genomes[index], leaders, leader, places[index])
        if places[index].species < 0:
            copy_genome(genomes[index], leaders.genomes[count])
            places[index].species = count
            count += 1
    return count


@helper
def _tournament(size: int, members: Array, fitness: Array, stream: Record) -> int:
    """The draws are independent, so keeping the first of equals breaks ties uniformly."""
    winner = members[below(stream, len(members))]
    for _ in range(size - 1):
        rival = members[below(stream, len(members))]
        winner = rival if fitness[rival] > fitness[winner] else winner
    return winner


@kernel
def breed(
    breeding: Breeding,
    families: Families,
    parents: Array,
    fitness: Array,
    children: Children,
    part: tuple[int, int],
) -> None:
    """Fill a range of `children`. The ranges share one stream, so they must come in order."""
    encoding, stream, (start, stop), eldest = breeding.encoding, breeding.stream[0], part, 0
    genomes, species = children
    genomes[start:stop].fill(0.0)
    for family in range(len(families.quotas)):
        members = families.members[families.starts[family] : families.starts[family + 1]]
        quota = families.quotas[family]
        crossed = int(breeding.crossover_share * (quota - 1))
        mutated = int((1.0 - breeding.crossover_share) * (quota - 1))
        for place in range(max(0, start - eldest), min(quota, stop - eldest)):
            child = genomes[eldest + place]
            parent = members[0] if place == 0 else _tournament(breeding.tournament, members, fitness, stream)
            if 0 < place <= crossed:
                couple = parents[parent], parents[_tournament(breeding.tournament, members, fitness, stream)]
                cross(encoding, couple, breeding.alignment_limit, child, breeding.alignment, stream)
            else:
                copy_genome(parents[parent], child)
                if crossed < place <= crossed + mutated:
                    mutate(encoding, breeding.mutation, child, stream)
            species[eldest + place] = family
        eldest += quota
    for spare in range(max(start, eldest), stop):
        species[spare] = below(stream, len(families.leaders))
        copy_genome(parents[families.leaders[species[spare]]], genomes[spare])
        mutate(encoding, breeding.mutation, genomes[spare], stream)
