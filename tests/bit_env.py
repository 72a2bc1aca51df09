"""A minimal env, for tests that each change one thing about it."""

import gymnasium as gym
import numpy as np


class BitEnv(gym.Env):
    """The reward is 1 when the action equals the observed bit. An episode has 10 steps."""

    observation_space, action_space = gym.spaces.Box(0, 1, (1,), np.float32), gym.spaces.Discrete(2)

    def observe(self):
        return np.array([self.bit], self.observation_space.dtype)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.step_count, self.bit = 0, int(self.np_random.integers(2))
        return self.observe(), {}

    def step(self, action):
        reward = float(action == self.bit)
        self.step_count, self.bit = self.step_count + 1, int(self.np_random.integers(2))
        return self.observe(), reward, False, self.step_count >= 10, {}


class ScaledEnv(BitEnv):
    def __init__(self, scale):
        self.scale = scale

    def step(self, action):
        observation, reward, *rest = super().step(action)
        return observation, reward * self.scale, *rest


class ExclusiveEnv(BitEnv):
    """Allows one open instance per process, as many emulators do."""

    open_count = 0

    def __init__(self):
        if ExclusiveEnv.open_count:
            raise RuntimeError("one instance per process")
        ExclusiveEnv.open_count += 1

    def close(self):
        ExclusiveEnv.open_count = 0
