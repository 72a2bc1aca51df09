"""Every task through Gymnasium's single and vector interfaces."""

import copy
import pickle

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.error import ResetNeeded
from gymnasium.utils.env_checker import check_env
from gymnasium.vector import AutoresetMode
from support import COMPILED, env_id, every_task, is_heavy, python

from evolarium.core import InputError, check_task
from evolarium.envs import TASKS
from evolarium.envs.registry import BUILT_IN


def sampled(space, count, seed=0):
    space.seed(seed)
    return [space.sample() for _ in range(count)]


def trajectory(env, actions):
    rows = []
    for action in actions:
        observation, reward, terminated, truncated, _ = env.step(action)
        rows.append((observation.tolist(), reward, terminated, truncated))
        if terminated or truncated:
            rows.append(env.reset()[0].tolist())
    return rows


@every_task
def test_task_keeps_the_kernel_contract(name):
    check_task(TASKS[name]())


@every_task
@pytest.mark.filterwarnings("ignore:.*Box observation space m..imum value is -?infinity")
def test_gymnasium_checker(name):
    check_env(gym.make(env_id(name)).unwrapped)


@every_task
def test_a_seed_fixes_all_later_episodes_whatever_ran_before(name):
    used, new = gym.make(env_id(name)), gym.make(env_id(name))
    actions = sampled(new.action_space, 150 if is_heavy(name) else 1000)
    used.reset(seed=1)
    other = trajectory(used, actions)
    assert np.array_equal(used.reset(seed=2)[0], new.reset(seed=2)[0])
    assert trajectory(used, actions) == (again := trajectory(new, actions))
    assert (again != other) == TASKS[name].seeded


@pytest.mark.parametrize("name", [name for name in COMPILED if TASKS[name].seeded])
def test_unseeded_envs_differ(name):
    first, second = (gym.make_vec(env_id(name), 8) for _ in range(2))
    first.reset(), second.reset()
    assert pickle.dumps(first.state) != pickle.dumps(second.state)


def test_the_registry_agrees_with_each_class():
    for name, _, version, limit in BUILT_IN:
        assert (TASKS[name].version, TASKS[name].model_fields["max_episode_steps"].default) == (
            version,
            limit,
        )


@every_task
@pytest.mark.parametrize("lanes", [1, 2, 67])
@pytest.mark.parametrize("mode", list(AutoresetMode))
def test_native_batch_equals_gymnasiums_batch_of_single_envs(name, lanes, mode):
    limit, lanes = (4, min(lanes, 9)) if is_heavy(name) else (25, lanes)
    native = gym.make_vec(env_id(name), lanes, autoreset_mode=mode, max_episode_steps=limit)
    plain = gym.vector.SyncVectorEnv(
        [lambda: gym.make(env_id(name), max_episode_steps=limit)] * lanes, autoreset_mode=mode
    )
    assert not isinstance(native, gym.vector.SyncVectorEnv)
    assert (native.observation_space, native.action_space) == (plain.observation_space, plain.action_space)
    np.testing.assert_array_equal(native.reset(seed=5)[0], plain.reset(seed=5)[0])
    ends = 0
    for actions in sampled(native.action_space, 3 * limit + 5):
        (*ours, info), (*theirs, their_info) = native.step(actions), plain.step(actions)
        for mine, expected in zip(ours, theirs, strict=True):
            np.testing.assert_array_equal(mine, expected, strict=True)
        assert ours[0] in native.observation_space
        assert info.keys() == their_info.keys()
        ended = ours[2] | ours[3]
        ends += ended.sum()
        for tally in set(info) - {"final_obs", "_final_obs", "final_info", "_final_info"}:
            np.testing.assert_array_equal(info[tally], their_info[tally])
        if "final_obs" in info:
            np.testing.assert_array_equal(info["_final_obs"], their_info["_final_obs"])
            np.testing.assert_array_equal(info["final_obs"][ended], np.stack(their_info["final_obs"][ended]))
        if mode is AutoresetMode.DISABLED and ended.any():
            np.testing.assert_array_equal(
                *(envs.reset(options={"reset_mask": ended})[0] for envs in (native, plain))
            )
    assert ends >= 3 * lanes


@every_task
def test_results_do_not_change_when_the_env_steps_again(name):
    for env in (
        gym.make(env_id(name)),
        gym.make_vec(env_id(name), 3, autoreset_mode="SameStep", max_episode_steps=1),
    ):
        actions = sampled(env.action_space, 3)
        kept = [env.reset(seed=0), env.step(actions[0])]
        copies = copy.deepcopy(kept)
        env.step(actions[1])
        env.reset()
        np.testing.assert_equal(kept, copies)


@every_task
def test_time_limit_is_truncation(name):
    env = gym.make(env_id(name), max_episode_steps=2)
    env.reset(seed=0)
    assert [env.step(action)[2:4] for action in sampled(env.action_space, 2)] == [
        (False, False),
        (False, True),
    ]
    limit = TASKS[name]().max_episode_steps
    assert (
        gym.spec(env_id(name)).max_episode_steps
        == gym.make_vec(env_id(name), 2).task.max_episode_steps
        == limit
    )


@every_task
@pytest.mark.parametrize("clone", [copy.deepcopy, lambda env: pickle.loads(pickle.dumps(env))])
def test_a_pickled_env_goes_on_from_its_state(name, clone):
    env, envs = gym.make(env_id(name)), gym.make_vec(env_id(name), 5)
    steps = 10 if is_heavy(name) else 100
    actions, batches = sampled(env.action_space, 5 * steps), sampled(envs.action_space, steps)
    env.reset(seed=3)
    envs.reset(seed=3)
    trajectory(env, actions[:3])
    envs.step(batches[0])
    twin, twins = clone(env), clone(envs)
    assert trajectory(env, actions) == trajectory(twin, actions)
    np.testing.assert_equal([envs.step(batch) for batch in batches], [twins.step(batch) for batch in batches])


@every_task
def test_wrong_actions_are_refused_and_change_nothing(name):
    env, envs = gym.make(env_id(name)), gym.make_vec(env_id(name), 4)
    for each in (env, envs):
        each.reset(seed=0)
        good, before = np.asarray(each.action_space.sample(), float), pickle.dumps(each.unwrapped.state)
        space = each.unwrapped.task.describe().action
        past_the_ends = space.low[-1] - 1, space.high[-1] + 1
        for value in (np.nan, np.inf, *past_the_ends, *(() if space.kind == "box" else (0.5, 1 + 1e-12))):
            bad = good.copy()
            bad.flat[-1] = value
            with pytest.raises(InputError, match="is not in"):
                each.step(bad)
        for bad in (good[..., None], "left", None, [[0], [0, 1]]):
            with pytest.raises(InputError, match="shape"):
                each.step(bad)
        assert pickle.dumps(each.unwrapped.state) == before


def test_a_wrong_real_action_names_its_env():
    envs = gym.make_vec(env_id("CartPole"), 3, continuous=True)
    envs.reset(seed=0)
    envs.step([[0.3], [-1], [1]])
    with pytest.raises(InputError, match=r"\[1.5\] of env 1"):
        envs.step([[0.3], [1.5], [1]])


def test_stepping_needs_a_reset_before_the_start_and_after_the_end():
    env = gym.make(env_id("FlappyBird"))
    with pytest.raises(ResetNeeded):
        env.step(0)
    env.reset()
    while not env.step(1)[2]:
        pass
    with pytest.raises(ResetNeeded):
        env.step(0)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"gravty": 1}, "did you mean 'gravity'"),
        ({"gravity": float("nan")}, "gravity"),
        ({"opening": 2}, "opening"),
        ({"num_envs": 0}, "number of envs"),
        ({"num_envs": 10**9}, "number of envs"),
        ({"autoreset_mode": "next_step"}, "did you mean 'NextStep'"),
    ],
)
def test_wrong_arguments_are_named(arguments, message):
    with pytest.raises(InputError, match=message):
        gym.make_vec(env_id("FlappyBird"), **arguments)


def test_gymnasiums_vector_wrappers_work():
    envs = gym.wrappers.vector.RecordEpisodeStatistics(gym.make_vec(env_id("FlappyBird"), 2))
    envs = gym.wrappers.vector.NormalizeObservation(envs)
    envs.reset(seed=0)
    infos = [envs.step(np.zeros(2, int))[4] for _ in range(33)]
    assert [info["episode"]["l"].tolist() for info in infos if info] == [[16, 16], [16, 16]]


@pytest.mark.parametrize("name", ["CartPole", "AtariBoxing"])
def test_make_vec_takes_minus_one_for_no_step_limit(name):
    constants = {"dt": 1e-9} if name == "CartPole" else {"observation": "ram"}
    envs = gym.make_vec(f"evolarium/{name}-v0", 1, max_episode_steps=-1, **constants)
    envs.reset(seed=0)
    assert not any(envs.step(np.zeros(1, int))[3][0] for _ in range(510))


def test_vector_env_answers_call_as_gymnasiums_does():
    native, sync = (
        gym.make_vec("evolarium/CartPole-v0", 2, vectorization_mode=mode, render_mode="rgb_array")
        for mode in (None, "sync")
    )
    for envs in (native, sync):
        envs.reset(seed=0)
    assert np.array_equal(native.call("render"), sync.call("render"))
    assert native.get_attr("task") == sync.get_attr("task")


def test_task_registered_at_run_time_runs_in_async_vector_env():
    code = (
        "import gymnasium as gym, evolarium.envs as envs;"
        "envs.register(type('Mine', (envs.TASKS['CartPole'],), {'__module__': '__main__'}));"
        "vector = gym.make_vec('evolarium/Mine-v0', 2, vectorization_mode='async');"
        "print(vector.reset(seed=0)[0].shape); vector.close()"
    )
    assert python(code) == "(2, 4)"
