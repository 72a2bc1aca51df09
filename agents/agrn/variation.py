"""GRNEAT's operators on AGRN genomes: distance, mutation and crossover."""

import math
from typing import NamedTuple

import numpy as np

from ...core import Array, Record, helper, kernel
from ...core.maths import clip
from ...core.streams import below, between, normal, uniform
from .genome import BETA, DELTA, ENHANCER, FIRST_PROTEIN, HEADER, IDENTIFIER, INHIBITOR, PROTEINS, Encoding

UNALIGNED_COST = math.sqrt(3.0)
UNPAIRED = -1
ROUNDING = 1e-9


class Mutation(NamedTuple):
    add: float
    delete: float
    genes_changed: float
    small_step_share: float
    small_step: float


class Alignment(NamedTuple):
    """How to compare two genomes, and scratch space for pairing their regulators, indexed by their rows."""

    tag_weight: float
    unaligned_cost: float
    partner: Array
    """For a regulator of the first genome, its partner in the second."""
    taken: Array
    nearest: Array
    nearest_distance: Array


def new_alignment(rows: int, tag_weight: float = 1.0, unaligned_cost: float = UNALIGNED_COST) -> Alignment:
    scratch = (np.zeros(rows, kind) for kind in (np.int64, np.bool_, np.int64, np.float64))
    return Alignment(tag_weight, unaligned_cost, *scratch)


@helper
def _end(genome: Array) -> int:
    """The row after the last protein."""
    return FIRST_PROTEIN + int(genome[HEADER, PROTEINS])


@helper
def _first_regulator(encoding: Encoding) -> int:
    return FIRST_PROTEIN + encoding.inputs + encoding.outputs


@helper
def _copy_row(source: Array, target: Array) -> None:
    target[0], target[1], target[2] = source[0], source[1], source[2]


@helper
def copy_genome(source: Array, target: Array) -> None:
    """Only rows in use are copied, so `target` must start out zero."""
    for index in range(3 * _end(source)):
        target.flat[index] = source.flat[index]


@helper
def _protein_distance(encoding: Encoding, first: Array, second: Array, alignment: Alignment) -> float:
    regulating = abs(first[ENHANCER] - second[ENHANCER]) + abs(first[INHIBITOR] - second[INHIBITOR])
    return (0.75 * abs(first[IDENTIFIER] - second[IDENTIFIER]) + 0.125 * regulating) * (
        alignment.tag_weight / encoding.tag_range
    )


@helper
def _find_nearest(encoding: Encoding, row: int, first: Array, second: Array, alignment: Alignment) -> None:
    nearest, least = UNPAIRED, math.inf
    for other in range(_first_regulator(encoding), _end(second)):
        distance = _protein_distance(encoding, first[row], second[other], alignment)
        closer = (distance < least) & (not alignment.taken[other])
        nearest, least = (other if closer else nearest), (distance if closer else least)
    alignment.nearest[row], alignment.nearest_distance[row] = nearest, least


@kernel
def _align(
    encoding: Encoding, first: Array, second: Array, limit: float, most: float, alignment: Alignment
) -> float:
    """Pair regulators greedily, closest first, while closer than `limit`. Returns the summed distance.

    Ties go to the lowest rows. A regulator looks again only when its nearest has been taken. Gives up, with
    infinity, once it is sure that the sum would exceed `most`.
    """
    rows = range(_first_regulator(encoding), _end(first))
    alignment.taken[: _end(second)] = False
    all_get_paired, at_least = _end(first) <= _end(second), 0.0
    for row in rows:
        alignment.partner[row] = UNPAIRED
        _find_nearest(encoding, row, first, second, alignment)
        at_least += alignment.nearest_distance[row]
        if all_get_paired and at_least > most + ROUNDING:
            return math.inf
    summed = 0.0
    while True:
        best, least = UNPAIRED, limit
        for row in rows:
            distance = alignment.nearest_distance[row]
            best, least = (row if distance < least else best), (distance if distance < least else least)
        if best == UNPAIRED:
            return summed
        if alignment.taken[alignment.nearest[best]]:
            _find_nearest(encoding, best, first, second, alignment)
        else:
            summed += least
            alignment.partner[best], alignment.nearest_distance[best] = alignment.nearest[best], math.inf
            alignment.taken[alignment.nearest[best]] = True


@helper
def genome_distance(
    encoding: Encoding, first: Array, second: Array, bound: float, alignment: Alignment
) -> float:
    """The distance between two genomes, or any larger number than `bound` if it exceeds that."""
    summed = alignment.unaligned_cost * abs(_end(first) - _end(second))
    summed += abs(first[HEADER, BETA] - second[HEADER, BETA]) / (
        encoding.beta_range[1] - encoding.beta_range[0]
    )
    summed += abs(first[HEADER, DELTA] - second[HEADER, DELTA]) / (
        encoding.delta_range[1] - encoding.delta_range[0]
    )
    for row in range(FIRST_PROTEIN, _first_regulator(encoding)):
        summed += _protein_distance(encoding, first[row], second[row], alignment)
    genes = max(first[HEADER, PROTEINS], second[HEADER, PROTEINS]) + 2.0
    if summed / genes <= bound:
        summed += _align(encoding, first, second, math.inf, bound * genes - summed, alignment)
    return summed / genes


@helper
def _random_gene(bounds: tuple[float, float], whole: bool, stream: Record) -> float:
    return float(below(stream, bounds[1] + 1)) if whole else between(stream, bounds[0], bounds[1])


@kernel
def _changed(
    mutation: Mutation, value: float, bounds: tuple[float, float], whole: bool, stream: Record
) -> float:
    """A gene nudged within its bounds, or drawn afresh."""
    low, high = bounds
    if uniform(stream) >= mutation.small_step_share:
        return _random_gene(bounds, whole, stream)
    step = normal(stream) * mutation.small_step * (high - low)
    return clip(value + (math.copysign(math.ceil(abs(step)), step) if whole else step), low, high)


@helper
def _modify(encoding: Encoding, mutation: Mutation, genome: Array, stream: Record) -> None:
    header, tag_bounds = genome[HEADER], (0.0, encoding.tag_range)
    chance = mutation.genes_changed / (header[PROTEINS] + 2.0)
    for row in range(FIRST_PROTEIN, _end(genome)):
        if uniform(stream) < chance:
            tag = below(stream, 3)
            genome[row, tag] = _changed(mutation, genome[row, tag], tag_bounds, encoding.integer_tags, stream)
    for gene, bounds in ((BETA, encoding.beta_range), (DELTA, encoding.delta_range)):
        if uniform(stream) < chance:
            header[gene] = _changed(mutation, header[gene], bounds, np.bool_(False), stream)


@kernel
def mutate(encoding: Encoding, mutation: Mutation, genome: Array, stream: Record) -> None:
    """Add a regulator, delete one, or modify some genes. A full genome is modified, not added to."""
    choice, end, first = uniform(stream), _end(genome), _first_regulator(encoding)
    if choice < mutation.delete:
        if end > first:
            for row in range(first + below(stream, end - first), end - 1):
                _copy_row(genome[row + 1], genome[row])
            genome[end - 1, :] = 0.0
            genome[HEADER, PROTEINS] -= 1
    elif choice < mutation.delete + mutation.add and end < len(genome):
        for tag in range(3):
            genome[end, tag] = _random_gene((0.0, encoding.tag_range), encoding.integer_tags, stream)
        genome[HEADER, PROTEINS] += 1
    else:
        _modify(encoding, mutation, genome, stream)


@helper
def cross(
    encoding: Encoding,
    parents: tuple[Array, Array],
    limit: float,
    child: Array,
    alignment: Alignment,
    stream: Record,
) -> None:
    """Each gene and each aligned pair comes from either parent; unaligned regulators all come from one."""
    first, second = parents if uniform(stream) < 0.5 else (parents[1], parents[0])
    _align(encoding, first, second, limit, math.inf, alignment)
    copy_genome(first, child)
    for gene in (BETA, DELTA):
        if uniform(stream) < 0.5:
            child[HEADER, gene] = second[HEADER, gene]
    for row in range(FIRST_PROTEIN, _end(first)):
        partner = row if row < _first_regulator(encoding) else alignment.partner[row]
        if partner != UNPAIRED and uniform(stream) < 0.5:
            _copy_row(second[partner], child[row])
