"""Fitness that has been paid for."""

from collections.abc import Callable, Mapping
from hashlib import blake2b
from itertools import islice

import numpy as np

from ..agents import GenomeSpace
from ..core import Array, InputError

MAX_PROGRAMS = 2**14
"""Past this many, the older half is forgotten."""


class Ledger:
    """Evaluates only what is new since the test last changed, which a run does by drawing new episodes.

    Programs are known by `GenomeSpace.program_keys`. Other genomes are known by their bytes, and only from
    one generation to the next, since they seldom come back.
    """

    def __init__(self, space: GenomeSpace) -> None:
        self._space = space
        self.holds_programs = type(space).program_keys is not GenomeSpace.program_keys
        self._known: dict[int, float] = {}

    def forget(self) -> None:
        self._known = {}

    def fitness(self, genomes: Array, evaluate: Callable[[Array], Array]) -> tuple[Array, int]:
        """Each genome's fitness, and how many were evaluated. If `evaluate` raises, nothing has changed."""
        keys = self._space.program_keys(genomes) or [_hash(genome) for genome in genomes]
        known = self._known
        new = {key: index for index, key in enumerate(keys) if key not in known}
        if new:
            chosen = genomes if len(new) == len(keys) else genomes.take(list(new.values()), axis=0)
            known.update(zip(new, evaluate(chosen).tolist(), strict=True))
        fitness = [known[key] for key in keys]
        if not self.holds_programs or len(known) > MAX_PROGRAMS:
            recent = islice(known.items(), max(0, len(known) - MAX_PROGRAMS // 2), None)
            self._known = dict(recent if self.holds_programs else ()) | dict(zip(keys, fitness, strict=True))
        return np.array(fitness), len(new)

    def state(self) -> dict[str, Array]:
        return {
            "known_keys": np.array(list(self._known), np.uint64),
            "known_fitness": np.array(list(self._known.values())),
        }

    def restore(self, state: Mapping[str, Array]) -> None:
        keys, fitness = state["known_keys"], state["known_fitness"]
        if (keys.dtype, fitness.dtype, keys.ndim, keys.shape) != (np.uint64, np.float64, 1, fitness.shape):
            raise InputError("the stored fitness does not fit its keys")
        self._known = dict(zip(keys.tolist(), fitness.tolist(), strict=True))


def _hash(genome: Array) -> int:
    return int.from_bytes(blake2b(genome, digest_size=8).digest())
