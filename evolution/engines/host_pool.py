"""The worker processes that play a host task. They start once there is enough work, and change no result."""

import pickle
import warnings
from collections import Counter, deque
from collections.abc import Iterator
from functools import cached_property, lru_cache
from queue import Empty, SimpleQueue
from threading import Event
from typing import Any, NamedTuple

import cloudpickle

from ...agents import Family
from ...core import Array, Description, HostTask, Task
from ...core.host import EnvError
from ...core.rollout import SLICE_SECONDS, Outcomes, Stopped
from ..devices import count_available_cores
from ..problems.base import Problem, ProblemRollout
from ..processes import Answers, Process
from .base import Chunk
from .host_rollout import HostRollout

START_AFTER_SECONDS = 1.0
"""Starting a process costs more than this, so less work never pays for it."""
MAX_ATTEMPTS = 3


class Order(NamedTuple):
    """What a chunk indexes, and who plays it."""

    agent: tuple[Family, Description]
    genomes: Array
    seeds: Array


class HostPool:
    """One env in this process, and the workers. A worker that dies is replaced, and its chunk replayed."""

    def __init__(self, task: Task, size: int) -> None:
        self._task, self._size = task, size if size > 1 else 0
        self._env = task.make_env() if isinstance(task, HostTask) else None
        self._answers: Answers = SimpleQueue()
        self._starting: set[Process] = set()
        self._idle: list[Process] = []
        self._seconds_alone, self._core_count = 0.0, count_available_cores()
        self.cpu_seconds_alone = 0.0
        """The CPU time within the seconds that `has_workers` is told of."""

    def rollout(self, family: Family, description: Description) -> HostRollout | ProblemRollout:
        """What plays in this process."""
        if isinstance(self._task, Problem):
            return ProblemRollout(self._task, family)
        assert isinstance(self._task, HostTask) and self._env is not None
        return HostRollout(self._task, self._env, family, description)

    def has_workers(self, order: Order, seconds_alone: float) -> bool:
        """Whether any is ready. `seconds_alone` is the time that this process played since the last call."""
        self._seconds_alone += seconds_alone
        if self._seconds_alone > START_AFTER_SECONDS:
            self._start(
                order, min(self._size, self.count_useful_workers()) - len(self._starting) - len(self._idle)
            )
        while not self._answers.empty():
            self._settle(*self._answers.get())
        return bool(self._idle)

    def count_useful_workers(self) -> int:
        """More processes than cores help only an env that waits, as for a simulator."""
        waiting_factor = self._seconds_alone / max(self.cpu_seconds_alone, 1e-9)
        return max(1, min(self._size, max(2, round(self._core_count * max(1.0, waiting_factor)))))

    def play(self, order: Order, waiting: deque[Chunk], stop: Event) -> Iterator[tuple[Chunk, Outcomes]]:
        """Take chunks from `waiting` for as long as any worker is ready."""
        agent, busy, deaths = cloudpickle.dumps(order.agent), dict[Process, Chunk](), Counter[str]()
        try:
            while busy or (waiting and (self._idle or (deaths and self._starting))):
                while waiting and self._idle:
                    rows, columns = busy[self._idle[-1]] = waiting.popleft()
                    self._idle.pop().send(
                        self._pickled_task, agent, order.genomes[rows], order.seeds[columns]
                    )
                process, answer = self._next_answer(stop)
                if (chunk := busy.pop(process, None)) is None:
                    self._settle(process, answer)
                elif answer is None:
                    ending = process.obituary()
                    process.reap()
                    deaths[repr(chunk)] += 1
                    if deaths[repr(chunk)] == MAX_ATTEMPTS:
                        deaths_told = f"{ending}, {MAX_ATTEMPTS} times"
                        raise EnvError.of_deaths(self._task, order.seeds[chunk[1]], deaths_told)
                    waiting.appendleft(chunk)
                    self._start(order, 1)
                else:
                    self._idle.append(process)
                    if isinstance(answer, Exception):
                        raise answer
                    yield chunk, answer
        finally:
            for process in busy:
                process.reap()

    def _next_answer(self, stop: Event) -> tuple[Process, Any]:
        while not stop.is_set():
            try:
                return self._answers.get(timeout=SLICE_SECONDS)
            except Empty:
                continue
        raise Stopped

    @cached_property
    def _pickled_task(self) -> bytes:
        return cloudpickle.dumps(self._task)

    def _start(self, order: Order, count: int) -> None:
        """A worker's first order has no episodes, and just gets it ready."""
        if count <= 0:
            return
        try:
            first_order = (
                self._pickled_task,
                cloudpickle.dumps(order.agent),
                order.genomes[:1],
                order.seeds[:0],
            )
        except (pickle.PicklingError, TypeError, ValueError) as error:
            self._give_up(error)
            return
        for _ in range(count):
            self._starting.add(process := Process(play_order, self._answers))
            process.send(*first_order)

    def _settle(self, process: Process, answer: Any) -> None:
        """Take in what a worker without a chunk has said: that it is ready, cannot start, or has died."""
        if process in self._starting:
            self._starting.remove(process)
            if isinstance(answer, Outcomes):
                self._idle.append(process)
                return
            if answer is not None:
                self._give_up(answer)
            else:
                self._size -= 1  # so that a fault at start-up is not repeated without end
        elif process in self._idle:
            self._idle.remove(process)
        process.reap()

    def _give_up(self, cause: Exception) -> None:
        if self._size > 0:
            name = self._task.gymnasium_id()
            warnings.warn(f"{name} runs on one core, as no other process can build it: {cause}", stacklevel=1)
        self._size = 0

    def close(self) -> None:
        for process in (*self._starting, *self._idle):
            process.reap()
        if self._env is not None:
            self._env.close()


@lru_cache(maxsize=1)
def _open(pickled_task: bytes) -> HostPool:
    return HostPool(pickle.loads(pickled_task), 1)


@lru_cache(maxsize=4)
def _rollout(pickled_task: bytes, pickled_agent: bytes) -> HostRollout | ProblemRollout:
    return _open(pickled_task).rollout(*pickle.loads(pickled_agent))


def play_order(task: bytes, agent: bytes, genomes: Array, seeds: Array) -> Outcomes | Exception:
    """What a worker does."""
    try:
        return _rollout(task, agent).play(genomes, seeds)
    except EnvError as error:
        return error
    except Exception as error:  # The parent may have no class for it.
        return RuntimeError(f"{type(error).__name__}: {error}")
