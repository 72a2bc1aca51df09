"""The engine behind the device `auto`: it sends each batch to the CPU or the GPU, whichever was faster."""

import math
import time
import warnings
from threading import Event

import numpy as np

from ...core import Array, InputError
from ...core.compiler.bindings import UnsupportedError
from ...core.gpu.driver import DeviceError
from ...core.rollout import Outcomes, Stopped
from ..interrupts import DeadlineEvent
from ..workers import Workers
from .base import Engine, Match
from .compile_jobs import CompileJob
from .cuda import Cuda

MIN_EPISODES = 256
"""A GPU thread is far slower than a core, so a smaller batch is never faster there."""
MIN_SECONDS_TO_PREDICT, MIN_REMAINING_SECONDS = 0.25, 5.0
"""Of wall time. Starting CUDA takes about a second, and compiling several."""
TRIAL_FRACTION = 0.02
"""Of the time, for measuring the slower device again, since episodes lengthen as a run goes on."""
TIMEOUT_FACTOR, TIMEOUT_MARGIN_SECONDS = 4.0, 1.0
"""A trial on the GPU is abandoned once it has taken this much longer than the CPU's last batch."""


class Fastest(Engine):
    accepts_deferred = True

    def __init__(self, match: Match, workers: Workers, cpu: Engine) -> None:
        self._match, self._workers, self._cpu = match, workers, cpu
        self._gpu: tuple[Cuda, CompileJob] | None = None
        self._is_gpu_possible, self._is_gpu_loaded = True, False
        self._seconds_per_step = {"cpu": math.inf, "gpu": math.inf}
        self._elapsed = self._last_seconds = self._next_trial = 0.0

    def compile(self, genomes: Array) -> None:
        self._cpu.compile(genomes)

    def play(self, genomes: Array, seeds: Array, outcomes: Outcomes, stop: Event) -> None:
        gpu = self._poll_gpu(genomes) if outcomes.returns.size >= MIN_EPISODES else None
        is_gpu_faster = self._seconds_per_step["gpu"] < self._seconds_per_step["cpu"]
        is_trial = gpu is not None and self._elapsed >= self._next_trial
        began, device = time.perf_counter(), "cpu"
        if gpu and is_gpu_faster != is_trial:
            timeout = TIMEOUT_FACTOR * self._last_seconds + TIMEOUT_MARGIN_SECONDS if is_trial else math.inf
            device = "gpu" if self._try_gpu(gpu, genomes, seeds, outcomes, stop, timeout) else "cpu"
        started = began
        if device == "cpu":
            self._workers.compute_array, started = np.asarray, time.perf_counter()
            self._cpu.play(genomes, seeds, outcomes, stop)
        ended = time.perf_counter()
        self._last_seconds, self._elapsed = ended - started, self._elapsed + ended - began
        is_first = self._seconds_per_step[device] == math.inf
        self._seconds_per_step[device] = self._last_seconds / max(1, outcomes.steps.sum())
        # The GPU's first batch includes allocation, so its second trial follows at once.
        if is_trial and not (is_first and device == "gpu"):
            self._next_trial = self._elapsed + (ended - began) / TRIAL_FRACTION

    def _try_gpu(
        self, gpu: Cuda, genomes: Array, seeds: Array, outcomes: Outcomes, stop: Event, timeout: float
    ) -> bool:
        try:
            gpu.play(genomes, seeds, outcomes, DeadlineEvent(stop, timeout))
        except Stopped:
            if stop.is_set():
                raise
            return False
        except DeviceError as error:
            self._disable_gpu(error)
            return False
        return True

    def _disable_gpu(self, error: DeviceError) -> None:
        self._is_gpu_possible = False
        warnings.warn(f"the GPU failed, so the run continues on the CPU: {error}", stacklevel=1)

    def _poll_gpu(self, genomes: Array) -> Cuda | None:
        """The GPU's engine if its module is ready. Starts the compiler if the run is long enough."""
        if not self._is_gpu_possible:
            return None
        try:
            if not self._gpu:
                remaining = self._elapsed * (1.0 / self._workers.budget_fraction - 1.0)
                if (
                    self._elapsed < MIN_SECONDS_TO_PREDICT
                    or self._elapsed + remaining < MIN_REMAINING_SECONDS
                ):
                    return None
                engine = Cuda(self._match, self._workers, self._cpu)
                self._gpu = engine, engine.prepare(genomes)
                self._gpu[1].start()
            engine, job = self._gpu
            self._is_gpu_possible = not job.failure
            if job.module and not self._is_gpu_loaded:
                engine.load()
                self._is_gpu_loaded = True
        except InputError, UnsupportedError:
            self._is_gpu_possible = False
        except DeviceError as error:
            self._disable_gpu(error)
        return self._gpu[0] if self._gpu and self._is_gpu_possible and self._is_gpu_loaded else None
