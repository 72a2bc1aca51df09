"""Copies and pickles of public objects hold no stale address, and `check_task` checks bounds."""

import copy
import gc
import inspect
import pickle
import re
from typing import NamedTuple

import numpy as np
import pytest
from support import EVOLVED, python, random_agent, random_genomes

from evolarium.agents import FAMILIES
from evolarium.core import (
    ConformanceError,
    Description,
    InputError,
    Rollout,
    Space,
    Task,
    check_task,
    helper,
    kernel,
)
from evolarium.envs import make_task

CASES = [*(("FlappyBird", family) for family in FAMILIES), ("EyePatterning", "agrn")]


def make_observations(agent, count):
    description = agent.description
    shape = (count, *[description.cells] * bool(description.cells), description.observation.size)
    observations = np.random.default_rng(0).uniform(0, 1, shape)
    if description.cells:
        observations[..., -1] = 1
    return observations


def run_policy(policy, observations):
    return np.array([policy(observation, 0.5) for observation in observations])


def start_policy(task, family):
    """A policy in mid-episode, and further observations."""
    agent = random_agent(
        make_task(task), family, **{"exhaustion_fails": False} if family == "neurodevo" else {}
    )
    (policy := agent.policy()).reset(3)
    observations = make_observations(agent, 60)
    run_policy(policy, observations[:20])
    return policy, observations[20:]


@pytest.mark.parametrize(("task", "family"), CASES)
def test_copy_of_a_policy_continues_the_episode_independently(task, family):
    policy, observations = start_policy(task, family)
    copies = [copy.copy(policy), copy.deepcopy(policy), pickle.loads(pickle.dumps(policy))]
    expected = run_policy(policy, observations)
    del policy
    gc.collect()
    for duplicate in copies:
        assert np.array_equal(run_policy(duplicate, observations), expected)


def test_pickled_policies_and_rollouts_run_in_another_process(tmp_path):
    started = [start_policy(*case) for case in CASES]
    agent = random_agent(task := make_task("FlappyBird"), "agrn")
    expected_returns = (rollout := Rollout(task, agent.controller())).play(agent.genome[None], [1, 2]).returns
    (tmp_path / "state").write_bytes(pickle.dumps((started, rollout, agent.genome)))
    code = (
        "import pickle, pathlib, numpy as np;"
        "started, rollout, genome = pickle.loads(pathlib.Path('state').read_bytes());"
        "print([[np.array([policy(row, 0.5) for row in rows]).tolist() for policy, rows in started],"
        " rollout.play(genome[None], [1, 2]).returns.tolist()])"
    )
    expected = [[run_policy(*pair).tolist() for pair in started], expected_returns.tolist()]
    assert python(code, cwd=tmp_path) == str(expected)


def test_bound_kernels_do_not_pickle():
    task = make_task("CartPole")
    with pytest.raises(TypeError, match="addresses"):
        pickle.dumps(task.machine(task.allocate(8)))


@pytest.mark.parametrize("family", EVOLVED)
def test_genomes_of_the_wrong_shape_reach_no_kernel(family):
    agent = random_agent(task := make_task("FlappyBird"), family)
    truncated = random_genomes(agent.family, agent.description, 2)[:, :1]
    with pytest.raises(InputError, match="genome"):
        agent.policy().load(truncated)
    with pytest.raises(InputError, match="genome"):
        Rollout(task, agent.controller()).play(truncated, [0])


class Reading(NamedTuple):
    value: float


@helper
def observe(observation, index, value):
    observation[index] = Reading(value).value  # observation fault


@kernel
def reset(params, points, block, lanes):
    for lane in lanes:
        points[lane].x[0] = block.seeds[lane] % 5
        block.observations[0, lane] = 0.0


@kernel
def step(params, points, block, lanes):
    for lane in lanes:
        points[lane].x[params.state_index] = block.actions[0, lane]  # state fault
        observe(block.observations[:, lane], params.observation_index, block.actions[0, lane])
        block.rewards[lane], block.terminated[lane] = 0.0, False


class Overflowing(Task):
    reset, step = reset, step
    state_index: int = 0
    observation_index: int = 0

    def describe(self):
        return Description(observation=Space.box(x=(-1, 1)), action=Space.box(move=(-1, 1)))

    def allocate(self, lanes):
        return np.zeros(lanes, [("x", np.float64, 2)])


@pytest.mark.parametrize(("fault", "index"), [("state", 2), ("observation", 1)])
def test_check_task_names_the_line_of_an_index_out_of_bounds(fault, index):
    lines = inspect.getsource(inspect.getmodule(Overflowing)).splitlines()
    number = next(number for number, line in enumerate(lines, 1) if line.endswith(f"# {fault} fault"))
    with pytest.raises(ConformanceError, match=rf"out of bounds in {re.escape(__file__)}, line {number}$"):
        check_task(Overflowing(**{f"{fault}_index": index}))
