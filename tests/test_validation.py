"""Choosing the champion."""

import os
import signal

import numpy as np
import pytest

from evolarium.agents.mlp import Mlp
from evolarium.envs import make_task
from evolarium.evolution import evolve
from evolarium.evolution.sections import Evaluation
from evolarium.evolution.trainer import Candidate
from evolarium.evolution.validation import Validator
from evolarium.evolution.workers import Workers

LINEAR = Mlp(hidden=(), rescale="none")


def balancer(*weights):
    """Pushes right when the weighted state is positive."""
    return Candidate(LINEAR, np.column_stack([np.zeros(5), [*weights, 0]]).ravel())


STEADY, LUCKY, POOR, BROKEN = (
    balancer(0.03, 0.1, 3, 1),
    balancer(0, 0, 0, 1),
    balancer(0, 0, 1, 0),
    balancer(np.nan, 0, 0, 0),
)


@pytest.fixture
def validator():
    with Workers(1) as workers:
        yield Validator(make_task("CartPole"), Evaluation(), 0, workers)


@pytest.mark.parametrize("order", [(POOR, STEADY, LUCKY, BROKEN), (BROKEN, LUCKY, POOR, STEADY)])
def test_the_best_candidate_wins_in_any_order(validator, order):
    validator.spend(10**8, iter(order))
    assert validator.champion.candidate is STEADY
    assert len(validator.champion.returns) == 256


def test_a_clear_loser_is_dropped_after_a_few_episodes(validator):
    validator.spend(10**8, iter([STEADY]))
    before = validator.steps
    validator.spend(10**8, iter([POOR]))
    assert 0 < validator.steps - before < 2000


def test_races_lengthen_as_the_run_goes_on(validator):
    lengths = []
    for steps, gain in ((30_000, 3), (10**6, 4), (10**8, 5)):
        validator.spend(steps, iter([balancer(0.03, 0.1, gain, 1)]))
        lengths.append(len(validator.champion.returns))
    assert lengths == [4, 16, 256]


def test_nothing_is_played_that_could_pass_the_share(validator):
    validator.spend(4400, iter([STEADY]))
    assert validator.steps == 0
    validator.spend(4600, iter([STEADY]))
    assert (validator.steps, validator.champion) == (500, None)


@pytest.mark.parametrize("rival", [POOR, BROKEN, balancer(0.03, 0.1, 4, 1)])
def test_there_is_no_winner_until_a_rival_has_raced(validator, rival):
    validator.spend(10**8, iter([STEADY]))
    validator.restore(validator.state())
    assert validator.champion and not validator.winner
    validator.spend(10**8, iter([rival]))
    validator.restore(validator.state())
    assert validator.winner is validator.champion


def test_a_run_with_room_for_one_race_does_not_return_its_first_candidate():
    def run(share):
        settings = {"validation_share": share, "test_episodes": 2}
        return evolve("RobotForaging", "mlp", preset="frugal", evaluations=60, settings=settings)

    raced, unraced = run(0.1), run(0.0)
    assert 4 * 600 <= raced.result.validation_steps < 8 * 600
    assert np.array_equal(raced.champion.genome, unraced.champion.genome)


@pytest.mark.parametrize("workers", [1, 2])
def test_interrupt_ends_a_validation_of_endless_episodes(workers, monkeypatch):
    """Nothing moves the pole, so only the interrupt can end the first validation episode."""

    def play_endlessly(validator, training_steps, candidates, stop):
        os.kill(os.getpid(), signal.SIGINT)
        yield from iterate_stages(validator, 10**12, candidates, stop)

    iterate_stages = Validator.iterate_stages
    monkeypatch.setattr(Validator, "iterate_stages", play_endlessly)
    settings = {"dt": 1e-12, "max_episode_steps": 10**9, "episode_steps": 5}
    with pytest.raises(KeyboardInterrupt):
        evolve("CartPole", "mlp", settings=settings, steps=10**6, workers=workers)
