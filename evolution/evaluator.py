"""Playing genomes on episodes, wherever the run's workers are."""

from collections.abc import Sequence
from threading import Event

import numpy as np

from ..agents import Family
from ..core import Array, Description, InputError, Task
from ..core.deferred import DeferredArray
from ..core.rollout import Outcomes, make_outcomes
from .engines.base import Match
from .engines.local import local_engine, make_device_engine
from .engines.remote import Remote
from .workers import Workers

MAX_EPISODES_AT_ONCE = 10**8


class Evaluator:
    """Plays genomes of one family on one task, on as many cores as the work is worth."""

    def __init__(
        self,
        task: Task,
        family: Family,
        workers: Workers,
        description: Description | None = None,
        *,
        device_genomes: Array | None = None,
    ) -> None:
        """`description` is that of the task that the genomes were made for, if it is another.

        With `device_genomes`, examples of those to come, it uses `workers.device`, and otherwise the CPU.
        """
        match, cluster = Match(task, family, description or task.description), workers.cluster
        if cluster:
            self._engine = Remote(match, workers, cluster)
        elif device_genomes is None:
            self._engine = local_engine(match, workers)
        else:
            self._engine = make_device_engine(match, workers, device_genomes[:1])

    @property
    def is_thread_safe(self) -> bool:
        """Whether it can play on a pool thread, while another evaluator plays on the main one."""
        return self._engine.is_thread_safe

    def compile(self, genomes: Array, deferred_examples: Sequence[DeferredArray] = ()) -> None:
        """Get the kernels ready, before any clock starts."""
        self._engine.compile(genomes[:1])
        self._engine.compile_deferred(deferred_examples)

    def play(self, genomes: Array, seeds: Array, stop: Event | None = None) -> Outcomes:
        """Every genome on every seed. Raises `Stopped` if `stop` is set meanwhile.

        `genomes` may be a `DeferredArray`.
        """
        if (episodes := len(genomes) * len(seeds)) > MAX_EPISODES_AT_ONCE:
            raise InputError(f"{episodes:,} episodes at once are past the limit of {MAX_EPISODES_AT_ONCE:,}")
        outcomes = make_outcomes(len(genomes), len(seeds))
        if episodes:
            genomes = genomes if self._engine.accepts_deferred else np.asarray(genomes)
            self._engine.play(genomes, seeds, outcomes, stop or Event())
        return outcomes
