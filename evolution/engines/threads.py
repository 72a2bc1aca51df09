"""The engine for compiled tasks on the CPU, whose rollouts run without the GIL."""

import math
import time
import warnings
from contextlib import suppress
from functools import cached_property
from itertools import pairwise
from threading import Event
from typing import Any

import numpy as np

from ...core import Array, Rollout
from ...core.compiler.bindings import UnsupportedError
from ...core.compiler.module import CpuFunction
from ...core.compiler.target import get_cpu_target
from ...core.rollout import EpisodeQueue, Outcomes, make_queue
from ...core.signature import MismatchError
from ...core.simd import WIDTH
from ...core.specialization import SpecializedRollout
from ..devices import count_available_cores
from ..interrupts import AnyEvent
from ..workers import LEAST_SECONDS_PER_THREAD, Workers
from .base import CHUNK_SECONDS, NO_SEEDS, Engine, Match
from .compile_jobs import get_mode
from .specializer import Specializer

SPECIALIZED_LANES = 16
MAX_SERIAL_DECODE_SECONDS, MAX_SERIAL_DECODE_FRACTION = 5e-4, 0.1
"""A population is split among the threads if decoding takes longer than both, the second of a thread's time.

Otherwise one queue is better: lanes idle at the end of each queue that a thread takes episodes from.
"""

# Thresholds for the process time that a run is predicted to spend in this engine.
MIN_SECONDS_TO_LOAD = 1.0
MIN_SECONDS_TO_COMPILE = 15.0
MIN_SECONDS_TO_COMPILE_ON_IDLE_CORE = 5.0
MIN_SECONDS_TO_PREDICT = 0.05


class Threads(Engine):
    """Starts on the generic kernels, and switches to a specialised module once one is ready."""

    accepts_deferred = is_thread_safe = True

    def __init__(self, match: Match, workers: Workers) -> None:
        self._match, self._task, self._workers, self._mode = match, match.task, workers, get_mode()
        self._has_cells = bool(match.task.describe().cells)
        self._controller = match.family.controller(match.description)
        self._generic = [Rollout(match.task, self._controller)]
        self._specialized: list[SpecializedRollout] = []
        self._specializer: Specializer | None = None
        self._is_specializable = self._mode != "never"
        self._seconds_per_episode, self._seconds_per_decode = CHUNK_SECONDS / 100, 0.0
        self._busy_seconds = 0.0

    def compile(self, genomes: Array) -> None:
        for rollout in self._get_generic_rollouts(min(self._workers.count, 4)):
            rollout.play(genomes, NO_SEEDS)
        # A budget of process time compares implementations, so it must not depend on what is cached.
        is_timed = (self._workers.cpu_seconds_budget or 0.0) >= MIN_SECONDS_TO_COMPILE
        if (is_timed or self._mode == "always") and (specializer := self._get_specializer(genomes)):
            specializer.job.wait()

    def play(self, genomes: Array, seeds: Array, outcomes: Outcomes, stop: Event) -> None:
        episode_count = outcomes.returns.size
        thread_count = self._choose_thread_count(episode_count)
        if specializer := self._poll_specializer(genomes, episode_count):
            # A kernel's exception is raised again by the generic kernels, with its type and message.
            with suppress(MismatchError):
                rollouts = self._get_specialized_rollouts(specializer, thread_count)
                self._play(rollouts, genomes, seeds, outcomes, stop)
                if specializer.verify(genomes, seeds, outcomes, stop):
                    return
                self._warn(specializer)
            self._specializer, self._is_specializable = None, False
        self._play(self._get_generic_rollouts(thread_count), genomes, seeds, outcomes, stop)

    def _choose_thread_count(self, episode_count: int) -> int:
        # A few quick episodes take no longer than one, side by side in a vector.
        min_episodes = SPECIALIZED_LANES if self._specialized else WIDTH
        if self._seconds_per_episode > LEAST_SECONDS_PER_THREAD:
            min_episodes = max(1, min(self._task.least_batch, episode_count // self._workers.count))
        worthwhile = self._workers.threads_for(episode_count * self._seconds_per_episode)
        return max(1, min(worthwhile, episode_count // min_episodes))

    def _count_parts(self, genome_count: int, episode_count: int, thread_count: int) -> int:
        if self._has_cells:  # The cells' controller can share the weights of a lone genome.
            return genome_count
        seconds = genome_count * self._seconds_per_decode
        thread_seconds = episode_count * self._seconds_per_episode / thread_count
        is_split = seconds > max(MAX_SERIAL_DECODE_SECONDS, MAX_SERIAL_DECODE_FRACTION * thread_seconds)
        min_count = thread_count if is_split else 1
        return min(genome_count, max(min_count, int(seconds / CHUNK_SECONDS)))

    def _play(
        self, rollouts: list[Any], genomes: Array, seeds: Array, outcomes: Outcomes, stop: Event
    ) -> None:
        """Each thread decodes a part of the population and plays it, and then joins the unfinished parts."""
        episode_count = outcomes.returns.size
        part_count = self._count_parts(len(genomes), episode_count, len(rollouts))
        max_live, decode = math.ceil(episode_count / len(rollouts)), self._generic[0].controller.decode
        parts = pairwise([len(genomes) * part // part_count for part in range(part_count + 1)])
        decoded: dict[int, tuple[Any, EpisodeQueue]] = {}
        decode_seconds, busy_seconds, cancel = [], [], AnyEvent(stop)

        def decode_part(thread: int, rows: slice) -> Any:
            began = time.perf_counter()
            queue = make_queue(self._task, seeds, Outcomes(outcomes.returns[rows], outcomes.steps[rows]))
            prepared = rollouts[thread].prepare(decode(np.asarray(genomes[rows])), queue)
            decoded[thread] = prepared, queue
            decode_seconds.append(time.perf_counter() - began)
            return prepared

        def work(thread: int) -> None:
            began = time.perf_counter()
            for start, end in parts:
                rollouts[thread].play_queue(decode_part(thread, slice(start, end)), max_live, cancel)
            for prepared, queue in list(decoded.values()):
                if not queue.is_drained():
                    rollouts[thread].play_queue(prepared, max_live, cancel)
            busy_seconds.append(time.perf_counter() - began)

        if part_count == 1:
            decode_part(0, slice(*next(parts)))
        self._workers.run(work, len(rollouts), cancel)
        self._seconds_per_decode = sum(decode_seconds) / len(genomes)
        self._seconds_per_episode = sum(busy_seconds) / episode_count
        self._busy_seconds += sum(busy_seconds)
        if self._specializer:
            self._specializer.job.generic_seconds += sum(busy_seconds)

    def _get_generic_rollouts(self, count: int) -> list[Rollout]:
        self._generic += [Rollout(self._task, self._controller) for _ in range(count - len(self._generic))]
        return self._generic[:count]

    def _get_specialized_rollouts(self, specializer: Specializer, count: int) -> list[SpecializedRollout]:
        job = specializer.job
        while len(self._specialized) < count:
            assert job.module
            self._specialized.append(
                SpecializedRollout(specializer.signature, job.module, job.load(CpuFunction))
            )
        return self._specialized[:count]

    def _get_specializer(self, genomes: Array) -> Specializer | None:
        if self._is_specializable and not self._specializer:
            lane_count, genome = 1 if self._has_cells else SPECIALIZED_LANES, np.asarray(genomes[:1])[0]
            try:
                self._specializer = Specializer(
                    self._match, self._generic[0], genome, get_cpu_target(), lane_count
                )
            except UnsupportedError:
                self._is_specializable = False
        return self._specializer

    def _poll_specializer(self, genomes: Array, episode_count: int) -> Specializer | None:
        """The specializer if its module is ready. Starts the compiler if the run will repay it."""
        if not self._is_specializable:
            return None
        if self._specializer and self._specializer.job.module:
            return self._specializer
        is_predictable = self._busy_seconds >= MIN_SECONDS_TO_PREDICT
        remaining = (
            self._busy_seconds * (1.0 / self._workers.budget_fraction - 1.0) if is_predictable else 0.0
        )
        remaining = max(remaining, episode_count * self._seconds_per_episode)
        is_forced = self._mode == "always"
        if not is_forced and self._busy_seconds + remaining < MIN_SECONDS_TO_LOAD:
            return None
        if not (specializer := self._get_specializer(genomes)):
            return None
        job = specializer.job
        if is_forced:
            job.wait()
        elif (
            job.generic_seconds >= MIN_SECONDS_TO_LOAD / 2
            and job.generic_seconds + remaining >= self._min_seconds_to_compile
        ):
            job.start()
        if job.failure:
            self._specializer, self._is_specializable = None, False
            if job.has_crashed:
                self._warn(specializer)
        return specializer if job.module else None

    @cached_property
    def _min_seconds_to_compile(self) -> float:
        has_idle_core = self._workers.count < count_available_cores()
        return MIN_SECONDS_TO_COMPILE_ON_IDLE_CORE if has_idle_core else MIN_SECONDS_TO_COMPILE

    def _warn(self, specializer: Specializer) -> None:
        cause = specializer.job.failure
        warnings.warn(f"{self._match.title} stays on the slower, generic kernels: {cause}", stacklevel=1)
