"""A task as a native Gymnasium vector env: one kernel call steps every lane."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space

from ..core import Array
from ..core.errors import unknown_name
from ..core.seeds import checked_seed
from ..core.task import make_task
from .batch import Batch
from .rendering import RENDER_MODES, Renderer
from .single import NO_LIMIT


class TaskVectorEnv(VectorEnv[Array, Array, Array]):
    """What `gym.make_vec` builds. Lane i plays the episodes of a single env seeded with `seed + i`.

    In SAME_STEP mode `info["final_obs"]` is one float32 array, valid where `info["_final_obs"]` is set.
    Human mode shows lane 0.
    """

    metadata = {"render_modes": RENDER_MODES, "autoreset_mode": AutoresetMode.NEXT_STEP}  # noqa: RUF012

    def __init__(
        self,
        task: str,
        num_envs: int = 1,
        autoreset_mode: AutoresetMode | str = AutoresetMode.NEXT_STEP,
        render_mode: str | None = None,
        **constants: Any,
    ) -> None:
        try:
            mode = AutoresetMode(autoreset_mode)
        except ValueError:
            raise unknown_name(
                "autoreset mode", autoreset_mode, (mode.value for mode in AutoresetMode)
            ) from None
        is_unlimited = constants.get("max_episode_steps") == -1  # as in `gym.make`
        if is_unlimited or constants.get("max_episode_steps", 0) is None:
            del constants["max_episode_steps"]
        self.task = make_task(task, **constants)
        limit = NO_LIMIT if is_unlimited else self.task.max_episode_steps
        self._batch = Batch(self.task, num_envs, step_limit=limit, autoreset=mode is AutoresetMode.NEXT_STEP)
        self._same_step = mode is AutoresetMode.SAME_STEP
        self._renderer = Renderer(self.task, render_mode)
        self.metadata = {**self._renderer.metadata, "autoreset_mode": mode}
        self.num_envs, self.render_mode = int(num_envs), render_mode
        self.single_observation_space, self.single_action_space = self._batch.spaces()
        self._has_tallies = self.task.offers("tallies")
        self.observation_space = batch_space(self.single_observation_space, self.num_envs)
        self.action_space = batch_space(self.single_action_space, self.num_envs)

    @property
    def state(self) -> Any:
        """The task's live state, with named fields of one entry per lane."""
        return self._batch.state

    def reset(
        self, *, seed: int | Sequence[int | None] | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Array, dict[str, Any]]:
        if seed is None:
            seeds = None
        elif isinstance(seed, Sequence | np.ndarray):
            seeds = list(seed)
        else:
            super().reset(seed=checked_seed(seed))
            seeds = range(int(seed), int(seed) + self.num_envs)
        self._batch.reset(seeds, (options or {}).get("reset_mask"))
        if self.render_mode == "human":
            self.render()
        return self._batch.observations.copy(), self._tallies()

    def _tallies(self, lanes: Iterable[int] | None = None) -> dict[str, Any]:
        info: dict[str, Any] = {}
        if self._has_tallies:
            for lane in range(self.num_envs) if lanes is None else lanes:
                info = self._add_info(info, self.task.tallies(self.state, lane), lane)
        return info

    def step(self, actions: Array) -> tuple[Array, Array, Array, Array, dict[str, Any]]:
        batch = self._batch
        batch.step(actions)
        buffers, info = batch.buffers, {}
        rewards, terminated, truncated = (
            batch.rewards.copy(),
            batch.terminated.copy(),
            buffers.truncated.copy(),
        )
        last = self._tallies(np.flatnonzero(buffers.ended)) if self._has_tallies else {}
        if self._same_step and batch.restart_ended():
            ended = np.logical_or(terminated, truncated)
            final = batch.final_observations.copy()
            info = {"final_obs": final, "_final_obs": ended, "final_info": last, "_final_info": ended.copy()}
        if self._has_tallies:
            info |= self._tallies()
        if self.render_mode == "human":
            self.render()
        return batch.observations.copy(), rewards, terminated, truncated, info

    def render(self) -> tuple[Array, ...] | None:
        if self.render_mode == "human":
            self._renderer.show(self._batch.draw(0))
        if self.render_mode == "rgb_array":
            return tuple(self._batch.draw(lane) for lane in range(self.num_envs))
        return None

    def call(self, name: str, *args: Any, **kwargs: Any) -> tuple[Any, ...]:
        """As `SyncVectorEnv.call`, for `render`, the task's constants and the attributes that lanes share."""
        if name == "render":
            return self.render() or (None,) * self.num_envs
        attributes = {
            **dict(self.task),
            "task": self.task,
            "observation_space": self.single_observation_space,
            "action_space": self.single_action_space,
            **{key: getattr(self, key) for key in ("render_mode", "metadata", "spec")},
        }
        if name == "get_wrapper_attr":
            return self.call(*args, **kwargs)
        if name not in attributes:
            raise AttributeError(
                f"a lane has no attribute {name!r}; expected render or one of {list(attributes)}"
            )
        return (attributes[name],) * self.num_envs

    def get_attr(self, name: str) -> tuple[Any, ...]:
        return self.call(name)

    def close_extras(self, **kwargs: Any) -> None:
        self._renderer.close()
