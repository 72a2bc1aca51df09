"""What several test files share."""

import csv
import subprocess
import sys
import time

import gymnasium as gym
import numpy as np
import pytest

from evolarium.agents import FAMILIES, Agent
from evolarium.agents.plastic import PlasticFamily
from evolarium.core import HostTask, InputError
from evolarium.envs import TASKS
from evolarium.evolution.optimizers import OPTIMIZERS

EVOLVED = [name for name in FAMILIES if FAMILIES[name].default_optimizer]
COMPILED = [name for name in TASKS if not issubclass(TASKS[name], HostTask)]
WITHOUT_CELLS = [TASKS[name] for name in COMPILED if not TASKS[name]().describe().cells]
HOSTED = [name for name in TASKS if name not in COMPILED]
LEARNING = [name for name in FAMILIES if name in EVOLVED or issubclass(FAMILIES[name], PlasticFamily)]
SLOW = pytest.mark.slow
KINDS_OF_TASK = ("FlappyBird", "RobotForaging")
"""A choice, and real actions. Every agent meets many cells in test_cells.py."""
WITH_CELLS = [("EyePatterning", family) for family in ("agrn", "mlp", "rstdp")]


def _pair(task, family):
    """Each pair compiles a rollout, so the quick tests take every task and agent, but not every pair."""
    in_turn = family == EVOLVED[COMPILED.index(task) % len(EVOLVED)]
    is_quick = task in KINDS_OF_TASK or in_turn or family == "scripted" or (task, family) in WITH_CELLS
    is_quick &= not (family == "neurodevo" and TASKS[task]().describe().cells)  # a brain for each cell
    return pytest.param(task, family, marks=() if is_quick else SLOW)


PAIRS = [
    _pair(task, family)
    for task in COMPILED
    for family in FAMILIES
    if family != "scripted" or TASKS[task].offers("script")
]


def serves(optimizer, family):
    try:
        OPTIMIZERS[optimizer](FAMILIES[family]().genomes(TASKS["CartPole"]().description))
    except InputError:
        return False
    return True


METHODS = [(family, optimizer) for family in EVOLVED for optimizer in OPTIMIZERS if serves(optimizer, family)]

ONE_OF_EACH_OPTIMIZER = list({optimizer: (family, optimizer) for family, optimizer in METHODS[::-1]}.values())


def _method(family, optimizer):
    is_default = FAMILIES[family].default_optimizer == optimizer
    is_quick = is_default or (family, optimizer) in ONE_OF_EACH_OPTIMIZER
    return pytest.param(family, optimizer, marks=() if is_quick else SLOW)


METHOD_CASES = [_method(*method) for method in METHODS]

every_task = pytest.mark.parametrize("name", COMPILED)
every_pair = pytest.mark.parametrize(("name", "family"), PAIRS)
every_method = pytest.mark.parametrize(("family", "optimizer"), METHOD_CASES)

COMMAND = [sys.executable, "-m", "evolarium.cli"]


def env_id(name):
    return TASKS[name].gymnasium_id()


def is_heavy(name):
    """Whether a step is of a whole body or tissue, and costs as much as a small task's episode."""
    description = TASKS[name]().describe()
    return bool(description.cells or description.actuators)


def brief(name, steps):
    """The task with episodes of at most this many steps, or a tenth of them if it is heavy."""
    task = TASKS[name]()
    return task.replace(
        max_episode_steps=min(task.max_episode_steps, steps // 10 if is_heavy(name) else steps)
    )


def random_genomes(family, description, count, seed=0):
    space = family.genomes(description)
    generator = np.random.default_rng(seed)
    return space.from_vectors(
        generator.uniform(np.maximum(space.low, -1), np.minimum(space.high, 1), (count, space.size))
    )


def random_agent(task, family_name, seed=0, **settings):
    family = FAMILIES[family_name](**settings)
    return Agent(family, task.description, random_genomes(family, task.description, 1, seed)[0])


def gym_return(agent, seed, env=None):
    """The return of a plain Gymnasium loop, as a user would write it."""
    env, policy = env or gym.make(agent.description.task, **agent.description.constants), agent.policy()
    observation, _ = env.reset(seed=seed)
    policy.reset(seed=seed)
    total, reward, ended = 0.0, 0.0, False
    while not ended:
        observation, reward, terminated, truncated, _ = env.step(policy(observation, reward))
        total, ended = total + reward, terminated or truncated
    return total


def timeless_log(folder):
    with (folder / "log.csv").open(newline="") as log:
        return [
            {key: value for key, value in row.items() if "seconds" not in key} for row in csv.DictReader(log)
        ]


def assert_same_run(first, second):
    assert timeless_log(first) == timeless_log(second)
    assert (first / "champion.json").read_text() == (second / "champion.json").read_text()


def python(code, **options):
    done = subprocess.run(
        [sys.executable, "-c", code], capture_output=True, text=True, timeout=600, **options
    )
    assert done.returncode == 0, done.stderr
    return done.stdout.strip()


def wait_until(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)
