"""The threads, the device and the other resources of a run."""

import time
from collections.abc import Callable
from functools import partial
from threading import Event
from typing import Any, Self

import numpy as np

from ..core import Array, InputError
from ..core.deferred import DeferredArray
from .cluster import CLUSTER
from .devices import DEVICE, count_available_cores
from .interrupts import SHARED_STOP
from .thread_pool import Job, ThreadPool

MAX_WORKERS = 1024
MAX_THREADS_PER_CORE = 2
LEAST_SECONDS_PER_THREAD = 3e-4
"""Handing a thread less than this costs more than it saves."""


def count_workers(workers: int | None) -> int:
    """The given number, or every core that this process may use."""
    if workers is None:
        return count_available_cores()
    if not 1 <= workers <= MAX_WORKERS:
        raise InputError(f"workers must be from 1 to {MAX_WORKERS}, not {workers}")
    return workers


class Workers:
    """The calling thread, a pool for the others, and the choices of `on_cluster` and `use_device`."""

    def __init__(self, count: int | None = None) -> None:
        self.count, self.cluster, self.device = count_workers(count), CLUSTER.get(), DEVICE.get()
        self.seconds_elsewhere = 0.0
        """The process time that other processes have spent playing."""
        self.budget_fraction = 1.0
        """How much of its budget the run has spent, from which a backend predicts its own total time."""
        self.cpu_seconds_budget: float | None = None
        self.compute_array: Callable[[DeferredArray], Array] = np.asarray
        """A backend that uses a GPU replaces it."""
        self.is_closing = False
        self._clock = time.thread_time if SHARED_STOP.get() else time.process_time
        self._max_threads = (
            min(self.count, MAX_THREADS_PER_CORE * count_available_cores()) if self.count > 2 else self.count
        )
        self._pool = ThreadPool(self._max_threads - 1) if self.count > 1 else None
        self._held_job: Job | None = None
        self._kept: list[tuple[object, Any]] = []

    @property
    def pool(self) -> ThreadPool:
        assert self._pool, "one worker has no pool"
        return self._pool

    def process_time(self) -> float:
        """This run's, with what other processes have spent for it."""
        return self._clock() + self.seconds_elsewhere

    def keep[Kept](self, key: object, open_it: Callable[[], Kept]) -> Kept:
        """What `open_it` gives, made once for each key and closed with these workers."""
        for known, kept in self._kept:
            if known == key:
                return kept
        self._kept.append((key, kept := open_it()))
        return kept

    def threads_for(self, seconds: float) -> int:
        """How many threads this much work is worth."""
        return max(1, min(self._max_threads, int(seconds / LEAST_SECONDS_PER_THREAD)))

    def run(self, work: Callable[[int], None], threads: int, cancel: Event) -> None:
        """Call `work(0)` here, and `work(thread)` on each other thread that is free before it returns.

        So `work` must take its items from a queue that the calls share. A failure sets `cancel`.
        """
        jobs = [Job(partial(work, thread)) for thread in range(1, threads)]
        self.release_held_job(jobs)
        if not jobs:
            return work(0)
        try:
            work(0)
            self._join(jobs)
            if error := next((job.error for job in jobs if job.error), None):
                raise error
        except BaseException:
            cancel.set()
            self._join(jobs)
            raise
        return None

    def _join(self, jobs: list[Job]) -> None:
        jobs[:] = [job for job in jobs if not self.pool.cancel(job)]
        self.pool.wait(lambda: all(job.is_done for job in jobs))

    def hold_job(self, job: Job) -> None:
        """Queue the job behind the next parallel work, so that it runs while one thread would work alone."""
        self.release_held_job([])
        self._held_job = job

    def release_held_job(self, earlier_jobs: list[Job]) -> None:
        held, self._held_job = self._held_job, None
        if jobs := [*earlier_jobs, held] if held else earlier_jobs:
            self.pool.submit(jobs)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.is_closing = True
        if self._pool:
            self._pool.close()
        while self._kept:
            self._kept.pop()[1].close()
