"""Gymnasium envs as other people write them. Importing this module registers `Guess-v0`."""

import os
from pathlib import Path

import gymnasium as gym
import numpy as np
from gymnasium import spaces


class Guess(gym.Env):
    """Say the sign of a number that has no bounds. It seeds numpy's old generator, which takes 32 bits."""

    observation_space, action_space = spaces.Box(-np.inf, np.inf, (2,), np.float64), spaces.Discrete(2)

    def __init__(self, length=20, fault="", trigger=""):
        self.length, self.fault, self.trigger = length, fault, trigger

    def reset(self, *, seed=None, options=None):
        self.random, self.steps = np.random.RandomState(seed), 0
        return self.observe(), {}

    def observe(self):
        self.numbers = self.random.normal(0, 1000, 2)
        return self.numbers

    def step(self, action):
        reward, self.steps = np.float32(0.1 * (action == (self.numbers[0] > 0))), self.steps + 1
        observation = self.observe()
        if self.fault and self.steps == 3 and (not self.trigger or Path(self.trigger).exists()):
            if self.fault == "raise":
                raise KeyError("the gearbox")
            if self.fault.startswith("die") and os.getsid(0) == os.getpid():  # only a worker
                if self.fault == "die once":
                    Path(self.trigger).unlink(missing_ok=True)
                os._exit(7)
            observation = observation * np.nan if self.fault == "observation" else observation
            reward = np.nan if self.fault == "reward" else reward
        return observation, reward, self.steps == self.length, False, {}


class Spaces(gym.Env):
    """Takes any spaces, and refuses an action that is not in its own."""

    def __init__(self, observation_space, action_space):
        self.observation_space, self.action_space, self.actions = observation_space, action_space, []

    def reset(self, *, seed=None, options=None):
        self.observation_space.seed(seed)
        self.steps = 0
        return self.observation_space.sample(), {}

    def step(self, action):
        assert action in self.action_space, action
        self.actions.append(action)
        self.steps += 1
        reward = float(spaces.flatten(self.action_space, action)[0])
        return self.observation_space.sample(), reward, self.steps == 4, False, {}


def short_guess():
    return gym.wrappers.TimeLimit(Guess(length=-1), 7)


gym.register("Guess-v0", entry_point=Guess)
