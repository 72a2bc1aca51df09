"""pybullet's running robots as Gymnasium envs whose episodes depend on their seeds alone."""

import inspect
from collections.abc import Callable
from functools import partial, reduce
from operator import add
from types import SimpleNamespace
from typing import TYPE_CHECKING, Any

import gymnasium
import numpy as np
from gymnasium.error import ResetNeeded

from ...core import Array, InputError
from ...core.extras import require_extra
from ..rendering import Renderer

if TYPE_CHECKING:
    from .task import Bullet


def _photograph(camera: Callable[..., Any], **view: Any) -> tuple[Any, ...]:
    """pip builds pybullet without numpy. Its pixels are then a tuple, which numpy is slow to convert."""
    width, height, pixels, *rest = camera(**view)
    return width, height, np.frombuffer(bytes(pixels), np.uint8), *rest


def _open(original: str) -> Any:
    """The original env on a private simulation. Left to itself, it joins any server that it finds."""
    require_extra("bullet", "pybullet_envs_gymnasium", "Bullet")
    import pybullet  # pyright: ignore[reportMissingImports]
    from pybullet_envs_gymnasium import gym_locomotion_envs  # pyright: ignore[reportMissingImports]

    env = getattr(gym_locomotion_envs, original)(render_mode="rgb_array")
    env.physicsClientId, env.ownsPhysicsClient = pybullet.connect(pybullet.DIRECT), True
    # pybullet's own client binds each function anew at every call.
    env._p = SimpleNamespace(
        **{
            name: partial(member, physicsClientId=env.physicsClientId)
            if inspect.isbuiltin(member)
            else member
            for name, member in vars(pybullet).items()
        }
    )
    env._p.getCameraImage = partial(_photograph, env._p.getCameraImage)
    env._p.resetSimulation()
    env._p.setPhysicsEngineParameter(deterministicOverlappingPairs=1)
    env.reset(seed=0)  # The first reset builds the scene, and its episode is unlike any later one.
    return env


class BulletEnv(gymnasium.Env[Array, Array]):
    def __init__(self, task: Bullet, render_mode: str | None) -> None:
        description = task.describe()
        self.task, self._renderer = task, Renderer(task, render_mode)
        self.metadata, self.render_mode = self._renderer.metadata, render_mode
        self.observation_space = description.observation.to_gymnasium()
        self.action_space = description.action.to_gymnasium()
        self._original, self._started = _open(task.original), False

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Array, dict[str, Any]]:
        super().reset(seed=seed)
        self._original.np_random = self._original.robot.np_random = self.np_random
        observation, _ = self._original.reset()
        self._started = True
        if self.render_mode == "human":
            self.render()
        return observation, {}

    def step(self, action: Array) -> tuple[Array, float, bool, bool, dict[str, Any]]:
        if not self._started:
            raise ResetNeeded("call reset before step")
        torques = np.asarray(action, np.float32)
        if torques.shape != self.action_space.shape or not np.abs(torques).max() <= 1:
            raise InputError(f"the action {action!r:.200} is not in {self.action_space}")
        observation, _, terminated, _, _ = self._original.step(torques)
        # The original adds these with `sum`, whose last bit depends on the version of Python.
        reward = reduce(add, self._original.rewards)
        if self.render_mode == "human":
            self.render()
        return observation, float(reward), terminated, False, {}

    def render(self) -> Array | None:
        if self.render_mode is None:
            return None
        frame = self._original.render().astype(np.uint8)
        if self.render_mode == "human":
            self._renderer.show(frame)
            return None
        return frame

    def close(self) -> None:
        self._renderer.close()
        self._original.close()
