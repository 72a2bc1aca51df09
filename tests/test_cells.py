"""Tasks with many cells: one program with a memory for each cell, and PPO with each cell as a lane."""

from threading import Event

import gymnasium as gym
import numpy as np
import pytest
from support import EVOLVED, env_id, gym_return, random_agent

from evolarium.agents import Agent
from evolarium.core import InputError
from evolarium.core.cells import ALIVE, BORN, DEAD
from evolarium.envs import TASKS
from evolarium.evolution import evaluate, evolve
from evolarium.evolution.baselines.algorithms import Ppo

SMALL = {"eye_neurons": 4, "brain_neurons": 40, "free_glia": 3, "max_episode_steps": 40}
EAGER = SMALL | {"movement_ms": 20, "synapse_distance": 0.3}
TASK = TASKS["EyePatterning"](**EAGER)


@pytest.mark.parametrize(
    ("family", "settings"),
    [("agrn", {}), ("rnn", {"history": 1}), ("esn", {}), ("neat", {}), ("cgp", {"recurrency": 0.5})],
)
def test_each_cell_acts_as_a_policy_of_its_own_from_its_birth(family, settings):
    agent, generator = random_agent(TASK, family, **settings), np.random.default_rng(0)
    one_cell = Agent(agent.family, agent.description.replace(cells=0), agent.genome)
    colony, watched = agent.policy(), {cell: one_cell.policy() for cell in (0, 7, 8, 58)}
    life = np.full(59, DEAD)
    for _ in range(25):
        observation = generator.random((59, 20), np.float32)
        drawn = generator.choice([DEAD, ALIVE, BORN], 59, p=(0.1, 0.8, 0.1))
        observation[:, -1] = life = np.where((life == DEAD) & (drawn == ALIVE), BORN, drawn)
        actions = colony(observation)
        assert not actions[life == DEAD].any()
        for cell, policy in watched.items():
            if life[cell] == BORN:
                policy.reset()
            if life[cell] != DEAD:
                assert np.array_equal(actions[cell], policy(observation[cell]))


@pytest.mark.parametrize("family", [*EVOLVED, "random", "scripted"])
def test_the_rollout_equals_a_gymnasium_loop(family):
    agent = random_agent(TASK, family)
    assert evaluate(agent, episodes=3, seed=5, workers=1).tolist() == [
        gym_return(agent, s) for s in (5, 6, 7)
    ]


def test_a_run_is_the_same_on_any_number_of_threads():
    one, two = (
        evolve(TASK, "agrn", evaluations=150, settings={"test_episodes": 8}, workers=count)
        for count in (1, 2)
    )
    assert one.result.returns == two.result.returns
    assert one.score > 1


def test_a_bad_action_names_its_cell():
    env = gym.make(env_id("EyePatterning"), **SMALL)
    env.reset(seed=0)
    actions = np.zeros(env.action_space.shape)
    actions[17, 3] = np.nan
    with pytest.raises(InputError, match="of cell 17"):
        env.step(actions)


def test_the_number_of_envs_is_limited_before_they_are_allocated():
    with pytest.raises(InputError, match="from 1 to 128"):
        gym.make_vec(env_id("GrownForaging"), 10_000)


def test_ppo_learns_from_the_live_cells_alone_and_counts_steps_of_the_world():
    trainer = Ppo(
        envs=2, n_steps=30, n_epochs=1, batch_size=4096, hidden=(8,), normalize_observations=False
    ).trainer(TASK, 0)
    assert trainer.advance(Event()).steps == 60
    buffer = trainer.model.rollout_buffer
    life = buffer.observations[..., -1].ravel()
    sampled = np.concatenate([batch.observations[:, -1] for batch in buffer.get(500)])
    assert len(life) == 60 * 59
    assert (life == DEAD).any()
    assert sorted(sampled) == sorted(life[life > DEAD])


def test_ppos_champion_is_one_small_network_that_replays():
    settings = {"hidden": [8], "n_steps": 20, "n_epochs": 1, "test_episodes": 2}
    run = evolve(TASK, "ppo", steps=80, settings=settings, workers=1)
    assert run.champion.genome.size == 21 * 8 + 9 * 14
    assert list(run.result.returns) == [gym_return(run.champion, 1_000_000 + index) for index in range(2)]


def test_an_off_policy_baseline_is_refused():
    with pytest.raises(InputError, match="many cells"):
        evolve(TASK, "sac")
