"""The studies conditioning and dopamine."""

import numpy as np
import pytest

from evolarium.agents import Agent
from evolarium.agents.rstdp import Rstdp
from evolarium.agents.spiking import METHODS
from evolarium.envs import make_task
from evolarium.evolution import evaluate
from evolarium.studies import run_study
from evolarium.studies.conditioning import Conditioning
from evolarium.studies.distal_reward import A, B, DistalReward
from evolarium.studies.dopamine import shuffle_in_time
from evolarium.studies.swimming import agent_swimmer, swim


@pytest.mark.parametrize(
    ("name", "rows", "figures"),
    [
        ("conditioning", METHODS, ["weights"]),
        (
            "dopamine",
            ["IFDM-STDP", "STDP", "Random spikes", "Scripted wave"],
            ["distances", "parameters", "searches"],
        ),
    ],
)
def test_at_the_quick_scale(name, rows, figures, tmp_path):
    report = run_study(name, tmp_path, scale="quick").read_text()
    assert all(f"\n| {row} | " in report for row in rows) and "nan" not in report
    assert sorted(path.stem for path in tmp_path.glob("*.png")) == figures


def test_a_trial_is_rewarded_only_if_the_wanted_group_wins():
    experiment = DistalReward(METHODS["DA-STDP"], 0, 17)
    trials = {wanted: [experiment.trial(wanted, 2100) for _ in range(10)] for wanted in (A, B)}
    assert [trial.rewarded for trial in trials[A]] == [trial.spikes_a > trial.spikes_b for trial in trials[A]]
    assert [trial.rewarded for trial in trials[B]] == [trial.spikes_b > trial.spikes_a for trial in trials[B]]
    assert {trial.rewarded for trial in trials[A] + trials[B]} == {False, True}


def test_a_life_told_its_own_rewards_repeats_and_one_told_them_shuffled_does_not():
    task = make_task("AnimatQuadropus", max_episode_steps=300)
    judge, genome = task.replace(record_reward=True), np.array([0, 1, 0, 0, 1.0])
    swimmers = [agent_swimmer(Agent(Rstdp(), judge.description, genome))]
    life = swim(judge, swimmers, [0])
    assert life.distances == pytest.approx(
        evaluate(Agent(Rstdp(), task.description, genome), episodes=1, seed=0)
    )
    assert swim(judge, swimmers, [0], life.rewards).distances == life.distances
    shuffled = shuffle_in_time(life.rewards, 10)
    assert sorted(shuffled[0, 9::10]) == sorted(life.rewards[0, 9::10])
    assert swim(judge, swimmers, [0], shuffled).distances != life.distances


@pytest.mark.slow
def test_da_stdp_favours_the_rewarded_group_and_then_turns():
    histories = [Conditioning().history("DA-STDP", seed) for seed in range(10)]
    leads = np.array([[trial.weight_a - trial.weight_b for trial in history] for history in histories])
    assert np.median(leads[:, 399]) >= 0.3
    assert np.median(leads[:, -1] - leads[:, 399]) < 0
