"""A host env for callers that take their time over each step."""

import math
from typing import Any

import gymnasium
import numpy as np
from gymnasium.wrappers import TimeLimit

from ...core import Array, HostTask
from ...core.host import EnvError, host_seed
from ...core.seeds import next_seed

NAN_OBSERVATION, BAD_REWARD = "an observation held NaN", "a reward was not finite"


class GuardedEnv(gymnasium.Wrapper[Array, Any, Array, Any]):
    """Applies the step limit, gives every episode a seed, and names that seed if the env fails.

    An episode without a seed takes the training seed that follows the last one's.
    """

    def __init__(self, task: HostTask, env: gymnasium.Env[Any, Any]) -> None:
        super().__init__(TimeLimit(env, task.max_episode_steps))
        self._task, self._seed = task, 0

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Array, dict[str, Any]]:
        self._seed = int(next_seed(np.uint64(self._seed))) if seed is None else int(seed)
        try:
            observation, info = self.env.reset(seed=host_seed(self._seed), options=options)
        except Exception as error:
            raise self._failure(error) from error
        self._check(observation, 0.0)
        return observation, info

    def step(self, action: Any) -> tuple[Array, float, bool, bool, dict[str, Any]]:
        try:
            observation, reward, terminated, truncated, info = self.env.step(action)
            reward = float(reward)
        except Exception as error:
            raise self._failure(error) from error
        self._check(observation, reward)
        return observation, reward, bool(terminated), bool(truncated), info

    def _check(self, observation: Array, reward: float) -> None:
        if holds_nan(observation):
            raise self._failure(NAN_OBSERVATION)
        if not math.isfinite(reward):
            raise self._failure(BAD_REWARD)

    def _failure(self, fault: Exception | str) -> EnvError:
        return EnvError.in_episode(self._task, host_seed(self._seed), fault)


def holds_nan(observation: Array) -> bool:
    observation = np.asarray(observation)
    return observation.dtype.kind == "f" and bool(np.isnan(observation).any())
