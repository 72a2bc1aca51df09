"""A task as a Gymnasium env: a block of one lane."""

from typing import Any

import gymnasium

from ..core import Array
from ..core.task import make_task
from .batch import Batch
from .rendering import RENDER_MODES, Renderer

NO_LIMIT = 2**62  # As everywhere in Gymnasium, `make` adds the time limit as a wrapper.


class TaskEnv(gymnasium.Env[Array, Any]):
    """What `gym.make` builds. Keyword arguments are the task's constants."""

    metadata = {"render_modes": RENDER_MODES}  # noqa: RUF012 - Gymnasium reads it from the class

    def __init__(self, task: str, render_mode: str | None = None, **constants: Any) -> None:
        self.task = make_task(task, **constants)
        self._batch = Batch(self.task, None, step_limit=NO_LIMIT, autoreset=False)
        self._renderer = Renderer(self.task, render_mode)
        self.metadata, self.render_mode = self._renderer.metadata, render_mode
        self.observation_space, self.action_space = self._batch.spaces()
        self._has_tallies = self.task.offers("tallies")

    @property
    def state(self) -> Any:
        """The task's live state, with named fields; this env is lane 0."""
        return self._batch.state

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Array, dict[str, Any]]:
        if seed is None:
            self._batch.reset()
        else:
            self._batch.reset([seed])
            super().reset(seed=int(seed))
        if self.render_mode == "human":
            self.render()
        return self._batch.first_observation.copy(), self.task.tallies(self.state, 0)

    def step(self, action: Any) -> tuple[Array, float, bool, bool, dict[str, Any]]:
        self._batch.step(action)
        if self.render_mode == "human":
            self.render()
        batch = self._batch
        info = self.task.tallies(batch.state, 0) if self._has_tallies else {}
        return batch.first_observation.copy(), batch.rewards.item(), batch.terminated.item(), False, info

    def render(self) -> Array | None:
        if self.render_mode == "human":
            self._renderer.show(self._batch.draw(0))
        return self._batch.draw(0) if self.render_mode == "rgb_array" else None

    def close(self) -> None:
        self._renderer.close()
