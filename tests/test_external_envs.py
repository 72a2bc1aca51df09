"""Envs as their authors really write them give right results, or are rejected with the cause."""

import json
import os
import random
import subprocess
from functools import partial

import gymnasium as gym
import numpy as np
import pytest
from bit_env import BitEnv, ExclusiveEnv, ScaledEnv
from gymnasium import spaces, wrappers
from PIL import Image
from support import COMMAND, gym_return, python, random_agent

from evolarium.agents import Agent, load
from evolarium.core import InputError
from evolarium.core.host import EnvError
from evolarium.core.seeds import FIRST_TEST_SEED
from evolarium.envs import flattened, make_task
from evolarium.evolution import evaluate, evolve, resume
from evolarium.evolution.watching import watch, write_clip
from evolarium.leaderboard import compare, score_policy

pytestmark = pytest.mark.usefixtures("no_curves")
SMALL_PPO = {"envs": 1, "n_steps": 8, "n_epochs": 1}
SMALL_SETTINGS = {"mlp": {}, "cgp": {}, "rstdp": {}, "ppo": SMALL_PPO, "dqn": {"envs": 1}}


def train_briefly(task, agent="cgp", steps=100, out=None, **settings):
    settings = {"test_episodes": 3} | SMALL_SETTINGS[agent] | settings
    return evolve(task, agent, steps=steps, workers=1, settings=settings, out=out)


def read_result(directory):
    return json.loads((directory / "result.json").read_text())


class TimedEnv(BitEnv):
    def __init__(self, length):
        self.length = length

    def step(self, action):
        self.step_count += 1
        return self.observe(), 1.0, self.step_count == self.length, False, {}


def test_default_limit_does_not_truncate_an_env_that_terminates():
    result = train_briefly(partial(TimedEnv, 12_000), test_episodes=1).result
    assert (result.score, result.truncated_episodes) == (12_000, 0)


def test_score_that_the_default_limit_truncated_is_labelled(tmp_path):
    run = train_briefly(partial(TimedEnv, -1), out=tmp_path, test_episodes=2)
    assert (run.score, read_result(tmp_path)["truncated_episodes"]) == (10_000, 2)
    assert "truncated_episodes=2" in repr(run)
    assert train_briefly("MountainCar-v0").result.truncated_episodes == 0


def make_limited_env(limit, shape):
    assert shape == (2, (3, 4))
    return wrappers.TimeLimit(TimedEnv(-1), limit)


def test_factory_is_built_with_its_kwargs_before_its_limit_is_read(tmp_path):
    kwargs = {"limit": 7, "shape": (2, (3, 4))}
    assert train_briefly(make_limited_env, out=tmp_path, kwargs=kwargs).score == 7
    assert resume(tmp_path, task=make_limited_env, steps=500, workers=1).score == 7
    assert evaluate(tmp_path, task=make_limited_env, episodes=1) == 7
    task = make_task(make_limited_env, kwargs=kwargs)
    assert task.replace(kwargs=kwargs | {"limit": 9}).max_episode_steps == 9
    comparison = compare(make_limited_env, "random", runs=1, steps=10, settings={"kwargs": kwargs}, workers=1)
    assert comparison.summary()[0]["iqm"] == 7


class GlobalRngEnv(BitEnv):
    def __init__(self):
        self.layout = np.random.normal()

    def step(self, action):
        observation, reward, *rest = super().step(action)
        return observation, reward + self.layout + np.random.normal() + random.random(), *rest


@pytest.mark.parametrize("agent", ["cgp", "ppo", "rstdp"])
def test_global_generators_are_seeded_per_episode_and_restored(agent):
    scores = []
    for caller_seed in (1, 2):
        np.random.seed(caller_seed)
        random.seed(caller_seed)
        run = train_briefly(GlobalRngEnv, agent, steps=300)
        expected = np.random.RandomState(caller_seed).random(), random.Random(caller_seed).random()
        assert (np.random.random(), random.random()) == expected
        scores.append(run.result.returns)
    assert scores[0] == scores[1]
    assert run.result.is_reproducible
    assert evaluate(run, episodes=1, seed=FIRST_TEST_SEED + 2) == scores[0][2]


class CountingEnv(BitEnv):
    episode_count = 0

    def reset(self, **options):
        self.episode_count += 1
        return super().reset(**options)

    def step(self, action):
        observation, reward, *rest = super().step(action)
        return observation, reward + self.episode_count, *rest


def test_env_whose_reset_keeps_state_gets_new_instances():
    agent = random_agent(make_task(CountingEnv), "mlp")
    expected = [gym_return(agent, FIRST_TEST_SEED + index, CountingEnv()) for index in range(3)]
    assert evaluate(agent, task=CountingEnv, episodes=3).tolist() == expected


class RewardDecay(gym.RewardWrapper):
    scale = 1.0

    def reward(self, reward):
        self.scale *= 0.99
        return reward * self.scale


@pytest.mark.parametrize("agent", ["mlp", "ppo"])
@pytest.mark.parametrize("wrapper", [wrappers.NormalizeObservation, wrappers.NormalizeReward, RewardDecay])
def test_stateful_wrapper_is_rejected_by_name(wrapper, agent, tmp_path):
    with pytest.raises(InputError, match=f"the wrapper {wrapper.__name__} carries state"):
        train_briefly(lambda: wrappers.ClipReward(wrapper(BitEnv()), -9, 9), agent, out=tmp_path / "run")
    assert not (tmp_path / "run").exists()


class UnseededEnv(BitEnv):
    def step(self, action):
        observation, reward, *rest = super().step(action)
        return observation, reward + os.urandom(1)[0] / 1000, *rest


def test_irreproducible_env_trains_and_is_labelled(tmp_path):
    train_briefly(UnseededEnv, out=tmp_path)
    assert read_result(tmp_path)["is_reproducible"] is False


class OneEpisodeEnv(BitEnv):
    def reset(self, *, seed=None, options=None):
        return super().reset(seed=0)


@pytest.mark.parametrize(
    ("task", "constants", "expected"),
    [
        (OneEpisodeEnv, {}, False),
        (BitEnv, {}, True),
        ("LowPass", {}, False),
        ("SinglePole", {"start": "fixed"}, False),
        ("SinglePole", {}, True),
    ],
)
def test_score_is_called_held_out_only_if_test_episodes_differ(task, constants, expected):
    assert train_briefly(task, "mlp", **constants).result.is_held_out == expected


class ArrayRewardEnv(BitEnv):
    def reset(self, seed=None):
        return super().reset(seed=seed)

    def step(self, action):
        observation, reward, terminated, truncated, info = super().step(action)
        return observation.tolist(), np.array([reward]), np.bool_(terminated), int(truncated), info


@pytest.mark.parametrize("agent", ["cgp", "ppo", "rstdp"])
def test_signatures_and_rewards_that_sb3_accepts_give_the_same_run(agent):
    assert train_briefly(ArrayRewardEnv, agent).result.returns == train_briefly(BitEnv, agent).result.returns


class FourValueEnv(BitEnv):
    def step(self, action):
        return super().step(action)[:4]


class ObservationOnlyEnv(BitEnv):
    def reset(self, **options):
        return super().reset(**options)[0]


class VectorRewardEnv(BitEnv):
    def step(self, action):
        return self.observe(), np.zeros(2), False, True, {}


class FailingResetEnv(BitEnv):
    def reset(self, **options):
        raise ConnectionError("no licence")


@pytest.mark.parametrize("agent", SMALL_SETTINGS)
@pytest.mark.parametrize(
    ("env", "message"),
    [
        (FourValueEnv, r"step returned .* expected \(observation, reward, terminated"),
        (ObservationOnlyEnv, r"reset returned .* expected \(observation, info\)"),
        (VectorRewardEnv, "the reward .* expected one number"),
        (FailingResetEnv, "ConnectionError: no licence"),
    ],
)
def test_every_trainer_propagates_the_env_error(env, message, agent):
    with pytest.raises(EnvError, match=message):
        train_briefly(env, agent)


def test_ppo_trains_on_an_env_that_allows_one_instance():
    exclusive, ordinary = (train_briefly(env, "ppo", steps=64) for env in (ExclusiveEnv, BitEnv))
    assert np.array_equal(exclusive.champion.genome, ordinary.champion.genome)
    assert ExclusiveEnv.open_count == 0


IMAGE_SPACE = spaces.Box(0, 255, (32, 24, 3), np.uint8)


class ImageEnv(BitEnv):
    observation_space = IMAGE_SPACE

    def observe(self):
        return np.full(IMAGE_SPACE.shape, 255 * self.bit, np.uint8)


class MissionEnv(ImageEnv):
    observation_space = spaces.Dict(image=IMAGE_SPACE, mission=spaces.Space(), speed=spaces.Box(0, 1, (1,)))

    def observe(self):
        return {"image": super().observe(), "mission": "copy the bit", "speed": np.float32([0.5])}


@pytest.mark.parametrize(
    ("factory", "shape"),
    [
        (lambda: wrappers.FrameStackObservation(ImageEnv(), 2), (32, 24, 6)),
        (lambda: wrappers.FrameStackObservation(ImageEnv(), 6), (6 * 192,)),
        (MissionEnv, (193,)),
    ],
)
def test_images_in_stacks_and_dicts_train_and_replay(factory, shape):
    run = train_briefly(factory, "mlp", steps=10)
    assert run.champion.description.observation.shape == shape
    assert gym_return(run.champion, FIRST_TEST_SEED, flattened(factory())) == run.result.returns[0]


def test_dict_observation_holds_patch_means_and_reports_ignored_keys():
    env = flattened(MissionEnv())
    for seed in range(4):
        assert env.reset(seed=seed)[0].tolist() == [env.unwrapped.bit] * 192 + [0.5]
    assert "does not observe mission" in " ".join(make_task(MissionEnv).list_notices())


class CountEnv(BitEnv):
    observation_space = action_space = spaces.Box(0, np.inf, (1,), np.int32)

    def step(self, action):
        return super().step(action[0] % 2)


def test_integer_box_with_an_infinite_bound_is_unbounded():
    description = (task := make_task(CountEnv)).describe()
    assert (description.observation.high, description.action.high) == ((np.inf,), (20.5,))
    assert "range of width 20" in " ".join(task.list_notices())


def test_agent_file_without_spaces_version_keeps_its_spaces(tmp_path):
    run = train_briefly(CountEnv, "mlp", spaces_version=1)
    document = run.champion.to_json()
    del document["description"]["constants"]["spaces_version"]
    assert run.champion.description.observation.high == (2**31 - 1,)
    assert tuple(evaluate(Agent.from_json(document), task=CountEnv, episodes=3)) == run.result.returns


@pytest.mark.parametrize(
    ("frame", "color"),
    [
        (np.full((8, 9, 3), [1.0, 0.0, 0.2]), (255, 0, 51)),
        (np.full((8, 9, 4), [10, 20, 30, 255], np.uint8), (10, 20, 30)),
        (np.full((8, 9), 77), (77, 77, 77)),
    ],
)
def test_frames_of_other_types_are_written(frame, color, tmp_path):
    class DrawnEnv(BitEnv):
        render_mode = "rgb_array"

        def render(self):
            return frame

    write_clip(random_agent(make_task(DrawnEnv), "mlp"), tmp_path / "clip.gif", task=DrawnEnv)
    with Image.open(tmp_path / "clip.gif") as clip:
        assert (clip.size, clip.convert("RGB").getpixel((0, 0))) == ((9, 8), color)


def test_watch_shows_several_episodes_of_an_env_that_quits_pygame():
    agent = random_agent(make_task("Acrobot-v1", max_episode_steps=2), "mlp")
    assert list(watch(agent, episodes=2)) == [-2, -2]


class DictEnv(BitEnv):
    observation_space = spaces.Dict(bit=spaces.Discrete(2), grid=spaces.Box(0, 1, (2, 2)))

    def observe(self):
        return {"bit": self.bit, "grid": np.full((2, 2), self.bit, np.float32)}


class GridEnv(BitEnv):
    observation_space = spaces.Box(0, 1, (2, 2))

    def observe(self):
        return np.full((2, 2), self.bit, np.float32)


@pytest.mark.parametrize(
    ("factory", "policy"),
    [
        (partial(gym.make, "FrozenLake-v1"), "MlpPolicy"),
        (DictEnv, "MultiInputPolicy"),
        (GridEnv, "MlpPolicy"),
    ],
)
def test_score_policy_gives_an_sb3_model_unflattened_spaces(factory, policy):
    from stable_baselines3 import PPO

    model, env, expected = PPO(policy, factory(), seed=0), factory(), []
    for seed in range(FIRST_TEST_SEED, FIRST_TEST_SEED + 3):
        observation, total, flags = env.reset(seed=seed)[0], 0.0, ()
        while not any(flags):
            observation, reward, *flags, _ = env.step(
                model.predict(observation, deterministic=True)[0].item()
            )
            total += reward
        expected.append(total)
    assert score_policy(model, factory, episodes=3).tolist() == expected


def test_id_registered_with_a_time_aware_wrapper_trains(monkeypatch):
    spec = wrappers.TimeAwareObservation(gym.make("CartPole-v1")).spec
    monkeypatch.setitem(gym.registry, "TimedPole-v0", spec)
    assert train_briefly("TimedPole-v0").champion.description.observation.size == 5


def test_ale_ids_use_the_frame_limit_of_ale():
    ids = "PongNoFrameskip-v4", "ALE/Pong-v5"
    code = (
        f"from evolarium.envs import make_task; print([make_task(each).max_episode_steps for each in {ids}])"
    )
    assert python(code) == "[108000, 27000]"


PRINTING_MODULE = """
import atexit, os
import gymnasium as gym
print("imported")

def make_env():
    print("connected")
    os.write(1, b"from native code")
    return gym.make("CartPole-v1", max_episode_steps=5)

atexit.register(print, "disconnected")
"""


def test_env_prints_stay_off_stdout(tmp_path):
    (tmp_path / "printing.py").write_text(PRINTING_MODULE)
    words = ["train", "printing:make_env", "--agent=cgp", "--steps=50", "--out=run", "--json"]
    done = subprocess.run([*COMMAND, *words], cwd=tmp_path, capture_output=True, text=True, timeout=300)
    assert json.loads(done.stdout)["score"] == load(tmp_path / "run").notes["score"] == 5
    assert all(text in done.stderr for text in ("imported", "native code", "disconnected"))


def test_evaluate_takes_a_run_a_published_name_and_an_integral_float(capsys):
    run = evolve(partial(ScaledEnv, 2), "cgp", steps=100, progress=True, settings={"test_episodes": 10})
    assert "gen 1," in capsys.readouterr().err
    assert tuple(evaluate(run, episodes=1e1)) == run.result.returns
    assert evaluate("CartPole/mlp", episodes=2).tolist() == [500, 500]
    with pytest.raises(InputError, match=r"episodes must be an integer .* not 2\.5"):
        evaluate(run, episodes=2.5)
    with pytest.raises(InputError, match="progress is 'yes'"):
        evolve("CartPole", "mlp", progress="yes")
