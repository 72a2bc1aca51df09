"""The contract of an engine."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from threading import Event
from typing import NamedTuple

import numpy as np

from ...agents import Family
from ...core import Array, Description, Task
from ...core.deferred import DeferredArray
from ...core.rollout import Outcomes

CHUNK_SECONDS = 0.02
"""Work is cut this fine, so that threads end together, but no finer, since lanes idle at a chunk's end."""
MAX_CHUNKS_PER_THREAD = 8
NO_SEEDS = np.zeros(0, np.uint64)

Chunk = tuple[slice, slice]
"""Some of the genomes, and some of the seeds."""


class Match(NamedTuple):
    task: Task
    family: Family
    description: Description
    """That of the task that the genomes were made for."""

    @property
    def title(self) -> str:
        return f"{type(self.family).__name__} on {type(self.task).__name__}"


class Engine(ABC):
    accepts_deferred = False
    """Whether `play` takes a `DeferredArray` of genomes."""
    is_thread_safe = False
    """Whether it shares nothing with other engines."""

    @abstractmethod
    def compile(self, genomes: Array) -> None: ...

    def compile_deferred(self, examples: Sequence[DeferredArray]) -> None:  # noqa: B027 - only a GPU needs it
        """Get ready to compute arrays like these."""

    @abstractmethod
    def play(self, genomes: Array, seeds: Array, outcomes: Outcomes, stop: Event) -> None:
        """Store each outcome by its index, so that the split of the work changes nothing."""


def grid(outcomes: Outcomes, size: int) -> list[Chunk]:
    """Chunks of at most `size` episodes."""
    (genomes, seeds), size = outcomes.returns.shape, max(1, size)
    rows, columns = max(1, size // seeds), min(size, seeds)
    return [
        (slice(row, row + rows), slice(column, column + columns))
        for row in range(0, genomes, rows)
        for column in range(0, seeds, columns)
    ]
