"""Threads that stay ready between generations a few milliseconds long.

A thread that sleeps is often woken on its waker's core, by Linux or by a virtual machine's host, and the
second core then gains nothing. So threads poll for a moment before they sleep.
"""

from collections import deque
from collections.abc import Callable
from contextlib import suppress
from threading import Condition, Thread

import numpy as np

from ..core.compiler.jit import get_entry_point
from ..core.polling import wait_for_change


class Job:
    def __init__(self, function: Callable[[], None]) -> None:
        self.function = function
        self.is_done = False
        self.error: BaseException | None = None


class ThreadPool:
    """Jobs start in the order of their submission. Threads start when they are first needed."""

    def __init__(self, max_threads: int) -> None:
        self._max_threads, self._threads = max_threads, list[Thread]()
        self._queue, self._is_closed = deque[Job](), False
        # Pollers watch these counts of submissions and of all events, and sleepers the condition.
        self._submitted, self._events = np.zeros((2, 16), np.int64)
        self._changed, self._sleeper_count = Condition(), 0
        self._wait_for_change = get_entry_point(wait_for_change, self._submitted, 0)

    def submit(self, jobs: list[Job]) -> None:
        self._queue.extend(jobs)
        self._signal(self._submitted, self._events)
        with self._changed:
            while len(self._threads) < min(self._max_threads, len(self._queue) + len(self._threads)):
                self._threads.append(thread := Thread(target=self._serve, name="evolarium", daemon=True))
                thread.start()

    @property
    def has_waiting_jobs(self) -> bool:
        return bool(self._queue)

    def cancel(self, job: Job) -> bool:
        """False if the job has started."""
        with suppress(ValueError):
            self._queue.remove(job)
            return True
        return False

    def wait(self, is_done: Callable[[], bool]) -> None:
        """Block until a condition holds that only a job's submission or end, or `notify`, makes true."""
        self._wait_until(self._events, is_done)

    def notify(self) -> None:
        self._signal(self._events)

    def run_next(self) -> bool:
        """Run a waiting job on this thread. False if there is none."""
        try:
            job = self._queue.popleft()
        except IndexError:
            return False
        try:
            job.function()
        except BaseException as error:
            job.error = error
        job.is_done = True
        self.notify()
        return True

    def close(self) -> None:
        self._is_closed = True
        self._queue.clear()
        self._signal(self._submitted)
        for thread in self._threads:
            thread.join()

    def _serve(self) -> None:
        while not self._is_closed:
            if not self.run_next():
                self._wait_until(self._submitted, lambda: bool(self._queue) or self._is_closed)

    def _signal(self, *counters: np.ndarray) -> None:
        for counter in counters:
            counter[0] += 1
        if self._sleeper_count:
            with self._changed:
                self._changed.notify_all()

    def _wait_until(self, counter: np.ndarray, is_done: Callable[[], bool]) -> None:
        count = counter.item(0)
        while not is_done():
            if not self._wait_for_change(counter, count):
                with self._changed:
                    self._sleeper_count += 1
                    try:
                        self._changed.wait_for(is_done)
                    finally:
                        self._sleeper_count -= 1
            count = counter.item(0)
