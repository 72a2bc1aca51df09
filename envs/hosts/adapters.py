"""Wrappers that give an external env the exact Gymnasium API, and independent episodes."""

from collections.abc import Callable
from typing import Any

import gymnasium
import numpy as np

from ...core import Array

Env = gymnasium.Env[Any, Any]


class ConformingEnv(gymnasium.Wrapper[Any, Any, Any, Any]):
    """Accepts the departures that stable-baselines3 accepts, and names the others."""

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Any, dict[str, Any]]:
        result = self.env.reset(seed=seed, options=options) if options else self.env.reset(seed=seed)
        if not (isinstance(result, tuple | list) and len(result) == 2 and isinstance(result[1], dict)):
            raise TypeError(f"reset returned {result!r:.60}; expected (observation, info), as in Gymnasium")
        return result

    def step(self, action: Any) -> tuple[Any, Any, bool, bool, dict[str, Any]]:
        result: Any = self.env.step(action)
        if type(result) is tuple and len(result) == 5 and type(result[1]) is float:
            return result
        if not isinstance(result, tuple | list) or len(result) != 5:
            raise TypeError(
                f"step returned {result!r:.60}; expected (observation, reward, terminated, truncated, info), "
                "as in Gymnasium"
            )
        observation, reward, terminated, truncated, info = result
        try:
            reward = float(reward[0] if getattr(reward, "shape", None) == (1,) else reward)
        except TypeError, ValueError:
            raise TypeError(f"step returned the reward {reward!r:.60}; expected one number") from None
        return observation, reward, terminated, truncated, info

    def render(self) -> Any:
        frame = self.env.render()
        return frame if frame is None or self.render_mode != "rgb_array" else convert_to_rgb(frame)


def convert_to_rgb(frame: Any) -> Array:
    """A grey or colour frame, with or without alpha, as uint8 RGB. Floats up to 1 are fractions of 255."""
    frame = np.atleast_3d(frame)
    if frame.shape[2] > 4 >= frame.shape[0]:
        frame = np.moveaxis(frame, 0, -1)
    if frame.dtype != np.uint8:
        scale = 255 if frame.dtype.kind in "fb" and frame.max() <= 1 else 1
        frame = np.rint(frame * float(scale)).clip(0, 255).astype(np.uint8)
    return frame[..., :3] if frame.shape[2] >= 3 else frame[..., :1].repeat(3, axis=2)


class NewInstanceEnv(gymnasium.Wrapper[Any, Any, Any, Any]):
    """Builds the env again for every episode, because its `reset` keeps state."""

    def __init__(self, build: Callable[[], Env]) -> None:
        super().__init__(build())
        self._build, self._is_used = build, False

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Any, dict[str, Any]]:
        if self._is_used:
            self.env.close()
            self.env = self._build()
        self._is_used = True
        return self.env.reset(seed=seed, options=options)
