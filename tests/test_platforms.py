"""Paths and locks as they differ between systems. Windows and cluster file systems are simulated."""

import errno
import fcntl
import os
import subprocess
from pathlib import Path
from queue import SimpleQueue

import pytest
from support import python

from evolarium.core import InputError, files
from evolarium.evolution import evaluate, evolve, processes, resume
from evolarium.leaderboard import compare, load_comparison

pytestmark = pytest.mark.usefixtures("no_curves")


def test_tilde_is_the_home_directory(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", os.environ.get("XDG_CACHE_HOME", str(Path.home() / ".cache")))
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.chdir(tmp_path)
    evolve("CartPole", "mlp", steps=100, out="~/run").champion.save("~/agent.json")
    assert resume("~/run").score == evaluate("~/agent.json").mean()
    compare("CartPole", "random", runs=1, workers=1, out="~/comparison")
    assert load_comparison("~/comparison").rows
    assert sorted(path.name for path in tmp_path.glob("[!.]*")) == ["agent.json", "comparison", "run"]


def test_write_through_a_symbolic_link_keeps_the_link(tmp_path):
    (link := tmp_path / "link.md").symlink_to(target := tmp_path / "target.md")
    files.write_text(link, "new")
    assert (link.is_symlink(), target.read_text()) == (True, "new")


@pytest.mark.parametrize("code", [errno.ENOLCK, errno.ENOSYS])
def test_run_directory_works_without_flock(code, tmp_path, monkeypatch):
    def fail(*_):
        raise OSError(code, os.strerror(code))

    monkeypatch.setattr(fcntl, "flock", fail)
    (tmp_path / files.LOCK).touch()
    evolve("CartPole", "mlp", steps=100, out=tmp_path)
    with files.locked(tmp_path), pytest.raises(InputError, match=r"delete .*\.lock\.exclusive"):
        resume(tmp_path)
    assert resume(tmp_path, steps=5000).steps >= 5000


def test_replace_is_retried_while_a_reader_holds_the_target(tmp_path, monkeypatch):
    replace, denials = Path.replace, [PermissionError(errno.EACCES, "in use")] * 2

    def replace_when_free(source, target):
        if denials:
            raise denials.pop()
        return replace(source, target)

    monkeypatch.setattr(Path, "replace", replace_when_free)
    files.write_text(tmp_path / "file", "new")
    assert (tmp_path / "file").read_text() == "new"


def test_worker_gets_a_new_process_group_on_windows(monkeypatch):
    popen, flags = subprocess.Popen, []

    def record_flags(*arguments, creationflags, **options):
        flags.append(creationflags)
        return popen(*arguments, **options)

    monkeypatch.setattr(subprocess, "CREATE_NEW_PROCESS_GROUP", 0x200, raising=False)
    monkeypatch.setattr(subprocess, "Popen", record_flags)
    processes.Process(os.getpid, SimpleQueue()).reap()
    assert flags == [0x200]


def test_write_to_a_dead_worker_is_reported_by_the_reader(monkeypatch):
    def fail(*_):
        raise OSError(errno.EINVAL, "Invalid argument")

    (worker := processes.Process(os.getpid, responses := SimpleQueue()))._process.kill()
    monkeypatch.setattr(processes, "_write", fail)
    worker.send()
    assert responses.get(timeout=60) == (worker, None)
    worker.reap()


def test_worker_imports_its_handler_before_any_thread_reads_its_input(tmp_path):
    (tmp_path / "handler.py").write_text(
        "import threading\nNAMES = [thread.name for thread in threading.enumerate()]\n"
        "def list_threads():\n    return NAMES\n"
    )
    code = (
        "import handler, queue; from evolarium.evolution.processes import Process;"
        "worker = Process(handler.list_threads, responses := queue.SimpleQueue()); worker.send();"
        "print(responses.get(timeout=100)[1]); worker.reap()"
    )
    assert python(code, cwd=tmp_path) == "['MainThread']"
