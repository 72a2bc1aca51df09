"""The engine that plays each episode in one thread of a GPU."""

import math
import time
from collections import deque
from collections.abc import Sequence
from contextlib import suppress
from functools import partial
from threading import Event
from typing import Any

import numpy as np

from ...core import Array, InputError, Rollout
from ...core.compiler.bindings import Binding, UnsupportedError
from ...core.compiler.cache import make_cache_name
from ...core.compiler.entry import MAX_SMALL_STATE_BYTES
from ...core.deferred import DeferredArray, RowKernel, get_input_binding
from ...core.gpu import driver
from ...core.gpu.driver import DeviceError, DeviceMemoryError
from ...core.gpu.stream import DeviceArray, Stream
from ...core.rollout import Outcomes
from ...core.signature import MismatchError
from ...core.specialization import QUEUE_BINDINGS
from ..cluster_worker import edition
from ..interrupts import AnyEvent
from ..workers import Workers
from .base import NO_SEEDS, Chunk, Engine, Match, grid
from .compile_jobs import CompileJob, get_job
from .specializer import Specializer

MAX_EPISODES_PER_LAUNCH = 2**22
MAX_UPLOAD_BYTES = 2**28
"""Of the genomes in one launch."""
MEMORY_FRACTION = 0.5
"""Of the GPU's free memory, for the episodes' state."""
POLL_MASK = 15
"""An episode with little state reads the stop flag every 16 steps, and any other at each step."""
MIN_DEFERRED_ELEMENTS = 2**14
"""A smaller matrix is quicker to compute on the host."""


class Cuda(Engine):
    """`compile` must succeed before `play`."""

    accepts_deferred = True

    def __init__(self, match: Match, workers: Workers, fallback: Engine) -> None:
        """`fallback` replays a batch in which a kernel raised an exception, to raise it in Python."""
        self._match, self._workers, self._fallback, self._gpu = match, workers, fallback, driver.get_gpu()
        self._rollout = Rollout(match.task, match.family.controller(match.description))
        self._streams: dict[int, Stream] = {}
        self._row_jobs: dict[RowKernel, CompileJob] = {}
        self._function: Any = None
        self._seconds_per_decode = 0.0
        self._max_episodes = MAX_EPISODES_PER_LAUNCH
        workers.keep(self, lambda: self)

    def prepare(self, genomes: Array) -> CompileJob:
        """The job that compiles the rollout. Raises `UnsupportedError` if there can be none."""
        genome = np.asarray(genomes[:1])[0]
        self._specializer = Specializer(self._match, self._rollout, genome, self._gpu.target, None)
        return self._specializer.job

    def compile(self, genomes: Array) -> None:
        if self._function:
            return
        try:
            (job := self.prepare(genomes)).start()
            self._rollout.play(genomes, NO_SEEDS)
            job.wait()
            if job.failure:
                raise UnsupportedError(job.failure)
        except UnsupportedError as error:
            raise InputError(f"the device cuda does not support {self._match.title}: {error}") from None
        self.load()

    def compile_deferred(self, examples: Sequence[DeferredArray]) -> None:
        for job in [self._get_row_job(example) for example in examples]:
            job.wait()
            if job.module:
                self._load_function(job)

    def load(self) -> None:
        job = self._specializer.job
        assert job.module
        self._module, self._function = job.module, self._load_function(job)
        if self._module.workspace_size:
            fitting = int(MEMORY_FRACTION * self._gpu.get_free_bytes()) // self._module.workspace_size
            self._max_episodes = max(1, min(fitting, MAX_EPISODES_PER_LAUNCH))

    def _load_function(self, job: CompileJob) -> Any:
        self._gpu.bind_thread()
        return job.load(lambda module: self._gpu.load_function(module.code))

    def play(self, genomes: Array, seeds: Array, outcomes: Outcomes, stop: Event) -> None:
        self._workers.compute_array = self._compute_array
        try:
            self._play(genomes, seeds, outcomes, stop)
        except MismatchError:
            self._fallback.play(genomes, seeds, outcomes, stop)
        else:
            if not self._specializer.verify(genomes, seeds, outcomes, stop):
                raise DeviceError(f"{self._match.title} differs on the GPU: {self._specializer.job.failure}")

    def _play(self, genomes: Array, seeds: Array, outcomes: Outcomes, stop: Event) -> None:
        """Each thread decodes, uploads and launches its chunks on a stream of its own."""
        is_resident = isinstance(genomes, DeferredArray) and self._specializer.signature.is_program_genomes
        is_resident = is_resident and self._get_row_job(genomes).module is not None
        host_seconds = 0.0 if is_resident else len(genomes) * self._seconds_per_decode
        # Each stream has its own workspace, and an episode that needs one is far slower than its decoding.
        thread_count = 1 if self._module.workspace_size else self._workers.threads_for(host_seconds)
        max_rows = min(
            math.ceil(len(genomes) / thread_count),
            MAX_UPLOAD_BYTES // (8 * max(1, math.prod(genomes.shape[1:]))),
        )
        chunks = deque(grid(outcomes, min(self._max_episodes, max(1, max_rows) * len(seeds))))
        decode_seconds, cancel = [], AnyEvent(stop)

        def play_chunk(stream: Stream, chunk: Chunk) -> None:
            rows, columns = chunk
            stream.begin()
            began = time.perf_counter()
            program = self._upload_program(stream, genomes[rows], is_resident)
            decode_seconds.append(time.perf_counter() - began)
            self._launch(
                stream, program, seeds[columns], Outcomes(*(each[chunk] for each in outcomes)), cancel
            )

        def work(thread: int) -> None:
            while chunk := _pop_next(chunks):
                try:
                    play_chunk(self._get_stream(thread), chunk)
                except DeviceMemoryError:
                    if (size := outcomes.returns[chunk].size) == 1:
                        raise
                    self._max_episodes = min(self._max_episodes, size // 2)
                    chunks.extendleft(_split_chunk(chunk, outcomes))

        self._workers.run(work, thread_count, cancel)
        if not is_resident:
            self._seconds_per_decode = sum(decode_seconds) / len(genomes)

    def _get_stream(self, thread: int) -> Stream:
        if thread not in self._streams:
            self._streams[thread] = Stream(self._gpu)
        return self._streams[thread]

    def _upload_program(self, stream: Stream, genomes: Any, is_resident: bool) -> list[tuple[Binding, Any]]:
        """The run-time leaves of the task's constants and of the program, with their arrays on the device."""
        signature = self._specializer.signature
        if is_resident:
            population = self._launch_rows(stream, genomes)
            leaves = [
                (binding, population if binding is Binding.ARRAY else leaf)
                for binding, leaf in signature.example_leaves
            ]
        else:
            leaves = signature.get_program_leaves(self._rollout.controller.decode(np.asarray(genomes)))
        uploaded = []
        for index, (binding, leaf) in enumerate(signature.task_leaves + leaves):
            is_array, is_constant = isinstance(leaf, np.ndarray), index < len(signature.task_leaves)
            uploaded.append((binding, stream.upload(index, leaf, is_constant) if is_array else leaf))
        return uploaded

    def _launch(
        self, stream: Stream, leaves: list[tuple[Binding, Any]], seeds: Array, outcomes: Outcomes, stop: Event
    ) -> None:
        """`outcomes` are contiguous: a chunk is whole rows, or part of one."""
        results = [stream.allocate(name, outcomes.returns.shape, 8) for name in Outcomes._fields]
        queue = (
            stream.upload("seeds", np.array(seeds, np.uint64)),
            self._match.task.max_episode_steps,
            DeviceArray(0, ()),
            *results,
        )
        tail = stream.stop_address, POLL_MASK if self._module.state_size <= MAX_SMALL_STATE_BYTES else 0
        leaves += [*zip(QUEUE_BINDINGS, queue, strict=True), *((Binding.SCALAR, value) for value in tail)]
        stream.launch(self._function, self._module, outcomes.returns.size, leaves)
        if not stream.wait(stop):
            raise MismatchError
        for source, destination in zip(results, outcomes, strict=True):
            stream.download(source, destination)

    def _get_row_job(self, array: DeferredArray) -> CompileJob:
        """The host computes the array until this job has ended."""
        if array.kernel not in self._row_jobs:
            examples = tuple(
                np.zeros((1,) * each.ndim, each.dtype) if isinstance(each, np.ndarray) else each
                for each in array.inputs
            )
            target, row_kernel = self._gpu.target, array.kernel
            name = make_cache_name("rows", row_kernel.compute_element, target, edition(), typed=examples)
            job = self._row_jobs[row_kernel] = get_job(
                name, target, partial(RowKernel.compile, row_kernel, examples, target)
            )
            job.start()
        return self._row_jobs[array.kernel]

    def _launch_rows(self, stream: Stream, array: DeferredArray) -> DeviceArray:
        job, leaves = self._get_row_job(array), []
        assert job.module
        for index, value in enumerate(array.inputs):
            is_array = isinstance(value, np.ndarray)
            uploaded = (
                stream.upload((array.kernel, index), value, not value.flags.writeable) if is_array else value
            )
            leaves.append((get_input_binding(value), uploaded))
        output = stream.allocate(array.kernel, array.shape, 8)
        leaves += [(Binding.SCALAR, array.rows.start), (Binding.ARRAY, output)]
        stream.launch(self._load_function(job), job.module, math.prod(array.shape), leaves)
        return output

    def _compute_array(self, array: DeferredArray) -> Array:
        if math.prod(array.shape) < MIN_DEFERRED_ELEMENTS or not self._get_row_job(array).module:
            return np.asarray(array)
        (stream := self._get_stream(0)).begin()
        try:
            output, result = self._launch_rows(stream, array), np.empty(array.shape)
        except DeviceMemoryError:
            return np.asarray(array)
        stream.wait(Event())
        stream.download(output, result)
        return result

    def close(self) -> None:
        while self._streams:
            self._streams.popitem()[1].close()


def _pop_next(chunks: deque[Chunk]) -> Chunk | None:
    with suppress(IndexError):
        return chunks.popleft()
    return None


def _split_chunk(chunk: Chunk, outcomes: Outcomes) -> list[Chunk]:
    rows, columns = (range(size)[part] for size, part in zip(outcomes.returns.shape, chunk, strict=True))
    if len(rows) > 1:
        middle = rows[len(rows) // 2]
        return [(slice(rows.start, middle), chunk[1]), (slice(middle, rows.stop), chunk[1])]
    middle = columns[len(columns) // 2]
    return [(chunk[0], slice(columns.start, middle)), (chunk[0], slice(middle, columns.stop))]
