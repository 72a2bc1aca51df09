"""Several runs in threads of one process, which is how their kernels share a GPU.

Kernels of different processes take turns on it, and those of different streams in one process overlap.
"""

from collections.abc import Callable, Generator, Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from contextvars import copy_context
from threading import Event

from threadpoolctl import threadpool_limits

from .interrupts import SHARED_STOP

MIN_CONCURRENT_RUNS = 4
"""A run mostly waits for the GPU, so even one core can drive this many."""


def run_concurrently[Result](
    runs: Sequence[Callable[[], Result]], thread_count: int
) -> Generator[tuple[int, Result]]:
    """Each run's index and result, as it ends. Closing the iterator stops the runs, which save first."""
    with threadpool_limits(1), ThreadPoolExecutor(thread_count, "evolarium-run") as pool:
        context, stop = copy_context(), Event()
        context.run(SHARED_STOP.set, stop)
        try:
            futures = {pool.submit(context.copy().run, run): index for index, run in enumerate(runs)}
            for future in as_completed(futures):
                yield futures[future], future.result()
        finally:
            stop.set()
            pool.shutdown(cancel_futures=True)
