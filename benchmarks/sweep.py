"""Every task through every interface, and every agent family at small and large sizes, on one core."""

import os
import tempfile
import time
import tracemalloc
from collections import Counter
from itertools import count, cycle

import gymnasium as gym
import numpy as np
from timing import drawn_actions, rare_flaps, rate, serve, single_env_rate, vector_env_rate

from evolarium.agents import FAMILIES
from evolarium.agents.plastic import PlasticFamily
from evolarium.core import HostTask, InputError, rollout
from evolarium.envs import TASKS
from evolarium.envs.atari.games import GAMES
from evolarium.evolution import curve, evaluate, evolve
from evolarium.evolution.evaluator import Evaluator
from evolarium.evolution.optimizers import Cma
from evolarium.evolution.workers import Workers

WINDOW = {"seconds": 0.07}
MOST_BYTES = 2 * 2**30
LEARNERS = [
    name for name in FAMILIES if FAMILIES[name].default_optimizer or issubclass(FAMILIES[name], PlasticFamily)
]
COMPILED = [name for name in TASKS if not issubclass(TASKS[name], HostTask)]
TEN_TIMES = {
    "agrn": {"regulators": 60, "max_regulators": 100},
    "mlp": {"hidden": [80]},
    "rnn": {"hidden": 32},
    "esn": {"units": 320},
    "spiking": {"hidden": 48},
    "sga": {"max_hidden": 16},
    "gnarl": {"max_hidden": 22},
    "kitano": {"max_hidden": 28},
    "cellular": {"first_cells": 16, "max_hidden": 64},
    "age": {"first_neurons": 36, "max_hidden": 64},
    "neurodevo": {"nodes": 300},
    **{name: {"nodes": 500, "max_nodes": 0} for name in ("cgp", "pcgp", "mtcgp")},
}
"""Settings for genomes of about ten times the default size."""

os.environ["EVOLARIUM_SPECIALIZE"] = "never"  # These runs are too short to compile a module.
curve.draw_curve = lambda *_: None


def bytes_per_lane(env_id):
    tracemalloc.start()
    gym.make_vec(env_id, 8).reset(seed=0)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak / 8


def rollout_rate(task):
    episodes = (
        1 if isinstance(task, HostTask) or task.describe().cells else 64 if task.least_batch > 1 else 2048
    )
    task = task.replace(max_episode_steps=min(task.max_episode_steps, 200))
    with Workers(1) as one:
        evaluator, starts = Evaluator(task, FAMILIES["random"](), one), count(0, episodes)

        def work():
            seeds = np.arange(episodes, dtype=np.uint64) + np.uint64(next(starts))
            return int(evaluator.play(np.zeros((1, 0)), seeds).steps.sum())

        return rate(work, **WINDOW)


def sb3_rate(name, lanes):
    from evolarium.envs.sb3 import TaskVecEnv

    envs = TaskVecEnv(name, lanes, seed=0)
    envs.reset()
    actions = cycle(drawn_actions(gym.vector.utils.batch_space(envs.action_space, lanes), 4))
    return rate(lambda: len(envs.step(next(actions))[0]), **WINDOW)


def frame_rate(env_id):
    with gym.make(env_id, render_mode="rgb_array") as env:
        env.reset(seed=0)
        return rate(lambda: env.render().ndim // 3, **WINDOW)


def interfaces():
    """By task: gym.make, make_vec at three sizes, the VecEnv, the rollout, and frames drawn."""
    rows = {}
    for name in (name for name in TASKS if name.removeprefix("Atari") not in GAMES):
        task, env_id = TASKS[name](), TASKS[name].gymnasium_id()
        is_quick = name in COMPILED and not task.describe().cells
        with gym.make(env_id) as env:
            actions = (
                rare_flaps()
                if name == "FlappyBird"
                else drawn_actions(env.action_space, 1000 if is_quick else 20)
            )
            rates = [single_env_rate(env, actions, **WINDOW)]
        lane_bytes = bytes_per_lane(env_id) if name in COMPILED else MOST_BYTES
        for lanes in (1, 64, 4096):
            fits = lanes * lane_bytes <= MOST_BYTES
            rates.append(vector_env_rate(gym.make_vec(env_id, lanes), 4, 1, **WINDOW) if fits else None)
        rows[name] = [
            *rates,
            sb3_rate(name, 64) if name in COMPILED else None,
            rollout_rate(task),
            frame_rate(env_id),
        ]
    return rows


def run_rate(family, **settings):
    run = evolve("FlappyBird", family, seconds=0.4, workers=1, settings=settings | {"test_episodes": 1})
    return run.steps / run.seconds


def families():
    """By family, on FlappyBird: whole runs, `evaluate`, and single calls of a policy."""
    rows = {}
    for name in LEARNERS:
        champion = evolve("FlappyBird", name, seconds=0.4, workers=1, settings={"test_episodes": 1}).champion
        sizes = [
            {"optimizer.population": size} if FAMILIES[name].default_optimizer else None for size in (5, 5000)
        ]
        cases = {}, *sizes, TEN_TIMES.get(name), {"max_episode_steps": 10}
        policy, observation = champion.policy(), gym.make(champion.description.task).reset(seed=0)[0]
        rows[name] = [
            *(None if case is None else run_rate(name, **case) for case in cases),
            rate(lambda champion=champion: len(evaluate(champion, workers=1)), **WINDOW),
            rate(lambda call=policy, seen=observation: len([call(seen, 0.0) for _ in range(500)]), **WINDOW),
        ]
    return rows


def overheads(tasks=COMPILED, agents=("agrn", "cgp", "neat", "mlp"), seconds=1.0):
    """The share of a default run's time that is neither in the rollout's kernel nor CMA-ES's algebra."""
    spent = Counter()

    def clocked(function):
        def call(*arguments):
            began = time.thread_time()
            answer = function(*arguments)
            spent["apart"] += time.thread_time() - began
            return answer

        return call

    def share(task, agent):
        marks = []
        with tempfile.TemporaryDirectory() as folder:
            try:
                evolve(
                    task,
                    agent,
                    config={"budget": {"cpu_seconds": seconds}},
                    settings={"test_episodes": 1},
                    workers=1,
                    out=folder,
                    progress=lambda _: marks.append((time.thread_time(), spent["apart"])),
                )
            except InputError:
                return None
        whole, apart = np.subtract(marks[-1], marks[0])
        return 1 - apart / whole if whole else None

    rollout.Slicer.run = clocked(rollout.Slicer.run)
    Cma._sample, Cma._update = clocked(Cma._sample), clocked(Cma._update)
    return {task: {agent: share(task, agent) for agent in agents} for task in tasks}


serve(globals())
