"""Runs on a real Dask cluster."""

import json
import multiprocessing
import os
import signal
import socket
import subprocess
import threading
import time
from functools import partial
from pathlib import Path

import psutil
import pytest
from dask_cluster import local_dask
from other_envs import Guess
from support import COMMAND, assert_same_run, python, wait_until

from evolarium.core import InputError
from evolarium.core.host import EnvError
from evolarium.envs import make_task
from evolarium.evolution import cluster, evolve, resume, tune
from evolarium.evolution.cluster_worker import ClusterError
from evolarium.evolution.engines import remote
from evolarium.leaderboard import compare
from evolarium.studies import STUDIES, Study, run_study

pytestmark = pytest.mark.usefixtures("no_curves")
SMALL = {"optimizer.population": 24, "episodes": 2, "max_episode_steps": 150, "test_episodes": 10}
bird = partial(evolve, "FlappyBird", "agrn", steps=30_000, settings=SMALL)


@pytest.fixture(scope="module")
def dask(tmp_path_factory):
    with local_dask(tmp_path_factory.mktemp("dask")) as started:
        yield started


@pytest.fixture
def sent(monkeypatch):
    """Even the smallest work goes to the cluster. This lists the number of orders in each trip."""
    trips, answers = [], cluster.Cluster.answers
    monkeypatch.setattr(remote, "LEAST_SECONDS_FOR_CLUSTER", 1e-12)
    monkeypatch.setattr(remote, "CHUNK_SECONDS", 1e-13)
    monkeypatch.setattr(
        cluster.Cluster, "answers", lambda self, *call: trips.append(len(call[1])) or answers(self, *call)
    )
    return trips


def is_busy(dask):
    return any(dask.client.run(lambda dask_worker: len(dask_worker.active_keys)).values())


def test_threads_and_dask_give_the_same_run(dask, sent, tmp_path):
    bird(workers=1, out=tmp_path / "here")
    bird(scheduler=dask.address, steps=10_000, out=tmp_path / "there")
    run = resume(tmp_path / "there", steps=30_000, scheduler=dask.client)
    assert_same_run(tmp_path / "here", tmp_path / "there")
    assert sent.count(2) > run.result.generations


def test_a_factorys_env_gives_the_same_run(dask, sent, tmp_path):
    def factory():
        return Guess(length=10)

    evolve(factory, "mlp", steps=4000, workers=1, out=tmp_path / "here")
    evolve(factory, "mlp", steps=4000, scheduler=dask.client, out=tmp_path / "there")
    assert_same_run(tmp_path / "here", tmp_path / "there")
    assert max(sent) >= 2


def test_the_workers_time_counts_towards_a_budget_of_cpu_seconds(dask, sent, monkeypatch):
    monkeypatch.setattr(time, "process_time", lambda: 0.0)
    assert bird(scheduler=dask.client).result.cpu_seconds > 0


def test_a_compiled_task_from_a_users_script_is_sent(dask):
    example = Path(__file__).parents[1] / "examples" / "new_task.py"
    script = example.read_text().partition("\nif __name__")[0]
    runs = f"(evolve(Parking(), 'mlp', steps=30_000, scheduler=s) for s in (None, {dask.address!r}))"
    here, there = python(f"{script}\nprint(*(run.score for run in {runs}))").split()
    assert here == there


def test_quick_work_stays_here(dask, monkeypatch):
    trips, answers = [], cluster.Cluster.answers
    monkeypatch.setattr(cluster.Cluster, "answers", lambda *call: trips.append(call) or answers(*call))
    assert bird(scheduler=dask.client, steps=300_000).result.generations > 5 * len(trips)


def test_killing_a_worker_changes_nothing(dask, sent, tmp_path):
    victim = min(dask.client.run(os.getpid).values())
    kill = threading.Timer(0.01, os.kill, (victim, signal.SIGKILL))
    bird(out=tmp_path / "here")
    bird(
        scheduler=dask.client,
        out=tmp_path / "there",
        progress=lambda r: r["generation"] == 2 and kill.start(),
    )
    kill.join()
    assert_same_run(tmp_path / "here", tmp_path / "there")
    wait_until(lambda: not psutil.pid_exists(victim))
    dask.client.wait_for_workers(2, timeout=120)


def test_an_envs_error_comes_back_with_its_traceback(dask):
    with pytest.raises(EnvError, match=r"seed \d+: KeyError: 'the gearbox'") as caught:
        evolve(partial(Guess, fault="raise"), "mlp", scheduler=dask.client)
    assert "other_envs.py" in caught.value.details


@pytest.mark.filterwarnings("ignore:the Dask scheduler has no workers")  # Both can be dead at once.
def test_an_env_that_always_kills_its_worker_ends_the_run(dask, tmp_path):
    client_pid = os.getpid()

    class Fatal(Guess):
        def step(self, action):
            return super().step(action) if os.getpid() == client_pid else os._exit(7)

    with pytest.raises(EnvError, match="died, 4 times on the same episodes"):
        evolve(Fatal, "mlp", settings={"population": 4, "episodes": 1}, scheduler=dask.client, out=tmp_path)
    assert (tmp_path / "checkpoint.npz").exists()
    wait_until(lambda: len(dask.client.nthreads()) == 2 and not is_busy(dask))


def test_ctrl_c_frees_the_workers_from_endless_episodes(dask, tmp_path):
    def interrupt():
        try:
            wait_until(lambda: (tmp_path / "log.csv").exists() and is_busy(dask))
        finally:  # The run has no other end.
            signal.raise_signal(signal.SIGINT)

    still = {"force": 0, "gravity": 0, "angle_limit": 1000, "position_limit": 1000, "dt": 1e-9}
    (thread := threading.Thread(target=interrupt)).start()
    with pytest.raises(KeyboardInterrupt):
        evolve(
            make_task("CartPole", max_episode_steps=10**9, **still),
            "mlp",
            scheduler=dask.client,
            out=tmp_path,
        )
    thread.join()
    wait_until(lambda: not is_busy(dask))
    assert (tmp_path / "checkpoint.npz").exists()


def test_a_worker_of_another_version_is_refused_at_the_start_or_later(dask, sent, tmp_path):
    def set_edition(text):
        from evolarium.evolution import cluster_worker

        cluster_worker.own = getattr(cluster_worker, "own", cluster_worker.edition)
        cluster_worker.edition = (lambda: text) if text else cluster_worker.own

    try:
        with pytest.raises(ClusterError, match=r"tcp://127.0.0.1:\d+ has Evolarium 0.0.1, and this is"):
            bird(
                scheduler=dask.client,
                out=tmp_path / "run",
                progress=lambda _: dask.client.run(set_edition, "0.0.1"),
            )
        with pytest.raises(InputError, match=r"has Evolarium 0\.0\.1"):
            bird(scheduler=dask.client, out=tmp_path / "never")
    finally:
        dask.client.run(set_edition, None)
    assert not (tmp_path / "never").exists()
    assert resume(tmp_path / "run").score == bird().score


def test_compare_makes_whole_runs_on_the_workers(dask, sent, tmp_path):
    call = partial(compare, "FlappyBird", "agrn,random", runs=2, steps=20_000, settings={"population": 24})
    there = call(scheduler=dask.address, out=tmp_path)
    assert sent == [3]
    assert (
        there.summary() == call(workers=1).summary() == call(scheduler=dask.address, out=tmp_path).summary()
    )
    assert resume(tmp_path / "runs/FlappyBird/agrn/seed-1", steps=30_000).steps >= 30_000


def test_tune_and_study_use_the_cluster(dask, sent, tmp_path, monkeypatch):
    class OneRun(Study):
        """One run."""

        quick = full = {}  # noqa: RUF012

        def run(self, notebook):
            notebook.text(str(notebook.measure("score", lambda: bird(workers=notebook.workers).score)))

    monkeypatch.setitem(STUDIES._rows, "one-run", OneRun)
    assert str(bird().score) in run_study("one-run", tmp_path, scheduler=dask.client).read_text()
    by_the_study = len(sent)
    call = partial(tune, "FlappyBird", "agrn", trials=1, runs=1, steps=1000, settings=SMALL)
    assert call(scheduler=dask.client).score == call().score
    assert len(sent) > by_the_study > 0


def test_the_command_takes_an_address_and_nothing_listens_beyond_loopback(dask, tmp_path):
    words = "train", "FlappyBird", "--agent=agrn", "--steps=100k", f"--scheduler={dask.address}", "--json"
    with psutil.Popen([*COMMAND, *words], cwd=tmp_path, stdout=subprocess.PIPE) as process:
        wait_until(lambda: process.poll() is not None or list(tmp_path.glob("runs/*/log.csv")))
        assert not [each for each in process.net_connections() if each.status == psutil.CONN_LISTEN]
        score = json.loads(process.communicate()[0])["score"]
    assert score == evolve("FlappyBird", "agrn", steps=100_000).score
    listening = [
        each for one in dask.family() for each in one.net_connections() if each.status == psutil.CONN_LISTEN
    ]
    assert {each.laddr.ip for each in listening} == {"127.0.0.1"}


def test_a_wrong_scheduler_is_named(monkeypatch, tmp_path):
    monkeypatch.setattr(cluster, "CONNECT_SECONDS", 0.3)
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        for wrong, message in (
            (f"tcp://127.0.0.1:{deaf.getsockname()[1]}", "no Dask scheduler answers"),
            ("", "such as tcp://"),
            (8786, "such as tcp://"),
        ):
            with pytest.raises(InputError, match=message):
                bird(scheduler=wrong, out=tmp_path / "run")
    assert not (tmp_path / "run").exists()


@pytest.mark.slow
def test_a_run_waits_for_workers_and_outlives_its_scheduler(sent, tmp_path):
    with local_dask(tmp_path, workers=0) as own:
        (late := threading.Timer(1.0, own.add_workers, (1,))).start()
        with (
            pytest.warns(UserWarning, match="no workers"),
            pytest.raises(ClusterError, match="cluster failed"),
        ):
            bird(
                scheduler=own.address,
                out=tmp_path / "run",
                progress=lambda row: row["generation"] == 3 and own.scheduler.kill(),
            )
        late.join()
    resume(tmp_path / "run")
    bird(out=tmp_path / "whole")
    assert_same_run(tmp_path / "whole", tmp_path / "run")


class WaitingEnv(Guess):
    """Waits for a simulator, and logs its process."""

    def reset(self, **options):
        time.sleep(0.03)
        with Path(self.trigger).open("a") as log:
            print(os.getpid(), file=log)
        return super().reset(**options)


def test_env_that_waits_runs_on_the_cluster(dask, tmp_path):
    factory, log = partial(WaitingEnv, 2, trigger=str(tmp_path / "pids")), tmp_path / "pids"
    settings = {"population": 8, "evaluation.episodes": 1, "test_episodes": 8}
    evolve(factory, "mlp", evaluations=32, settings=settings, scheduler=dask.address)
    assert str(os.getpid()) not in log.read_text().split()[-8:]


class SpawningEnv(Guess):
    def __init__(self):
        super().__init__(2)
        (process := multiprocessing.get_context("spawn").Process(target=int)).start()
        process.join(60)


def test_env_that_starts_a_process_runs_on_daemonic_workers(dask, sent):
    evolve(SpawningEnv, "mlp", evaluations=1, settings={"test_episodes": 2}, scheduler=dask.address)
    assert sent
