"""Other people's Gymnasium envs as tasks: their spaces, their faults, and worker processes."""

import json
import os
import re
import subprocess
import threading
from functools import partial
from pathlib import Path

import gymnasium as gym
import numpy as np
import psutil
import pytest
from gymnasium import spaces
from other_envs import Guess, Spaces, short_guess
from support import COMMAND, LEARNING, gym_return, random_agent, timeless_log

from evolarium.agents import load
from evolarium.core import Image, InputError
from evolarium.core.host import EnvError, host_seed
from evolarium.core.retina import look, new_retina
from evolarium.core.seeds import FIRST_TEST_SEED, run_seeds
from evolarium.envs import flattened, make_task
from evolarium.evolution import evaluate, evolve, resume
from evolarium.evolution.engines import host_pool
from evolarium.evolution.evaluator import Evaluator
from evolarium.evolution.explanation import explain
from evolarium.evolution.watching import write_clip
from evolarium.evolution.workers import Workers
from evolarium.leaderboard import compare

pytestmark = pytest.mark.usefixtures("no_curves")
FEW = {"test_episodes": 3}
BOX = spaces.Box(-1, 1, (2,))


def guess(**kwargs):
    return make_task("Guess-v0", max_episode_steps=20, kwargs=kwargs)


@pytest.mark.parametrize("family", [*LEARNING, "random", "ppo", "dqn"])
def test_every_agent_trains_on_gymnasiums_own_env_and_replays_there(family, tmp_path):
    run = evolve("CartPole-v1", family, steps=1000, settings=FEW | {"max_episode_steps": 15}, out=tmp_path)
    champion = load(tmp_path)
    assert evaluate(champion, episodes=3).tolist() == list(run.result.returns)
    env = gym.make("CartPole-v1", max_episode_steps=15)
    assert gym_return(champion, FIRST_TEST_SEED + 2, env) == run.result.returns[2]


def test_unbounded_observations_need_no_settings():
    assert evolve(guess(), "mlp", steps=30_000, workers=1).score > 1.8


OBSERVED = [
    spaces.Discrete(5, start=-2),
    spaces.MultiDiscrete([[2, 3], [4, 5]]),
    spaces.MultiBinary(3),
    spaces.Box(0, 9, (2, 3), np.int32),
    spaces.Box(np.float32([1, -np.inf]), np.float32([1, np.inf])),
    spaces.Box(0, 1, ()),
    spaces.Dict(a=BOX, b=spaces.Tuple([spaces.Discrete(2), BOX])),
    spaces.Text(3),
    spaces.Box(0, 255, (30, 20, 3), np.uint8),
    spaces.Box(0, 255, (30, 20), np.uint8),
    spaces.Box(0, 255, (4, 30, 20), np.uint8),
]
ACTED = [
    spaces.Discrete(3, start=-1),
    spaces.Discrete(1),
    spaces.MultiDiscrete([3]),
    spaces.MultiDiscrete([[2, 1], [4, 3]], start=[[5, 5], [-1, 0]]),
    spaces.MultiBinary(2),
    spaces.MultiBinary((2, 2)),
    spaces.Box(0.1, 0.3, (2, 2), np.float64),
    spaces.Box(-3, 3, (2,), np.int16),
    spaces.Box(np.float32([-np.inf, 0, -np.inf]), np.float32([np.inf, np.inf, -5])),
    spaces.Dict(gear=spaces.Discrete(3, start=1), pedals=BOX),
    spaces.Tuple([spaces.Discrete(2), spaces.MultiBinary(2)]),
]


@pytest.mark.parametrize("agent", ["mlp", "ppo"])
@pytest.mark.parametrize(("observed", "acted"), list(zip(OBSERVED, ACTED, strict=True)), ids=str)
def test_spaces_are_served(observed, acted, agent):
    factory = partial(Spaces, observed, acted)
    small = {"envs": 2, "n_steps": 4, "n_epochs": 1} if agent == "ppo" else {"population": 4}
    run = evolve(factory, agent, steps=16, settings=FEW | small, workers=1)
    assert gym_return(run.champion, FIRST_TEST_SEED, flattened(factory())) == run.result.returns[0]


def test_random_play_reaches_every_choice_of_a_mixed_action():
    env = Spaces(BOX, spaces.Dict(gear=spaces.Discrete(3, start=1), pedals=BOX))
    evaluate(random_agent(make_task(lambda: env), "random"), task=lambda: env, episodes=150, workers=1)
    gears, counts = np.unique([action["gear"] for action in env.actions], return_counts=True)
    assert gears.tolist() == [1, 2, 3]
    assert counts == pytest.approx([200] * 3, abs=40)


@pytest.mark.parametrize(
    ("observed", "acted", "named"),
    [
        (spaces.Sequence(BOX), BOX, "observation space Sequence"),
        (spaces.Graph(BOX, None), BOX, "observation space Graph"),
        (spaces.Discrete(10**9), BOX, "1,000,000,000 entries"),
        (BOX, spaces.Dict(word=spaces.Text(4)), "action space Text"),
        (BOX, spaces.Discrete(10**9), "action space Discrete"),
    ],
)
def test_other_spaces_are_refused_by_name(observed, acted, named, tmp_path):
    with pytest.raises(InputError, match=named):
        evolve(partial(Spaces, observed, acted), "mlp", out=tmp_path / "run")
    assert not (tmp_path / "run").exists()


def test_the_retina_gives_each_patchs_mean():
    image = np.random.default_rng(0).integers(256, size=(21, 16, 3), dtype=np.uint8)
    retina = new_retina(Image(height=21, width=16, channels=3), 4, 8)
    look(retina, image.reshape(-1, 1))
    bands = np.split(image, [5, 10, 15])
    means = [patch.mean(axis=(0, 1)) / 255 for band in bands for patch in np.split(band, 4, axis=1)]
    np.testing.assert_allclose(retina.means[:, 0], np.ravel(means), rtol=1e-6)


@pytest.mark.parametrize(
    ("task", "message"),
    [
        ("Acrobot", "did you mean 'Acrobot-v1'"),
        ("no_such_module:Env-v0", "cannot import no_such_module"),
        ("other_envs:Other-v0", "registers no env 'Other-v0'"),
        (Guess(), "a function that makes an env"),
        (dict, "must return a gymnasium.Env"),
        (guess(colour=1), "unexpected keyword argument 'colour'"),
    ],
    ids=range(6),
)
def test_a_wrong_task_is_named(task, message):
    with pytest.raises(InputError, match=message):
        evolve(task, "random")


def test_step_limits_are_the_envs_own_or_the_stated_cap():
    limits = [make_task(task).max_episode_steps for task in ("CartPole-v1", short_guess, "Guess-v0")]
    assert limits == [500, 7, 10_000]
    endless = make_task("Guess-v0", kwargs={"length": -1})
    with Workers(1) as one:
        family = random_agent(endless, "random").family
        assert Evaluator(endless, family, one).play(np.zeros((1, 0)), np.zeros(1, np.uint64)).steps == 10_000


def test_folded_seeds_stay_apart():
    folded = [
        {host_seed(seed) for run in range(50) for seed in run_seeds(purpose, run, 0, 100).tolist()}
        for purpose in ("validation", "training")
    ]
    assert FIRST_TEST_SEED + 10**6 < min(folded[0]) <= max(folded[0]) < min(folded[1])
    assert max(folded[1]) < 2**31


@pytest.mark.parametrize("agent", ["mlp", "ppo"])
@pytest.mark.parametrize(
    ("fault", "message"), [("raise", "KeyError: 'the gearbox'"), ("observation", "NaN"), ("reward", "reward")]
)
def test_a_failing_env_names_its_error_and_seed(agent, fault, message):
    with pytest.raises(EnvError, match=rf"Guess-v0 failed in the episode with seed \d+: .*{message}"):
        evolve(guess(fault=fault), agent, steps=1000, workers=1)


def test_a_run_that_its_env_stopped_resumes_exactly(tmp_path):
    trigger = tmp_path / "trigger"
    run = partial(evolve, guess(fault="raise", trigger=str(trigger)), "mlp", steps=15_000, workers=1)
    run(out=tmp_path / "whole")
    with pytest.raises(EnvError):
        run(out=tmp_path / "parts", progress=lambda row: row["generation"] == 3 and trigger.touch())
    assert load(tmp_path / "parts").notes["steps"] > 0
    trigger.unlink()
    resume(tmp_path / "parts", workers=1)
    assert timeless_log(tmp_path / "whole") == timeless_log(tmp_path / "parts")


@pytest.fixture
def eager_workers(monkeypatch):
    """Workers start at once, and nothing is played until one is ready."""
    has_workers = host_pool.HostPool.has_workers

    def wait(pool, order, _seconds):
        while not has_workers(pool, order, 10.0) and pool._starting:
            threading.Event().wait(0.05)
        return has_workers(pool, order, 0.0)

    monkeypatch.setattr(host_pool.HostPool, "has_workers", wait)
    monkeypatch.setattr("evolarium.evolution.engines.hosts.LEAST_SECONDS_FOR_PROCESSES", 0)
    before = set(psutil.Process().children())
    yield
    assert set(psutil.Process().children()) == before


def test_workers_change_nothing_even_if_one_dies(eager_workers, tmp_path):
    trigger = tmp_path / "trigger"
    factory = lambda: Guess(fault="die once", trigger=trigger)  # noqa: E731 - no worker can import it

    def arm(row):
        if row["generation"] == 2:
            trigger.touch()

    for workers in (1, 2):
        evolve(factory, "mlp", steps=12_000, workers=workers, out=tmp_path / str(workers), progress=arm)
        assert trigger.exists() == (workers == 1)
        trigger.unlink(missing_ok=True)
    assert timeless_log(tmp_path / "1") == timeless_log(tmp_path / "2")
    assert (tmp_path / "1/champion.json").read_text() == (tmp_path / "2/champion.json").read_text()


@pytest.mark.parametrize(("fault", "message"), [("raise", "the gearbox"), ("die", "exited with 7, 3 times")])
def test_an_env_that_fails_in_a_worker_ends_the_run(fault, message, eager_workers):
    with pytest.raises(EnvError, match=message) as caught:
        evolve(guess(fault=fault), "mlp", workers=2)
    assert ("other_envs.py" in caught.value.details) == (fault == "raise")


def test_a_factory_that_cannot_be_sent_runs_here(eager_workers):
    lock = threading.Lock()
    with pytest.warns(UserWarning, match="runs on one core"):
        assert evolve(lambda: lock and Guess(), "mlp", steps=1000, workers=2, settings=FEW).score > 0


def test_a_factorys_annotations_are_never_evaluated():
    modes = []

    def factory(render_mode: OnlyForTypeCheckers = None):  # noqa: F821
        modes.append(render_mode)
        return Guess()

    make_task(factory).make_env("rgb_array").close()
    assert modes[-1] == "rgb_array"


def command(*arguments, cwd):
    environment = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
    words = [COMMAND[0], "-P", *COMMAND[1:], *map(str, arguments)]
    return subprocess.run(words, cwd=cwd, env=environment, capture_output=True, text=True, timeout=300)


def test_a_module_is_imported_only_when_the_user_names_it(tmp_path):
    source = Path(__file__).with_name("other_envs.py").read_text()
    (tmp_path / "mine.py").write_text(f"{source}\nPath('imported').touch()\n")
    options = "--agent=mlp", "--steps=1000", "--set=kwargs={length=5}", "--out=run", "--json"
    score = json.loads(command("train", "mine:Guess-v0", *options, cwd=tmp_path).stdout)["score"]
    (tmp_path / "imported").unlink()
    for verb in ("eval", "resume"):
        refused = command(verb, "run", cwd=tmp_path)
        assert (refused.returncode, "--task" in refused.stderr) == (2, True)
    assert not (tmp_path / "imported").exists()
    replayed = command("eval", "run", "--task=mine:Guess-v0", "--json", cwd=tmp_path)
    assert np.mean(json.loads(replayed.stdout)["returns"]) == score


def test_a_factorys_run_resumes_only_with_that_factory(tmp_path):
    evolve(short_guess, "mlp", steps=500, out=tmp_path, workers=1)
    with pytest.raises(InputError, match="other_envs:short_guess, not other_envs:Guess"):
        resume(tmp_path, task=Guess, steps=2000)
    assert resume(tmp_path, task=short_guess, steps=2000, workers=1).steps >= 2000


def test_compare_takes_ids_and_factories(tmp_path):
    tasks = ["Guess-v0", lambda: Guess(length=5)]
    comparison = compare(tasks, "mlp,random,scripted", runs=1, steps=6000, workers=1, out=tmp_path)
    scores = {(row["task"], row["method"]): row["iqm"] for row in comparison.summary()}
    (short,) = {task for task, _ in scores} - {"Guess-v0"}
    assert scores["Guess-v0", "mlp"] > scores["Guess-v0", "random"] > scores[short, "mlp"] > 0
    assert {pair.method for pair in comparison.inapplicable} == {"scripted"}
    assert re.search("Guess-v0", (tmp_path / "report.html").read_text())


def test_watch_and_explain(tmp_path):
    agent = random_agent(make_task("MountainCar-v0", max_episode_steps=5), "mlp")
    write_clip(agent, tmp_path / "car.gif")
    explain(agent, tmp_path / "car.png")
    assert min(file.stat().st_size for file in tmp_path.iterdir()) > 2000
    with pytest.raises(InputError, match="cannot be drawn"):
        write_clip(random_agent(make_task(short_guess), "mlp"), tmp_path / "none.gif", task=short_guess)
