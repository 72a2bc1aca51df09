import csv
import json
import subprocess
import sys
from threading import Event

import gymnasium as gym
import numpy as np
import pytest
from support import COMPILED, WITHOUT_CELLS, is_heavy

pytest.importorskip("stable_baselines3")

import torch

from evolarium.agents.senses import new_senses, sense
from evolarium.core import Description, InputError, Space
from evolarium.core.seeds import FIRST_TEST_SEED, TRAINING
from evolarium.core.simd import WIDTH
from evolarium.envs import TASKS
from evolarium.envs.cart_pole import CartPole
from evolarium.envs.flappy_bird import FlappyBird
from evolarium.envs.sb3 import TaskVecEnv
from evolarium.envs.ship_escape import ShipEscape
from evolarium.evolution import configure, evolve, resume
from evolarium.evolution.baselines import BASELINES
from evolarium.evolution.baselines.trainer import BaselineTrainer
from evolarium.evolution.baselines.wired_env import WiredEnv
from evolarium.evolution.presets import presets_of

OFF_POLICY = {"envs": 16, "train_freq": 16, "gradient_steps": 2, "learning_starts": 100, "buffer_size": 1600}
SMALL = {
    name: {"hidden": (8, 6), "batch_size": 64, **settings}
    for name, settings in {
        "ppo": {"envs": 16, "n_steps": 16, "n_epochs": 2},
        "dqn": OFF_POLICY,
        "sac": OFF_POLICY,
    }.items()
}
every_baseline = pytest.mark.parametrize("name", list(BASELINES))


class SwitchedCartPole(CartPole):
    def describe(self) -> Description:
        switch = Space(kind="multi_binary", names=("push",), low=(0,), high=(1,))
        return super().describe().replace(action=switch)


class LopsidedCartPole(CartPole):
    def describe(self) -> Description:
        return super().describe().replace(action=Space.box(push=(-0.3, 0.7)))


def trainer_for(name, task=None, seed=0, generations=0, **settings):
    task = task or CartPole(continuous=name == "sac")
    trainer = BASELINES[name](**{**SMALL[name], **settings}).trainer(task, seed)
    for _ in range(generations):
        trainer.advance(Event())
    return trainer


def genome_of(trainer):
    return next(trainer.candidates()).genome


def lane_seeds(trainer):
    return trainer.env.unwrapped._batch.block.seeds[: trainer.env.num_envs].tolist()


@pytest.mark.parametrize(
    ("name", "task", "settings"),
    [
        *(("ppo", task(), {}) for task in WITHOUT_CELLS),
        ("ppo", LopsidedCartPole(continuous=True), {"learning_rate": 0.03}),
        ("ppo", SwitchedCartPole(), {"normalize_observations": False}),
        ("ppo", ShipEscape(), {"history": 2, "input_limit": 0.5, "hidden": ()}),
        ("dqn", FlappyBird(), {}),
        ("dqn", CartPole(), {"activation": "tanh"}),
        ("sac", LopsidedCartPole(continuous=True), {"history": 1}),
    ],
)
def test_the_exported_agent_acts_as_the_model(name, task, settings):
    task = task.replace(max_episode_steps=40)  # A signal task starts with 25 steps of silence.
    trainer = trainer_for(name, task, generations=2, **{"envs": 4, **settings})
    agent = next(trainer.candidates()).agent(task.description)
    policy, env = agent.policy(), trainer.env
    env.training = False
    env.action_space.seed(0)
    inputs, expected, actual = env.reset(), [], []
    for _ in range(200):
        expected.append(trainer.model.predict(inputs, deterministic=True)[0][0])
        actual.append(policy(env.get_original_obs()[0, : task.describe().observation.size]))
        inputs, _, dones, _ = env.step(np.array([env.action_space.sample() for _ in range(env.num_envs)]))
        if dones[0]:
            policy.reset()
    np.testing.assert_allclose(actual, expected, atol=1e-5)
    assert len(np.unique(expected, axis=0)) > 1


@pytest.mark.parametrize("task", WITHOUT_CELLS)
def test_history_is_the_agents_own_up_to_the_terminal_observation(task):
    task, lanes = task(max_episode_steps=14), 9
    scaling = BASELINES["ppo"](history=2).family().wiring(task.description).scaling
    wired, plain = WiredEnv(TaskVecEnv(task, lanes, seed=0), scaling), TaskVecEnv(task, lanes, seed=0)
    memories = [new_senses(WIDTH, len(scaling.offsets)) for _ in range(lanes)]

    def sensed(lane, observation):
        sense(scaling, memories[lane], np.repeat(observation[:, None], WIDTH, axis=1))
        return memories[lane].inputs[:, 0]

    wired.action_space.seed(0)
    inputs, observations, episodes = wired.reset(), plain.reset(), 0
    for _ in range(40):
        np.testing.assert_array_equal(inputs, [sensed(lane, observations[lane]) for lane in range(lanes)])
        actions = np.array([wired.action_space.sample() for _ in range(lanes)])
        (inputs, _, dones, infos), (observations, _, _, plain_infos) = (
            wired.step(actions),
            plain.step(actions),
        )
        for lane in np.flatnonzero(dones):
            expected = sensed(lane, plain_infos[lane]["terminal_observation"])
            np.testing.assert_array_equal(infos[lane]["terminal_observation"], expected)
            memories[lane].fresh[:] = True
            episodes += 1
    assert episodes >= 2 * lanes


def test_the_replay_buffer_holds_raw_steps():
    # With so low a limit, normalising loses most of an observation.
    task = CartPole(max_episode_steps=10)
    state = trainer_for("dqn", task, generations=1, normalize_rewards=True, input_limit=0.1).state()
    before, after = state["replay.observations"], state["replay.next_observations"]
    assert state["replay.timeouts"].any()
    assert (state["replay.rewards"] == 1).all()
    np.testing.assert_allclose(after[..., 0], before[..., 0] + task.dt * before[..., 1], atol=1e-6)


@every_baseline
def test_a_seed_fixes_a_run_and_the_users_settings_survive(name):
    threads = torch.get_num_threads()
    torch.set_num_threads(2)
    generators = np.random.get_state(), torch.get_rng_state().numpy()
    first = genome_of(trainer_for(name, seed=2**63 - 1, generations=2))
    np.testing.assert_equal((np.random.get_state(), torch.get_rng_state().numpy()), generators)
    assert torch.get_num_threads() == 2
    torch.set_num_threads(threads)

    again = trainer_for(name, seed=2**63 - 1, generations=1)
    np.random.rand(), torch.rand(1)
    other = trainer_for(name, seed=2**63 - 2, generations=2)
    again.advance(Event())
    np.testing.assert_array_equal(genome_of(again), first)
    assert not np.array_equal(genome_of(other), first)


def test_episodes_come_from_the_training_range_and_runs_do_not_overlap():
    seeds = []
    for run_seed in (0, 1):
        trainer = trainer_for("ppo", CartPole(max_episode_steps=3), run_seed, n_steps=2)
        for _ in range(2):  # The lanes' first episodes, then their second.
            trainer.advance(Event())
            seeds += lane_seeds(trainer)
    assert len(set(seeds)) == 4 * 16
    assert all(seed in TRAINING for seed in seeds)


@every_baseline
def test_steps_and_episodes_are_counted_as_taken(name):
    trainer = trainer_for(name, CartPole(continuous=name == "sac", max_episode_steps=4))
    for _ in range(2):
        generation = trainer.advance(Event())
        assert generation.steps == (1024 if name == "dqn" else 256)
        assert generation[1:] == (generation.steps // 4, 4.0, 4.0, 0)


def test_a_stop_cuts_an_off_policy_generation_short():
    stop = Event()
    stop.set()
    assert trainer_for("dqn").advance(stop).steps == 256


def test_exploration_follows_the_steps():
    trainer = trainer_for("dqn", generations=1, exploration_steps=2048, exploration_final_eps=0.2)
    assert trainer.model.exploration_rate == pytest.approx(0.6)
    for _ in range(2):
        trainer.advance(Event())
    assert trainer.model.exploration_rate == pytest.approx(0.2)


def test_the_candidate_is_built_once_a_generation():
    trainer = trainer_for("ppo")
    first = next(trainer.candidates())
    assert next(trainer.candidates()) is first
    trainer.advance(Event())
    assert not np.array_equal(genome_of(trainer), first.genome)


@every_baseline
@pytest.mark.parametrize("generations", [0, 1, 2])
def test_a_state_is_restored_whole(name, generations):
    original, restored = trainer_for(name, generations=generations), trainer_for(name, seed=1)
    state = original.state()
    restored.restore(state)
    assert next(restored.candidates()).family == next(original.candidates()).family
    np.testing.assert_array_equal(genome_of(restored), genome_of(original))
    np.testing.assert_equal({**restored.state(), "replay.timeouts": 0}, {**state, "replay.timeouts": 0})
    if name != "ppo":
        ours, theirs = restored.model.replay_buffer, original.model.replay_buffer
        assert (ours.pos, ours.full) == (theirs.pos, theirs.full)
        assert np.logical_or(ours.timeouts, ours.dones)[ours.pos - 1].all()
    restored.advance(Event())
    assert restored.state()["adam.0.0.step"] > state["adam.0.0.step"]


@every_baseline
def test_a_wrong_state_is_refused(name):
    state, trainer = trainer_for(name, generations=1).state(), trainer_for(name)
    with pytest.raises(InputError, match="of shape"):
        trainer_for(name, hidden=(8, 5)).restore(state)
    for key, array in state.items():
        for damaged in ({k: v for k, v in state.items() if k != key}, {**state, key: array[None]}):
            with pytest.raises(InputError, match=key):
                trainer.restore(damaged)
    for key, value in [("steps", -1), ("returns.var", np.nan)]:
        with pytest.raises(InputError, match="out of range"):
            trainer.restore({**state, key: np.array(value)})


@every_baseline
def test_a_run_resumes_and_says_so(name, tmp_path):
    first = evolve("CartPole", name, settings=SMALL[name], steps=1000, out=tmp_path)
    second = resume(tmp_path, steps=3000)
    with (tmp_path / "log.csv").open() as log:
        marks = [row["resumed"] for row in csv.DictReader(log)]
    assert (first.result.exact, second.result.exact) == (True, False)
    assert 1000 <= first.steps < 3000 <= second.steps
    assert marks == ["0"] * first.result.generations + ["1"] * (len(marks) - first.result.generations)


def test_a_champion_replays_without_torch(tmp_path):
    run = evolve("FlappyBird", "ppo", settings={**SMALL["ppo"], "test_episodes": 5}, steps=2000)
    run.champion.save(tmp_path / "champion.json")
    script = f"""
import sys
sys.modules["torch"] = sys.modules["stable_baselines3"] = None
import gymnasium as gym
import evolarium.envs
from evolarium.agents import load
policy, env, returns = load(sys.argv[1]).policy(), gym.make("evolarium/FlappyBird-v0"), []
for seed in range({FIRST_TEST_SEED}, {FIRST_TEST_SEED + 5}):
    observation, total, over = env.reset(seed=seed)[0], 0.0, False
    policy.reset(seed)
    while not over:
        observation, reward, terminated, truncated, _ = env.step(policy(observation))
        total, over = total + reward, terminated or truncated
    returns.append(total)
print(returns)
"""
    replay = subprocess.run([sys.executable, "-c", script, tmp_path], capture_output=True, check=True)
    assert tuple(json.loads(replay.stdout)) == run.result.returns


@every_baseline
def test_divergence_ends_the_run_and_keeps_the_champion(name, tmp_path, monkeypatch):
    advance = BaselineTrainer.advance

    def spoiling_advance(trainer, stop):
        if trainer.model.num_timesteps >= 2000:
            for weights in trainer.model.policy.parameters():
                weights.register_hook(lambda gradient: gradient * np.nan)
        return advance(trainer, stop)

    settings = {**SMALL[name], "max_episode_steps": 20}
    sound = evolve("CartPole", name, settings=settings, steps=2000)
    monkeypatch.setattr(BaselineTrainer, "advance", spoiling_advance)
    run = evolve("CartPole", name, settings=settings, steps=10_000, out=tmp_path)
    assert "diverged" in run.result.stopped_because
    assert sound.steps < run.steps < 4000
    assert np.isfinite(run.score)
    resumed = resume(tmp_path)
    assert (resumed.steps, resumed.score) == (run.steps, run.score)


def test_another_fault_is_not_taken_for_divergence(monkeypatch):
    def fail():
        raise RuntimeError("out of memory")

    trainer = trainer_for("ppo")
    monkeypatch.setattr(trainer.model, "train", fail)
    with pytest.raises(RuntimeError, match="out of memory"):
        trainer.advance(Event())


@every_baseline
@pytest.mark.parametrize("task", [TASKS[name] for name in COMPILED])
def test_every_preset_trains_or_is_refused_by_name(name, task):
    for preset in presets_of(name):
        config = configure(task.__name__, name, preset=preset)
        space = config.task.describe().action.to_gymnasium()
        if config.task.describe().cells and name == "sac":
            with pytest.raises(InputError, match="cannot train the many cells"):
                config.agent.trainer(config.task, 0)
        elif isinstance(space, {"ppo": gym.Space, "dqn": gym.spaces.Discrete, "sac": gym.spaces.Box}[name]):
            small = SMALL[name] | (
                {"envs": 1, "n_steps": 2, "batch_size": 4096}
                if is_heavy(task.__name__) and name == "ppo"
                else {}
            )
            assert config.agent.replace(**small).trainer(config.task, 0).advance(Event()).steps > 0
        else:
            with pytest.raises(InputError, match=f"{name} needs a .* action space, and {task.__name__}'s"):
                config.agent.trainer(config.task, 0)


@pytest.mark.parametrize(
    ("name", "settings", "message"),
    [
        ("ppo", {"envs": 4096, "n_steps": 2**14, "history": 8}, "GiB"),
        ("dqn", {"buffer_size": 10**8}, "GiB"),
        ("sac", {"batch_size": 2**20, "hidden": (1024,)}, "GiB"),
        ("ppo", {"hidden": (4096, 4096)}, "at most 2,000,000"),
        ("sac", {"continuous": False}, "continuous=true"),
    ],
)
def test_impossible_settings_leave_nothing_behind(name, settings, message, tmp_path):
    with pytest.raises(InputError, match=message):
        evolve("CartPole", name, settings=settings, out=tmp_path / "run")
    assert not (tmp_path / "run").exists()


@pytest.mark.slow
def test_ppo_solves_cart_pole():
    scores = [evolve("CartPole", "ppo", seed=seed, steps=100_000, workers=1).score for seed in range(10)]
    assert sum(score >= 475 for score in scores) >= 9, scores


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(5))
def test_ppo_beats_the_human_mean_on_flappy_bird(seed):
    assert evolve("FlappyBird", "ppo", seed=seed, steps=600_000, workers=1).score > 20.3
