"""`TaskVecEnv` against stable-baselines3's `DummyVecEnv` of Gymnasium's CartPole-v1, in env steps a second.

python benchmarks/sb3.py stepping|training
"""

import argparse
import json
import time

import gymnasium as gym
import numpy as np
import torch
from stable_baselines3 import PPO
from stable_baselines3.common.logger import Logger
from stable_baselines3.common.vec_env import DummyVecEnv

from evolarium.envs.sb3 import TaskVecEnv

ENVS = 64
ROUNDS = 5
SECONDS_PER_ROUND = 0.5
PPO_SETTINGS = {"n_steps": 64, "batch_size": 1024, "n_epochs": 4}


def make_envs():
    envs = {
        "ours": TaskVecEnv("CartPole", ENVS),
        "peer": DummyVecEnv([lambda: gym.make("CartPole-v1")] * ENVS),
    }
    for env in envs.values():
        env.seed(0)
    return envs


def median_rates(workloads, steps_per_call):
    """The sides take turns, so that a change in the machine's load falls on both."""
    rates = {side: [] for side in workloads}
    for work in workloads.values():
        work()  # First use compiles and imports.
    for _ in range(ROUNDS):
        for side, work in workloads.items():
            calls, began = 0, time.perf_counter()
            while (seconds := time.perf_counter() - began) < SECONDS_PER_ROUND:
                work()
                calls += 1
            rates[side].append(calls * steps_per_call / seconds)
    return {side: float(np.median(measured)) for side, measured in rates.items()}


def stepping():
    """Random actions drawn beforehand, resets included."""
    actions = np.random.default_rng(0).integers(2, size=(100, ENVS))

    def workload(env):
        def work():
            for action in actions:
                env.step(action)

        env.reset()
        return work

    return median_rates({side: workload(env) for side, env in make_envs().items()}, actions.size)


def training():
    """PPO's rollouts and updates, on one thread."""
    rollout = ENVS * PPO_SETTINGS["n_steps"]

    def workload(env):
        model = PPO("MlpPolicy", env, seed=0, device="cpu", **PPO_SETTINGS)
        model.set_logger(Logger(None, []))
        return lambda: model.learn(rollout, reset_num_timesteps=False)

    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        return median_rates({side: workload(env) for side, env in make_envs().items()}, rollout)
    finally:
        torch.set_num_threads(threads)


if __name__ == "__main__":
    measures = {"stepping": stepping, "training": training}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("measure", choices=measures)
    print(json.dumps(measures[parser.parse_args().measure]()))
