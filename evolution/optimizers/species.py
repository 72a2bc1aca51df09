"""Bookkeeping of species, for NEAT and GRNEAT: who belongs where, and how many children each gets."""

from typing import NamedTuple

import numpy as np

from ...core import Array


class Families(NamedTuple):
    """The surviving species. Species k is `members[starts[k] : starts[k + 1]]`, fittest first."""

    members: Array
    starts: Array
    quotas: Array
    leaders: Array


def gather_species(species: Array, ranking: Array, fitness: Array) -> tuple[Array, Array, Array]:
    """The `members` and `starts` of `Families`, and each species' mean fitness above the worst of all.

    `species` numbers the surviving species from 0, and is negative for a genome in none of them.
    """
    ranking = ranking[species[ranking] >= 0]
    members, sizes = ranking[np.argsort(species[ranking], kind="stable")], np.bincount(species[ranking])
    starts = np.concatenate([[0], np.cumsum(sizes)])
    finite = fitness[np.isfinite(fitness)]
    advantage = np.maximum(fitness[members] - (finite.min() if len(finite) else 0.0), 0.0)
    return members, starts, np.add.reduceat(advantage, starts[:-1]) / sizes


def surviving_species(sizes: Array, min_size: int, protected: int | None) -> Array:
    """A mask of the species that are large enough, or else of the largest."""
    survives = sizes >= min_size
    if protected is not None:
        survives[protected] = True
    if not survives.any():
        survives[sizes.argmax()] = True
    return survives


def adapt_thresholds(thresholds: Array, sizes: Array, step: float, limits: tuple[float, float]) -> Array:
    """Species smaller than the average widen, and the others narrow."""
    return np.clip(thresholds + np.where(sizes < sizes.sum() // len(sizes), step, -step), *limits)


def offspring_quotas(mean_advantage: Array, population: int) -> Array:
    """Share the places by each species' mean fitness above the worst, plus 1. Each keeps its elite."""
    weights = mean_advantage + 1.0
    quotas = np.maximum(1, np.floor(population * (weights / weights.sum()))).astype(np.int64)
    while quotas.sum() > population:
        quotas[quotas.argmax()] -= 1
    return quotas


def exact_quotas(mean_advantage: Array, population: int) -> Array:
    """Share all places in proportion to that advantage, whatever its scale. The first gets one at least."""
    usable = 0 < mean_advantage.sum() < np.inf
    ends = np.cumsum(mean_advantage if usable else np.ones(len(mean_advantage)))
    return np.diff(1 + np.round((population - 1) * (ends / ends[-1])).astype(np.int64), prepend=0)
