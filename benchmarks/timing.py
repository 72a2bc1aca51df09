"""Timing loops that serve us and the peers alike. They need only Gymnasium and numpy."""

import json
import statistics
import sys
import time
from itertools import cycle

import numpy as np


def rate(work, seconds=0.7, windows=3):
    """The median rate of `work()`, which returns the units that it did, after a window of warm-up."""
    rates = []
    for _ in range(windows + 1):
        units, began = 0, time.perf_counter()
        while (elapsed := time.perf_counter() - began) < seconds:
            units += work()
        rates.append(units / elapsed)
    return statistics.median(rates[1:])


def drawn_actions(space, count):
    space.seed(0)
    return [
        action.item() if action.ndim == 0 else action for action in (space.sample() for _ in range(count))
    ]


def rare_flaps():
    """A bird that flaps every other step dies at once, and the loop would time resets."""
    return (np.random.default_rng(0).random(5000) < 0.06).astype(int).tolist()


def single_env_rate(env, actions, **window):
    env.reset(seed=0)

    def work():
        for action in actions:
            _, _, terminated, truncated, _ = env.step(action)
            if terminated or truncated:
                env.reset()
        return len(actions)

    return rate(work, **window)


def vector_env_rate(envs, batches=64, steps=10, **window):
    envs.reset(seed=0)
    actions = cycle(drawn_actions(envs.action_space, batches))

    def work():
        for _ in range(steps):
            envs.step(next(actions))
        return steps * envs.num_envs

    return rate(work, **window)


def serve(cases):
    """Run the case named on the command line with the JSON arguments after it, and print its JSON result."""
    print(json.dumps(cases[sys.argv[1]](*map(json.loads, sys.argv[2:]))))
