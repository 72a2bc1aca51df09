import copy
import subprocess
import sys

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.error import ResetNeeded
from support import WITHOUT_CELLS

pytest.importorskip("stable_baselines3")

from stable_baselines3 import PPO
from stable_baselines3.common.env_checker import check_env
from stable_baselines3.common.env_util import make_vec_env
from stable_baselines3.common.evaluation import evaluate_policy
from stable_baselines3.common.monitor import Monitor
from stable_baselines3.common.vec_env import VecCheckNan, VecFrameStack, VecNormalize

from evolarium.core import InputError
from evolarium.envs import make_task
from evolarium.envs.sb3 import TaskVecEnv

every_task = pytest.mark.parametrize("task", WITHOUT_CELLS, ids=lambda task: task.__name__)
every_variant = pytest.mark.parametrize(
    ("task_id", "constants"),
    [*((task.gymnasium_id(), {}) for task in WITHOUT_CELLS), ("evolarium/CartPole-v0", {"continuous": True})],
)


def random_actions(env, steps):
    env.action_space.seed(0)
    return [np.array([env.action_space.sample() for _ in range(env.num_envs)]) for _ in range(steps)]


@every_variant
@pytest.mark.filterwarnings("ignore:We recommend you to use a symmetric")  # Some sources act in [0, 1].
def test_sb3_checker_accepts_the_single_env(task_id, constants):
    check_env(gym.make(task_id, **constants), warn=True)  # Its other warnings are errors here.


@every_variant
@pytest.mark.parametrize("lanes", [1, 2, 67])
def test_equals_a_dummy_vec_env_of_single_envs(task_id, constants, lanes):
    constants = {**constants, "max_episode_steps": 18}
    ours = TaskVecEnv(task_id, lanes, seed=5, **constants)
    theirs = make_vec_env(task_id, lanes, seed=5, env_kwargs=constants)
    assert (ours.observation_space, ours.action_space) == (theirs.observation_space, theirs.action_space)
    np.testing.assert_array_equal(ours.reset(), theirs.reset(), strict=True)
    episodes = 0
    for actions in random_actions(ours, 40):
        (*arrays, infos), (*expected_arrays, expected_infos) = ours.step(actions), theirs.step(actions)
        for array, expected in zip(arrays, expected_arrays, strict=True):
            np.testing.assert_array_equal(array, expected, strict=True)
        for info, expected in zip(infos, expected_infos, strict=True):
            assert info.keys() == (expected.keys() if "episode" in expected else {"TimeLimit.truncated"})
            assert info["TimeLimit.truncated"] is expected["TimeLimit.truncated"]
            if "episode" in info:
                episodes += 1
                np.testing.assert_array_equal(info["terminal_observation"], expected["terminal_observation"])
                assert info["episode"]["l"] == expected["episode"]["l"]
                assert 0 <= info["episode"]["t"] < 600
                assert info["episode"]["r"] == pytest.approx(expected["episode"]["r"], abs=1e-6)
    assert episodes >= 2 * lanes
    np.testing.assert_array_equal(ours.reset(), theirs.reset())


def test_a_fall_in_the_last_step_is_not_a_truncation():
    def last_info(limit):
        env = TaskVecEnv("CartPole", 1, seed=0, max_episode_steps=limit)
        env.reset()
        while "episode" not in (info := env.step(np.array([1]))[3][0]):
            pass
        return info

    fall = last_info(500)["episode"]["l"]
    assert [last_info(limit)["TimeLimit.truncated"] for limit in (fall - 1, fall)] == [True, False]


@every_task
def test_results_are_not_shared(task):
    env = TaskVecEnv(task(max_episode_steps=3), 3, seed=0)
    results, snapshots = [env.reset()], []
    snapshots.append(results[0].copy())
    for actions in random_actions(env, 8):
        results.append(env.step(actions))
        snapshots.append(copy.deepcopy(results[-1]))
    np.testing.assert_equal(results, snapshots)
    assert len({id(info) for result in results[1:] for info in result[3]}) == 8 * 3


@every_task
def test_ppo_trains_and_is_evaluated_through_sb3_wrappers(task):
    env = VecCheckNan(VecNormalize(VecFrameStack(TaskVecEnv(task(max_episode_steps=3), 4), 2)), True)
    model = PPO("MlpPolicy", env, n_steps=8, batch_size=32, n_epochs=1, seed=0, device="cpu").learn(32)
    assert [episode["l"] for episode in model.ep_info_buffer] == [3] * 8
    assert evaluate_policy(model, env, 8, return_episode_rewards=True)[1] == [3] * 8


def test_evaluate_policy_reports_returns_before_normalisation():
    env = VecNormalize(TaskVecEnv("CartPole", 4))
    model = PPO("MlpPolicy", env, seed=0, device="cpu")
    returns, lengths = evaluate_policy(model, env, 8, return_episode_rewards=True)
    assert returns == lengths
    assert env.env_is_wrapped(Monitor, [0]) + env.env_is_wrapped(gym.wrappers.ClipAction, 1) == [True, False]


def test_a_seed_applies_to_the_next_reset_only():
    env = TaskVecEnv("CartPole", 2)
    assert env.seed(np.int64(3)) == [3, 4]
    first = env.reset()
    assert not np.array_equal(env.reset(), first)
    np.testing.assert_array_equal(TaskVecEnv(make_task("CartPole"), 1, seed=4).reset()[0], first[1])


def test_attributes():
    env = TaskVecEnv(make_task("CartPole", force=5.0), 3, gravity=1.0)
    assert env.get_attr("force") + env.env_method("get_wrapper_attr", "gravity", indices=2) == [5, 5, 5, 1]
    env.set_attr("label", "all")
    env.set_attr("label", "last", -1)
    assert env.get_attr("label") == ["all", "all", "last"]
    assert not env.has_attr("action_masks")
    with pytest.raises(InputError, match="gravity is fixed"):
        env.set_attr("gravity", 2.0)
    with pytest.raises(AttributeError, match="no method 'jump'"):
        env.env_method("jump")


def test_one_lane_can_be_reset():
    env, untouched = TaskVecEnv("CartPole", 2, seed=0), TaskVecEnv("CartPole", 2, seed=0)
    start, _ = env.reset(), untouched.reset()
    [(observation, _)] = env.env_method("reset", seed=0, indices=1)
    np.testing.assert_array_equal(observation, start[0])
    np.testing.assert_array_equal(env.step(np.ones(2))[0], untouched.step(np.ones(2))[0][[0, 0]])


@every_task
def test_images_are_those_of_single_envs(task):
    ours = TaskVecEnv(task.__name__, 2, seed=1, render_mode="rgb_array")
    theirs = make_vec_env(task.gymnasium_id(), 2, seed=1)
    ours.reset(), theirs.reset()
    np.testing.assert_array_equal(ours.render(), theirs.render())
    np.testing.assert_array_equal(ours.env_method("render", indices=1)[0], theirs.get_images()[1])


def test_wrong_calls_are_named():
    for arguments, message in [
        ({"num_envs": 0}, "number of envs"),
        ({"num_envs": None}, "number of envs"),
        ({"seed": -1}, "seed must be"),
        ({"render_mode": "rgb"}, "rgb_array"),
        ({"gravty": 1}, "gravity"),
    ]:
        with pytest.raises(InputError, match=message):
            TaskVecEnv("CartPole", **{"num_envs": 2, **arguments})
    env = TaskVecEnv("CartPole", 2)
    with pytest.raises(ResetNeeded):
        env.step(np.zeros(2))
    env.reset()
    with pytest.raises(InputError, match="of env 1"):
        env.step(np.array([0, 2]))


def test_torch_is_optional_and_the_missing_extra_is_named():
    script = """
import sys
import evolarium.envs
from evolarium.core import InputError
from evolarium.evolution import evolve
assert "torch" not in sys.modules
sys.modules["stable_baselines3"] = None
try:
    import evolarium.envs.sb3
except ImportError as error:
    print(error)
try:
    evolve("CartPole", "ppo")
except InputError as error:
    print(error)
"""
    output = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stdout
    assert ['"rl" extra' in line for line in output.splitlines()] == [True, True]
