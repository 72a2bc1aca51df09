"""The run loop: what fixes a run, what it may spend, and what survives an interruption."""

import signal
import subprocess
import time
from dataclasses import replace
from itertools import pairwise

import numpy as np
import pytest
from support import (
    COMMAND,
    EVOLVED,
    assert_same_run,
    brief,
    every_method,
    every_pair,
    gym_return,
    is_heavy,
    python,
)

from evolarium.agents import load
from evolarium.core import InputError, seeds
from evolarium.evolution import Budget, configure, evaluate, evolve, resume, train, train_to_each, training
from evolarium.evolution.engines.threads import Threads
from evolarium.evolution.folder import RunFolder

pytestmark = pytest.mark.usefixtures("no_curves")
SMALL = {
    "optimizer.population": 24,
    "evaluation.episodes": 2,
    "task.max_episode_steps": 150,
    "test_episodes": 10,
}


def small(family="agrn", optimizer=None, steps=150_000, settings=(), **options):
    return evolve(
        "FlappyBird", family, optimizer=optimizer, steps=steps, settings=SMALL | dict(settings), **options
    )


@every_pair
def test_every_agent_trains_on_every_task_and_its_file_reaches_its_score(name, family, tmp_path):
    steps, settings = 200 if is_heavy(name) else 20_000, {"test_episodes": 3}
    if is_heavy(name) and family in EVOLVED:
        settings["optimizer.population"] = 24
    run = evolve(brief(name, 100), family, steps=steps, settings=settings, out=tmp_path)
    champion = load(tmp_path / "champion.json")
    assert evaluate(champion, episodes=3).mean() == run.score == champion.notes["score"]
    assert gym_return(champion, seeds.FIRST_TEST_SEED + 1) == run.result.returns[1]
    assert run.result.stopped_because in (
        f"reached the budget of {steps:,} steps",
        "the agent has nothing to learn",
    )
    assert RunFolder(tmp_path).load_result() == run.result


@every_method
def test_workers_change_nothing(family, optimizer, tmp_path, monkeypatch):
    monkeypatch.setattr("evolarium.evolution.workers.LEAST_SECONDS_PER_THREAD", 1e-9)
    monkeypatch.setattr("evolarium.evolution.engines.threads.CHUNK_SECONDS", 1e-4)
    for workers in (1, 3):
        small(family, optimizer, workers=workers, out=tmp_path / str(workers))
    assert_same_run(tmp_path / "1", tmp_path / "3")


@every_method
@pytest.mark.parametrize("fresh", [True, False])
def test_a_run_resumed_to_larger_budgets_is_the_long_run(family, optimizer, fresh, tmp_path):
    small(family, optimizer, settings={"fresh_episodes": fresh}, out=tmp_path / "whole")
    small(family, optimizer, 1, settings={"fresh_episodes": fresh}, out=tmp_path / "parts")
    for steps in (20_000, 77_777, 150_000, 150_000):
        resume(tmp_path / "parts", steps=steps)
    assert_same_run(tmp_path / "whole", tmp_path / "parts")


def test_seeds_give_different_runs():
    assert not np.array_equal(small(seed=0).champion.genome, small(seed=1).champion.genome)


def test_a_run_stopped_by_seconds_is_repeated_by_steps(tmp_path):
    timed = small(steps=None, seconds=0.2, out=tmp_path / "timed")
    small(steps=timed.steps, out=tmp_path / "counted")
    assert_same_run(tmp_path / "timed", tmp_path / "counted")


def test_a_runs_config_file_repeats_it(tmp_path):
    small(seed=4, out=tmp_path / "first")
    evolve(config=tmp_path / "first" / "config.toml", out=tmp_path / "second")
    assert_same_run(tmp_path / "first", tmp_path / "second")


@pytest.mark.parametrize("call", [1, 30, 31, 32, 45])
def test_ctrl_c_at_any_point_leaves_a_run_that_resumes_exactly(call, tmp_path, monkeypatch):
    small(out=tmp_path / "whole")
    calls, play = [], Threads.play

    def interrupted_play(self, genomes, episode_seeds, outcomes, stop):
        calls.extend(episode_seeds[:1])
        if len(calls) == call and len(episode_seeds):
            signal.raise_signal(signal.SIGINT)
        play(self, genomes, episode_seeds, outcomes, stop)

    monkeypatch.setattr(Threads, "play", interrupted_play)
    with pytest.raises(KeyboardInterrupt):
        small(out=tmp_path / "parts", workers=1)
    assert not (tmp_path / "parts" / "result.json").exists()
    resume(tmp_path / "parts")
    assert_same_run(tmp_path / "whole", tmp_path / "parts")


@pytest.mark.parametrize("checkpoint_seconds", [0.0, 1e9])
def test_a_crash_between_checkpoints_repeats_no_row(checkpoint_seconds, tmp_path, monkeypatch):
    def crash(row):
        if row["generation"] == 20:
            raise MemoryError

    small(out=tmp_path / "whole")
    monkeypatch.setattr(training, "CHECKPOINT_SECONDS", checkpoint_seconds)
    with pytest.raises(MemoryError):
        small(out=tmp_path / "parts", progress=crash)
    resume(tmp_path / "parts")
    assert_same_run(tmp_path / "whole", tmp_path / "parts")


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM])
def test_a_real_signal_stops_an_endless_episode(stop, tmp_path):
    """A pole that cannot fall keeps the rollout in one generation."""
    endless = [
        "--set=force=0",
        "--set=gravity=0",
        "--set=angle_limit=1000",
        "--set=position_limit=1000",
        "--set=dt=1e-9",
    ]
    arguments = [
        "train",
        "CartPole",
        "--agent=mlp",
        "--set=max_episode_steps=1000000000",
        *endless,
        f"--out={tmp_path}",
    ]
    with subprocess.Popen([*COMMAND, *arguments], stderr=subprocess.PIPE, text=True) as process:
        try:
            while not (tmp_path / "log.csv").exists():
                assert process.poll() is None
                time.sleep(0.05)
            time.sleep(0.5)
            process.send_signal(stop)
            errors = process.communicate(timeout=60)[1]
        finally:
            process.kill()
    assert process.returncode == 128 + stop
    assert "evolarium resume" in errors
    assert (tmp_path / "checkpoint.npz").exists()


@every_method
def test_training_validation_and_test_seeds_are_apart_and_every_step_is_counted(
    family, optimizer, monkeypatch
):
    played, play = {"training": [], "validation": [], "test": []}, Threads.play
    genomes_played = []

    def recording_play(self, genomes, episode_seeds, outcomes, stop):
        play(self, genomes, episode_seeds, outcomes, stop)
        genomes_played.extend(np.asarray(genomes) if int(episode_seeds[0]) in seeds.TRAINING else ())
        for seed, steps in zip(episode_seeds.tolist(), outcomes.steps.sum(axis=0), strict=True):
            purpose = (
                "training" if seed in seeds.TRAINING else "validation" if seed in seeds.VALIDATION else "test"
            )
            played[purpose].append((seed, steps))

    monkeypatch.setattr(Threads, "play", recording_play)
    rows = []
    run = small(family, optimizer, workers=1, progress=rows.append)
    spent = {purpose: sum(steps for _, steps in episodes) for purpose, episodes in played.items()}
    assert run.steps == spent["training"] + spent["validation"]
    assert run.result.validation_steps == spent["validation"] > 0
    assert all(row["validation_steps"] <= 0.1 * row["steps"] for row in rows)
    assert [seed for seed, _ in played["test"]] == list(
        range(seeds.FIRST_TEST_SEED, seeds.FIRST_TEST_SEED + 10)
    )
    assert len({seed for seed, _ in played["training"]}) == 2 * run.result.generations
    assert run.evaluations == len(genomes_played) <= 24 * run.result.generations
    assert rows[-2]["steps"] == run.result.champion_steps < 150_000 < run.steps


def test_the_test_curve_changes_nothing_else(tmp_path):
    small(out=tmp_path / "plain")
    curve = small(settings={"curve_episodes": 5}, out=tmp_path / "curved").result.curve
    assert_same_run(tmp_path / "plain", tmp_path / "curved")
    assert len(curve) > 5
    assert all(earlier.steps < later.steps for earlier, later in pairwise(curve))


def test_fitness_is_reused_only_on_fixed_episodes():
    run = small(settings={"fresh_episodes": False})
    assert run.evaluations <= 23 * run.result.generations + 1


def test_a_search_without_new_genomes_ends_and_says_so():
    frozen = {"fresh_episodes": False, "add": 0, "delete": 0, "crossover": 0, "genes_changed": 1e-12}
    assert (
        small(steps=10**12, settings=frozen).result.stopped_because
        == "the search stopped producing new genomes"
    )


def test_out_never_overwrites(tmp_path):
    small(steps=1, out=tmp_path / "run")
    (tmp_path / "notes").mkdir()
    (tmp_path / "notes" / "log.csv").write_text("mine")
    before = {path: path.read_bytes() for path in tmp_path.rglob("*.*")}
    for out, message in (
        ("run", "already holds a run"),
        ("notes", "not an empty folder"),
        ("notes/log.csv", "not an empty"),
    ):
        with pytest.raises(InputError, match=message):
            small(out=tmp_path / out)
    assert {path: path.read_bytes() for path in tmp_path.rglob("*.*")} == before


def test_wrong_settings_leave_no_folder(tmp_path):
    with pytest.raises(InputError, match="only agrn"):
        small("mlp", "grneat", out=tmp_path / "run")
    with pytest.raises(InputError, match="no scripted rule"):
        evolve("CartPole", "scripted", out=tmp_path / "run")
    assert not list(tmp_path.iterdir())


def test_two_writers_cannot_share_a_folder(tmp_path):
    def intrude(row):
        with pytest.raises(InputError, match="another process"):
            resume(tmp_path)

    assert small(steps=1, out=tmp_path, progress=intrude).result.generations == 1


@pytest.mark.parametrize(
    ("file", "damage", "message"),
    [
        ("checkpoint.npz", lambda content: content[: len(content) // 2], "damaged or cut short"),
        ("checkpoint.npz", lambda content: content[:999] + b"xx" + content[1001:], "damaged"),
        ("log.csv", lambda content: content[:50], "shorter than"),
        ("config.toml", lambda content: content.replace(b"seed = 0", b"seed = 1"), "another seed"),
    ],
)
def test_a_damaged_folder_is_refused_and_left_as_it_is(file, damage, message, tmp_path):
    small(steps=20_000, out=tmp_path)
    (tmp_path / file).write_bytes(damage((tmp_path / file).read_bytes()))
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    with pytest.raises(InputError, match=message):
        resume(tmp_path, steps=50_000)
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before


def test_a_budget_cannot_shrink(tmp_path):
    small(steps=20_000, out=tmp_path)
    with pytest.raises(InputError, match="only grow"):
        resume(tmp_path, steps=10_000)


def test_a_script_needs_no_main_guard_and_leaves_no_thread():
    code = (
        "import threading; from evolarium.evolution import evolve;"
        "run = evolve('CartPole', 'mlp', steps=2_000_000, workers=2);"
        "print(run.score > 475, threading.active_count())"
    )
    assert python(code) == "True 1"


@pytest.mark.parametrize("agent", ["mlp", "cgp", "ppo", "random"])
def test_one_run_gives_what_each_budget_would(agent):
    budgets = [Budget(steps=9000), Budget(steps=5000), Budget(evaluations=60)]
    config = configure("CartPole", agent, preset="default" if agent == "random" else "frugal", seed=2)
    config = replace(config, evaluation=config.evaluation.replace(curve_episodes=2, test_episodes=5))

    def but_the_clock(run):
        figures = run.result.model_dump(exclude={"seconds", "cpu_seconds", "curve"})
        curve = [(point.steps, point.score) for point in run.result.curve]
        return run.config, run.champion.to_json(), figures, curve

    together = train_to_each(config, budgets, workers=1)
    apart = [train(replace(config, budget=budget), workers=1) for budget in budgets]
    assert list(map(but_the_clock, together)) == list(map(but_the_clock, apart))


def test_one_run_for_many_budgets_refuses_an_endless_one():
    with pytest.raises(InputError, match="needs a limit"):
        train_to_each(configure("CartPole", "mlp"), [Budget(steps=100), Budget()])
