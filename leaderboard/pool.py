"""Running jobs in worker processes, here or on a cluster."""

import pickle
from collections import deque
from collections.abc import Callable, Iterable, Mapping
from contextlib import closing
from dataclasses import replace
from functools import partial
from pathlib import Path
from queue import SimpleQueue
from tempfile import TemporaryDirectory
from threading import Event, Lock
from typing import Any

import cloudpickle

from ..core import Task
from ..core.rollout import Stopped
from ..envs.hosts import GymTask
from ..evolution import Config
from ..evolution.cluster import CLUSTER, Cluster, WorkerDeathError
from ..evolution.cluster_worker import Cancelled
from ..evolution.concurrent_runs import MIN_CONCURRENT_RUNS, run_concurrently
from ..evolution.devices import DEVICE
from ..evolution.processes import Answers, Process
from ..evolution.training import Progress
from .jobs import Crash, Job, attempt
from .machine import Machine, this_machine
from .sharing import for_worker

_ONE_RUN_AT_A_TIME = Lock()
"""A Dask worker may have several threads, but a run's clock is its process's."""


def run_order(
    tables: dict[str, Any],
    pickled_task: bytes | None,
    folder: Path,
    device: str,
    progress: Progress | None = None,
) -> tuple[bool, Crash | None]:
    """What a worker does. It says whether it knew the config's parts, and how the run crashed."""
    try:
        config = Config.from_dict(tables, type(pickle.loads(pickled_task)) if pickled_task else None)
    except Exception:  # The parent checked it, so it has a part that only the parent can build.
        return False, None
    with DEVICE.set(device):
        return True, attempt(config, folder, progress)


def run_on_dask_worker(
    tables: dict[str, Any], pickled_task: bytes | None, packages: tuple[str, ...]
) -> tuple[dict[str, bytes], Crash | None, Machine] | None:
    """The run's files come back, as the two machines may share no disk. None if it cannot be built there."""
    cancelled = Cancelled()

    def stop_if_cancelled(_row: object) -> None:
        if cancelled.is_set():
            raise Stopped

    with _ONE_RUN_AT_A_TIME, TemporaryDirectory() as folder:
        known, crash = run_order(tables, pickled_task, Path(folder), "cpu", stop_if_cancelled)
        files = {path.name: path.read_bytes() for path in Path(folder).glob("[!.]*")}
    return (files, crash, this_machine(packages)) if known else None


def run_jobs(
    jobs: Iterable[Job], tasks: Mapping[str, Task], workers: int, ended: Callable[[Job], None]
) -> None:
    """Jobs with a task, agent or optimiser that no other process can build run last, in this one."""

    def finish(job: Job, crash: Crash | None) -> None:
        job.write_note(crash)
        ended(job)

    if cluster := CLUSTER.get():
        unknown = _run_on_cluster(list(jobs), tasks, cluster, ended)
    elif DEVICE.get() == "cuda":
        return _run_in_threads(list(jobs), tasks, workers, finish)
    else:
        unknown = _run_in_workers(deque(jobs), tasks, workers, finish)
    for job in unknown:
        finish(job, _run_here(job, tasks))
    return None


def _run_here(job: Job, tasks: Mapping[str, Task]) -> Crash | None:
    job.prepare()
    task = type(tasks[job.cell.task])(**dict(job.config.task))
    return attempt(replace(job.config, task=task), job.folder.path)


def _run_in_threads(
    jobs: list[Job], tasks: Mapping[str, Task], count: int, finish: Callable[[Job, Crash | None], None]
) -> None:
    """Runs with a budget of wall time would slow each other on the GPU, so they take turns."""
    count = 1 if any(job.config.budget.seconds for job in jobs) else max(count, MIN_CONCURRENT_RUNS)
    with closing(run_concurrently([partial(_run_here, job, tasks) for job in jobs], count)) as results:
        for index, crash in results:
            finish(jobs[index], crash)


def _pickled(task: Task) -> bytes | None:
    """A Gymnasium env that this process registered, or got from a factory, is not found by its name."""
    return for_worker(task, cloudpickle.dumps) if isinstance(task, GymTask) else None


def _run_on_cluster(
    jobs: list[Job], tasks: Mapping[str, Task], cluster: Cluster, ended: Callable[[Job], None]
) -> list[Job]:
    orders = [(job.config.to_dict(), _pickled(tasks[job.cell.task]), job.cell.packages) for job in jobs]
    unknown: list[Job] = []
    with closing(cluster.answers(run_on_dask_worker, orders, Event())) as answers:
        for index, answer in answers:
            if answer is None:
                unknown.append(jobs[index])
                continue
            job = jobs[index]
            if isinstance(answer, WorkerDeathError):
                job.receive({}, Crash(f"the run's process {answer}"), this_machine(job.cell.packages))
            else:
                job.receive(*answer)
            ended(job)
    return unknown


def _run_in_workers(
    waiting: deque[Job], tasks: Mapping[str, Task], count: int, finish: Callable[[Job, Crash | None], None]
) -> list[Job]:
    answers: Answers = SimpleQueue()
    started: list[Process] = []
    busy: dict[Process, Job] = {}
    unknown: list[Job] = []

    def give_next(worker: Process) -> None:
        busy[worker] = job = waiting.popleft()
        job.prepare()
        worker.send(
            job.config.to_dict(), _pickled(tasks[job.cell.task]), job.folder.path.absolute(), DEVICE.get()
        )

    try:
        while waiting or busy:
            while waiting and len(busy) < count:
                started.append(Process(run_order, answers))
                give_next(started[-1])
            worker, answer = answers.get()
            if (job := busy.pop(worker, None)) is None:
                continue  # An idle worker has ended.
            if answer is None:
                finish(job, Crash(f"the run's process {worker.obituary()}"))
                continue
            known, crash = answer
            if known:
                finish(job, crash)
            else:
                unknown.append(job)
            if waiting:
                give_next(worker)
    finally:
        _end(started)
    return unknown


def _end(workers: list[Process]) -> None:
    """Let them save their runs. A second Ctrl-C cuts the wait short."""
    try:
        for worker in workers:
            worker.dismiss()
        for worker in workers:
            worker.wait()
    finally:
        for worker in workers:
            worker.reap()
