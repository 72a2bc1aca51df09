"""The thread pool, the default number of workers, and training that runs ahead of validation."""

import math
import os
import signal
import threading
import time
from contextlib import closing

import pytest
from support import assert_same_run, timeless_log

from evolarium.envs import make_task
from evolarium.evolution import devices, evolve, resume
from evolarium.evolution.engines.host_pool import HostPool
from evolarium.evolution.loop import Loop
from evolarium.evolution.validation import Validator
from evolarium.evolution.workers import Workers, count_workers

pytestmark = pytest.mark.usefixtures("no_curves")
VERSION_1 = {"cpu,cpuacct/job/cpu.cfs_period_us": "100000\n"}


@pytest.mark.parametrize(
    ("groups", "files", "expected"),
    [
        ("0::/\n", {"cpu.max": "250000 100000\n"}, 2.5),
        ("0::/\n", {"cpu.max": "max 100000\n"}, math.inf),
        ("0::/pod/job\n", {"pod/cpu.max": "300000 100000\n", "pod/job/cpu.max": "800000 100000\n"}, 3),
        ("0::/outside/the/container\n", {"cpu.max": "50000 100000\n"}, 0.5),
        (
            "5:memory:/job\n4:cpu,cpuacct:/job\n",
            VERSION_1 | {"cpu,cpuacct/job/cpu.cfs_quota_us": "400000\n"},
            4,
        ),
        ("4:cpu,cpuacct:/job\n", VERSION_1 | {"cpu,cpuacct/job/cpu.cfs_quota_us": "-1\n"}, math.inf),
        (None, {}, math.inf),
    ],
)
def test_cpu_quota_is_read_from_control_groups(groups, files, expected, tmp_path):
    contents = {f"sys/fs/cgroup/{name}": text for name, text in files.items()}
    for name, text in (contents | ({"proc/self/cgroup": groups} if groups else {})).items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
    assert devices.read_cpu_quota(tmp_path) == expected


@pytest.mark.parametrize(("quota", "expected"), [(0.5, 1), (2.5, 3), (math.inf, 64)])
def test_default_worker_count_follows_the_quota(quota, expected, monkeypatch):
    monkeypatch.setattr(os, "process_cpu_count", lambda: 64)
    monkeypatch.setattr(devices, "read_cpu_quota", lambda: quota)
    assert count_workers(None) == expected


def test_error_on_a_pool_thread_reaches_the_caller():
    barrier = threading.Barrier(3, timeout=60)

    def work(thread):
        barrier.wait()
        if thread == 2:
            raise KeyError(thread)

    with Workers(3) as workers, pytest.raises(KeyError):
        workers.run(work, 3, threading.Event())
    assert "evolarium" not in [thread.name for thread in threading.enumerate()]


@pytest.fixture
def lags(monkeypatch):
    """Slows validation down, and lists how many generations were pending at the end of each."""
    lags, play, complete = [], Validator._play, Loop._complete

    def record_lag(loop, generation):
        lags.append(len(loop._queue.generations))
        complete(loop, generation)

    monkeypatch.setattr(Validator, "_play", lambda *arguments: (time.sleep(0.003), play(*arguments)))
    monkeypatch.setattr(Loop, "_complete", record_lag)
    return lags


@pytest.mark.parametrize("agent", ["agrn", "mlp", "cgp"])
@pytest.mark.parametrize(
    "budget", [{"steps": 2_000_000}, {"evaluations": 2500}], ids=["steps", "evaluations"]
)
def test_training_ahead_of_validation_changes_nothing(agent, budget, lags, tmp_path):
    serial = evolve("FlappyBird", agent, workers=1, out=tmp_path / "serial", **budget)
    assert not any(lags)
    overlapped = evolve("FlappyBird", agent, workers=3, out=tmp_path / "overlapped", **budget)
    assert any(lags) and lags[-1] == 0
    assert_same_run(tmp_path / "serial", tmp_path / "overlapped")
    assert serial.result.champion_steps == overlapped.result.champion_steps


def test_interrupt_while_ahead_saves_every_trained_generation(lags, tmp_path):
    def interrupt(row):
        if lags[-1] and not interrupted:
            interrupted.append(row["generation"] + lags[-1])
            signal.raise_signal(signal.SIGINT)

    interrupted, options = [], {"task": "FlappyBird", "agent": "mlp", "steps": 4_000_000}
    with pytest.raises(KeyboardInterrupt):
        evolve(**options, workers=2, out=tmp_path / "interrupted", progress=interrupt)
    assert [len(timeless_log(tmp_path / "interrupted"))] == interrupted
    rows = []
    resume(tmp_path / "interrupted", workers=2, progress=rows.append)
    assert [rows[0]["generation"] - 1] == interrupted
    evolve(**options, workers=1, out=tmp_path / "unbroken")
    assert_same_run(tmp_path / "unbroken", tmp_path / "interrupted")


def test_error_in_background_validation_reaches_the_caller(monkeypatch):
    def fail(*_):
        raise KeyError("validation")

    monkeypatch.setattr(Validator, "_play", fail)
    with pytest.raises(KeyError, match="validation"):
        evolve("FlappyBird", "mlp", steps=10**7, workers=2)


def test_surplus_workers_are_used_only_by_an_env_that_waits(monkeypatch):
    for module in ("workers", "engines.host_pool"):
        monkeypatch.setattr(f"evolarium.evolution.{module}.count_available_cores", lambda: 2)
    with Workers(64) as workers:
        assert workers.threads_for(100.0) == 4
    with closing(HostPool(make_task("CartPole-v1"), 64)) as pool:
        pool.has_workers(None, 0.5)
        pool.cpu_seconds_alone = 0.5
        assert pool.count_useful_workers() == 2
        pool.cpu_seconds_alone = 0.05
        assert pool.count_useful_workers() == 20
