"""The agents rstdp and spiking, and the trainer for agents that learn as they act."""

from threading import Event

import numpy as np
import pytest
from support import gym_return, timeless_log

from evolarium.agents import Agent, load
from evolarium.agents.rstdp import Rstdp
from evolarium.agents.spiking import METHODS, Spiking
from evolarium.core import Description, InputError, Rollout, Space
from evolarium.core.rollout import Stopped
from evolarium.envs import make_task
from evolarium.evolution import configure, evolve, resume
from evolarium.evolution.explanation import explain, record_episode
from evolarium.evolution.lifetime import LifetimeTrainer

pytestmark = pytest.mark.usefixtures("no_curves")
FEW_TESTS = {"test_episodes": 20}
BODY = make_task("AnimatStingray", max_episode_steps=250)


def embodied(genome, task=BODY, **settings):
    return Agent(Rstdp(**settings), task.description, np.array(genome, float))


@pytest.fixture(scope="module")
def balancer(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("evolarium.evolution.curve.draw_curve", lambda *_: None)
        return evolve(
            "CartPole", "rstdp", steps=60_000, settings=FEW_TESTS, out=tmp_path_factory.mktemp("run")
        )


def test_rstdp_learns_to_balance_and_its_file_keeps_the_weights(balancer):
    assert balancer.score > 200
    assert gym_return(load(balancer.folder), 1_000_000) == balancer.result.returns[0]


@pytest.mark.parametrize("control", [{"learning_rate": 0}, {"shuffle_dopamine": True}])
def test_it_does_not_without_plasticity_or_with_shuffled_dopamine(control):
    assert evolve("CartPole", "rstdp", steps=60_000, settings=FEW_TESTS | control).score < 100


def test_a_resumed_life_is_the_uninterrupted_one(tmp_path):
    whole, half = tmp_path / "whole", tmp_path / "half"
    settings = FEW_TESTS | {"shuffle_dopamine": True}
    evolve("CartPole", "rstdp", steps=12_000, settings=settings, out=whole)
    evolve("CartPole", "rstdp", steps=5000, settings=settings, out=half)
    resume(half, steps=12_000)
    assert timeless_log(whole) == timeless_log(half)
    assert load(whole).genome.tolist() == load(half).genome.tolist()


def test_it_learns_on_an_env_that_python_steps():
    assert evolve("CartPole-v1", "rstdp", steps=25_000, settings=FEW_TESTS, workers=1).score > 80


class StopsLater(Event):
    def __init__(self, looks):
        super().__init__()
        self.looks = looks

    def is_set(self):
        self.looks -= 1
        return self.looks < 0


def test_a_stopped_generation_leaves_no_trace():
    stopped, steady = (LifetimeTrainer(make_task("CartPole"), Rstdp(), 0) for _ in range(2))
    with pytest.raises(Stopped):
        stopped.advance(StopsLater(5))
    assert stopped.advance(Event()) == steady.advance(Event())
    np.testing.assert_equal(stopped.state(), steady.state())


@pytest.mark.parametrize("name", ["genes", "experience"])
@pytest.mark.parametrize("wrong", [np.nan, np.inf, -2, 3e38])
def test_a_damaged_learner_goes_on_or_says_why_not(name, wrong):
    trainer = LifetimeTrainer(make_task("CartPole"), Rstdp(), 0)
    state = trainer.state()
    trainer.restore(state | {name: np.full_like(state[name], wrong)})
    generation = trainer.advance(Event())
    assert "finite" in (trainer.finished() or "") or (np.isfinite(wrong) and generation.steps >= 1000)
    with pytest.raises(InputError, match=name):
        trainer.restore(state | {name: state[name][1:]})


def test_every_kind_of_action_is_chosen_evenly_before_learning():
    observation = Space.box(a=(-1, 1))
    for action, choices in (
        (Space.choices(a=3), 3),
        (Space.choices(a=2, b=3), 6),
        (Space.box(a=(-2, 2), b=(0, 1)), 9),
        (Space(kind="multi_binary", names=("a", "b"), low=(0, 0), high=(1, 1)), 4),
    ):
        description = Description(observation=observation, action=action)
        policy = Agent(Rstdp(), description, Rstdp().genomes(description).start).policy()
        policy.reset(0)
        actions = [policy([1.0]) for _ in range(200 * choices)]
        assert all(chosen in action.to_gymnasium() for chosen in actions[:20])
        assert np.unique(actions, axis=0, return_counts=True)[1] == pytest.approx([200] * choices, abs=50)


@pytest.mark.parametrize(
    ("task", "settings", "message"),
    [
        ("CartPole", {"network": "embodied"}, "actuators"),
        ("CartPole", {"input_gain": [1, 2]}, "input_gain needs"),
        ("CartPole", {"input_gain": 0}, "not all 0"),
        ("CartPole", {"place_cells": 100}, "place_cells"),
        ("RobotForaging", {"levels": 256, "group_size": 256}, "limit"),
        ("RobotForaging", {"place_cells": 2**15, "group_size": 256}, "at most"),
        ("GrownForaging", {"place_cells": 4096}, "in all"),
        ("AnimatStingray", {"method": "STDP"}, "nothing to optimise"),
    ],
)
def test_what_rstdp_cannot_do_is_refused(task, settings, message):
    with pytest.raises(InputError, match=message):
        evolve(task, "rstdp", settings=settings, steps=1)


def test_among_many_cells_it_is_evolved_and_never_plastic():
    task = make_task("EyePatterning", max_episode_steps=10)
    assert evolve(task, "rstdp", evaluations=1, settings={"test_episodes": 1}).evaluations == 24
    with pytest.raises(InputError, match="many cells"):
        evolve(task, "rstdp", preset="general")


def test_presets_on_a_body():
    assert configure(BODY, "rstdp").optimizer_name == "cma"
    assert configure(BODY, "rstdp", preset="general").optimizer_name is None
    paper = configure("AnimatStingray", "rstdp", preset="paper")
    assert paper.task.step_ms * paper.task.max_episode_steps == 20_000 <= paper.evaluation.episode_steps


def test_a_genome_holds_the_parameters_that_its_method_frees():
    sizes = {name: Rstdp(method=name).genomes(BODY.description).size for name in METHODS}
    assert [sizes[name] for name in ("STDP", "R-STDP", "DA-STDP", "IFDM-STDP")] == [0, 1, 2, 5]
    decoded = Rstdp().embodied(BODY.description).parameters(np.array([[0.5, 7, -1, 0.5, np.nan]]))
    assert decoded.tolist() == [[1, 1, 0, 5, 0]]


def test_the_embodied_network_is_wired_as_in_the_thesis():
    policy = embodied([0.5] * 5).policy()
    policy.reset(0)
    synapses, count = policy.memory.networks.synapses, 440 + 570 + 74
    assert synapses.starts[0, -1] == pytest.approx(0.13 * count**2, rel=0.01)
    assert synapses.inhibitory[0, :count].mean() == pytest.approx(0.2, abs=0.04)
    stimulated = []
    for _ in range(9 * 7):
        policy(np.zeros(79))
        stimulated.append((policy.memory.networks.neurons.spikes[0, :438].reshape(6, 73) > 0).mean(axis=1))
    assert np.argmax(stimulated[::9], axis=1).tolist() == [0, 1, 2, 3, 4, 5, 0]


def test_dopamine_reaches_the_farthest_neuron_late_and_weakened():
    agent = embodied([0, 1, 1, 0.1, 0.5], reward="raw")
    policy, levels = agent.policy(), []
    farthest = agent.controller().distances.argmax()
    for step in range(120):
        policy(np.zeros(79), 4.0 * (step == 10))
        levels.append(policy.memory.networks.dopamine.level[0, [0, farthest]].tolist())
    centre, edge = np.array(levels[10::10]).T
    assert centre == pytest.approx(2 * 0.5 ** np.arange(11))
    assert edge == pytest.approx([0] * 9 + [2 / np.e, 1 / np.e])


def test_the_agent_finds_the_records_that_the_task_would_give_it():
    tasks = BODY, BODY.replace(record_reward=True)
    own, given = (record_episode(embodied([0, 1, 0, 0, 1], task), task, 0, 250).groups for task in tasks)
    assert max(own["dopamine"]["centre"]) > 0
    assert own["dopamine"]["centre"] == pytest.approx(given["dopamine"]["centre"])
    first_reward = np.flatnonzero(own["dopamine"]["centre"])[0]
    weights = own["mean weights"]["input to output"]
    assert set(weights[:first_reward]) == {1} != set(weights[first_reward:])


@pytest.mark.parametrize("body", [False, True])
def test_explain_shows_spikes_weights_and_dopamine(body, balancer, tmp_path):
    agent, task = (embodied([0.5] * 5), BODY) if body else (balancer.champion, balancer.config.task)
    titles = " ".join(record_episode(agent, task, 0, 2).groups)
    assert all(word in titles for word in ("spikes", "weight", "dopamine"))
    explain(agent, tmp_path / "agent.png", steps=20)
    assert (tmp_path / "agent.png").stat().st_size > 30_000


def test_an_evolved_spiking_network_follows_its_equations():
    description = Description(observation=Space.box(a=(-1, 1), b=(-1, 1)), action=Space.box(y=(-99, 99)))
    family, generator = Spiking(hidden=3, squash="clip"), np.random.default_rng(0)
    genome = generator.uniform(-0.5, 0.5, family.genomes(description).size)
    sensing, synapses, thresholds = family.network(2, 1).split(genome)
    policy, (v, u, rates) = Agent(family, description, genome).policy(), np.outer((-65.0, -13, 0), np.ones(4))
    for seen in generator.uniform(-1, 1, (4, 2)):
        steady = family.idle_current + family.input_current * (np.append(seen @ sensing, 0) - thresholds)
        for _ in range(family.window_ms):
            fired = v >= 30
            v, u, rates = np.where(fired, -65, v), u + 2 * fired, 0.9 * rates + fired
            drive = np.clip(steady + family.spike_current * fired[:3] @ synapses - u, -150, 1000)
            for _ in range(2):
                v = v + 0.5 * (0.04 * v * v + 5 * v + 140 + drive)
            u = u + 0.1 * (0.2 * v - u)
        assert policy(seen) == pytest.approx(rates[3] - 1, abs=1e-5)
    assert rates.any()


def test_extreme_genes_do_not_hang_or_crash_either_agent():
    task = make_task("CartPole")
    for family in (Rstdp(), Spiking()):
        size = family.genomes(task.description).size
        genomes = np.random.default_rng(0).choice([-1e300, -1e30, 0, 1e30, 1e300], (8, size))
        returns, steps = Rollout(task, family.controller(task.description)).play(genomes, [0])
        assert (np.isnan(returns) | (returns == steps)).all()


def test_spiking_evolves_to_balance():
    assert evolve("CartPole", "spiking", steps=500_000, settings=FEW_TESTS).score > 475


@pytest.mark.slow
@pytest.mark.parametrize(("task", "runs", "least"), [("CartPole", 10, 475), ("RobotForaging", 5, 35)])
def test_rstdp_in_250_000_steps(task, runs, least):
    assert np.median([evolve(task, "rstdp", seed=seed, steps=250_000).score for seed in range(runs)]) >= least


@pytest.mark.slow
@pytest.mark.parametrize("task", ["AnimatQuadropus", "AnimatStingray"])
def test_ppo_runs_on_a_body(task):
    pytest.importorskip("stable_baselines3")
    run = evolve(make_task(task, max_episode_steps=100), "ppo", steps=5000)
    assert run.steps >= 5000 and run.score > 0
