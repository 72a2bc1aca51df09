"""A task as a native stable-baselines3 `VecEnv`. Importing this module imports torch."""

import time
from collections.abc import Sequence
from typing import Any

import gymnasium
import numpy as np

from ..core import Array, InputError, Task
from ..core.extras import require_extra
from ..core.seeds import checked_seed
from ..core.task import make_task
from .batch import Batch
from .rendering import Renderer

try:
    require_extra("rl", "stable_baselines3", "TaskVecEnv")
except InputError as error:
    raise ModuleNotFoundError(str(error), name="stable_baselines3") from None

from stable_baselines3.common.monitor import Monitor
from stable_baselines3.common.vec_env.base_vec_env import VecEnv, VecEnvIndices, VecEnvStepReturn


class TaskVecEnv(VecEnv):
    """One kernel call steps every lane. Lane i plays the episodes of a single env seeded with `seed + i`.

    It stands in for a `DummyVecEnv` of `Monitor`-wrapped envs: an episode's last info holds
    `terminal_observation`, `episode`, with `Monitor`'s `r`, `l` and `t`, and the task's tallies. Keyword
    arguments are the task's constants, which all lanes share. Human mode shows lane 0.
    """

    def __init__(
        self,
        task: str | Task,
        num_envs: int,
        seed: int | None = None,
        render_mode: str | None = None,
        **constants: Any,
    ) -> None:
        self.task = task.replace(**constants) if isinstance(task, Task) else make_task(task, **constants)
        if num_envs is None:  # which `Batch` would take for a single env
            raise InputError("the number of envs must be given")
        self._batch = Batch(self.task, num_envs, step_limit=self.task.max_episode_steps, autoreset=False)
        self._renderer = Renderer(self.task, render_mode)
        observation_space, action_space = self._batch.spaces()
        self._shared_attributes = {
            **dict(self.task),
            "task": self.task,
            "observation_space": observation_space,
            "action_space": action_space,
            "render_mode": render_mode,
            "metadata": self._renderer.metadata,
        }
        self._own_attributes: list[dict[str, Any]] = [{} for _ in range(num_envs)]
        self._actions: Array = None
        self._start_time = time.time()
        super().__init__(int(num_envs), observation_space, action_space)
        self.metadata = self._renderer.metadata
        if seed is not None:
            self.seed(seed)

    @property
    def state(self) -> Any:
        """The task's live state, with named fields of one entry per lane."""
        return self._batch.state

    def seed(self, seed: int | None = None) -> Sequence[int | None]:
        """Takes effect at the next `reset`."""
        if seed is not None:
            checked_seed(seed)
        return super().seed(None if seed is None else int(seed))

    def reset(self) -> Array:
        self._batch.reset(self._seeds)
        self._reset_seeds()
        self._reset_options()
        if self.render_mode == "human":
            self.render()
        return self._batch.observations.copy()

    def step_async(self, actions: Array) -> None:
        self._actions = actions

    def step_wait(self) -> VecEnvStepReturn:
        batch = self._batch
        batch.step(self._actions)
        block, observations = batch.block, batch.observations
        rewards, dones = batch.rewards.astype(np.float32), batch.buffers.ended.copy()
        infos: list[dict[str, Any]] = [{"TimeLimit.truncated": False} for _ in range(self.num_envs)]
        if ended := dones.nonzero()[0].tolist():
            seconds = round(time.time() - self._start_time, 6)
            for lane in ended:
                infos[lane] = {
                    **self.task.tallies(batch.state, lane),
                    "TimeLimit.truncated": not block.terminated.item(lane),
                    "terminal_observation": observations[lane].copy(),
                    "episode": {"r": block.returns.item(lane), "l": block.steps.item(lane), "t": seconds},
                }
            batch.restart_ended()
        if self.render_mode == "human":
            self.render()
        return observations.copy(), rewards, dones, infos

    def get_images(self) -> list[Array]:
        return [self._batch.draw(lane) for lane in range(self.num_envs)]

    def close(self) -> None:
        self._renderer.close()

    def get_attr(self, attr_name: str, indices: VecEnvIndices = None) -> list[Any]:
        """The task, its constants, the spaces, `render_mode`, `metadata`, or what `set_attr` has stored."""
        try:
            return [
                (self._shared_attributes | self._own_attributes[lane])[attr_name]
                for lane in self._lanes(indices)
            ]
        except KeyError:
            raise AttributeError(f"a lane of TaskVecEnv has no attribute {attr_name!r}") from None

    def set_attr(self, attr_name: str, value: Any, indices: VecEnvIndices = None) -> None:
        if attr_name in self._shared_attributes:
            raise InputError(f"{attr_name} is fixed when a TaskVecEnv is built; build another to change it")
        for lane in self._lanes(indices):
            self._own_attributes[lane][attr_name] = value

    def env_method(
        self, method_name: str, *method_args: Any, indices: VecEnvIndices = None, **method_kwargs: Any
    ) -> list[Any]:
        """A lane has a single env's `reset`, `render` and `get_wrapper_attr`."""
        methods = {
            "reset": self._reset_lane,
            "render": self._render_lane,
            "get_wrapper_attr": lambda lane, name: self.get_attr(name, lane)[0],
        }
        if method_name not in methods:
            raise AttributeError(f"a lane of TaskVecEnv has no method {method_name!r}")
        return [methods[method_name](lane, *method_args, **method_kwargs) for lane in self._lanes(indices)]

    def env_is_wrapped(
        self, wrapper_class: type[gymnasium.Wrapper], indices: VecEnvIndices = None
    ) -> list[bool]:
        """Lanes count as monitored, which tells `evaluate_policy` to trust `info["episode"]`."""
        return [wrapper_class is Monitor for _ in self._lanes(indices)]

    def _lanes(self, indices: VecEnvIndices) -> list[int]:
        return [range(self.num_envs)[index] for index in self._get_indices(indices)]

    def _reset_lane(
        self, lane: int, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Array, dict[str, Any]]:
        self._batch.reset([seed] * self.num_envs, np.arange(self.num_envs) == lane)
        return self._batch.observations[lane].copy(), {}

    def _render_lane(self, lane: int) -> Array | None:
        if self.render_mode == "human" and lane == 0:
            self._renderer.show(self._batch.draw(lane))
        return self._batch.draw(lane) if self.render_mode == "rgb_array" else None
