"""The pairs of task and agent that have specialised modules, and what their tests share."""

from itertools import product

import numpy as np
import pytest
from support import SLOW, brief, is_heavy, random_genomes

from evolarium.agents import FAMILIES
from evolarium.core import Rollout
from evolarium.evolution.evaluator import Evaluator
from evolarium.evolution.workers import Workers

FAST_TASKS = (
    *("FlappyBird", "ShipEscape", "CartPole", "SinglePole", "SinglePoleNoVelocity", "DoublePole"),
    *("DoublePoleNoVelocity", "FrequencyDoubling", "LowPass", "GridCoverage", "RobotForaging"),
)
SLOW_TASKS = ("AnimatQuadropus", "AnimatStingray", "EyePatterning", "GrownForaging")
AGENTS = (
    *("mlp", "rnn", "esn", "agrn", "cgp", "pcgp", "neat", "sga", "gnarl", "kitano", "cellular", "age"),
    *("spiking", "rstdp", "random"),
)
QUICK_PAIRS = (
    *(("FlappyBird", "agrn"), ("ShipEscape", "cgp"), ("DoublePole", "neat"), ("LowPass", "esn")),
    *(("GridCoverage", "rstdp"), ("RobotForaging", "spiking"), ("CartPole", "mlp")),
)
"""Each kernel of the fast tasks and of the agents, once."""

SEEDS = np.array([0, 1, 2, 2**62 + 5, 2**64 - 1], np.uint64)


def parametrize_pairs(quick_pairs):
    """Every supported pair. Each takes seconds to compile, so all but `quick_pairs` are slow tests."""
    pairs = product(FAST_TASKS + SLOW_TASKS, AGENTS)
    cases = [pytest.param(*pair, marks=() if pair in quick_pairs else SLOW) for pair in pairs]
    return pytest.mark.parametrize(("task_name", "agent_name"), cases)


def make_pair(task_name, agent_name):
    """The task, the family and some genomes."""
    task, family = brief(task_name, 200), FAMILIES[agent_name]()
    return task, family, random_genomes(family, task.description, 2 if is_heavy(task_name) else 9)


def assert_same_outcomes(task, family, genomes, seeds=SEEDS, worker_count=2):
    """Compares the engine of the current device with the generic rollout, twice, and returns the engine."""
    expected = Rollout(task, family.controller(task.description)).play(genomes, seeds)
    with Workers(worker_count) as workers:
        evaluator = Evaluator(task, family, workers, device_genomes=genomes)
        evaluator.compile(genomes)
        for order in (1, -1):  # The second batch finds the state that the first left.
            actual = evaluator.play(genomes[::order], seeds)
            assert actual.steps.tolist() == expected.steps[::order].tolist()
            np.testing.assert_array_equal(actual.returns, expected.returns[::order])
    return evaluator._engine
