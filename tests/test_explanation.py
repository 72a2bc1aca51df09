"""`explain` shows the inputs that matter, in the cell that the user chooses."""

from unittest.mock import Mock

import numpy as np
import pytest
from support import random_agent

from evolarium.agents import FAMILIES, Agent
from evolarium.core import InputError
from evolarium.envs import make_task
from evolarium.evolution.episode import play_episode
from evolarium.evolution.explanation import explain, record_episode
from evolarium.leaderboard import open_agent


def test_only_the_input_that_decides_the_action_has_influence():
    task, weights = make_task("CartPole"), np.zeros((5, 2))
    weights[1, 0], weights[3, 1] = 1e6, 1.0
    agent = Agent(FAMILIES["mlp"](hidden=(), input_gain=(1, 0, 1, 1)), task.description, weights.ravel())
    recording = record_episode(agent, task, 0, 100)
    assert [value > 0 for value in recording.influence.values()] == [False, False, False, True]
    assert recording.input_rms[1] == 0


@pytest.mark.parametrize(("family", "module"), [("agrn", "agrn.picture"), ("mlp", "pictures")])
def test_input_with_a_gain_of_zero_has_no_weight_in_the_picture(family, module, tmp_path, monkeypatch):
    drawn = []
    monkeypatch.setattr(
        f"evolarium.agents.{module}.draw_matrix", lambda _, weights, *__: drawn.append(weights)
    )
    explain(random_agent(make_task("CartPole"), family, input_gain=(1, 0, 1, 1)), tmp_path / "agent.png")
    assert drawn[0][:4].any(axis=1).tolist() == [True, False, True, True]


def test_program_does_not_claim_to_read_an_input_with_a_gain_of_zero():
    agent = open_agent("FlappyBird/cgp")
    blind = agent.family.replace(input_gain=0)
    assert "reads no input" in blind.summary(agent.description, agent.genome)
    assert "reads no input" not in agent.family.summary(agent.description, agent.genome)


def test_series_are_those_of_the_chosen_cell(tmp_path):
    agent, task = open_agent("EyePatterning/agrn"), make_task("EyePatterning")
    policy, observations = agent.policy(), []
    policy.reset(0)

    def act(observation, reward):
        observations.append(observation)
        return policy(observation, reward)

    for _ in zip(range(21), play_episode(task, 0, act), strict=False):
        pass
    cell = np.flatnonzero(observations[0][:, -1])[-1]
    first, chosen = (record_episode(agent, task, 0, 20, index).groups for index in (0, cell))
    assert np.array_equal(list(chosen["observations"].values()), np.array(observations)[:, cell].T)
    inner = [title for title in chosen if title not in ("observations", "actions")]
    assert inner
    assert all(chosen[title] != first[title] for title in inner)
    with pytest.raises(InputError, match="cell is 100000"):
        explain(agent, tmp_path / "eye.png", cell=100_000)


def test_explain_draws_an_encodings_genome(tmp_path, monkeypatch):
    monkeypatch.setattr(FAMILIES["kitano"], "draw_genome", draw_genome := Mock())
    explain(random_agent(make_task("CartPole"), "kitano"), tmp_path / "agent.png", steps=5)
    draw_genome.assert_called_once()
