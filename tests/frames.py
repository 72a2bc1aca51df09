"""What the tests of pictures share."""

import gymnasium as gym
import numpy as np
import pytest
from support import COMPILED

from evolarium.envs import TASKS

every_task = pytest.mark.parametrize("name", [name for name in COMPILED if TASKS[name].offers("draw")])
BLACK = np.zeros((8, 12, 3), np.uint8)


def started(name, render_mode="rgb_array", seed=3, **constants):
    env = gym.make(f"evolarium/{name}-v{TASKS[name].version}", render_mode=render_mode, **constants).unwrapped
    env.reset(seed=seed)
    env.action_space.seed(seed)
    return env


def episode_frames(env, steps):
    frames = [env.render()]
    for _ in range(steps):
        terminated = env.step(env.action_space.sample())[2]
        frames.append(env.render())
        if terminated:
            break
    return frames
