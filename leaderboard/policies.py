"""Scoring a policy that was trained elsewhere, on the episodes behind our own scores."""

import inspect
from annotationlib import Format
from collections import deque
from collections.abc import Callable, Mapping
from os import PathLike
from typing import Any

import numpy as np
from gymnasium.spaces import Box, Discrete

from ..agents import Agent
from ..core import Array, Description, InputError, Task
from ..core.errors import unknown_name
from ..envs import TaskLike, make_task
from ..evolution import evaluate
from ..evolution.episode import open_episodes
from ..evolution.result import Result
from ..evolution.scoring import as_agent, episode_seeds, task_for
from .methods import checked_name
from .rows import Row, RunRecord, describe_error


class Sb3Policy:
    """A stable-baselines3 model, acting greedily.

    A model that still has its training env brings that env's `VecNormalize`. Give a loaded model the one
    that was saved with it. Its statistics are read and never updated.
    """

    def __init__(self, model: Any, normalizer: Any = None) -> None:
        self._model = model
        self._normalizer = model.get_vec_normalize_env() if normalizer is None else normalizer
        self._state = None

    def matches_spaces(self, description: Description) -> bool:
        """Whether the model was trained on the flattened env, and not on the env's own spaces."""
        observed = self._model.observation_space
        is_flat = isinstance(observed, Box) and observed.shape == description.observation.shape
        return is_flat and self._model.action_space == description.action.to_gymnasium()

    def reset(self) -> None:
        self._state = None

    def __call__(self, observation: Array) -> Any:
        if self._normalizer is not None:
            observation = self._normalizer.normalize_obs(observation)
        action, self._state = self._model.predict(observation, state=self._state, deterministic=True)
        return action.item() if isinstance(self._model.action_space, Discrete) and not action.ndim else action


def score_policy(policy: Any, task: TaskLike, *, episodes: int = 100) -> Array:
    """The return of each test episode.

    `policy` is an agent or its file, an SB3 model, or a callable of the observation. The callable also gets
    the last reward if it has a second argument that is required or is named `reward`. If it has a `reset`,
    that is called before each episode, with the episode's seed if it takes a `seed`.
    """
    task = make_task(task)
    policy = _playable(policy, task)
    if isinstance(policy, Agent):
        return evaluate(policy, episodes=episodes, task=task)
    act = policy if _takes_reward(policy) else lambda observation, _reward: policy(observation)
    reset = getattr(policy, "reset", lambda: None)
    takes_seed = any(parameter.name == "seed" for parameter in _parameters(reset))

    has_native_spaces = isinstance(policy, Sb3Policy) and not policy.matches_spaces(task.describe())
    returns = []
    with open_episodes(task, has_native_spaces=has_native_spaces) as run_episode:
        for seed in episode_seeds(episodes).tolist():
            reset(**({"seed": seed} if takes_seed else {}))
            (ended,) = deque(run_episode(seed, act), maxlen=1)
            returns.append(ended.total)
    return np.array(returns)


def policy_rows(policies: Mapping[str, Any], tests: Mapping[str, tuple[Task, int]]) -> list[Row]:
    """A name has one policy or a list, which counts as runs; or a dict of such by task."""
    rows = []
    for name, given in policies.items():
        by_task = given if isinstance(given, Mapping) else dict.fromkeys(tests, given)
        for task_name, each in by_task.items():
            if task_name not in tests:
                raise unknown_name("task", task_name, tests)
            task, episodes = tests[task_name]
            playable = [_playable(one, task) for one in (each if isinstance(each, list) else [each])]
            if not playable:
                raise InputError(f"the list of policies for {name!r} is empty")
            runs = [_record(index, policy, task, episodes) for index, policy in enumerate(playable)]
            rows.append(Row(task=task_name, method=checked_name(name), seeds=len(runs), runs=tuple(runs)))
    return rows


def _record(index: int, policy: Any, task: Task, episodes: int) -> RunRecord:
    try:
        returns = score_policy(policy, task, episodes=episodes)
    except Exception as error:
        return RunRecord(seed=index, crash=describe_error(error))
    unknown_costs: dict[str, Any] = {
        name: 0 for name, field in Result.model_fields.items() if field.annotation in (int, float)
    }
    result = Result(
        **unknown_costs,
        stopped_because="trained elsewhere",
        exact=False,
        returns=returns.tolist(),
        curve=(),
        is_reproducible=task.is_reproducible(),
    )
    return RunRecord(seed=index, result=result)


def _playable(policy: Any, task: Task) -> Any:
    if isinstance(policy, Agent | str | PathLike):
        agent = as_agent(policy)
        task_for(agent, task)
        return agent
    if hasattr(policy, "get_vec_normalize_env"):
        return Sb3Policy(policy)
    if not callable(policy):
        raise InputError(f"a policy is a callable, an SB3 model, or an agent or its file, not {policy!r:.60}")
    return policy


def _parameters(function: Callable[..., Any]) -> list[inspect.Parameter]:
    try:
        return list(inspect.signature(function, annotation_format=Format.STRING).parameters.values())
    except ValueError:  # Functions written in C may have no signature.
        return []


def _takes_reward(policy: Callable[..., Any]) -> bool:
    positional = [each for each in _parameters(policy) if each.kind <= each.POSITIONAL_OR_KEYWORD]
    return any(second.default is second.empty or second.name == "reward" for second in positional[1:2])
