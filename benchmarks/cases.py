"""Our side of the benchmarks, and Gymnasium's own envs. `run.py` starts each case in a new process."""

import os
import resource
import tempfile

import gymnasium as gym
import numpy as np
from timing import drawn_actions, rare_flaps, serve, single_env_rate, vector_env_rate

import evolarium.envs  # noqa: F401 - registers the ids
from evolarium.evolution import configure, evolve, train


def single_env(env_id):
    env = gym.make(env_id)
    return single_env_rate(env, rare_flaps() if "Flappy" in env_id else drawn_actions(env.action_space, 5000))


def vector_env(env_id, lanes):
    return vector_env_rate(gym.make_vec(env_id, lanes, vectorization_mode="vector_entry_point"))


def list_scores(task, agent, steps, run_count):
    return [evolve(task, agent, seed=seed, steps=steps).score for seed in range(run_count)]


def measure_specialized_run(task, agent, options):
    """Steps per second of a run from scratch that writes its directory. Its module is compiled first."""
    os.environ["EVOLARIUM_SPECIALIZE"] = "always"
    settings = options.pop("settings", {}) | {"test_episodes": 1}
    with tempfile.TemporaryDirectory() as directory:
        run = evolve(task, agent, out=directory, settings=settings, **options)
    return run.steps / run.seconds


def measure_on_shared_core(task, agent, preset, settings, seconds):
    """Compile, print a line, wait for one, and measure steps per CPU second on the last core."""

    def run(**budget):
        tables = {"evaluation": {"test_episodes": 1}}
        return train(
            configure(task, agent, preset=preset, config=tables, settings=settings, **budget), workers=1
        ).result

    run(evaluations=1)
    print(flush=True)
    input()
    os.sched_setaffinity(0, [max(os.sched_getaffinity(0))])
    steps = spent = 0
    while spent < seconds:  # A search can end by itself.
        result = run(cpu_seconds=seconds - spent)
        steps, spent = steps + result.steps, spent + result.cpu_seconds
    return steps / spent


def run_after_input(task, agent, preset, settings, steps, worker_count):
    """Compile, print a line, wait for one, and run."""
    options = {"preset": preset, "settings": settings | {"test_episodes": 1}, "workers": worker_count}
    evolve(task, agent, evaluations=1, **options)
    print(flush=True)
    input()
    return evolve(task, agent, steps=steps, **options).steps


def memory(task, agent, seconds):
    """Peak megabytes a quarter of the way through a run, at its last generation, and after its pictures."""
    peaks = []

    def peak():
        return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024

    def note(row):
        if row["seconds"] >= (seconds / 4, seconds, np.inf)[len(peaks)]:
            peaks.append(peak())

    with tempfile.TemporaryDirectory() as folder:
        evolve(task, agent, seconds=seconds, out=folder, progress=note)
    return [*peaks, peak()]


serve(globals())
