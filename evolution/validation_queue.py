"""Generations that are trained and await validation.

Training never reads a validation result, so it can run ahead while another thread validates. Generations are
validated in order, each with the inputs that it would have had at once, so no result changes.
"""

from collections import deque
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from threading import Event, Lock

from .interrupts import Overdue
from .thread_pool import Job
from .trainer import Candidate, Generation
from .validation import ValidationSummary, Validator
from .workers import Workers

MAX_BACKLOG = 8
"""With more generations than this to validate, validation no longer gives way."""
_END = object()


@dataclass
class TrainedGeneration:
    stats: Generation
    statistics: dict[str, float]
    """The trainer's own columns of the log."""
    training_steps: int
    """Of the whole run so far."""
    candidates: Iterable[Candidate]
    clocks: tuple[float, float]
    """Wall time and process time at the end of its training."""
    stop: Event
    summary: ValidationSummary | None = None


class _ValidationStop(Overdue):
    def __init__(self, stop: Event, workers: Workers) -> None:
        super().__init__(stop)
        self._workers = workers

    def is_set(self) -> bool:
        return self._workers.is_closing or super().is_set()


class ValidationQueue:
    def __init__(self, validator: Validator, workers: Workers) -> None:
        self._validator, self._workers = validator, workers
        self.generations = deque[TrainedGeneration]()
        """Oldest first. Those with a summary come before those without."""
        self._unvalidated, self._lock = deque[TrainedGeneration](), Lock()
        self._stages: Iterator[None] | None = None
        self._error: BaseException | None = None
        self._stop: tuple[Event, Event] | None = None

    def append(self, generation: TrainedGeneration) -> None:
        self.generations.append(generation)
        self._unvalidated.append(generation)

    def validate_in_background(self) -> None:
        """Validates here and now if that would play no episode, which is quicker than a hand-over."""
        is_only_pending = len(self._unvalidated) == 1 and not self._stages and not self._lock.locked()
        if is_only_pending and not self._validator.has_work(self.generations[-1].training_steps):
            self._run_stage()
        if self._unvalidated:
            self._workers.hold_job(Job(self._run_stages))

    def pop(self) -> TrainedGeneration:
        """The oldest generation, once it has its summary."""
        oldest = self.generations[0]
        while not (oldest.summary or self._error):
            # While another thread validates, this one helps it with its episodes.
            if not self._run_stage() and not (pool := self._workers.pool).run_next():
                pool.wait(lambda: bool(oldest.summary) or not self._lock.locked() or pool.has_waiting_jobs)
        if self._error and not oldest.summary:
            raise self._error
        return self.generations.popleft()

    def _run_stages(self) -> None:
        """Gives way to training's episodes, so that it fills the gaps in which the main thread breeds."""
        pool = self._workers.pool
        while self._unvalidated and self._run_stage():
            pool.notify()
            if pool.has_waiting_jobs and len(self._unvalidated) <= MAX_BACKLOG:
                return pool.submit([Job(self._run_stages)])
        return None

    def _run_stage(self) -> bool:
        """Play the next batch of episodes. False if another thread is playing one, or after an error."""
        if self._error or not self._lock.acquire(blocking=False):
            return False
        try:
            if self._unvalidated:
                generation = self._unvalidated[0]
                self._stages = self._stages or self._validator.iterate_stages(
                    generation.training_steps, iter(generation.candidates), self._get_stop(generation)
                )
                if next(self._stages, _END) is _END:
                    generation.summary, self._stages = self._validator.summarize(), None
                    self._unvalidated.popleft()
        except BaseException as error:
            self._error = error
            raise
        finally:
            self._lock.release()
        return True

    def _get_stop(self, generation: TrainedGeneration) -> Event:
        """One for all generations, so that they share one timeout after an interrupt."""
        if not self._stop or self._stop[0] is not generation.stop:
            self._stop = generation.stop, _ValidationStop(generation.stop, self._workers)
        return self._stop[1]
