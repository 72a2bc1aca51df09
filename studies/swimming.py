"""Whole lives of an animat under Python callables, with rewards that can be swapped for others."""

from collections.abc import Callable, Sequence
from itertools import count
from typing import NamedTuple

import numpy as np

from ..agents import Agent
from ..core import Array
from ..core.simd import WIDTH
from ..envs.animat import Animat
from ..envs.animat.rules import STIMULUS_MS
from ..envs.batch import Batch
from ..evolution.episode import Act

type Swimmer = Callable[[int], Act]
"""Starts the life with this seed."""


class Lives(NamedTuple):
    distances: Array
    """At the end of each life."""
    rewards: Array
    """By life and step."""


def agent_swimmer(agent: Agent) -> Swimmer:
    def start(seed: int) -> Act:
        policy = agent.policy()
        policy.reset(seed)
        return policy

    return start


def random_spikes(task: Animat) -> Swimmer:
    """Each cluster is told to contract in one millisecond of 90, at random."""
    chance = 1 - (1 - 1 / STIMULUS_MS) ** task.step_ms

    def start(seed: int) -> Act:
        generator = np.random.default_rng(seed)
        return lambda *_: generator.random(task.shape.clusters) < chance

    return start


def all_together(task: Animat) -> Swimmer:
    """The whole body contracts every 90 ms."""

    def start(seed: int) -> Act:
        clock = count(0, task.step_ms)
        return lambda *_: np.full(task.shape.clusters, next(clock) % STIMULUS_MS == 0)

    return start


def swim(
    task: Animat, swimmers: Sequence[Swimmer], seeds: Sequence[int], rewards: Array | None = None
) -> Lives:
    """One life for each swimmer and its seed. If `rewards` are given, they replace those earned."""
    lives = Lives(np.zeros(len(seeds)), np.zeros((len(seeds), task.max_episode_steps)))
    told = lives.rewards if rewards is None else rewards
    for first in range(0, len(seeds), WIDTH):
        group = slice(first, first + WIDTH)
        acts = [start(seed) for start, seed in zip(swimmers[group], seeds[group], strict=True)]
        batch = Batch(task, len(acts), step_limit=task.max_episode_steps, autoreset=False)
        batch.reset(seeds[group])
        last = np.zeros(len(acts))
        for step in range(task.max_episode_steps):
            batch.step(
                np.array([act(*seen) for act, *seen in zip(acts, batch.observations, last, strict=True)])
            )
            lives.rewards[group, step] = batch.rewards
            last = told[group, step]
        lives.distances[group] = [task.tallies(batch.state, lane)["distance"] for lane in range(len(acts))]
    return lives
