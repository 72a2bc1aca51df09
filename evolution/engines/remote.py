"""The engine that sends chunks of episodes to a Dask cluster, and what plays them there."""

import math
import pickle
import threading
import time
from contextlib import ExitStack, closing
from threading import Event

import cloudpickle

from ...core import Array, InputError
from ...core.host import EnvError
from ...core.rollout import Outcomes, make_outcomes
from ..cluster import Cluster, WorkerDeathError
from ..cluster_worker import Cancelled
from ..workers import Workers
from .base import CHUNK_SECONDS, MAX_CHUNKS_PER_THREAD, NO_SEEDS, Engine, Match, grid
from .local import local_engine

LEAST_SECONDS_FOR_CLUSTER = 0.1
"""A few times what a trip to the cluster and back costs."""
CLUSTER_CHUNK_SECONDS = 0.25
KEPT_ON_A_DASK_THREAD = 4


class Remote(Engine):
    """Work that is quicker than the trip stays here."""

    def __init__(self, match: Match, workers: Workers, cluster: Cluster) -> None:
        self._task, self._workers, self._cluster = match.task, workers, cluster
        self._local = local_engine(match, workers)
        try:
            self._match = cloudpickle.dumps(match)
        except (pickle.PicklingError, TypeError, ValueError) as error:
            raise InputError(f"{self._task.gymnasium_id()} cannot be sent to a cluster: {error}") from None
        self._seconds_per_episode = LEAST_SECONDS_FOR_CLUSTER

    def compile(self, genomes: Array) -> None:
        self._local.compile(genomes)
        self._send([(genomes, NO_SEEDS)] * self._cluster.threads, Event())

    def play(self, genomes: Array, seeds: Array, outcomes: Outcomes, stop: Event) -> None:
        episodes = outcomes.returns.size
        expected = episodes * self._seconds_per_episode
        if episodes == 1 or expected < LEAST_SECONDS_FOR_CLUSTER:
            began, wall_start = self._workers.process_time(), time.perf_counter()
            self._local.play(genomes, seeds, outcomes, stop)
            # An env that waits for a simulator takes wall time but no process time.
            seconds = max(self._workers.process_time() - began, time.perf_counter() - wall_start)
        else:
            threads = max(1, min(self._cluster.threads, int(expected / CHUNK_SECONDS)))
            chunks_each = min(math.ceil(expected / threads / CLUSTER_CHUNK_SECONDS), MAX_CHUNKS_PER_THREAD)
            share = math.ceil(episodes / threads)
            chunks = grid(outcomes, max(math.ceil(share / chunks_each), min(share, self._task.least_batch)))
            answers = self._send([(genomes[rows], seeds[columns]) for rows, columns in chunks], stop)
            for index, (played, *_) in answers.items():
                outcomes.returns[chunks[index]], outcomes.steps[chunks[index]] = played
            self._workers.seconds_elsewhere += sum(cpu_seconds for _, cpu_seconds, _ in answers.values())
            seconds = sum(wall_seconds for *_, wall_seconds in answers.values())
        self._seconds_per_episode = seconds / episodes

    def _send(
        self, parts: list[tuple[Array, Array]], stop: Event
    ) -> dict[int, tuple[Outcomes, float, float]]:
        played, orders = {}, [(self._match, *part) for part in parts]
        with closing(self._cluster.answers(play_on_dask_thread, orders, stop)) as answers:
            for index, answer in answers:
                if isinstance(answer, WorkerDeathError):
                    raise EnvError.of_deaths(self._task, parts[index][1], str(answer))
                if isinstance(answer, Exception):
                    raise answer
                played[index] = answer
        return played


_dask_thread = threading.local()


def play_on_dask_thread(match: bytes, genomes: Array, seeds: Array) -> tuple[Outcomes, float, float]:
    """The outcomes, and their CPU time and wall time."""
    kept: dict[bytes, tuple[Engine, ExitStack]] = vars(_dask_thread).setdefault("kept", {})
    if match not in kept:
        if len(kept) == KEPT_ON_A_DASK_THREAD:
            kept.pop(next(iter(kept)))[1].close()
        stack = ExitStack()
        engine = local_engine(pickle.loads(match), stack.enter_context(Workers(1)))
        engine.compile(genomes[:1])
        kept[match] = engine, stack
    engine, _ = kept[match] = kept.pop(match)  # The first is then the one unused for longest.
    outcomes, began, wall_start = (
        make_outcomes(len(genomes), len(seeds)),
        time.thread_time(),
        time.perf_counter(),
    )
    if len(seeds):
        engine.play(genomes, seeds, outcomes, Cancelled())
    return outcomes, time.thread_time() - began, time.perf_counter() - wall_start
