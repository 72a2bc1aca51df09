"""Scoring an agent on test episodes."""

from numbers import Real
from os import PathLike
from pkgutil import resolve_name
from typing import Any

import numpy as np

from ..agents import Agent, load
from ..core import Array, InputError, Task
from ..core.files import make_path
from ..core.identity import find_changed_part, select_files
from ..core.seeds import FIRST_TEST_SEED, consecutive_seeds
from ..envs import TaskLike
from ..envs.lookup import stored_task_class, task_class
from .devices import Device, use_device
from .evaluator import Evaluator
from .problems import Problem
from .result import Run
from .sections import MAX_EPISODES
from .workers import Workers

FIRST_BATCH = 4096
PUBLISHED_AGENT_LOADER = "evolarium.leaderboard:open_agent"
"""By name, as in the registries, because the leaderboard imports this package."""


type AgentLike = Agent | Run | str | PathLike[str]
"""An agent, a run, an agent file, a run directory, or a published name such as `CartPole/mlp`."""


def as_agent(agent: AgentLike) -> Agent:
    if isinstance(agent, Agent | Run):
        return agent.champion if isinstance(agent, Run) else agent
    if not isinstance(agent, str | PathLike):
        raise InputError(f"agent is {agent!r:.60}; expected an agent, a run, a path or a published name")
    if isinstance(agent, PathLike) or make_path(agent).exists():
        return load(agent)
    return resolve_name(PUBLISHED_AGENT_LOADER)(agent)


def resolve_agent_and_task(source: AgentLike, task: TaskLike | None) -> tuple[Agent, Task]:
    """A run brings its own task, which may be a factory."""
    agent = as_agent(source)
    agent.controller()  # This checks the agent's fingerprint.
    return agent, task_for(agent, source.config.task if isinstance(source, Run) and task is None else task)


def task_for(agent: Agent, task: TaskLike | None = None, /, **changes: Any) -> Task:
    """The task that the agent was made for, or another after a check that its spaces fit.

    A name or a class of the agent's own task gets the constants that it was trained with, and `changes`.
    """
    made_for, constants = agent.description.task, agent.description.constants
    if isinstance(task, Task):
        task = task.replace(**changes) if changes else task
    else:
        # A short name stands for any version of its task.
        task = None if made_for.startswith(f"evolarium/{task}-v") else task
        cls = stored_task_class(made_for) if task is None else task_class(task)
        is_same_task = task is None or cls.gymnasium_id() == made_for
        task = cls.from_stored({**constants, **changes}) if is_same_task else cls(**changes)
    if "fingerprint" in agent.notes and (
        part := find_changed_part(agent.notes["fingerprint"], select_files(task.compute_fingerprint()))
    ):
        raise InputError(
            f"{part} has changed since the agent was trained; restore it, or give the new data another path"
        )
    if not agent.description.fits(own := task.describe()):
        raise InputError(
            f"the agent takes {agent.description.spaces()}, but {type(task).__name__} has {own.spaces()}"
        )
    if isinstance(task, Problem) and agent.description.action.names != own.action.names:
        given, taken = (", ".join(each.action.names) for each in (agent.description, own))
        raise InputError(f"the agent sets {given:.200}, but {type(task).__name__} takes {taken}")
    return task


def episode_seeds(episodes: int, first: int = FIRST_TEST_SEED) -> Array:
    if not (isinstance(episodes, Real) and 1 <= episodes <= MAX_EPISODES and episodes % 1 == 0):
        raise InputError(f"episodes must be an integer from 1 to {MAX_EPISODES:,}, not {episodes!r:.60}")
    return consecutive_seeds(first, int(episodes))


def evaluate(
    agent: AgentLike,
    *,
    episodes: int = 100,
    seed: int = FIRST_TEST_SEED,
    task: TaskLike | None = None,
    workers: int | None = None,
    device: Device = "auto",
) -> Array:
    """The return of each episode; episode i has the seed `seed + i`.

    The defaults are the episodes behind a run's score. An episode in which the agent's output is not
    finite returns NaN.
    """
    seeds = episode_seeds(episodes, seed)
    agent, task = resolve_agent_and_task(agent, task)
    genomes = agent.genome[None]
    with use_device(device), Workers(workers) as cores:
        evaluator = Evaluator(task, agent.family, cores, agent.description, device_genomes=genomes)
        # In batches that grow, so that the engine can measure the work, and move the rest to a faster path.
        returns, start = [], 0
        while start < len(seeds):
            end = len(seeds) if cores.device == "cuda" else start + max(FIRST_BATCH, start // 2)
            cores.budget_fraction = max(start, 1) / len(seeds)
            returns.append(evaluator.play(genomes, seeds[start:end]).returns[0])
            start = end
        return np.concatenate(returns)
