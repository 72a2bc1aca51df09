"""The engine for problems whose scores run without the GIL."""

import time
from functools import partial
from threading import Event

from ...core import Array
from ...core.rollout import Outcomes
from ...core.simd import WIDTH
from ..problems.base import Problem, ProblemRollout
from ..workers import LEAST_SECONDS_PER_THREAD, Workers
from .base import CHUNK_SECONDS, MAX_CHUNKS_PER_THREAD, NO_SEEDS, Engine, Match


class ProblemThreads(Engine):
    def __init__(self, match: Match, workers: Workers) -> None:
        self._task, self._workers = match.task, workers
        assert isinstance(match.task, Problem)
        self._new_rollout = partial(ProblemRollout, match.task, match.family)
        self._rollouts = [self._new_rollout()]
        self._seconds_per_episode = CHUNK_SECONDS / 100

    def compile(self, genomes: Array) -> None:
        self._add_rollouts(min(self._workers.count, 4))
        for rollout in self._rollouts:
            rollout.play(genomes, NO_SEEDS)

    def play(self, genomes: Array, seeds: Array, outcomes: Outcomes, stop: Event) -> None:
        shape, episodes = outcomes.returns.shape, outcomes.returns.size
        expected = episodes * self._seconds_per_episode
        # A few quick episodes take no longer than one, side by side in a vector.
        least_chunk = WIDTH
        if self._seconds_per_episode > LEAST_SECONDS_PER_THREAD:
            least_chunk = max(1, min(self._task.least_batch, episodes // self._workers.count))
        most_chunks = max(1, min(max(shape), episodes // least_chunk))
        threads = min(self._workers.threads_for(expected), most_chunks)
        chunks_each = (
            min(int(expected / threads / CHUNK_SECONDS), MAX_CHUNKS_PER_THREAD) if threads > 1 else 1
        )
        count = min(threads * max(1, chunks_each), most_chunks)
        # Strides, because neighbours in a population are alike, and so are their episodes' lengths.
        strides = [slice(start, None, count) for start in range(count)]
        chunks = iter(
            [(part, slice(None)) if shape[0] >= shape[1] else (slice(None), part) for part in strides]
        )
        busy = []

        def work(thread: int) -> None:
            began = time.perf_counter()
            for chunk in chunks:
                played = self._rollouts[thread].play(genomes[chunk[0]], seeds[chunk[1]], stop)
                outcomes.returns[chunk], outcomes.steps[chunk] = played
            busy.append(time.perf_counter() - began)

        self._add_rollouts(threads)
        self._workers.run(work, threads, stop)
        self._seconds_per_episode = sum(busy) / episodes

    def _add_rollouts(self, count: int) -> None:
        self._rollouts += [self._new_rollout() for _ in range(count - len(self._rollouts))]
