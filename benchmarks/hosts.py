"""Whole runs on envs that Python steps, each beside its bare env. Ours and the peer take turns."""

import json
import os
import time
from functools import partial
from statistics import median

import gymnasium as gym
import numpy as np
import pybullet
from ale_py import ALEInterface, LoggerMode, roms
from pybullet_utils import bullet_client
from run import CORES, short

from evolarium.evolution import configure, train

FRAMES_PER_STEP = 1.25
BLIND = {"functions": ["constant"], "nodes": 1000}
"""No node reads anything, and among so many an output hardly ever lands on the screen itself."""


def bare_env(env, actions):
    """The env alone, on actions drawn beforehand, with resets as they come."""
    env.reset(seed=0)

    def rate():
        began = time.process_time()
        for action in actions:
            _, _, terminated, truncated, _ = env.step(action)
            if terminated or truncated:
                env.reset()
        return len(actions) / (time.process_time() - began)

    return rate


def bare_emulator(frames):
    ALEInterface.setLoggerMode(LoggerMode.Error)
    console = ALEInterface()
    console.loadROM(roms.get_rom_path("boxing"))
    choices = console.getMinimalActionSet()
    actions = [choices[index] for index in np.random.default_rng(0).integers(len(choices), size=frames)]

    def rate():
        console.reset_game()
        began = time.process_time()
        for action in actions:
            console.act(action)
        return frames / (time.process_time() - began)

    return rate


def whole_run(task, agent, steps, scale=1.0, **settings):
    def rate():
        result = train(
            configure(task, agent, steps=steps, settings={"test_episodes": 1} | settings), workers=1
        ).result
        return scale * result.steps / result.cpu_seconds

    return rate


def side_by_side(work, ours, name, peer, unit="steps/s", turns=3):
    pairs = [(ours(), peer()) for _ in range(turns)]
    rates = [f"{short(median(column))} {unit}" for column in zip(*pairs, strict=True)]
    return [work, rates[0], name, rates[1], f"{median(mine / theirs for mine, theirs in pairs):.0%}"]


def atari_rate(workers):
    """From the second generation on, when the workers have started."""
    os.sched_setaffinity(0, CORES[:workers])
    rows = []
    config = configure("AtariBoxing", "mtcgp", steps=150_000, settings={"test_episodes": 1})
    train(config, workers=workers, progress=rows.append)
    return (rows[-1]["steps"] - rows[0]["steps"]) / (rows[-1]["seconds"] - rows[0]["seconds"])


def rows():
    os.sched_setaffinity(0, CORES[:1])
    pole = gym.make("CartPole-v1")
    pushes = np.random.default_rng(0).integers(2, size=50_000).tolist()
    yield side_by_side(
        "cgp on Gymnasium's CartPole-v1",
        whole_run("CartPole-v1", "cgp", 100_000),
        "the bare env",
        bare_env(pole, pushes),
        turns=5,
    )
    brief = {"max_episode_steps": 1000, "optimizer.population": 4, "episodes": 1}
    for work, functions in (("that reads no pixels", BLIND), ("as usual", {})):
        ours = whole_run("AtariBoxing", "mtcgp", 8000, FRAMES_PER_STEP, **brief, **functions)
        yield side_by_side(
            f"mtcgp on Boxing, {work}", ours, "the bare emulator", bare_emulator(6000), "frames/s"
        )
    # Left to itself, the env joins any physics server that it finds.
    bullet_client.BulletClient = partial(bullet_client.BulletClient, pybullet.DIRECT)
    ant = gym.make("pybullet_envs_gymnasium:AntBulletEnv-v0")
    torques = list(np.random.default_rng(0).uniform(-1, 1, (1000, 8)).astype(np.float32))
    ours = whole_run("BulletAnt", "mlp", 1500, **brief | {"max_episode_steps": 400})
    yield side_by_side("mlp on BulletAnt", ours, "the bare env", bare_env(ant, torques))
    one, two = atari_rate(1), atari_rate(2)
    yield [
        "mtcgp on Boxing, two workers",
        f"{short(two)} steps/s",
        "one worker",
        f"{short(one)} steps/s",
        f"{two / one:.2f}x",
    ]


if __name__ == "__main__":
    print(json.dumps(list(rows())))
