"""One episode, step by step, for pictures and for policies written in Python."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import closing, contextmanager
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from ..agents import Agent
from ..core import Array, HostTask, InputError, Rollout, Task
from ..core.host import host_seed
from ..envs.batch import Batch
from ..envs.hosts import GymTask
from ..envs.hosts.global_rng import preserve_global_rngs
from ..envs.hosts.guard import GuardedEnv

Act = Callable[[Array, float], Any]


class Moment(NamedTuple):
    ended: bool
    total: float
    draw: Callable[[], Array]
    """Valid until the next step, and only in an episode that is `drawn`."""


PlayEpisode = Callable[[int, Act], Iterator[Moment]]


def play_episode(task: Task, seed: int, act: Act, drawn: bool = False) -> Iterator[Moment]:
    """Yield after the reset and after each step."""
    with open_episodes(task, drawn) as play:
        yield from play(seed, act)


@contextmanager
def open_episodes(
    task: Task, drawn: bool = False, *, has_native_spaces: bool = False
) -> Iterator[PlayEpisode]:
    """`play_episode` for several episodes in one env. `has_native_spaces` leaves its spaces unflattened."""
    if not isinstance(task, HostTask):
        yield partial(_play_compiled, task)
        return
    make_env = task.make_native_env if has_native_spaces and isinstance(task, GymTask) else task.make_env
    with closing(GuardedEnv(task, make_env("rgb_array" if drawn else None))) as env:
        yield partial(_play_host, task, env)


def _play_compiled(task: Task, seed: int, act: Act) -> Iterator[Moment]:
    batch = Batch(task, None, step_limit=task.max_episode_steps, autoreset=False)
    batch.reset([seed])
    draw = partial(batch.draw, 0)
    yield Moment(False, 0.0, draw)
    while not batch.buffers.ended[0]:
        batch.step(act(batch.first_observation.copy(), batch.rewards.item()))
        yield Moment(batch.buffers.ended.item(), batch.block.returns.item(0), draw)


def _play_host(task: HostTask, env: GuardedEnv, seed: int, act: Act) -> Iterator[Moment]:
    def draw() -> Array:
        frame = env.render() if env.render_mode == "rgb_array" else None
        if not isinstance(frame, np.ndarray):
            raise InputError(f"{task.gymnasium_id()} cannot be drawn: it has no render mode rgb_array")
        return frame

    with preserve_global_rngs(host_seed(seed)):
        (observation, _), reward, moment = env.reset(seed=seed), 0.0, Moment(False, 0.0, draw)
        yield moment
        while not moment.ended:
            observation, reward, terminated, truncated, _ = env.step(act(observation, reward))
            yield (moment := Moment(terminated or truncated, moment.total + reward, draw))


def final_tallies(agent: Agent, task: Task, seeds: Iterable[int]) -> dict[str, Array]:
    """Each episode's `score` on a compiled task, and the task's tallies at its end."""
    rollout = Rollout(task, agent.controller())
    episodes = [rollout.tallies(agent.genome, seed) for seed in seeds]
    return {name: np.array([episode[name] for episode in episodes]) for name in episodes[0]}


def mean_tallies(agent: Agent, task: Task, seeds: Iterable[int]) -> dict[str, float]:
    return {name: float(values.mean()) for name, values in final_tallies(agent, task, seeds).items()}
