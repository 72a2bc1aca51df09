import csv
import json
import signal
import subprocess
import sys
import time

import gymnasium as gym
import numpy as np
import pytest
from filelock import FileLock
from small_board import HOSTILE, METHODS, SET_OPTIONS, SETTINGS, TASKS, command, copy_of_folders, crash_run

from evolarium.agents import load
from evolarium.core import InputError
from evolarium.core.seeds import FIRST_TEST_SEED
from evolarium.evolution import evaluate, train
from evolarium.leaderboard import Method, Sb3Policy, compare, load_comparison, pool, score_policy
from evolarium.leaderboard.jobs import Job
from evolarium.leaderboard.methods import slug
from evolarium.leaderboard.planning import Request
from evolarium.leaderboard.plots import curve_scores
from evolarium.leaderboard.protocol import load_protocol


@pytest.fixture
def interruptible():
    """A shell starts a background job with Ctrl-C ignored, which its children would inherit."""
    previous = signal.signal(signal.SIGINT, signal.default_int_handler)
    yield
    signal.signal(signal.SIGINT, previous)


@pytest.fixture
def folders(tmp_path_factory):
    with copy_of_folders(tmp_path_factory) as copy:
        yield copy


def again(folders, tasks="FlappyBird", agents="mlp", settings=SETTINGS, **options):
    places = {"out": folders.steps, "results": folders.results}
    return compare(tasks, agents, settings=settings, workers=1, **places, **options)


def row_of(folder, method="mlp", task="FlappyBird"):
    return next(row for row in load_comparison(folder).rows if (row.task, row.method) == (task, method))


def plan(tasks, agents, track="steps", settings=None):
    return Request(load_protocol(), track, None, {}, settings or {}).plan(
        tasks, [*map(Method.parse, agents)], ()
    )


def test_a_run_in_a_worker_is_the_run_that_train_makes(folders):
    row = row_of(folders.steps, HOSTILE)
    alone = train(Job(folders.steps, row, 3).config)
    assert (alone.config.seed, alone.config.optimizer_name) == (3, "openes")
    assert row.runs[3].result.returns == alone.result.returns
    assert len({run.champion for run in row.runs}) == 5


def test_the_command_skips_finished_runs_and_prints_rows_as_json(folders, monkeypatch):
    monkeypatch.setattr(pool, "Process", None)
    places = "--out", folders.steps, "--results", folders.results, *SET_OPTIONS
    done = command("compare", "CartPole", "--agents", "mlp,scripted,random", *places, "--json")
    trained, random = json.loads(done.stdout)
    iqm = np.mean([run.score for run in row_of(folders.steps, task="CartPole").runs])
    names = {"task": "CartPole", "method": "mlp", "track": "steps"}
    assert trained == names | {"runs": 2, "iqm": pytest.approx(iqm), "low": None, "high": None}
    assert random["runs"] == 2
    assert "CartPole has no scripted rule" in done.stderr


def test_an_agent_that_learns_nothing_is_run_once_and_says_so(folders):
    row = row_of(folders.steps, "random")
    assert (row.seeds, len(row.runs), len(row.scores)) == (5, 1, 5)
    assert train(Job(folders.steps, row, 4).config).result.returns == row.runs[0].result.returns
    assert "same every run" in repr(load_comparison(folders.steps))


@pytest.mark.parametrize(
    "change",
    [
        {"steps": 3001, "track": "steps"},
        {"settings": SETTINGS | {"sigma": 0.123}},
        {"settings": SETTINGS | {"gravity": 1}},
    ],
)
def test_finished_runs_with_other_settings_are_refused_and_kept(folders, change):
    before = load_comparison(folders.steps).summary()
    with pytest.raises(InputError, match=r"seed-0 holds a finished run with \w+\.(steps|sigma|gravity) = "):
        again(folders, **change)
    assert load_comparison(folders.steps).summary() == before


def test_a_folder_that_holds_something_else_is_refused(tmp_path):
    (tmp_path / "report.html").write_text("mine")
    with pytest.raises(InputError, match="not an empty folder"):
        compare("CartPole", "random", out=tmp_path)
    assert [path.name for path in tmp_path.iterdir()] == ["report.html"]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"tasks": ["CartPole", "Flapy"]}, "did you mean 'FlappyBird'"),
        ({"tasks": []}, "at least one task"),
        ({"agents": "mlp,agnr"}, "did you mean 'agrn'"),
        ({"agents": "mlp,mlp"}, "given 2 times"),
        ({"agents": "mlp,"}, "write a method as"),
        ({"agents": "mlp@fast"}, "unknown mlp preset"),
        ({"agents": "random,mlp:grneat"}, "mlp:grneat on CartPole"),
        ({"agents": "a\x1b[2J=mlp"}, "printable"),
        ({"agents": "scripted"}, "no scripted rule"),
        ({"agents": "sac"}, "sac needs a box"),
        ({"runs": 0}, "runs must be"),
        ({"steps": 0}, "steps"),
        ({"track": "tiem"}, "did you mean 'time'"),
        ({"workers": 0}, "workers must be"),
        ({"settings": {"sigmaa": 1}}, "did you mean 'sigma'"),
        ({"settings": {"mpl:sigma": 1}}, "did you mean 'mlp'"),
        ({"settings": {"random:sigma": 1}}, "'random' has no setting 'sigma'"),
        ({"settings": {"mlp:max_episode_steps": 9}}, "equal terms"),
        ({"settings": {"mlp:budget.steps": 9}}, "equal terms"),
        ({"policies": {"mine": 3}}, "a policy is a callable"),
        ({"policies": {"mlp": abs}}, "given 2 times"),
    ],
)
def test_a_wrong_call_is_refused_before_anything_is_written(tmp_path, options, message):
    with pytest.raises(InputError, match=message):
        compare(**{"tasks": "CartPole", "agents": "mlp,random"} | options, out=tmp_path / "out")
    assert not (tmp_path / "out").exists()


def test_a_track_brings_its_budget_and_the_preset_of_its_name():
    ppo, other, random = plan(["CartPole"], ["ppo", "ppo@default", "random"], "time").cells
    assert [cell.resolved.preset for cell in (ppo, other, random)] == ["time", "default", "default"]
    assert ppo.config["budget"] == other.config["budget"] == {"cpu_seconds": 20}


def test_a_setting_goes_to_the_methods_and_tasks_that_have_it():
    settings = {"b:sigma": 0.7, "sigma": 0.5, "continuous": True}
    made = plan(["CartPole", "FlappyBird"], ["a=mlp", "b=mlp", "sac"], settings=settings)
    assert [cell.config.get("optimizer", {}).get("sigma") for cell in made.cells] == [
        0.5,
        0.7,
        None,
        0.5,
        0.7,
    ]
    assert [(pair.task, pair.method) for pair in made.inapplicable] == [("FlappyBird", "sac")]


def test_an_interrupted_run_goes_on_to_the_same_result(folders, interruptible):
    row = row_of(folders.steps)
    job = Job(folders.steps, row, 2)
    crash_run(folders.steps, "FlappyBird", "mlp", 2)
    job.prepare()
    with pytest.raises(KeyboardInterrupt):
        train(job.config, out=job.folder.path, progress=lambda _: signal.raise_signal(signal.SIGINT))
    logged = job.folder.log.read_text()
    with pytest.raises(InputError, match="no finished run with the seed 2"):
        load_comparison(folders.steps)
    ended = []
    (resumed,) = again(folders, progress=ended.append).rows
    assert [(each.run.seed, each.done, each.total) for each in ended] == [(2, 5, 5)]
    assert resumed.runs[2].champion == row.runs[2].champion
    assert job.folder.log.read_text().startswith(logged)  # with its timings, so it was not run again


def test_an_interrupted_baseline_starts_again(tmp_path):
    job = Job(tmp_path, plan(["CartPole"], ["ppo"]).cells[0], 0)
    job.prepare()
    job.folder.path.mkdir()
    job.folder.config.write_text(job.config.to_toml())
    job.folder.checkpoint.touch()
    job.prepare()
    assert not job.folder.path.exists()


def test_a_worker_that_dies_fails_its_run_and_no_other(folders, monkeypatch):
    before, send = row_of(folders.steps), pool.Process.send
    for seed in (1, 2):
        crash_run(folders.steps, "FlappyBird", "mlp", seed)
    monkeypatch.setattr(
        pool.Process,
        "send",
        lambda w, *order: w._process.kill() if order[0]["seed"] == 1 else send(w, *order),
    )
    done = command(
        "compare",
        "FlappyBird",
        "--agents",
        "mlp",
        "--out",
        folders.steps,
        "--results",
        folders.results,
        *SET_OPTIONS,
    )
    after = row_of(folders.steps)
    assert done.exit_code == 1
    assert "seed 1, failed: the run's process" in done.stdout
    assert (after.seeds, after.failed, after.runs[2].champion) == (5, 1, before.runs[2].champion)
    assert after.estimate.value <= before.estimate.value
    lines = list(csv.DictReader((folders.steps / "runs.csv").read_text().splitlines()))
    assert [bool(line["failure"]) for line in lines] == [False, True, False, False, False]


@pytest.mark.skipif(sys.platform == "win32", reason="POSIX signals")
@pytest.mark.parametrize(("name", "code"), [("SIGINT", 130), ("SIGKILL", -9)])
def test_workers_save_and_end_with_their_parent(tmp_path, interruptible, name, code):
    words = [
        "compare",
        "CartPole",
        "--agents",
        "mlp",
        "--steps",
        "1000G",
        "--workers",
        "1",
        "--out",
        tmp_path,
    ]
    run = tmp_path / "runs" / "CartPole" / "mlp" / "seed-0"
    with subprocess.Popen([sys.executable, "-m", "evolarium.cli", *words], stderr=subprocess.PIPE) as parent:
        try:
            while not ((run / "log.csv").exists() and (run / "log.csv").stat().st_size):
                assert parent.poll() is None
                time.sleep(0.05)
            parent.send_signal(getattr(signal, name))
            # The worker has the same stderr, so that closes only when both have ended.
            _, errors = parent.communicate(timeout=120)
        finally:
            parent.kill()
    assert parent.returncode == code
    assert b"Traceback" not in errors
    assert (run / "checkpoint.npz").exists()


def test_two_comparisons_cannot_share_a_folder(folders):
    with FileLock(folders.steps / ".lock"), pytest.raises(InputError, match="another process"):
        again(folders)


SCRIPT = """
from evolarium.envs import register
from evolarium.envs.cart_pole import CartPole
from evolarium.evolution.optimizers import OPTIMIZERS, Cma
from evolarium.leaderboard import compare

class OwnPole(CartPole):
    pass

class Broken(Cma):
    def tell(self, fitness):
        raise RuntimeError("a bug of my own")

register(OwnPole)
OPTIMIZERS.add("broken", Broken)
print("started")
print(compare(["OwnPole", "CartPole"], "mlp,mlp:broken", runs=1, steps=500, workers=1, out="out").summary())
"""


def test_a_script_needs_no_main_guard_and_can_use_its_own_parts(tmp_path):
    (tmp_path / "script.py").write_text(SCRIPT)
    done = subprocess.run([sys.executable, "script.py"], cwd=tmp_path, capture_output=True, text=True)
    assert done.stdout.count("started") == 1, done.stderr
    own, broken, built_in, _ = csv.DictReader((tmp_path / "out" / "runs.csv").read_text().splitlines())
    assert float(own["score"]) == float(built_in["score"]) > 0
    assert (broken["score"], broken["failure"]) == ("", "RuntimeError: a bug of my own")


def test_a_name_stays_text_and_never_becomes_a_path(folders):
    comparison = again(folders, TASKS, METHODS)
    assert HOSTILE[:30] in repr(comparison)
    for file in ("summary.csv", "runs.csv"):
        lines = csv.DictReader((folders.steps / file).read_text(encoding="utf-8").splitlines())
        assert {line["method"] for line in lines} == {"random", "scripted", "mlp", f"'{HOSTILE}"}
    assert len(list((folders.steps / "runs" / "FlappyBird").iterdir())) == 4
    slugs = [slug(name) for name in ("..", ".", "/", "a/b", "a-b", "A-b", HOSTILE)]
    assert len({each.lower() for each in slugs}) == len(slugs)
    assert all(each.replace("-", "").isalnum() and each.isascii() for each in slugs)


def test_a_curve_holds_each_runs_latest_score_and_ends_at_the_champion(folders):
    row = row_of(folders.steps)
    grid, scores = curve_scores(row, "steps")
    assert grid[0] == max(run.result.curve[0].steps for run in row.runs)
    assert scores[-1].tolist() == [np.mean(run.result.returns[:3]) for run in row.runs]
    curve = row.runs[0].result.curve
    assert scores[20, 0] == [point.score for point in curve if point.steps <= grid[20]][-1]


def test_own_policies_play_the_same_episodes_and_stand_beside_ours(folders):
    champion = folders.steps / "runs" / "FlappyBird" / "mlp" / "seed-0"
    policies = {
        "callable": load(champion).policy(),
        "files": {"FlappyBird": [champion, champion.with_name("seed-1")]},
        "broken": lambda observation: 7,
    }
    ours, played, files, broken = again(folders, policies=policies).rows
    assert played.runs[0].result.returns == ours.runs[0].result.returns
    assert files.scores.tolist() == ours.scores[:2].tolist()
    assert broken.failed == 1
    assert "trained elsewhere" in (folders.steps / "report.html").read_text(encoding="utf-8")


def test_a_policy_gets_a_reward_and_a_seed_only_if_it_asks():
    calls = []

    class Asking:
        def reset(self, seed):
            calls.append(seed)

        def __call__(self, observation, last):
            calls.append(last)
            return 0

    def with_option(observation: OnlyForTypeCheckers, greedy="untouched"):  # noqa: F821
        assert greedy == "untouched"
        return 0

    with_option.reset = lambda: calls.append("reset")
    returns = score_policy(Asking(), "CartPole", episodes=2)
    assert calls[:3] == [FIRST_TEST_SEED, 0.0, 1.0]
    assert score_policy(with_option, "CartPole", episodes=2).tolist() == returns.tolist()
    assert calls.count("reset") == 2


def test_an_sb3_model_is_scored_through_its_normalizer():
    sb3 = pytest.importorskip("stable_baselines3")
    from stable_baselines3.common.vec_env import DummyVecEnv, VecNormalize

    env = VecNormalize(
        DummyVecEnv([lambda: gym.make("evolarium/CartPole-v0")]), training=False, norm_reward=False
    )
    env.obs_rms.mean[:], env.obs_rms.var[:] = [0.3, -0.2, 0.05, 0.4], [1, 0.1, 0.001, 0.1]
    model, expected = sb3.PPO("MlpPolicy", env, seed=0, device="cpu"), []
    for episode in range(5):
        env.seed(FIRST_TEST_SEED + episode)
        observations, done, total = env.reset(), [False], 0.0
        while not done[0]:
            observations, rewards, done, _ = env.step(model.predict(observations, deterministic=True)[0])
            total += rewards[0]
        expected.append(total)
    assert score_policy(model, "CartPole", episodes=5).tolist() == expected
    model.set_env(env.venv)
    assert score_policy(model, "CartPole", episodes=5).tolist() != expected
    assert score_policy(Sb3Policy(model, env), "CartPole", episodes=5).tolist() == expected


def test_a_policy_that_draws_random_numbers_repeats_the_compiled_rollout(folders):
    champion = folders.results / "FlappyBird" / "random-steps" / "champion.json"
    assert (
        score_policy(load(champion).policy(), "FlappyBird", episodes=9).tolist()
        == evaluate(champion, episodes=9).tolist()
    )
    with pytest.raises(InputError, match="the agent takes 3 observations"):
        score_policy(champion, "CartPole")
