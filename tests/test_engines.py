"""Our host tasks, and Atari and Bullet against the envs that come with their engines."""

import sys
from functools import partial, reduce
from operator import add

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env
from support import HOSTED, LEARNING, env_id, gym_return, random_agent

from evolarium.core import InputError
from evolarium.envs import TASKS, make_task
from evolarium.envs.atari import emulator
from evolarium.envs.atari.games import GAMES
from evolarium.evolution import evaluate, evolve

ONE_OF_A_KIND = [name for name in HOSTED if name.removeprefix("Atari") not in GAMES]


def episode(env, seed, steps=150):
    env.action_space.seed(seed)
    rows = [env.reset(seed=seed)[0].tobytes()]
    for _ in range(steps):
        observation, reward, terminated, _, _ = env.step(env.action_space.sample())
        assert observation in env.observation_space
        rows.append((observation.tobytes(), reward))
        if terminated:
            break
    return rows


@pytest.mark.parametrize("name", ONE_OF_A_KIND)
@pytest.mark.filterwarnings("ignore:.*we recommend using a symmetric and normalized")
def test_gymnasium_checker(name):
    with gym.make(env_id(name)) as env:
        check_env(env.unwrapped)


@pytest.mark.parametrize("name", HOSTED)
def test_an_episode_depends_on_its_seed_alone(name):
    with gym.make(env_id(name)) as env:
        steps = 400 if name == "AtariKungFuMaster" else 150  # It starts with a scene that takes no input.
        first, other = episode(env, 1, steps), episode(env, 2, steps)
        assert episode(env, 1, steps) == first != other


@pytest.mark.parametrize("name", ONE_OF_A_KIND)
def test_wrong_use_is_refused(name):
    with gym.make(env_id(name)) as env:
        with pytest.raises(gym.error.ResetNeeded):
            env.step(env.action_space.sample())
        env.reset(seed=0)
        for action in (99, np.full(env.action_space.shape, np.nan), [0] * 99):
            with pytest.raises(InputError, match="action"):
                env.step(action)


@pytest.mark.parametrize("name", ["AtariBoxing", "BulletAnt"])
@pytest.mark.parametrize("family", [*LEARNING, "random"])
def test_rollout_and_gym_loop_give_the_same_bits(name, family):
    task = make_task(name, max_episode_steps=150 if name == "AtariBoxing" else 15)
    if (name, family) == ("AtariBoxing", "rstdp"):  # It takes no images.
        task = task.replace(observation="ram")
    agent = random_agent(task, family)
    with gym.make(env_id(name), **dict(task)) as env:
        assert evaluate(agent, episodes=2, seed=0).tolist() == [
            gym_return(agent, seed, env) for seed in (0, 1)
        ]


@pytest.mark.parametrize("task", ["AtariBoxing", "ALE/Pong-v5", "BulletHalfCheetah"])
def test_ppo_trains(task):
    settings = {"envs": 1, "n_steps": 8, "n_epochs": 1, "max_episode_steps": 10, "test_episodes": 1}
    assert evolve(task, "ppo", steps=16, settings=settings).steps == 16


def test_make_vec_steps_each_env():
    envs = gym.make_vec("evolarium/AtariBoxing-v0", 2, observation="ram", max_episode_steps=3)
    assert envs.reset(seed=0)[0].shape == (2, 128)
    assert [envs.step([1, 2])[3].tolist() for _ in range(3)] == [[False] * 2, [False] * 2, [True] * 2]


@pytest.mark.parametrize("observation", ["pixels", "ram"])
def test_atari_is_ales_game_even_after_a_restore(observation):
    ours = gym.make("evolarium/Atari-v0", game="centipede", observation=observation, second_frame=0.0)
    kind = {"pixels": "rgb", "ram": "ram"}[observation]
    theirs = gym.make("ALE/Centipede-v5", frameskip=1, repeat_action_probability=0.0, obs_type=kind)
    episode(ours, 5, steps=300)
    np.testing.assert_array_equal(ours.reset(seed=0)[0], theirs.reset(seed=0)[0])
    total = 0
    for action in np.random.default_rng(0).integers(18, size=400):
        mine, original = ours.step(action), theirs.step(action)
        np.testing.assert_array_equal(mine[0], original[0])
        assert mine[1:3] == original[1:3]
        total += mine[1]
    assert total > 0


def test_a_quarter_of_actions_last_two_frames_and_a_reset_loads_nothing(monkeypatch):
    env = gym.make("evolarium/AtariBoxing-v0", observation="ram").unwrapped
    monkeypatch.setattr(emulator, "_load", None)
    env.reset(seed=0)
    start, steps = env.ale.getEpisodeFrameNumber(), 0
    while not env.step(0)[2]:
        steps += 1
    assert (env.ale.getEpisodeFrameNumber() - start) / steps == pytest.approx(1.25, abs=0.02)
    assert env.reset(seed=1)[0].any()
    assert not env.step(0)[2]


def test_atari_keys():
    task, meanings = make_task("AtariBoxing"), emulator.inspect_game("Boxing")[1]
    held = [set(), {"space"}, {"down", "left", "space"}]
    assert [meanings[task.action_from_keys(keys, set())] for keys in held] == ["NOOP", "FIRE", "DOWNLEFTFIRE"]


@pytest.mark.parametrize("game", ["Boxng", "combat", "../boxing"])
def test_an_unknown_game_is_named(game):
    with pytest.raises(InputError, match="unknown game"):
        evolve("Atari", "random", settings={"game": game})


@pytest.mark.parametrize(
    ("task", "module", "extra"),
    [
        ("AtariKrull", "ale_py", "atari"),
        ("ALE/Pong-v5", "ale_py", "atari"),
        ("BulletAnt", "pybullet_envs_gymnasium", "bullet"),
    ],
)
def test_a_missing_extra_is_named(task, module, extra, monkeypatch):
    monkeypatch.setitem(sys.modules, module, None)
    with pytest.raises(InputError, match=f'"{extra}" extra'):
        evolve(task, "random")


@pytest.mark.parametrize("name", [name for name in HOSTED if name.startswith("Bullet")])
def test_bullet_is_the_original_robot_in_a_private_simulation(name, monkeypatch):
    import pybullet
    from pybullet_envs_gymnasium import gym_locomotion_envs

    # The original's reward as it was before Python 3.12, when `sum` began to compensate for rounding.
    monkeypatch.setattr(gym_locomotion_envs, "sum", partial(reduce, add), raising=False)
    modes, connect = [], pybullet.connect
    monkeypatch.setattr(pybullet, "connect", lambda mode, **_: modes.append(mode) or connect(pybullet.DIRECT))
    with gym.make(env_id(name)) as ours:
        assert modes == [pybullet.DIRECT]
        original = getattr(gym_locomotion_envs, TASKS[name].original)()
        original.reset(seed=9)
        assert episode(ours, 3, steps=40) == episode(original, 3, steps=40)
        original.close()


@pytest.mark.parametrize(
    "game",
    [
        "Qbert",
        *(
            pytest.param(game, marks=pytest.mark.slow)
            for game in ("Tetris", "Amidar", "Koolaid", "Trondead", *GAMES)
        ),
    ],
)
def test_atari_episode_does_not_depend_on_earlier_ones(game):
    def record_episode(env, seed):
        observations, generator = [env.reset(seed=seed)[0]], np.random.default_rng(seed)
        for action in generator.integers(env.action_space.n, size=1500).tolist():
            observation, reward, terminated, *_ = env.step(action)
            observations.append(observation + reward)
            if terminated:
                break
        return np.array(observations)

    shared = (task := make_task("Atari", game=game, observation="ram")).make_env()
    for seed in range(10, 14):
        assert np.array_equal(record_episode(shared, seed), record_episode(task.make_env(), seed))
