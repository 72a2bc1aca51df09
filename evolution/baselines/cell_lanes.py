"""A task with many cells as stable-baselines3 takes it: every cell of every world is a lane of one policy.

A lane's episode is its world's, and so is its reward. A cell's death does not end it, or a cell would gain by
living on for the others' rewards. The steps of dead cells are left out of learning.
"""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import torch
from stable_baselines3.common.buffers import RolloutBuffer
from stable_baselines3.common.type_aliases import RolloutBufferSamples
from stable_baselines3.common.vec_env.base_vec_env import VecEnvIndices, VecEnvStepReturn, VecEnvWrapper

from ...core import Array
from ...core.cells import BORN, DEAD
from ...envs.sb3 import TaskVecEnv


class CellLanes(VecEnvWrapper):
    def __init__(self, worlds: TaskVecEnv) -> None:
        description = worlds.task.describe()
        super().__init__(worlds, description.observation.to_gymnasium(), description.action.to_gymnasium())
        self.cells = description.cells
        self.num_envs *= self.cells
        self.life: Array = None
        """The last entry of each lane's latest observation."""
        self.acted: Array = None
        """Which lanes were alive in the latest step."""

    def _as_lanes(self, observations: Any) -> Array:
        lanes = observations.reshape(self.num_envs, -1)
        self.life = lanes[:, -1]
        return lanes

    def newborn(self) -> Array:
        return self.life >= BORN

    def reset(self) -> Array:
        return self._as_lanes(self.venv.reset())

    def step_async(self, actions: Array) -> None:
        self.acted = self.life > DEAD
        self.venv.step_async(actions.reshape(self.venv.num_envs, self.cells, *actions.shape[1:]))

    def step_wait(self) -> VecEnvStepReturn:
        observations, rewards, dones, world_infos = self.venv.step_wait()
        infos: list[dict[str, Any]] = [{}] * self.num_envs
        for world in dones.nonzero()[0].tolist():
            # No value is bootstrapped at the time limit: development ends there, and is judged as it stands.
            ends = [{"terminal_observation": row} for row in world_infos[world]["terminal_observation"]]
            ends[0]["episode"] = world_infos[world]["episode"]
            infos[world * self.cells : (world + 1) * self.cells] = ends
        return self._as_lanes(observations), rewards.repeat(self.cells), dones.repeat(self.cells), infos

    def get_attr(self, attr_name: str, indices: VecEnvIndices = None) -> list[Any]:
        lanes: Sequence[int] = list(self._get_indices(indices))
        return self.venv.get_attr(attr_name, [lane * self.venv.num_envs // self.num_envs for lane in lanes])


class LiveCellBuffer(RolloutBuffer):
    """Samples only the steps of live cells."""

    def __init__(self, *arguments: Any, lanes: CellLanes, **options: Any) -> None:
        super().__init__(*arguments, **options)
        self._lanes = lanes
        self._alive = np.zeros((self.buffer_size, self.n_envs), np.bool_)

    def add(self, *arguments: Any, **options: Any) -> None:
        self._alive[self.pos] = self._lanes.acted
        super().add(*arguments, **options)

    def _lend_to_the_dead(self, values: Array, alive: Array) -> Array:
        """All the cells of a world estimate one return, so the live ones' mean stands in for the others'."""
        by_world, alive = (array.reshape(-1, self._lanes.cells) for array in (values, alive))
        means = (by_world * alive).sum(axis=1, keepdims=True) / np.maximum(
            alive.sum(axis=1, keepdims=True), 1
        )
        return np.where(alive, by_world, means).reshape(values.shape).astype(np.float32)

    def compute_returns_and_advantage(self, last_values: torch.Tensor, dones: Array) -> None:
        self.values = self._lend_to_the_dead(self.values, self._alive)
        last = self._lend_to_the_dead(last_values.numpy(), self._lanes.life > DEAD)
        super().compute_returns_and_advantage(torch.as_tensor(last), dones)

    def get(self, batch_size: int | None = None) -> Iterator[RolloutBufferSamples]:  # pyright: ignore[reportIncompatibleMethodOverride]
        if not self.generator_ready:
            next(super().get(1))  # which flattens the arrays
        live = np.random.permutation(np.flatnonzero(self._alive.T))
        size = batch_size or max(len(live), 1)
        return (self._get_samples(live[start : start + size]) for start in range(0, len(live), size))
