"""Sharing chores that hold the GIL, such as drawing, between this process and workers."""

import pickle
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress
from queue import SimpleQueue

from ..evolution.processes import Answers, Process

Chore = Callable[[], object]


def for_worker(thing: object, dumps: Callable[[object], bytes] = pickle.dumps) -> bytes:
    """What cannot be pickled fails in the worker instead, like anything else that only this process has."""
    try:
        return dumps(thing)
    except pickle.PicklingError, TypeError, ValueError:
        return b"no worker can load this"


def try_chore(pickled: bytes) -> bool:
    """What a worker does."""
    try:
        pickle.loads(pickled)()
    except Exception:
        return False
    return True


def share(chores: Sequence[Chore], processes: int) -> None:
    """Do each chore, in any order. A chore must be safe to start again.

    One that fails in a worker is done here, so it can use a family or a task that only this process has
    registered, and its error is raised as usual.
    """
    helpers = max(0, min(processes, len(chores)) - 1)
    waiting = deque((chore, for_worker(chore)) for chore in chores)
    failed: list[Chore] = []

    def draw() -> Iterator[tuple[Chore, bytes]]:
        with suppress(IndexError):
            while True:
                yield waiting.popleft()

    def feed(worker: Process, answers: Answers) -> None:
        for chore, pickled in draw():
            worker.send(pickled)
            if not (answer := answers.get()[1]):
                failed.append(chore)
            if answer is None:  # It has died.
                return

    with ThreadPoolExecutor(max(1, helpers)) as threads, ExitStack() as ending:
        feeders = []
        for _ in range(helpers):
            ending.callback((worker := Process(try_chore, answers := SimpleQueue())).reap)
            feeders.append(threads.submit(feed, worker, answers))
        for chore, _ in draw():
            chore()
        for feeder in feeders:
            feeder.result()
    for chore in failed:
        chore()
