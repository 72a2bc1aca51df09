"""Runs under kills, full disks and read-only folders."""

import ast
import os
import resource
import signal
import subprocess
import sys
import time
from contextlib import contextmanager
from itertools import pairwise
from pathlib import Path

import psutil
import pytest
from support import COMMAND, SLOW, assert_same_run

from evolarium.core.files import WriteError
from evolarium.evolution import evolve, resume, training

pytestmark = pytest.mark.usefixtures("no_curves")
HERE = Path(__file__).parent


def small(steps, **options):
    settings = {"optimizer.population": 24, "max_episode_steps": 150, "test_episodes": 10}
    return evolve("FlappyBird", "agrn", steps=steps, settings=settings, **options)


@pytest.mark.parametrize("runs", [12, pytest.param(100, marks=SLOW)])
def test_runs_killed_at_random_moments_resume_to_the_same_champion_and_log(runs, tmp_path):
    printed = subprocess.check_output([sys.executable, HERE / "killing.py", tmp_path, str(runs)], text=True)
    assert ast.literal_eval(printed)["runs"] == runs


def test_a_run_killed_inside_its_first_write_can_start_again(tmp_path):
    (tmp_path / ".config.toml.0123abcd.partial").write_text("seed =")
    small(1, out=tmp_path)
    assert not list(tmp_path.glob("*.partial"))


@pytest.mark.parametrize("ending", [signal.SIGKILL, signal.SIGTERM])
def test_no_worker_process_outlives_its_run(ending, tmp_path):
    words = "train", "CartPole-v1", "--agent=mlp", "--workers=2", "--steps=1G", f"--out={tmp_path}"
    with psutil.Popen([*COMMAND, *words], stderr=subprocess.DEVNULL) as run:
        try:
            while len(workers := run.children()) < 2:
                assert run.poll() is None
                time.sleep(0.05)
        finally:
            run.send_signal(ending)
    deadline = time.monotonic() + 120
    while any(each.is_running() and each.status() != psutil.STATUS_ZOMBIE for each in workers):
        assert time.monotonic() < deadline
        time.sleep(0.05)
    assert (tmp_path / "checkpoint.npz").exists() or ending == signal.SIGKILL


@contextmanager
def files_of_at_most(size):
    """Past it a write fails halfway, as on a full disk."""
    before = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, before[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, before)


@pytest.mark.parametrize(
    ("file", "steps"), [("config.toml", 9000), ("log.csv", 10**6), ("checkpoint.npz", 9000)]
)
def test_a_full_disk_is_named_and_leaves_the_last_checkpoint_whole(file, steps, tmp_path):
    small(3000, out=(parts := tmp_path / "parts"))
    checkpoint = (parts / "checkpoint.npz").read_bytes()
    room = {"config.toml": 100, "log.csv": 2000, "checkpoint.npz": len(checkpoint) // 2}[file]
    with pytest.raises(WriteError, match=f"cannot write .*{file}: File too large"), files_of_at_most(room):
        resume(parts, steps=steps)
    assert (parts / "checkpoint.npz").read_bytes() == checkpoint
    assert not list(parts.glob("*.partial"))
    resume(parts, steps=steps)
    small(steps, out=tmp_path / "whole")
    assert_same_run(tmp_path / "whole", parts)


def test_a_read_only_folder_is_named_and_left_as_it_is(tmp_path):
    small(3000, out=tmp_path / "run")
    before = {path: path.read_bytes() for path in (tmp_path / "run").iterdir()}
    bound_by_modes = (
        ["setpriv", "--bounding-set=-dac_override", "--inh-caps=-all"] if os.geteuid() == 0 else []
    )
    (tmp_path / "run").chmod(0o555)
    try:
        for words in ("resume run --steps=9k", "train FlappyBird --agent=agrn --out=run/new"):
            command = [*bound_by_modes, *COMMAND, *words.split()]
            done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
            assert (done.returncode, done.stderr.count("\n")) == (1, 1), done.stderr
            assert done.stderr.startswith("error: cannot write run")
    finally:
        (tmp_path / "run").chmod(0o755)
    assert {path: path.read_bytes() for path in (tmp_path / "run").iterdir()} == before


@pytest.mark.parametrize("seconds_to_save", [0.001, 0.5, 30.0])
def test_checkpoints_go_by_the_clock_and_take_a_hundredth_of_it(seconds_to_save, tmp_path, monkeypatch):
    class Clock:
        now = 0.0

        def monotonic(self):
            return self.now

        def save(self, *_):
            saves.append(self.now)
            self.now += seconds_to_save

        def generation(self, _row):
            self.now += 4 + 10 * seconds_to_save

    clock, saves = Clock(), []
    monkeypatch.setattr(training, "time", clock)
    monkeypatch.setattr(training, "_save", clock.save)
    small(800_000, out=tmp_path, progress=clock.generation, workers=1)
    gaps, least = [later - earlier for earlier, later in pairwise(saves[:-1])], max(10, 100 * seconds_to_save)
    assert len(gaps) > 2
    assert least <= min(gaps) <= max(gaps) < 1.3 * least
