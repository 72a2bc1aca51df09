"""The engine for host tasks and problems that hold the GIL."""

import time
from collections import deque
from threading import Event

from ...core import Array
from ...core.rollout import Outcomes
from ..workers import Workers
from .base import CHUNK_SECONDS, NO_SEEDS, Engine, Match, grid
from .host_pool import HostPool, Order

LEAST_SECONDS_FOR_PROCESSES = 2e-3


class Processes(Engine):
    """This process plays until the workers are ready, and then only deals."""

    def __init__(self, match: Match, workers: Workers) -> None:
        task, family, description = match
        self._agent, self._workers, self._count = (family, description), workers, workers.count
        self._pool = workers.keep(task, lambda: HostPool(task, workers.count))
        self._rollout = self._pool.rollout(family, description)
        self._seconds_per_episode = CHUNK_SECONDS

    def compile(self, genomes: Array) -> None:
        self._rollout.play(genomes, NO_SEEDS)

    def play(self, genomes: Array, seeds: Array, outcomes: Outcomes, stop: Event) -> None:
        if self._count == 1:
            outcomes.returns[:], outcomes.steps[:] = self._rollout.play(genomes, seeds, stop)
            return
        episodes, order = outcomes.returns.size, Order(self._agent, genomes, seeds)
        is_worth_sharing = episodes > 1 and episodes * self._seconds_per_episode > LEAST_SECONDS_FOR_PROCESSES
        worker_count = self._pool.count_useful_workers()
        size = min(int(CHUNK_SECONDS / self._seconds_per_episode), episodes // (2 * worker_count))
        waiting, busy, alone = deque(grid(outcomes, size)), 0.0, 0.0
        while waiting:
            began = time.perf_counter()
            if is_worth_sharing and self._pool.has_workers(order, alone):
                for chunk, played in self._pool.play(order, waiting, stop):
                    outcomes.returns[chunk], outcomes.steps[chunk] = played
                busy += (
                    shared := (time.perf_counter() - began) * min(self._pool.count_useful_workers(), episodes)
                )
                self._workers.seconds_elsewhere += shared
                alone = 0.0
            else:
                rows, columns = chunk = waiting.popleft()
                cpu_start = time.thread_time()
                played = self._rollout.play(genomes[rows], seeds[columns], stop)
                outcomes.returns[chunk], outcomes.steps[chunk] = played
                self._pool.cpu_seconds_alone += time.thread_time() - cpu_start
                busy += (alone := time.perf_counter() - began)
        self._seconds_per_episode = busy / episodes
