"""Sending work to a Dask cluster that the user has started. Nothing here listens on any port."""

import pickle
import time
import warnings
from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from contextvars import ContextVar
from queue import Empty, SimpleQueue
from threading import Event
from typing import Any

import cloudpickle

from ..core import InputError
from ..core.extras import require_extra
from ..core.rollout import SLICE_SECONDS, Stopped
from .cluster_worker import ClusterError, edition, refusal, serve

type Scheduler = Any
"""A Dask scheduler's address, a `distributed.Client`, or None."""

CONNECT_SECONDS = 10
CENSUS_SECONDS = 5.0
"""How often the workers are counted, since they come and go."""

CLUSTER: ContextVar[Cluster | None] = ContextVar("cluster", default=None)


class WorkerDeathError(ClusterError):
    """Dask gave up on an order, since every worker that took it died."""


@contextmanager
def on_cluster(scheduler: Scheduler) -> Iterator[None]:
    """Within this block, episodes that are worth the trip are played on the cluster. None changes nothing."""
    if scheduler is None:
        yield
        return
    require_extra("cluster", "distributed", "A scheduler")
    import distributed

    with ExitStack() as stack:
        is_client = isinstance(scheduler, distributed.Client)
        client = scheduler if is_client else stack.enter_context(_connect(scheduler))
        stack.callback(CLUSTER.reset, CLUSTER.set(Cluster(client)))
        yield


def _connect(address: Any) -> Any:
    import distributed

    if not isinstance(address, str) or not address.strip():
        raise InputError(
            f"a scheduler is an address such as tcp://host:8786, or a Client, not {address!r:.60}"
        )
    try:
        return distributed.Client(address.strip(), timeout=CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(f"no Dask scheduler answers at {address}: {error}") from None


class Cluster:
    def __init__(self, client: Any) -> None:
        self._client, self._threads, self._next_census = client, 0, 0.0
        self._has_warned = False
        for worker, theirs in client.run(edition, on_error="return").items():
            if theirs != edition():
                raise InputError(refusal(worker, theirs, edition()))

    @property
    def threads(self) -> int:
        if time.monotonic() >= self._next_census:
            with _reporting_loss():
                self._threads = sum(self._client.nthreads().values())
            self._next_census = time.monotonic() + CENSUS_SECONDS
        return self._threads

    def answers(
        self, handler: Callable[..., Any], orders: Sequence[tuple[Any, ...]], stop: Event
    ) -> Generator[tuple[int, Any]]:
        """Each order's index and `handler(*order)`, as they come. Closing this cancels the rest.

        An `EnvError` or a `WorkerDeathError` is given as the answer, not raised.
        """
        if not orders:
            return
        # As bytes, so that the scheduler neither looks inside them nor imports the user's modules.
        parcels = [cloudpickle.dumps((handler, order)) for order in orders]
        with _reporting_loss(), warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Sending large graph")  # Genomes are new each time.
            futures = self._client.map(serve, parcels, wanted_edition=edition(), pure=False)
        waiting, ended = {future.key: index for index, future in enumerate(futures)}, SimpleQueue[Any]()
        try:
            for future in futures:
                future.add_done_callback(ended.put)
            while waiting:
                for future, answer in self._fetch(self._next_batch(ended, stop)):
                    yield waiting.pop(future.key), answer
        finally:
            for future in futures:
                future.release()

    def _next_batch(self, ended: SimpleQueue[Any], stop: Event) -> list[Any]:
        while not stop.is_set():
            try:
                return [ended.get(timeout=SLICE_SECONDS), *(ended.get() for _ in range(ended.qsize()))]
            except Empty:
                if not self.threads and not self._has_warned:
                    self._has_warned = True
                    warnings.warn("the Dask scheduler has no workers; waiting for one", stacklevel=1)
        raise Stopped

    def _fetch(self, futures: list[Any]) -> list[tuple[Any, Any]]:
        from distributed import KilledWorker

        errors = []
        with _reporting_loss():
            for future in futures:
                if future.status == "error" and isinstance(error := future.exception(), KilledWorker):
                    errors.append((future, WorkerDeathError(f"died, {error.allowed_failures + 1} times")))
            sound = [future for future in futures if future not in dict(errors)]
            return [*zip(sound, map(pickle.loads, self._client.gather(sound)), strict=True), *errors]


@contextmanager
def _reporting_loss() -> Iterator[None]:
    try:
        yield
    except ClusterError:
        raise
    except Exception as error:  # Dask reports a lost scheduler in many ways, by what it was doing.
        raise ClusterError(f"the Dask cluster failed: {type(error).__name__}: {error}") from error
