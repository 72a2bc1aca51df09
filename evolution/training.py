"""Starting, resuming and finishing runs."""

import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from os import PathLike
from threading import Event
from typing import Any

from threadpoolctl import threadpool_limits

from ..agents import Agent
from ..core import InputError, Task
from ..core.files import make_path, reading
from ..core.gpu.driver import DeviceError
from ..core.host import EnvError
from ..core.identity import allow_code_changes, record_fingerprint, require_unchanged, select_files
from ..core.rollout import Stopped
from ..envs import TaskLike
from ..envs.lookup import task_class
from .cluster import Scheduler, on_cluster
from .cluster_worker import ClusterError
from .config import Config, configure, read_config
from .devices import Device, use_device
from .folder import RunFolder
from .interrupts import deferred_signals
from .loop import Loop
from .problems import Problem
from .problems.data import make_data_path_absolute
from .progress_bar import check_progress, open_progress
from .result import Result, Run
from .sections import Budget
from .workers import Workers

CHECKPOINT_SECONDS = 10.0
CHECKPOINT_SHARE = 0.01
"""Checkpoints that are slow to write are spaced out, to take no more than this share of the time."""

Progress = Callable[[Mapping[str, float]], None]
"""Called with each generation's row of the log."""


def evolve(
    task: TaskLike | None = None,
    agent: str | None = None,
    *,
    optimizer: str | None = None,
    preset: str | None = None,
    config: str | PathLike[str] | Mapping[str, Any] | None = None,
    settings: Mapping[str, Any] | None = None,
    seed: int | None = None,
    steps: int | None = None,
    evaluations: int | None = None,
    seconds: float | None = None,
    workers: int | None = None,
    scheduler: Scheduler = None,
    device: Device = "auto",
    out: str | PathLike[str] | None = None,
    progress: Progress | bool | None = None,
) -> Run:
    """Train an agent on a task, and score the champion on test episodes.

    `config` and `settings` are as for `configure`. `workers` is the number of cores to use, by default
    all; `scheduler` is a Dask scheduler's address or a client; and `device` is `cpu`, `cuda`, or `auto`,
    which is the CPU. None of the three changes a result.
    `out` must be a new or empty folder; without it nothing is written. Ctrl-C saves a checkpoint there
    and then raises `KeyboardInterrupt`. `progress` is True for a progress bar, or a function of each row
    of the log; an exception that it raises also saves a checkpoint.
    """
    choices = {"optimizer": optimizer, "preset": preset, "config": config, "settings": settings, "seed": seed}
    resolved = configure(task, agent, **choices, steps=steps, evaluations=evaluations, seconds=seconds)
    return train(resolved, workers=workers, scheduler=scheduler, device=device, out=out, progress=progress)


def train(
    config: Config,
    *,
    workers: int | None = None,
    scheduler: Scheduler = None,
    device: Device = "auto",
    out: str | PathLike[str] | None = None,
    progress: Progress | bool | None = None,
) -> Run:
    """`evolve` for a config that is already resolved."""
    check_progress(progress)
    folder = None if out is None else RunFolder(make_path(out))
    if folder:
        folder.require_empty()
    with (
        use_device(device, scheduler),
        on_cluster(scheduler),
        Workers(workers) as threads,
        threadpool_limits(1),
    ):
        loop = Loop(config, threads)  # before the folder is made, so that wrong settings leave nothing behind
        if folder is None:
            return _run(loop, None, progress)
        with folder.locked():
            folder.require_empty()
            folder.begin(config, loop.row(), log_bytes=0)
            with record_fingerprint(folder.path, loop.fingerprint):
                return _run(loop, folder, progress)


def train_to_each(config: Config, budgets: Sequence[Budget], *, workers: int | None = None) -> list[Run]:
    """What `train` gives with each of these budgets, for the price of the longest run. Nothing is written."""
    if Budget() in budgets:
        raise InputError("each budget needs a limit, or the run would never end")
    runs: dict[int, Run] = {}
    with Workers(workers) as threads, threadpool_limits(1):
        threads.cpu_seconds_budget = max((budget.cpu_seconds or 0.0 for budget in budgets), default=None)
        loop, never = Loop(config, threads), Event()
        while True:
            for index, budget in enumerate(budgets):
                loop.set_budget(budget)
                if index not in runs and (reason := loop.reason_to_stop()):
                    runs[index] = _finish(loop, None, reason)
                    loop.start_clock()
            if len(runs) == len(budgets):
                return [runs[index] for index in range(len(budgets))]
            loop.advance(never)


def stored_config(path: str | PathLike[str], task: TaskLike | None = None, **budget: Any) -> Config:
    """A run folder's config. Any limit given replaces its whole budget, and may not be lower than it was."""
    folder = RunFolder(make_path(path))
    if not folder.config.is_file():
        raise InputError(f"{folder.path} is not a run folder: it has no config.toml")
    tables = read_config(folder.config)
    with reading(folder.config):
        config = Config.from_dict(tables)
    if task is not None:
        given, stored = task_class(task), config.task.gymnasium_id()
        if given.gymnasium_id() != stored and isinstance(config.task, given) and not isinstance(task, Task):
            given = type(config.task)  # an earlier version of the named task
        if given.gymnasium_id() != stored:
            raise InputError(f"the run's task is {stored}, not {given.gymnasium_id()}")
        constants = dict(config.task)
        for name in sorted(task.model_fields_set) if isinstance(task, Task) else ():
            if name == "data" and isinstance(task, Problem):  # The checkpoint holds the data's hash.
                constants[name] = make_data_path_absolute(getattr(task, name))
            elif (value := getattr(task, name)) != constants[name]:
                raise InputError(
                    f"the run's task has {name}={constants[name]!r:.60}, not {value!r:.60}; "
                    "a run cannot change its task"
                )
        config = replace(config, task=given(**constants))
    limits = {name: limit for name, limit in budget.items() if limit is not None}
    larger = Budget(**limits) if limits else config.budget
    for name in limits:
        if getattr(larger, name) < (old := getattr(config.budget, name) or 0):
            raise InputError(f"the run's budget is {old:,} {name}, and a budget can only grow")
    return replace(config, budget=larger)


def resume(
    path: str | PathLike[str],
    *,
    task: TaskLike | None = None,
    steps: int | None = None,
    evaluations: int | None = None,
    seconds: float | None = None,
    workers: int | None = None,
    scheduler: Scheduler = None,
    device: Device = "auto",
    progress: Progress | bool | None = None,
) -> Run:
    """Go on from a run folder's checkpoint, to its budget or a larger one, counted from the run's start.

    A task that came from a module or a factory must be given again, since no file makes us import one.
    """
    check_progress(progress)
    config = stored_config(path, task, steps=steps, evaluations=evaluations, seconds=seconds)
    folder = RunFolder(make_path(path))
    with (
        folder.locked(),
        use_device(device, scheduler),
        on_cluster(scheduler),
        Workers(workers) as threads,
        threadpool_limits(1),
    ):
        loop, log_bytes = Loop(config, threads), 0
        require_unchanged(folder.path, loop.fingerprint)
        if folder.checkpoint.exists():
            with folder.reading_checkpoint() as (state, arrays):
                if not isinstance(log_bytes := state.pop("log_bytes"), int) or log_bytes <= 0:
                    raise InputError("its length of the log is not a positive whole number")
                loop.restore(state, arrays)
        elif folder.champion.exists():
            raise InputError(
                f"{folder.checkpoint} is missing, and starting again would overwrite the champion"
            )
        folder.begin(config, loop.row(), log_bytes)
        with record_fingerprint(folder.path, loop.fingerprint):
            return _run(loop, folder, progress)


def _run(loop: Loop, folder: RunFolder | None, progress: Progress | bool | None) -> Run:
    progress_error: BaseException | None = None
    with deferred_signals() as stop, open_progress(progress, loop.config) as report:
        next_checkpoint = time.monotonic() + CHECKPOINT_SECONDS
        loop.start_clock()
        try:
            while loop.is_ahead or not (stop.is_set() or loop.reason_to_stop()):
                loop.advance(stop, may_run_ahead=not folder or time.monotonic() < next_checkpoint)
                row = loop.row()
                if folder:
                    folder.append(row.values())
                    if (now := time.monotonic()) >= next_checkpoint and not loop.is_ahead:
                        _save(loop, folder)
                        next_checkpoint = now + max(
                            CHECKPOINT_SECONDS, (time.monotonic() - now) / CHECKPOINT_SHARE
                        )
                if report and not progress_error:
                    try:
                        report(row)
                    except BaseException as error:  # Generations that await validation must end first.
                        progress_error = error
                        stop.set()
        except Stopped:
            pass
        except (EnvError, ClusterError, DeviceError) as error:
            _save(loop, folder)
            if folder and isinstance(error, EnvError):  # The user must be able to repair the env, and resume.
                allow_code_changes(folder.path)
            raise
        _save(loop, folder)
        if progress_error:
            raise progress_error
    # A handler that lets the program go on brings an interrupted run here too.
    return _finish(loop, folder, loop.reason_to_stop() or "interrupted by a signal")


def _champion(loop: Loop, **notes: Any) -> Agent:
    config, (candidate, steps) = loop.config, loop.champion()
    origin = {"agent": config.agent_name, "optimizer": config.optimizer_name, "preset": config.preset}
    if files := select_files(loop.fingerprint):
        notes["fingerprint"] = files
    return candidate.agent(config.task.description, **origin, seed=config.seed, steps=steps, **notes)


def _save(loop: Loop, folder: RunFolder | None) -> None:
    """A loop that was stopped in mid-generation keeps its last checkpoint."""
    if folder and loop.is_whole:
        folder.save_checkpoint(*loop.state())
        _champion(loop).save(folder.champion)


def _finish(loop: Loop, folder: RunFolder | None, reason: str) -> Run:
    (candidate, champion_steps), spent = loop.champion(), loop.spent._asdict()
    task, outcomes = loop.config.task, loop.test(candidate, loop.config.evaluation.test_episodes)
    returns = tuple(outcomes.returns[0].tolist())
    result = Result(
        generations=spent.pop("generation"),
        **spent,
        validation_steps=loop.validator.steps,
        champion_steps=champion_steps,
        stopped_because=reason,
        exact=loop.exact,
        returns=returns,
        is_held_out=task.is_held_out(returns),
        is_reproducible=task.is_reproducible(),
        truncated_episodes=task.imposes_step_limit() * int((outcomes.steps >= task.max_episode_steps).sum()),
        curve=tuple(point for point in loop.curve if point.steps <= champion_steps),
    )
    champion = _champion(loop, score=result.score)
    if folder:
        champion.save(folder.champion)
        if result.generations:
            from .curve import draw_curve  # matplotlib is slow to import

            draw_curve(folder, loop.config, result)
        folder.save_result(result)
    return Run(loop.config, champion, result, folder and folder.path)
