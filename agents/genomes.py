"""Genome spaces: what an optimiser searches. A population is an array with one genome per row."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ..core import Array, InputError

MAX_GENES = 2 * 10**6


class GenomeSpace:
    """Vectors of `size` real numbers, optionally bounded.

    A family whose genomes have more structure subclasses this; `size` and the bounds then describe the
    vectors that `from_vectors` turns into genomes, so that vector optimisers can search it too.
    """

    def __init__(
        self, size: int, low: ArrayLike = -np.inf, high: ArrayLike = np.inf, start: ArrayLike | None = None
    ) -> None:
        """Search begins at `start`: by default the middle of finite bounds, else as near 0 as they allow."""
        if not 0 <= size <= MAX_GENES:
            raise InputError(f"a genome can have at most {MAX_GENES:,} numbers, not {size:,}")
        self.size = size
        self.low, self.high = self._per_gene("low", low), self._per_gene("high", high)
        if not (self.low < self.high).all():
            raise InputError("every low bound must be below its high bound")
        finite = np.isfinite(self.low) & np.isfinite(self.high)
        middle = np.clip(np.zeros(size), self.low, self.high)
        middle[finite] = (self.low[finite] + self.high[finite]) / 2
        self.start = middle if start is None else self._per_gene("start", start)
        if not (np.isfinite(self.start) & (self.low <= self.start) & (self.start <= self.high)).all():
            raise InputError("start must be finite and within the bounds")

    @property
    def shape(self) -> tuple[int, ...]:
        """The shape of one genome."""
        return (self.size,)

    def from_vectors(self, vectors: Array) -> Array:
        return vectors

    def program_keys(self, genomes: Array) -> list[int] | None:
        """For spaces in which many genomes are one program: a 64-bit hash of what each genome does.

        A run plays each program only once on the same episodes.
        """
        return None

    def to_json(self, genome: Array) -> Any:
        return genome.tolist()

    def from_json(self, stored: Any) -> Array:
        genome = finite_numbers(stored)
        self.check(genome[None])
        return genome

    def check(self, genomes: Array) -> None:
        """Refuse a population that kernels, which check no bounds, must not see."""
        if genomes.shape[1:] != self.shape:
            raise InputError(f"expected genomes of shape {self.shape}, got {genomes.shape[1:]}")

    def _per_gene(self, name: str, values: ArrayLike) -> Array:
        if np.shape(values) not in ((), (self.size,)):
            raise InputError(f"{name} must be one number or {self.size}, not of shape {np.shape(values)}")
        return np.full(self.size, values, np.float64)


def finite_numbers(stored: Any) -> Array:
    array = np.asarray(stored)
    if array.dtype.kind not in "iuf" or not np.isfinite(array).all():
        raise InputError("the genome must hold finite numbers only")
    return array.astype(np.float64)


def read_only(genomes: Array) -> Array:
    """A contiguous, read-only float64 view, so that a kernel over genomes compiles for one type only."""
    view = np.ascontiguousarray(genomes, np.float64).view()
    view.flags.writeable = False
    return view
